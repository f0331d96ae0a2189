"""Each station's usual share of the system's trips, learnt a day at a time from earlier days alone.

Arrays end with the axes direction, clock hour and station.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
import scipy.sparse as sparse

from dockcast.forecast.days import Day
from dockcast.forecast.settings import ProfileSettings
from dockcast.forecast.smoothing import links_to, most_similar, nearest, pooled, shrunk_ratio, with_adjacent_hours
from dockcast.graph.zones import points_of

KINDS = 2  # working days and days off
SLOTS = {"all": 1, "kind": KINDS, "weekday": 7}


@dataclass(frozen=True)
class Recorded:
    """What the files say of some hours of one day.

    Attributes:
        day: The hours.
        counts: Trips made; 0 where unknown.
        is_known: Whether the count is known.
        usable: The share of each hour in which a trip could have been made and recorded.
        events: By hour and station, whether an event is on. None if there is none.
    """

    day: Day
    counts: np.ndarray
    is_known: np.ndarray
    usable: np.ndarray
    events: np.ndarray | None


@dataclass(frozen=True)
class Comparison:
    """Recorded hours beside what the profiles expected of them, given the system's true totals.

    Attributes:
        hours: Hours since 1970.
        totals: By direction and hour, the system's trips wanted. NaN where unknown.
        made: Its trips made, with an allowance for stations whose counts are unknown.
        observed: Trips made at the stations that were known.
        expected: Trips expected there, in the usable part of each hour.
    """

    hours: np.ndarray
    totals: np.ndarray
    made: np.ndarray
    observed: np.ndarray
    expected: np.ndarray


@dataclass
class Sums:
    """Exponentially weighted sums for each station. Where a first axis has two entries, they make a ratio."""

    trips: np.ndarray  # by kind of day
    exposure: np.ndarray  # the system's trips while the station could serve, by kind of day
    elasticity: np.ndarray  # the score and the information for the slope of log share on busyness, by kind of day
    volatility: np.ndarray  # squared errors, and what Poisson noise alone would give
    at_events: np.ndarray  # observed and expected; never forgotten, as events are rare
    silence: np.ndarray  # trips expected since the last one
    activity: np.ndarray  # trips on each of the latest days with data
    started: np.ndarray  # whether it has had a trip, or is known to be open


@dataclass
class Profiles:
    """A station with little history leans on its neighbours. Only `learn` changes the profiles.

    They hold no station that opens after the days they are made for, so that a later opening cannot even change the
    rounding of an earlier forecast.
    """

    settings: ProfileSettings
    stations: pl.DataFrame  # station, latitude, longitude
    sums: Sums
    tallies: dict[str, np.ndarray]  # observed and expected, by the days that count
    usual_totals: np.ndarray  # sums and their weights, by kind of day, direction and hour
    neighbours: np.ndarray
    peers: np.ndarray
    recent: list[Comparison]
    days_learnt: int = 0
    last_day: int = -1

    @classmethod
    def empty(cls, stations: pl.DataFrame, settings: ProfileSettings) -> Self:
        """Profiles that have learnt nothing."""

        def zeros(*shape: int) -> np.ndarray:
            return np.zeros((*shape, stations.height), np.float32)

        sums = Sums(
            trips=zeros(KINDS, 2, 24),
            exposure=zeros(KINDS, 2, 24),
            elasticity=zeros(2, KINDS, 2, 24),
            volatility=zeros(2, 2, 1),
            at_events=zeros(2, 2, 1),
            silence=zeros(),
            activity=zeros(0),
            started=zeros().astype(bool),
        )
        tallies = {
            name: zeros(2, SLOTS[tally.days], 2, 24 if tally.by_hour else 1) for name, tally in settings.tallies.items()
        }
        nobody, totals = np.zeros((stations.height, 0), int), np.zeros((2, KINDS, 2, 24), np.float32)
        return cls(settings, stations, sums, tallies, totals, nobody, nobody, [])

    def with_stations(self, added: pl.DataFrame) -> Self:
        """A copy that can learn without changing this one, with further stations after its own."""

        def widened(values: np.ndarray) -> np.ndarray:
            return np.concatenate([values, np.zeros((*values.shape[:-1], added.height), values.dtype)], axis=-1)

        def unlinked(others: np.ndarray) -> np.ndarray:
            return np.vstack([others, np.full((added.height, others.shape[1]), -1)])

        recent = self.recent
        if added.height:
            recent = [replace(day, observed=widened(day.observed), expected=widened(day.expected)) for day in recent]
        return replace(
            self,
            stations=pl.concat([self.stations, added]),
            sums=Sums(**{item.name: widened(getattr(self.sums, item.name)) for item in fields(Sums)}),
            tallies={name: widened(tally) for name, tally in self.tallies.items()},
            usual_totals=self.usual_totals.copy(),
            neighbours=unlinked(self.neighbours),
            peers=unlinked(self.peers),
            recent=list(recent),
        )

    def opened(self, at_work: np.ndarray, renting: np.ndarray) -> Self:
        """The profiles once some stations are known to be `at_work` anew, and others merely to be `renting`."""
        is_idle = renting & ~self.sums.started
        silence = np.where(is_idle, np.float32(self.settings.idle_silence), self.sums.silence) * ~at_work
        sums = replace(self.sums, started=self.sums.started | at_work | renting, silence=silence)
        if (sums.started == self.sums.started).all() and (sums.silence == self.sums.silence).all():
            return self
        return replace(self, sums=sums, neighbours=self._neighbours_among(sums.started))

    def _neighbours_among(self, started: np.ndarray) -> np.ndarray:
        if (started == self.sums.started).all():
            return self.neighbours
        return nearest(points_of(self.stations), started, self.settings.neighbours)

    @cached_property
    def neighbour_links(self) -> sparse.csr_array:
        return links_to(self.neighbours)

    @cached_property
    def peer_links(self) -> sparse.csr_array:
        return links_to(self.peers)

    @cached_property
    def _long_run(self) -> dict[int, np.ndarray]:
        return {}

    def long_run(self, kind: int) -> np.ndarray:
        """The long-run share on a kind of day, narrowed step by step from the area's to the station's at the hour."""
        if kind not in self._long_run:
            sums, prior = self.sums, self.settings
            trips, exposure = sums.trips[kind], sums.exposure[kind]
            all_trips, all_exposure = (values.sum(axis=(0, 2))[:, None] for values in (sums.trips, sums.exposure))

            def in_area(values: np.ndarray) -> np.ndarray:
                return pooled(self.neighbour_links, values)

            def all_day(values: np.ndarray) -> np.ndarray:
                return values.sum(axis=1, keepdims=True)

            even = np.float32(1 / max(sums.started.sum(), 1))
            share = even * shrunk_ratio(in_area(all_trips), in_area(all_exposure) * even, prior.area_prior)
            share = share * shrunk_ratio(all_trips, all_exposure * share, prior.station_prior)
            for summed, strength in (
                (in_area, prior.area_hour_prior),
                (all_day, prior.kind_prior),
                (with_adjacent_hours, prior.near_hours_prior),
                (np.asarray, prior.hour_prior),
            ):
                share = share * shrunk_ratio(summed(trips), summed(exposure * share), strength)
            self._long_run[kind] = share * sums.started
        return self._long_run[kind]

    def shares(self, day: Day, events: np.ndarray | None, *, recent: bool = True) -> np.ndarray:
        """A first guess at the day's shares, which add up to 1 at each hour. With `recent`, silent stations fade."""
        share = self.long_run(day.kind)[:, day.clock]
        if recent:
            share = share / (1 + self.sums.silence / np.float32(self.settings.silence_halves_share))
        if events is not None:
            (observed, expected), prior = self.sums.at_events, self.settings.event_prior
            anywhere = shrunk_ratio(observed.sum(axis=-1, keepdims=True), expected.sum(axis=-1, keepdims=True), prior)
            share = np.where(events, share * anywhere * shrunk_ratio(observed, expected * anywhere, prior), share)
        return share / np.maximum(share.sum(axis=-1, keepdims=True), 1e-12)

    def tally(self, name: str, day: Day) -> np.ndarray:
        """Observed and expected trips on the earlier days that count for this one."""
        slot = {"all": 0, "kind": day.kind, "weekday": day.weekday}[self.settings.tallies[name].days]
        return self.tallies[name][:, slot]

    def busyness(self, day: Day, totals: np.ndarray) -> np.ndarray:
        """The logarithm of the system's trips over those usual for the hour; 0 where nothing is usual yet."""
        sums, weights = self.usual_totals[:, day.kind][..., day.clock]
        usual = np.where(weights > 0, sums / np.maximum(weights, 1e-30), totals)
        return np.log(shrunk_ratio(totals, usual, self.settings.busyness_prior)).astype(np.float32)[..., None]

    def evidence(self, day: Day) -> np.ndarray:
        """The trips that each share rests on."""
        return with_adjacent_hours(self.sums.trips[day.kind])[:, day.clock]

    def compare(self, recorded: Recorded) -> Comparison:
        """Set recorded hours against the profiles. Totals include the trips that empty and full stations hid."""
        shares, has_data = self.shares(recorded.day, recorded.events), recorded.is_known.any(axis=-1)

        def scaled_up(covered: np.ndarray) -> np.ndarray:
            seen = (shares * covered).sum(axis=-1) if self.sums.started.any() else np.float32(1)
            return recorded.counts.sum(axis=-1) / np.maximum(seen, self.settings.least_served)

        wanted = scaled_up(recorded.usable)
        return Comparison(
            hours=recorded.day.since_1970,
            totals=np.where(has_data, wanted, np.nan),
            made=np.where(has_data, scaled_up(recorded.is_known), np.nan),
            observed=recorded.counts * self.sums.started,
            expected=shares * recorded.usable * wanted[..., None],
        )

    def learn(self, recorded: Recorded, comparison: Comparison) -> None:
        """Take in a whole day, with what `compare` made of it. Nothing is forgotten over a gap."""
        if not recorded.usable.any():
            return
        day, counts, sums, settings = recorded.day, recorded.counts, self.sums, self.settings
        totals, activity = np.nan_to_num(comparison.totals), counts.sum(axis=(0, 1))
        if (is_first_day := (activity > 0) & ~sums.started).any():
            self.neighbours = self._neighbours_among(sums.started | is_first_day)
            sums.started = sums.started | is_first_day
            self._forget("_long_run", "neighbour_links")
        exposure = totals[..., None] * recorded.usable
        if_usable = self.long_run(day.kind)[:, day.clock] * totals[..., None]
        expected = if_usable * recorded.usable
        is_absent = ~recorded.is_known.any(axis=(0, 1))  # from a whole day's files or feed: as good as closed
        missed = np.where(is_absent, if_usable, expected).sum(axis=(0, 1))
        sums.silence = np.where(activity > 0, 0, sums.silence + missed)

        teaches = np.broadcast_to(sums.started & (sums.silence < settings.closed_after), counts.shape).copy()
        teaches[..., is_first_day] &= counts[..., is_first_day].sum(axis=0).cumsum(axis=0) > 0  # from its first trip
        if recorded.events is not None:
            sums.at_events += np.stack([counts, expected]).sum(axis=2, keepdims=True, where=recorded.events & teaches)
            teaches &= ~recorded.events
        self._add(day, counts * teaches, expected * teaches, exposure * teaches, self.busyness(day, totals))

        is_known = recorded.usable.any(axis=-1)
        self.usual_totals *= 0.5 ** (1 / settings.usual_totals_half_life)
        self.usual_totals[:, day.kind][..., day.clock] += np.stack([totals * is_known, is_known])
        if is_known.any(axis=0).mean() >= 0.5:
            sums.activity = np.vstack([sums.activity, activity])[-settings.activity_days :]
        self.recent = [*self.recent, comparison][-settings.days_kept :]
        self.days_learnt, self.last_day = self.days_learnt + 1, day.number
        self._forget("_long_run")
        if self.days_learnt % settings.peers_every == 0 or self.days_learnt < settings.peers_every // 2:
            self._choose_peers()

    def _add(
        self, day: Day, observed: np.ndarray, expected: np.ndarray, exposure: np.ndarray, busyness: np.ndarray
    ) -> None:
        sums, error = self.sums, observed - expected
        hourly = day.by_clock_hour(np.stack([observed, expected]))
        daily = hourly.sum(axis=2, keepdims=True)
        for name, tally in self.settings.tallies.items():
            self.tallies[name] *= 0.5 ** (1 / tally.half_life)
            self.tally(name, day)[:] += hourly if tally.by_hour else daily
        for values in (sums.trips, sums.exposure, sums.elasticity):
            values *= 0.5 ** (1 / self.settings.half_life)
        sums.trips[day.kind] += hourly[0]
        sums.exposure[day.kind] += day.by_clock_hour(exposure)
        sums.elasticity[:, day.kind] += day.by_clock_hour(np.stack([error * busyness, expected * busyness**2]))
        sums.volatility *= 0.5 ** (1 / self.settings.volatility_half_life)
        sums.volatility += (np.stack([error**2, expected]) / (expected + 1)).sum(axis=2, keepdims=True)

    def _choose_peers(self) -> None:
        week = np.stack([self.long_run(kind) * self.usual_totals[0, kind][..., None] for kind in range(KINDS)])
        started = self.sums.started
        self.peers = most_similar(week, started, min(self.settings.peers, int(started.sum()) // 5))
        self._forget("peer_links")

    def _forget(self, *cached: str) -> None:
        for name in cached:
            self.__dict__.pop(name, None)
