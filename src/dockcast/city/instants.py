"""From each file's own clock to UTC."""

import numpy as np
import polars as pl

from dockcast.city.catalog import Source
from dockcast.core.clock import HOUR, readings, standard_offset


def both_readings(times: np.ndarray, source: Source, timezone: str) -> tuple[np.ndarray, np.ndarray]:
    if source.clock not in ("utc", "standard"):
        return readings(times, timezone if source.clock == "local" else source.clock)
    instants = times if source.clock == "utc" else times - standard_offset(timezone, source.first)
    return instants, instants


def trips_in_utc(trips: pl.DataFrame, source: Source, timezone: str) -> pl.DataFrame:
    """Where the clocks changed, take the shortest ride that the times allow, unless its stated duration objects."""
    open_ride = trips["end"].is_null()
    starts = both_readings(trips["start"].to_numpy(), source, timezone)
    ends = both_readings(trips["end"].fill_null(trips["start"]).to_numpy(), source, timezone)
    start, end = starts[0], ends[0]
    if len(unsure := np.flatnonzero((starts[0] != starts[1]) | (ends[0] != ends[1]))):
        # Either way for each end, with the first reading of both in front so that it wins ties.
        froms = np.stack([starts[side][unsure] for side in (0, 0, 1, 1)])
        tos = np.stack([ends[side][unsure] for side in (0, 1, 0, 1)])
        on_the_clock = (trips["end"] - trips["start"]).gather(unsure).fill_null(0).to_numpy()
        stated = trips["spans_clock_change"].gather(unsure)
        objects = stated.is_not_null().to_numpy() & (
            stated.fill_null(False).to_numpy() != (tos - froms != on_the_clock)
        )
        best = np.argmin(tos - froms + 3 * HOUR * objects + 9 * HOUR * (tos < froms), axis=0)
        start, end = start.copy(), end.copy()
        start[unsure], end[unsure] = froms[best, np.arange(len(best))], tos[best, np.arange(len(best))]
    return trips.with_columns(start=start, end=pl.when(~open_ride).then(pl.Series(end)))


def series_in_utc(rows: pl.DataFrame, source: Source, timezone: str, by: list[str]) -> pl.DataFrame:
    """Convert `time`, and flag rows in an hour that the clocks `skipped`, or that stand `alone` for a repeated one."""
    first, second = both_readings(rows["time"].to_numpy(), source, timezone)
    repeated = np.flatnonzero(second > first)
    instants, alone = first.copy(), np.zeros(len(first), bool)
    if len(repeated):
        same = rows[repeated].select(
            is_first=pl.struct(*by, "time").is_first_distinct(), copies=pl.len().over(*by, "time")
        )
        instants[repeated] = np.where(same["is_first"], first[repeated], second[repeated])
        alone[repeated] = same["copies"].to_numpy() == 1
    return rows.with_columns(time=instants, skipped=second < first, alone=alone)
