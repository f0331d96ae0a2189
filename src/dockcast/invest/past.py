"""The past days on which an investment is judged, with the trips that riders wanted on them."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import polars as pl

from dockcast.city.calendar import city_calendar
from dockcast.city.panel import Panel, build_panel, data_period
from dockcast.city.snapshot import Snapshot
from dockcast.city.timeline import virtual_stations
from dockcast.core.clock import midnight, moment_at
from dockcast.core.errors import DockcastError, require_between, some
from dockcast.core.notices import Notice
from dockcast.forecast.origins import Moment, origin_of
from dockcast.plan.planned import planned_stations, require_arrivals, require_capacities

WEEK = 7
USUAL_DAYS = 56  # in three cities, up to a year of days, weighted by age or not, chose no better for the next month
CHECKING_DAYS = 28
MOST_DAYS = 3 * 366
UNDERSTATED = "Recorded trips understate the need at stations that were often empty or full."


@dataclass(frozen=True)
class PastDays:
    """Complete days, oldest first. Stations are numbered as in the city.

    Attributes:
        dates: By day.
        hours: By day, its first hour in `trips` and the hour after its last.
        is_day_off: By day.
        is_open: By day and station: whether it was in service, and its trips are known.
        trips: Wanted where status tells, and otherwise made. By direction, hour and station.
        has_status: By day, whether riders who were turned away are in `trips`.
    """

    dates: np.ndarray
    hours: np.ndarray
    is_day_off: np.ndarray
    is_open: np.ndarray
    trips: np.ndarray
    has_status: np.ndarray

    @classmethod
    def between(cls, city: Snapshot, first: date, end: date) -> "PastDays":
        """The complete days from `first` until the day before `end`. There may be none."""
        panel = build_panel(city, (midnight(first, city.timezone), midnight(end, city.timezone)))
        starts = np.flatnonzero(np.diff(panel.day, prepend=-1))
        dates = panel.hours.gather(starts).dt.date().alias("date")
        calendar = city_calendar(city, dates[0].year, dates[-1].year)
        is_unknown = np.logical_or.reduceat(np.isnan(panel.counts).any(axis=0), starts)
        trips, has_status = _trips_wanted(city, panel, midnight(dates[-1] + timedelta(1), city.timezone))
        days = cls(
            dates.to_numpy(),
            np.column_stack([starts, np.append(starts[1:], len(panel.day))]),
            dates.to_frame().select(calendar.is_day_off(pl.col("date"))).to_series().to_numpy(),
            panel.in_service & ~is_unknown,
            trips,
            np.logical_or.reduceat(has_status, starts),
        )
        is_complete = np.logical_and.reduceat(panel.observed, starts) & (dates >= first).to_numpy()
        if is_complete.any():
            require_arrivals(*trips[..., :-1])
        return days[is_complete]

    def __len__(self) -> int:
        return len(self.dates)

    def __getitem__(self, which: np.ndarray | slice) -> "PastDays":
        by_day = ("dates", "hours", "is_day_off", "is_open", "has_status")
        return replace(self, **{name: getattr(self, name)[which] for name in by_day})

    def __str__(self) -> str:
        return f"{len(self):,} day{'s' * (len(self) > 1)} from {self.dates[0]} to {self.dates[-1]}"

    def daily_trips(self) -> np.ndarray:
        """By station: its pickups and returns on a mean day on which it was open."""
        by_day = np.array([self.trips[:, first:end].sum(axis=(0, 1)) for first, end in self.hours])
        return (by_day * self.is_open).sum(axis=0) / np.maximum(self.is_open.sum(axis=0), 1)

    def notice(self) -> Notice:
        """Whether the trips are those wanted or those made."""
        if self.has_status.all():
            return Notice("trips-wanted", "These are trips wanted: those that status shows were turned away are added.")
        if self.has_status.any():
            words = f"Status shows the riders turned away on only {self.has_status.sum()} of the {len(self)} days."
            return Notice("trips-made", f"{words} {UNDERSTATED}")
        return Notice("trips-made", f"{UNDERSTATED} Add status history to count the trips wanted.")

    def gaps(self) -> list[Notice]:
        """A notice of the days that are missing between the first and the last, if any are."""
        missing = np.setdiff1d(np.arange(self.dates[0], self.dates[-1]), self.dates)
        return [Notice("gaps", f"Left out, as the files lack some of their hours: {some(missing)}.")] * bool(
            len(missing)
        )


def _trips_wanted(city: Snapshot, panel: Panel, end: int) -> tuple[np.ndarray, np.ndarray]:
    """The panel's counts with the riders turned away, and by hour whether those are known."""
    trips, has_status = np.nan_to_num(panel.counts), np.zeros(len(panel.hours), bool)
    if panel.parts is not None and (has_status := panel.parts[1].has_estimates).any():
        from dockcast.service.record import read_record

        trips[..., :-1] += read_record(city, (panel.start, end)).turned_away[:, : len(panel.hours)]
    return trips, has_status


@dataclass(frozen=True)
class Evidence:
    """What is known before a day.

    Attributes:
        end: That day.
        choosing: The latest days, on which to choose.
        checking: Some days before those, on which to check the choice.
        stations: Those open on a choosing day whose docks are known, with `number`, and `capacity` as known then.
        notices: On the trips, the season, and the days and stations left out.
    """

    end: date
    choosing: PastDays
    checking: PastDays
    stations: pl.DataFrame
    notices: list[Notice]

    @classmethod
    def before(cls, city: Snapshot, start: Moment | None, days: int | None) -> "Evidence":
        """Up to `days` to choose on. `start` is by default the day after the data."""
        require_capacities(city)
        most = USUAL_DAYS if days is None else days
        require_between(most, WEEK, MOST_DAYS, "`days=`")
        end = moment_at(origin_of(city, start), city.timezone).date()
        first = end - timedelta(int(most) + CHECKING_DAYS)
        past = PastDays.between(city, first, end)
        split = max(len(past) - int(most), min(max(len(past) // 4, WEEK), CHECKING_DAYS))
        choosing = past[split:]
        if len(choosing) < WEEK or len(set(choosing.is_day_off)) < 2:
            raise DockcastError(
                f"Too few days: the city has {len(past)} complete ones in the {(end - first).days} before {end}. "
                f"It takes {2 * WEEK}: {WEEK} to check on, then {WEEK} with working days and days off to choose on. "
                "Add more trips or status, or give another `start=` or more `days=`."
            )
        notices = [choosing.notice(), *choosing.gaps()]
        if days is None and data_period(city)[0] < midnight(first, city.timezone):
            notices.append(Notice("season", "These days are one season. To weigh them all, give `days=365`."))
        listed = city.stations_at(midnight(end, city.timezone) - 1)
        has_docks = ~listed["service"].to_numpy() & ~virtual_stations(city)
        wanted = choosing.is_open.any(axis=0) & np.append(has_docks, False)
        stations = planned_stations(pl.concat([listed, listed.clear(1)]), wanted, None, notices)
        return cls(end, choosing, past[:split], stations.with_columns(capacity="working_docks"), notices)
