"""`City`: everything that dockcast does with a city folder. Each method imports only the libraries that it needs."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dockcast.city.catalog import Folder
from dockcast.city.export import TABLES
from dockcast.city.info import Change, Info, clock_line, describe, file_table
from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.progress import log
from dockcast.core.tables import as_polars, write_table

if TYPE_CHECKING:
    from dockcast.days.base import DayClassifier
    from dockcast.days.data import Days
    from dockcast.days.tasks import Comparison
    from dockcast.forecast.backtest import Backtest
    from dockcast.forecast.history import Forecaster
    from dockcast.forecast.predict import Moment
    from dockcast.plan import Costs, Vans
    from dockcast.plan.replay import Replay
    from dockcast.plan.tonight import Plan
    from dockcast.report.page import Report


class City:
    """A folder of tables that dockcast owns. Independent work goes to `executor`, if one is given."""

    def __init__(self, path: str | Path, executor: Executor | None = None) -> None:
        self.path, self.executor = Path(path), executor

    def __repr__(self) -> str:
        return f"City({str(self.path)!r})"

    def snapshot(self) -> Snapshot:
        return Snapshot.of(Folder(self.path))

    def add(
        self,
        *sources: Any,
        timezone: str | None = None,
        country: str | None = None,
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        date_order: str | None = None,
    ) -> Change:
        """Add files, folders, archives or frames, whole or not at all. With none, correct the time zone or country."""
        from dockcast.city.update import add_files

        with tempfile.TemporaryDirectory() as scratch:
            paths = [_as_file(source, Path(scratch)) for source in sources]
            batch = add_files(
                Folder(self.path),
                paths,
                timezone=timezone,
                country=country,
                columns=columns,
                units=units,
                date_order=date_order,
                executor=self.executor,
            )
        city = self.snapshot()
        known = f"; {len(batch.known):,} were there already" if batch.known else ""
        headline = f"Added {len(batch.read):,} files to {self.path}{known}. {clock_line(city)}"
        return Change(headline, file_table(city, [item.source for item in batch.read]), batch.skipped)

    def remove(self, *files: str | Path) -> Change:
        """Take back what these files brought. Give the paths that were added, or the names that `info` shows."""
        from dockcast.city.update import remove_files

        before = self.snapshot()
        before.table("dropped")  # read now, as the change will replace it
        gone = remove_files(Folder(self.path), files)
        return Change(f"Removed {len(gone):,} files from {self.path}.", file_table(before, gone), [])

    def fetch(
        self, system: str | None = None, start: str | None = None, end: str | None = None, *, gbfs: str | None = None,
        api_key: str | None = None, cache: str | Path | None = None, systems: str | Path | None = None,
    ) -> Change:  # fmt: skip
        """Download a system's trips, stations and weather for some months, or a GBFS feed's live status."""
        from dockcast.fetch import download

        files, settings = download(system, start, end, gbfs=gbfs, api_key=api_key, cache=cache, systems=systems)
        if Folder(self.path).is_city:  # what the user has set or corrected stands
            settings = {"date_order": settings.get("date_order")}
        return self.add(*files, **settings)

    def info(self) -> Info:
        return describe(self.snapshot())

    def table(self, name: str) -> pl.DataFrame:
        """`trips`, `stations`, `counts`, `weather`, `rejects`, `matches`, `conflicts` or `closures`."""
        return pl.concat(self.pieces(name))

    def pieces(self, name: str) -> Iterator[pl.DataFrame]:
        """A table a piece at a time, for one that may not fit in memory."""
        table = TABLES[require_choice(name, TABLES, "table")](self.snapshot())
        return iter([table]) if isinstance(table, pl.DataFrame) else table

    def export(self, name: str, path: str | Path) -> None:
        write_table(self.pieces(name), path)

    def zones(self, zones: int | None = None, neighbours: int = 5, seed: int = 0) -> pl.DataFrame:
        """`station` and `zone`. By default there are 32 zones, or fewer for a small system."""
        from dockcast.graph.zones import station_zones

        return station_zones(self.snapshot().stations.filter(~pl.col("service")), zones, neighbours, seed)

    def days(self, hours: tuple[int, int] = (0, 24), district: Sequence[str] | None = None) -> Days:
        """The complete days, with their `graphs` and `facts`; or a part of each day, or of the city."""
        from dockcast.days.data import city_days

        return city_days(self.snapshot(), hours=hours, district=district)

    def area_features(self, table: Any, boundaries: str | Path, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """For each station, the values that `table` has for the area around it. Needs the `geo` extra."""
        from dockcast.graph.areas import area_features

        return area_features(self.snapshot().stations, boundaries, table, columns)

    def fit_days(
        self, model: str = "default", *, days: Days | None = None, features: Any = None, **training: Any
    ) -> DayClassifier:
        """Fit a day classifier.

        `features` is a table of node features by `station`; the rest is `dockcast.days.Training`.
        """
        from dockcast.days import tasks

        return tasks.fit(days or self.days(), model, tasks.Training(**training), features)

    def predict_days(self, model: DayClassifier | str | Path) -> pl.DataFrame:
        """Each day's weather and day type, their probabilities, and whether the day was `unusual`."""
        from dockcast.days import tasks

        return tasks.predict(model, self.snapshot())

    def compare_days(
        self,
        models: Sequence[str] | None = None,
        *,
        split: str = "blocks",
        seeds: int = 1,
        days: Days | None = None,
        features: Any = None,
        **training: Any,
    ) -> Comparison:
        from dockcast.days import tasks

        return tasks.compare(
            days or self.days(),
            models,
            tasks.Training(**training),
            split=split,
            seeds=seeds,
            attributes=features,
            executor=self.executor,
        )

    def forecast(
        self,
        start: Moment | None = None,
        *,
        hours: int = 24,
        level: str = "station",
        quantiles: Sequence[float] = (0.1, 0.5, 0.9),
        seed: int = 0,
    ) -> pl.DataFrame:
        """Departures and arrivals from `start`, which by default is the first midnight at or after the data's end."""
        from dockcast.forecast.levels import LEVELS, checked_quantiles
        from dockcast.forecast.predict import forecast_city

        level, quantiles = require_choice(level, LEVELS, "level"), checked_quantiles(tuple(quantiles))
        forecast = forecast_city(self.snapshot(), start, hours, seed)
        table = forecast.table(level, quantiles)
        for note in forecast.notes():
            log.info(note)
        return table

    def backtest(
        self,
        start: Moment,
        days: int,
        *,
        hours: int | None = None,
        models: Mapping[str, Forecaster] | None = None,
        seed: int = 0,
    ) -> Backtest:
        """Forecast from `start` and each following day, and score that beside baselines and your own `models`."""
        from dockcast.forecast.backtest import backtest_city

        return backtest_city(
            self.snapshot(), start, days, hours=hours, models=models, seed=seed, executor=self.executor
        )

    def plan(
        self,
        start: Moment | None = None,
        *,
        status: Any = None,
        fleet: int | None = None,
        vans: Vans | None = None,
        costs: Costs | None = None,
        seed: int = 0,
    ) -> Plan:
        """Each station's target for the day from `start`; with `status`, the moves; with `vans`, their routes."""
        from dockcast.forecast.predict import forecast_city
        from dockcast.plan.tonight import plan_city, require_capacities

        city = self.snapshot()
        require_capacities(city)
        return plan_city(
            city, forecast_city(city, start, None, seed), status=status, fleet=fleet, vans=vans, costs=costs
        )

    def replay(
        self, start: Moment, days: int, *, vans: Vans | None = None, costs: Costs | None = None, seed: int = 0
    ) -> Replay:
        """The trips that each policy would have lost on past days."""
        from dockcast.plan.replay import replay_city

        return replay_city(self.snapshot(), start, days, costs=costs, vans=vans, seed=seed, executor=self.executor)

    def report(
        self,
        start: Moment | None = None,
        *,
        status: Any = None,
        vans: Vans | None = None,
        title: str | None = None,
        seed: int = 0,
    ) -> Report:
        """The report, whose `save` writes one HTML page and whose `charts` show in a notebook."""
        from dockcast.report.findings import gather
        from dockcast.report.page import Report

        return Report(gather(self.snapshot(), start, status=status, vans=vans, seed=seed), title)


def _as_file(source: Any, scratch: Path) -> Path:
    if isinstance(source, str | Path):
        return Path(source)
    if isinstance(source, list | tuple):
        raise DockcastError("Give each file as an argument of its own: city.add(*files).")
    frame = as_polars(source)
    path = scratch / f"frame-{frame.hash_rows().sum():016x}.parquet"
    frame.write_parquet(path)
    return path
