"""Weather tables, hourly or daily, wide or with a row for each value."""

import re

import polars as pl

from dockcast.core.clock import HOUR, SECOND
from dockcast.core.errors import DockcastError, some
from dockcast.core.notices import Notice
from dockcast.read import cells
from dockcast.read.columns import Roles, squash
from dockcast.read.raw import RawTable, Reading, ReadOptions, quoting
from dockcast.read.times import parse_times
from dockcast.read.weather_columns import (
    MEASURES,
    TEMPERATURES,
    WEATHER_ROLES,
    candidates,
    holds_weather,
    match_weather,
    may_be_weather,
)
from dockcast.read.weather_layouts import CONDITIONS, Layout, conditions, knowledge, layout_of
from dockcast.read.weather_measures import Measures
from dockcast.read.weather_times import SAYS_UTC, column_with_clock, read_weather_times, refuse_other_steps
from dockcast.read.when import column

__all__ = ["CONDITIONS", "MEASURES", "conditions", "layout_of", "read_weather", "recognise", "settle_forecasts"]

SOURCES = {"forecast": True, "fcst": True, "stats": True, "observed": False, "obs": False}
NEARBY_SITES_CELSIUS = 4  # the usual spread of temperature, at one time, among the weather stations of one city
ROWS_TO_SEARCH = 100
STORED = ("line", "time", "daily", "forecast", "issued", "issued_on_local_clock", "element")


def recognise(table: RawTable, options: ReadOptions) -> Roles | None:
    """The likeliest roles, if the table holds weather."""
    roles = match_weather(table.header, options.columns)
    if {"element", "value"} <= roles.keys():
        elements = cells.text(table.sample()[str(roles["element"])]).drop_nulls().unique().to_list()
        return roles if holds_weather(match_weather([*table.header, *elements], options.columns)) else None
    if (
        not holds_weather(roles)
        and len(roles.keys() & set(MEASURES)) > 1
        and (time := _column_of_times(table, roles)) >= 0
    ):
        roles["time"] = time
    return roles if holds_weather(roles) else None


def _column_of_times(table: RawTable, roles: Roles) -> int:
    """The only column whose cells are dates, whatever its header; or -1."""
    sample = table.sample()
    dated = [
        position
        for position in range(len(table.header))
        if position not in roles.values()
        and (spelt := cells.text(sample[str(position)]).drop_nulls()).str.contains(r"\d[-/.]\w+[-/.]\d").any()
        and parse_times(spelt).values.count() * 3 > len(spelt)
    ]
    return dated[0] if len(dated) == 1 else -1


def read_weather(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    """Read a weather table. Its values may overrule its headers, so `roles` is left holding the columns used."""
    block, facts = table.whole(), _above_header(table)
    block, element = _widened(table, block, match_weather(table.header, options.columns))
    layout = Layout(**knowledge()["open_meteo"]) if "utcoffsetseconds" in facts else layout_of(table.header)
    offered = candidates(table.header, options.columns)
    if not offered.keys() & {"time", "date", "day"}:
        offered["time"] = [roles["time"]]  # found by its values
    roles.clear()
    roles.update({role: positions[0] for role, positions in offered.items() if role not in MEASURES})
    if "time" in roles:
        roles["time"] = column_with_clock(block, offered["time"])

    offset = int(cells.numbers(pl.Series([facts["utcoffsetseconds"]]))[0] or 0) if "utcoffsetseconds" in facts else None
    times = read_weather_times(table, block, roles, layout, options, offset)
    _refuse_a_second_header(table.header, block.filter(times.values.is_null()))
    measures = Measures(table.header, block, times.values, layout, options)
    values, checks = measures.read(offered)
    if not measures.roles and "condition" not in roles:
        raise DockcastError("no column of it holds weather. " + " ".join(map(str, measures.notices)))
    reading = Reading("weather", block, clock=times.clock, notices=measures.notices)
    reading.guesses = {"layout": layout.name, **measures.guesses}
    if times.date_order:
        reading.guesses["date order"] = times.date_order

    rows = block.select(
        "line",
        time=times.values,
        daily=times.daily,
        condition=conditions(column(block, roles, "condition"), layout.codes),
        spelt_time=times.spelt,
        report=cells.text(column(block, roles, "report_type")).str.to_uppercase(),
        site=cells.text(column(block, roles, "site")),
        element=element,
    ).hstack([*values, *_forecast_columns(table, block, roles, layout, facts, times.clock, times.date_order)])
    rows = table.set_aside(rows, (pl.col("time").is_null(), quoting("unreadable time", "spelt_time")), *checks)
    refuse_other_steps(rows.filter("daily"))
    height = rows.height
    rows = _one_site(rows, reading.notices)
    rows = _one_report_an_hour(rows) if "report_type" in roles else rows
    reading.duplicates = height - rows.height
    reading.rows = _with_rain_placed(rows, layout).select(*STORED, *MEASURES, "precipitation_before", "condition")

    for role in roles.keys() - set(WEATHER_ROLES):
        del roles[role]
    roles.update(measures.roles)
    reading.unused = _unused(table.header, roles)
    return reading


def settle_forecasts(reading: Reading, file_name: str, saved: int) -> None:
    """Decide which rows are forecasts, and when they were issued, where the file itself does not say.

    Weather for a time after the file was `saved` can only be a forecast, and was issued by then at the latest.
    """
    is_ahead, called_so = pl.col("time") > saved, bool(re.search("forecast", file_name, re.IGNORECASE))
    forecast = pl.col("forecast").fill_null(is_ahead | called_so)
    undated = pl.col("issued").is_null() & forecast & is_ahead.any()
    reading.rows = reading.rows.with_columns(
        forecast=forecast,
        issued=pl.when(undated).then(saved).otherwise("issued"),
        issued_on_local_clock=pl.col("issued_on_local_clock") & ~undated,
    )


def _above_header(table: RawTable) -> dict[str, str]:
    """Open-Meteo's small table of facts, which stands above the real one."""
    for names, values in zip(table.preamble, table.preamble[1:], strict=False):
        if {"utcoffsetseconds", "issued"} & set(map(squash, names)):
            return dict(zip(map(squash, names), values, strict=False))
    return {}


def _refuse_a_second_header(header: list[str], undated: pl.DataFrame) -> None:
    """The rows under another header would be read under the first one."""
    for line, *row in undated.select("line", *map(str, range(len(header)))).head(ROWS_TO_SEARCH).rows():
        names = [str(cell or "") for cell in row]
        differs = any(name and squash(name) != squash(first) for name, first in zip(names, header, strict=True))
        if differs and holds_weather(match_weather(names, {})):
            raise DockcastError(
                f"line {line} starts a second table, with other columns ({some(filter(None, names))}). "
                "Save each table as a file of its own."
            )


def _widened(table: RawTable, block: pl.DataFrame, roles: Roles) -> tuple[pl.DataFrame, pl.Series]:
    """Give each element of a table with a row for each value a column of its own. Also return the rows' elements."""
    if not {"element", "value"} <= roles.keys():
        return block, column(block, {}, "element")
    element, unit = (cells.text(column(block, roles, role)) for role in ("element", "value_unit"))
    block = block.with_columns(
        element=(element + " (" + unit + ")").fill_null(element),
        failed=cells.text(column(block, roles, "failed_check")),
    )
    wanted = [
        name
        for name in block["element"].drop_nulls().unique().sort()
        if match_weather([name], {}).keys() & set(MEASURES)
    ]
    block = table.set_aside(
        block,
        (~pl.col("element").is_in(wanted).fill_null(False), quoting("not a measure that dockcast uses", "element")),
        (pl.col("failed").is_not_null(), quoting("failed its publisher's quality check", "failed")),
    )
    for name in wanted:
        its_values = pl.when(pl.col("element") == name).then(pl.col(str(roles["value"])))
        block = block.with_columns(its_values.alias(str(len(table.header))))
        table.header.append(name)
    return block, block["element"]


def _forecast_columns(
    table: RawTable,
    block: pl.DataFrame,
    roles: Roles,
    layout: Layout,
    facts: dict[str, str],
    clock: str,
    date_order: str | None,
) -> pl.DataFrame:
    """`forecast`, `issued` and `issued_on_local_clock`, null where the file does not say."""
    if "issued" in facts:
        issued = parse_times(pl.Series([facts["issued"]] * block.height, dtype=pl.String))
        if not issued.absolute:
            issued.values -= int(float(facts.get("utcoffsetseconds") or 0)) * SECOND
    else:
        issued = parse_times(column(block, roles, "issued"), date_order or "dmy")
        issued.absolute |= "issued" in roles and bool(SAYS_UTC.search(table.header[roles["issued"]]))
    predicts = layout.forecast or cells.text(column(block, roles, "chance")).count() > 0
    stated = cells.words(column(block, roles, "source")).replace_strict(SOURCES, default=None, return_dtype=pl.Boolean)
    return pl.select(
        forecast=pl.coalesce(stated, pl.when(issued.values.is_not_null() | predicts).then(True)),
        issued=issued.values,
        issued_on_local_clock=not issued.absolute and clock != "utc",
    )


def _one_site(rows: pl.DataFrame, notices: list[Notice]) -> pl.DataFrame:
    """Where several weather stations report for one time, take their median, provided that they are near each other."""
    moment = ["time", "daily", "issued", "element"]
    if rows["site"].n_unique() < 2 or not rows.select(pl.col("site").n_unique().over(moment).max() > 1).item():
        return rows
    sites = rows["site"].drop_nulls().unique(maintain_order=True)
    warmth = pl.col(TEMPERATURES)
    spreads = rows.group_by(moment).agg(pl.when(warmth.count() > 1).then(warmth.max() - warmth.min()))
    if (spread := spreads.select(pl.min_horizontal(warmth.median())).item() or 0) > NEARBY_SITES_CELSIUS:
        raise DockcastError(
            f"it holds the weather of {len(sites):,} places ({some(sites)}), usually {spread:.0f} °C apart. "
            "Keep only the rows of the one nearest to the city."
        )
    notices.append(
        Notice("weather-sites", f"It holds {len(sites):,} weather stations ({some(sites)}); their median is used.")
    )
    return rows.group_by(moment, maintain_order=True).agg(
        pl.col(MEASURES).median(), pl.exclude(*moment, *MEASURES).drop_nulls().first()
    )


def _one_report_an_hour(rows: pl.DataFrame) -> pl.DataFrame:
    """NOAA's routine report holds the rain since the last one, so other reports and summaries would count it twice."""
    routine = pl.col("report") == "FM-15"
    # A routine report belongs to the hour that most of its past 60 minutes lie in.
    hour = (pl.col("time") - routine.cast(int).fill_null(0) * (HOUR // 2)) // HOUR * HOUR
    return (
        rows.filter(~pl.col("report").is_in(["SOD", "SOM"]).fill_null(False))
        .with_columns(precipitation=pl.when(routine).then("precipitation"))
        .sort(routine, "time")
        .with_columns(time=hour)
        .unique("time", keep="last")
        .sort("time")
    )


def _with_rain_placed(rows: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Tell the rain of a row's own hour from that of the hour before."""
    rain, hour = pl.col("precipitation"), pl.col("time") // HOUR
    if layout.rain == "running":  # each report repeats the hour's rain so far
        rain = pl.when(rain.rank("ordinal", descending=True).over(hour) == 1).then(rain)
    # Minutes' worth of rain mostly lies in the hour of its label, whichever end that names.
    is_hourly = (pl.col("time").unique().sort().diff().median() >= HOUR).fill_null(True)
    precedes = pl.lit(layout.rain == "before") & ~pl.col("daily") & is_hourly
    return rows.with_columns(
        precipitation=pl.when(~precedes).then(rain), precipitation_before=pl.when(precedes).then(rain)
    )


def _unused(header: list[str], roles: Roles) -> list[str]:
    """Headers that speak of a quantity which the table would otherwise lack."""
    had = {role.removesuffix("_min").removesuffix("_max") for role in roles}
    lacking = [quantity for quantity in knowledge()["measures"] if quantity not in had]
    return [name for name in header if any(may_be_weather(name, quantity) for quantity in lacking)]
