"""The queue's forecast for some cases, and the named features by which it is corrected.

Features are relative or logarithmic, and none says which station it is, so one network serves them all. A feature is
an array by case, or by case and horizon.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sparse

from dockcast.availability.chances import StockChances, queue_chances
from dockcast.availability.correction import Inputs
from dockcast.availability.days import Pattern
from dockcast.availability.habits import SLOT, SLOTS_A_DAY, SLOTS_AN_HOUR
from dockcast.availability.horizons import LONGEST
from dockcast.availability.recent import FLOOR_HOURS, LOOK_BACK, SIDES, Cases, Pace, Side, sides_of
from dockcast.availability.track import FRESH, STEP, STEPS_AN_HOUR, Track
from dockcast.core.clock import MINUTE

Features = dict[str, np.ndarray]
MEMORIES = ("short", "medium", "long")
CHANGE_MINUTES = (20, 60, 180)
POLLING_HOURS = 12  # over which the feed's rhythm is judged
PLENTY = 12  # a neighbour's bikes, or docks, beyond which more make no difference
NOBODY = 0.05  # added to neighbours' weights, so that a lone station has a mean too
SMALL_RATE, FEW_TRIPS, SMALL_CHANCE = 0.05, 0.3, 1e-4  # keep logarithms finite


@dataclass(frozen=True)
class Forecasts:
    """Cases on a track, with the pattern of their day."""

    track: Track
    pattern: Pattern
    cases: Cases

    @cached_property
    def bikes(self) -> np.ndarray:
        return self.cases.now(self.track.states.bikes).astype(np.int64)

    @cached_property
    def size(self) -> np.ndarray:
        """The working docks."""
        return self.bikes + self.cases.now(self.track.states.docks)

    @cached_property
    def queue(self) -> StockChances:
        """The birth-death chain, at the day's rates as the last hours have scaled them."""
        settings = self.pattern.settings.rates
        system = np.mean([np.dot(settings.system_powers, [pace.system for pace in side]) for side in self._paces], 0)
        own = np.array([np.dot(settings.station_powers, [pace.station for pace in side]) for side in self._paces])
        rates, scale = self.pattern.rates / SLOTS_AN_HOUR, np.exp(system + own)
        return queue_chances(rates, self.cases.station, self.bikes, self.size, self._start, self._ends, scale)

    def inputs(self) -> Inputs:
        """A row for each case and horizon."""
        cases, horizons = self.cases, self.cases.minutes.shape[1]
        past = self._past()
        is_unseen = ~(cases.now(self.track.states.is_open, 1) | cases.now(self.track.states.is_open, STEPS_AN_HOUR))
        by_case, by_horizon = past | self._present(), self._ahead() | self._from_queue()
        shared = np.array(list(by_case.values()), np.float32)
        shared[: len(past), is_unseen] = np.nan
        matrix = np.empty((len(cases.station), horizons, len(by_case) + len(by_horizon)), np.float32)
        matrix[..., : len(by_case)] = shared.T[:, None]
        matrix[..., len(by_case) :] = np.array(list(by_horizon.values()), np.float32).transpose(1, 2, 0)
        names = [*by_case, *by_horizon]
        return Inputs(names, matrix.reshape(-1, len(names)), self.queue, np.repeat(self.bikes, horizons))

    @cached_property
    def _sides(self) -> list[Side]:
        return sides_of(self.track, self.pattern, int(self.cases.origins.max()))

    @cached_property
    def _paces(self) -> list[list[Pace]]:
        half_lives = self.pattern.settings.rates.half_lives
        return [[side.pace(self.cases, self.pattern, hours) for hours in half_lives] for side in self._sides]

    @cached_property
    def _silence(self) -> np.ndarray:
        return np.minimum(self.track.silence, FRESH)

    @cached_property
    def _start(self) -> np.ndarray:
        """The pattern's position at the last poll."""
        return self.pattern.position(self.track.times - self._silence)[self.cases.rows]

    @cached_property
    def _ends(self) -> np.ndarray:
        """Its position at the last poll before each horizon, if polls keep to their minutes of the hour."""
        cases, steps = self.cases, self.cases.minutes * MINUTE / STEP
        earlier = np.arange(1, POLLING_HOURS * STEPS_AN_HOUR + 1)[::-1].reshape(-1, STEPS_AN_HOUR)
        by_phase = self._silence[cases.origins[:, None, None] - earlier].mean(axis=1)
        lag = by_phase[cases.which[:, None], steps.round().astype(int) % STEPS_AN_HOUR]
        span = np.maximum(steps * STEP + self._silence[cases.rows, None] - lag, steps * STEP / 2)
        return self._start[:, None] + np.maximum.accumulate(span, axis=1) / SLOT

    def _past(self) -> Features:
        """How the last day went. It is unknown for a station that has only just been heard."""
        cases, states = self.cases, self.track.states
        features: Features = {}
        for name, side, paces in zip(SIDES, self._sides, self._paces, strict=True):
            for memory, pace in zip(MEMORIES, paces, strict=True):
                features[f"{name}_system_pace_{memory}"] = pace.system
                features[f"{name}_district_pace_{memory}"] = pace.district
                features[f"{name}_station_pace_{memory}"] = pace.station
                features[f"{name}_expected_use_{memory}"] = np.log1p(pace.expected)
            features[f"{name}_just_used"] = np.log1p(paces[0].observed)
            for hours, (lowest, riders) in zip(FLOOR_HOURS, side.floors(cases), strict=True):
                features[f"{name}_floor_{hours}h"] = np.log1p(lowest)
                features[f"{name}_riders_at_floor_{hours}h"] = np.log1p(riders)
                features[f"{name}_near_floor_{hours}h"] = 1 / (1 + cases.now(side.level) - lowest)
            features[f"{name}_lull"], features[f"{name}_riders_in_lull"] = np.log1p(side.lull(cases))
            last_day = cases.memory(np.inf) / LOOK_BACK
            features[f"{name}_none_last_day"] = np.sqrt(cases.own(last_day @ ((side.level == 0) & side.is_open)))
        for minutes in CHANGE_MINUTES:
            steps = minutes * MINUTE // STEP
            change = (self.bikes - cases.now(states.bikes, steps)) * cases.now(states.is_open, steps)
            features[f"change_{minutes}m"] = _signed_log(change)
        sampled = cases.origins[:, None] - np.arange(0, LOOK_BACK + 1, STEPS_AN_HOUR)
        largest = (states.bikes[sampled] + states.docks[sampled]).max(axis=1)
        features["docks_lost"] = np.log1p(cases.own(largest) - self.size)
        return features

    def _present(self) -> Features:
        """The station and its neighbours at the origin."""
        cases, states, pattern = self.cases, self.track.states, self.pattern
        next_door, district = pattern.neighbours.next_door, pattern.neighbours.district
        is_open, slots = states.is_open[cases.origins], pattern.index(pattern.position(self.track.times[cases.origins]))

        def mean_of(links: sparse.csr_array, values: np.ndarray) -> np.ndarray:
            total, weight = ((links @ part.T.astype(np.float32)).T for part in (values * is_open, is_open))
            return cases.own(total) / (cases.own(weight) + NOBODY)

        features: Features = {}
        for name, side, none_lately in zip(
            SIDES, self._sides, (pattern.lately.empty, pattern.lately.full), strict=True
        ):
            level, everywhere = cases.now(side.level), side.level[cases.origins]
            features[name], features[f"{name}_none"], features[f"{name}_one"] = np.log1p(level), level == 0, level == 1
            features[f"{name}_none_lately_now"] = np.sqrt(cases.own(none_lately[slots]))
            features[f"{name}_none_next_door"] = mean_of(next_door, everywhere == 0)
            features[f"{name}_next_door"] = mean_of(next_door, np.sqrt(everywhere.clip(0, PLENTY)))
            features[f"{name}_in_district"] = mean_of(district, np.sqrt(everywhere.clip(0, PLENTY)))
        above_usual = states.bikes[cases.origins] - pattern.usual.bikes[slots]
        return features | {
            "size": np.log(self.size),
            "fill": self.bikes / self.size,
            "broken_bikes": np.log1p(cases.now(states.broken)),
            "ebike_share": np.minimum(cases.now(states.ebikes) / (self.bikes + 0.5), 1),
            "quiet": np.log1p(cases.now(states.quiet)),
            "feed_silence": self._silence[cases.rows] / STEP,
            "day_off": (pattern.slots[slots] >= SLOTS_A_DAY)[cases.which],
            "above_usual": _signed_log(cases.own(above_usual)),
            "above_lately": _signed_log(self.bikes - cases.own(pattern.lately.bikes[slots])),
            "district_above_usual": _signed_log(mean_of(district, above_usual)),
            "density": np.log(next_door.sum(axis=1) + NOBODY)[cases.station],
        }

    def _ahead(self) -> Features:
        """What is expected from the origin to each horizon."""
        pattern, usual, lately = self.pattern, self.pattern.usual, self.pattern.lately
        station, stations = self.cases.station[:, None], pattern.rates.shape[2]
        positions = (self._start[:, None], self._ends)
        first, last = (pattern.index(position) * stations + station for position in positions)
        first_part, last_part = ((position % 1).astype(np.float32) for position in positions)

        def total(rates: np.ndarray) -> np.ndarray:
            before = np.cumsum(rates, axis=0) - rates
            so_far = before.take(last) + rates.take(last) * last_part
            return (so_far - before.take(first) - rates.take(first) * first_part) / SLOTS_AN_HOUR

        def trips(rates: np.ndarray) -> np.ndarray:
            return np.maximum(total(rates), 0)

        hours = np.minimum((self._ends - self._start[:, None]) / SLOTS_AN_HOUR, LONGEST / 60).astype(np.float32)
        midway = pattern.slots[pattern.index((self._ends + self._start[:, None]) / 2)]
        angle = (2 * np.pi / SLOTS_A_DAY * midway).astype(np.float32)
        features = {"horizon": np.log(hours), "nearness": 1 / (1 + STEPS_AN_HOUR * hours)}
        for turns in (1, 2):
            features[f"clock_sine_{turns}"] = np.sin(turns * angle)
            features[f"clock_cosine_{turns}"] = np.cos(turns * angle)
        minute_hand = (2 * np.pi / SLOTS_AN_HOUR * self._ends).astype(np.float32)  # for vans that keep to a timetable
        features["minute_sine"], features["minute_cosine"] = np.sin(minute_hand), np.cos(minute_hand)
        expected = [trips(rates) for rates in pattern.rates]
        for side, name in enumerate(("pickups", "returns")):
            features[name] = np.log(expected[side] + SMALL_RATE)
            features[f"{name}_then"] = np.log(pattern.rates[side].take(last) + SMALL_RATE)
            for when, habit in (("usually", usual), ("lately", lately)):
                ratio = (trips(getattr(habit, name)) + FEW_TRIPS) / (expected[side] + FEW_TRIPS)
                features[f"{name}_{when}"] = np.log(ratio)
        for when, habit in (("usually", usual), ("lately", lately)):
            features[f"empty_{when}"] = np.sqrt(habit.empty.take(last))
            features[f"full_{when}"] = np.sqrt(habit.full.take(last))
            features[f"change_{when}"] = _signed_log(habit.bikes.take(last) - habit.bikes.take(first))
        district = pattern.neighbours.district
        inflow = (district @ (pattern.rates[1] - pattern.rates[0]).T).T / (district.sum(axis=1) + NOBODY)
        return features | {
            "inflow": (expected[1] - expected[0]) / np.sqrt(expected[0] + expected[1] + FEW_TRIPS),
            "district_inflow": _signed_log(total(np.ascontiguousarray(inflow))),
            "bikes_usually": np.log1p(usual.bikes.take(last)),
            "vans_usually_leave": np.sqrt(trips(usual.jumps_up)),
            "vans_usually_take": np.sqrt(trips(usual.jumps_down)),
        }

    def _from_queue(self) -> Features:
        shape, (mean, deviation) = self.cases.minutes.shape, self.queue.moments
        features = {"queue_change": _signed_log(mean.reshape(shape) - self.bikes[:, None])}
        features["queue_spread"] = np.log(deviation.reshape(shape) + FEW_TRIPS)
        for name, chance in (("empty", self.queue.empty), ("full", self.queue.full)):
            chance = chance.reshape(shape).clip(SMALL_CHANCE, 1 - SMALL_CHANCE)
            features[f"queue_{name}"], features[f"queue_{name}_log_odds"] = chance, np.log(chance / (1 - chance))
        return features


def _signed_log(values: np.ndarray) -> np.ndarray:
    values = values.astype(np.float32)
    return np.copysign(np.log1p(np.abs(values)), values)
