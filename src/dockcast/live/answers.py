"""The API's answers, in the shapes of `schema`, from one view and the vans as they then stood."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from dockcast.core.clock import SECOND, moment_at
from dockcast.core.notices import Notice
from dockcast.live import figures
from dockcast.live.roster import Crews, Stop, Van
from dockcast.live.view import View
from dockcast.web.style import van_colour

MOST_LISTED = 40
DIRECTIONS = "https://www.google.com/maps/dir/?api=1&travelmode=driving&destination={latitude}%2C{longitude}"
Fields = dict[str, Any]


def as_json(answer: Any) -> bytes:
    return json.dumps(answer, separators=(",", ":"), allow_nan=False, default=str).encode()


def iso_time(instant: int, timezone: str) -> str:
    return moment_at(instant // SECOND * SECOND, timezone).isoformat()


@dataclass
class Answers:
    """Each answer is worked out once, however many clients ask."""

    view: View
    crews: Crews
    dispatch_notices: tuple[Notice, ...]
    version: str
    _made: dict[tuple[Any, ...], bytes] = field(default_factory=dict)

    def encoded(self, question: Callable[..., Any], *arguments: Any, stale: bool | None = None) -> bytes:
        """The JSON of one of the methods below. With `stale`, it is dated."""
        key = (question.__name__, *arguments, stale)
        if key not in self._made:
            answer = question(self, *arguments)
            dated = answer if stale is None else {"as_of": self._time(self.view.as_of), "stale": stale} | answer
            self._made[key] = as_json(dated)
        return self._made[key]

    def stations(self) -> Fields:
        return {"stations": list(self.view.stations.values())}

    def station(self, station: str) -> Fields:
        outlook = self.view.outlook.filter(station=station).drop("station").with_columns(pl.selectors.float().round(4))
        return self.view.stations[station] | {
            "van": self.crews.heading_for().get(station),
            "outlook": outlook.to_dicts(),
        }

    def summary(self) -> Fields:
        view = self.view
        states = dict(view.stock["state"].value_counts().rows())
        counts = {
            state.replace("-", "_"): states.get(state, 0) for state in ("empty", "full", "out-of-service", "unknown")
        }
        risks = self._listed(view.risks, "bikes", "docks")
        return {
            "counts": {"stations": view.stock.height} | counts,
            "at_risk": [risk | {"fails_at": self._time(risk["fails_at"])} for risk in risks],
            "at_risk_count": None if view.risks is None else view.risks.height,
            "rule": view.rule,
            "outages": self._listed(view.outages),
            "outage_count": 0 if view.outages is None else view.outages.height,
            "service": view.service,
            "notices": [asdict(notice) for notice in dict.fromkeys([*view.notices, *self.dispatch_notices])],
        }

    def vans(self) -> Fields:
        return {"vans": [self.van(name) for name in self.crews.vans]}

    def van(self, name: str) -> Fields:
        van: Van = self.crews.vans[name]
        stops = [self._stop(stop) for stop in van.stops if stop.station in self.view.stations]
        return asdict(van) | {"colour": van_colour(list(self.crews.vans).index(name)), "stops": stops}

    def map_figure(self, minutes: int) -> Fields | None:
        return figures.live_map(self.view, self.crews, minutes)

    def station_figure(self, station: str) -> Fields:
        return figures.station_day(self.view, station)

    def _stop(self, stop: Stop) -> Fields:
        station = self.view.stations[stop.station]
        return (
            asdict(stop)
            | {key: station[key] for key in ("name", "latitude", "longitude", "bikes", "docks")}
            | {"arrives": self._time(stop.arrives)}
            | {"directions": None if station["latitude"] is None else DIRECTIONS.format(**station)}
        )

    def _listed(self, table: pl.DataFrame | None, *facts: str) -> list[Fields]:
        """The first rows of a table by station, with each one's name, some facts, and the van that is coming."""
        coming = self.crews.heading_for()
        return [
            row
            | {key: self.view.stations[row["station"]][key] for key in ("name", *facts)}
            | {"van": coming.get(row["station"])}
            for row in ([] if table is None else table.head(MOST_LISTED).to_dicts())
        ]

    def _time(self, instant: int) -> str:
        return iso_time(instant, self.view.timezone)
