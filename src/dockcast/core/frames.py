"""Frames in from pandas, without PyArrow, which `polars.from_pandas` would need for text."""

import re
from collections import Counter
from typing import Any
from zoneinfo import available_timezones

import polars as pl

from dockcast.core.errors import DockcastError, some


def as_polars(frame: Any) -> pl.DataFrame:
    """Accept a Polars or pandas frame. A pandas index that has a name, or holds times, becomes a column."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if not hasattr(frame, "reset_index") or not hasattr(frame, "columns"):
        raise DockcastError(f"Expected a Polars or pandas frame, not {type(frame).__name__}.")
    columns = [(str(name), column) for name, column in frame.items()]
    names = Counter(name for name, _ in columns)
    if repeated := [repr(name) for name, times in names.items() if times > 1]:
        raise DockcastError(f"The frame has more than one column called {some(repeated)}. Rename or drop the others.")
    labels = [(name, column) for name, column in _index_columns(frame.index) if name not in names]
    return pl.DataFrame([_series(name, column) for name, column in [*labels, *columns]])


def _index_columns(index: Any) -> list[tuple[str, Any]]:
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return [
        ("time" if level.name is None else str(level.name), level.to_series())
        for level in levels
        if level.name is not None or level.inferred_type in ("datetime64", "period")
    ]


def _series(name: str, column: Any) -> pl.Series:
    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    if column.dtype.kind == "M" and getattr(column.dt, "tz", None):
        return _zoned(name, column)
    values = column.to_numpy()
    if values.dtype.kind in "Mm":  # Polars has no unit coarser than a millisecond
        return pl.Series(name, values.astype(f"{values.dtype.kind}8[us]"))
    if values.dtype.kind != "O":
        return pl.Series(name, values, nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    kinds = {type(cell) for cell in cells if cell is not None}
    is_plain = len(kinds) <= 1 and not any(getattr(cell, "tzinfo", None) for cell in cells[:1_000])
    if is_plain and (series := pl.Series(name, cells, strict=False)).dtype != pl.Object:
        return series
    # As text, a mixed column loses nothing: readers judge each cell as they do in a file.
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def _zoned(name: str, column: Any) -> pl.Series:
    """Keep both the instant and the wall clock: in the zone itself if it has an IANA name, or else as offsets."""
    instants = _series(name, column.dt.tz_convert(None))
    zone = re.sub(r"^tzfile\('(?:.*zoneinfo/)?(.*)'\)$", r"\1", str(column.dt.tz))  # dateutil names a zone by its file
    if zone in available_timezones():
        return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    wall = _series(name, column.dt.tz_localize(None))
    minutes = (wall - instants).dt.total_minutes()
    offsets = {
        ahead: f"{'-' if ahead < 0 else '+'}{abs(ahead) // 60:02}:{abs(ahead) % 60:02}"
        for ahead in set(minutes.drop_nulls())
    }
    return wall.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + minutes.replace_strict(
        offsets, default=None, return_dtype=pl.String
    )
