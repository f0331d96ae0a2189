"""The report as one HTML page that needs nothing else."""

from functools import cached_property
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import polars as pl
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from dockcast.city.info import by_kind
from dockcast.core.atomic import replacing
from dockcast.core.errors import require_choice
from dockcast.core.summary import Block, Summary, cell
from dockcast.days.tasks import unusual_days
from dockcast.report import answers, charts
from dockcast.report.findings import IN_CALENDAR, Findings
from dockcast.report.map import map_chart

SERIES = ["departures", "departures_p10", "departures_p90", "arrivals"]


class Report(Summary):
    """`charts` are Plotly figures by name, and `findings` the results that they are drawn from."""

    def __init__(self, findings: Findings, title: str | None = None) -> None:
        self.findings, self.title = findings, title or findings.name.replace("-", " ").replace("_", " ").title()

    @cached_property
    def _system(self) -> pl.DataFrame | None:
        return self.findings.forecast.table("system") if self.findings.forecast else None

    @cached_property
    def _by_station(self) -> pl.DataFrame:
        empty = pl.DataFrame(schema={"station": pl.String} | dict.fromkeys(SERIES, pl.Float64))
        return self.findings.forecast.table() if self.findings.forecast else empty

    @cached_property
    def _stations(self) -> pl.DataFrame:
        found = self.findings
        stations = found.stations.join(
            self._by_station.group_by("station").agg(pl.sum("departures")), "station", how="left", maintain_order="left"
        )
        if found.plan is None:
            return stations.with_columns(lost=pl.lit(None, pl.Float64))
        return stations.join(
            answers.stations_at_risk(found.plan).drop("name", "capacity"), "station", how="left", maintain_order="left"
        )

    @cached_property
    def answers(self) -> list[answers.Answer]:
        found = self.findings
        return [
            *([] if self._system is None else [answers.demand_answer(self._system, found.hourly)]),
            *([answers.risk_answer(found.plan)] if found.plan else []),
            *([answers.trust_answer(found.backtest)] if found.backtest else []),
        ]

    @cached_property
    def charts(self) -> dict[str, go.Figure]:
        found, drawn = self.findings, dict[str, go.Figure | None]()
        if "map" not in found.missing:
            drawn["map"] = map_chart(
                self._stations, found.flows, *((found.plan.stops, found.plan.depot) if found.plan else (None, None))
            )
        if self._system is not None:
            drawn["forecast"] = charts.forecast_chart(self._system, found.hourly)
        if found.backtest:
            drawn |= {"backtest": charts.backtest_chart(found.backtest), "errors": charts.error_chart(found.backtest)}
        if found.hourly is not None:
            effect = charts.rain_effect(charts.latest_year(found.hourly, "precipitation", "condition"))
            drawn |= {
                "hours": charts.hour_chart(charts.latest_year(found.hourly, "departures")),
                "rain": None if effect is None else charts.rain_chart(effect),
                "temperature": charts.temperature_chart(charts.latest_year(found.hourly, "temperature")),
            }
        if found.days is not None:
            drawn["calendar"] = charts.calendar_chart(found.days)
        return {name: figure for name, figure in drawn.items() if figure is not None}

    def station_chart(self, station: str) -> go.Figure:
        return charts.station_chart(
            self._by_station.filter(
                station=require_choice(station, set(self._by_station["station"]), "station with a forecast")
            )
        )

    def blocks(self) -> list[Block]:
        lines = [f"{answer.question}: {answer.figure} {answer.unit}. {answer.words}" for answer in self.answers]
        return [*lines, *(f"No {part}: {why}" for part, why in self.findings.missing.items())]

    def html(self) -> str:
        found, figures = self.findings, dict(self.charts)
        choices = self._stations.drop_nulls("departures")
        if choices.height:
            figures["station"] = self.station_chart(choices["station"][0])
        environment = Environment(
            loader=PackageLoader("dockcast.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        environment.filters["cell"] = cell
        return environment.get_template("report.html").render(
            report=self,
            found=found,
            start=None if self._system is None else self._system["time"][0],
            choices=choices.sort("name").select("station", "name").rows(),
            tables=self._tables(),
            figures={name: figure.to_json() for name, figure in figures.items()},
            stations=self._station_details(),
            first_station=choices.sort("lost", "departures", descending=True, nulls_last=True)["station"].first(),
            plotly=Markup(get_plotlyjs()),
        )

    def save(self, path: str | Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(self.html(), encoding="utf-8")

    def _station_details(self) -> list[dict[str, Any]]:
        series = self._by_station.group_by("station").agg(pl.col(SERIES).round(2))
        return (
            self._stations.drop("departures", "service", "flag")
            .join(series, "station", how="left", maintain_order="left")
            .to_dicts()
        )

    def _tables(self) -> dict[str, pl.DataFrame]:
        found, info = self.findings, self.findings.info
        tables = {"files": by_kind(info.files), "gaps": info.gaps, "rejects": info.reject_reasons}
        if found.plan:
            # What to do comes first, as a phone shows only the first few columns.
            names = {"name": "Station", "move": "Move", "lost_trips_saved": "Trips saved", "target": "Target"}
            names |= {"range": "Good range", "bikes": "Bikes now", "capacity": "Docks", "lost_at_target": "Still lost"}
            band = pl.when(pl.col("low") < pl.col("high")).then(pl.format("{}–{}", "low", "high"))
            table = (
                found.plan.stations.with_columns(range=band.otherwise(pl.col("low").cast(pl.String)))
                .select(list(names))
                .rename(names)
            )
            tables["plan"] = table.select(column for column in table if column.count())
        if found.days is not None:
            tables["unusual"] = (
                unusual_days(found.days.filter(IN_CALENDAR))
                .head(12)
                .select(
                    "date",
                    "weekday",
                    pl.col("calendar", "looked_like").replace({"weekday": "Working day", "day-off": "Day off"}),
                    "trips",
                    certainty=pl.format("{}%", (100 * pl.col("probability")).floor().clip(0, 99).cast(int)),
                )
            )
        return tables
