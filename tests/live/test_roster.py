from pathlib import Path

import pytest

from dockcast import DockcastError
from dockcast.core.clock import MINUTE
from dockcast.live.roster import Roster, Stop, Van

ROUTE = [Stop("A", 0, -8, 2.0), Stop("B", 1, 6, 3.0), Stop("C", 2, 2, 1.0)]


@pytest.fixture
def roster(tmp_path):
    roster = Roster(tmp_path, [Van("1", 10), Van("2", 10, load=4)])
    roster.assign({"1": ROUTE}, roster.crews)
    return roster


@pytest.mark.parametrize(
    ("outcome", "move", "load", "left"),
    [("done", None, 8, ["B", "C"]), ("changed", -7, 7, ["B"]), ("skipped", None, 0, [])],
)
def test_a_report_sets_the_load_and_drops_the_stops_that_it_rules_out(roster, outcome, move, load, left):
    roster.mark("1", "A", outcome, move, 0, now=0)
    van = roster.crews.vans["1"]
    assert (van.load, [stop.station for stop in van.stops]) == (load, left)


@pytest.mark.parametrize("move", [-11, 1])
def test_an_impossible_move_changes_nothing(roster, move):
    before = roster.crews
    with pytest.raises(DockcastError, match="holds 0 to 10"):
        roster.mark("1", "A", "changed", move, None, now=0)
    assert roster.crews is before


def test_a_skipped_station_rests_for_an_hour(roster):
    roster.mark("1", "A", "skipped", None, None, now=0)
    assert [list(roster.crews.resting_at(minutes * MINUTE)) for minutes in (59, 60)] == [["A"], []]


def test_a_plan_from_before_a_report_is_not_given_to_that_van(roster):
    earlier = roster.crews
    roster.mark("1", "A", "done", None, None, now=0)
    roster.assign({"1": ROUTE, "2": ROUTE[2:]}, earlier)
    assert [van.stops[0].station for van in roster.crews.vans.values()] == ["B", "C"]


def test_a_van_that_is_left_out_for_a_day_keeps_its_load(roster, tmp_path):
    Roster(tmp_path, [Van("1", 10)]).correct("1", 3, None)
    assert [van.load for van in Roster(tmp_path, [Van("1", 10), Van("2", 10)]).crews.vans.values()] == [3, 4]


def test_the_vans_of_format_1_still_open():
    van = Roster(Path(__file__).parent.parent / "formats" / "2", [Van("1", 20)]).crews.vans["1"]
    assert (van.load, van.station, [(stop.station, stop.move) for stop in van.stops]) == (8, "2", [("5", 6)])
