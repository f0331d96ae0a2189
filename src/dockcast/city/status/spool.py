"""A status file's rows, set down on disk as they are read, so that a file of any length needs little memory."""

import io
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from dockcast.city.catalog import Folder, Source
from dockcast.city.status.parts import VALUES, conform
from dockcast.core.clock import HOUR

SPOOLED = (
    pl.Schema({"time": pl.Int64, "place": pl.Int32})
    | VALUES
    | pl.Schema({"reported": pl.Int64, "line": pl.UInt32, "reason": pl.String})
)
ROW_GROUP = 1 << 15  # small, because a file in order of station is read back in thin slices of time


@dataclass(frozen=True)
class Run:
    """Rows in order of time on their file's clock. For each hour that has any: its first time, last time and rows."""

    path: Path
    first: np.ndarray
    last: np.ndarray
    counts: np.ndarray

    def read(self, start: int, stop: int) -> pl.DataFrame:
        """The rows of the hours numbered `start` up to `stop`."""
        offset, length = int(self.counts[:start].sum()), int(self.counts[start:stop].sum())
        return pl.scan_parquet(self.path, glob=False).slice(offset, length).collect()


@dataclass
class Spool:
    """Takes a file's rows a block at a time."""

    folder: Folder
    undated_at: int  # a table of stock that has no time is as of when it was saved
    runs: list[Run] = field(default_factory=list)
    is_undated: bool = False

    def take(self, rows: pl.DataFrame, clock: str = "") -> None:
        """Set down a block. The reading says its clock again at the end."""
        if rows.is_empty():
            return
        if rows["time"].has_nulls():
            rows, self.is_undated = rows.with_columns(pl.col("time").fill_null(self.undated_at)), True
        rows = conform(rows, SPOOLED)
        if not rows["time"].is_sorted():
            rows = rows.sort("time", maintain_order=True)
        times = rows["time"].to_numpy()
        counts = (rows["time"] // HOUR).rle().struct.field("len").cast(pl.Int64).to_numpy()
        ends = counts.cumsum()
        data = io.BytesIO()
        rows.write_parquet(data, compression="lz4", statistics=False, row_group_size=ROW_GROUP)
        self.runs.append(Run(self.folder.put_scratch(data.getbuffer()), times[ends - counts], times[ends - 1], counts))

    def finish(self, source: Source, rejects: pl.DataFrame) -> list[Run]:
        """Note the file's period and rows in `source`. Rows that could not be read are filed under its first time."""
        source.first = int(min(run.first[0] for run in self.runs))
        source.last = int(max(run.last[-1] for run in self.runs))
        source.clock = "utc" if self.is_undated else source.clock
        self.take(rejects.with_columns(time=pl.lit(source.first, pl.Int64)))
        source.rows = int(sum(run.counts.sum() for run in self.runs))
        return self.runs


@dataclass
class StatusFile:
    """A status file that has been read, and has yet to take its place among the city's."""

    source: Source
    places: pl.DataFrame
    runs: list[Run]
    members: list[dict[str, object]] = field(default_factory=list)
    is_undated: bool = False
