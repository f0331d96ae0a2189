"""Distances on the ground."""

import numpy as np

EARTH_RADIUS = 6_371_000.0


def to_metres(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Points in space, in metres. Within a city, straight lines between them equal distances on the ground."""
    lat, lon = np.radians(np.asarray(latitude, float)), np.radians(np.asarray(longitude, float))
    return EARTH_RADIUS * np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)


def distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Metres from each of `points` to each of `others`."""
    return np.sqrt(sum((points[:, None, axis] - others[None, :, axis]) ** 2 for axis in range(3)))
