"""Deciding which rows the city leaves unused: those that another file holds, and those that its clock rules out.

The outcome depends only on the set of files. Periods that a change did not touch keep their earlier outcome.
"""

from collections.abc import Iterator

import polars as pl

from dockcast.city.catalog import CONFLICT, SKIPPED_HOUR, Source
from dockcast.city.duplicates import repeated_trips, richest_first
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import unused_weather
from dockcast.core.clock import DAY, QUARTER

# A null reason means a duplicate. `differs` marks a row whose values are not those that were kept: a conflict.
DROPPED = pl.Schema(
    {
        "source": pl.String,
        "row": pl.UInt32,
        "line": pl.UInt32,
        "time": pl.Int64,
        "reason": pl.String,
        "differs": pl.Boolean,
    }
)
BACKWARDS = "ends before it starts"
ROWS_AT_ONCE = 1_000_000
Period = tuple[int, int]


def reconcile(city: Snapshot, before: pl.DataFrame, changed: list[Source]) -> pl.DataFrame:
    """The `dropped` table, given the earlier one and the sources that came, went or must be looked at again."""
    pieces = [DROPPED.to_frame()]
    for kind in sorted({source.kind for source in city.catalog.sources if not source.is_log}):
        sources = city.catalog.of_kind(kind)
        earlier = before.filter(pl.col("source").is_in([source.id for source in sources]))
        touched = [(source.first - 2 * DAY, source.last + 2 * DAY) for source in changed if source.kind == kind]
        if not touched:
            pieces.append(earlier)
        elif kind == "trips":
            pieces += _trips(city, sources, earlier, touched)
        elif kind == "counts":
            for group in _overlapping(sources):
                if any(_meets(source, touched) for source in group):
                    pieces.append(_counts(city, group))
                else:
                    pieces.append(earlier.filter(pl.col("source").is_in([source.id for source in group])))
        else:
            pieces.append(_weather(city) if kind == "weather" else _equal_rows(city, sources))
    overruled = pl.when("differs").then(pl.lit(f"{CONFLICT}: for the same trip or time"))
    return pl.concat(pieces).with_columns(pl.col("reason").fill_null(overruled)).sort("source", "row")


def _dropped(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        (pl.col(name) if name in rows.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in DROPPED.items()
    )


def _numbered(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    return rows.with_row_index("row").with_columns(source=pl.lit(source.id))


def _meets(source: Source, periods: list[Period]) -> bool:
    return any(source.first <= end and start <= source.last for start, end in periods)


def _trips(
    city: Snapshot, sources: list[Source], earlier: pl.DataFrame, touched: list[Period]
) -> Iterator[pl.DataFrame]:
    for source in sources:
        if source.backwards and _meets(source, touched):
            trips = _numbered(city.all_trips(source, ["line"]), source).filter(pl.col("end") < pl.col("start"))
            yield _dropped(trips.with_columns(time="start", reason=pl.lit(BACKWARDS)))
        elif source.backwards:
            yield earlier.filter(source=source.id, reason=BACKWARDS)

    days = sorted({day for start, end in touched for day in range(start // DAY, end // DAY + 1)})
    is_touched = (pl.col("time") // DAY).is_in(days)
    yield earlier.filter(pl.col("reason").ne_missing(BACKWARDS), ~is_touched)
    # Only where two files both have trips can one repeat the other.
    shared = city.busy_quarters().filter(is_touched).filter(pl.col("source").n_unique().over("time") > 1).sort("time")
    batches = shared.with_columns(batch=pl.col("trips").cum_sum() // ROWS_AT_ONCE)
    for batch in batches.with_columns(pl.min("batch").over(pl.col("time") // DAY)).partition_by("batch"):
        involved = set(batch["source"])
        ranked = richest_first([source for source in sources if source.id in involved])
        slots = (batch["time"].unique() // QUARTER).implode()
        slot = pl.col("start") // QUARTER
        wanted = (slot.is_in(slots) | (slot - 4).is_in(slots)) & is_touched  # a repeated hour is tallied as its first
        wanted &= (pl.col("time") // DAY).is_in((batch["time"] // DAY).unique().implode())
        trips = pl.concat(
            city.all_trips(source, ["line", "trip_id", "bike_id"])
            .with_row_index("row")
            .with_columns(rank=pl.lit(rank, pl.Int32), time="start")
            .filter(wanted, (pl.col("end") >= pl.col("start")).fill_null(True))
            for rank, source in enumerate(ranked)
        )
        repeats = repeated_trips(trips, ranked, nowhere=city.stations.height)
        yield _dropped(
            repeats.with_columns(source=pl.Series([s.id for s in ranked]).gather(repeats["rank"]), time="start")
        )


def _overlapping(sources: list[Source]) -> list[list[Source]]:
    """Sources in groups that share no time with each other, each in order of precedence."""
    groups: list[list[Source]] = []
    margin = DAY if len({source.clock for source in sources}) > 1 else 0
    reach = 0
    for source in sorted(sources, key=lambda source: source.first):
        if not groups or source.first > reach + margin:
            groups.append([])
            reach = source.last
        groups[-1].append(source)
        reach = max(reach, source.last)
    return [sorted(group, key=lambda source: source.precedence, reverse=True) for group in groups]


def _counts(city: Snapshot, sources: list[Source]) -> pl.DataFrame:
    values = ["departures", "arrivals"]
    wanted = ["source", "row", "line", "time", "station", "place", "skipped", *values]
    rows = pl.concat(_numbered(city.all_rows(source), source).select(wanted) for source in sources)
    slots = rows.filter(~pl.col("skipped")).with_columns(
        slot=pl.col("time") // 1_000_000 * (1 << 24) + pl.col("station")
    )
    ordered = slots["slot"].sort()
    slots = slots.filter(pl.col("slot").is_in(ordered.filter(ordered.diff() == 0).implode()))
    # Two spellings of one station in one file are both counted: the user may have merged two stations.
    repeat = (pl.col("source") != pl.first("source").over("slot")) | ~pl.struct(
        "source", "slot", "place"
    ).is_first_distinct()
    differs = pl.any_horizontal(pl.col(values) != pl.col(values).first().over("slot"))
    skipped = rows.filter("skipped").with_columns(reason=pl.lit(SKIPPED_HOUR))
    return pl.concat([_dropped(skipped), _dropped(slots.with_columns(differs=differs).filter(repeat))])


def _weather(city: Snapshot) -> pl.DataFrame:
    return _dropped(unused_weather(city).with_columns(reason=pl.when("skipped").then(pl.lit(SKIPPED_HOUR))))


def _equal_rows(city: Snapshot, sources: list[Source]) -> pl.DataFrame:
    def rows_of(source: Source) -> pl.DataFrame:
        rows = city.folder.get(source.table)
        if source.kind == "stations":
            places = city.table("places").filter(pl.col("source") == source.id).sort("place")
            rows = rows.hstack(places.select("id", "name", "latitude", "longitude", "capacity"))
        return _numbered(rows, source)

    rows = pl.concat(map(rows_of, sources), how="diagonal_relaxed")
    return _dropped(rows.filter(~pl.struct(pl.exclude("source", "row", "line")).is_first_distinct()))
