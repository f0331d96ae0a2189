"""What each station usually does at each time of day, learnt from its status one day at a time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from dockcast.availability.settings import HabitSettings
from dockcast.availability.track import STEPS_AN_HOUR, States
from dockcast.core.clock import HOUR
from dockcast.core.compiled import compiled

SLOTS_AN_HOUR = 2
SLOT = HOUR // SLOTS_AN_HOUR
SLOTS_A_DAY = 24 * SLOTS_AN_HOUR
SLOTS = 2 * SLOTS_A_DAY  # a working day's, then a day off's


class Sums(NamedTuple):
    """Arrays of slot by station, over the steps of a track that start in each slot and are open at both ends.

    Attributes:
        steps: How many there were.
        bikes: The stock at their starts.
        empty: How many started without a bike.
        full: How many started without a dock.
        falls: As in `States`.
        rises: As in `States`.
        jumps_up: The bikes that came in jumps.
        jumps_down: Those that left in jumps.
    """

    steps: np.ndarray
    bikes: np.ndarray
    empty: np.ndarray
    full: np.ndarray
    falls: np.ndarray
    rises: np.ndarray
    jumps_up: np.ndarray
    jumps_down: np.ndarray


@dataclass(frozen=True)
class Habits:
    """Exponentially weighted `Sums`, stacked. Nothing changes them: learning a day makes new ones.

    Attributes:
        settings: The half-lives and priors.
        lasting: With the long half-life.
        recent: With the short one.
        days: How many days' worth of status they hold, unweighted.
    """

    settings: HabitSettings
    lasting: np.ndarray
    recent: np.ndarray
    days: float = 0.0

    @classmethod
    def blank(cls, stations: int, settings: HabitSettings) -> Self:
        sums = np.zeros((len(Sums._fields), SLOTS, stations), np.float32)
        return cls(settings, sums, sums)

    def after(self, states: States, slots: np.ndarray) -> Self:
        """With one more day. `slots` are those of the states' times. A day without status ages nothing."""
        if not (share := float(states.is_open[1:].any(axis=1).sum()) / (24 * STEPS_AN_HOUR)):
            return self
        day, settings = np.zeros_like(self.lasting), self.settings
        _add_steps(states, slots, Sums(*day))
        lasting = self.lasting * np.float32(0.5 ** (share / settings.half_life)) + day
        recent = self.recent * np.float32(0.5 ** (share / settings.recent_half_life)) + day
        return replace(self, lasting=lasting, recent=recent, days=self.days + share)

    def for_stations(self, numbers: np.ndarray) -> Self:
        """For other stations, given each one's number here, or -1 if it is new."""
        lasting, recent = (sums.take(numbers, axis=-1) * (numbers >= 0) for sums in (self.lasting, self.recent))
        return replace(self, lasting=lasting, recent=recent)

    @cached_property
    def days_seen(self) -> np.ndarray:
        """By station, the weighted days for which it was open."""
        return Sums(*self.lasting).steps.sum(axis=0) / (24 * STEPS_AN_HOUR)


class Usual(NamedTuple):
    """Arrays of slot by station. Rates are an hour, of the time that the station could serve."""

    pickups: np.ndarray
    returns: np.ndarray
    bikes: np.ndarray
    empty: np.ndarray
    full: np.ndarray
    jumps_up: np.ndarray
    jumps_down: np.ndarray

    @classmethod
    def of(cls, sums: np.ndarray, slots: np.ndarray, settings: HabitSettings, other_kind: float) -> Self:
        """At these slots. Each borrows from its neighbours in time, and `other_kind` from the other kind of day."""
        apart = np.abs(slots[:, None] - np.arange(SLOTS)) % SLOTS_A_DAY
        hours = np.minimum(apart, SLOTS_A_DAY - apart) / SLOTS_AN_HOUR
        is_same_kind = slots[:, None] // SLOTS_A_DAY == np.arange(SLOTS) // SLOTS_A_DAY
        weights = np.exp(-hours / settings.smoothing_hours) * np.where(is_same_kind, 1, other_kind)
        near, whole = Sums(*(weights.astype(np.float32) @ sums)), Sums(*sums.sum(axis=1))
        steps = near.steps + np.float32(1e-3)
        return cls(
            _rate(near.falls, near.steps - near.empty, whole.falls, whole.steps - whole.empty, settings),
            _rate(near.rises, near.steps - near.full, whole.rises, whole.steps - whole.full, settings),
            near.bikes / steps,
            near.empty / steps,
            near.full / steps,
            STEPS_AN_HOUR * near.jumps_up / steps,
            STEPS_AN_HOUR * near.jumps_down / steps,
        )


def _rate(
    bikes: np.ndarray, steps: np.ndarray, all_bikes: np.ndarray, all_steps: np.ndarray, settings: HabitSettings
) -> np.ndarray:
    """Bikes an hour, with gamma priors: the slot's around the station's own level times the system's daily shape."""
    prior = np.float32(settings.prior_bikes)
    system = (all_bikes.sum() + prior) / (all_steps.sum() + prior * STEPS_AN_HOUR / settings.uninformed_rate)
    level = (all_bikes + prior) / (all_steps + prior / system)
    shape = (bikes.sum(axis=1) + prior) / (steps @ level + prior)
    expected = shape[:, None] * level
    return STEPS_AN_HOUR * expected * (bikes + prior) / (expected * steps + prior)


@compiled
def _add_steps(states: States, slots: np.ndarray, sums: Sums) -> None:
    bikes, docks, is_open, falls, rises, jumps = (
        states.bikes,
        states.docks,
        states.is_open,
        states.falls,
        states.rises,
        states.jumps,
    )
    for row in range(len(bikes) - 1):
        slot = slots[row]
        for station in range(bikes.shape[1]):
            if is_open[row, station] and is_open[row + 1, station]:
                sums.steps[slot, station] += 1
                sums.bikes[slot, station] += bikes[row, station]
                sums.empty[slot, station] += bikes[row, station] == 0
                sums.full[slot, station] += docks[row, station] == 0
                sums.falls[slot, station] += falls[row + 1, station]
                sums.rises[slot, station] += rises[row + 1, station]
                sums.jumps_up[slot, station] += max(jumps[row + 1, station], 0)
                sums.jumps_down[slot, station] += max(-jumps[row + 1, station], 0)
