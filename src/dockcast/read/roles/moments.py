"""Which columns tell when a ride started and ended, and how long it took."""

import re
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
import polars as pl

from dockcast.core.clock import DAY, HOUR, MINUTE, QUARTER, SECOND
from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.memo import memo
from dockcast.read.profiles import Profile
from dockcast.read.roles.casting import SIDES, Casting, contradiction, question
from dockcast.read.times import on_first_day, parse_times
from dockcast.read.when import PARTS, spelt_times
from dockcast.read.words import meaning_of, tokens

DURATION_UNITS = {"ms": 1_000, "s": SECOND, "min": MINUTE, "h": HOUR}
LONGEST_USUAL_RIDE = 3 * HOUR  # for the median ride; real systems have 8 to 25 minutes
MOST = 0.8  # the share of rows that must agree, which leaves room for bad rows
MAX_MOMENTS = 12
# 1995 to 2040 as seconds or milliseconds since 1970, and as digits run together.
NUMERIC_TIMES = [(7.9e8, 2.2e9), (7.9e11, 2.2e12), (7.9e14, 2.2e15), (1995e10, 2040e10), (1995e8, 2040e8)]
SPREADSHEET_DAYS = (34_700, 51_200)
DATE_IN_DIGITS = re.compile(r"(199|20[0-3])\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
_TIME_WORDS = ("time", "date", "hour", "minute", "day", "trip")


@dataclass(eq=False)
class Moment:
    """A time in each row: one column, or several such as a date and a time of day."""

    parts: dict[str, Profile]

    @property
    def lead(self) -> Profile:
        """The column with the time of day."""
        return self.parts.get("time") or self.parts.get("hour") or next(iter(self.parts.values()))

    @property
    def lacks_date(self) -> bool:
        return len(self.parts) == 1 and self.lead.kind == "clock"

    @memo
    def _spelt(self) -> pl.Series:
        if self.lacks_date:
            return on_first_day(self.lead.cells)
        block = pl.DataFrame({str(column.position): column.cells for column in self.parts.values()})
        return spelt_times(block, {part: column.position for part, column in self.parts.items()})

    @memo
    def readings(self) -> list[np.ndarray]:
        """Its microseconds if days come first, and if months do. Only one, if its spelling leaves no choice."""
        try:
            first = parse_times(self._spelt, "dmy", thorough=False)
            parsed = [first, parse_times(self._spelt, "mdy", thorough=False)] if first.uses_order else [first]
        except DockcastError:  # the reader will say what is wrong, if this column matters
            return [np.full(len(self._spelt), np.nan)]
        return [times.values.cast(pl.Float64).to_numpy() for times in parsed]

    @memo
    def times(self) -> np.ndarray:
        return min(self.readings, key=lambda times: np.isnan(times).sum())

    def support(self, side: str) -> float:
        """How well the headers agree that this is that side's time."""
        votes = [{side: 1.0, None: 0.0}.get(column.meaning.side, -1.0) for column in self.parts.values()]
        is_plain = all(column.meaning.only(*_TIME_WORDS, *PARTS) for column in self.parts.values())
        is_doubtful = any(c.meaning.unknown or "booking" in c.meaning.shades for c in self.parts.values())
        return float(np.mean(votes)) - 0.4 * (not is_plain) - 0.25 * is_doubtful


@dataclass(eq=False)
class Ride:
    """A way to read each row's start and end."""

    start: Moment
    end: Moment | None

    @memo
    def elapsed(self) -> np.ndarray:
        """Microseconds, for the rows that have both times. NaN for the others."""
        if self.end is None:
            return np.full(len(self.start.times), np.nan)
        spans = [self.end.readings[order] - self.start.readings[order] for order in (0, -1)]
        span = max(spans, key=lambda span: (np.abs(span) < DAY).sum())
        # With one date, a ride past midnight ends earlier in the day than it began.
        return (span + DAY / 2) % DAY - DAY / 2 if self.shares_date else span

    @property
    def shares_date(self) -> bool:
        if self.end is None:
            return False
        return self.end.lacks_date or any(column in self.start.parts.values() for column in self.end.parts.values())

    @memo
    def fit(self) -> float:
        """The share of rows that run forwards. Zero unless they last about as long as rides do."""
        known = self.elapsed[~np.isnan(self.elapsed)]
        if not (known > 0).any() or np.median(known) > LONGEST_USUAL_RIDE:
            return 0.0
        return float((known > 0).sum() / (known != 0).sum())

    @property
    def support(self) -> float:
        return self.start.support("start") + (self.end.support("end") if self.end else 0)

    def agreement(self, column: Profile) -> tuple[float, float]:
        """The share of rows in which a column is the time between start and end, and minus its usual error."""
        known = ~np.isnan(self.elapsed)
        if column.kind not in ("number", "duration", "clock") or not known.any():
            return 0.0, 0.0
        elapsed = self.elapsed[known]
        slack = 2 * MINUTE if (elapsed % HOUR).any() else HOUR
        if column.kind == "number":
            stated = np.outer(list(DURATION_UNITS.values()), column.numbers[known])
        else:
            stated = np.outer([1, 60], cells.durations(column.cells).cast(pl.Float64).to_numpy()[known])
        errors = np.nan_to_num(np.abs(stated - elapsed), nan=DAY)
        return max((float((error <= slack).mean()), -float(np.median(error))) for error in errors)


def is_timelike(column: Profile) -> bool:
    """Whether a column holds whole times, spelt out or as numbers."""
    if column.kind != "number":
        return column.kind == "time"
    if column.meaning.says("id", "bike", "rider", "station"):
        return False
    in_days = SPREADSHEET_DAYS[0] < column.median < SPREADSHEET_DAYS[1] and not column.is_whole
    return in_days or any(low < column.median < high for low, high in NUMERIC_TIMES)


def moments_in(columns: list[Profile]) -> list[Moment]:
    """Every way to get a time of day with its date from these columns."""
    columns = [column for column in columns if not column.meaning.says("duration") or column.kind != "number"]
    days: list[dict[str, Profile]] = [{"date": column} for column in columns if _is_date(column)]
    for side in (*SIDES, None):
        if len(spelt_out := _parts(columns, side, "year", "month", "day")) == 3:
            days.append(spelt_out)
    clocks = [{"time": column} for column in columns if column.kind == "clock" and not column.meaning.says("duration")]
    whole = [Moment({"time": column}) for column in columns if is_timelike(column)]
    if days and not whole and not clocks:
        clocks = [{"time": column} for column in columns if _is_clock_in_digits(column)]
    if not whole and not clocks:
        clocks = [parts for side in (*SIDES, None) if "hour" in (parts := _parts(columns, side, "hour", "minute"))]
    return (whole + [Moment(day | clock) for clock in clocks for day in days])[:MAX_MOMENTS]


def _is_date(column: Profile) -> bool:
    if column.kind != "number" or not column.meaning.only(*_TIME_WORDS):
        return column.kind == "date"
    is_serial = column.meaning.says("date", "day") and SPREADSHEET_DAYS[0] < column.median < SPREADSHEET_DAYS[1]
    return (is_serial and column.is_whole) or column.share_that(DATE_IN_DIGITS.fullmatch) == 1


def _is_clock_in_digits(column: Profile) -> bool:
    """Such as 80311 for 08:03:11, or 803 for 08:03."""
    if not column.is_whole or not column.meaning.only(*_TIME_WORDS) or not 100 <= column.known_numbers.max() < 24e4:
        return False
    digits = column.known_numbers
    has_seconds = digits.max() > 2400
    is_valid = (digits % 100 < 60).all() and (not has_seconds or (digits // 100 % 100 < 60).all())
    return bool(is_valid) and (column.meaning.says("time") or (has_seconds and column.median > 5e4))


def _parts(columns: list[Profile], side: str | None, *parts: str) -> dict[str, Profile]:
    """The columns of small numbers that are called such things as `hour` on one side."""
    largest = {"year": 2040, "month": 12, "day": 31, "hour": 24, "minute": 59}
    found = {}
    for column in reversed(columns):
        said = column.meaning.words - {"trip"}
        words = {"hour"} if said == {"time"} else said  # as in `hora`
        if column.meaning.side == side and len(words) == 1 and (part := min(words)) in parts:
            is_week = part == "day" and bool(column.meaning.unknown)
            if column.is_whole and column.known_numbers.max() <= largest[part] and not is_week:
                found[part] = column
    return found


def find_ride(casting: Casting) -> Ride | None:
    """The likeliest start and end."""
    free = casting.free
    starts, ends = (_given(casting, side, free) for side in SIDES)
    found = _without_rounded(moments_in(free)) if not (starts and ends) else []
    is_given = bool(starts and ends)
    found += _at_midnight(free, found) if not is_given else []
    starts = starts or found or _claimed(free, "start")
    ends = ends or found + _bare_clocks(free, starts)
    rides = [Ride(start, end) for start in starts for end in ends if start.lead is not end.lead]
    if is_given and rides:
        return max(rides, key=lambda ride: (ride.support, ride.fit, _orderliness(ride)))
    # Headers first, where they name both: a small or odd file may hold no usual ride.
    named = [ride for ride in rides if ride.end and min(ride.start.support("start"), ride.end.support("end")) > 0]
    if named:
        return _checked(_best_named(named, free))
    if fitting := [ride for ride in rides if ride.fit >= MOST]:
        return _likeliest(fitting, free)
    if not starts:
        return None
    start = max(starts, key=lambda moment: moment.support("start"))
    if casting.has("end_time", "end_date"):
        return Ride(start, ends[0])
    if start.lead.meaning.side == "end" and not casting.has("start_time", "start_date"):
        return None
    others = [column for column in free if column not in start.parts.values()]
    claimed = [end for end in ends if end.lead in others and end.lead.meaning.side == "end"] or _claimed(others, "end")
    if not claimed and start.lead.meaning.side is None and len({moment.lead for moment in starts}) > 1:
        doubt = f"any of {', '.join(dict.fromkeys(repr(moment.lead) for moment in starts))} could be its start time"
        raise question(doubt, "start_time", start.lead)
    return Ride(start, max(claimed, key=lambda moment: moment.support("end"), default=None))


def _without_rounded(moments: list[Moment]) -> list[Moment]:
    """Leave out a time that is only another of the same side, cut to its hour."""

    def is_hour_of(one: Moment, other: Moment) -> bool:
        side = one.lead.meaning.side
        if not side or side != other.lead.meaning.side or one.lead is other.lead:
            return False
        return bool(((one.times == other.times // HOUR * HOUR) & (one.times != other.times)).mean() >= MOST)

    return [one for one in moments if not any(is_hour_of(one, other) for other in moments)]


def _at_midnight(columns: list[Profile], found: list[Moment]) -> list[Moment]:
    """A side's times that look like padded dates, where nothing else gives a time of day: a file's first few rides."""
    used = {column for moment in found for column in moment.parts.values()}
    sides = {None, *(moment.lead.meaning.side for moment in found)}
    dates = [column for column in columns if column.kind == "date" and column.meaning.side not in sides]
    is_timed = any(moment.lead.meaning.side is None for moment in found)
    return [Moment({"time": date}) for date in dates if ":" in date.examples[0] and date not in used and not is_timed]


def _given(casting: Casting, side: str, free: list[Profile]) -> list[Moment]:
    """The user's column for one side, with each date or time of day that could complete it."""
    parts = {part: casting.roles[f"{side}_{part}"] for part in PARTS if casting.has(f"{side}_{part}")}
    if len(parts) != 1:
        return [Moment(parts)] if parts else []
    (column,) = parts.values()
    others = [*free, *(given for role, given in casting.roles.items() if role.endswith("_date"))]
    if "time" in parts and column.kind in ("clock", "number") and not is_timelike(column):
        return [Moment(parts | {"date": day}) for day in others if _is_date(day)] or [Moment(parts)]
    if _is_date(column):
        return [Moment({"date": column, "time": clock}) for clock in free if clock.kind == "clock"] or [Moment(parts)]
    return [Moment(parts)]


def _bare_clocks(free: list[Profile], starts: list[Moment]) -> list[Moment]:
    """An end that gives only a time of day, beside a whole start."""
    clocks = [column for column in free if column.kind == "clock" and not column.meaning.says("duration")]
    return [Moment({"time": clock}) for clock in clocks[:2] if any(len(start.parts) == 1 for start in starts)]


def _claimed(columns: list[Profile], side: str) -> list[Moment]:
    """A column that is called a side's time, though its values are none. The reader will say what is wrong."""
    claims = [
        column
        for column in columns
        if column.meaning.side == side and column.meaning.says("time", "date") and column.meaning.only(*_TIME_WORDS)
    ]
    return [Moment({"time": column}) for column in sorted(claims, key=lambda column: column.kind != "date")[:1]]


def _orderliness(ride: Ride) -> tuple[bool, int]:
    """A date belongs to the nearest time of day, and each time has its own if there are two."""
    moments = [moment for moment in (ride.start, ride.end) if moment]
    gaps = sum(abs(column.position - moment.lead.position) for moment in moments for column in moment.parts.values())
    return not ride.shares_date, -gaps


def _checked(ride: Ride) -> Ride:
    if ride.end and (ride.elapsed < 0).sum() > max(1, MOST * len(ride.elapsed)):
        raise contradiction(f"{ride.end.lead} comes before {ride.start.lead}")
    return ride


def _best_supported(rides: list[Ride], free: list[Profile]) -> list[Ride]:
    """The readings that headers, and then a stated duration, bear out best."""
    most = max(ride.support for ride in rides)
    rides = [ride for ride in rides if ride.support == most]
    if len(rides) == 1:
        return rides
    _refuse_rival_dates([ride.start for ride in rides if ride.fit >= MOST])
    amounts = [column for column in free if column.meaning.only("trip") or _is_called_duration(column)]
    return [ride for ride in rides if any(ride.agreement(column)[0] > 0.6 for column in amounts)] or rides


def _refuse_rival_dates(starts: list[Moment]) -> None:
    """Stop if a time of day could go with either of two dates that are far apart."""
    for one, other in combinations([start for start in starts if "date" in start.parts], 2):
        if one.lead is other.lead and (np.abs(one.times - other.times) > DAY).mean() > 0.5:
            dates = one.parts["date"], other.parts["date"]
            raise question(f"either {dates[0]} or {dates[1]} could be the day of its rides", "start_date", dates[0])


def _best_named(rides: list[Ride], free: list[Profile]) -> Ride:
    """Of readings whose headers name a start and an end, the best. Equal ones may differ only in zone or rounding."""
    rivals = _best_supported(rides, free)
    best = max(rivals, key=lambda ride: (ride.fit, _orderliness(ride)))
    for rival in rivals:
        for side, ours, theirs in zip(SIDES, (best.start, best.end), (rival.start, rival.end), strict=True):
            if ours and theirs and ours.lead is not theirs.lead and rival.fit >= MOST and _differ(ours, theirs):
                raise question(
                    f"either {ours.lead} or {theirs.lead} could be its {side} time", f"{side}_time", ours.lead
                )
    return best


def _differ(one: Moment, other: Moment) -> bool:
    """Whether two times are more than a minute apart in most rows, other than by a time zone or by rounding."""
    is_rounded = any(not (np.nan_to_num(moment.times) % QUARTER).any() for moment in (one, other))
    apart = np.abs((one.times - other.times + QUARTER / 2) % QUARTER - QUARTER / 2)
    return not is_rounded and bool((apart > MINUTE).mean() > 0.5)


def _likeliest(rides: list[Ride], free: list[Profile]) -> Ride:
    """Of readings that all look like rides, the one that is best borne out."""
    rivals = _best_supported(rides, free)
    best = max(rivals, key=lambda ride: (ride.fit, _orderliness(ride)))
    assert best.end
    if best.start.lead.meaning.side == "end" and best.end.lead.meaning.side == "start":
        raise contradiction(f"{best.start.lead} comes before {best.end.lead}")
    for one, other in permutations(rivals, 2):
        assert one.end and other.end
        same_columns = (one.start.lead, one.end.lead) == (other.start.lead, other.end.lead)
        if not same_columns and not np.array_equal(one.elapsed, other.elapsed, equal_nan=True):
            leads = dict.fromkeys(map(repr, (one.start.lead, one.end.lead, other.start.lead, other.end.lead)))
            raise question(
                f"nothing tells which of {', '.join(leads)} start and end a ride", "start_time", best.start.lead
            )
    return best


def cast_ride(casting: Casting, ride: Ride) -> None:
    """Give out the roles of the times and the duration."""
    for side, moment in zip(SIDES, (ride.start, ride.end), strict=True):
        for part, column in moment.parts.items() if moment else ():
            if side == "start" or column not in ride.start.parts.values():
                casting.give(f"{side}_{part}", column)
    amounts = [column for column in casting.free if column.kind in ("number", "duration", "clock")]
    amounts = [column for column in amounts if not _is_clock_of(column, ride.start)]
    called_so = [column for column in amounts if _is_called_duration(column)]
    if ride.end and ride.end.lead.kind != "empty":
        # With times rounded to the hour any small number agrees, so a bare number must come closer.
        unnamed = [column for column in amounts if column.meaning.only("trip") and column.meaning.side != "end"]
        unnamed = [column for column in unnamed if column.meaning.words or not column.meaning.side]  # not `from`
        for candidates in (called_so, unnamed):
            fits = {column: ride.agreement(column) for column in candidates}
            agreeing = [column for column in candidates if fits[column][0] >= MOST and fits[column][1] > -2 * MINUTE]
            spelt_out = [column for column in candidates if fits[column][0] >= MOST and column.kind != "number"]
            casting.give("duration", max(agreeing or spelt_out, key=fits.__getitem__, default=None))
        # One that disagrees measures something else, and would mark the wrong rides as false starts.
        called_so = [c for c in called_so if len(c.cells) < 10 or not c.filled or ride.agreement(c)[0] >= 1 - MOST]
    else:
        called_so = [column for column in called_so if not may_be_distance(column)]
        called_so += [
            column
            for column in amounts
            if column.kind != "number" and column.meaning.only("trip", "time", "bike", "duration")
        ]
    casting.give("duration", max(called_so, key=_plainness, default=None))


def may_be_distance(column: Profile) -> bool:
    """Whether only the word `length` makes these numbers a duration."""
    rest = meaning_of(" ".join(word.replace("length", "") for word in tokens(column.header)))
    is_called_so = column.kind == "number" and column.meaning.says("duration")
    return is_called_so and not rest.says("duration", "time", "minute", "hour")


def _is_clock_of(column: Profile, moment: Moment) -> bool:
    """Whether a column only repeats a moment's time of day."""
    if column.kind != "clock":
        return False
    return bool((np.abs(Moment({"time": column}).times - moment.times % DAY) < MINUTE).mean() >= MOST)


def _plainness(column: Profile) -> tuple[bool, int]:
    return column.meaning.says("duration"), -len(column.meaning.unknown)


def _is_called_duration(column: Profile) -> bool:
    meaning = column.meaning
    is_amount = meaning.says("duration") or (
        meaning.says("minute", "time") and (meaning.says("trip") or not meaning.side)
    )
    return is_amount and meaning.only("duration", "minute", "time", "trip", "hour", "bike") and not is_timelike(column)
