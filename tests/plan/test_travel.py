import numpy as np
import polars as pl
import pytest

from dockcast import DockcastError
from dockcast.plan import Vans
from dockcast.plan.travel import driving_minutes, with_depot

STATIONS = pl.DataFrame({"station": ["7", "B"], "latitude": [50.0, 50.1], "longitude": [8.0, 8.0]})


def minutes(write, text):
    vans = Vans(1, travel_times=write("times.csv", text))
    return driving_minutes(with_depot(STATIONS, vans), vans)


def test_straight_lines_are_stretched_and_driven_at_the_speed():
    assert driving_minutes(STATIONS, Vans(1))[0, 1] == pytest.approx(11.1195 * 1.3 / 20 * 60, rel=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "from,to,minutes\n7,B,5\nB,7,6\ndepot,7,1\ndepot,B,2\n",
        "Driving times\n\nOrigin;Destination;Minutes\n7;B;5,0\nB;7;6\n\nDepot;7;1\nB;DEPOT;2\n",
        "id,7,B,Depot\n7,0,5,1\nB,6,0,2\nDepot,1,2,0\n",
        ",7,B,depot\n7,,5,1\nB,6,,2\n",
    ],
)
def test_given_times_are_used_as_lists_and_matrices(write, text):
    np.testing.assert_array_equal(minutes(write, text), [[0, 5, 1], [6, 0, 2], [1, 2, 0]])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,b,seconds\n7,B,300\n", "has the columns a, b, seconds"),
        ("from,to,minutes\n7,B,\n", "lack 7 to B"),
        ("from,to,minutes\n7,B,5\ndepot,7,1\n", "lack B to depot"),
        ("from,to,minutes\n7,B,nan\n", "line 2: minutes is nan"),
        ("from,to,minutes\n7,B,300 s\n", "line 2: minutes is 300 s"),
        ("from,to,minutes\n7,B,-4\n", "line 2: minutes is -4"),
    ],
)
def test_bad_times_are_named(write, text, words):
    with pytest.raises(DockcastError, match=words):
        minutes(write, text)


@pytest.mark.parametrize("depot", [(np.nan, 8), (50, np.inf), (95, 8), (1, 2, 3), "home"])
def test_a_depot_that_is_no_place_is_named(depot):
    with pytest.raises(DockcastError, match="which is no place"):
        Vans(1, depot=depot)


def test_a_depot_that_the_times_lack_is_said_to_go_by_distance(write):
    vans, notices = Vans(1, travel_times=write("times.csv", "from,to,minutes\n7,B,5\ngarage,7,1\n")), []
    driving_minutes(with_depot(STATIONS, vans), vans, notices)
    assert [notice.code for notice in notices] == ["depot-by-distance"]
