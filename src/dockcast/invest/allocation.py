"""Which stations gain and lose modules of docks. It takes arrays, and knows no city."""

import numpy as np

RULE_DOCKS = 10  # what the rule of thumb gives a station, or takes from it, before it turns to the next
NEGLIGIBLE = 1e-6  # a saving, in trips, for which no module is moved


class Allocation:
    """Modules in the order in which to add them, and in which to take them away.

    Args:
        gains: By station, the worth of its first further module, its second, and so on. NaN past its limit.
        costs: Likewise, the harm of taking each away.
        only_if_better: Whether to stop moving modules once that gains nothing.
    """

    def __init__(self, gains: np.ndarray, costs: np.ndarray, *, only_if_better: bool = True) -> None:
        self.stations, self.only_if_better = len(gains), only_if_better
        self.gainers, losses = _in_order(-gains)
        self.losers, self.costs = _in_order(costs)
        self.gains = -losses

    @classmethod
    def best(cls, lost: np.ndarray, present: int) -> "Allocation":
        """The allocation that loses the fewest trips.

        A station's least loss is convex in its docks (Freund, Henderson and Shmoys, arXiv 1611.09304). So it is optimal
        to take modules from where they save least and put them where they save most.

        Args:
            lost: By station and rising number of modules. NaN outside a station's limits.
            present: The column of the stations as built.

        Example:
            >>> Allocation.best(np.array([[9, 5, 2], [1.5, 1, 1], [8, 4, 3]]), 1).modules(add=0, move=1).tolist()
            [1, -1, 0]
        """
        return cls(*_steps(lost, present))

    @classmethod
    def busiest(cls, trips_a_dock: np.ndarray, is_allowed: np.ndarray, present: int, module: int) -> "Allocation":
        """The rule of thumb: ten docks each for the stations with the most trips a dock, from those with the fewest."""
        rank = np.where(is_allowed, trips_a_dock[:, None] / (trips_a_dock.max() + 1), np.nan)
        turn = (np.abs(np.arange(rank.shape[1]) - present) - 1) // max(RULE_DOCKS // module, 1)
        return cls((rank - turn)[:, present + 1 :], (rank + turn)[:, :present][:, ::-1], only_if_better=False)

    def modules(self, add: int, move: int) -> np.ndarray:
        """By station, its change when `add` modules are added and at most `move` are moved."""
        move = self._moved(add, move)
        gained, lost = (
            np.bincount(stations, minlength=self.stations)
            for stations in (self.gainers[: add + move], self.losers[:move])
        )
        return gained - lost

    def worth(self, add: int, move: int) -> float:
        """The gains of those changes, less their costs."""
        move = self._moved(add, move)
        return float(self.gains[: add + move].sum() - self.costs[:move].sum())

    def _moved(self, add: int, most: int) -> int:
        most = max(min(most, len(self.costs), len(self.gains) - add), 0)
        is_better = self.gains[add : add + most] > self.costs[:most] + NEGLIGIBLE
        return int(is_better.sum()) if self.only_if_better else most


def most_saved(lost: np.ndarray, present: int, add: int, move: int) -> float:
    """A bound on what any layout saves of `lost`, which is as for `Allocation.best` but need not be convex.

    It is the best saving on the curves' convex hulls, whose slopes are the isotonic regression of the curves' steps.

    >>> most_saved(np.array([[9, 9, 1], [9, 6, 4]]), 0, add=2, move=0)
    8.0
    """
    from scipy.optimize import isotonic_regression

    gains, costs = _steps(lost, present)
    for side, increasing in ((gains, False), (costs, True)):
        for steps in side:
            if (known := ~np.isnan(steps)).any():
                steps[known] = isotonic_regression(steps[known], increasing=increasing).x
    return Allocation(gains, costs).worth(add, move)


def _steps(lost: np.ndarray, present: int) -> tuple[np.ndarray, np.ndarray]:
    """By station: what each further module saves, and what taking each away costs."""
    steps = -np.diff(lost, axis=1).astype(float)
    return steps[:, present:], steps[:, :present][:, ::-1]


def _in_order(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stations and values of all that are not NaN, from the least up."""
    station, step = np.nonzero(~np.isnan(values))
    order = np.argsort(values[station, step], kind="stable")
    return station[order], values[station, step][order]
