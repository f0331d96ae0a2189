"""The simple forecasts that the model is scored beside."""

from typing import NamedTuple, Self

import numpy as np

from dockcast.availability.chances import StockChances, queue_chances
from dockcast.availability.features import Forecasts
from dockcast.availability.habits import SLOTS_AN_HOUR, Sums
from dockcast.availability.track import STEPS_AN_HOUR


class Prediction(NamedTuple):
    """By case and horizon, flat: the mean stock, and the chances of empty and of full."""

    bikes: np.ndarray
    p_empty: np.ndarray
    p_full: np.ndarray

    @classmethod
    def of(cls, chances: StockChances) -> Self:
        return cls(chances.moments[0], chances.empty, chances.full)


def baselines(forecasts: Forecasts) -> dict[str, Prediction]:
    """From status alone, by station, hour and kind of day, with the habits' half-life.

    - `no-change`: the stock stays as it is.
    - `usual`: the mean stock at that hour, and how often it was empty and full.
    - `queue`: the birth-death chain of Gast et al. (2015). Its rates are the falls and rises of up to five bikes, over
      the time that the station could serve.
    """
    pattern, cases, bikes, size = forecasts.pattern, forecasts.cases, forecasts.bikes, forecasts.size
    by_slot = pattern.habits.lasting
    by_hour = by_slot.reshape(len(by_slot), -1, SLOTS_AN_HOUR, by_slot.shape[-1]).sum(axis=2)
    sums = Sums(*by_hour[:, pattern.slots[::SLOTS_AN_HOUR] // SLOTS_AN_HOUR])
    start = pattern.position(forecasts.track.times[cases.rows]) / SLOTS_AN_HOUR
    ends = start[:, None] + cases.minutes / 60

    unchanged = [np.repeat(values, ends.shape[1]).astype(np.float32) for values in (bikes, bikes == 0, bikes == size)]
    cells = ends.astype(int), cases.station[:, None]
    steps = sums.steps[cells].ravel()
    usual = [
        np.where(steps > 0, values[cells].ravel() / np.maximum(steps, 1e-9), otherwise)
        for values, otherwise in zip((sums.bikes, sums.empty, sums.full), unchanged, strict=True)
    ]
    serving = np.array([sums.steps - sums.empty, sums.steps - sums.full]) + 1  # a step more, for one that never could
    rates = STEPS_AN_HOUR * np.array([sums.falls, sums.rises]) / serving
    queue = queue_chances(rates, cases.station, bikes, size, start, ends)
    return {"queue": Prediction.of(queue), "usual": Prediction(*usual), "no-change": Prediction(*unchanged)}
