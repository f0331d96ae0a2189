from datetime import UTC, datetime, timedelta, timezone

import pandas as pd
import pytest
from dateutil import tz
from helpers import iso

from dockcast import DockcastError
from dockcast.core.frames import as_polars

STARTS = pd.to_datetime(["2024-01-20 08:00", "2024-07-20 08:00"])


def trips(starts):
    return pd.DataFrame({"start_time": starts, "start_station": "A", "end_station": "B", "duration": 600})


@pytest.mark.parametrize(
    "starts",
    [
        STARTS.as_unit("s"),
        STARTS.to_period("min"),
        STARTS.tz_localize("CET"),
        STARTS.tz_localize("CET").tz_convert(tz.gettz("Europe/Paris")),
        STARTS.tz_localize("CET").tz_convert(tz.tzoffset("IST", 19_800)).as_unit("s"),
        STARTS.tz_localize("Europe/Paris").tz_convert(timezone(-timedelta(hours=3, minutes=30))),
        pd.Series([datetime.fromisoformat("2024-01-20T08:00+01:00"), datetime(2024, 7, 20, 6, tzinfo=UTC)]),
    ],
    ids=["seconds", "periods", "CET", "dateutil zone", "dateutil offset", "fixed offset", "mixed offsets"],
)
def test_every_kind_of_pandas_time_keeps_its_instant(city, starts):
    city.add(trips(starts), timezone="Europe/Paris")
    assert iso(city.table("trips")["start_time"]) == ["2024-01-20T08:00:00+01:00", "2024-07-20T08:00:00+02:00"]


def test_a_zone_without_a_slash_keeps_its_wall_clock():
    assert as_polars(trips(STARTS.tz_localize("CET")))["start_time"].dt.hour().to_list() == [8, 8]


def test_durations_in_seconds_stay_durations():
    frame = pd.DataFrame({"duration": pd.to_timedelta(["17min 15s", None]).as_unit("s")})
    assert as_polars(frame)["duration"].to_list() == [timedelta(minutes=17, seconds=15), None]


def test_a_repeated_column_is_named():
    with pytest.raises(DockcastError, match="more than one column called 'start_station'"):
        as_polars(trips(STARTS).rename(columns={"end_station": "start_station"}))


@pytest.mark.parametrize("index", [{"keys": "start_time", "drop": False}, {"keys": ["start_time", "start_station"]}])
def test_an_index_gives_each_column_once(index):
    assert as_polars(trips(STARTS).set_index(**index)).columns == list(trips(STARTS).columns)


def test_a_mixed_column_loses_no_cell():
    assert as_polars(pd.DataFrame({"station": [7, "JC013", None]}))["station"].to_list() == ["7", "JC013", None]
