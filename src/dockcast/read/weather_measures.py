"""A weather table's measures: choosing each one's column by its values, and converting them."""

from dataclasses import dataclass, field

import polars as pl

from dockcast.core.clock import DAY
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.read import cells, units
from dockcast.read.climate import Climate
from dockcast.read.columns import Roles, squash
from dockcast.read.raw import ReadOptions, quoting
from dockcast.read.weather_columns import MEASURES, TEMPERATURES
from dockcast.read.weather_layouts import Layout
from dockcast.read.weather_units import UnitEvidence
from dockcast.read.when import column

NO_VALUE = [-99999.0, -9999.0, -999.0, -999.9, -99.9, 9999.0, 999.9, 9999.9, 99999.0]
NO_VALUE_WORDS = r"(?i)^\s*(m|mm|missing|x+|\*+|/+|-+|\.+|\?+|n\.?d\.?|#)\s*$"
TRACE_WORDS = r"(?i)^\s*(t|ts|tr|trace|ip|<\s*0[.,]\d+( ?mm| ?in)?)\s*$"
ROWS_TO_JUDGE = 24
# A zero that is this far from the readings on both sides of it stands for a missing one. In °C.
LONE_ZERO_JUMP = 8
Check = tuple[pl.Expr, pl.Expr]


@dataclass
class Measures:
    """Reads the measures of one table, and records its choices.

    Attributes:
        header: The table's header.
        block: Its cells.
        times: Each row's time.
        layout: Its layout.
        options: What the user said.
        roles: The column chosen for each measure.
        guesses: The unit of each quantity.
        notices: What was left out, mended or assumed.
    """

    header: list[str]
    block: pl.DataFrame
    times: pl.Series
    layout: Layout
    options: ReadOptions
    roles: Roles = field(default_factory=dict)
    guesses: dict[str, str] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def read(self, offered: dict[str, list[int]]) -> tuple[pl.DataFrame, list[Check]]:
        """Each measure in our units, from the first of its `offered` columns that fits, and checks on the rows."""
        for role in MEASURES:
            self._choose(role, offered.get(role, []))
        spelt = {role: self._tidied(column(self.block, self.roles, role), role) for role in MEASURES}
        numbers = {role: cells.numbers(spelt[role]) for role in MEASURES}
        written = pl.DataFrame(self._without_codes(numbers[role], role).alias(role) for role in MEASURES)
        dew_point = cells.numbers(self.block[str(offered["dew_point"][0])]) if "dew_point" in offered else None
        # A row of totals must not sway the guess at a unit.
        dated = written.with_columns(time=self.times, dew_point=dew_point).drop_nulls("time")
        evidence = UnitEvidence(dated, self.layout, Climate.of_zone(self.options.timezone), self.guesses)
        columns, checks = [], []
        for role in MEASURES:
            quantity, values = units.quantity_of(role), written[role]
            if dated[role].count():
                self.guesses[quantity] = self._unit(role, spelt[role], evidence)
                values = self._converted(values, role)
            bad = cells.unreadable(spelt[role], numbers[role]) & (self.layout.name != "NOAA LCD")
            bad |= ~values.is_between(*units.PLAUSIBLE[quantity]).fill_null(True)
            columns += [values.alias(role), spelt[role].alias(f"spelt_{role}"), bad.alias(f"bad_{role}")]
            checks.append((pl.col(f"bad_{role}"), quoting(f"unreadable or impossible {role}", f"spelt_{role}")))
        for quantity, other in evidence.assumed.items():
            self._say(
                "weather-unit-assumed",
                f"Its {self.header[self.roles[quantity]]!r} is assumed to be in {self.guesses[quantity]}. "
                f"If it is in {other}, add it again with `units={quantity}={other}`.",
            )
        return self._extremes_in_order(pl.DataFrame(columns)), checks

    def _say(self, code: str, message: str) -> None:
        self.notices.append(Notice(code, message))

    def _choose(self, role: str, positions: list[int]) -> None:
        named = {squash(name) for name in self.options.columns.get(role, ())}
        faults = {}
        # A column that is mostly empty, beside a full one, is a summary.
        filled = {position: self.block[str(position)].count() for position in positions}
        for position in sorted(positions, key=lambda position: filled[position] < max(filled.values()) / 4):
            spelt = self._tidied(self.block[str(position)], role).filter(self.times.is_not_null())
            if not cells.text(spelt).count():
                continue
            if squash(self.header[position]) in named or not (fault := self._misfit(spelt, role, position)):
                self.roles[role] = position
                return
            faults[self.header[position]] = fault
        for header, fault in faults.items():
            self._say(
                "weather-column-unused",
                f"Its column {header!r} is not used as the {role}, because {fault}. "
                f"To use it all the same, give `columns={role}={header}`.",
            )
        if positions and not faults:
            self.roles[role] = positions[0]

    def _misfit(self, spelt: pl.Series, role: str, position: int) -> str | None:
        """Why these values cannot be the measure that their header suggests."""
        quantity, numbers = units.quantity_of(role), cells.numbers(spelt)
        unreadable = cells.unreadable(spelt, numbers)
        if spelt.dtype == pl.Boolean:
            return "it says only yes or no"
        if unreadable.sum() > numbers.count():
            return f"it holds text such as {str(spelt.filter(unreadable)[0])[:40]!r}"
        is_share = quantity in ("cloud_cover", "humidity")
        if not is_share and (
            units.unit_in(self.header[position], "humidity") or units.unit_in_cells(spelt, "humidity")
        ):
            return "it holds percentages"
        rows = pl.DataFrame({"time": self.times.drop_nulls(), "value": self._without_codes(numbers, role)}).drop_nulls()
        if rows.is_empty():
            return None
        values = rows["value"]
        low, typical, high = (values.quantile(share) or 0 for share in (0.1, 0.5, 0.9))
        has_unit = bool(self._stated_unit(role, position, spelt) or quantity in self.layout.units)
        if quantity == "temperature":
            return f"it is usually {typical:g}" if abs(typical) > 600 else None
        if (low < -1 and typical != 0) or (is_share and typical > 105):
            return f"it runs from {low:g} to {high:g}"
        if len(values) < ROWS_TO_JUDGE:
            return None
        if quantity == "humidity" and (typical == 0 or (high > 1 and high < 20 and not has_unit)):
            return f"it is usually {typical:g}, which is too low for relative humidity"
        if quantity == "wind_speed" and 180 < high <= 360 and not has_unit:
            return "it holds degrees of direction"
        if quantity == "precipitation":
            return _rain_misfit(rows.sort("time"), has_unit or squash(self.header[position]) == role)
        return None

    def _tidied(self, spelt: pl.Series, role: str) -> pl.Series:
        """Cells without the words that stand for a number, or for none."""
        if spelt.dtype != pl.String or spelt.cast(pl.Float64, strict=False).null_count() == spelt.null_count():
            return spelt
        if role == "precipitation":
            spelt = spelt.str.replace(TRACE_WORDS, "0")
        elif role == "wind_speed":  # `9 km/h from SW` and `SW 9 mph`
            spelt = spelt.str.replace(r"(?i)^\s*calme?\s*$", "0").str.replace(r"(?i)^[NESW]{1,3} +(\d)", "$1")
            spelt = spelt.str.replace(r"(\d ?[a-z/]*) +(?i:from .*|[NESW]{1,3})$", "$1")
        elif (
            role == "cloud_cover" and self.layout.noaa
        ):  # of layers such as `SCT:04 200 BKN:07 250`, the last is the total
            return spelt.str.extract(r".*[A-Za-z]{2}:0(\d)")
        return cells.text(spelt.str.replace(NO_VALUE_WORDS, "")).str.replace(r"(\d) ?° ([CFcf])$", "$1 °$2")

    def _without_codes(self, numbers: pl.Series, role: str) -> pl.Series:
        return numbers.replace([*NO_VALUE, *self.layout.missing.get(role, [])], None)

    def _stated_unit(self, role: str, position: int, spelt: pl.Series) -> str | None:
        quantity = units.quantity_of(role)
        if given := self.options.units.get(role) or self.options.units.get(quantity):
            return units.given_unit(given, quantity)
        return units.unit_in_cells(spelt, quantity) or units.unit_in(self.header[position], quantity)

    def _unit(self, role: str, spelt: pl.Series, evidence: UnitEvidence) -> str:
        position, quantity = self.roles[role], units.quantity_of(role)
        header = self.header[position]
        own_name = squash(header) == squash(role)
        if unit := self._stated_unit(role, position, spelt) or evidence.implied_unit(role, own_name=own_name):
            return unit
        low, high = evidence.values.select(low=pl.min(role), high=pl.max(role)).row(0)
        raise DockcastError(
            f"nothing says what unit its column {header!r} is in (it runs from {low:g} to {high:g}). "
            f"Give it with `units={quantity}=UNIT`, one of: {', '.join(units.UNITS[quantity])}."
        )

    def _converted(self, written: pl.Series, role: str) -> pl.Series:
        quantity = units.quantity_of(role)
        unit = self.guesses[quantity]
        if role == "precipitation":
            written = written.replace(-1.0, 0.0) if unit == "0.1mm" or self.layout.minus_one_is_dry else written
            written = written.fill_null(0) if self.layout.blank_is_dry else written
        values = units.converted(written, quantity, unit)
        if role not in (*TEMPERATURES, "humidity") or not (is_zero := (written == 0).fill_null(False)).any():
            return values
        if role in TEMPERATURES:
            is_zero = _stands_alone(values, is_zero, self.times)
        if count := is_zero.sum():
            self._say(
                "weather-zero-for-missing",
                f"In its column {self.header[self.roles[role]]!r}, {count:,} impossible zeros are taken as missing.",
            )
        return values.set(is_zero, None)

    def _extremes_in_order(self, values: pl.DataFrame) -> pl.DataFrame:
        reversed_ = (values["temperature_min"] > values["temperature_max"]).drop_nulls()
        if len(reversed_) < 3 or reversed_.sum() < 0.9 * len(reversed_):
            return values
        self.roles["temperature_min"], self.roles["temperature_max"] = (
            self.roles["temperature_max"],
            self.roles["temperature_min"],
        )
        self._say("weather-columns-swapped", "Its minimum temperatures lie above its maximums, so the two are swapped.")
        return values.with_columns(temperature_min="temperature_max", temperature_max="temperature_min")


def _rain_misfit(rows: pl.DataFrame, is_surely_an_amount: bool) -> str | None:
    values, same_day = rows["value"], (rows["time"] // DAY).diff() == 0
    if not is_surely_an_amount and set(values.unique()) == {0, 1}:
        return "it says only yes or no"
    if not is_surely_an_amount and values.max() == 100 and (values % 5 == 0).all():
        return "it holds percentages"
    steps = values.diff()
    falls_within_a_day, holds = ((steps < 0) & same_day).sum(), ((steps == 0) & (values > 0)).sum()
    if (
        not falls_within_a_day
        and same_day.sum() > 2 * ROWS_TO_JUDGE
        and (steps > 0).sum() > 3
        and holds > ROWS_TO_JUDGE
    ):
        return "it never falls within a day, like a running total"
    return None


def _stands_alone(values: pl.Series, is_zero: pl.Series, times: pl.Series) -> pl.Series:
    """Which zeros lie far below, or far above, the nearest other readings on both sides."""
    others = pl.when(~is_zero).then(values)
    rows = pl.select(values.alias("value"), is_zero=is_zero, time=times, other=others).with_row_index("row")
    before, after = (pl.col("other").fill_null(strategy=way) - pl.col("value") for way in ("forward", "backward"))
    is_far = (pl.min_horizontal(before, after) > LONE_ZERO_JUMP) | (pl.max_horizontal(before, after) < -LONE_ZERO_JUMP)
    alone = pl.col("is_zero") & is_far & (pl.col("other").count() >= 5)
    return rows.sort("time", maintain_order=True).with_columns(alone=alone.fill_null(False)).sort("row")["alone"]
