"""Units of weather: finding them, and converting to °C, mm, m/s and percent."""

import re

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read import cells

# Each unit's spellings, and the scale and shift that convert it.
UNITS: dict[str, dict[str, tuple[str, float, float]]] = {
    "temperature": {
        "0.1C": (r"0\.1 ?°?c|tenths", 0.1, 0),
        "C": (r"(°|º|deg ?)?c|celsius", 1, 0),
        "F": (r"(°|º|deg ?)?f|fahrenheit", 5 / 9, -160 / 9),
        "K": (r"k|kelvin", 1, -273.15),
    },
    "precipitation": {
        "0.1mm": (r"0\.1 ?mm|tenths", 0.1, 0),
        "mm": (r"mm", 1, 0),
        "cm": (r"cm", 10, 0),
        "in": (r"in|inch|inches", 25.4, 0),
    },
    "wind_speed": {
        "0.1m/s": (r"0\.1 ?m/s|tenths", 0.1, 0),
        "km/h": (r"km[/_ ]?h|kph", 1 / 3.6, 0),
        "mph": (r"mp/?h", 0.44704, 0),
        "m/s": (r"m[/_]?s|mps", 1, 0),
        "kn": (r"kn|kts?|knots", 0.514444, 0),
    },
    "cloud_cover": {"%": (r"%|pct|percent", 1, 0), "oktas": (r"oktas?", 12.5, 0), "fraction": (r"fraction", 100, 0)},
    "humidity": {"%": (r"%|pct|percent", 1, 0), "fraction": (r"fraction", 100, 0)},
}
PLAUSIBLE = {
    "temperature": (-70, 60),
    "precipitation": (0, 1_000),
    "wind_speed": (0, 90),
    "cloud_cover": (0, 100),
    "humidity": (0, 105),
}
US_SYSTEM = {"precipitation": "in", "wind_speed": "mph"}
RAW_GHCN = {"precipitation": "0.1mm", "wind_speed": "0.1m/s"}


def quantity_of(role: str) -> str:
    return "temperature" if role.startswith("temperature") else role


def unit_in(text: str, quantity: str) -> str | None:
    """The unit at the end of a header or a cell.

    >>> unit_in("wind_speed_10m (mp/h)", "wind_speed"), unit_in("rain", "precipitation")
    ('mph', None)
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower().strip(" )]")
    return next(
        (unit for unit, (spelling, _, _) in UNITS[quantity].items() if re.search(rf"(?<![a-z/])({spelling})$", words)),
        None,
    )


def given_unit(text: str, quantity: str) -> str:
    if unit := unit_in(text.lower(), quantity):
        return unit
    raise DockcastError(f"Unknown unit {text!r} for {quantity}. Choose from: {', '.join(UNITS[quantity])}.")


def unit_in_cells(spelt: pl.Series, quantity: str) -> str | None:
    """A unit written after the numbers, or in a row of its own under the header."""
    if spelt.dtype != pl.String:
        return None
    endings = cells.text(spelt).str.extract(r"([^\d\s.,(\[-][^\d]*)$").drop_nulls().unique()
    found = {unit for ending in endings if (unit := unit_in(ending, quantity))}
    if len(found) > 1:
        raise DockcastError(f"its {quantity} cells mix the units {' and '.join(sorted(found))}. Write them all in one.")
    return found.pop() if found else None


def temperature_unit(values: np.ndarray, days: int, *, celsius_expected: bool) -> str | None:
    """The only unit in which these temperatures are plausible, if there is just one."""
    low, typical, high = np.quantile(values, [0.02, 0.5, 0.98], method="nearest")
    if low > 200 and high < 330:
        return "K"
    if high > 130:
        return "0.1C"
    if high > 48:
        return "F"
    if low >= 0 and high <= 1 and len(values) > 100:  # scaled, as in the UCI data
        return None
    return "C" if days > 180 or (celsius_expected and typical < 33) else None


def share_unit(values: np.ndarray, quantity: str) -> str | None:
    whole = bool((values == np.round(values)).all())
    if quantity == "cloud_cover" and whole and values.max() <= 9:
        return "oktas"
    if values.max() <= 1:
        return "fraction"
    return "%" if values.max() > 10 or len(values) < 20 else None


def converted(values: pl.Series, quantity: str, unit: str) -> pl.Series:
    _, scale, shift = UNITS[quantity][unit]
    if unit == "oktas":
        values = values.replace(9.0, 8.0)  # the sky is hidden
    return (values * scale + shift).round(3)
