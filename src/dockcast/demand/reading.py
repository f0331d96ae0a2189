"""Reading any hourly file or frame into the columns that the demand models use. Weather keeps the table's units."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from dockcast.core.clock import HOUR
from dockcast.core.errors import DockcastError, require_choice, some
from dockcast.core.frames import as_polars
from dockcast.demand.columns import KNOWN, TARGETS, WEATHER
from dockcast.demand.days_off import with_country
from dockcast.demand.table import Hourly
from dockcast.read import cells
from dockcast.read.columns import Roles, count_known, match_roles, role_names, squash
from dockcast.read.files import contents
from dockcast.read.formats import open_table
from dockcast.read.raw import RawTable, ReadOptions
from dockcast.read.recognise import naming
from dockcast.read.weather import conditions, layout_of
from dockcast.read.when import column, has_time, read_times

TABLES = ("demand", "when", "weather")
# The calendar is derived from the dates; the rest would give the answer away, or only number the rows.
NEVER_FEATURES = re.compile(
    r"|instant|index|id|row(id|no|num|number)?|unnamed\d*|seasons?|yr|mnth|year|month|weekday|dayofweek|(is)?weekend"
    r"|(count)?(casual|registered|members?|subscribers?|customers?)(count|riders|users|trips)?|arrivals|cnt|count"
)
WEEKEND_HEADER = re.compile(r"(is)?weekend")
UNREADABLE_SHARE = 0.1  # a column with more cells than this that are no numbers is text


def hourly_table(
    source: Any,
    *,
    columns: Mapping[str, str] | None = None,
    country: str | None = None,
    date_order: str | None = None,
    usual_columns: Mapping[str, str] | None = None,
) -> Hourly:
    """Read an hourly file or frame.

    Args:
        source: A path, or a Polars or pandas frame.
        columns: For a role such as `time` or `count`, the header that plays it.
        country: An ISO code such as `US` or `GB-ENG`. Its holidays are added to the table's, and its weekend applies.
        date_order: `dmy` or `mdy`, for dates that could be either way round.
        usual_columns: Like `columns`, but the table need not have them.

    Returns:
        The table, in the order of its rows.

    Example:
        >>> hourly_table(pl.DataFrame({"Datetime": ["2024-05-13 08:00"], "Rentals": [31]})).frame.columns
        ['time', 'count']
    """
    named = {
        require_choice(role, role_names(*TABLES), "column role"): (header,)
        for role, header in {**(usual_columns or {}), **(columns or {})}.items()
    }
    options = ReadOptions(named, date_order=date_order)
    if not isinstance(source, str | Path):
        with naming("The table"):
            return _from_cells(RawTable.of(as_polars(source)), options, country, "The table", columns or {})
    files = contents(Path(source))
    hourly = [file for file in files if len(files) == 1 or "hour" in Path(file.name).name.lower()]
    if len(hourly) != 1:
        raise DockcastError(f"{source} holds {len(files)} files. Unpack it, and name the hourly table.")
    with naming(hourly[0].name), open_table(hourly[0], partial(count_known, named=named)) as table:
        return _from_cells(table, options, country, hourly[0].name, columns or {})


def _from_cells(
    table: RawTable, options: ReadOptions, country: str | None, name: str, required: Mapping[str, str]
) -> Hourly:
    block, roles = table.whole(), match_roles(table.header, TABLES, options.columns)
    for role, header in required.items():
        if role not in roles or squash(table.header[roles[role]]) != squash(header):
            raise DockcastError(
                f"it has no column {header!r} to be its {role}. Its columns are {some(table.header, limit=20)}."
            )
    if not has_time(roles):
        raise DockcastError(
            f"it has no column of times among {some(table.header, limit=20)}. Name it with `columns=` time=HEADER."
        )
    if table.rejects:
        line, reason = pl.concat(table.rejects).row(0)
        raise DockcastError(f"line {line} is broken ({reason}). Mend or remove it.")
    # Units under the header and totals at the foot are not hours.
    at_an_end = pl.int_range(block.height, eager=True).is_in([0, block.height - 1])
    dated = column(block, roles, next(role for role in ("time", "date", "day") if role in roles))
    block = block.filter(~at_an_end | cells.text(dated).str.contains(r"\d").fill_null(False))
    spelt, times = read_times(table, block, roles, options, {})
    time = _wall_clock(spelt, times.values, times.absolute)
    frame = pl.DataFrame(
        [time, *_known_columns(block, roles, table.header), *_extra_columns(block, roles, table.header)]
    )
    hourly = Hourly(
        frame, spelt if spelt.dtype == pl.String else spelt.alias("time"), name, block["line"], times.absolute
    )
    hourly.refuse(time.is_null(), "unreadable times")
    hourly.refuse(~times.values.is_first_distinct() & times.absolute, "repeated hours")
    if country:
        hourly.frame = with_country(frame, country)
    return hourly


def _wall_clock(spelt: pl.Series, instants: pl.Series, absolute: bool) -> pl.Series:
    """People ride by the clock that the table is written in, whatever its offset."""
    if absolute and spelt.dtype == pl.Datetime:
        return spelt.dt.replace_time_zone(None).dt.cast_time_unit("us").alias("time")
    if absolute:
        parts = cells.text(spelt).str.extract_groups(r":\d\d(?:\.\d+)? ?([+-])(\d\d):?(\d\d)?$").struct.unnest()
        sign, hours, minutes = (pl.nth(n) for n in range(3))
        offset = (hours.cast(pl.Int64) * 60 + minutes.cast(pl.Int64).fill_null(0)) * (sign + "1").cast(pl.Int64)
        instants = instants + parts.select(offset.fill_null(0) * (HOUR // 60)).to_series()
    return instants.cast(pl.Datetime("us")).alias("time")


def _known_columns(block: pl.DataFrame, roles: Roles, header: Sequence[str]) -> list[pl.Series]:
    found = [_counts(column(block, roles, role)) for role in TARGETS if role in roles]
    found += [cells.numbers(column(block, roles, role)).alias(role) for role in WEATHER if role in roles]
    if "condition" in roles:
        spelt = column(block, roles, "condition")
        is_washington = (
            squash(header[roles["condition"]]) == "weathersit"
            or cells.identifier(spelt).is_in(["1", "2", "3", "4"]).all()
        )
        codes = layout_of(list(header)).codes
        named = conditions(spelt, "washington" if is_washington and codes == "wmo" else codes)
        found.append(named.fill_null(cells.identifier(spelt).str.to_lowercase()))
    if "holiday" in roles:
        spelt = column(block, roles, "holiday")
        is_name = ~cells.text(spelt).str.contains(r"(?i)^not?\b")
        found.append(cells.flags(spelt).fill_null(is_name).fill_null(False).alias("holiday"))
    elif "working_day" in roles:
        found.append(cells.flags(column(block, roles, "working_day")).fill_null(True).not_().alias("holiday"))
    marked = [position for position, name in enumerate(header) if WEEKEND_HEADER.fullmatch(squash(name))]
    return found + [cells.flags(block[str(position)]).alias("weekend") for position in marked[:1]]


def _counts(spelt: pl.Series) -> pl.Series:
    return cells.numbers(spelt, whole=True).alias(spelt.name)


def _extra_columns(block: pl.DataFrame, roles: Roles, header: Sequence[str]) -> list[pl.Series]:
    used = {
        position for role, position in roles.items() if role not in ("temperature_min", "temperature_max", "source")
    }
    extras: dict[str, pl.Series] = {}
    for position, name in enumerate(header):
        spelt = block[str(position)]
        if position in used or NEVER_FEATURES.fullmatch(squash(name)) or spelt.dtype.is_temporal():
            continue
        values = cells.numbers(spelt)
        is_numeric = cells.unreadable(spelt, values).sum() <= UNREADABLE_SHARE * spelt.count()
        key = re.sub(r"\W+", "_", name.strip().lower()).strip("_")
        if key not in KNOWN:
            extras[key] = (values if is_numeric else cells.text(spelt).str.to_lowercase()).alias(key)
    return list(extras.values())
