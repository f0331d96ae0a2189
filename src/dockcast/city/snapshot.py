"""A city at one moment, and its rows in UTC with their stations resolved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from dockcast.city.capacities import with_capacities_at
from dockcast.city.catalog import Catalog, Folder, Source
from dockcast.city.instants import both_readings, series_in_utc, trips_in_utc
from dockcast.city.leases import Lease
from dockcast.city.stations import NO_STATION
from dockcast.city.status.history import STATUS, StatusHistory
from dockcast.city.status.parts import conform
from dockcast.city.status.spots import SPOTS
from dockcast.core.clock import DAY
from dockcast.core.errors import DockcastError

ALL_TIME = (-(1 << 62), 1 << 62)


@dataclass
class Snapshot:
    """Stations are given by their row in `stations`. One past the last row means no station.

    Whatever a writer does meanwhile, a snapshot gives the same answers for as long as it is kept.
    """

    folder: Folder
    catalog: Catalog
    loaded: dict[str, pl.DataFrame] = field(default_factory=dict)
    lease: Lease | None = None

    @classmethod
    def of(cls, folder: Folder) -> "Snapshot":
        catalog, lease = folder.lease()
        return cls(folder, catalog, lease=lease)

    @property
    def timezone(self) -> str:
        return self.catalog.timezone

    @property
    def is_simulated(self) -> bool:
        """The simulator names its files so, and results must then say it."""
        return any(source.name.startswith("simulated-") for source in self.catalog.of_kind("trips", "status"))

    def table(self, name: str) -> pl.DataFrame:
        if name not in self.loaded:
            self.loaded[name] = self.folder.get(self.catalog.tables[name])
        return self.loaded[name]

    @property
    def stations(self) -> pl.DataFrame:
        return self.table("stations")

    @cached_property
    def labels(self) -> pl.Series:
        return pl.concat([self.stations["station"], pl.Series([NO_STATION])])

    @cached_property
    def _station_of_place(self) -> dict[str, pl.DataFrame]:
        numbers = self.stations.select("station").with_row_index("number")
        places = self.table("places").select("source", "place", "station").join(numbers, "station")
        return {key[0]: part for key, part in places.partition_by("source", as_dict=True).items()}

    def station_numbers(self, source: Source, places: pl.Series) -> np.ndarray:
        codes = places.to_numpy()
        lookup = np.full(codes.max(initial=0) + 2, self.stations.height, np.int32)  # the last entry answers for -1
        if (known := self._station_of_place.get(source.id)) is not None:
            known = known.filter(pl.col("place") < len(lookup) - 1)
            lookup[known["place"].to_numpy()] = known["number"].to_numpy()
        return lookup[codes]

    def require(self, *kinds: str, purpose: str) -> None:
        if not self.catalog.of_kind(*kinds):
            raise DockcastError(
                f"{self.folder.path} has no {' or '.join(kinds)}, which {purpose} needs. "
                f"Add some with `dockcast add {self.folder.path} FILE`."
            )

    def sources_in(self, kind: str, period: tuple[int, int]) -> list[Source]:
        """Sources that may have rows in the period. A day's margin covers any clock."""
        near = (s for s in self.catalog.of_kind(kind) if s.first - DAY < period[1] and s.last + DAY >= period[0])
        return sorted(near, key=lambda source: source.first)

    @cached_property
    def _dropped_rows(self) -> dict[str, pl.Series]:
        return {key[0]: part["row"] for key, part in self.table("dropped").partition_by("source", as_dict=True).items()}

    def kept(self, source: Source, rows: pl.DataFrame) -> pl.DataFrame:
        if source.id not in self._dropped_rows:
            return rows
        keep = np.ones(rows.height, bool)
        keep[self._dropped_rows[source.id].to_numpy()] = False
        return rows.filter(keep)

    def all_trips(self, source: Source, extra: list[str]) -> pl.DataFrame:
        """A file's trips, with those that another file also holds."""
        columns = ["start", "end", "start_place", "end_place", "spans_clock_change", *extra]
        trips = self.folder.get_present(source.table, columns)
        if "staff" in extra and "staff" not in trips:  # format 1
            trips = trips.with_columns(staff=False)
        trips = trips_in_utc(trips, source, self.timezone)
        stations = {
            f"{side}_station": self.station_numbers(source, trips[f"{side}_place"]) for side in ("start", "end")
        }
        return trips.select("start", "end", *extra).with_columns(**stations)

    def trips(self, extra: list[str], period: tuple[int, int] = ALL_TIME) -> Iterator[pl.DataFrame]:
        """Each trip that starts in the period, once, a file at a time."""
        for source in self.sources_in("trips", period):
            trips = self.kept(source, self.all_trips(source, extra))
            yield trips if period == ALL_TIME else trips.filter(pl.col("start").is_between(*period, closed="left"))

    def rides(self, extra: list[str], period: tuple[int, int] = ALL_TIME) -> Iterator[pl.DataFrame]:
        """The trips that are demand: all but false starts and moves by staff."""
        for trips in self.trips([*extra, "false_start", "staff"], period):
            yield trips.filter(~pl.col("false_start"), ~pl.col("staff")).drop("staff")

    def all_rows(self, source: Source) -> pl.DataFrame:
        """A file's counts or weather, with the rows that the city does not use."""
        rows = self.folder.get(source.table)
        if source.kind == "weather":
            converted = series_in_utc(rows, source, self.timezone, [key for key in ("daily", "issued") if key in rows])
            return converted.with_columns(pl.col("skipped", "alone") & ~pl.col("daily"))
        rows = rows.with_columns(station=self.station_numbers(source, rows["place"]))
        return series_in_utc(rows, source, self.timezone, ["place"])

    def rows(self, kind: str, period: tuple[int, int] = ALL_TIME) -> Iterator[pl.DataFrame]:
        """The counts or weather in use in `[start, end)`, a file at a time."""
        for source in self.sources_in(kind, period):
            yield self.kept(source, self.all_rows(source)).filter(pl.col("time").is_between(*period, closed="left"))

    @cached_property
    def _history(self) -> StatusHistory:
        if any(not source.is_log for source in self.catalog.of_kind("status")):
            from dockcast.city.status.format1 import temporary_history

            return temporary_history(self.folder, self.catalog)
        return StatusHistory(self.folder, self.catalog, self.spots)

    @property
    def spots(self) -> pl.DataFrame:
        """The stations as the status describes them."""
        return conform(self.table("spots"), SPOTS) if "spots" in self.catalog.tables else pl.DataFrame(schema=SPOTS)

    def status(self, period: tuple[int, int] = ALL_TIME, columns: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
        """The status of `[start, end)` in order of time, with one row for each station and instant.

        Args:
            period: Instants, in microseconds since 1970.
            columns: Some of `STATUS`; by default, all. Each is decoded on its own, so fewer are quicker.

        Yields:
            Pieces of about half a million rows at most. None is empty, or splits a poll.
        """
        yield from self._history.rows(period, columns or STATUS.names())

    def status_at(self, instant: int) -> pl.DataFrame:
        """Each station's last `STATUS` row at or before `instant`, however old, in order of station."""
        return self._history.latest(instant)

    def polls(self, period: tuple[int, int] = ALL_TIME) -> np.ndarray:
        """The distinct times in `[start, end)` at which any station was heard, in order."""
        times = [piece["time"].set_sorted().unique().to_numpy() for piece in self.status(period, ["time"])]
        return np.concatenate([np.zeros(0, np.int64), *times])

    def status_period(self) -> tuple[int, int] | None:
        """The times of the first and the last status, or None in a city without any."""
        return self._history.period

    def stations_at(self, instant: int) -> pl.DataFrame:
        """`stations`, with each capacity as it was known at `instant`.

        That is what the most trusted list or status had stated by then, or else what the station's bikes and docks
        had shown. A table with no date counts as always known. Failing all those, the first later list stands in.
        """
        sources = self.catalog.of_kind("stations", "status")
        if all(source.kind == "stations" and source.known_from <= instant for source in sources):
            return self.stations
        seen = self._history.capacities(instant)
        return with_capacities_at(self.stations, self.table("places"), seen, sources, instant)

    def busy_quarters(self) -> pl.DataFrame:
        """`source`, `time` and `trips` for each quarter of an hour in which a file has trips start."""
        quarters = self.table("quarters")
        pieces = [quarters.clear()]
        for source in {source.clock: source for source in self.catalog.of_kind("trips")}.values():
            alike = [other.id for other in self.catalog.sources if other.clock == source.clock]
            piece = quarters.filter(pl.col("source").is_in(alike))
            pieces.append(piece.with_columns(time=both_readings(piece["time"].to_numpy(), source, self.timezone)[0]))
        return pl.concat(pieces)
