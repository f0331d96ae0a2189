"""A city's days, labelled as in Sato et al. (2023)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from dockcast.city.calendar import city_holidays
from dockcast.city.panel import build_panel
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import daily_weather, weather_table
from dockcast.core.errors import DockcastError, some
from dockcast.graph.daily import DailyGraphs
from dockcast.graph.zones import points_of

WEATHERS = ("rainy", "cloudy", "sunny")
DAY_TYPES = ("weekday", "day-off")
CLASSES = tuple(f"{weather} {day_type}" for day_type in DAY_TYPES for weather in WEATHERS)
TEMPERATURES = ("temperature", "temperature_max", "temperature_min")
CLOUDY_ABOVE = 20
STAND_IN_RANGE = 2_000.0


def day_labels(weather: pl.DataFrame, holidays: Sequence[object]) -> pl.DataFrame:
    """Add `day_off` and `label`, a position in `CLASSES`, to daily weather.

    It is null where the weather cannot tell.
    """
    rain, cloud = pl.col("precipitation"), pl.col("cloud_cover")
    sky = (
        pl.when(rain > 0)
        .then(0)
        .when(rain.is_null())
        .then(None)
        .when(cloud > CLOUDY_ABOVE)
        .then(1)
        .when(cloud.is_not_null())
        .then(2)
    )
    day_off = (pl.col("date").dt.weekday() > 5) | pl.col("date").is_in(list(holidays))
    return weather.with_columns(day_off=day_off, label=sky + 3 * day_off.cast(pl.Int32))


@dataclass
class Days:
    """Graphs, and a row of `facts` for each: date, temperatures, rain, cloud, `day_off` and `label`."""

    graphs: DailyGraphs
    facts: pl.DataFrame
    hours: tuple[int, int] = (0, 24)
    is_district: bool = False

    def __len__(self) -> int:
        return self.facts.height

    @cached_property
    def labels(self) -> np.ndarray:
        """-1 where unknown."""
        return self.facts["label"].fill_null(-1).to_numpy()

    @cached_property
    def temperatures(self) -> np.ndarray:
        return self.facts.select(TEMPERATURES).to_numpy()

    def take(self, days: np.ndarray) -> Self:
        """The days at these positions."""
        return replace(self, graphs=self.graphs.take(days), facts=self.facts[days])

    def usable(self, least: int) -> np.ndarray:
        """The positions of the days that can be learnt from, or the reason why there are too few."""
        for name, what in (
            ("precipitation", "rainfall"),
            ("cloud_cover", "cloud cover"),
            ("temperature_min", "temperatures"),
        ):
            if not self.facts[name].count():
                raise DockcastError(
                    f"The city has no {what} for the days of its trips, and day labels need it. Add weather that has "
                    "rainfall, cloud cover, and hourly or daily lowest and highest temperatures, such as Open-Meteo's."
                )
        rows = np.flatnonzero((self.labels >= 0) & ~np.isnan(self.temperatures).any(axis=1))
        if len(rows) < least:
            raise DockcastError(
                f"Too few days: {len(rows)} are complete and have weather, and {least} are needed. "
                "Add more trips or weather."
            )
        seen = np.bincount(self.labels[rows], minlength=len(CLASSES)).reshape(2, 3)
        totals = dict(zip((*WEATHERS, *DAY_TYPES), (*seen.sum(axis=0), *seen.sum(axis=1)), strict=True))
        if absent := [name for name, count in totals.items() if not count]:
            raise DockcastError(
                f"None of the {len(rows)} days is {' or '.join(absent)}, so that class cannot be learnt. "
                "Add a longer period."
            )
        return rows


def city_days(
    city: Snapshot,
    *,
    hours: tuple[int, int] = (0, 24),
    district: Sequence[str] | None = None,
    nodes: pl.DataFrame | None = None,
    nodes_are_district: bool = False,
) -> Days:
    """The complete days. `hours` keeps a part of each, and `district` the trips that start and end at some stations.

    With `nodes`, graphs are over those stations, and one that has opened since counts as the nearest of them.
    """
    city.require("trips", purpose="a day's graph")
    if not 0 <= hours[0] < hours[1] <= 24:
        raise DockcastError(
            f"--hours is {hours[0]}-{hours[1]}. Give a start and a later end between 0 and 24, such as 7-10."
        )
    panel = build_panel(city)
    if district is not None and (unknown := sorted(set(district) - set(city.stations["station"]))):
        raise DockcastError(f"The district names stations that the city lacks: {some(unknown)}.")
    if nodes is None:
        in_use = pl.Series(panel.daily.sum(axis=0)[:-1] > 0) & ~city.stations["service"]
        nodes = city.stations.filter(in_use, pl.col("station").is_in(list(district)) if district else pl.lit(True))
    if nodes.height < 2:
        raise DockcastError(
            "A day's graph needs trips between at least two stations. Add trips that name their stations."
        )
    is_district = nodes_are_district or district is not None
    node_of = _node_numbers(city.stations, nodes, stand_ins=not is_district)

    def over_nodes(rides: pl.DataFrame) -> pl.DataFrame:
        rides = rides.with_columns(
            pl.Series(side, node_of[rides[side].to_numpy()]) for side in ("start_station", "end_station")
        )
        return rides.filter(pl.min_horizontal("start_station", "end_station") >= 0) if is_district else rides

    wanted = panel.hours.dt.hour().is_between(*hours, closed="left").to_numpy()
    graphs = DailyGraphs.from_rides(map(over_nodes, city.rides(["rider"])), nodes, panel.hours, wanted)
    complete = (np.bincount(panel.day, wanted & ~panel.observed) == 0) & (graphs.by_hour[:, :, 0].sum(axis=1) > 0)
    graphs = graphs.take(np.flatnonzero(complete))
    if not len(graphs):
        raise DockcastError("The city has no complete day of trips. Add more.")
    weather = weather_table(city).filter(source="observed")
    if hours != (0, 24):
        weather = weather.filter(pl.col("time").dt.hour().is_between(*hours, closed="left"), span="hour")
        if weather.is_empty():
            raise DockcastError("Graphs for a part of the day need hourly weather. Add some, or drop --hours.")
    facts = graphs.dates.to_frame().join(daily_weather(weather), "date", how="left", maintain_order="left")
    return Days(
        graphs,
        day_labels(facts, list(city_holidays(city, graphs.dates[0].year, graphs.dates[-1].year))),
        hours,
        is_district,
    )


def _node_numbers(stations: pl.DataFrame, nodes: pl.DataFrame, *, stand_ins: bool) -> np.ndarray:
    """For each of the city's stations, and last for no station, its node or -1."""
    numbers = (
        stations["station"]
        .replace_strict(nodes["station"], range(nodes.height), default=-1)
        .to_numpy()
        .astype(np.int64)
    )
    ours, theirs = points_of(stations), points_of(nodes)
    new, placed = (
        np.flatnonzero((numbers < 0) & ~np.isnan(ours[:, 0]) & ~stations["service"].to_numpy()),
        np.flatnonzero(~np.isnan(theirs[:, 0])),
    )
    if stand_ins and len(new) and len(placed):
        metres, nearest = KDTree(theirs[placed]).query(ours[new])
        numbers[new] = np.where(metres < STAND_IN_RANGE, placed[nearest], -1)
    if (numbers < 0).all():
        raise DockcastError("The model was fitted on other stations than this city's. Fit one on this city.")
    return np.append(numbers, -1)
