"""The units of weather columns that state none: from the layout, the values, the place and the season."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dockcast.core.clock import DAY
from dockcast.read import units
from dockcast.read.climate import Climate, relative_humidity
from dockcast.read.weather_columns import TEMPERATURES
from dockcast.read.weather_layouts import Layout

HOTTEST = {"C": 48, "F": 130}  # above these, readings cannot be usual
WIDEST_DAILY_RANGE_F = 45  # between a usual day's minimum and maximum
MOST_INCHES = 20  # of rain in one row
DAYS_TO_SEE_A_SUMMER = 180
# How well a dew point must give the humidity in one unit, and how badly in the other, in points of percent.
HUMIDITY_AGREES, HUMIDITY_DISAGREES = 1.5, 4
USUAL_WIND = {"strong": 6, "implausible": 10}  # in m/s
TENTHS = {"precipitation": "0.1mm", "wind_speed": "0.1m/s"}


@dataclass
class UnitEvidence:
    """What a file shows of its units.

    Attributes:
        values: `time`, each measure and `dew_point`, as written, for the rows that have a time.
        layout: The file's layout.
        climate: The city's place.
        found: The units settled so far, by quantity. Temperature comes first, as it tells the system of the rest.
        assumed: Each quantity whose unit is the likelier of two, and the other unit.
    """

    values: pl.DataFrame
    layout: Layout
    climate: Climate
    found: dict[str, str] = field(default_factory=dict)
    assumed: dict[str, str] = field(default_factory=dict)

    def implied_unit(self, role: str, *, own_name: bool) -> str | None:
        """A measure's unit, or None if the user must say. `own_name`: its header is dockcast's, which suggests ours."""
        quantity, layout = units.quantity_of(role), self.layout
        if quantity == "temperature":
            return self.found.get(quantity) or self._temperature_unit(own_name)
        seen, temperature = self._seen(role), self.found.get("temperature")
        system = {"F": layout.with_fahrenheit, "K": layout.with_kelvin, "0.1C": TENTHS if layout.noaa else {}}
        if unit := system.get(temperature or "", {}).get(quantity):
            return unit
        if quantity in layout.units and (temperature or quantity not in layout.with_fahrenheit):
            if quantity in layout.unsure and seen.any():
                self.assumed[quantity] = layout.unsure[quantity]
            return layout.units[quantity]
        if quantity in ("cloud_cover", "humidity"):
            return _share_unit(seen, quantity)
        if not seen.any():
            return "mm" if quantity == "precipitation" else "m/s"
        if layout.noaa and self._noaa_writes_tenths():
            return TENTHS[quantity]
        if temperature == "0.1C" and _whole(seen):
            return None
        if quantity == "precipitation":
            is_metric = temperature == "C" or (own_name and not temperature)
            return "mm" if seen.max() > MOST_INCHES or is_metric else None
        if not own_name or temperature == "F" or np.median(seen) >= USUAL_WIND["implausible"]:
            return None
        if np.median(seen) >= USUAL_WIND["strong"] and len(seen) > 1:
            self.assumed[quantity] = "km/h"
        return "m/s"

    def _seen(self, *roles: str) -> np.ndarray:
        return pl.concat(self.values[role] for role in roles).drop_nulls().to_numpy()

    def _temperature_unit(self, own_name: bool) -> str | None:
        seen, stated = self._seen(*TEMPERATURES), self.layout.units.get("temperature")
        low, typical, high = np.quantile(seen, [0.02, 0.5, 0.98], method="nearest")
        if stated == "0.1C":
            return stated
        if low > 200 and high < 330 and not (self.layout.noaa or (_whole(seen) and high - low > 40)):
            return None if _whole(seen) and low < 240 else "K"
        if stated and (stated != "C" or high <= HOTTEST["C"]):
            return stated
        daily_range = (self.values["temperature_max"] - self.values["temperature_min"]).to_frame().median().item()
        if high > HOTTEST["F"] or (daily_range or 0) > WIDEST_DAILY_RANGE_F:
            return "0.1C"
        if self.layout.noaa:
            if not _whole(seen):
                return "C"
            if self._noaa_writes_tenths():
                return "0.1C"
            has_inches = not _whole(self._seen("precipitation"))
            return "F" if seen.max() > 20 and (has_inches or self._is_plausible_in("F")) else None
        if high > HOTTEST["C"]:
            return "F" if self._is_plausible_in("F") else None
        if low >= 0 and high <= 1 and len(seen) > 100:  # scaled, as in the UCI data
            return None
        return self._unit_by_dew_point() or ("C" if self._celsius_is_safe(own_name, typical) else None)

    def _celsius_is_safe(self, own_name: bool, typical: float) -> bool:
        """For readings under 48, which could be either scale."""
        if (self.values["time"] // DAY).n_unique() > DAYS_TO_SEE_A_SUMMER:
            return True
        fits, used_there = self._is_plausible_in("C"), self.climate.may_use_fahrenheit
        if own_name and typical < 33:
            return fits or not used_there
        return fits and not (used_there and self._is_plausible_in("F")) and (typical < 33 or not used_there)

    def _is_plausible_in(self, unit: str) -> bool:
        usual = self.values.select("time", usual=pl.mean_horizontal(TEMPERATURES)).drop_nulls()
        celsius = units.converted(usual["usual"], "temperature", unit).to_numpy()
        return bool(self.climate.allows(celsius, usual["time"].to_numpy()).mean() > 0.5)

    def _unit_by_dew_point(self) -> str | None:
        """Temperature and dew point give the file's own humidity in only one scale."""
        rows = self.values.select("temperature", "dew_point", "humidity").drop_nulls()
        if rows.n_unique() < 6:
            return None
        misses = {}
        for unit in ("C", "F"):
            air, dew = (units.converted(column, "temperature", unit).to_numpy() for column in rows.drop("humidity"))
            misses[unit] = np.median(np.abs(relative_humidity(air, dew) - rows["humidity"].to_numpy()))
        best, other = sorted(misses, key=misses.__getitem__)
        return best if misses[best] < HUMIDITY_AGREES and misses[other] > HUMIDITY_DISAGREES else None

    def _noaa_writes_tenths(self) -> bool:
        """Inches, millimetres and speeds come with decimals, and only the raw archive's tenths come without."""
        rain, wind = self._seen("precipitation"), self._seen("wind_speed")
        is_daily = self.layout.clock == "local"
        return is_daily and _whole(rain) and _whole(wind) and (rain.max(initial=0) > 2 or wind.max(initial=0) > 25)


def _whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def _share_unit(values: np.ndarray, quantity: str) -> str | None:
    if quantity == "cloud_cover" and _whole(values) and values.max() <= 9:
        return "oktas"
    if values.max() <= 1:
        return "fraction"
    return "%" if values.max() > 10 or len(values) < 20 else None
