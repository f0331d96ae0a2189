"""When each row of status was true: by the poll's time, the stations' own, or the name of its snapshot."""

from dataclasses import dataclass

import polars as pl

from dockcast.core.clock import DAY, HOUR, MINUTE, checked_timezone
from dockcast.core.errors import DockcastError
from dockcast.read.columns import Roles
from dockcast.read.places import NOWHERE
from dockcast.read.raw import ReadOptions
from dockcast.read.status.times import NEARLY_ALL, TimeParser, spelt_time, time_in_name
from dockcast.read.times import Times
from dockcast.read.when import column


@dataclass
class Dated:
    """A block's times, the cells that they came from (None if nothing dates it), and the stations' own in UTC."""

    time: pl.Series
    spelt: pl.Series | None
    reported: pl.Series


class Dating:
    """Dates a table's blocks in turn, all on one clock.

    Attributes:
        clock: `utc`, `local` or a zone's name. None until a row has been dated.
        guesses: What was inferred, by its subject.
        by_own_time: There is no poll's time, only the stations' own.
    """

    def __init__(self, header: list[str], roles: Roles, options: ReadOptions) -> None:
        self._roles = roles
        self._given_clock = options.clock if options.clock in (None, "local") else checked_timezone(options.clock)
        self._poll, self._own = (
            TimeParser(options.date_order, header[roles[role]] if role in roles else "")
            for role in ("time", "reported")
        )
        self._has_poll_time = bool(roles.keys() & {"time", "date", "day"})
        self.by_own_time = not self._has_poll_time and "reported" in roles
        self.clock: str | None = None
        self.guesses: dict[str, str] = {}

    def date(self, block: pl.DataFrame, place: pl.Series, snapshots: pl.Series) -> Dated:
        """Date a block, given each row's station and the name of its snapshot."""
        nulls = pl.repeat(None, block.height, dtype=pl.Int64, eager=True)
        spelt = column(block, self._roles, "reported")
        own = self._own.parse(spelt) if "reported" in self._roles else Times(nulls)
        reported = own.values if own.absolute else nulls
        if self._has_poll_time:
            spelt = spelt_time(block, self._roles)
            times = self._poll.parse(spelt)
            times.absolute = times.absolute or (own.absolute and self._is_logged_in_utc(times.values, reported))
        elif self.by_own_time:
            times = _by_latest_report(own, place, snapshots)
        elif named := _by_name(place, snapshots):
            times, spelt = named, snapshots
            self.guesses["time"] = "from the file's name"
        else:
            return Dated(nulls, None, reported)
        if times.values.count():
            self._settle_clock(times.absolute)
        if order := (self._own if self.by_own_time else self._poll).shown_order:
            self.guesses["date order"] = order
        return Dated(times.values, spelt, reported)

    def _is_logged_in_utc(self, wall: pl.Series, reported: pl.Series) -> bool:
        if self._given_clock or self.clock not in (None, "utc") or not _logged_in_utc(wall, reported):
            return False
        self.guesses["clock"] = "UTC, as the stations' own times show"
        return True

    def _settle_clock(self, absolute: bool) -> None:
        clock = "utc" if absolute else self._given_clock or "local"
        if self.clock not in (None, clock):
            raise DockcastError(
                "some of its times are in UTC and others are not. Write them all one way, or say which clock they "
                "are on, as in `clock=Europe/London`."
            )
        self.clock = clock


def _times_in_names(snapshots: pl.Series) -> Times:
    found = {name: time for name in snapshots.unique() if (time := time_in_name(name))}
    instants = {name: instant for name, (instant, _) in found.items()}
    values = snapshots.replace_strict(instants, default=None, return_dtype=pl.Int64)
    return Times(values, all(absolute for _, absolute in found.values()))


def _by_latest_report(own: Times, place: pl.Series, snapshots: pl.Series) -> Times:
    """In a log, each row keeps its own time. In a snapshot, all were true when the last station reported.

    They were still true when it was saved, which its name may say in UTC.
    """
    named = _times_in_names(snapshots)
    rows = pl.DataFrame({"own": own.values, "named": named.values, "snapshot": snapshots, "place": place})
    time = pl.col("own")
    latest = time.filter(time <= time.quantile(0.9, "higher") + DAY).max()  # one station's clock may be wild
    if named.absolute and own.absolute:
        latest = pl.when((pl.first("named") - latest).is_between(0, DAY)).then(pl.first("named")).otherwise(latest)
    is_snapshot = pl.col("place").n_unique() >= pl.len() * NEARLY_ALL
    dated = pl.when(is_snapshot.over("snapshot")).then(latest.over("snapshot")).otherwise(time)
    return Times(rows.select(dated).to_series(), own.absolute)


def _by_name(place: pl.Series, snapshots: pl.Series) -> Times | None:
    """None for a single table of stock that nothing dates."""
    named = _times_in_names(snapshots)
    repeats = pl.DataFrame({"snapshot": snapshots, "place": place}).filter(place != NOWHERE).is_duplicated()
    if repeats.sum() > len(repeats) / 2 or (not named.values.count() and snapshots.n_unique() > 1):
        raise DockcastError(
            "it holds a history of station status, and nothing says when each row was true. Name its time with "
            "`columns=` time=HEADER, or put each snapshot's time in its file's name, like status_2024-05-31T1745."
        )
    return named if named.values.count() else None


def _logged_in_utc(wall: pl.Series, reported: pl.Series) -> bool:
    """Whether times without a zone are UTC, as a server's often are, judging by the stations' own times in UTC.

    In each hour, some station has only just reported. Whole hours of lag now and then show a local clock that is UTC
    only in winter.
    """
    rows = pl.DataFrame({"hour": wall // HOUR, "lag": wall - reported}).drop_nulls()
    lags = rows.group_by("hour").agg(pl.col("lag").quantile(0.02, "higher"))["lag"]
    none, one, two = (((lags - hours * HOUR).abs() < 10 * MINUTE).sum() for hours in range(3))
    return none * 2 > len(lags) and one <= 2 * two + 3
