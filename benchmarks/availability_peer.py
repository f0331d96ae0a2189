"""The LightGBM peer for availability: what an analyst would build from status alone.

Three models (empty, full, change in bikes) of 150 trees and 63 leaves, on 150,000 origins of a 10-minute grid. They
see stock, docks, recent changes, the stock a day and a week before, the clock, the horizon, the station, and its usual
stock and failures at that hour, with a half-life of 25 days. The peer reads the grid with dockcast's own reader, so
reading costs both the same.

    python benchmarks/availability_peer.py CITY FIRST_DAY DAYS FORECASTS.parquet [HORIZONS_AN_ORIGIN]
"""

import sys
from datetime import date, timedelta

import lightgbm
import numpy as np
import polars as pl

from dockcast import City
from dockcast.availability.track import STEP, Track
from dockcast.city.polling import history_period
from dockcast.core.clock import DAY, MINUTE, midnight, moment_at, zoned
from dockcast.core.parallel import cores

MINUTES = np.array([30, 60, 120, 180])
ORIGINS = 150_000
HALF_LIFE_DAYS = 25
A_DAY = DAY // STEP
SETTINGS = {"num_leaves": 63, "learning_rate": 0.06, "min_data_in_leaf": 100, "lambda_l2": 10, "verbose": -1}


class Peer:
    def __init__(self, city, first_day, days):
        zone = city.timezone
        start = midnight(moment_at(history_period(city)[0], zone).date(), zone)
        self.track = Track.read(city, start, midnight(first_day + timedelta(days + 1), zone))
        self.split = np.searchsorted(self.track.times, midnight(first_day, zone))
        self.end = np.searchsorted(self.track.times, midnight(first_day + timedelta(days), zone))
        self.clock = zoned(self.track.times, zone)
        self.hour = self.clock.dt.hour().to_numpy() + self.clock.dt.minute().to_numpy() / 60
        self.weekday = self.clock.dt.weekday().to_numpy()
        self.slot = (self.weekday > 5) * 24 + self.hour.astype(int)
        states = self.track.states
        self.stock = np.where(states.is_open, states.bikes, np.float32(np.nan))
        self.day = (self.clock.dt.date() - self.clock[0].date()).dt.total_days().to_numpy()
        self.usual = np.stack(list(self.usual_by_day(states)), axis=1)

    def usual_by_day(self, states):
        """Stock and failures by slot and station, from earlier days alone: a day's own would give the answer away."""
        sums = np.zeros((4, 48, self.stock.shape[1]), np.float32)
        for day in range(self.day[-1] + 1):
            yield sums[1:] / np.where(sums[0] > 0, sums[0], np.float32(np.nan))
            rows = np.flatnonzero(self.day == day)
            bikes, is_open = states.bikes[rows], states.is_open[rows]
            seen = np.array([is_open, bikes, bikes == 0, states.docks[rows] == 0], np.float32) * is_open
            sums = sums * 0.5 ** (1 / HALF_LIFE_DAYS) + (self.slot[rows] == np.arange(48)[:, None]) @ seen

    def features(self, rows, stations, steps):
        def stock(at):
            return np.where(at >= 0, self.stock[at.clip(0), stations], np.nan)

        later, bikes, day = rows + steps, stock(rows), self.day[rows]
        return np.column_stack(
            [
                stations,
                bikes,
                self.track.states.docks[rows, stations],
                *(bikes - stock(rows - back) for back in (1, 3, 6, 18)),
                *(stock(at - back) for back in (A_DAY, 7 * A_DAY) for at in (rows, later)),
                self.hour[rows],
                self.weekday[rows],
                steps,
                *(usual[day, self.slot[later], stations] for usual in self.usual),
                self.usual[0][day, self.slot[later], stations] - self.usual[0][day, self.slot[rows], stations],
            ]
        ).astype(np.float32)

    def cases(self, rows):
        """The rows and stations at which a station is open."""
        which, stations = np.nonzero(self.track.is_known(rows[:, None], np.arange(self.stock.shape[1])))
        return rows[which], stations

    def fit(self, horizons):
        random, all_steps = np.random.default_rng(0), MINUTES * MINUTE // STEP
        rows, stations = self.cases(np.arange(self.split - all_steps.max()))
        drawn = random.choice(len(rows), min(ORIGINS, len(rows)), replace=False)
        steps = random.permuted(np.tile(all_steps, (len(drawn), 1)), axis=1)[:, :horizons].ravel()
        rows, stations = np.repeat(rows[drawn], horizons), np.repeat(stations[drawn], horizons)
        known = self.track.is_known(rows + steps, stations)
        rows, stations, steps = rows[known], stations[known], steps[known]
        bikes, docks = (values[rows + steps, stations] for values in self.track.states[:2])
        targets = [("binary", bikes == 0), ("binary", docks == 0), ("l2", bikes - self.stock[rows, stations])]
        data = lightgbm.Dataset(self.features(rows, stations, steps), params={"verbose": -1})
        self.models = [
            lightgbm.train(SETTINGS | {"objective": loss, "num_threads": cores()}, data.set_label(target), 150)
            for loss, target in targets
        ]

    def forecasts(self, labels):
        origins = np.arange(self.split, self.end)
        rows, stations = self.cases(origins[np.isin(self.hour[origins], range(6, 22))])
        minutes = np.tile(MINUTES, len(rows))
        rows, stations = np.repeat(rows, len(MINUTES)), np.repeat(stations, len(MINUTES))
        features = self.features(rows, stations, minutes * MINUTE // STEP)
        empty, full, change = (model.predict(features, num_threads=cores()) for model in self.models)
        return pl.DataFrame(
            {"station": labels.gather(stations), "origin": self.clock.gather(rows), "minutes": minutes}
            | {"bikes": self.stock[rows, stations] + change, "p_empty": empty, "p_full": full}
        )


def main(path, first_day, days, output, horizons=4):
    city = City(path).snapshot()
    peer = Peer(city, date.fromisoformat(first_day), int(days))
    peer.fit(int(horizons))
    peer.forecasts(city.labels).write_parquet(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
