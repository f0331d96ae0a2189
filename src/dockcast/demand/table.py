"""Any hourly table, in the columns that the demand models read.

Those are `time` on the local clock, `count`, its parts `casual` and `registered`, `holiday`, weather under
dockcast's names, and any further columns under their own. Weather keeps the table's units.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.calendar import country_holidays
from dockcast.core.clock import HOUR
from dockcast.core.errors import DockcastError, require_choice, some
from dockcast.core.progress import log
from dockcast.core.tables import as_polars
from dockcast.read import cells
from dockcast.read.columns import Roles, count_known, match_roles, role_names, squash
from dockcast.read.files import contents
from dockcast.read.formats import open_table
from dockcast.read.raw import RawTable, ReadOptions
from dockcast.read.recognise import naming
from dockcast.read.weather import CONDITIONS, conditions, layout_of
from dockcast.read.when import column, has_time, read_times

TARGETS = ("count", "casual", "registered")
WEATHER = ("temperature", "precipitation", "cloud_cover", "humidity", "wind_speed")
TABLES = ("demand", "when", "weather")
# The calendar is derived from the dates; the rest would give the answer away, or only number the rows.
NEVER_FEATURES = re.compile(
    r"|instant|index|id|row(id|no|num|number)?|unnamed\d*|seasons?|yr|mnth|year|month|weekday|dayofweek|(is)?weekend"
    r"|(count)?(casual|registered|members?|subscribers?|customers?)(count|riders|users|trips)?|arrivals|cnt|count"
)
MAX_CATEGORIES = 60


@dataclass
class Hourly:
    """The rows in the file's order. `spelt` has each row's time as the source wrote it."""

    frame: pl.DataFrame
    spelt: pl.Series
    name: str
    lines: pl.Series | None = None
    absolute: bool = False

    def for_training(self) -> pl.DataFrame:
        """The rows in order of time, once their counts are known to be sound."""
        if "count" not in self.frame.columns:
            raise DockcastError(f"{self.name} has no column of counts. Name it with --column count=HEADER.")
        count, time = pl.col("count"), pl.col("time")
        # Clocks go back at night, once a year, and a table without offsets then holds one hour twice.
        twice = ~time.is_first_distinct()
        clocks_back = (
            (time.dt.hour() < 4)
            & (time.dt.weekday() == 7)
            & time.dt.month().is_in([4, 10, 11])
            & (twice.sum().over(time.dt.year()) == 1)
        )
        for fault, rows in (
            ("counts that are missing or unreadable", count.is_null()),
            ("negative counts", count < 0),
            ("repeated hours", twice & ~clocks_back & (not self.absolute)),
            ("times that are not on the hour", time != time.dt.truncate("1h")),
        ):
            self.refuse(self.frame.select(rows.fill_null(False)).to_series(), fault)
        if self.frame.height > 2 and self.frame["time"].dt.hour().n_unique() == 1:
            raise DockcastError(
                f"{self.name} has one row a day, and these models need hours. "
                "If the hour has a column of its own, name it with --column hour=HEADER."
            )
        return without_leaks(self.frame).sort("time", maintain_order=True)

    def refuse(self, faulty: pl.Series, fault: str) -> None:
        if faulty.any():
            lines = pl.int_range(1, len(faulty) + 1, eager=True) if self.lines is None else self.lines
            where = (
                f"{line} ({time})" for line, time in zip(lines.filter(faulty), self.spelt.filter(faulty), strict=True)
            )
            raise DockcastError(
                f"{self.name} has {fault}, on line {some(where, int(faulty.sum()))}. Mend or remove those rows."
            )


def hourly_table(
    source: Any,
    *,
    columns: Mapping[str, str] | None = None,
    country: str | None = None,
    date_order: str | None = None,
    usual_columns: Mapping[str, str] | None = None,
) -> Hourly:
    """Read an hourly file or frame. `usual_columns` is like `columns`, but the table need not have them."""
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
            f"it has no column of times among {some(table.header, limit=20)}. Name it with --column time=HEADER."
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
        days = list(country_holidays(country, time.dt.year().min(), time.dt.year().max()))  # type: ignore[arg-type]
        marked = pl.col("holiday") if "holiday" in frame.columns else pl.lit(False)
        hourly.frame = frame.with_columns(holiday=marked | pl.col("time").dt.date().is_in(days))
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
    return found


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
        is_numeric = cells.unreadable(spelt, values).sum() * 10 <= spelt.count()
        key = re.sub(r"\W+", "_", name.strip().lower()).strip("_")
        if key not in (*TARGETS, *WEATHER, "time", "holiday", "condition"):
            extras[key] = (values if is_numeric else cells.text(spelt).str.to_lowercase()).alias(key)
    return list(extras.values())


def without_leaks(frame: pl.DataFrame) -> pl.DataFrame:
    """Drop columns that are empty, number the rows, or add up to the count, whatever they are called."""
    extras = [name for name in frame.columns if name not in (*TARGETS, *WEATHER, "time", "holiday", "condition")]
    drop = {name for name in frame.columns if not frame[name].count()}
    drop |= {name for name in extras if frame[name].dtype == pl.String and frame[name].n_unique() > MAX_CATEGORIES}
    numeric = {name: frame[name].to_numpy() for name in extras if frame[name].dtype == pl.Float64}
    drop |= {
        name
        for name, v in numeric.items()
        if (v == np.round(v)).all() and len(np.unique(v)) == len(v) and np.ptp(v) < 2 * len(v)
    }
    count = frame["count"].to_numpy()
    numeric |= {name: frame[name].to_numpy() for name in TARGETS[1:] if name in frame.columns}
    parts = [name for name, values in numeric.items() if np.mean(values <= count) > 0.99][:20]
    for size in range(1, 5):
        for names in combinations(parts, size):
            if np.mean(sum(numeric[name] for name in names) == count) > 0.95:
                drop |= set(names) - set(TARGETS)
    if named := sorted(name for name in drop if frame[name].count()):
        log.info("Not used as features: %s.", ", ".join(named))
    return frame.drop(drop)


def severity(condition: pl.Expr) -> pl.Expr:
    """Conditions as numbers, from clear to storm."""
    return condition.replace_strict(
        {name: rank for rank, name in enumerate(CONDITIONS)}, default=None, return_dtype=pl.Float64
    )
