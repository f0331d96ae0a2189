"""Weather files, hourly or daily."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.clock import DAY, HOUR, SECOND
from dockcast.core.errors import DockcastError
from dockcast.read import cells, units
from dockcast.read.columns import Roles, squash
from dockcast.read.raw import RawTable, Reading, ReadOptions, quoting
from dockcast.read.when import column, read_times

MEASURES = (
    "temperature",
    "temperature_min",
    "temperature_max",
    "precipitation",
    "cloud_cover",
    "humidity",
    "wind_speed",
)
CONDITIONS = ("clear", "cloudy", "fog", "rain", "snow", "storm")
NO_VALUE = [-9999.0, -999.0, -999.9, -99.9, 9999.0, 999.9, 9999.9]


@dataclass(frozen=True)
class Layout:
    """An entry of `weather.toml`."""

    name: str = "plain table"
    signs: list[list[str]] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    either_system: bool = False
    clock: str = "local"
    rain_precedes: bool = False
    codes: str = "wmo"


@cache
def _data() -> dict[str, Any]:
    return tomllib.loads(files("dockcast.read").joinpath("weather.toml").read_text("utf-8"))


def layout_of(header: list[str]) -> Layout:
    present = set(map(squash, header))
    layouts = (Layout(**entry) for entry in _data()["layout"])
    return next((layout for layout in layouts if any(present.issuperset(signs) for signs in layout.signs)), Layout())


def conditions(spelt: pl.Series, codes: str) -> pl.Series:
    """One of `CONDITIONS` from words or from a publisher's codes."""
    words = cells.identifier(spelt).str.normalize("NFKC")
    by_code = {str(code): name for name, numbers in _data()["codes"][codes].items() for code in numbers}
    by_word = [pl.when(words.str.contains(pattern)).then(pl.lit(name)) for name, pattern in _data()["words"].items()]
    return pl.select(
        condition=pl.coalesce(words.replace_strict(by_code, default=None, return_dtype=pl.String), *by_word)
    ).to_series()


def read_weather(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    block = table.whole()
    above = _above_header(table)
    layout = Layout(**_data()["open_meteo"]) if "utcoffsetseconds" in above else layout_of(table.header)
    reading = Reading("weather", block, guesses={"layout": layout.name})
    spelt, times = read_times(table, block, roles, options, reading.guesses)
    stamps = times.values.drop_nulls().unique()
    daily = len(stamps) > 0 and (
        (stamps % DAY == 0).all() or (stamps.sort().diff() >= 23 * HOUR).sum() == len(stamps) - 1 > 0
    )
    time, reading.clock = times.values, "utc" if times.absolute else "local" if daily else layout.clock
    if "utcoffsetseconds" in above and not daily and not times.absolute:
        offset = cells.numbers(pl.Series([above["utcoffsetseconds"]]), whole=True).fill_null(0)[0]
        time, reading.clock = time - int(offset) * SECOND, "utc"

    stated_span, stated_source = (
        cells.text(column(block, roles, role)).str.to_lowercase() for role in ("span", "source")
    )
    predicts = above.get("current") == "True" or any("probability" in name.lower() for name in table.header)
    rows = block.select(
        "line",
        time=time,
        daily=stated_span.replace_strict({"day": True, "hour": False}, default=daily),
        forecast=stated_source.replace_strict(
            {"forecast": True, "observed": False}, default=predicts or None, return_dtype=pl.Boolean
        ),
        condition=conditions(column(block, roles, "condition"), layout.codes),
        spelt_time=spelt,
        report=cells.text(column(block, roles, "report_type")).str.to_uppercase(),
    )
    measures, checks = _measures(table, block, roles, options, layout, times.values, reading.guesses)
    rows = table.set_aside(
        rows.hstack(measures), (pl.col("time").is_null(), quoting("unreadable time", "spelt_time")), *checks
    )
    if "report_type" in roles:
        hourly = _one_report_an_hour(rows)
        rows, reading.duplicates = hourly, rows.height - hourly.height
    precedes = pl.lit(layout.rain_precedes) & ~pl.col("daily")
    reading.rows = rows.with_columns(
        precipitation=pl.when(~precedes).then("precipitation"),
        precipitation_before=pl.when(precedes).then("precipitation"),
    ).select("line", "time", "daily", "forecast", *MEASURES, "precipitation_before", "condition")
    return reading


def _above_header(table: RawTable) -> dict[str, str]:
    """Open-Meteo's small table of facts, which stands above the real one."""
    for names, values in zip(table.preamble, table.preamble[1:], strict=False):
        if "utcoffsetseconds" in map(squash, names):
            return dict(zip(map(squash, names), values, strict=False))
    return {}


def _measures(
    table: RawTable,
    block: pl.DataFrame,
    roles: Roles,
    options: ReadOptions,
    layout: Layout,
    times: pl.Series,
    guesses: dict[str, str],
) -> tuple[pl.DataFrame, list[tuple[pl.Expr, pl.Expr]]]:
    spelt = {role: column(block, roles, role) for role in MEASURES}
    values = {role: _numbers(cells_, role, layout) for role, cells_ in spelt.items()}
    # A row of totals must not sway the guess at a unit.
    dated, days = (
        {role: series.filter(times.is_not_null()) for role, series in values.items()},
        (times // DAY).n_unique(),
    )
    columns, checks = [], []
    for role in MEASURES:
        quantity, result = units.quantity_of(role), values[role].replace(NO_VALUE, None)
        if dated[role].replace(NO_VALUE, None).count():
            header = table.header[roles[role]]
            given = options.units.get(role) or options.units.get(quantity)
            unit = (
                (given and units.given_unit(given, quantity))
                or units.unit_in_cells(spelt[role], quantity)
                or units.unit_in(header, quantity)
                or _implied_unit(role, header, dated, layout, days, guesses)
            )
            if not unit:
                raise DockcastError(
                    f"nothing says what unit its column {header!r} is in. "
                    f"Give it with --unit {quantity}=UNIT, one of: {', '.join(units.UNITS[quantity])}."
                )
            guesses[quantity] = unit
            result = units.converted(result.replace(-1.0, 0.0) if unit == "0.1mm" else result, quantity, unit)
        bad = cells.unreadable(spelt[role], values[role]) & (layout.name != "NOAA LCD")
        bad |= ~result.is_between(*units.PLAUSIBLE[quantity]).fill_null(True)
        columns += [result.alias(role), spelt[role].alias(f"spelt_{role}"), bad.alias(f"bad_{role}")]
        checks.append((pl.col(f"bad_{role}"), quoting(f"unreadable or impossible {role}", f"spelt_{role}")))
    return pl.DataFrame(columns), checks


def _numbers(spelt: pl.Series, role: str, layout: Layout) -> pl.Series:
    if spelt.dtype == pl.String and role == "precipitation":
        spelt = spelt.str.replace(r"(?i)^\s*(t|ts|tr|trace)\s*$", "0")  # a trace counts as none
    if (
        layout.name == "NOAA LCD" and role == "cloud_cover"
    ):  # layers such as `SCT:04 200 BKN:07 250`; the last is the total
        spelt = cells.text(spelt).str.extract(r".*[A-Za-z]{2}:0(\d)")
    return cells.numbers(spelt)


def _implied_unit(
    role: str, header: str, values: dict[str, pl.Series], layout: Layout, days: int, guesses: dict[str, str]
) -> str | None:
    """The unit that the layout, the file's other units or the values themselves imply."""
    quantity, temperature = units.quantity_of(role), guesses.get("temperature")
    own_name = squash(header) == squash(role)  # dockcast's column names mean dockcast's units
    if layout.either_system and temperature in ("F", "0.1C") and quantity in units.US_SYSTEM:
        return (units.US_SYSTEM if temperature == "F" else units.RAW_GHCN)[quantity]
    if quantity in layout.units and (temperature or not layout.either_system):
        return layout.units[quantity]
    family = [series for name, series in values.items() if units.quantity_of(name) == quantity]
    seen = pl.concat(family).replace(NO_VALUE, None).drop_nulls().to_numpy()
    if quantity == "temperature":
        if layout.name.startswith("NOAA"):  # Celsius comes with decimals, and the other units without
            return (
                "C"
                if (seen != np.round(seen)).any()
                else "0.1C"
                if seen.max() > 130
                else "F"
                if seen.max() > 20
                else None
            )
        return temperature or units.temperature_unit(seen, days, celsius_expected=own_name or layout.either_system)
    if quantity in ("cloud_cover", "humidity"):
        return units.share_unit(seen, quantity)
    if not seen.any():
        return "mm" if quantity == "precipitation" else "m/s"
    if quantity == "precipitation":
        return "mm" if seen.max() > 20 or temperature == "C" or (own_name and not temperature) else None
    return "m/s" if own_name and temperature != "F" and np.median(seen) < 10 else None


def _one_report_an_hour(rows: pl.DataFrame) -> pl.DataFrame:
    """NOAA's routine report holds the rain since the last one, so other reports and summaries would count it twice."""
    routine = pl.col("report") == "FM-15"
    return (
        rows.filter(~pl.col("report").is_in(["SOD", "SOM"]).fill_null(False))
        .with_columns(precipitation=pl.when(routine).then("precipitation"))
        .sort(routine, "time")
        .with_columns(
            time=(pl.col("time") - routine.cast(int).fill_null(0) * (HOUR // 2)) // HOUR * HOUR
        )  # the hour that most of its past 60 minutes lie in
        .unique("time", keep="last")
        .sort("time")
    )
