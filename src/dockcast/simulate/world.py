"""The true demand of a simulated city, and trips drawn from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property

import numpy as np
import polars as pl

from dockcast.city.calendar import country_calendar
from dockcast.city.gaps import day_numbers
from dockcast.core.clock import HOUR, MINUTE, SECOND, hour_grid, midnight
from dockcast.core.errors import DockcastError, require_between, some
from dockcast.core.geometry import distances, to_metres
from dockcast.simulate.incidents import Incident, Schedule
from dockcast.simulate.weather import simulated_weather, spread_over_hours

TIMEZONE, COUNTRY = "Europe/London", "GB-ENG"
FORECAST_DAYS = 14
GOLDEN_ANGLE = 2.39996
TRIP_REACH = 1_000  # metres over which the flow between two stations falls by a factor of e
PARK_REACH = 350  # metres, likewise, for a park's pull
DAILY_NOISE = 0.04  # the spread of the logarithm of a day's demand, beyond its weather
DETOUR, SPEED = 300, 3.2  # metres, and metres a second
STREETS = [
    "Alder",
    "Birch",
    "Canal",
    "Castle",
    "Chapel",
    "Elm",
    "Ferry",
    "Forge",
    "Harbour",
    "Kiln",
    "Market",
    "Meadow",
    "Mill",
]
ENDINGS = ["Street", "Road", "Square", "Lane", "Bridge", "Gardens", "Wharf"]


@dataclass(frozen=True)
class Purpose:
    """A reason to ride. Demand is multiplied by `exp(-rain * wet + warmth * (°C - 12) + sun * clear)`.

    Its trips go from one kind of place to another, in a bell of `spread` hours around `peak_hour`. `on_weekdays` and
    `on_days_off` weigh it against the other purposes, and `casual` is the share of its riders who are not members.
    """

    origin: str
    destination: str
    peak_hour: float
    spread: float
    on_weekdays: float
    on_days_off: float
    rain: float
    warmth: float
    sun: float
    casual: float


PURPOSES = (
    Purpose("home", "work", 8.0, 1.0, 0.29, 0.02, 0.7, 0.015, 0.0, 0.03),
    Purpose("work", "home", 17.4, 1.3, 0.29, 0.03, 0.7, 0.015, 0.0, 0.05),
    Purpose("leisure", "leisure", 14.0, 3.0, 0.12, 0.50, 1.6, 0.06, 0.5, 0.7),
    Purpose("anywhere", "anywhere", 14.5, 5.0, 0.30, 0.35, 0.9, 0.025, 0.1, 0.2),
)


@dataclass
class World:
    """A simulated city. Given real `places`, `daily_weather` or `daily_totals`, it follows those.

    Hours run on for two weeks past the last simulated day, as the weather forecast does.

    Attributes:
        stations: How many, unless `places` gives them.
        days: How many days have trips.
        trips_per_day: The mean number wanted.
        first_day: The first of those days.
        seed: The seed of all that is random.
        places: `station`, `name`, `latitude`, `longitude` and `capacity`.
        daily_weather: `date`, the mean, least and greatest temperature, `precipitation` and `cloud_cover`.
        daily_totals: The trips expected on each day.
        incidents: Strikes, closures and unlisted holidays to plant.

    >>> World(stations=5, days=7).departure_rates().shape
    (504, 5)
    """

    stations: int = 60
    days: int = 180
    trips_per_day: int = 1_500
    first_day: date = date(2024, 1, 1)
    seed: int = 0
    places: pl.DataFrame | None = None
    daily_weather: pl.DataFrame | None = None
    daily_totals: np.ndarray | None = None
    incidents: Sequence[Incident] = ()

    def __post_init__(self) -> None:
        self.stations = self.stations if self.places is None else self.places.height
        require_between(self.stations, 2, 10_000, "`stations=`")
        require_between(self.days, 1, 20_000, "`days=`")
        require_between(self.trips_per_day, 1, 2_000_000, "`trips_per_day=`")

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    @property
    def end(self) -> int:
        return midnight(self.first_day + timedelta(self.days), TIMEZONE)

    @cached_property
    def hours(self) -> pl.Series:
        after = self.first_day + timedelta(self.days + FORECAST_DAYS)
        return hour_grid(midnight(self.first_day, TIMEZONE), midnight(after, TIMEZONE), TIMEZONE)

    @cached_property
    def weather(self) -> pl.DataFrame:
        if self.daily_weather is None:
            return simulated_weather(self.hours, self.random(0))
        return spread_over_hours(self.daily_weather, self.hours, self.random(0))

    @cached_property
    def station_table(self) -> pl.DataFrame:
        if self.places is not None:
            return self.places.select("station", "name", "latitude", "longitude", "capacity")
        random, number = self.random(1), np.arange(self.stations)
        # A jittered sunflower: dense in the centre, and no two stations on one spot.
        radius = 130 * (number + 0.5) ** 0.62 + random.uniform(-25, 25, self.stations)
        angle = number * GOLDEN_ANGLE + random.uniform(-50, 50, self.stations) / radius
        names = [f"{street} {ending}" for ending in ENDINGS for street in STREETS]
        names = list(random.permutation(names))
        docks_needed = 12 + 0.35 * self.trips_per_day / self.stations
        return pl.DataFrame(
            {
                "station": (number + 1).astype(str),
                "name": [
                    names[n % len(names)] + (f" {n // len(names) + 1}" if n >= len(names) else "") for n in number
                ],
                "latitude": np.round(52.3 + radius * np.sin(angle) / 111_200, 6),
                "longitude": np.round(-1.0 + 1.3 * radius * np.cos(angle) / 68_000, 6),
                "capacity": np.clip(docks_needed * random.uniform(0.7, 1.4, self.stations), 6, 120).astype(int),
            }
        )

    @cached_property
    def metres(self) -> np.ndarray:
        points = to_metres(self.station_table["latitude"].to_numpy(), self.station_table["longitude"].to_numpy())
        return distances(points, points).astype(np.float32)

    @cached_property
    def flows(self) -> np.ndarray:
        """Purpose by origin by destination: the share of the purpose's trips."""
        random = self.random(2)
        from_centre = self.metres[self.metres.sum(axis=1).argmin()]
        outwards = from_centre / (np.median(from_centre) + 1)
        parks = random.choice(self.stations, max(self.stations // 30, 1), replace=False)
        weights = {
            "home": 0.2 + np.minimum(outwards, 1.2) ** 2,
            "work": 0.08 + np.exp(-2 * outwards**2),
            "leisure": 0.15 + np.exp(-self.metres[parks] / PARK_REACH).sum(axis=0),
            "anywhere": np.ones(self.stations),
        }
        weights = {
            name: (weight * random.lognormal(0, 0.5, self.stations)).astype(np.float32)
            for name, weight in weights.items()
        }
        nearness = np.exp(-self.metres / TRIP_REACH)
        flows = np.stack([np.outer(weights[p.origin], weights[p.destination]) * nearness for p in PURPOSES])
        return flows / flows.sum(axis=(1, 2), keepdims=True)

    @cached_property
    def schedule(self) -> Schedule:
        """The country's days off, with the incidents planted."""
        dates = self.hours.dt.date()
        calendar = country_calendar(COUNTRY, dates[0].year, dates[-1].year)
        day_off = pl.select(calendar.is_day_off(pl.lit(dates))).to_series().to_numpy(writable=True)
        schedule = Schedule(self.hours, day_off, np.ones(len(dates)), [])
        for incident in self.incidents:
            incident.apply(schedule)
        return schedule

    @cached_property
    def purpose_rates(self) -> np.ndarray:
        """Hour by purpose: the expected trips, before any station is shut."""
        day, day_off = day_numbers(self.hours), self.schedule.day_off
        wet = np.minimum(self.weather["precipitation"].to_numpy(), 1.0) ** 0.5
        degrees, clear = self.weather["temperature"].to_numpy() - 12, 0.5 - self.weather["cloud_cover"].to_numpy() / 100
        rates = []
        for p in PURPOSES:
            shape = np.exp(-0.5 * (((np.arange(24) - p.peak_hour + 12) % 24 - 12) / p.spread) ** 2)
            usual = (
                np.where(day_off, p.on_days_off, p.on_weekdays) * (shape / shape.sum())[self.hours.dt.hour().to_numpy()]
            )
            rates.append(usual * np.exp(-p.rain * wet + p.warmth * degrees + p.sun * clear))
        hourly = np.stack(rates, axis=1) * self.random(3).lognormal(0, DAILY_NOISE, day[-1] + 1)[day, None]
        daily = np.bincount(day, hourly.sum(axis=1))
        scale = np.full(len(daily), self.trips_per_day / daily[: self.days].mean())
        if self.daily_totals is not None:
            scale[: self.days] = self.daily_totals / daily[: self.days]
        return hourly * (scale[day] * self.schedule.factor)[:, None]

    def departure_rates(self) -> np.ndarray:
        """Hour by station: the true expected departures."""
        rates = self.purpose_rates @ self.flows.sum(axis=2)
        for hour in np.flatnonzero(self._is_shut.any(axis=1)):
            is_open = ~self._is_shut[hour]
            rates[hour] = self.purpose_rates[hour] @ (self.flows @ is_open) * is_open
        return rates

    @cached_property
    def _is_shut(self) -> np.ndarray:
        """Hour by station."""
        is_shut = np.zeros((len(self.hours), self.stations), bool)
        for hours, stations in self.schedule.closed:
            if unknown := set(stations) - set(self.station_table["station"]):
                raise DockcastError(f"A closure names stations that the world lacks: {some(sorted(unknown))}.")
            is_shut[hours] |= self.station_table["station"].is_in(list(stations)).to_numpy()
        return is_shut

    def weeks(self) -> Iterator[pl.DataFrame]:
        """The trips that people want to make, in order, a week at a time. Times are UTC microseconds."""
        instants, week = self.hours.dt.epoch("us").to_numpy(), day_numbers(self.hours) // 7
        cumulative = self.flows.reshape(len(PURPOSES), -1).cumsum(axis=1, dtype=float)
        for number in range((self.days + 6) // 7):
            random, chosen = self.random(4, number), (week == number) & (instants < self.end)
            pieces = []
            for index, purpose in enumerate(PURPOSES):
                hour = np.repeat(instants[chosen], random.poisson(self.purpose_rates[chosen, index]))
                draws = np.sort(random.uniform(0, cumulative[index, -1], len(hour)))  # sorted, for the cache's sake
                origin, destination = np.divmod(
                    random.permutation(cumulative[index].searchsorted(draws)), self.stations
                )
                start = hour + random.integers(0, HOUR // SECOND, len(hour)) * SECOND
                riding = (
                    (self.metres[origin, destination] + DETOUR)
                    / SPEED
                    * random.lognormal(purpose.casual * 0.7, 0.3, len(hour))
                )
                end = start + 2 * MINUTE + riding.astype(np.int64) * SECOND
                casual = random.random(len(hour)) < purpose.casual
                pieces.append(
                    pl.DataFrame(
                        {"start": start, "end": end, "origin": origin, "destination": destination, "casual": casual}
                    )
                )
            trips = pl.concat(pieces).sort("start", maintain_order=True)
            yield self._without_shut_stations(trips) if self.schedule.closed else trips

    def _without_shut_stations(self, trips: pl.DataFrame) -> pl.DataFrame:
        hour = ((trips["start"] - self.hours.dt.epoch("us")[0]) // HOUR).to_numpy()
        return trips.filter(~self._is_shut[hour, trips["origin"]] & ~self._is_shut[hour, trips["destination"]])
