"""Each station's pace, from the system's in that hour and its own in the last ones."""

import numpy as np

from dockcast.city.estimates.settings import EstimateSettings
from dockcast.core.compiled import compiled


def local_rates(seen: np.ndarray, exposure: np.ndarray, settings: EstimateSettings) -> np.ndarray:
    """Hour by station: bikes an hour, given those `seen` in `exposure` hours. Each hour uses none after it.

    The prior is the station's share of the last day, times the system's bikes in this hour. It is a gamma prior,
    which the station's own last two hours then update.
    """
    return _local_rates(seen, exposure, settings.share_hours, settings.prior_bikes, settings.last_hour_weight)


@compiled(error_model="numpy")
def _local_rates(
    seen: np.ndarray, exposure: np.ndarray, share_hours: int, prior_bikes: float, last_hour_weight: float
) -> np.ndarray:
    hours, stations = seen.shape
    rates = np.zeros((hours, stations), np.float32)
    system = np.zeros(hours)  # bikes an hour at the average station
    recent_seen, recent_system = np.zeros(stations), np.zeros(stations)
    for hour in range(hours):
        system[hour] = seen[hour].sum() / max(exposure[hour].sum(), 1e-3)
        last, leaving = max(hour - 1, 0), hour - share_hours
        for station in range(stations):
            share = (recent_seen[station] + 1) / (recent_system[station] + 1)
            own = seen[hour, station] + last_hour_weight * seen[last, station]
            now, before = system[hour] * exposure[hour, station], system[last] * exposure[last, station]
            expected = share * (now + last_hour_weight * before)
            rates[hour, station] = share * system[hour] * (prior_bikes + own) / (prior_bikes + expected)
            recent_seen[station] += seen[hour, station]
            recent_system[station] += now
            if leaving >= 0:
                recent_seen[station] -= seen[leaving, station]
                recent_system[station] -= system[leaving] * exposure[leaving, station]
    return rates
