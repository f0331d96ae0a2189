import polars as pl
import pytest
from helpers import dockcast

from dockcast import DockcastError
from dockcast.plan import Vans


def test_the_bikes_curve_by_hand(village):
    bikes = village.fleet(days=28, van_days=0).bikes
    # With no bikes, A loses 14 pickups and 4 returns on a working day, B 4 and 4, and C 2. On a day off, C loses 13 and
    # 3, and D 3 and 3. The first bike saves one pickup on either kind of day.
    assert bikes.height == 41 and bikes.row(0) == pytest.approx((0, (5 * 28 + 2 * 22) / 7, 1), abs=1e-3)
    assert bikes["lost_trips"].min() == pytest.approx((5 * 16 + 2 * 12) / 7, abs=1e-3)


@pytest.mark.parametrize("policy", ["greedy", "dispatch"])
def test_the_vans_curve_is_that_of_the_daytime_replay(town, policy):
    vans = town.fleet("2024-04-10", vans=Vans(1), van_days=2, policy=policy).vans
    replayed = dict(town.replay("2024-04-08", 2, vans=Vans(2), daytime="6-22").table["policy", "lost_trips"].rows())
    lost = vans["lost_trips"].to_list()
    assert lost[0] == replayed["nothing"] / 2
    assert vans["one_more_saves"].to_list() == [lost[0] - lost[1], lost[1] - replayed[policy] / 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": "best"}, "Choose from: greedy, dispatch"),
        ({"van_days": 99}, "`van_days=` is 99"),
        ({"daytime": "day"}, "Cannot read the hours"),
        ({"start": "2024-06-10"}, "Too few days"),
    ],
)
def test_bad_requests_get_a_remedy(village, options, message):
    with pytest.raises(DockcastError, match=message):
        village.fleet(**options)


def test_without_positions_only_bikes_are_tried(make_village):
    result = make_village(14, positions=False).fleet()
    assert result.vans is None and result.table.height == 41 and "No vans were tried" in str(result)


def test_the_command_writes_both_curves(village):
    result = dockcast("fleet", village.path, "--vans", 1, "--van-days", 1, "-o", "-")
    table = pl.read_csv(result.stdout.encode())
    assert table["resource"].to_list() == ["vans"] * 2 + ["bikes"] * 41 and "understate" in result.stderr
