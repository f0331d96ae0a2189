"""The named features from which a station's share is corrected.

Each broadcasts to direction by hour by station. All but the `context` are logarithms of ratios, or signed scores, so
that 0 means "as usual" and a linear model can use them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dockcast.forecast.days import Day
from dockcast.forecast.profiles import Comparison, Profiles
from dockcast.forecast.settings import CorrectionSettings
from dockcast.forecast.smoothing import pooled, shrunk_ratio, with_adjacent_hours

Named = dict[str, np.ndarray]
NEGLIGIBLE = 1e-4  # smaller weights become 0, as subnormal numbers are slow
TINY_SHARE = 1e-9  # keeps logarithms finite at stations that have not started


@dataclass(frozen=True)
class Features:
    """One day's features.

    Attributes:
        lasting: What holds of a station week after week, and how it responds to a busy system.
        recent: How the last days and hours differed from that.
        context: What only trees can use, to tell when the others matter.
    """

    lasting: Named
    recent: Named
    context: Named

    def without_recent(self) -> "Features":
        """As if the last days and hours had been just as usual."""
        return Features(self.lasting, dict.fromkeys(self.recent, np.zeros((), np.float32)), self.context)

    def matrix(self, names: Sequence[str], shape: tuple[int, ...], cells: np.ndarray | None = None) -> np.ndarray:
        """A column for each name, and a row for each cell of `shape`, or for those at the flat positions `cells`."""
        named = self.lasting | self.recent | self.context
        columns = np.empty((len(names), *shape), np.float32)
        for column, name in zip(columns, names, strict=True):
            column[:] = named[name]
        flat = columns.reshape(len(names), -1)
        return (flat if cells is None else flat.take(cells, axis=1)).T


def station_features(
    profiles: Profiles,
    day: Day,
    totals: np.ndarray,
    shares: np.ndarray,
    last_hours: Sequence[Comparison],
    origins: np.ndarray,
    settings: CorrectionSettings,
) -> Features:
    """The features of some hours of a day.

    Args:
        profiles: As they stood before the day.
        day: The hours.
        totals: The system's trips, by direction and hour.
        shares: The profiles' first guess.
        last_hours: What happened lately. Only the hours before each origin are used.
        origins: For each hour, the hour since 1970 from which it is forecast.
        settings: The priors and half-lives.
    """
    weekly: Named = {}
    recent: Named = {}
    for name, tally in profiles.settings.tallies.items():
        ratios = _tally_features(profiles, day, name, settings)
        (weekly if tally.days == "weekday" else recent).update(ratios)
    busyness, expected = profiles.busyness(day, totals), shares * totals[..., None].astype(np.float32)
    return Features(
        lasting=weekly | _pattern_features(profiles, day, shares) | _busy_features(profiles, day, busyness, settings),
        recent=recent
        | _pooled_day_features(profiles, day, settings)
        | _last_hours_features(profiles, day, last_hours, origins, settings)
        | _stock_features(day, expected, last_hours, origins, settings),
        context={
            "direction": np.arange(2)[:, None, None],
            "clock_hour": day.clock[:, None],
            "weekday": np.array(day.weekday),
            "busyness": busyness,
            "expected": expected,
            "volatility": _log_ratio(profiles.sums.volatility, settings.hours_prior),
            "silence": profiles.sums.silence,
            "hours_ahead": np.minimum(day.since_1970 - origins, day.clock)[:, None],
            "days_since_data": np.array(day.number - profiles.last_day),
        },
    )


def _log_ratio(observed_and_expected: np.ndarray, prior: float) -> np.ndarray:
    observed, expected = observed_and_expected
    return np.log(shrunk_ratio(observed, expected, prior))


def _tally_features(profiles: Profiles, day: Day, name: str, settings: CorrectionSettings) -> Named:
    """A tally's ratio; for one by the hour, also over adjacent hours, and over those at other stations."""
    tally, sums = profiles.settings.tallies[name], profiles.tally(name, day)
    if not tally.by_hour:
        return {name: _log_ratio(sums, tally.prior)}
    adjacent = with_adjacent_hours(sums)[:, :, day.clock]
    # Weekly rhythms are shared by an area, and passing changes by stations that are used alike.
    others, links = (
        ("neighbours", profiles.neighbour_links) if tally.days == "weekday" else ("peers", profiles.peer_links)
    )
    return {
        name: _log_ratio(sums[:, :, day.clock], tally.prior),
        f"{name}_adjacent": _log_ratio(adjacent, 2 * tally.prior),
        f"{name}_{others}": _log_ratio(pooled(links, adjacent), settings.pooled_prior),
    }


def _pooled_day_features(profiles: Profiles, day: Day, settings: CorrectionSettings) -> Named:
    features = {}
    for name in ("yesterday", "last_days"):
        sums = profiles.tally(name, day)
        features[f"{name}_neighbours"] = _log_ratio(pooled(profiles.neighbour_links, sums), settings.pooled_prior)
        features[f"{name}_opposite"] = _log_ratio(sums, profiles.settings.tallies[name].prior)[::-1]
    return features


def _pattern_features(profiles: Profiles, day: Day, shares: np.ndarray) -> Named:
    """What kind of station it is: busy or quiet, a source or a sink at this hour, for commuters or for leisure."""
    size = np.log(shares * int(profiles.sums.started.sum()) + TINY_SHARE)
    working, off = (np.log(profiles.long_run(kind) + TINY_SHARE) for kind in (0, 1))
    leisure = off - working
    return {
        "size": size,
        "opposite_share": size[::-1] - size,
        "other_kind_share": leisure[:, day.clock] * (-1 if day.kind else 1),
        "leisure": leisure.mean(axis=(0, 1)),
    }


def _busy_features(profiles: Profiles, day: Day, busyness: np.ndarray, settings: CorrectionSettings) -> Named:
    """The change of log share that the system's busyness implies. Fine weather fills parks more than offices."""
    by_hour = profiles.sums.elasticity[:, day.kind]
    adjacent = with_adjacent_hours(by_hour)[:, :, day.clock]
    sums = {
        "elasticity": by_hour.sum(axis=2, keepdims=True),
        "elasticity_hour": adjacent,
        "elasticity_neighbours": pooled(profiles.neighbour_links, adjacent),
        "elasticity_peers": pooled(profiles.peer_links, adjacent),
    }
    prior = settings.elasticity_prior
    return {name: busyness * score / (information + prior) for name, (score, information) in sums.items()}


def _last_hours_features(
    profiles: Profiles, day: Day, last_hours: Sequence[Comparison], origins: np.ndarray, settings: CorrectionSettings
) -> Named:
    """The hours before the origin, each weighted by how long before the forecast hour it was.

    Bikes that came can leave, so the opposite direction and the net flow tell of the station's stock.
    """
    past = np.concatenate([part.hours for part in last_hours])
    sums = np.concatenate([np.stack([part.observed, part.expected]) for part in last_hours], axis=2)
    hours_between, is_known = np.maximum(day.since_1970[:, None] - past - 1, 0), past < origins[:, None]
    features = {}
    for half_life in settings.hour_half_lives:
        weights = 0.5 ** (hours_between / half_life) * is_known
        weighted = np.where(weights > NEGLIGIBLE, weights, 0).astype(np.float32) @ sums
        ratio, (observed, expected) = _log_ratio(weighted, settings.hours_prior), weighted
        surplus = observed - expected
        name = f"last_{half_life:g}_hours"
        features[name] = ratio
        features[f"{name}_opposite"] = ratio[::-1]
        features[f"{name}_net_flow"] = np.arcsinh(
            (surplus[::-1] - surplus) / (expected.sum(axis=0) + settings.hours_prior)
        )
        if half_life == min(settings.hour_half_lives):
            for others, links in (("neighbours", profiles.neighbour_links), ("peers", profiles.peer_links)):
                features[f"{name}_{others}"] = _log_ratio(pooled(links, weighted), settings.pooled_prior)
            features[f"{name}_neighbours_opposite"] = features[f"{name}_neighbours"][::-1]
    return features


def _stock_features(
    day: Day, expected: np.ndarray, last_hours: Sequence[Comparison], origins: np.ndarray, settings: CorrectionSettings
) -> Named:
    """Signs, from trips alone, that a station is near empty or full.

    Vans aside, it holds at least as many bikes as its running net flow is above its recent low, and has at least as
    many free docks as that is below its recent high.
    """
    past = np.concatenate([part.hours for part in last_hours])
    departures, arrivals = np.concatenate([part.observed for part in last_hours], axis=1)
    flow = np.cumsum(arrivals - departures, axis=0)
    room = np.stack([flow - np.minimum.accumulate(flow), np.maximum.accumulate(flow) - flow])
    last_known = np.maximum(past.searchsorted(origins) - 1, 0)
    room = room[:, last_known] + 1
    fade = np.exp((past[last_known] + 1 - day.since_1970).clip(max=0) / settings.stock_fades_in)[:, None]
    fade = np.where(fade > NEGLIGIBLE, fade, 0).astype(np.float32)
    return {"stock_at_limit": fade / room, "stock_for_demand": fade * np.log(room / (room + expected))}
