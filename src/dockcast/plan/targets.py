"""From loss curves, by station and stock, to targets."""

import numpy as np

WORTH_MOVING = 0.02  # the least that moving a bike must save, in trips
NEARLY_AS_GOOD = 0.5


def best_stock(
    curves: np.ndarray,
    near: np.ndarray,
    *,
    cost_of_moving: float = 1e-6,
    bikes: int | None = None,
    exactly: bool = False,
) -> np.ndarray:
    """The stocks with the least loss that use at most, or `exactly`, that many bikes. Ties go towards `near`.

    Loss curves are convex, so handing out bikes in order of what each saves is optimal.
    """
    padded = curves + cost_of_moving * np.abs(np.arange(curves.shape[1]) - near[:, None])
    savings = np.minimum.accumulate(np.nan_to_num(-np.diff(padded), nan=-np.inf), axis=1)
    worthwhile = (savings > 0).sum(axis=1)
    if bikes is None:
        return worthwhile
    count = min(bikes, int(np.isfinite(savings).sum() if exactly else worthwhile.sum()))
    return np.bincount(
        np.argsort(-savings, axis=None, kind="stable")[:count] // max(savings.shape[1], 1), minlength=len(curves)
    )


def fleet_targets(
    curves: np.ndarray, bikes: np.ndarray, has_stock: np.ndarray, counted: int, fleet: int | None, spare: int
) -> np.ndarray:
    """Targets that the bikes at hand can meet.

    Args:
        curves: Losses by station and stock.
        bikes: The stock now, or a guess at it.
        has_stock: Where it is known.
        counted: The bikes at those stations.
        fleet: The bikes that there are in all. Without it, the stations whose stock is known keep what they have
            between them, and gain up to `spare`.
        spare: Bikes at the depot and on vans.
    """
    if not has_stock.any():
        return best_stock(curves, bikes, bikes=fleet)
    target = best_stock(curves, bikes, cost_of_moving=WORTH_MOVING, bikes=fleet)
    if fleet is None:
        total = int(np.clip(target[has_stock].sum(), counted, counted + spare))
        target[has_stock] = best_stock(
            curves[has_stock], bikes[has_stock], cost_of_moving=WORTH_MOVING, bikes=total, exactly=True
        )
    return target


def at(curves: np.ndarray, stock: np.ndarray) -> np.ndarray:
    """Each station's value at its stock."""
    return curves[..., np.arange(len(stock)), stock]


def band(curves: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest stock that lose at most half a trip more than the target."""
    good = curves <= at(curves, target)[:, None] + NEARLY_AS_GOOD
    return good.argmax(axis=1), curves.shape[1] - 1 - good[:, ::-1].argmax(axis=1)
