"""Status rows from their file's clock to UTC."""

import numpy as np
import polars as pl

from dockcast.city.catalog import SKIPPED_HOUR, Source
from dockcast.city.instants import both_readings
from dockcast.core.clock import DAY


def in_utc(rows: pl.DataFrame, log: Source, timezone: str) -> pl.DataFrame:
    """Convert `time`, and note how far `ahead` it was. Give both passes of a repeated hour together."""
    if log.clock == "utc":
        return rows
    wall = rows["time"].to_numpy()
    first, second = both_readings(wall, log, timezone)
    instants = first.copy()
    if len(repeated := np.flatnonzero(second > first)):
        later = repeated[_in_second_pass(rows[repeated])]
        instants[later] = second[later]
    rows = rows.with_columns(time=instants, ahead=wall - instants)
    if (skipped := second < first).any():
        rows = rows.with_columns(pl.col("reason").fill_null(pl.when(pl.Series(skipped)).then(pl.lit(SKIPPED_HOUR))))
    return rows


def _in_second_pass(rows: pl.DataFrame) -> np.ndarray:
    """Tell the two passes of a repeated hour apart by the order of each station's lines.

    The second starts where the time steps back. If the file was sorted, and it never does, a time's second copy is in
    the second pass. A file whose times mostly fall is read from its end.
    """
    station = ["file", "spot", "night"]
    rows = rows.select("file", "spot", "time", pl.col("line").cast(pl.Int64), night=(pl.col("time") + DAY // 2) // DAY)
    step = pl.col("time").diff().over(station)
    rows = rows.with_row_index("row").sort("line").with_columns(step=step.sign())
    rows = rows.sort(pl.when(pl.sum("step").over("file") < 0).then(-pl.col("line")).otherwise("line"))
    stepped_back = (step < 0).fill_null(False)
    rows = rows.with_columns(back=stepped_back).with_columns(
        second=pl.col("back").cum_max().over(station) | ~pl.struct(*station, "time").is_first_distinct()
    )
    return rows.sort("row")["second"].to_numpy()
