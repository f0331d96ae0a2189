"""The riders who found a station empty or full."""

import numpy as np

PRIOR_TRIPS = 2.0  # what a station's whole day weighs as, against one hour's own trips. Chosen on simulated cities
LEAST_OPEN_SHARE = 0.15  # of an hour with trips: they show that the station could serve, whatever the polls saw


def turned_away(
    made: np.ndarray, could_serve: np.ndarray, failed: np.ndarray, slot: np.ndarray, *, go_elsewhere: bool = False
) -> np.ndarray:
    """Hour by station: the expected pickups, or returns, that were wanted while a station had no bike, or no dock.

    The rate wanted is the system's level in that hour times the station's factor for that time and kind of day. Both
    are learnt from the time in which stations could serve.

    Args:
        made: Hour by station, the trips made. NaN where they are not known.
        could_serve: The share of each hour in which a trip could be made.
        failed: The share in which the station was empty, or full.
        slot: By hour, a number for its time and kind of day.
        go_elsewhere: Whether those turned away are in `made` at another station, as all who return a bike must be.

    >>> made, could_serve = np.array([[6.0, 6.0], [3.0, 6.0]]), np.array([[1.0, 1.0], [0.5, 1.0]])
    >>> turned_away(made, could_serve, 1 - could_serve, np.array([0, 0])).round(1).tolist()
    [[0.0, 0.0], [3.0, 0.0]]
    """
    is_known = ~np.isnan(made) & (could_serve + failed > 0)
    made = np.where(is_known, made, 0)
    exposure = np.maximum(could_serve, np.float32(LEAST_OPEN_SHARE) * (made > 0)) * is_known
    in_slot = (np.unique(slot)[:, None] == slot).astype(np.float32)
    slot = in_slot.argmax(axis=0)
    by_hour, by_slot = made.sum(axis=1), in_slot @ made
    factor = np.ones_like(by_slot)
    for _ in range(2):  # alternate between the level and the factors
        offered = np.einsum("hs,hs->h", factor[slot], exposure)
        usual = (in_slot @ by_hour / np.maximum(in_slot @ offered, 1e-6))[slot]
        level = np.where(offered > 0, by_hour / np.maximum(offered, 1e-6), usual)
        expected = (in_slot * level) @ exposure
        overall = (by_slot.sum(axis=0) + 1) / (expected.sum(axis=0) + 1)
        factor = overall * (by_slot + PRIOR_TRIPS) / (overall * expected + PRIOR_TRIPS)
    if go_elsewhere:  # then no more were wanted than were made
        level *= (offered + 1e-6) / (offered + np.einsum("hs,hs->h", factor[slot], failed * is_known) + 1e-6)
    return level[:, None] * factor[slot] * failed
