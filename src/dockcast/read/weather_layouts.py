"""What each weather service leaves unsaid in its files, and the words and codes for conditions."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import polars as pl

from dockcast.read import cells
from dockcast.read.columns import squash

CONDITIONS = ("clear", "cloudy", "fog", "rain", "snow", "storm")


@dataclass(frozen=True)
class Layout:
    """An entry of `weather.toml`.

    Attributes:
        name: The service.
        signs: Lists of squashed headers. A file that has all of any one list has this layout.
        headers: The service's own abbreviations, by role. The role `unused` takes those that would mislead.
        units: The units of columns that state none, by quantity.
        with_fahrenheit: The units instead, in a file whose temperatures are in Fahrenheit.
        with_kelvin: The same for kelvins.
        unsure: Another unit that the service offers, and that nothing in a file tells apart.
        missing: The service's own numbers for no value, by quantity.
        clock: That of hourly rows without an offset, as in `Reading.clock`.
        rain: Whether an hourly row's rain fell `after` its time, `before` it, or is `running` through the hour.
        blank_is_dry: Rain is written only when there was some.
        minus_one_is_dry: A dry hour or day is written as -1.
        noaa: Celsius has decimals, and other units of temperature have none.
        forecast: The service publishes only forecasts in this layout.
        codes: The table of numbers for conditions.
    """

    name: str = "plain table"
    signs: list[list[str]] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    with_fahrenheit: dict[str, str] = field(default_factory=dict)
    with_kelvin: dict[str, str] = field(default_factory=dict)
    unsure: dict[str, str] = field(default_factory=dict)
    missing: dict[str, list[float]] = field(default_factory=dict)
    clock: str = "local"
    rain: str = "after"
    blank_is_dry: bool = False
    minus_one_is_dry: bool = False
    noaa: bool = False
    forecast: bool = False
    codes: str = "wmo"


@cache
def knowledge() -> dict[str, Any]:
    return tomllib.loads(files("dockcast.read").joinpath("weather.toml").read_text("utf-8"))


def layout_of(header: Sequence[str]) -> Layout:
    present = set(map(squash, header))
    fitting = (entry for entry in knowledge()["layout"] if any(map(present.issuperset, entry["signs"])))
    return Layout(**next(fitting, {}))


def conditions(spelt: pl.Series, codes: str) -> pl.Series:
    """One of `CONDITIONS` from words or from a publisher's codes."""
    words = cells.identifier(spelt).str.normalize("NFKC")
    by_code = {str(code): name for name, numbers in knowledge()["codes"][codes].items() for code in numbers}
    by_word = [
        pl.when(words.str.contains(pattern)).then(pl.lit(name)) for name, pattern in knowledge()["words"].items()
    ]
    return pl.select(
        condition=pl.coalesce(words.replace_strict(by_code, default=None, return_dtype=pl.String), *by_word)
    ).to_series()
