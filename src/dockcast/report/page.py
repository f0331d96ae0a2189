"""The report as one HTML page that needs nothing else."""

from functools import cached_property
from pathlib import Path

import plotly.graph_objects as go
import polars as pl
from jinja2 import ChoiceLoader, Environment, PackageLoader
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from dockcast.core.atomic import replacing, require_outside_cities
from dockcast.core.errors import require_choice
from dockcast.core.summary import Block, Summary, cell
from dockcast.plan.sheets import Routes
from dockcast.report import answers, forecast_charts, tables
from dockcast.report.calendar import calendar_chart
from dockcast.report.drivers import Driver, drivers
from dockcast.report.findings import Findings
from dockcast.report.map import map_chart
from dockcast.report.stations import SERIES, station_details, station_table
from dockcast.web.style import Figure, van_colour

SCRIPTS = ("dom.js", "chart.js", "map.js", "tables.js", "report.js")


class Report(Summary):
    """A city's report.

    Attributes:
        findings: The results that it is drawn from.
        title: Its heading.
    """

    def __init__(self, findings: Findings, title: str) -> None:
        self.findings, self.title = findings, title

    @cached_property
    def answers(self) -> list[answers.Answer]:
        """The few figures on the first screen."""
        found, given = self.findings, []
        if self._system is not None:
            given.append(answers.demand_answer(self._system, found.hourly, is_wanted=found.service is not None))
        if found.plan:
            given.append(answers.risk_answer(found.plan))
        if found.service:
            given.append(answers.service_answer(found.service))
        if found.backtest:
            given.append(answers.trust_answer(found.backtest))
        return given

    @cached_property
    def charts(self) -> dict[str, go.Figure]:
        """Plotly figures by name, as far as the data supports them."""
        return {name: _for_notebooks(figure) for name, figure in self._figures.items()}

    def station_chart(self, station: str) -> go.Figure:
        """The forecast for the station with this id."""
        require_choice(station, set(self._by_station["station"]), "station with a forecast")
        return _for_notebooks(forecast_charts.station_chart(self._by_station.filter(station=station)))

    def blocks(self) -> list[Block]:
        lines = [f"{answer.question}: {answer.figure} {answer.unit}. {answer.words}" for answer in self.answers]
        return [*lines, *(f"No {part}: {why}" for part, why in self.findings.missing.items())]

    def html(self) -> str:
        """The page. It loads nothing from anywhere."""
        found, figures = self.findings, dict(self._figures)
        if self._by_station.height:
            figures["station"] = forecast_charts.station_chart(
                self._by_station.filter(pl.col("station") == pl.first("station"))
            )
        loader = ChoiceLoader([PackageLoader("dockcast.report"), PackageLoader("dockcast.web", "static")])
        environment = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters |= {"cell": cell}
        environment.policies["json.dumps_kwargs"] = {"default": str, "separators": (",", ":")}
        pressing = self._stations.sort("lost", "departures", descending=True, nulls_last=True)
        return environment.get_template("report.html").render(
            report=self,
            found=found,
            start=None if self._system is None else self._system["time"][0],
            savings=answers.savings(found.plan) if found.plan else "",
            drivers=self._drivers,
            tables=self._tables(),
            sheets=self._sheets(),
            figures=figures,
            stations=station_details(self._stations, self._by_station),
            first_station=pressing["station"].first(),
            plotly=Markup(get_plotlyjs()),
            scripts=[Markup(loader.get_source(environment, name)[0]) for name in SCRIPTS],
        )

    def save(self, path: str | Path) -> None:
        """Write the page, whole or not at all."""
        require_outside_cities(path)
        with replacing(path) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")

    @cached_property
    def _system(self) -> pl.DataFrame | None:
        return self.findings.forecast.table("system") if self.findings.forecast else None

    @cached_property
    def _by_station(self) -> pl.DataFrame:
        empty = pl.DataFrame(schema={"station": pl.String} | dict.fromkeys(SERIES, pl.Float64))
        return self.findings.forecast.table() if self.findings.forecast else empty

    @cached_property
    def _stations(self) -> pl.DataFrame:
        return station_table(self.findings, self._by_station)

    @cached_property
    def _drivers(self) -> dict[str, Driver]:
        return {} if self.findings.hourly is None else drivers(self.findings.hourly)

    @cached_property
    def _figures(self) -> dict[str, Figure]:
        found, drawn = self.findings, {}
        if "map" not in found.missing:
            stops, depot = (found.plan.stops, found.plan.depot) if found.plan else (None, None)
            drawn["map"] = map_chart(self._stations, found.flows, stops, depot)
        if self._system is not None:
            drawn["forecast"] = forecast_charts.forecast_chart(self._system, found.hourly)
        if found.backtest:
            drawn["backtest"] = forecast_charts.backtest_chart(found.backtest.system)
            drawn["errors"] = forecast_charts.error_chart(found.backtest.scores)
        drawn |= {name: driver.figure for name, driver in self._drivers.items()}
        if found.days:
            drawn["calendar"] = calendar_chart(found.days.calendar)
        return drawn

    def _sheets(self) -> list[tuple[str, str, tables.Table]]:
        """Each van's title, its colour on the map, and its stops."""
        if self.findings.plan is None or (routes := self.findings.plan.routes) is None:
            return []
        vans = (Routes(legs) for legs in routes.legs.partition_by("van", maintain_order=True))
        return [
            (title, van_colour(position), tables.Table(sheet))
            for position, van in enumerate(van for van in vans if van.stops.height)
            for title, sheet in van.sheets().items()
        ]

    def _tables(self) -> dict[str, tables.Table]:
        found, made = self.findings, tables.data_tables(self.findings.info)
        if found.plan:
            made["plan"] = tables.plan_table(found.plan, self._stations)
        if found.service:
            made["service"] = tables.service_table(found.service, self._stations)
        if found.days and found.days.table.height:
            made["unusual"] = tables.unusual_table(found.days.table)
        if found.docks:
            made["docks"] = tables.docks_table(found.docks, self._stations)
        if found.availability:
            made["availability"] = tables.availability_table(found.availability, self._stations)
        return made


def _for_notebooks(figure: Figure) -> go.Figure:
    return go.Figure(figure["data"], figure["layout"] | {"template": "none"})
