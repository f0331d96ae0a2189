"""What if: weather and events for one forecast, which never enter the city."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from dockcast.city.calendar import EVENTS, city_events
from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot
from dockcast.city.update import add_files
from dockcast.city.weather import weather_table
from dockcast.core.clock import hour_grid, moment_at
from dockcast.core.errors import DockcastError, some
from dockcast.core.frames import as_polars
from dockcast.core.notices import Notice
from dockcast.demand.city import conditions_at
from dockcast.forecast.covariates import Covariates
from dockcast.forecast.system import MEASURES, SystemModel
from dockcast.read.raw import ReadOptions


@dataclass(frozen=True)
class Scenario:
    """Weather that replaces the city's wherever it has any, and events that are added to the city's.

    Attributes:
        conditions: A row for each hour from the origin to the end of the covariates.
        events: As `city_events` gives them.
        notices: What could not be used.
    """

    conditions: pl.DataFrame
    events: pl.DataFrame
    notices: list[Notice]

    @classmethod
    def read(
        cls, city: Snapshot, system: SystemModel, tables: dict[str, Any], period: tuple[int, int], hours: int
    ) -> Self:
        """Read files or frames as `add` would, by way of a city that lasts for this call.

        Args:
            city: The real city, for its clock, country and stations.
            system: The model, which must have learnt something from which to judge the scenario.
            tables: By kind: `weather`, `events` or both.
            period: The hours to give conditions for.
            hours: How many of the first are forecast.
        """
        with tempfile.TemporaryDirectory() as scratch:
            folder = Folder(Path(scratch) / "city")
            for kind, table in tables.items():
                path = Path(table) if isinstance(table, str | Path) else Path(scratch) / f"{kind}.parquet"
                if not isinstance(table, str | Path):
                    as_polars(table).write_parquet(path)
                add_files(folder, [path], ReadOptions(), timezone=city.timezone, country=city.catalog.country)
                if not Snapshot.of(folder).catalog.of_kind(kind):
                    raise DockcastError(
                        f"The table given as `{kind}=` holds no {kind}. It must be one that `add` reads."
                    )
            made_up = Snapshot.of(folder)
            conditions = conditions_at(made_up, hour_grid(*period, city.timezone), weather_table(made_up))
            events = city_events(made_up) if "events" in tables else EVENTS.to_frame()
        ahead, start = conditions[:hours], f"{hours} hours from {moment_at(period[0], city.timezone):%Y-%m-%d %H:%M}"
        notices: list[Notice] = []
        if "weather" in tables:
            notices += _check_weather(ahead, system, start)
        if "events" in tables:
            _check_events(ahead, events, city, system, start)
        return cls(conditions, events, notices)

    def applied_to(self, covariates: Covariates) -> Covariates:
        """The covariates with the scenario in their last rows."""
        past, ahead = covariates.conditions[: -self.conditions.height], covariates.conditions[-self.conditions.height :]
        given = self.conditions.with_columns(source=pl.lit("scenario"))
        is_given = self.conditions["source"].is_not_null()
        ahead = ahead.with_columns(given[name].zip_with(is_given, ahead[name]) for name in (*MEASURES, "source"))
        if self.events.height:  # the city has events too, or the model could not have learnt from any
            ahead = ahead.with_columns(events=ahead.get_column("events", default=0.0) + given["events"])
        conditions = pl.concat([past, ahead], how="diagonal_relaxed")
        return replace(covariates, conditions=conditions, events=pl.concat([covariates.events, self.events]))


def _check_weather(ahead: pl.DataFrame, system: SystemModel, start: str) -> Iterator[Notice]:
    given = [name for name in MEASURES if ahead[name].count()]
    if not given:
        raise DockcastError(f"The table given as `weather=` has nothing for the {start}. Check its dates, or `start=`.")
    if not (unknown := [name for name in given if name not in system.measures]):
        return
    learnt = f"It knows the effects of {', '.join(system.measures)}." if system.measures else "It knows no weather."
    problem = f"The model had too little past {' or '.join(unknown)} to learn from. {learnt}"
    if unknown == given:
        raise DockcastError(f"{problem} Add past weather to the city and fit again, or change the scenario.")
    yield Notice("unused-scenario", f"{problem} So that part of the scenario changes nothing.")


def _check_events(ahead: pl.DataFrame, events: pl.DataFrame, city: Snapshot, system: SystemModel, start: str) -> None:
    if unknown := sorted(set(events["station"].drop_nulls()) - set(city.stations["station"])):
        raise DockcastError(f"The table given as `events=` names unknown stations: {some(unknown)}. Give their ids.")
    if not np.any(ahead["events"].to_numpy()):
        raise DockcastError(f"The table given as `events=` has nothing in the {start}. Check its dates, or `start=`.")
    if not system.knows_events:
        raise DockcastError(
            "The model has seen no event, so it cannot tell what one does. Add past events to the city and fit again."
        )
