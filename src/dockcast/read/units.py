"""Units of weather: their spellings, and converting to °C, mm, m/s and percent."""

import re
import unicodedata

import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read import cells

# Each unit's spellings, and the scale and shift that convert it.
UNITS: dict[str, dict[str, tuple[str, float, float]]] = {
    "temperature": {
        "0.1C": (r"0\.1 ?°?c|tenths", 0.1, 0),
        "C": (r"(°|o|deg(rees?)?[ _]?|^tmp|^temp)?c|celsius", 1, 0),
        "F": (r"(°|o|deg(rees?)?[ _]?|^tmp|^temp)?f|fahrenheit", 5 / 9, -160 / 9),
        "K": (r"k|kelvin", 1, -273.15),
    },
    "precipitation": {
        "0.1mm": (r"0\.1 ?mm|tenths", 0.1, 0),
        "mm": (r"mm(/h)?|millimet(re|er)s?|l/m2", 1, 0),
        "cm": (r"cm", 10, 0),
        "in": (r"in|inch|inches", 25.4, 0),
        "metres": (r"metres|meters", 1_000, 0),
    },
    "wind_speed": {
        "0.1m/s": (r"0\.1 ?m/s|tenths", 0.1, 0),
        "km/h": (r"km[/_ ]?hr?|km?ph", 1 / 3.6, 0),
        "mph": (r"mp/?h|miles", 0.44704, 0),
        "m/s": (r"m[/_ ]?s(ec|-1)?|mps", 1, 0),
        "kn": (r"kn|kts?|knots", 0.514444, 0),
    },
    "cloud_cover": {
        "%": (r"%|pct|percent", 1, 0),
        "oktas": (r"o[kc]tas?|1/8|eighths", 12.5, 0),
        "tenths": (r"tenths|1/10|10분위|10分比", 10, 0),
        "fraction": (r"(?<!area_)fraction|0-1", 100, 0),
    },
    "humidity": {"%": (r"%|pct|percent", 1, 0), "fraction": (r"fraction", 100, 0)},
}
PLAUSIBLE = {
    "temperature": (-70, 60),
    "precipitation": (0, 1_000),
    "wind_speed": (0, 90),
    "cloud_cover": (0, 100),
    "humidity": (0, 105),
}


def quantity_of(role: str) -> str:
    return "temperature" if role.startswith("temperature") else role


def unit_in(text: str, quantity: str) -> str | None:
    """The unit at the end of a header or a cell.

    >>> unit_in("wind_speed_10m (mp/h)", "wind_speed"), unit_in("rain", "precipitation")
    ('mph', None)
    """
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text)).lower().strip(" .)]")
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


def converted(values: pl.Series, quantity: str, unit: str) -> pl.Series:
    _, scale, shift = UNITS[quantity][unit]
    if unit == "oktas":
        values = values.replace(9.0, 8.0)  # the sky is hidden
    return (values * scale + shift).round(3)
