"""Rows of one file that are the same trip."""

import numpy as np
import polars as pl

from dockcast.core.clock import DAY, MINUTE, SECOND
from dockcast.core.notices import Notice
from dockcast.read.raw import REJECTS

WHOLE_ROW = ("start", "end", "start_place", "end_place", "bike_id")
# Friends make a few percent of rows equal to another. This share of rows in pairs is an export that ran twice.
DOUBLED = 0.9
FEWEST_IN_A_FILE, FEWEST_IN_A_DAY = 6, 20  # rows


def without_repeats(trips: pl.DataFrame, resolution: int) -> tuple[pl.DataFrame, pl.DataFrame, list[Notice]]:
    """Each trip once, the line and reason of each row that contradicts another, and what the user should know.

    Equal rows without an id or a bike may be two friends. `resolution` is the finest step of the file's times.
    """
    conflicts, notices, rows = REJECTS.to_frame(), list[Notice](), trips.height
    if trips["trip_id"].count() and _any_equal(trips["trip_id"].drop_nulls().hash()):
        trips, conflicts = _once_by_id(trips)
    if trips["trip_id"].has_nulls() and _any_equal(trips.select(WHOLE_ROW).hash_rows()):
        if resolution <= MINUTE:
            one_bike = pl.col("bike_id").is_not_null() & ((pl.col("end") > pl.col("start")) | (resolution < MINUTE))
            telling = pl.col("trip_id").is_null() & (one_bike.fill_null(False) | (pl.col("start") % SECOND != 0))
            trips = trips.filter(~telling | pl.struct(WHOLE_ROW).is_first_distinct())
        trips = _halved_if_doubled(trips)
    if (repeated := rows - trips.height - conflicts.height) >= max(DOUBLED * rows, FEWEST_IN_A_FILE) / 2:
        notices.append(Notice("rows-doubled", f"Its trips are in it twice: {repeated:,} rows count as duplicates."))
    return trips, conflicts, notices


def _any_equal(fingerprints: pl.Series) -> bool:
    ordered = np.sort(fingerprints.to_numpy())
    return bool((ordered[1:] == ordered[:-1]).any())


def _once_by_id(trips: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """An id with its start and its bike is one trip. The row that has an end is kept, and otherwise the first."""
    suspects = trips.with_row_index("row").filter(pl.col("trip_id").is_not_null() & pl.col("trip_id").is_duplicated())
    key = ("trip_id", "start", "bike_id")
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.first(name).over(key)) for name in WHOLE_ROW[1:-1])
    repeats = (
        suspects.sort(pl.col("end").is_null(), "row")
        .with_columns(kept=pl.first("line").over(key), differs=differs)
        .filter(~pl.struct(key).is_first_distinct())
    )
    reason = pl.format("trip {} differs from line {}, which was taken", "trip_id", "kept")
    conflicts = repeats.filter("differs").select("line", reason=reason).sort("line")
    return trips.filter(~pl.int_range(pl.len(), dtype=pl.UInt32).is_in(repeats["row"].implode())), conflicts


def _halved_if_doubled(trips: pl.DataFrame) -> pl.DataFrame:
    """Where nearly every row of the file, or of a day, has a twin, keep one of each two."""
    rows = trips.select(row=pl.struct("trip_id", *WHOLE_ROW).hash(), day=pl.col("start") // DAY)
    rows = rows.with_columns(is_paired=pl.len().over("row") % 2 == 0)
    mostly = pl.mean("is_paired") >= DOUBLED
    is_doubled = (mostly & (pl.len() >= FEWEST_IN_A_FILE) & (pl.n_unique("row") > 2)) | (
        mostly & (pl.len() >= FEWEST_IN_A_DAY)
    ).over("day")
    rows = rows.with_columns(is_doubled=is_doubled)
    if not rows["is_doubled"].any():
        return trips
    is_twin = pl.col("is_doubled") & (pl.int_range(pl.len()).over("row") % 2 == 1)
    return trips.filter(~rows.select(is_twin).to_series())
