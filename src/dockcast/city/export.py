"""The city's tables as users see them."""

from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl

from dockcast.city.gaps import runs
from dockcast.city.panel import build_panel
from dockcast.city.snapshot import Snapshot
from dockcast.city.stations import station_conflicts, station_order
from dockcast.city.weather import weather_table
from dockcast.core.clock import DAY, HOUR, zoned

TRIP_ROWS_AT_ONCE = 2_000_000


def file_names(city: Snapshot) -> dict[str, str]:
    """Each source's name, with its folder where another file has the same."""
    sharing = Counter(name for name, _ in {(source.name, source.path) for source in city.catalog.sources})
    return {
        source.id: f"{Path(source.path).parent.name}/{source.name}" if sharing[source.name] > 1 else source.name
        for source in city.catalog.sources
    }


def _file(city: Snapshot) -> pl.Expr:
    return pl.col("source").replace_strict(file_names(city), default=None, return_dtype=pl.String).alias("file")


def trips(city: Snapshot) -> Iterator[pl.DataFrame]:
    """In order of time, a stretch of days at a time."""
    city.require("trips", purpose="a table of trips")
    days = city.busy_quarters().group_by(day=pl.col("time") // DAY * DAY).agg(pl.sum("trips")).sort("day")
    edges = days.group_by(pl.col("trips").cum_sum() // TRIP_ROWS_AT_ONCE).agg(pl.min("day"))["day"].sort().to_list()
    names = pl.concat([city.stations["station"], pl.Series([None], dtype=pl.String)])
    for period in zip([edges[0] - DAY, *edges[1:]], [*edges[1:], days["day"][-1] + 2 * DAY], strict=True):
        rows = pl.concat(city.trips(["trip_id", "bike_id", "rider", "bike_type", "false_start"], period))
        rows = rows.sort("start", "end", "start_station", "end_station", "trip_id", "bike_id", "rider")
        yield rows.select(
            "trip_id",
            "bike_id",
            *(zoned(rows[side], city.timezone).alias(f"{side}_time") for side in ("start", "end")),
            *(names.gather(rows[side]).alias(side) for side in ("start_station", "end_station")),
            pl.col("rider").cast(pl.String),
            "bike_type",
            "false_start",
        )


def counts(city: Snapshot) -> Iterator[pl.DataFrame]:
    panel = build_panel(city)
    yield from panel.tables()
    beyond = panel.start + len(panel.hours) * HOUR
    late = [rides.filter(pl.col("end") >= beyond) for rides in city.rides([])]
    if any(map(len, late)):  # returns after the last day of departures
        returns = pl.concat(late)
        hours = pl.DataFrame(
            [city.labels.gather(returns["end_station"]), zoned(returns["end"], city.timezone).dt.truncate("1h")]
        )
        yield (
            hours.group_by("station", "time")
            .agg(departures=pl.lit(0, pl.Int64), arrivals=pl.len().cast(pl.Int64))
            .sort("time", "station")
        )


def closures(city: Snapshot) -> pl.DataFrame:
    """The spells in which a station was out of use, among them the time before its first trip."""
    panel = build_panel(city)
    dates = panel.hours.dt.date().unique().sort()
    spells = [
        (station, dates[int(start)], dates[int(stop) - 1], int(stop - start))
        for station, closed in zip(city.stations["station"], ~panel.in_service.T, strict=False)
        for start, stop in runs(closed)
    ]
    return pl.DataFrame(spells, {"station": pl.String, "from": pl.Date, "to": pl.Date, "days": pl.Int64}, orient="row")


def rejects(city: Snapshot) -> pl.DataFrame:
    columns = ["source", "line", "reason"]
    both = pl.concat(
        [city.table("rejects").select(columns), city.table("dropped").drop_nulls("reason").select(columns)]
    )
    return both.select(_file(city), pl.col("line").cast(pl.Int64), "reason").sort("file", "line")


def matches(city: Snapshot) -> pl.DataFrame:
    """Every id and name that the files use, and the station that it was taken for."""
    spellings = city.table("places").group_by("station", operator_id="id", operator_name="name")
    return spellings.agg(pl.first("matched_by").replace("", None), pl.sum("uses")).sort(
        *station_order(), "operator_id", "operator_name"
    )


def conflicts(city: Snapshot) -> pl.DataFrame:
    overruled = (
        city.table("dropped")
        .filter("differs")
        .select(
            "source",
            conflict=pl.format("line {} disagrees with another row for the same time, which was taken", "line"),
        )
    )
    return pl.concat([station_conflicts(city.table("places")), overruled]).select(_file(city), "conflict")


TABLES: dict[str, Callable[[Snapshot], pl.DataFrame | Iterator[pl.DataFrame]]] = {
    "trips": trips,
    "stations": lambda city: city.stations,
    "counts": counts,
    "weather": lambda city: weather_table(city).drop("unsure"),
    "rejects": rejects,
    "matches": matches,
    "conflicts": conflicts,
    "closures": closures,
}
