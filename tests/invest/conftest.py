from datetime import date, datetime, time, timedelta

import polars as pl
import pytest

from dockcast import City

FIRST = date(2024, 6, 3)  # a Monday, with no holiday in the ten weeks after


def commuters(day):
    """Hour, origin, destination and trips. No station has a pickup and a return in one hour, so order plays no part."""
    if day.weekday() < 5:
        return [(8, "A", "B", 14), (17, "B", "A", 14), (10, "C", "D", 2), (12, "D", "C", 2)]
    return [(11, "C", "D", 13), (15, "D", "C", 13)]


@pytest.fixture(scope="session")
def make_village(tmp_path_factory):
    """Stations A to D of ten docks each, by default with the same trips every week."""

    def make(days=42, trips=commuters, capacity=10, *, positions=True, **columns_of_stations):
        dates = [FIRST + timedelta(day) for day in range(days)]
        rows = [
            (datetime.combine(day, time(hour, minute)), datetime.combine(day, time(hour, minute + 9)), *stations)
            for day in dates
            for hour, *stations, count in trips(day)
            for minute in range(count)
        ]
        folder = tmp_path_factory.mktemp("village")
        columns = ["start_time", "end_time", "start_station", "end_station"]
        pl.DataFrame(rows, columns, orient="row").write_csv(folder / "trips.csv", datetime_format="%Y-%m-%d %H:%M:%S")
        stations = pl.DataFrame({"station_id": list("ABCD"), "name": ["Ash", "Beech", "Cedar", "Dogwood"]})
        stations = stations.with_columns(latitude=51.5 + pl.int_range(4) / 200, longitude=-0.1, capacity=capacity)
        stations = stations.with_columns(**columns_of_stations)
        stations = stations if positions else stations.drop("latitude", "longitude")
        stations.drop(["capacity"] * (capacity is None)).write_csv(folder / "stations.csv")
        city = City(folder / "city")
        city.add(folder / "trips.csv", folder / "stations.csv", timezone="Europe/London")
        return city

    return make


@pytest.fixture(scope="session")
def village(make_village):
    """From the best stocks, A and B each lose 8 trips a working day, and C and D 6 a day off."""
    return make_village()
