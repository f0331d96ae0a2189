"""Choosing one row for each station and instant, where files give several."""

from types import SimpleNamespace

import numpy as np
import polars as pl

from dockcast.city.catalog import CONFLICT
from dockcast.city.precedence import oldest_first
from dockcast.city.status.parts import ROWS, VALUES
from dockcast.core.clock import HOUR

OVERRULED = f"{CONFLICT}: for the same station and time"
CORRECTED = f"{CONFLICT}: the file's later version lacks it"


def judge(rows: pl.DataFrame, station_of_spot: pl.Series, files: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split `ROWS` into those to use, by time and station, and the rest. The newest file wins, then the first line.

    What a file's later version repeats is in neither: a log that is added again as it grows is stored once.

    Args:
        rows: All the rows of a stretch of time. Those with a reason are not used.
        station_of_spot: Each spot's station.
        files: The `FILES` that the rows come from, and whether each is a log of `changes`.
    """
    if rows["reason"].count():
        rows = rows.with_columns(pl.col("reason").replace([OVERRULED, CORRECTED], None))
    versions = files.filter(pl.struct("path", "name").is_duplicated())
    if versions.height:
        rows = _mark_corrected(rows.with_columns(station=station_of_spot.gather(rows["spot"])), versions).drop(
            "station"
        )
    unused = rows.filter(pl.col("reason").is_not_null())
    rows = rows.filter(pl.col("reason").is_null())
    if not rows["time"].is_sorted():
        rows = rows.sort("time")
    slots = rows["time"].rle_id().cast(pl.Int64) * (1 << 32) + station_of_spot.gather(rows["spot"])
    rows = rows.with_columns(slot=slots)
    if not slots.is_sorted():
        rows = rows.sort("slot")
    if (np.diff(rows["slot"].to_numpy()) == 0).any():
        rows, losers = _resolve(rows, files)
        unused = pl.concat([unused, losers])
    if versions.height:
        unused = _without_leavings(rows, unused, versions)
    return rows.drop("slot"), unused.sort("time", "file", "line")


def _resolve(rows: pl.DataFrame, files: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    slot = pl.col("slot")
    is_contested = (slot == slot.shift(1)).fill_null(False) | (slot == slot.shift(-1)).fill_null(False)
    rivals = rows.with_row_index("row").filter(is_contested)
    involved = files.filter(pl.col("file").is_in(rivals["file"].unique().implode()))
    involved = involved.select("name", "path", "saved", "revision", id="file", stamp=0)  # a status is its own date
    order = [file.id for file in oldest_first(SimpleNamespace(**file) for file in involved.iter_rows(named=True))]
    ranks = files.select("file", home=pl.struct("path", "name").rank("dense")).join(
        pl.DataFrame({"file": order[::-1]}, {"file": pl.UInt64}).with_row_index("rank"), "file"
    )
    rivals = rivals.join(ranks, "file").sort("slot", "rank", "line").with_columns(wins=slot.is_first_distinct())
    winner = pl.when("wins").then(pl.int_range(pl.len())).forward_fill()
    losers = rivals.with_columns(
        differs=pl.any_horizontal(pl.col(name) != pl.col(name).gather(winner) for name in VALUES).fill_null(False),
        by_later_version=(pl.col("home") == pl.col("home").gather(winner))
        & (pl.col("file") != pl.col("file").gather(winner)),
    ).filter(~pl.col("wins"))
    is_used = np.ones(rows.height, bool)
    is_used[losers["row"].to_numpy()] = False
    losers = losers.filter(pl.col("differs") | ~pl.col("by_later_version"))
    return rows.filter(is_used), losers.with_columns(reason=pl.when("differs").then(pl.lit(OVERRULED))).select(*ROWS)


def _mark_corrected(rows: pl.DataFrame, versions: pl.DataFrame) -> pl.DataFrame:
    """Set aside the rows that a later version of their log of polls leaves out, within the time that it covers.

    A snapshot, a log of changes and an export of other stations correct nothing by their silence.
    """
    latest = versions.filter(pl.col("revision") == pl.max("revision").over("path", "name"), ~pl.col("changes"))
    for file, path, name in latest.select("file", "path", "name").rows():
        new = rows.filter(pl.col("file") == file, pl.col("station").is_not_null())
        if new.height < 2 * new["station"].n_unique() or new.is_empty():
            continue
        earlier = versions.filter(pl.col("file") != file, path=path, name=name)["file"]
        is_covered = rows["file"].is_in(earlier.implode()) & _between_polls(rows["time"], new["time"])
        shared = rows["station"].filter(is_covered).is_in(new["station"].unique().implode())
        if 2 * shared.sum() >= len(shared):
            key = pl.struct("time", "station")
            is_lacking = pl.lit(is_covered) & ~key.is_in(new.select(key).to_series().implode())
            rows = rows.with_columns(pl.col("reason").fill_null(pl.when(is_lacking).then(pl.lit(CORRECTED))))
    return rows


def _between_polls(times: pl.Series, polls: pl.Series) -> pl.Series:
    """Whether each time is at a poll, or between two with no gap."""
    instants, heard = times.to_numpy(), np.unique(polls.to_numpy())
    after = np.searchsorted(heard, instants).clip(0, len(heard) - 1)
    is_within = (instants >= heard[0]) & (instants <= heard[-1])
    return pl.Series(is_within & ((heard[after] == instants) | (heard[after] - heard[after - 1] <= HOUR)))


def _without_leavings(rows: pl.DataFrame, unused: pl.DataFrame, versions: pl.DataFrame) -> pl.DataFrame:
    """Forget the rejects and duplicates of an earlier version that has no row in use here."""
    earlier = versions.filter(pl.col("revision") < pl.max("revision").over("path", "name"))["file"]
    replaced = earlier.filter(~earlier.is_in(rows["file"].unique().implode()))
    is_conflict = pl.col("reason").is_in([OVERRULED, CORRECTED]).fill_null(False)
    return unused.filter(is_conflict | ~pl.col("file").is_in(replaced.implode()))
