"""Reading a city's status."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dockcast.city.catalog import Catalog, Folder, Part
from dockcast.city.status.parts import SIGHTINGS, VALUES, WEEK, read_rows, sightings_in
from dockcast.city.status.spots import SURVEY_LAG, by_spot, capacities

# `changes` is true for a row from a log of changes, where a station that says nothing has not changed.
STATUS = pl.Schema(
    {"station": pl.Int32, "time": pl.Int64, "bikes": pl.Int16, "docks": pl.Int16}
    | {"renting": pl.Boolean, "returning": pl.Boolean, "reported": pl.Int64}
    | dict.fromkeys(["broken_bikes", "broken_docks", "ebikes", "capacity"], pl.Int16)
    | {"changes": pl.Boolean}
)


@dataclass
class StatusHistory:
    """The parts in `catalog`, read through the city's `spots`."""

    folder: Folder
    catalog: Catalog
    spots: pl.DataFrame

    def rows(self, period: tuple[int, int], columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        """Some columns of `STATUS` for `[start, end)`, a part at a time."""
        stored = ["spot" if name in self._of_spot else name for name in columns]
        for part in self.catalog.status:
            if part.first < period[1] and part.last >= period[0]:
                rows = read_rows(self.folder, part, stored)
                if part.first < period[0] or part.last >= period[1]:
                    start, stop = rows["time"].search_sorted(pl.Series(period), "left")
                    rows = rows.slice(start, max(stop - start, 0))
                if rows.height:
                    yield self._resolved(rows, columns)

    def latest(self, instant: int) -> pl.DataFrame:
        """Each station's last `STATUS` row at or before `instant`."""
        found, sought = [STATUS.to_frame()], self.spots
        for part in reversed(self.catalog.status):
            first, last = sought["first"].to_numpy(), sought["last"].to_numpy() + SURVEY_LAG
            may_be_here = (first <= min(part.last, instant)) & (last >= part.first)
            if part.first <= instant and may_be_here.any():
                found.append(self._resolved(self._sightings(part, instant).drop_nulls("bikes"), STATUS.names()))
                sought = sought.filter(~pl.col("station").is_in(found[-1]["station"].implode()))
        return pl.concat(found).sort("time").unique("station", keep="last").sort("station")

    def capacities(self, instant: int) -> pl.DataFrame:
        """The `stated` capacity and `size` of the spots seen lately, with `source` and `station`, the latest first."""
        parts = [part for part in self.catalog.status if part.first <= instant]
        since = (min(parts[-1].last, instant) // WEEK - 1) * WEEK if parts else 0
        seen = pl.concat(
            [pl.DataFrame(schema=SIGHTINGS), *(self._sightings(part, instant) for part in parts if part.last >= since)]
        )
        spots = self.spots.select("source", "station", spot="place")
        return (
            capacities(seen.filter(pl.col("time") >= since)).join(spots, "spot").sort("time", "spot", descending=True)
        )

    @cached_property
    def period(self) -> tuple[int, int] | None:
        """The times of the first and the last row in use."""
        forwards, backwards = (
            next(filter(len, (read_rows(self.folder, part, []) for part in parts)), None)
            for parts in (self.catalog.status, reversed(self.catalog.status))
        )
        return None if forwards is None or backwards is None else (forwards["time"][0], backwards["time"][-1])

    def _sightings(self, part: Part, instant: int) -> pl.DataFrame:
        if part.last <= instant:
            return self.folder.get(part.sightings)
        rows = read_rows(self.folder, part, ["spot", "reported", *VALUES])
        return sightings_in(rows.head(rows["time"].search_sorted(instant, "right")))

    @cached_property
    def _of_spot(self) -> dict[str, np.ndarray]:
        of_changes = [log.id for log in self.catalog.of_kind("status") if log.is_of_changes]
        return {
            "station": by_spot(self.spots, self.spots["station"]).to_numpy(),
            "changes": by_spot(self.spots, self.spots["source"].is_in(of_changes)).to_numpy(),
        }

    def _resolved(self, rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
        def column(name: str) -> pl.Series:
            if name not in self._of_spot:
                return rows[name]
            values = self._of_spot[name]
            if name == "changes" and values.all() == values.any():
                return pl.repeat(bool(values.any()), rows.height, eager=True).alias(name)
            return pl.Series(name, values).gather(rows["spot"])

        return pl.DataFrame([column(name) for name in columns])
