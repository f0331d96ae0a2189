"""Everything that the report shows. A part that the city's data cannot support is left out, with the reason."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from dockcast.availability import Availability, AvailabilityModel
from dockcast.city.info import Info, describe
from dockcast.city.panel import Panel, build_panel
from dockcast.city.period import data_period
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_table
from dockcast.core.clock import DAY, HOUR, moment_at, parse_moment
from dockcast.core.errors import DockcastError
from dockcast.core.progress import log
from dockcast.days import UnusualDays
from dockcast.days.unusual.search import find_unusual_days
from dockcast.demand.city import conditions_at
from dockcast.forecast import CityForecast, FittedForecaster, Moment
from dockcast.forecast.backtest import Backtest, backtest_city
from dockcast.forecast.fitted import forecaster_for
from dockcast.forecast.origins import origin_of
from dockcast.graph.zones import station_zones
from dockcast.invest import Limits
from dockcast.invest.docks import Docks, propose_docks
from dockcast.plan import Costs, Vans
from dockcast.plan.planned import require_capacities
from dockcast.plan.tonight import Plan, default_start, plan_city, stock_for_plan
from dockcast.service import ServiceReport, service_report

HISTORY_DAYS = 3 * 365
BACKTEST_DAYS = 14
DAYS_BEFORE_BACKTEST = 15
SERVICE_DAYS = 14
MINUTES_AHEAD = (60, 180)
FLOW_DAYS = 28
FLOWS = 40


@dataclass
class Findings:
    """The results that the report is drawn from. `missing` says, for each part that is None, why it is."""

    simulated: bool
    info: Info
    stations: pl.DataFrame
    missing: dict[str, str] = field(default_factory=dict)
    hourly: pl.DataFrame | None = None  # recent years' departures, calendar and weather
    is_estimated: bool = False  # whether some of those departures come from status
    flows: pl.DataFrame | None = None
    forecast: CityForecast | None = None
    backtest: Backtest | None = None
    plan: Plan | None = None
    service: ServiceReport | None = None
    availability: Availability | None = None
    docks: Docks | None = None
    days: UnusualDays | None = None

    @contextmanager
    def attempt(self, *parts: str) -> Iterator[None]:
        log.info("Report: %s", parts[0])
        try:
            yield
        except DockcastError as error:
            self.missing |= dict.fromkeys(parts, str(error))


def gather(city: Snapshot, start: Moment | None, *, status: Any, vans: Vans | None, seed: int) -> Findings:
    """Work out each part of the report. The arguments are those of `City.report`."""
    found = Findings(city.is_simulated, describe(city), city.stations.filter(~pl.col("service")))
    asked = None if start is None else parse_moment(start, city.timezone)
    stock = stock_for_plan(city, status, asked)
    with found.attempt("map"):
        found.stations = found.stations.join(station_zones(found.stations, seed=seed), "station", maintain_order="left")
    origin = forecaster = panel = None
    with found.attempt("forecast", "backtest", "plan"):
        origin = default_start(city, stock) if asked is None else asked
        moment = moment_at(origin, city.timezone)
        forecaster = forecaster_for(city, None, moment, seed)
        found.forecast = forecaster.predict(moment, None, weather_as_of="now" if start is None else None)
    if found.forecast:
        with found.attempt("plan"):
            require_capacities(city)
            found.plan = plan_city(
                city, found.forecast, start=origin, status=None if status is None else stock, vans=vans
            )
    if "plan" in found.missing and (status is not None or vans):  # the user asked for this, so it must not go missing
        raise DockcastError(found.missing["plan"])
    if origin:
        with found.attempt("backtest"):
            panel = _look_back(found, city, origin)
            found.backtest = _backtest(city, panel, seed)
    with found.attempt("docks"):
        found.docks = propose_docks(
            city, start, None, None, days=None, check_days=None, limits=Limits(), costs=Costs(), seed=seed
        )
    if (heard := city.status_period()) and (until := min(heard[1], asked or heard[1])) - heard[0] >= DAY:
        with found.attempt("service"):
            found.service = _service(city, heard[0], until, seed)
    if stock and stock.time and origin and abs(origin - stock.time) <= DAY:
        with found.attempt("availability"):
            # A forecaster that has learnt the hours after the status would know too much.
            found.availability = _availability(
                city, stock.time, status, forecaster if origin <= stock.time else None, seed
            )
    with found.attempt("days"):
        found.days = find_unusual_days(city, seed=seed, panel=panel)
    # The page is mailed, so it does not show where the city is kept.
    found.missing = {
        part: why.replace(f"add {city.folder.path} ", "add CITY ").replace(str(city.folder.path), "The city")
        for part, why in found.missing.items()
    }
    return found


def _look_back(found: Findings, city: Snapshot, origin: int) -> Panel:
    """Note the hours and flows before the origin, and return their counts."""
    until = origin_of(city, moment_at(origin, city.timezone))
    panel = build_panel(city, (min(until, data_period(city)[1]) - HISTORY_DAYS * DAY, until))
    departures = pl.Series(np.where(panel.observed, panel.totals[0], np.nan), nan_to_null=True)
    found.hourly = conditions_at(city, panel.hours, weather_table(city)).with_columns(departures=departures)
    found.is_estimated = bool(np.any(panel.estimated))
    found.flows = _flows(city, (panel.end - FLOW_DAYS * DAY, panel.end))
    return panel


def _backtest(city: Snapshot, panel: Panel, seed: int) -> Backtest:
    days = min(BACKTEST_DAYS, int(panel.observed.sum()) // 24 - DAYS_BEFORE_BACKTEST)
    if days < 2:
        raise DockcastError(f"Checking the forecast takes at least {DAYS_BEFORE_BACKTEST + 2} days of data. Add more.")
    return backtest_city(city, moment_at(panel.end, city.timezone).date() - timedelta(days), days, seed=seed)


def _service(city: Snapshot, since: int, until: int, seed: int) -> ServiceReport:
    """The last days that had ended, or all but ended, by `until`."""
    first, after = (moment_at(instant, city.timezone).date() for instant in (since, until + HOUR))
    days = min(SERVICE_DAYS, (after - first).days)
    return service_report(city, after - timedelta(days), days, seed=seed)


def _availability(
    city: Snapshot, instant: int, status: Any, forecaster: FittedForecaster | None, seed: int
) -> Availability:
    moment = moment_at(instant, city.timezone)
    model = AvailabilityModel.fit(city, moment, forecaster=forecaster, seed=seed)
    return model.predict(moment, minutes=MINUTES_AHEAD, status=status)


def _flows(city: Snapshot, period: tuple[int, int]) -> pl.DataFrame | None:
    """The pairs of placed stations with the most trips between them."""
    ends = ["start_station", "end_station"]
    placed = np.flatnonzero(city.stations["latitude"].is_not_null()).tolist()
    counted = [
        rides.group_by(one=pl.min_horizontal(ends), other=pl.max_horizontal(ends)).len("trips")
        for rides in city.rides([], period)
    ]
    if not counted:
        return None
    pairs = pl.concat(counted).filter(
        pl.col("one") != pl.col("other"), pl.col("one").is_in(placed), pl.col("other").is_in(placed)
    )
    busiest = (
        pairs.group_by("one", "other").agg(pl.sum("trips")).sort("trips", "one", "other", descending=True).head(FLOWS)
    )
    return busiest.with_columns(city.labels.gather(busiest[end]).alias(end) for end in ("one", "other"))
