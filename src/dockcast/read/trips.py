"""Trip files."""

import re
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dockcast.core.clock import DAY, HOUR, MINUTE, SECOND
from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.notices import Notice
from dockcast.read import cells, riders
from dockcast.read.columns import Roles
from dockcast.read.places import NOWHERE, PlaceBook
from dockcast.read.raw import RawTable, Reading, ReadOptions, SkippedFileError, quoting, without_blank_rows
from dockcast.read.repeats import without_repeats
from dockcast.read.roles.casting import SIDES
from dockcast.read.roles.moments import DURATION_UNITS
from dockcast.read.times import NEVER, has_own_offset, is_time_of_day, on_first_day, parse_file_times, parse_times
from dockcast.read.when import PARTS, column, says_utc, spelt_times, with_colons
from dockcast.read.words import meaning_of, squash

STRAY = 5 * 365 * DAY
LONGEST = 2 * 10**9  # in any unit; more would overflow as microseconds
FIRST_BIKE_SHARE = 9_131 * DAY  # 1995; anything earlier is a placeholder
UNIT_IN_HEADER = {
    "ms": r"(?<![a-z])ms\b|milli",
    "min": r"min|分|분|мин",
    "s": r"se[ckg]|\(s\)|秒|초|сек",
    "h": r"hours|\(h\)",
}


def read_trips(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    """Read a table of trips, whose columns play `roles`."""
    reader = _TripReader(table, roles, options, options.date_order)
    blocks = list(map(reader.read, filter(len, map(without_blank_rows, table.blocks))))  # no name holds on to a block
    if not blocks:
        raise SkippedFileError("it has a header and no usable rows")
    trips = pl.concat(blocks)
    resolution = _resolution(trips["start"])
    distinct, conflicts, notices = without_repeats(trips, resolution)
    same = np.append(reader.book.same_station().to_numpy(), 0)  # the last entry answers for NOWHERE
    start, end = (distinct[f"{side}_place"].to_numpy() for side in SIDES)
    # Times rounded to the hour cannot show that a ride was short.
    brief = pl.coalesce("brief", (pl.col("end") - pl.col("start")).is_between(0, MINUTE - 1) & (resolution <= MINUTE))
    round_trip = pl.Series((same[start] == same[end]) & (start != NOWHERE))
    rows = distinct.with_columns(false_start=(brief & round_trip).fill_null(False)).drop("brief")
    if moves := rows["staff"].sum():
        notices.append(Notice("staff-moves", f"Moves by staff, which are kept and are not demand: {moves:,}."))
    if reader.repaired:
        message = f"A spreadsheet had swapped day and month in {reader.repaired:,} rows. They were put back."
        notices.append(Notice("swapped-dates", message))
    clock = "utc" if reader.absolute else "local"
    duplicates = trips.height - rows.height - conflicts.height
    reading = Reading("trips", rows, reader.book.table(), clock, duplicates, reader.guesses, conflicts)
    reading.notices, reading.has_own_offset = notices, reader.has_own_offset
    return reading


@dataclass
class _TripReader:
    """Reads block after block, carrying over what the first blocks showed."""

    table: RawTable
    roles: Roles
    options: ReadOptions
    order: str | None
    absolute: bool = False
    has_own_offset: bool = False
    repaired: int = 0
    book: PlaceBook = field(default_factory=PlaceBook)
    guesses: dict[str, str] = field(default_factory=dict)

    def read(self, block: pl.DataFrame) -> pl.DataFrame:
        times = self._times(block)
        trips = times.with_columns(
            block["line"],
            *(cells.many_identifiers(column(block, self.roles, role)) for role in ("trip_id", "bike_id")),
            *(self._places(block, side) for side in SIDES),
            *(self._coordinate(block, role) for role in self.roles if role.endswith(("latitude", "longitude"))),
            rider=riders.rider_kinds(column(block, self.roles, "rider")),
            bike_type=riders.bike_types(column(block, self.roles, "bike_type")),
            staff=self._staff(block),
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
            "spans_clock_change", "brief", "staff",
        )  # fmt: skip

    def _without_stray_years(self, trips: pl.DataFrame) -> pl.DataFrame:
        """One mistyped year would stretch the city's period over decades."""
        start = pl.col("start")
        if trips.is_empty() or np.ptp(trips["start"].to_numpy()) <= STRAY:
            return trips
        far = ~start.is_between(start.quantile(0.02) - STRAY, start.quantile(0.98) + STRAY)
        return self.table.set_aside(trips, (far, quoting("years away from the file's other trips", "spelt_start")))

    def _parts(self, side: str) -> Roles:
        return {part: self.roles[f"{side}_{part}"] for part in PARTS if f"{side}_{part}" in self.roles}

    def _times(self, block: pl.DataFrame) -> pl.DataFrame:
        spelt = [spelt_times(block, self._parts(side)) for side in SIDES]
        is_end_alone = list(self._parts("end")) == ["time"]
        if is_end_alone and len(self._parts("start")) > 1:
            spelt[1] = with_colons(spelt[1])
        end_lacks_date = is_end_alone and is_time_of_day(spelt[1])
        times, order = parse_file_times(spelt[:1] if end_lacks_date else spelt, self.order)
        start, end = times[0], parse_times(on_first_day(spelt[1])) if end_lacks_date else times[1]
        if order:
            self.order = self.guesses["date order"] = order
        self.has_own_offset |= start.absolute and has_own_offset(spelt[0])
        self.repaired += start.repaired
        at_midnight = start.values.count() > 1 and (start.values.head(200) % DAY == 0).all()
        if at_midnight and not cells.text(spelt[0].head(200)).str.contains(r":|\d{9}").any():
            raise DockcastError(
                "its trips have dates and no time of day. Name the column with `columns=start_time=HEADER`."
            )
        if start.absolute != end.absolute and end.values.count():
            raise DockcastError("only one of its start and end times has a UTC offset. Write both the same way.")
        headers = [self.table.header[position] for position in self._parts("start").values()]
        self.absolute = start.absolute or any(map(says_utc, headers)) or self._zone_column_says_utc(block)
        ends = start.values + (end.values - start.values) % DAY if end_lacks_date else end.values
        if end_lacks_date:  # a start with seconds may be just after an end without them
            ends = ends.zip_with(ends - start.values < DAY - MINUTE, start.values)
        stated = self._durations(block, ends - start.values)
        if not ends.count() and not spelt[1].count():
            ends = start.values + stated
        bad_end = cells.unreadable(spelt[1], end.values)
        if bad_end.any():
            bad_end &= ~cells.text(spelt[1]).str.contains(NEVER).fill_null(False)
        as_read = {"start": start.values, "end": ends, "stated": stated, "bad_end": bad_end}
        unaccounted = (pl.col("stated") - (pl.col("end") - pl.col("start"))).abs()
        return pl.DataFrame(as_read | {"spelt_start": spelt[0], "spelt_end": spelt[1]}).with_columns(
            end=pl.when(pl.col("end") >= FIRST_BIKE_SHARE).then("end"),
            brief=pl.col("stated") < MINUTE,
            spans_clock_change=(unaccounted - HOUR).abs() < 2 * MINUTE,
        )

    def _zone_column_says_utc(self, block: pl.DataFrame) -> bool:
        zones = [n for n, name in enumerate(self.table.header) if squash(name) in ("timezone", "tz")]
        return any(set(map(str.upper, cells.glance(block[str(n)]))) == {"UTC"} for n in zones)

    def _durations(self, block: pl.DataFrame, elapsed: pl.Series) -> pl.Series:
        """The file's own durations in microseconds, in the unit that makes them agree with its times."""
        spelt = column(block, self.roles, "duration")
        if not spelt.count():
            return cells.nulls("duration", block.height, pl.Int64)
        examples = cells.glance(spelt)
        if spelt.dtype in (pl.Duration, pl.Time) or any(re.search(r"\d:\d|^P|\d ?[dhms]", cell) for cell in examples):
            stated = cells.durations(spelt)
            if all(re.fullmatch(r"\d+:\d\d", cell) for cell in examples):  # hours and minutes, or minutes and seconds
                is_hours = (stated.median() or 0) < 2 * MINUTE  # type: ignore[operator]
                self.guesses.setdefault("duration spelling", "h:mm" if is_hours else "mm:ss")
            return stated * 60 if self.guesses.get("duration spelling") == "h:mm" else stated
        stated = spelt.cast(pl.Int64, strict=False).rechunk() if spelt.dtype == pl.String else spelt.clear()
        if stated.count() < spelt.count():
            # `1.234` is a thousand only beside rides that need no mark.
            stated = cells.numbers(spelt, whole=not all(re.fullmatch(r"\d+[.,]\d+", cell) for cell in examples))
        if not stated.count():
            return stated.cast(pl.Int64)
        unit = (
            self.options.units.get("duration") or self.guesses.get("duration") or self._duration_unit(stated, elapsed)
        )
        self.guesses["duration"] = require_choice(unit, DURATION_UNITS, "unit of duration")
        return (stated.clip(-LONGEST, LONGEST) * DURATION_UNITS[unit]).cast(pl.Int64, strict=False)

    def _duration_unit(self, stated: pl.Series, elapsed: pl.Series) -> str:
        ratios = (elapsed.head(2_000) / stated.head(2_000)).drop_nulls().to_numpy()
        if len(ratios := ratios[np.isfinite(ratios) & (ratios > 0)]):
            return min(DURATION_UNITS, key=lambda unit: abs(np.log(np.median(ratios) / DURATION_UNITS[unit])))
        header = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", self.table.header[self.roles["duration"]]).lower()
        if named := next((unit for unit, pattern in UNIT_IN_HEADER.items() if re.search(pattern, header)), None):
            return named
        typical = np.median(stated.drop_nulls().to_numpy())  # a typical ride takes 2 to 90 minutes
        return "h" if typical < 1 else "min" if typical < 100 else "s" if typical < 50_000 else "ms"

    def _places(self, block: pl.DataFrame, side: str) -> pl.Series:
        ids, names, either = (f"{side}_station{suffix}" for suffix in ("_id", "_name", ""))
        if ids not in self.roles:
            ids = either
        elif names not in self.roles:
            names = either
        return self.book.encode(column(block, self.roles, ids), column(block, self.roles, names)).alias(f"{side}_place")

    def _coordinate(self, block: pl.DataFrame, role: str) -> pl.Series:
        return cells.numbers(column(block, self.roles, role)).replace(0.0, None).alias(role)

    def _staff(self, block: pl.DataFrame) -> pl.Series:
        is_flag = "staff" in self.roles and not meaning_of(self.table.header[self.roles["staff"]]).says("role", "type")
        by_role = riders.staff_moves(column(block, self.roles, "staff"), flags=is_flag)
        return (by_role | riders.staff_moves(column(block, self.roles, "rider"))).fill_null(False)


def _resolution(starts: pl.Series) -> int:
    """The finest step that a file's times show."""
    return next((step for step in (HOUR, MINUTE, SECOND) if not (starts.head(5_000).to_numpy() % step).any()), 1)
