"""Everything that the report shows. A part that the city's data cannot support is left out, with the reason."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.info import Info, describe
from dockcast.city.panel import Panel, build_panel
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_table
from dockcast.core.clock import DAY, moment_at
from dockcast.core.errors import DockcastError
from dockcast.core.progress import log
from dockcast.days import tasks as day_tasks
from dockcast.days.data import city_days
from dockcast.demand.city import conditions_at
from dockcast.forecast.backtest import Backtest, backtest_city
from dockcast.forecast.history import MIN_DAYS, YEARS_REMEMBERED
from dockcast.forecast.predict import CityForecast, Moment, forecast_city, origin_of
from dockcast.graph.zones import station_zones
from dockcast.plan import Vans
from dockcast.plan.tonight import Plan, plan_city, require_capacities

BACKTEST_DAYS = 14
FLOW_DAYS = 28
FLOWS = 40
IN_CALENDAR = pl.col("date") > pl.max("date") - timedelta(364)


@dataclass
class Findings:
    name: str
    simulated: bool
    info: Info
    stations: pl.DataFrame
    missing: dict[str, str] = field(default_factory=dict)
    hourly: pl.DataFrame | None = None  # recent years' departures, calendar and weather
    flows: pl.DataFrame | None = None
    forecast: CityForecast | None = None
    backtest: Backtest | None = None
    plan: Plan | None = None
    days: pl.DataFrame | None = None
    days_without_temperatures: int = 0  # among those in the calendar

    @contextmanager
    def attempt(self, part: str) -> Iterator[None]:
        log.info("Report: %s", part)
        try:
            yield
        except DockcastError as error:
            self.missing[part] = str(error)


def gather(city: Snapshot, start: Moment | None, *, status: Any, vans: Vans | None, seed: int) -> Findings:
    found = Findings(
        city.folder.path.resolve().name, city.is_simulated, describe(city), city.stations.filter(~pl.col("service"))
    )
    with found.attempt("map"):
        found.stations = found.stations.join(station_zones(found.stations, seed=seed), "station", maintain_order="left")
    if city.catalog.of_kind("trips", "counts"):
        origin = origin_of(city, start)
        latest = min(origin, max(source.last for source in city.catalog.of_kind("trips", "counts")))
        panel = build_panel(city, (latest - YEARS_REMEMBERED * 365 * DAY, origin))
        found.hourly = conditions_at(city, panel.hours, weather_table(city)).with_columns(
            departures=pl.Series(np.where(panel.observed, panel.totals[0], np.nan), nan_to_null=True)
        )
        found.flows = _flows(city, (panel.end - FLOW_DAYS * DAY, panel.end))
        with found.attempt("backtest"):
            found.backtest = _backtest(city, panel, seed)
    else:
        found.missing["backtest"] = found.missing["drivers"] = (
            "The city has no trips or counts. Add some with `dockcast add`."
        )
    with found.attempt("forecast"):
        found.forecast = forecast_city(city, start, None, seed)
    with found.attempt("plan"):
        require_capacities(city)
        if found.forecast is None:
            raise DockcastError("A plan needs a forecast. " + found.missing["forecast"])
        found.plan = plan_city(city, found.forecast, status=status, vans=vans)
    if "plan" in found.missing and (status is not None or vans):  # the user asked for this, so it must not go missing
        raise DockcastError(found.missing["plan"])
    with found.attempt("days"):
        days = city_days(city)
        found.days = day_tasks.classify(day_tasks.fit(days, "default", day_tasks.Training(seed=seed)), days)
        shown = found.days.select(IN_CALENDAR).to_series()
        found.days_without_temperatures = int(np.isnan(days.temperatures[shown]).any(axis=1).sum())
    # The page is mailed, so it does not show where the city is kept.
    found.missing = {
        part: why.replace(f"add {city.folder.path} ", "add CITY ").replace(f"{city.folder.path} has", "The city has")
        for part, why in found.missing.items()
    }
    return found


def _backtest(city: Snapshot, panel: Panel, seed: int) -> Backtest:
    days = min(BACKTEST_DAYS, int(panel.observed.sum()) // 24 - MIN_DAYS - 1)
    if days < 2:
        raise DockcastError(f"Checking the forecast takes at least {MIN_DAYS + 3} days of trips. Add more.")
    return backtest_city(city, moment_at(panel.end, city.timezone).date() - timedelta(days), days, seed=seed)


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
