"""When each row of status was true: which column says so, or else which file's name."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from dockcast.core.clock import DAY, HOUR, MINUTE, QUARTER, SECOND, micros
from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.columns import Roles, squash
from dockcast.read.raw import AmbiguousDatesError, ReadOptions
from dockcast.read.status.headers import TIME_PARTS, ranks
from dockcast.read.times import Times, is_time_of_day, parse_file_times, parse_times
from dockcast.read.when import column, says_utc, spelt_times

EARLIEST = 10_957 * DAY  # 2000. Feeds write 0 or 86400 for "never", and R's days since 1970 pass for Excel's 1950s.
NEARLY_ALL = 0.98
_WHOLE_TIME = r"^\s*(1\d{9}(\d{3}){0,3}([.,]\d+)?|20\d{10}(\d\d)?|.*\d{2}.*[ T]\d{1,2}:\d\d.*)$"
_NOT_ABOUT_STOCK = re.compile("install|remov|open|since|expir|next|start|end|stop")
_EPOCH_IN_NAME = re.compile(r"(?<![0-9A-Za-z])(1[2-9]\d{8})(\d{3})?(?![0-9A-Za-z])")
_TIME_IN_NAME = re.compile(
    r"(?<!\d)(20\d\d)\D?([01]\d)\D?([0-3]\d)(?:[^/\d]{0,3}|/[^/\d]*)([0-2]\d)"
    r"(?:[-_:./h]?([0-5]\d)(?:[-_:.m]?([0-5]\d)(?:\.\d+)?)?)?(Z|[-_ ]?UTC|\+\d\d[-_:]?\d\d)?(?!\d)"
)


def looks_like_times(spelt: pl.Series) -> bool:
    """Whether a column holds dates with their times of day, judged from a few cells."""
    if spelt.dtype == pl.Datetime:
        return True
    if spelt.dtype.is_nested() or spelt.dtype in (pl.Binary, pl.Duration, pl.Object):
        return False
    few = spelt.head(2_000).drop_nulls().head(20).cast(pl.String)
    return bool(few.str.contains(_WHOLE_TIME).sum() * 2 > len(few))


def time_in_name(name: str) -> tuple[int, bool] | None:
    """The time that a snapshot's file is named by, and whether it is UTC.

    >>> time_in_name("1970/status_1709625600.json"), time_in_name("2024-03-05/0800.csv")
    ((1709625600000000, True), (1709625600000000, False))
    """
    if found := _EPOCH_IN_NAME.findall(name):
        return int(found[-1][0]) * SECOND, True
    if not (found := _TIME_IN_NAME.findall(re.sub(r"(?i)(year|month|day|hour|minute|date)=", "", name))):
        return None
    *parts, zone = found[-1]
    try:
        moment = datetime(*(int(part or 0) for part in parts), tzinfo=UTC)  # type: ignore[misc, arg-type]
    except ValueError:
        return None
    offset = int(zone[1:3]) * HOUR + int(zone[-2:]) * MINUTE if zone.startswith("+") else 0
    return micros(moment) - offset, bool(zone)


def spelt_time(block: pl.DataFrame, roles: Roles) -> pl.Series:
    """The rows' times as one column, from a column of whole times or from their parts."""
    if "time" in roles and not roles.keys() & set(TIME_PARTS):
        return column(block, roles, "time")
    if "minute" in roles and "hour" in roles:
        hour, minute, second = (cells.identifier(column(block, roles, part)).str.zfill(2) for part in TIME_PARTS[-3:])
        block = block.with_columns((hour + ":" + minute + ":" + second.fill_null("00")).alias(str(roles["hour"])))
    return spelt_times(block, roles)


@dataclass
class TimeParser:
    """Parses one column of times, block after block, in the day-month order that the first shows."""

    order: str | None
    header: str = ""
    shown_order: str | None = None

    def parse(self, spelt: pl.Series) -> Times:
        """Null where a cell is no plausible time."""
        is_text = not spelt.dtype.is_temporal()
        distinct = spelt.unique(maintain_order=True).drop_nulls() if is_text else spelt
        if is_text and len(distinct) and not cells.text(distinct.head(20)).str.contains(r"[^\d.]").any():
            times = _parse_numbers(distinct)
        elif self.shown_order:
            times = parse_times(distinct, self.shown_order)
        else:
            (times,), self.shown_order = parse_file_times([distinct], self.order, series=True)
        values = times.values.set((times.values < EARLIEST).fill_null(False), None)
        if is_text:
            values = spelt.replace_strict(distinct, values, default=None, return_dtype=pl.Int64)
        return Times(values, times.absolute or says_utc(self.header))


def _parse_numbers(spelt: pl.Series) -> Times:
    """Epochs, or digits such as 20240305080000. A feed's 0 for "never" must not decide which."""
    text = cells.identifier(spelt)
    if text.str.contains(r"^20\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d(\d\d)?$").sum() * 2 > len(text):
        return Times(text.str.pad_end(14, "0").str.to_datetime("%Y%m%d%H%M%S", strict=False).dt.epoch("us"))
    is_epoch = text.str.contains(r"^\d{9}").fill_null(False)
    return parse_times(text.set(~is_epoch, None) if is_epoch.any() else text)


@dataclass
class _Candidate:
    """One way to date the rows: a column, or several that hold the parts of a time."""

    roles: Roles
    times: Times
    said_to_be: str | None  # `time` or `reported`, by its header
    name: str


def choose_times(
    header: list[str],
    block: pl.DataFrame,
    station: pl.Series,
    roles: Roles,
    given: Roles,
    left_out: set[int],
    options: ReadOptions,
) -> None:
    """Leave in `roles` only the columns of the poll's time, and the time at which each station last reported.

    A poll's time differs in each of a station's rows and is shared between stations. A station's own time stands
    still while it is quiet. Headers decide only where the values do not.
    """
    candidates = _candidates(header, block, len(station), roles, given, left_out, options)
    for role in ("time", "reported", *TIME_PARTS):
        roles.pop(role, None)
    if not candidates:
        return
    candidates = [one for one in candidates if not any(_restates(one, other) for other in candidates)]
    told = [
        one for one in candidates if any(given.get(role) == n for role, n in one.roles.items() if role != "reported")
    ]
    free = [one for one in candidates if given.get("reported") not in one.roles.values()]
    best = told[0] if told else _polls_time(free or candidates, station)
    others = [one for one in candidates if one is not best and one.roles.keys() == {"time"}]
    if best.said_to_be == "reported" and not others and not told:
        roles["reported"] = best.roles["time"]
        return
    roles |= best.roles
    if others:
        own = max(others, key=lambda one: (one not in free, one.said_to_be == "reported", one.times.values.n_unique()))
        roles["reported"] = own.roles["time"]


def _candidates(
    header: list[str],
    block: pl.DataFrame,
    height: int,
    roles: Roles,
    given: Roles,
    left_out: set[int],
    options: ReadOptions,
) -> list[_Candidate]:
    time_roles = {role: n for role, n in roles.items() if role in ("time", "reported", *TIME_PARTS)}
    busy = left_out | {n for role, n in roles.items() if role not in time_roles}
    ways: list[tuple[Roles, str | None]] = []
    for position, name in enumerate(header):
        said = next((role for role in ("time", "reported") if given.get(role) == position), None)
        said = said or next((role for role in ("time", "reported") if role in ranks(name)), None)
        spelt = block[str(position)]
        if position in busy or not spelt.count():
            continue
        is_whole = looks_like_times(spelt)
        if said and not is_whole:
            is_whole = not is_time_of_day(spelt) and not ("hour" in roles and position == roles.get("time"))
        if is_whole and (said or not _NOT_ABOUT_STOCK.search(squash(name))):
            ways.append(({"time": position}, said or ("time" if position == roles.get("date") else None)))
    whole = {way["time"] for way, _ in ways}
    parts = {role: n for role, n in time_roles.items() if role != "reported" and n not in whole}
    if {"year", "month", "day"} <= parts.keys():
        parts.pop("date", None)
    if parts.keys() & {"date", "day", "time"}:
        ways.append((parts, "time"))

    found, faults = [], []
    for way, said in ways:
        name = header[next(iter(way.values()))]
        try:
            times = _parsed_sample(block, way, height, TimeParser(options.date_order, name))
        except DockcastError as error:
            if isinstance(error, AmbiguousDatesError) and said == "time":
                raise
            faults.append(error)
            continue
        if times.values.count():
            found.append(_Candidate(way, times, said, name))
        elif said == "time":
            example = spelt_time(block.head(100), way).drop_nulls().first()
            faults.append(
                DockcastError(f"its times, such as {example!r}, are not plausible. Write them like 2024-05-31 17:45.")
            )
    if faults and not found:
        raise faults[0]
    return _of_the_same_period(found)


def _parsed_sample(block: pl.DataFrame, way: Roles, height: int, parser: TimeParser) -> Times:
    try:
        return parser.parse(spelt_time(block.head(height), way))
    except AmbiguousDatesError:  # later rows may show the order
        times = parser.parse(spelt_time(block, way))
        return Times(times.values.head(height), times.absolute)


def _of_the_same_period(candidates: list[_Candidate]) -> list[_Candidate]:
    """Leave out unnamed times from another period, such as the day on which a station opened."""
    latest = {id(one): int(one.times.values.max()) for one in candidates}  # type: ignore[arg-type]
    named = [latest[id(one)] for one in candidates if one.said_to_be] or [max(latest.values(), default=0)]
    return [one for one in candidates if one.said_to_be or min(abs(latest[id(one)] - end) for end in named) < 2 * DAY]


def _restates(one: _Candidate, other: _Candidate) -> bool:
    """Whether `one` is only `other` again, cut to the minute or on a local clock."""
    mine, theirs = one.times.values, other.times.values
    if one is other or mine.count() > theirs.count() / NEARLY_ALL:
        return False

    def precision(candidate: _Candidate) -> tuple[bool, bool, bool, str]:
        has_seconds = bool((candidate.times.values % MINUTE != 0).any())
        return has_seconds, candidate.times.absolute, candidate.said_to_be == "time", candidate.name

    if precision(one) >= precision(other):
        return False
    apart = (mine - (theirs if precision(one)[0] else theirs // MINUTE * MINUTE)).drop_nulls()
    if one.times.absolute and other.times.absolute:
        is_same = apart == 0
    else:
        is_same = (apart % QUARTER == 0) & (apart.abs() <= 14 * HOUR) & (apart.n_unique() <= 3)
    # A feed's time may equal its stations' own. Both are still worth keeping.
    is_own_time = {one.said_to_be, other.said_to_be} == {"time", "reported"} and precision(one)[:2] == precision(other)[
        :2
    ]
    return bool(is_same.all()) and not is_own_time


def _polls_time(candidates: list[_Candidate], station: pl.Series) -> _Candidate:
    if len(candidates) == 1:
        return candidates[0]
    kept = [pl.DataFrame({"station": station, "time": one.times.values}).drop_nulls().n_unique() for one in candidates]
    fullest = [one for one, rows in zip(candidates, kept, strict=True) if rows >= NEARLY_ALL * max(kept)]
    timed = [one for one in fullest if (one.times.values % DAY != 0).any()] or fullest
    fewest = min(one.times.values.n_unique() for one in timed)
    shared = [one for one in timed if one.times.values.n_unique() < 2 * fewest]
    return max(
        shared,
        key=lambda one: (one.said_to_be == "time", one.said_to_be is None, one.times.absolute, one.times.values.mean()),
    )


def snapshot_times(reported: pl.Series, snapshot: pl.Series, station: pl.Series) -> pl.Series:
    """Times for rows that have only their stations' own: in a snapshot, all were true when the last one reported."""
    rows = pl.DataFrame({"reported": reported, "snapshot": snapshot, "station": station})
    time = pl.col("reported")
    newest = time.filter(time <= time.quantile(0.9, "higher") + DAY).max()  # one station's clock may be wild
    is_snapshot = pl.col("station").n_unique() >= pl.len() * NEARLY_ALL
    return rows.select(pl.when(is_snapshot.over("snapshot")).then(newest.over("snapshot")).otherwise(time)).to_series()


def logged_in_utc(wall: pl.Series, reported: pl.Series) -> bool:
    """Whether times without a zone are UTC, as a server's often are, judging by the stations' own times in UTC.

    In each hour, some station has only just reported. Whole hours of lag now and then show a local clock that is UTC
    only in winter.
    """
    rows = pl.DataFrame({"hour": wall // HOUR, "lag": wall - reported}).drop_nulls()
    lags = rows.group_by("hour").agg(pl.col("lag").quantile(0.02, "higher"))["lag"]
    none, one, two = (((lags - hours * HOUR).abs() < 10 * MINUTE).sum() for hours in range(3))
    return none * 2 > len(lags) and one <= 2 * two + 3
