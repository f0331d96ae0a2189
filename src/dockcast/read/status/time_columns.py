"""Which of a table's times is the poll's, and which is the station's own."""

import re
from dataclasses import dataclass

import polars as pl

from dockcast.core.clock import DAY, HOUR, MINUTE, QUARTER
from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.columns import Roles, squash
from dockcast.read.profiles import kind_of
from dockcast.read.raw import AmbiguousDatesError
from dockcast.read.status.headers import TIME_PARTS, ranks
from dockcast.read.status.sample import Sample
from dockcast.read.status.times import NEARLY_ALL, TimeParser, looks_like_times, spelt_time
from dockcast.read.times import Times, is_time_of_day
from dockcast.read.when import with_colons
from dockcast.read.words import meaning_of

_NOT_ABOUT_STOCK = re.compile("install|remov|open|since|expir|next|start|end|stop|until|validto")


@dataclass
class _Candidate:
    """One way to date the rows: a column, or several that hold the parts of a time."""

    roles: Roles
    times: Times
    said_to_be: str | None  # `time` or `reported`, by its header
    name: str


def settle_times(sample: Sample, block: pl.DataFrame, date_order: str | None) -> None:
    """Leave in the roles only the columns of the poll's time, and the time at which each station last reported.

    A poll's time differs in each of a station's rows and is shared between stations. A station's own time stands
    still while it is quiet. Headers decide only where the values do not.
    """
    roles, given = sample.roles, sample.given
    _join_date_to_clock(sample)
    candidates = _candidates(sample, block, date_order)
    for role in ("time", "reported", *TIME_PARTS):
        roles.pop(role, None)
    if not candidates:
        return
    candidates = [one for one in candidates if not any(_restates(one, other) for other in candidates)]
    told = [
        one for one in candidates if any(given.get(role) == n for role, n in one.roles.items() if role != "reported")
    ]
    free = [one for one in candidates if given.get("reported") not in one.roles.values()]
    best = told[0] if told else _polls_time(free or candidates, sample.station)
    others = [one for one in candidates if one is not best and one.roles.keys() == {"time"}]
    if best.said_to_be == "reported" and not told and all(one.said_to_be == "time" for one in others):
        roles["reported"] = best.roles["time"]
        return
    roles |= best.roles
    if others:
        own = max(others, key=lambda one: (one not in free, one.said_to_be == "reported", one.times.values.n_unique()))
        roles["reported"] = own.roles["time"]


def _join_date_to_clock(sample: Sample) -> None:
    """Where the time column holds only dates, the time of day is in another, whatever that one is called."""
    roles = sample.roles
    dated = [role for role in ("time", "date", "day") if role in roles]
    if len(dated) != 1 or "hour" in roles or "time" in sample.given or not _are_dates(sample.cells(roles[dated[0]])):
        return
    for position in sample.unclaimed():
        spelt = cells.glance(sample.cells(position))
        is_called_so = meaning_of(sample.header[position]).says("time", "hour")
        are_hours = is_called_so and all(cell.isdecimal() and int(cell) < 24 for cell in spelt)
        if spelt and (are_hours or all(kind_of(cell) == "clock" for cell in spelt)):
            roles["date"] = roles.pop(dated[0])
            roles["hour" if are_hours else "time"] = position
            return


def _are_dates(spelt: pl.Series) -> bool:
    """Whether a column has no time of day but midnight."""
    return all(kind_of(cell) == "date" for cell in cells.glance(spelt.gather_every(len(spelt) // 50 + 1), 100))


def _are_clocks(spelt: pl.Series) -> bool:
    return is_time_of_day(with_colons(spelt))


def _ways(sample: Sample, block: pl.DataFrame) -> list[tuple[Roles, str | None]]:
    """The columns that could date the rows, alone or together, each with the role that its header suggests."""
    header, roles, given = sample.header, sample.roles, sample.given
    time_roles = {role: n for role, n in roles.items() if role in ("time", "reported", *TIME_PARTS)}
    busy = sample.left_out | {n for role, n in roles.items() if role not in time_roles}
    has_clock = any(_are_clocks(sample.cells(roles[part])) for part in ("time", "hour") if part in roles)
    ways: list[tuple[Roles, str | None]] = []
    for position, name in enumerate(header):
        said = next((role for role in ("time", "reported") if given.get(role) == position), None)
        said = said or next((role for role in ("time", "reported") if role in ranks(name)), None)
        spelt = block[str(position)]
        if position in busy or not spelt.count():
            continue
        if has_clock and position == roles.get("date") and _are_dates(spelt):
            continue
        is_whole = looks_like_times(spelt)
        if said and not is_whole:
            is_whole = not _are_clocks(spelt) and not ("hour" in roles and position == roles.get("time"))
        if is_whole and (said or not _NOT_ABOUT_STOCK.search(squash(name))):
            ways.append(({"time": position}, said or ("time" if position == roles.get("date") else None)))
    whole = {way["time"] for way, _ in ways}
    parts = {role: n for role, n in time_roles.items() if role != "reported" and n not in whole}
    if {"year", "month", "day"} <= parts.keys():
        parts.pop("date", None)
    if parts.keys() & {"date", "day", "time"}:
        ways.append((parts, "time"))
    return ways


def _candidates(sample: Sample, block: pl.DataFrame, date_order: str | None) -> list[_Candidate]:
    found, faults = [], []
    for way, said in _ways(sample, block):
        name = sample.header[next(iter(way.values()))]
        try:
            times = _parsed_sample(block, way, sample.rows.height, TimeParser(date_order, name))
        except DockcastError as error:
            if isinstance(error, AmbiguousDatesError) and said == "time":
                raise
            faults.append(error)
            continue
        if times.values.count():
            found.append(_Candidate(way, times, said, name))
        elif said == "time" and block.height:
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
    except DockcastError:  # later rows may show the order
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
    if (one.times.absolute and other.times.absolute) or precision(one)[:2] == precision(other)[:2]:
        # A feed's time may equal its stations' own. Both are still worth keeping.
        return {one.said_to_be, other.said_to_be} != {"time", "reported"} and bool((mine == theirs).all())
    apart = (mine - (theirs if precision(one)[0] else theirs // MINUTE * MINUTE)).drop_nulls()
    is_zones_offset = (apart % QUARTER == 0) & (apart.abs() <= 14 * HOUR)
    return bool(is_zones_offset.all()) and apart.n_unique() <= 2  # summer's and winter's


def _polls_time(candidates: list[_Candidate], station: pl.Series) -> _Candidate:
    if len(candidates) == 1:
        return candidates[0]
    kept = [pl.DataFrame({"station": station, "time": one.times.values}).drop_nulls().n_unique() for one in candidates]
    fullest = [one for one, rows in zip(candidates, kept, strict=True) if rows >= NEARLY_ALL * max(kept)]
    # A column of dates is no time, but one snapshot may well be of midnight.
    is_snapshot = station.n_unique() == len(station)
    timed = [one for one in fullest if (one.times.values % DAY != 0).any() or (is_snapshot and one.times.absolute)]
    timed = timed or fullest
    fewest = min(one.times.values.n_unique() for one in timed)
    shared = [one for one in timed if one.times.values.n_unique() < 2 * fewest]
    return max(
        shared,
        key=lambda one: (one.said_to_be == "time", one.said_to_be is None, one.times.absolute, one.times.values.mean()),
    )
