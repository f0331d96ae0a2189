"""Trip files."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dockcast.core.clock import DAY, HOUR, MINUTE, SECOND
from dockcast.core.errors import DockcastError, require_choice
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.places import NOWHERE, PlaceBook
from dockcast.read.raw import RawTable, Reading, ReadOptions, SkippedFileError, quoting, without_blank_rows
from dockcast.read.times import is_time_of_day, joined, parse_file_times
from dockcast.read.when import column, says_utc

SIDES = ("start", "end")
RIDERS = pl.Enum(["casual", "registered"])
CASUAL = r"casual|customer|walk|guest|visitor|single|day ?pass|24.?h|pay|non.?member|one.?(day|way)|^(0|false|no)$"
REGISTERED = r"member|subscri|regist|annual|month|pass|season|365|dependent|^(1|true|yes)$"
DURATION_UNITS = {"ms": 1_000, "s": SECOND, "min": MINUTE, "h": HOUR}
STRAY = 5 * 365 * DAY
FIRST_BIKE_SHARE = 9_131 * DAY  # 1995; anything earlier is a placeholder


def read_trips(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    reader = _TripReader(table, roles, options, options.date_order)
    blocks = [reader.read(block) for block in map(without_blank_rows, table.blocks) if block.height]
    if not blocks:
        raise SkippedFileError("it has a header and no usable rows")
    trips = pl.concat(blocks)
    resolution = _resolution(trips["start"].to_numpy())
    distinct = _without_repeats(trips, resolution)
    same = np.append(reader.book.same_station().to_numpy(), 0)  # the last entry answers for NOWHERE
    start, end = (distinct[f"{side}_place"].to_numpy() for side in SIDES)
    # Times rounded to the hour cannot show that a ride was short.
    brief = pl.coalesce("brief", (pl.col("end") - pl.col("start")).is_between(0, MINUTE - 1) & (resolution <= MINUTE))
    round_trip = pl.Series((same[start] == same[end]) & (start != NOWHERE))
    rows = distinct.with_columns(false_start=(brief & round_trip).fill_null(False), staff=False).drop("brief")
    clock = "utc" if reader.absolute else "local"
    return Reading("trips", rows, reader.book.table(), clock, trips.height - rows.height, reader.guesses)


@dataclass
class _TripReader:
    """Reads block after block, carrying over what the first blocks showed."""

    table: RawTable
    roles: Roles
    options: ReadOptions
    order: str | None
    absolute: bool = False
    book: PlaceBook = field(default_factory=PlaceBook)
    guesses: dict[str, str] = field(default_factory=dict)

    def read(self, block: pl.DataFrame) -> pl.DataFrame:
        times = self._times(block)
        trips = times.with_columns(
            block["line"],
            *(cells.many_identifiers(column(block, self.roles, role)) for role in ("trip_id", "bike_id")),
            *(self._places(block, side) for side in SIDES),
            *(self._coordinate(block, role) for role in self.roles if role.endswith(("latitude", "longitude"))),
            rider=self._riders(block),
            bike_type=self._bike_types(block),
        )
        trips = self.table.set_aside(
            trips,
            (
                pl.col("start").is_null() | (pl.col("start") < FIRST_BIKE_SHARE),
                quoting("unreadable start time", "spelt_start"),
            ),
            (pl.col("bad_end"), quoting("unreadable end time", "spelt_end")),
            # Up to an hour back may be a change of the clocks, which the city can tell.
            (pl.col("end") < pl.col("start") - (0 if self.absolute else HOUR), "ends before it starts"),
        )
        trips = self._without_stray_years(trips)
        for side in SIDES:
            axes = {axis: f"{side}_{axis}" for axis in ("latitude", "longitude") if f"{side}_{axis}" in self.roles}
            self.book.observe(trips.select(place=f"{side}_place", time="start", **axes))
        return trips.select(
            "line", "trip_id", "bike_id", "start", "end", "start_place", "end_place", "rider", "bike_type",
            "spans_clock_change", "brief",
        )  # fmt: skip

    def _without_stray_years(self, trips: pl.DataFrame) -> pl.DataFrame:
        """One mistyped year would stretch the city's period over decades."""
        start = pl.col("start")
        if not trips.select(start.max() - start.min() > STRAY).item():
            return trips
        far = ~start.is_between(start.quantile(0.02) - STRAY, start.quantile(0.98) + STRAY)
        return self.table.set_aside(trips, (far, quoting("years away from the file's other trips", "spelt_start")))

    def _spelt(self, block: pl.DataFrame, side: str) -> pl.Series:
        time, date = column(block, self.roles, f"{side}_time"), column(block, self.roles, f"{side}_date")
        if time.name not in self.roles:
            return date
        return joined(date, time) if date.name in self.roles and is_time_of_day(time) else time

    def _times(self, block: pl.DataFrame) -> pl.DataFrame:
        spelt = [self._spelt(block, side) for side in SIDES]
        (start, end), order = parse_file_times(spelt, self.order)
        if order:
            self.order = self.guesses["date order"] = order
        if start.values.count() > 1 and not cells.text(spelt[0].head(200)).str.contains(r":|\d{9}|^\d{5}[.,]").any():
            raise DockcastError(
                "its trips have dates and no time of day. Name the column with --column start_time=HEADER."
            )
        if start.absolute != end.absolute and end.values.count():
            raise DockcastError("only one of its start and end times has a UTC offset. Write both the same way.")
        header = self.table.header[self.roles.get("start_time", self.roles.get("start_date", 0))]
        self.absolute = start.absolute or says_utc(header)
        stated = self._durations(block, end.values - start.values)
        ends = end.values if {"end_time", "end_date"} & self.roles.keys() else start.values + stated
        return pl.DataFrame(
            {
                "start": start.values,
                "end": ends.set((ends < FIRST_BIKE_SHARE).fill_null(False), None),
                "spelt_start": spelt[0],
                "spelt_end": spelt[1],
                "bad_end": cells.unreadable(spelt[1], end.values),
                "brief": stated < MINUTE,
                "spans_clock_change": ((stated - (ends - start.values)).abs() - HOUR).abs() < 2 * MINUTE,
            }
        )

    def _durations(self, block: pl.DataFrame, elapsed: pl.Series) -> pl.Series:
        """The file's own durations in microseconds, in the unit that makes them agree with its times."""
        stated = cells.numbers(column(block, self.roles, "duration"), whole=True)
        if not stated.count():
            return stated.cast(pl.Int64)
        unit = (
            self.options.units.get("duration") or self.guesses.get("duration") or self._duration_unit(stated, elapsed)
        )
        self.guesses["duration"] = require_choice(unit, DURATION_UNITS, "unit of duration")
        return (stated * DURATION_UNITS[unit]).cast(pl.Int64, strict=False)

    def _duration_unit(self, stated: pl.Series, elapsed: pl.Series) -> str:
        ratios = (elapsed / stated).head(2_000).drop_nulls().to_numpy()
        if len(ratios := ratios[np.isfinite(ratios) & (ratios > 0)]):
            return min(DURATION_UNITS, key=lambda unit: abs(np.log(np.median(ratios) / DURATION_UNITS[unit])))
        if named := re.search(r"(ms|min|sec)\w*\W*$", self.table.header[self.roles["duration"]].lower()):
            return {"sec": "s"}.get(named[1], named[1])
        typical = np.median(stated.drop_nulls().to_numpy())  # a typical ride takes 2 to 90 minutes
        return "min" if typical < 100 else "s" if typical < 50_000 else "ms"

    def _places(self, block: pl.DataFrame, side: str) -> pl.Series:
        ids, names, either = (f"{side}_station{suffix}" for suffix in ("_id", "_name", ""))
        if ids not in self.roles:
            ids = either
        elif names not in self.roles:
            names = either
        return self.book.encode(column(block, self.roles, ids), column(block, self.roles, names)).alias(f"{side}_place")

    def _coordinate(self, block: pl.DataFrame, role: str) -> pl.Series:
        return cells.numbers(column(block, self.roles, role)).replace(0.0, None).alias(role)

    def _riders(self, block: pl.DataFrame) -> pl.Series:
        if "rider" not in self.roles:
            return pl.Series(dtype=RIDERS).extend_constant(None, block.height)
        spelt = column(block, self.roles, "rider")
        distinct = spelt.drop_nulls().unique()
        words = cells.words(distinct).fill_null("")
        kinds = [
            "casual" if re.search(CASUAL, w) else "registered" if re.search(REGISTERED, w) else None for w in words
        ]
        return spelt.replace_strict(distinct, pl.Series(kinds, dtype=RIDERS), default=None, return_dtype=RIDERS)

    def _bike_types(self, block: pl.DataFrame) -> pl.Series:
        spelt = column(block, self.roles, "bike_type")
        if not spelt.count():
            return cells.text(spelt)
        distinct = spelt.drop_nulls().unique()
        kinds = cells.words(distinct).replace({"true": "electric", "false": "classic"})
        return spelt.replace_strict(distinct, kinds, default=None, return_dtype=pl.String)


def _resolution(starts: np.ndarray) -> int:
    """The finest step that a file's times show."""
    return next((step for step in (HOUR, MINUTE, SECOND) if not (starts[:5_000] % step).any()), 1)


def _without_repeats(trips: pl.DataFrame, resolution: int) -> pl.DataFrame:
    """Drop rows that must be one trip twice. Equal rows without an id or a bike may be two friends."""
    if trips["trip_id"].count():
        fingerprints = np.sort(trips["trip_id"].drop_nulls().hash().to_numpy())
        if (fingerprints[1:] == fingerprints[:-1]).any():
            trips = trips.filter(pl.col("trip_id").is_null() | pl.struct("trip_id", "start").is_first_distinct())
    if trips["trip_id"].has_nulls() and resolution <= MINUTE:
        one_bike = pl.col("bike_id").is_not_null() & ((pl.col("end") > pl.col("start")) | (resolution < MINUTE))
        telling = pl.col("trip_id").is_null() & (one_bike.fill_null(False) | (pl.col("start") % SECOND != 0))
        whole_row = pl.struct("start", "end", "start_place", "end_place", "bike_id")
        if trips.select(telling.any()).item():
            trips = trips.filter(~telling | whole_row.is_first_distinct())
    return trips
