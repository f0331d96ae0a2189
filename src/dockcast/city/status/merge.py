"""Merging new rows into the parts, a window of time at a time. Parts that gain or lose nothing are not read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from typing import Protocol

import numpy as np
import polars as pl

from dockcast.city.catalog import SKIPPED_HOUR, Catalog, Folder, Part, Source
from dockcast.city.instants import both_readings
from dockcast.city.status.clocks import in_utc
from dockcast.city.status.parts import FILES, ROWS, conform, read_all_rows, read_files, write_part
from dockcast.city.status.spool import StatusFile
from dockcast.city.status.verdicts import judge
from dockcast.core.clock import DAY, HOUR
from dockcast.core.progress import track

PART_ROWS = 1 << 19  # bounds the memory of a change and of a reader; a month at 500 stations is nine parts
CLOCK_CHANGE = 3 * HOUR  # more than any clock is put back by
FAR = 30 * DAY  # no part spans so long a silence, or one poll from a wrong year would draw all later ones into it
OTHER_ZONE = 2 * DAY  # more than any two time zones differ by


class Supply(Protocol):
    """Rows to be merged."""

    @property
    def spans(self) -> np.ndarray:
        """Where in UTC its rows may be: a first time, a last time and a number of rows, in each row of the array."""

    def rows(self, start: int, end: int) -> pl.DataFrame:
        """`ROWS` that include all of `[start, end)`."""


@dataclass
class NewRows:
    """The rows of a file that is being added."""

    file: StatusFile
    log: Source
    spot_of_place: np.ndarray
    timezone: str

    @cached_property
    def _spans_of_runs(self) -> list[np.ndarray]:
        return [
            np.column_stack(
                [
                    np.minimum(*both_readings(run.first, self.log, self.timezone)),
                    np.maximum(*both_readings(run.last, self.log, self.timezone)),
                    run.counts,
                ]
            )
            for run in self.file.runs
        ]

    @cached_property
    def spans(self) -> np.ndarray:
        return np.concatenate(self._spans_of_runs)

    def rows(self, start: int, end: int) -> pl.DataFrame:
        margin = 0 if self.log.clock == "utc" else CLOCK_CHANGE
        pieces = [
            run.read(hours[0], hours[-1] + 1)
            for run, spans in zip(self.file.runs, self._spans_of_runs, strict=True)
            if len(hours := np.flatnonzero(_meets(spans, start - margin, end + margin)))
        ]
        rows = pl.concat(pieces)
        spots = pl.Series(self.spot_of_place[rows["place"].fill_null(-1).to_numpy()])
        rows = rows.with_columns(spot=spots, file=pl.lit(int(self.file.source.id, 16), pl.UInt64), ahead=0)
        if (spots < 0).any():
            rows = rows.with_columns(
                pl.col("spot").replace(-1, None),
                pl.col("reason").fill_null(pl.when(pl.col("spot") < 0).then(pl.lit("no station"))),
            )
        return in_utc(conform(rows, ROWS), self.log, self.timezone)


@dataclass
class HeldRows:
    """The rows of a part that is being written again, without any that are `removed`."""

    folder: Folder
    part: Part
    removed: pl.Expr | None = None

    @cached_property
    def spans(self) -> np.ndarray:
        return np.array([[self.part.first, self.part.last, self.part.size]])

    def rows(self, start: int, end: int) -> pl.DataFrame:
        rows = read_all_rows(self.folder, self.part)
        return rows if self.removed is None else rows.filter(~self.removed)


@dataclass
class RezonedRows:
    """All the rows of a city whose time zone is being corrected."""

    folder: Folder
    catalog: Catalog

    @cached_property
    def spans(self) -> np.ndarray:
        return np.array([[part.first - OTHER_ZONE, part.last + OTHER_ZONE, part.size] for part in self.catalog.status])

    def rows(self, start: int, end: int) -> pl.DataFrame:
        parts = [self.catalog.status[at] for at in np.flatnonzero(_meets(self.spans, start, end))]
        is_near = pl.col("time").is_between(start - OTHER_ZONE, end + OTHER_ZONE)
        rows = pl.concat(read_all_rows(self.folder, part).filter(is_near) for part in parts).with_columns(
            pl.col("time") + pl.col("ahead"), pl.col("reason").replace(SKIPPED_HOUR, None)
        )
        files = read_files(self.folder, parts)
        pieces = [rows.clear()]
        for log in self.catalog.of_kind("status"):
            own = rows.filter(pl.col("file").is_in(files.filter(log=log.id)["file"].implode()))
            pieces.append(in_utc(own, log, self.catalog.timezone))
        return pl.concat(pieces)


def parts_to_merge(parts: Sequence[Part], new: Sequence[Supply]) -> list[Part]:
    """The parts that new rows fall within, and those just before that are no larger than what follows them.

    So polls gather as a binary counter counts: a row is written again about ten times, and few parts stay small.
    """
    spans = np.concatenate([supply.spans for supply in new])
    earliest, size = spans[:, 0].min(), spans[:, 2].sum()
    earlier = [part for part in parts if part.last < earliest]
    chosen = [part for part in parts[len(earlier) :] if _meets(spans, part.first, part.last + 1).any()]
    size += sum(part.size for part in chosen)
    for part in reversed(earlier):
        if part.size > 1.5 * size or part.size + size > PART_ROWS or earliest - part.last > FAR:
            break
        chosen.append(part)
        earliest, size = part.first, size + part.size
    return chosen


def merge(
    folder: Folder, supplies: Sequence[Supply], staying: Sequence[Part], station_of_spot: pl.Series, files: pl.DataFrame
) -> list[Part]:
    """Write the supplies' rows as parts that share no time with those `staying`. `judge` takes the last two."""
    windows = _windows(np.concatenate([supply.spans for supply in supplies]), staying)
    reach = np.array([[supply.spans[:, 0].min(), supply.spans[:, 1].max()] for supply in supplies])
    written = []
    for start, end in track(windows, len(windows), "Storing status") if len(windows) > 1 else windows:
        near = compress(supplies, _meets(reach, start, end))
        rows = pl.concat(supply.rows(start, end) for supply in near if _meets(supply.spans, start, end).any())
        rows = rows.filter(pl.col("time").is_between(start, end, closed="left")).rechunk()
        if rows.height:
            own = files.filter(pl.col("file").is_in(rows["file"].unique().implode()))
            written.append(write_part(folder, *judge(rows, station_of_spot, own), own.select(*FILES)))
    return written


def _windows(spans: np.ndarray, staying: Sequence[Part]) -> list[tuple[int, int]]:
    """Stretches of time that hold about `PART_ROWS` each, and that no staying part starts within."""
    spans = spans[np.argsort(spans[:, 0], kind="stable")]
    start, end = int(spans[0, 0]), int(spans[:, 1].max()) + 1
    number = (spans[:, 2].cumsum() - 1) // PART_ROWS
    silence = spans[1:, 0] - np.maximum.accumulate(spans[:-1, 1])
    cuts = spans[1:, 0][(np.diff(number) > 0) | (silence > FAR)].tolist()
    edges = sorted({start, end, *cuts, *(part.first for part in staying if start < part.first < end)})
    return [window for window in pairwise(edges) if _meets(spans, *window).any()]


def _meets(spans: np.ndarray, start: int, end: int) -> np.ndarray:
    return (spans[:, 0] < end) & (spans[:, 1] >= start)
