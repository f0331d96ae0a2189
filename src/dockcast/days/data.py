"""A city's complete days, each with its graph and its label."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from dockcast.city.calendar import city_calendar
from dockcast.city.panel import Panel, build_panel
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_table
from dockcast.core.clock import HOUR
from dockcast.core.errors import DockcastError, some
from dockcast.core.notices import Notice
from dockcast.days.labels import CLASSES, DAY_TYPES, TEMPERATURES, WEATHERS, day_labels, weather_by_day
from dockcast.graph.daily import DailyGraphs
from dockcast.graph.zones import points_of

MIN_DAYS = 28
WHOLE_DAY = (0, 24)
STAND_IN_RANGE = 2_000.0  # metres
FROM_TRIPS_SHARE = 0.98  # of a day's departures that must be trips, and not counts or estimates, for it to have a graph


@dataclass
class Days:
    """A city's complete days.

    Attributes:
        graphs: Each day's trips. A day that is known from counts or status has departures, and no edges.
        facts: A row for each day: `date`, its weather, `day_off`, `label`, and whether it is known `from_trips`.
        hours: The part of each day that is kept.
        is_district: Whether only some stations are kept.
        notices: What was assumed for the labels.
    """

    graphs: DailyGraphs
    facts: pl.DataFrame
    hours: tuple[int, int] = WHOLE_DAY
    is_district: bool = False
    notices: list[Notice] = field(default_factory=list)

    def __len__(self) -> int:
        return self.facts.height

    @cached_property
    def labels(self) -> np.ndarray:
        """Positions in `CLASSES`, and -1 where unknown."""
        return self.facts["label"].fill_null(-1).to_numpy()

    @cached_property
    def temperatures(self) -> np.ndarray:
        """Day by mean, highest and lowest. NaN where unknown."""
        return self.facts.select(TEMPERATURES).to_numpy()

    @property
    def has_temperatures(self) -> np.ndarray:
        """By day, whether all three are known."""
        return ~np.isnan(self.temperatures).any(axis=1)

    def take(self, days: np.ndarray) -> Self:
        """The days at these positions."""
        return replace(self, graphs=self.graphs.take(days), facts=self.facts[days])

    def with_trips(self, model: str) -> Self:
        """The days that are known from trips, for a `model` that needs those."""
        if not self.facts["from_trips"].any():
            raise DockcastError(
                f"The city has counts or status but no complete day of trips, which this {model} model needs. "
                "Add trips, or fit `model=default` on this city."
            )
        return self.take(np.flatnonzero(self.facts["from_trips"]))

    def usable(self, least: int = MIN_DAYS) -> np.ndarray:
        """The positions of the days that can be learnt from.

        Raises:
            DockcastError: There are fewer than `least`, or they lack a weather or a day type.
        """
        for what, columns in {
            "rainfall": {"precipitation", "is_wet"},
            "cloud cover": {"cloud_cover", "is_cloudy"},
            "temperatures": {"temperature_min"},
        }.items():
            if not any(column.count() for column in self.facts if column.name in columns):
                raise DockcastError(
                    f"The city has no {what} for the days of its trips, and day labels need it. Add weather that has "
                    "rainfall, cloud cover, and hourly or daily lowest and highest temperatures, such as Open-Meteo's."
                )
        rows = np.flatnonzero((self.labels >= 0) & self.has_temperatures)
        if len(rows) < least:
            raise DockcastError(
                f"Too few days: {len(rows)} are complete and have weather, and {least} are needed. "
                "Add more trips or weather."
            )
        seen = np.bincount(self.labels[rows], minlength=len(CLASSES)).reshape(len(DAY_TYPES), len(WEATHERS))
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
    hours: tuple[int, int] = WHOLE_DAY,
    district: Sequence[str] | None = None,
    nodes: pl.DataFrame | None = None,
    nodes_are_district: bool = False,
) -> Days:
    """Gather the days that trips, counts or status cover without a gap.

    Args:
        city: The city.
        hours: Keep this part of each day.
        district: Keep the trips among these stations or, without trips, the departures from them.
        nodes: Make graphs over these stations. One that has opened since counts as the nearest of them.
        nodes_are_district: Leave out other stations' trips instead.

    Returns:
        The days, in order.
    """
    if not 0 <= hours[0] < hours[1] <= 24:
        raise DockcastError(
            f"`hours=` is {hours[0]}-{hours[1]}. Give a start and a later end between 0 and 24, such as 7-10."
        )
    panel = build_panel(city)
    nodes = _stations_in_use(city, panel, district) if nodes is None else nodes
    is_district = nodes_are_district or district is not None
    wanted = panel.hours.dt.hour().is_between(*hours, closed="left").to_numpy()
    graphs, from_trips = _graphs(city, panel, nodes, wanted, is_district=is_district)
    is_complete = (np.bincount(panel.day, wanted & ~panel.observed) == 0) & (graphs.departures.sum(axis=1) > 0)
    if not is_complete.any():
        raise DockcastError("The city has no complete day of trips. Add more.")
    graphs = graphs.take(np.flatnonzero(is_complete))

    weather, notices = weather_by_day(_observed_weather(city, hours))
    facts = graphs.dates.to_frame().join(weather, "date", how="left", maintain_order="left")
    calendar = city_calendar(city, graphs.dates[0].year, graphs.dates[-1].year)
    facts = day_labels(facts, calendar.holidays, calendar.weekend).with_columns(from_trips=from_trips[is_complete])
    return Days(graphs, facts, hours, is_district, notices)


def _stations_in_use(city: Snapshot, panel: Panel, district: Sequence[str] | None) -> pl.DataFrame:
    if district is not None and (unknown := sorted(set(district) - set(city.stations["station"]))):
        raise DockcastError(f"The district names stations that the city lacks: {some(unknown)}.")
    in_use = pl.Series(panel.daily.sum(axis=0)[:-1] > 0) & ~city.stations["service"]
    nodes = city.stations.filter(in_use, pl.col("station").is_in(list(district)) if district else pl.lit(True))
    if nodes.height < 2:
        raise DockcastError(
            "A day's graph needs trips between at least two stations. Add trips that name their stations."
        )
    return nodes


def _graphs(
    city: Snapshot, panel: Panel, nodes: pl.DataFrame, wanted: np.ndarray, *, is_district: bool
) -> tuple[DailyGraphs, np.ndarray]:
    """A graph for each of the panel's days, and whether trips made it. Counts and estimates fill the others."""
    node_of = _node_numbers(city.stations, nodes, stand_ins=not is_district)
    trips_by_hour = np.zeros(len(panel.hours))

    def over_nodes(rides: pl.DataFrame) -> pl.DataFrame:
        hour = ((rides["start"].to_numpy() - panel.start) // HOUR).clip(0, len(panel.hours) - 1)
        trips_by_hour[:] += np.bincount(hour, minlength=len(panel.hours))
        rides = rides.with_columns(
            pl.Series(side, node_of[rides[side].to_numpy()]) for side in ("start_station", "end_station")
        )
        return rides.filter(pl.min_horizontal("start_station", "end_station") >= 0) if is_district else rides

    graphs = DailyGraphs.from_rides(map(over_nodes, city.rides(["rider"])), nodes, panel.hours, wanted)
    trips, counted = (np.bincount(panel.day, wanted * np.nan_to_num(each)) for each in (trips_by_hour, panel.demand))
    from_trips = trips >= FROM_TRIPS_SHARE * counted
    if not from_trips.all():
        is_kept = node_of >= 0 if is_district else ~panel.stations["service"].to_numpy()
        rows = np.flatnonzero(wanted & ~from_trips[panel.day])
        side = 0 if np.nansum(panel.totals[0]) else 1  # as for `Panel.demand`
        counts = np.nan_to_num(panel.counts[side, rows][:, is_kept], copy=False)
        graphs.replace_with_counts(panel.hours.gather(rows), counts, node_of[is_kept])
    return graphs, from_trips


def _observed_weather(city: Snapshot, hours: tuple[int, int]) -> pl.DataFrame:
    weather = weather_table(city).filter(source="observed")
    if hours == WHOLE_DAY:
        return weather
    weather = weather.filter(pl.col("time").dt.hour().is_between(*hours, closed="left"), span="hour")
    if weather.is_empty():
        raise DockcastError("Graphs for a part of the day need hourly weather. Add some, or drop `hours=`.")
    return weather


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
