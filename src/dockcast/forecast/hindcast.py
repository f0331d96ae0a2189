"""Rates for days that a model has already learnt, for other models to train on."""

import numpy as np

from dockcast.core.clock import HOUR
from dockcast.forecast.days import whole_days
from dockcast.forecast.model import outages_after
from dockcast.forecast.outages import Outages
from dockcast.forecast.present import Present
from dockcast.forecast.profiles import Profiles
from dockcast.forecast.recording import Recorder

WARM_UP_DAYS = 28


def past_rates(present: Present, days: int) -> tuple[int, np.ndarray]:
    """See `FittedForecaster.past_rates`. The profiles are learnt again, from a few weeks before the first day."""
    model, history, covariates = present.model, present.history, present.known.covariates
    stop = min(history.hour_number(model.learnt_until), len(history.panel.hours))
    replayed = whole_days(history, 0, stop)[-days - WARM_UP_DAYS :]
    first = replayed[-days:][0]
    rows = covariates.rows(np.arange(first.since_1970[0] - 1, replayed[-1].since_1970[-1] + 1))
    trips = model.system.expected(covariates, model.system.measures, int(rows[1]))[rows.clip(0)]
    totals = present.by_direction(model.system.both_directions(trips, present.totals.slots[rows[1:]]))

    profiles = Profiles.empty(model.profiles.stations, model.settings.profile)
    recorder, outages, rates = Recorder.of(history, profiles), Outages.empty(model.settings.outages), []
    for day in replayed:
        recorded = recorder.recorded(day, history.panel.observed[day.hours])
        if day.number >= first.number:
            made, shares = totals[:, day.hours - first.hours[0]], profiles.shares(day, recorded.events)
            rates.append(outages.wanted(day, made, shares, profiles.settings.least_served))
        profiles.learn(recorded, profiles.compare(recorded))
        outages = outages_after(outages, recorded)
    return history.panel.start + int(first.hours[0]) * HOUR, recorder.scatter(np.concatenate(rates, axis=1))[..., :-1]
