"""Which positions cannot be right."""

import numpy as np

from dockcast.core.geometry import to_metres

NEIGHBOURHOOD = 20_000.0
SATELLITE_RANGE = 150_000.0
SATELLITE_STATIONS = 3


def misplaced(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """True for positions off the map, at (0, 0), or away from the system. A satellite town is part of it."""
    known = ~(np.isnan(latitude) | np.isnan(longitude))
    possible = known & (np.abs(latitude) <= 90) & (np.abs(longitude) <= 180) & (latitude * longitude != 0)
    possible |= known & (longitude == 0) & (np.abs(latitude) > 1) & (np.abs(latitude) <= 90)  # Greenwich
    wrong = known & ~possible
    if possible.sum() < 3:
        return wrong
    points = to_metres(latitude[possible], longitude[possible])
    from_centre = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    reach = max(NEIGHBOURHOOD, 3 * float(np.quantile(from_centre, 0.6, method="lower")))
    outlying = np.flatnonzero(from_centre > reach)
    for index in outlying:
        company = (np.linalg.norm(points - points[index], axis=1) < NEIGHBOURHOOD / 2).sum()
        wrong[np.flatnonzero(possible)[index]] = (
            company < SATELLITE_STATIONS or from_centre[index] > reach + SATELLITE_RANGE
        )
    return wrong
