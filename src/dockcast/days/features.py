"""What the default and the flat baselines see of a day: its trips and temperatures, against earlier days'."""

import numpy as np
import polars as pl

from dockcast.days.data import Days
from dockcast.graph.daily import DAY_PARTS, PARTS, DailyGraphs
from dockcast.graph.zones import points_of

MEMORY = 28
SHORT_OF_USUAL, UNEVENNESS = 1, 8  # columns of `shortfall_features`
EDGES_SAMPLED = 30_000


def flat_features(days: Days) -> np.ndarray:
    """The logarithms of the hourly shares and of the total against the last 21 days' median, and the temperatures."""
    hourly = days.graphs.by_hour[:, :, 0].astype(float)
    total = hourly.sum(axis=1)
    usual = pl.Series(total).shift(1).rolling_median(21, min_samples=1).fill_null(total[0]).to_numpy()
    shares = (hourly + 0.5) / (total[:, None] + 12)
    mean, high, low = days.temperatures.T
    return np.column_stack([np.log(shares), np.log(total / usual), mean, high, low, high - low])


def likeness(hourly: np.ndarray) -> np.ndarray:
    """Day by lag: how much each of the last weeks' days counts towards what was usual for a day like this one.

    Days count by how alike their rush hours are, which compares like with like without knowing any weekday.
    """
    parts = np.stack([hourly[:, part == DAY_PARTS].sum(axis=1) for part in range(PARTS)], axis=1) + 2
    rush = np.log((hourly[:, 6:9].sum(axis=1) + 2) / parts[:, 2:4].sum(axis=1))
    lag = np.arange(1, MEMORY + 1)
    earlier = np.arange(len(hourly))[:, None] - lag
    apart = rush[:, None] - rush[earlier.clip(0)]
    weights = (np.exp(-0.5 * (apart / 0.5) ** 2) + 1e-3) * np.exp(-lag / 12) * (earlier >= 0)
    weights[0, 0] = 1  # the first day has only itself
    return weights / weights.sum(axis=1, keepdims=True)


def usual(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of earlier days' values."""
    earlier = (np.arange(len(values))[:, None] - np.arange(1, MEMORY + 1)).clip(0)
    return np.stack(
        [np.tensordot(row.astype(values.dtype), values[days], 1) for row, days in zip(weights, earlier, strict=True)]
    )


def _log_ratio(seen: np.ndarray, expected: np.ndarray, prior: float = 2.0) -> np.ndarray:
    return np.log((seen + prior) / (expected + prior))


def _mixes(sums: np.ndarray) -> np.ndarray:
    """From sums over rides: their mean log minutes, and the logs of the shares that are long, round trips or casual."""
    rides = sums[..., :1]
    return np.concatenate([(sums[..., 1:2] + 5) / (rides + 2), np.log((sums[..., 2:] + 1) / (rides + 10))], axis=-1)


def rhythm_features(graphs: DailyGraphs) -> np.ndarray:
    """When the day's trips were made, and what sort they were: this tells a working day from a day off."""
    hourly = graphs.by_hour[:, :, 0].astype(float)
    shares = np.log((hourly + 1) / (hourly.sum(axis=1, keepdims=True) + 24))
    root = np.sqrt(hourly / hourly.sum(axis=1, keepdims=True))
    evenly = np.full((len(hourly), MEMORY), 1 / MEMORY)
    mixes = _mixes(graphs.by_hour.sum(axis=1))
    morning = np.log(hourly[:, 6:9].sum(axis=1) + 1)
    return np.column_stack([shares, root, mixes - usual(mixes, evenly), morning - usual(morning, evenly)])


def shortfall_features(graphs: DailyGraphs) -> np.ndarray:
    """How far, and how suddenly, trips fell short of those of similar days: rain comes in spells."""
    hourly = graphs.by_hour[:, :, 0].astype(float)
    weights = likeness(hourly)
    expected = usual(hourly, weights)
    total = _log_ratio(hourly.sum(axis=1), expected.sum(axis=1))
    scaled = expected * np.exp(total)[:, None]
    columns = [total, np.minimum(total, 0), np.append(0, total[:-1])]
    for width in (1, 3, 6):
        seen, due = (np.lib.stride_tricks.sliding_window_view(x, width, axis=1).sum(axis=2) for x in (hourly, scaled))
        ratio = _log_ratio(seen, due, 8)
        columns += [ratio.min(axis=1), ratio.max(axis=1), np.log(ratio.std(axis=1) + 0.05)]
    ratio = _log_ratio(hourly, scaled, 5)
    columns += [
        np.log(np.abs(np.diff(ratio)).mean(axis=1) + 0.02),
        np.log(np.mean((hourly - scaled) ** 2 / (scaled + 1), axis=1) + 0.1),
    ]
    columns += [
        _log_ratio(hourly[:, part == DAY_PARTS].sum(axis=1), expected[:, part == DAY_PARTS].sum(axis=1))
        for part in range(PARTS)
    ]
    mixes = _mixes(graphs.by_hour.sum(axis=1))
    return np.column_stack([*columns, mixes - usual(mixes, weights)])


def temperature_features(days: Days) -> np.ndarray:
    """Clear skies widen the day's range; fronts change the temperature from the day before."""
    mean, high, low = days.temperatures.T
    today = np.column_stack([mean, high, low, high - low])
    table = pl.DataFrame(today).fill_nan(None)
    recent = table.select(pl.all() - pl.all().shift(1).rolling_mean(21, min_samples=1)).fill_null(0).to_numpy()
    change = table.select(pl.all().diff()).fill_null(0).to_numpy()
    return np.column_stack([today, mean - (high + low) / 2, recent[:, 1:], change[:, 1:3]])


def spell_features(shortfall: np.ndarray, days: Days) -> tuple[np.ndarray, np.ndarray]:
    """Weather comes in spells and seasons: how unsettled earlier days' trips were, and their temperatures."""
    mean, high, low = days.temperatures.T

    def earlier(values: np.ndarray, half_life: float) -> np.ndarray:
        return (
            pl.Series(values, nan_to_null=True)
            .shift(1)
            .ewm_mean(half_life=half_life)
            .forward_fill()
            .backward_fill()
            .to_numpy()
        )

    unsettled = [
        earlier(shortfall[:, column], half_life) for column in (SHORT_OF_USUAL, UNEVENNESS) for half_life in (1, 10)
    ]
    season = [earlier(high - low, 1), earlier(high - low, 10), earlier(mean, 10) - earlier(mean, 40), earlier(low, 10)]
    return np.column_stack(unsettled), np.column_stack(season)


def graph_features(graphs: DailyGraphs, zone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Summaries of the whole graph, and each zone's surprises after passing them along the day's trips."""
    weights = likeness(graphs.by_hour[:, :, 0].astype(float))
    evenly = np.full_like(weights, 1 / MEMORY)
    parts = graphs.by_station[:, :, :PARTS]
    rides = parts.sum(axis=2)
    sums = np.concatenate([rides[..., None], graphs.by_station[:, :, PARTS:]], axis=2)
    habit, expected = usual(sums, evenly), usual(rides, weights)
    character = _mixes(habit)  # what each station is usually used for
    morning = _log_ratio(usual(parts[:, :, 1], evenly), habit[:, :, 0] / 5)
    points, size = np.nan_to_num(points_of(graphs.stations)), graphs.stations.height
    placed, zones = points.any(axis=1), int(zone.max()) + 1
    whole, zoned = [], []
    for day in range(len(graphs)):
        step = max(len(graphs.pairs[day]) // EDGES_SAMPLED, 1)
        (lower, higher), trips = (
            np.divmod(graphs.pairs[day][::step].astype(np.int64), size),
            graphs.trips[day][::step].astype(float),
        )
        due = expected[day] * rides[day].sum() / max(expected[day].sum(), 1)
        surprise = _log_ratio(rides[day], due)
        ends, others, both = np.r_[lower, higher], np.r_[higher, lower], np.r_[trips, trips]
        degree = np.bincount(ends, both, size) + 1
        signals = np.column_stack(
            [surprise, _log_ratio(parts[day, :, 1], rides[day] / 5), _mixes(sums[day])[:, 0] - character[day, :, 0]]
        )
        passed = np.column_stack([(own + np.bincount(ends, both * own[others], size)) / degree for own in signals.T])
        share = habit[day, :, 0] + 0.1
        zoned.append(
            [np.bincount(zone, share * signal, zones) / np.bincount(zone, share, zones) for signal in passed.T]
        )

        count = trips.sum() + 1
        metres = np.linalg.norm(points[lower] - points[higher], axis=1) * (placed[lower] & placed[higher])
        traits = np.column_stack([character[day], morning[day], np.log(share)])
        traits = (traits - np.average(traits, 0, share)) / (traits.std(axis=0) + 0.05)
        whole.append(
            [
                np.log((len(trips) + 1) / count),
                (trips @ np.log(metres + 200) + 7) / count,
                trips @ (zone[lower] == zone[higher]) / count,
                np.log(np.mean((rides[day] - due) ** 2 / (due + 1)) + 0.1),
                *(rides[day] @ traits / (rides[day].sum() + 1)),
            ]
        )
    summary = np.array(whole)
    return np.column_stack([summary - usual(summary, weights), summary - usual(summary, evenly)]), np.array(
        zoned
    ).reshape(len(graphs), -1)
