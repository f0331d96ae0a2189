"""Which temperatures a place can have in a season."""

from dataclasses import dataclass

import numpy as np

from dockcast.core.clock import DAY, zone_place

# Bounds on the mean of a week or more, in °C. They are set by judgement, wide enough for every large city at each
# latitude from Singapore to Winnipeg and Phoenix, because their work is to catch a wrong unit and never odd weather.
LATITUDES = (0, 15, 25, 35, 42, 50, 60, 70)
COLDEST = {"winter": (6, 4, -2, -14, -22, -30, -38, -42), "summer": (6, 8, 9, 9, 9, 8, 4, -2)}
WARMEST = {"winter": (34, 34, 29, 23, 18, 15, 10, 6), "summer": (34, 39, 42, 40, 35, 31, 27, 24)}
COLDEST_IN_THE_SOUTH = -3  # where no city is far from the sea
COLDEST_DAY_OF_YEAR = 20
# A time zone's chief city may lie well north or south of the city in question.
ZONE_REACH_DEGREES = 5
FAHRENHEIT_COUNTRIES = ("US", "PR", "GU", "VI", "BS", "BZ", "KY")


@dataclass(frozen=True)
class Climate:
    """A place, as far as it is known.

    Attributes:
        latitudes: Where it may lie. By default, anywhere.
        may_use_fahrenheit: Whether its people might write temperatures in Fahrenheit.
    """

    latitudes: tuple[float, ...] = (-45, -35, -25, 0, 25, 35, 42, 50, 60)
    may_use_fahrenheit: bool = True

    @classmethod
    def of_zone(cls, timezone: str | None) -> "Climate":
        if (place := zone_place(timezone)) is None:
            return cls()
        country, latitude = place
        reach = (latitude - ZONE_REACH_DEGREES, latitude, latitude + ZONE_REACH_DEGREES)
        return cls(reach, country in FAHRENHEIT_COUNTRIES)

    def allows(self, celsius: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Whether each temperature could be the usual one at its time, in microseconds since 1970."""
        northern_summer = (1 - np.cos(2 * np.pi * (times / DAY - COLDEST_DAY_OF_YEAR) / 365.25)) / 2
        allowed = np.zeros(len(celsius), bool)
        for latitude in self.latitudes:
            summer = northern_summer if latitude >= 0 else 1 - northern_summer
            low, high = (
                (1 - summer) * np.interp(abs(latitude), LATITUDES, bound["winter"])
                + summer * np.interp(abs(latitude), LATITUDES, bound["summer"])
                for bound in (COLDEST, WARMEST)
            )
            low = low if latitude >= 0 else np.maximum(low, COLDEST_IN_THE_SOUTH)
            allowed |= (celsius >= low) & (celsius <= high)
        return allowed


def relative_humidity(celsius: np.ndarray, dew_point: np.ndarray) -> np.ndarray:
    """In percent, by the Magnus formula.

    >>> round(float(relative_humidity(np.array(20.0), np.array(9.3))))
    50
    """
    return 100 * np.exp(17.625 * (dew_point / (243.04 + dew_point) - celsius / (243.04 + celsius)))
