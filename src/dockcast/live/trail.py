"""Each station's bikes over the last day, in a fixed amount of memory."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, MINUTE

STEP = 5 * MINUTE
STEPS = 25 * HOUR // STEP  # the longest day
UNHEARD = -1
GAP_STEPS = 8  # a longer silence of the whole feed is drawn as a gap


@dataclass(frozen=True)
class Trail:
    """`bikes` is step by station, for the steps up to the one that holds `until`."""

    stations: pl.Series
    until: int
    bikes: np.ndarray

    @classmethod
    def of(cls, city: Snapshot, until: int, earlier: "Trail | None" = None) -> "Trail":
        """The trail up to and including `until`. Only the status since an `earlier` trail is read."""
        stations, first = city.stations["station"], until // STEP - STEPS + 1
        bikes, since = np.full((STEPS, len(stations)), UNHEARD, np.int16), first * STEP
        if earlier is not None and earlier.stations.equals(stations) and since <= earlier.until <= until:
            kept = earlier.bikes[until // STEP - earlier.until // STEP :]
            bikes[: len(kept)], since = kept, earlier.until
        for rows in city.status((since, until + 1), ["station", "time", "bikes"]):
            bikes[rows["time"].to_numpy() // STEP - first, rows["station"].to_numpy()] = rows["bikes"].to_numpy()
        return cls(stations, until, bikes)

    def of_station(self, station: str, since: int) -> pl.DataFrame:
        """`time` and `bikes` from `since` on. Bikes are null while the feed was silent."""
        times = np.minimum((self.until // STEP - STEPS + 2 + np.arange(STEPS)) * STEP, self.until)
        steps = pl.DataFrame(
            {
                "time": times,
                "bikes": self.bikes[:, self.stations.index_of(station)],
                "heard": (self.bikes != UNHEARD).any(axis=1),
            }
        )
        is_covered = pl.when("heard").then(True).forward_fill(GAP_STEPS)
        bikes = pl.when(is_covered).then(pl.col("bikes").replace(UNHEARD, None).forward_fill())
        return steps.select("time", bikes=bikes).filter(pl.col("time") >= since)
