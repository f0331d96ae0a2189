"""The work behind the live page: polling, viewing, learning and dispatching, none of which waits for another."""

import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from filelock import FileLock, Timeout

from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, SECOND
from dockcast.core.errors import DockcastError, require_between
from dockcast.core.notices import Notice
from dockcast.forecast import Rates
from dockcast.live import viewing
from dockcast.live.answers import Answers, iso_time
from dockcast.live.models import Models
from dockcast.live.polling import Polling, staleness
from dockcast.live.roster import Roster, Van
from dockcast.live.routing import next_routes
from dockcast.live.view import View
from dockcast.live.worker import Worker
from dockcast.plan import Vans
from dockcast.plan.rules import read_rules
from dockcast.plan.stock import Stock, stock_now
from dockcast.service import Rule

LOOK_SECONDS = 2  # how often to look for status that another program has added
RETRY_SECONDS = 300


def wall_clock() -> int:
    return time.time_ns() // 1_000


@dataclass(frozen=True)
class DeskSettings:
    """`vans`, `rules`, `rule`, `poll_seconds` and `seed` are those of `City.serve`.

    A simulation gives its own `clock`, in UTC microseconds, and hears of each station and move through `on_move`.
    """

    vans: Vans | None = None
    rules: Any = None
    rule: Rule | None = None
    poll_seconds: float = 60
    seed: int = 0
    clock: Callable[[], int] = wall_clock
    on_move: Callable[[str, int], None] | None = None

    def __post_init__(self) -> None:
        require_between(self.poll_seconds, 0.01, 3_600, "`poll_seconds=`")


@dataclass(frozen=True)
class _Seen:
    """The city at one poll, and what was made of it."""

    city: Snapshot
    stock: Stock
    view: View
    models: Models | None = None


class Desk:
    """Keeps a view of the city, and the vans' stops, current between `open` and `close`."""

    def __init__(self, folder: Folder, title: str, polling: Polling | None, settings: DeskSettings) -> None:
        self.title, self._folder, self._polling, self._settings = title, folder, polling, settings
        self._seen: _Seen | None = None
        self._newly_fitted: Models | None = None
        self._rates: tuple[int, Rates] | None = None  # with the time at which their models were fitted
        self._dispatch_notices: tuple[Notice, ...] = ()
        self._answers: Answers | None = None
        self._viewer = Worker("view", self._look, LOOK_SECONDS)
        self._learner = Worker("fit", self._learn, RETRY_SECONDS)
        self._planner = Worker("dispatch", self._plan, RETRY_SECONDS)
        self._held = ExitStack()

    def open(self) -> None:
        """Poll once and show the stock, and leave the rest to the background."""
        with ExitStack() as held:
            if self._polling:
                held.enter_context(self._polling.poller)
                self._polling.poll()
                if self._polling.failure and not self._folder.is_city:
                    raise DockcastError(self._polling.failure)
            city, vans = Snapshot.of(self._folder), self._settings.vans
            if not self._polling and city.status_period() is None:
                raise DockcastError(f"{self._folder.path} has no status to show. Give its feed's address with `gbfs=`.")
            read_rules(city, self._settings.rules)  # a mistake in them must stop us now
            self._timezone, self.is_simulated = city.timezone, city.is_simulated
            if vans:
                held.enter_context(self._only_dispatcher())
            names = [str(number + 1) for number in range(vans.count if vans else 0)]
            self.roster = Roster(
                self._folder.path, [Van(name, vans.capacity, vans.start_load) for name in names if vans]
            )
            if stock := self._stock(city):
                self._seen = _Seen(city, stock, viewing.stock_view(city, stock, None))
            workers = [self._viewer, self._learner, self._planner]
            if self._polling:
                workers.append(Worker("poll", self._poll, self._settings.poll_seconds))
            for worker in workers:
                worker.start()
                held.callback(worker.stop)
            self._held = held.pop_all()

    def close(self) -> None:
        self._held.close()

    def _only_dispatcher(self) -> Any:
        try:
            return FileLock(self._folder.path / ".vans.lock", thread_local=False).acquire(timeout=0)
        except Timeout:
            raise DockcastError(
                f"Another server dispatches the vans of {self._folder.path}. Stop it, or leave out `vans=`."
            ) from None

    def answers(self) -> Answers | None:
        """The API's answers now, or None before the first status."""
        if self._seen is None:
            return None
        view, crews, notices = self._seen.view, self.roster.crews, self._dispatch_notices
        latest = self._answers
        if latest is None or latest.view is not view or latest.crews is not crews or latest.dispatch_notices != notices:
            self._answers = latest = Answers(view, crews, notices, uuid.uuid4().hex)
        return latest

    def problem(self) -> str | None:
        """Why the view is stale, if it is."""
        if self._polling and self._polling.failure:
            return self._polling.failure
        if self._viewer.has_failed:
            return "The latest status could not be shown. The server's log says why."
        if self._seen is None:
            return None
        view, settings = self._seen.view, self._settings
        if view.is_frozen:
            return "The feed repeats the same stock, poll after poll."
        return staleness(view.as_of, settings.clock(), settings.poll_seconds, is_polling=self._polling is not None)

    def health(self) -> dict[str, Any]:
        """As `schema.Health` has it."""
        answers, problem, now = self.answers(), self.problem(), self._settings.clock()
        return {
            "status": "stale" if problem else "ok" if answers else "starting",
            "stale": problem is not None,
            "problem": problem,
            "now": iso_time(now, self._timezone),
            "as_of": answers and iso_time(answers.view.as_of, self._timezone),
            "age_seconds": answers and round(max(now - answers.view.as_of, 0) / SECOND, 1),
            "version": answers.version if answers else "",
        }

    def mark(self, van: str, station: str, outcome: str, move: int | None, sequence: int | None) -> None:
        """Record a driver's stop, and plan again."""
        moved = self.roster.mark(van, station, outcome, move, sequence, self._now())
        if self._settings.on_move:
            self._settings.on_move(station, moved)
        self._planner.wake()

    def correct(self, van: str, load: int | None, on_duty: bool | None) -> None:
        self.roster.correct(van, load, on_duty)
        self._planner.wake()

    def _now(self) -> int:
        """The time to plan for. While the view is stale, it stands still with it."""
        assert self._seen is not None
        as_of, now = self._seen.view.as_of, self._settings.clock()
        return as_of if staleness(as_of, now, self._settings.poll_seconds, is_polling=True) else max(now, as_of)

    def _stock(self, city: Snapshot) -> Stock | None:
        """One poll with a wild date must not hide all that follow it."""
        period, limit = city.status_period(), self._settings.clock() + DAY
        is_wild = period is not None and period[0] <= limit < period[1]
        stock = stock_now(city, None, int(city.polls((period[0], limit))[-1]) if period and is_wild else None)
        return stock if stock and stock.time is not None else None

    def _poll(self) -> None:
        assert self._polling is not None
        self._polling.poll()
        self._viewer.wake()

    def _look(self) -> None:
        city, seen, fitted = Snapshot.of(self._folder), self._seen, self._newly_fitted
        if seen and seen.view.service and not fitted and city.catalog == seen.city.catalog:
            return
        if (stock := self._stock(city)) is None:
            return
        view = viewing.with_service(
            viewing.stock_view(city, stock, seen.view if seen else None), city, self._settings.rule
        )
        if models := fitted or (seen.models if seen else None):
            try:
                models = models.on(city)
                view = viewing.with_outlook(view, models.availability)
            except DockcastError as error:  # such as a corrected time zone, which the next fit will follow
                models, view = None, replace(view, notices=(*view.notices, Notice("no-forecast", str(error))))
        self._seen, self._timezone = _Seen(city, stock, view, models), city.timezone
        if fitted:
            self._newly_fitted = None
        if not self._learner.has_failed:
            self._learner.wake()
        self._planner.wake()

    def _learn(self) -> None:
        if self._newly_fitted or (seen := self._seen) is None:
            return
        if seen.models is None or seen.models.is_due(seen.view.as_of):
            self._newly_fitted = Models.fit(seen.city, seen.view.as_of, self._settings.seed)
            self._viewer.wake()

    def _plan(self) -> None:
        seen, crews, vans = self._seen, self.roster.crews, self._settings.vans
        if seen is None or seen.models is None or vans is None:
            return
        now = self._now()
        try:
            rates = self._rates_at(seen.city, seen.models, now)
            routes = next_routes(seen.city, seen.stock, rates, crews, now, vans, self._settings.rules)
            self._dispatch_notices = tuple(rates.notices)
        except DockcastError as error:
            routes, self._dispatch_notices = {}, (Notice("no-dispatch", str(error)),)
        self.roster.assign(routes, crews)

    def _rates_at(self, city: Snapshot, models: Models, now: int) -> Rates:
        """Rates change only with the hour, the models or the stations."""
        if self._rates:
            fitted_at, rates = self._rates
            is_this_hour = 0 <= now - rates.times.dt.epoch("us")[0] < HOUR
            if (
                is_this_hour
                and fitted_at == models.fitted_at
                and rates.stations["station"].equals(city.stations["station"])
            ):
                return rates
        self._rates = (models.fitted_at, models.rates(city, now))
        return self._rates[1]
