"""What becomes of a file's earlier version, when the same path is added again with other contents.

The new version may correct the old one, continue it as a rolling export does, or be of another period altogether. Only
the old rows that it speaks for are given up. Stations, weather and status need none of this: their rows name what
they describe, so the newer simply wins.
"""

from dataclasses import dataclass

import polars as pl

from dockcast.core.clock import DAY, HOUR

# Two versions of a row are recognised by any of these sets of columns. Places are compared as they are spelt.
LIKENESSES: dict[str, list[tuple[str, ...]]] = {
    "trips": [("time", "end"), ("time", "start_place")],
    "counts": [("time", "place"), ("line", "place", "departures"), ("line", "time", "departures", "arrivals")],
    "events": [("time",), ("event",)],
    "holidays": [("time",), ("name",)],
    "matches": [],
}
PLACE_COLUMNS = ("place", "start_place", "end_place")
LARGEST_SHIFT = 14 * HOUR  # of a time that was on the wrong clock
TELLING_TRIPS = 20  # this many trips with the same ids, stations and lengths are the same trips, whatever their dates
# So few rows, deleted from the start or end of a file that did not grow, were deleted on purpose.
FEW_ROWS, SMALL_SHARE = 5, 0.02


@dataclass
class Verdict:
    """For each row of the earlier version: whether it is `outdated`, and whether the later one has it `unchanged`."""

    outdated: pl.Series
    unchanged: pl.Series


def comparable(rows: pl.DataFrame, places: pl.DataFrame | None) -> pl.DataFrame:
    """A file's rows with a `time`, and with each place as a hash of its spelling."""
    if places is not None:
        spelt = places.select(pl.coalesce("id", "name").hash()).to_series()
        rows = rows.with_columns(
            pl.col(name).replace_strict(places["place"], spelt, default=None, return_dtype=pl.UInt64)
            for name in PLACE_COLUMNS
            if name in rows
        )
    if "date" in rows:
        return rows.with_columns(time=pl.col("date").cast(pl.Int64) * DAY)
    return rows.rename({"start": "time"}, strict=False)


def compare(kind: str, old: pl.DataFrame, new: pl.DataFrame) -> Verdict:
    """Judge the `comparable` rows of an earlier version against those of a later one."""
    content = [name for name in old.columns if name in new and name not in ("line", "trip_id")]
    unchanged = _among(old, new, content)
    if "time" not in old:
        return Verdict(pl.repeat(True, old.height, eager=True), unchanged)
    covered = _covered(old, new)
    outdated = unchanged | _retimed(old, new, content, overlaps=covered.any()) if kind == "trips" else unchanged
    recognised = outdated
    for columns in LIKENESSES[kind]:
        recognised = recognised | _among(old, new, list(columns))
    if 2 * (recognised & covered).sum() >= covered.sum():  # otherwise it is of other stations, in the same period
        outdated = outdated | covered
    left = old.height - outdated.sum()
    has_grown = new["time"].to_numpy().max() > old["time"].to_numpy().max()
    if not has_grown and left <= min(outdated.sum(), max(FEW_ROWS, SMALL_SHARE * old.height)):
        outdated = pl.repeat(True, old.height, eager=True)
    return Verdict(outdated, unchanged)


def _hashes(rows: pl.DataFrame, columns: list[str]) -> pl.Series:
    return rows.select(columns).hash_rows()


def _among(rows: pl.DataFrame, others: pl.DataFrame, columns: list[str]) -> pl.Series:
    return _hashes(rows, columns).is_in(_hashes(others, columns).implode())


def _covered(old: pl.DataFrame, new: pl.DataFrame) -> pl.Series:
    """The old rows within the period of the new, which a stray row or two do not stretch."""
    day = (pl.col("time") // DAY).alias("day")
    days = new.group_by(day).len().join(old.filter(_within(new)).group_by(day).len("old"), "day")
    full = days.filter(2 * pl.col("len") >= pl.col("old"))["day"]
    if full.is_empty():
        return pl.repeat(False, old.height, eager=True)
    return old.select(_within(new.filter(day.is_between(full.min(), full.max())))).to_series()


def _within(rows: pl.DataFrame) -> pl.Expr:
    within = pl.col("time").is_between(rows["time"].min(), rows["time"].max())
    if "end" in rows and rows["end"].count():  # an export may be cut by when its trips ended
        within &= (pl.col("end") >= rows["end"].min()).fill_null(True)
    return within


def _retimed(old: pl.DataFrame, new: pl.DataFrame, content: list[str], *, overlaps: bool) -> pl.Series:
    """The old trips that the new version has, under the same id or on the same line, at other times."""
    has_ids = bool(old["trip_id"].count() and new["trip_id"].count())
    key = "trip_id" if has_ids else "line"
    nothing = pl.repeat(False, old.height, eager=True)
    if 2 * _among(old, new, [*content, key]).sum() < _among(old, new, content).sum():
        return nothing  # the same trips have other numbers now, so numbers say nothing
    ride = list(dict.fromkeys([key, "bike_id", "start_place", "end_place"]))
    changed = new.filter(~_among(new, old, content)).select(*ride, "time", "end").unique(ride)
    pairs = old.join(changed, ride, how="left", nulls_equal=True, suffix="_new", maintain_order="left")
    shift, end_shift = pl.col("time_new") - pl.col("time"), pl.col("end_new") - pl.col("end")
    keeps_shape = (shift == 0) | (end_shift == 0) | (shift.is_not_null() & (shift == end_shift).fill_null(True))
    if overlaps:
        is_same = shift.is_not_null() if has_ids else keeps_shape
    elif not has_ids:
        is_same = (shift == 0) | (end_shift == 0)
    elif pairs.select(keeps_shape.sum()).item() >= max(TELLING_TRIPS, 0.9 * old.height):
        is_same = shift.is_not_null()
    else:
        is_same = shift.abs() <= LARGEST_SHIFT
    return pairs.select((is_same & pl.col(key).is_not_null()).fill_null(False)).to_series()
