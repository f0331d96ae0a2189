"""The city's tables as users see them."""

from collections.abc import Callable, Iterator

import polars as pl

from dockcast.city.catalog import CONFLICT
from dockcast.city.files import REPLACED, held_files, notices_in
from dockcast.city.gaps import runs
from dockcast.city.panel import build_panel
from dockcast.city.snapshot import Snapshot
from dockcast.city.stations import station_conflicts, station_order
from dockcast.city.status.history import STATUS
from dockcast.city.status.parts import hexadecimal
from dockcast.city.weather import weather_table
from dockcast.core.clock import DAY, HOUR, zoned

TRIP_ROWS_AT_ONCE = 2_000_000


def _file(city: Snapshot) -> pl.Expr:
    """The name that users are shown for each `source`."""
    names = {source.id: source.name for source in city.catalog.sources} | dict(held_files(city)["id", "file"].rows())
    return pl.col("source").replace_strict(names, default=None, return_dtype=pl.String).alias("file")


def trips(city: Snapshot) -> Iterator[pl.DataFrame]:
    """In order of time, a stretch of days at a time."""
    city.require("trips", purpose="a table of trips")
    days = city.busy_quarters().group_by(day=pl.col("time") // DAY * DAY).agg(pl.sum("trips")).sort("day")
    edges = days.group_by(pl.col("trips").cum_sum() // TRIP_ROWS_AT_ONCE).agg(pl.min("day"))["day"].sort().to_list()
    flags = ["false_start", *(["staff"] if any(source.has_staff for source in city.catalog.sources) else [])]
    names = pl.concat([city.stations["station"], pl.Series([None], dtype=pl.String)])
    for period in zip([edges[0] - DAY, *edges[1:]], [*edges[1:], days["day"][-1] + 2 * DAY], strict=True):
        rows = pl.concat(city.trips(["trip_id", "bike_id", "rider", "bike_type", *flags], period))
        rows = rows.sort("start", "end", "start_station", "end_station", "trip_id", "bike_id", "rider")
        yield rows.select(
            "trip_id",
            "bike_id",
            *(zoned(rows[side], city.timezone).alias(f"{side}_time") for side in ("start", "end")),
            *(names.gather(rows[side]).alias(side) for side in ("start_station", "end_station")),
            pl.col("rider").cast(pl.String),
            "bike_type",
            *flags,
        )


def status(city: Snapshot) -> Iterator[pl.DataFrame]:
    """In order of time and station."""
    city.require("status", purpose="a table of status")
    for piece in city.status() if city.status_period() else [STATUS.to_frame()]:
        rows = piece.sort("time", "station")
        yield rows.select(
            city.labels.gather(rows["station"]),
            zoned(rows["time"], city.timezone),
            pl.col("bikes", "docks").cast(pl.Int64),
            pl.col("renting", "returning").name.prefix("is_"),
            pl.col("broken_bikes", "broken_docks", "ebikes", "capacity").cast(pl.Int64),
            zoned(rows["reported"], city.timezone).alias("last_reported"),
        )


def counts(city: Snapshot) -> Iterator[pl.DataFrame]:
    """Departures and arrivals by station and hour, in order of time."""
    panel = build_panel(city)
    yield from panel.tables()
    beyond = panel.start + len(panel.hours) * HOUR
    late = [rides.filter(pl.col("end") >= beyond) for rides in city.rides([])]
    if any(map(len, late)):  # returns after the last day of departures
        returns = pl.concat(late)
        hours = pl.DataFrame(
            [city.labels.gather(returns["end_station"]), zoned(returns["end"], city.timezone).dt.truncate("1h")]
        )
        tally = hours.group_by("station", "time").agg(departures=pl.lit(0, pl.Int64), arrivals=pl.len().cast(pl.Int64))
        yield tally.sort("time", "station").with_columns(**({"estimated": False} if panel.estimated.any() else {}))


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


def rejected_rows(city: Snapshot) -> Iterator[pl.DataFrame]:
    """The `source`, `line` and `reason` of each row that is neither used nor a duplicate, a piece at a time."""
    columns = ["source", "line", "reason"]
    yield city.table("rejects").select(columns)
    yield city.table("dropped").drop_nulls("reason").select(columns)
    for part in city.catalog.status:
        if part.unused:
            rows = city.folder.get(part.unused, ["file", "line", "reason"]).drop_nulls("reason")
            files = rows["file"].unique()
            source = pl.col("file").replace_strict(files, hexadecimal(files), return_dtype=pl.String)
            yield rows.select(source.alias("source"), "line", "reason")


def rejects(city: Snapshot) -> pl.DataFrame:
    """The rows that could not be read, or that lost a conflict."""
    rows = pl.concat(rejected_rows(city))
    return rows.select(_file(city), pl.col("line").cast(pl.Int64), "reason").sort("file", "line")


def matches(city: Snapshot) -> pl.DataFrame:
    """Every id and name that the files use, and the station that it was taken for."""
    spellings = city.table("places").group_by("station", operator_id="id", operator_name="name")
    return spellings.agg(pl.first("matched_by").replace("", None), pl.sum("uses")).sort(
        *station_order(), "operator_id", "operator_name"
    )


def overruled(city: Snapshot) -> pl.DataFrame:
    """The `source` and `conflict` of what was overruled, apart from the rows that were rejected for it."""
    corrections = [
        (source.id, notice.message)
        for source in city.catalog.sources
        for notice in notices_in(source.notices)
        if notice.code == REPLACED
    ]
    of_format_1 = city.table("dropped").filter("differs", pl.col("reason").is_null())
    return pl.concat(
        [
            station_conflicts(city.table("places")),
            of_format_1.select("source", conflict=pl.format(f"line {{}} {CONFLICT}", "line")),
            pl.DataFrame(corrections, {"source": pl.String, "conflict": pl.String}, orient="row"),
        ]
    )


def conflicts(city: Snapshot) -> pl.DataFrame:
    """What files said that another file, or another row, overruled."""
    rows = pl.concat(piece.filter(pl.col("reason").str.starts_with(CONFLICT)) for piece in rejected_rows(city))
    lost = rows.sort("source", "line").select("source", conflict=pl.format("line {} {}", "line", "reason"))
    return pl.concat([overruled(city), lost]).select(_file(city), "conflict")


TABLES: dict[str, Callable[[Snapshot], pl.DataFrame | Iterator[pl.DataFrame]]] = {
    "trips": trips,
    "stations": lambda city: city.stations,
    "counts": counts,
    "status": status,
    "weather": lambda city: weather_table(city).drop("unsure"),
    "rejects": rejects,
    "matches": matches,
    "conflicts": conflicts,
    "closures": closures,
}
