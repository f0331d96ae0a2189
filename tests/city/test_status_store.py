import polars as pl
from helpers import LONDON

from dockcast.core.clock import MINUTE, parse_moment

EIGHT = parse_moment("2024-05-20T08:00", "Europe/London")
HEADER = "station,time,bikes,docks\n"


def test_status_comes_in_order_and_once(city, write):
    city.add(
        write("a.csv", HEADER + "2,2024-05-20 08:05,4,6\n1,2024-05-20 08:00,1,9\n2,2024-05-20 08:00,3,7\n"),
        write("b.csv", HEADER + "2,2024-05-20 08:05,4,6\n2,2024-05-20 08:10,5,5\n"),
        **LONDON,
    )
    snapshot = city.snapshot()
    assert pl.concat(snapshot.status())["bikes"].to_list() == [1, 3, 4, 5]
    assert snapshot.status_at(EIGHT + 5 * MINUTE)["bikes"].to_list() == [1, 4]
    assert snapshot.polls().tolist() == [EIGHT, EIGHT + 5 * MINUTE, EIGHT + 10 * MINUTE]
    assert snapshot.status_period() == (EIGHT, EIGHT + 10 * MINUTE)
