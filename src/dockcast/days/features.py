"""What the default model and the flat baselines see of a day's hours and temperatures.

Each function gives a group of features: named arrays with a value for each day, in the order that models keep them.
"""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from dockcast.days.data import Days
from dockcast.days.settings import FeatureSettings
from dockcast.days.usual import Usual, log_ratio
from dockcast.graph.daily import DAY_PARTS, PART_NAMES, SUMS, DailyGraphs

Features = dict[str, np.ndarray]
CLOCK_HOURS = 24
FLAT_HOUR_PRIOR = 0.5  # imaginary trips in each hour, so that an empty one has a logarithm


def by_hour(name: str, values: np.ndarray) -> Features:
    """A feature for each clock hour, from an array of day by hour."""
    return {f"{name}_{hour:02}": values[:, hour] for hour in range(CLOCK_HOURS)}


def hourly_shares(departures: np.ndarray, prior: float = 0.0) -> np.ndarray:
    """Day by hour: each hour's share of its day, after `prior` imaginary trips are added to every hour."""
    return (departures + prior) / (departures + prior).sum(axis=1, keepdims=True)


def ride_mix(sums: np.ndarray, settings: FeatureSettings) -> Features:
    """What sort of rides they were: their mean log minutes, and the log shares of long, round and casual ones.

    Args:
        sums: Any shape, ending in `SUMS`.
        settings: The priors.
    """
    totals = dict(zip(SUMS, np.moveaxis(sums, -1, 0), strict=True))
    rides, prior = totals.pop("rides"), settings.count_prior
    mix = {"log_minutes": (totals.pop("log_minutes") + prior * settings.log_minutes_prior) / (rides + prior)}
    return mix | {name: np.log((count + 1) / (rides + settings.share_prior)) for name, count in totals.items()}


def ride_mix_anomalies(graphs: DailyGraphs, usual: Usual, settings: FeatureSettings) -> Features:
    """The day's `ride_mix` against what was usual. Only trips show it."""
    return {name: usual.anomaly(values) for name, values in ride_mix(graphs.by_hour.sum(axis=1), settings).items()}


def rhythm_features(departures: np.ndarray, rides: Features, recent: Usual, settings: FeatureSettings) -> Features:
    """When the day's trips were made, and what sort of `rides` they were: this tells a working day from a day off."""
    rush = np.log1p(departures[:, slice(*settings.rush_hours)].sum(axis=1))
    return {
        **by_hour("log_share", np.log(hourly_shares(departures, prior=1))),
        **by_hour("root_share", np.sqrt(hourly_shares(departures))),
        **rides,
        "rush_anomaly": recent.anomaly(rush),
    }


def shortfall_features(departures: np.ndarray, rides: Features, similar: Usual, settings: FeatureSettings) -> Features:
    """How far, and how suddenly, trips fell short of those of similar days: rain comes in spells."""
    expected = similar.of(departures)
    level = log_ratio(departures.sum(axis=1), expected.sum(axis=1), settings.count_prior)
    features = {"level": level, "shortfall": np.minimum(level, 0), "level_before": np.append(0, level[:-1])}

    at_level = expected * np.exp(level)[:, None]
    for hours in settings.window_hours:
        seen, usual = (sliding_window_view(trips, hours, axis=1).sum(axis=2) for trips in (departures, at_level))
        windows = log_ratio(seen, usual, settings.window_prior)
        features[f"worst_{hours}h"] = windows.min(axis=1)
        features[f"best_{hours}h"] = windows.max(axis=1)
        features[f"spread_{hours}h"] = np.log(windows.std(axis=1) + settings.spread_floor)

    changes = np.abs(np.diff(log_ratio(departures, at_level, settings.hour_prior)))
    features["roughness"] = np.log(changes.mean(axis=1) + settings.roughness_floor)
    features["dispersion"] = log_dispersion(departures, at_level, settings)
    for part, name in enumerate(PART_NAMES):
        seen, usual = (trips[:, part == DAY_PARTS].sum(axis=1) for trips in (departures, expected))
        features[f"{name}_level"] = log_ratio(seen, usual, settings.count_prior)
    return features | rides


def log_dispersion(seen: np.ndarray, expected: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """By day, the log of the mean squared Pearson residual. It is near 0 if chance alone is at work."""
    return np.log(np.mean((seen - expected) ** 2 / (expected + 1), axis=1) + settings.dispersion_floor)


def plain_temperatures(days: Days) -> Features:
    """The day's three temperatures, and their range."""
    mean, high, low = days.temperatures.T
    return {"mean": mean, "high": high, "low": low, "range": high - low}


def temperature_features(days: Days, settings: FeatureSettings) -> Features:
    """Clear skies widen the day's range; fronts change the temperature from the day before."""
    features = plain_temperatures(days)
    known = {name: pl.Series(values, nan_to_null=True) for name, values in features.items()}
    features["skew"] = features["mean"] - (features["high"] + features["low"]) / 2
    for name in ("high", "low", "range"):
        recent = known[name].shift(1).rolling_mean(settings.recent_days, min_samples=1)
        features[f"{name}_anomaly"] = (known[name] - recent).fill_null(0).to_numpy()
    for name in ("high", "low"):
        features[f"{name}_change"] = known[name].diff().fill_null(0).to_numpy()
    return features


def spell_features(shortfall: Features, settings: FeatureSettings) -> Features:
    """Weather comes in spells: how unsettled the earlier days' trips were."""
    return {
        f"{name}_{half_life:g}d": _before(shortfall[name], half_life)
        for name in ("shortfall", f"spread_{sorted(settings.window_hours)[len(settings.window_hours) // 2]}h")
        for half_life in settings.spell_half_lives
    }


def season_features(days: Days, settings: FeatureSettings) -> Features:
    """The time of year, as earlier days' temperatures suggest it."""
    today, (short, long) = plain_temperatures(days), settings.spell_half_lives
    return {
        "range_lately": _before(today["range"], short),
        "range_of_spell": _before(today["range"], long),
        "warming": _before(today["mean"], long) - _before(today["mean"], settings.season_half_life),
        "low_of_spell": _before(today["low"], long),
    }


def flat_features(days: Days, settings: FeatureSettings) -> Features:
    """For the baselines: log hourly shares, the log of the total against recent days' median, and temperatures."""
    departures = days.graphs.departures
    total = departures.sum(axis=1)
    recent = pl.Series(total).shift(1).rolling_median(settings.recent_days, min_samples=1).fill_null(total[0])
    return {
        **by_hour("log_share", np.log(hourly_shares(departures, FLAT_HOUR_PRIOR))),
        "level": np.log(total / recent.to_numpy()),
        **plain_temperatures(days),
    }


def as_matrix(features: Features) -> np.ndarray:
    """Day by feature."""
    return np.column_stack(list(features.values()))


def _before(values: np.ndarray, half_life: float) -> np.ndarray:
    """The exponentially weighted mean of earlier days' values."""
    earlier = pl.Series(values, nan_to_null=True).shift(1)
    return earlier.ewm_mean(half_life=half_life).forward_fill().backward_fill().to_numpy()
