"""A city at one moment, and its rows in UTC with their stations resolved."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from dockcast.city.catalog import Catalog, Folder, Source
from dockcast.city.instants import both_readings, series_in_utc, trips_in_utc
from dockcast.city.stations import NO_STATION
from dockcast.core.clock import DAY
from dockcast.core.errors import DockcastError

ALL_TIME = (-(1 << 62), 1 << 62)
STATUS = pl.Schema(
    {"station": pl.Int32, "time": pl.Int64, "bikes": pl.Int16, "docks": pl.Int16}
    | {"renting": pl.Boolean, "returning": pl.Boolean, "reported": pl.Int64}
    | dict.fromkeys(["broken_bikes", "broken_docks", "ebikes", "capacity"], pl.Int16)
    | {"changes": pl.Boolean}
)


@dataclass
class Snapshot:
    """Stations are given by their row in `stations`. One past the last row means no station."""

    folder: Folder
    catalog: Catalog
    loaded: dict[str, pl.DataFrame] = field(default_factory=dict)

    @classmethod
    def of(cls, folder: Folder) -> "Snapshot":
        return cls(folder, folder.load())

    @property
    def timezone(self) -> str:
        return self.catalog.timezone

    @property
    def is_simulated(self) -> bool:
        """The simulator names its files so, and results must then say it."""
        return any(source.name.startswith("simulated-") for source in self.catalog.of_kind("trips"))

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
        trips = trips_in_utc(self.folder.get(source.table, columns), source, self.timezone)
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
        """The trips that are demand: all but false starts."""
        return (trips.filter(~pl.col("false_start")) for trips in self.trips([*extra, "false_start"], period))

    def all_rows(self, source: Source) -> pl.DataFrame:
        """A file's counts, status or weather, with the rows that the city does not use."""
        rows = self.folder.get(source.table)
        if source.kind == "weather":
            converted = series_in_utc(rows, source, self.timezone, [key for key in ("daily", "issued") if key in rows])
            return converted.with_columns(pl.col("skipped", "alone") & ~pl.col("daily"))
        rows = rows.with_columns(station=self.station_numbers(source, rows["place"]))
        return series_in_utc(rows, source, self.timezone, ["place"])

    def rows(self, kind: str, period: tuple[int, int] = ALL_TIME) -> Iterator[pl.DataFrame]:
        for source in self.sources_in(kind, period):
            yield self.kept(source, self.all_rows(source)).filter(pl.col("time").is_between(*period, closed="left"))

    def status(self, period: tuple[int, int] = ALL_TIME, columns: Sequence[str] = ()) -> Iterator[pl.DataFrame]:
        """The `STATUS` rows of `[start, end)` by time and station, in pieces that are never empty or split a poll."""
        pieces = [STATUS.to_frame()]
        for source in self.sources_in("status", period):
            rows = self.kept(source, self.all_rows(source)).filter(
                pl.col("time").is_between(*period, closed="left"), pl.col("station") < self.stations.height
            )
            rows = rows.with_columns(changes=source.guesses.get("log") == "changes")
            pieces.append(
                rows.select(
                    (pl.col(name) if name in rows.columns else pl.lit(None)).cast(dtype, strict=False).alias(name)
                    for name, dtype in STATUS.items()
                )
            )
        rows = pl.concat(pieces).unique(["time", "station"], keep="first").sort("time", "station")
        for piece in rows.with_columns(week=pl.col("time") // (7 * DAY)).partition_by("week"):
            yield piece.select(columns or STATUS.names())

    def status_at(self, instant: int) -> pl.DataFrame:
        """Each station's last `STATUS` row at or before `instant`, however old, in order of station."""
        rows = pl.concat([STATUS.to_frame(), *self.status((ALL_TIME[0], instant + 1))])
        return rows.unique("station", keep="last").sort("station")

    def polls(self, period: tuple[int, int] = ALL_TIME) -> np.ndarray:
        """The distinct times in `[start, end)` at which any station was heard, in order."""
        times = [piece["time"].unique().sort().to_numpy() for piece in self.status(period, ["time"])]
        return np.concatenate([np.zeros(0, np.int64), *times])

    def status_period(self) -> tuple[int, int] | None:
        """The times of the first and the last status, or None in a city without any."""
        times = self.polls()
        return (int(times[0]), int(times[-1])) if len(times) else None

    def stations_at(self, instant: int) -> pl.DataFrame:
        """`stations`, with each capacity as it was known at `instant`."""
        return self.stations

    def busy_quarters(self) -> pl.DataFrame:
        """`source`, `time` and `trips` for each quarter of an hour in which a file has trips start."""
        quarters = self.table("quarters")
        pieces = [quarters.clear()]
        for source in {source.clock: source for source in self.catalog.of_kind("trips")}.values():
            alike = [other.id for other in self.catalog.sources if other.clock == source.clock]
            piece = quarters.filter(pl.col("source").is_in(alike))
            pieces.append(piece.with_columns(time=both_readings(piece["time"].to_numpy(), source, self.timezone)[0]))
        return pl.concat(pieces)
