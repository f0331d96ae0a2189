"""An hourly table, and the checks that it must pass before a model learns from it."""

from dataclasses import dataclass

import polars as pl

from dockcast.core.errors import DockcastError, some
from dockcast.demand.leaks import without_leaks


@dataclass
class Hourly:
    """An hourly table, with its rows in the source's order.

    Attributes:
        frame: The columns that `dockcast.demand.columns` describes.
        spelt: Each row's time as the source wrote it.
        name: What messages call the source.
        lines: Each row's line in the source.
        absolute: Whether the source gave offsets, so that an hour on the clock may rightly occur twice.
    """

    frame: pl.DataFrame
    spelt: pl.Series
    name: str
    lines: pl.Series | None = None
    absolute: bool = False

    def for_training(self) -> pl.DataFrame:
        """The rows in order of time, once their counts are known to be sound."""
        if "count" not in self.frame.columns:
            raise DockcastError(f"{self.name} has no column of counts. Name it with `columns=` count=HEADER.")
        count, time = pl.col("count"), pl.col("time")
        # Clocks go back at night, once a year, and a table without offsets then holds one hour twice.
        twice = ~time.is_first_distinct()
        clocks_back = (
            (time.dt.hour() < 4)
            & (time.dt.weekday() == 7)
            & time.dt.month().is_in([4, 10, 11])
            & (twice.sum().over(time.dt.year()) == 1)
        )
        for fault, rows in (
            ("counts that are missing or unreadable", count.is_null()),
            ("negative counts", count < 0),
            ("repeated hours", twice & ~clocks_back & (not self.absolute)),
            ("times that are not on the hour", time != time.dt.truncate("1h")),
        ):
            self.refuse(self.frame.select(rows.fill_null(False)).to_series(), fault)
        if self.frame.height > 2 and self.frame["time"].dt.hour().n_unique() == 1:
            raise DockcastError(
                f"{self.name} has one row a day, and these models need hours. "
                "If the hour has a column of its own, name it with `columns=` hour=HEADER."
            )
        return without_leaks(self.frame).sort("time", maintain_order=True)

    def refuse(self, faulty: pl.Series, fault: str) -> None:
        """Raise an error that names the lines of the `faulty` rows, if there are any."""
        if faulty.any():
            lines = pl.int_range(1, len(faulty) + 1, eager=True) if self.lines is None else self.lines
            where = (
                f"{line} ({time})" for line, time in zip(lines.filter(faulty), self.spelt.filter(faulty), strict=True)
            )
            raise DockcastError(
                f"{self.name} has {fault}, on line {some(where, int(faulty.sum()))}. Mend or remove those rows."
            )
