"""Times in any spelling. Each spelling found in a column is turned into a format, and parsed in one go."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dockcast.core.clock import DAY, HOUR, SECOND
from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.raw import AmbiguousDatesError

MAX_SPELLINGS = 12
GLIMPSED_ROWS = 2_000
EARLIEST, LATEST = -36_525 * DAY, 47_482 * DAY  # 1870 and 2100
EXCEL_EPOCH_DAYS = 25_569
_CLOCK = r"\d{1,2}:\d\d(?P<seconds>:\d\d(?:\.\d+)?)?(?P<half> ?[AaPp][Mm])?(?P<zone> ?(?:Z|[+-]\d\d(?::?\d\d)?))?"
_DATES = [
    (r"\d{4}([-/.])\d{1,2}\1\d{1,2}", r"%Y\1%m\1%d"),
    (r"\d{1,2}\.\d{1,2}\.\d{4}", "%d.%m.%Y"),
    (r"\d{1,2}\.\d{1,2}\.\d\d", "%d.%m.%y"),
    (r"\d{1,2}([-/])\d{1,2}\1\d{4}", r"{0}\1{1}\1%Y"),
    (r"\d{1,2}([-/])\d{1,2}\1\d\d", r"{0}\1{1}\1%y"),
    (r"\d{1,2}(\.?[-/ ]?)[A-Za-z]{3,9}(,?[-/ ]?)\d{4}", r"%d\1%B\2%Y"),
    (r"\d{1,2}([-/ ]?)[A-Za-z]{3,9}([-/ ]?)\d\d", r"%d\1%B\2%y"),
    (r"[A-Za-z]{3,9}(\.? )\d{1,2}(,? )\d{4}", r"%B\1%d\2%Y"),
]
_RESPELLINGS = [
    (r"^(\d\d?:[\d:]+),? (\d+[-/.]\d+[-/.]\d+)$", "$2 $1"),
    (r" - (\d\d?:)", " $1"),
    (r"(:\d\d) ?(?:Uhr|uur|hr?s?)\.?$", "$1"),
    (r"^(\d{4}) ?[年년.] ?(\d\d?) ?[月월.] ?(\d\d?) ?[日일.]? ", "$1-$2-$3 "),
    (r"^(\d\d?)\. ?(\d\d?)\. ?(\d{4})\.? ", "$1.$2.$3 "),
    (r"(?:上午|午前|오전|\bAM) ?([\d:]+)$", "$1 AM"),
    (r"(?:下午|午後|오후|\bPM) ?([\d:]+)$", "$1 PM"),
    (r"(?i)(\d) ?([ap])\. ?m\.?$", "$1 ${2}M"),
    (r" (\d\d?)[.h](\d\d)$", " $1:$2"),
    (r" (\d\d?)\.(\d\d)\.(\d\d(?:\.\d+)?(?: [AP]M)?)$", " $1:$2:$3"),
    (r"^(\d{4})(\d\d)(\d\d)[T ](\d\d):?(\d\d):?(\d\d)", "$1-$2-$3 $4:$5:$6"),
    (r"^(\d{4})(\d\d)(\d\d)[T ](\d\d?:\d\d)$", "$1-$2-$3 $4"),
    (r"^([A-Za-z]{3} +\d\d?) ([\d:]+)( [A-Z]+)? (\d{4})$", "$1 $4 $2$3"),
    (r"^(\d\d[A-Za-z]{3}\d{4}|\d{4}-\d\d-\d\d)[:_-](\d\d:)", "$1 $2"),
    (r"\[[\w/+-]+\]$| \([A-Za-z ]+\)$", ""),
]
# How the months begin in English, the Romance languages, German, Dutch and the Nordic ones.
_MONTHS = (
    *("jan|jän|ene|gen", "feb|f[eé]v", "m[aä]r|mrt", "apr|a[bv]r", "ma[yijg]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ago|ao[uû]", "se[pt]", "o[ckut]t", "nov", "d[eéi]c|de[sz]"),
)
NEVER = r"^0000-00-00|^0001-01-01|^9999-12-31"  # what databases write for a time that has not come
_OFFSETS = {"UTC": "+00", "GMT": "+00", "BST": "+01", "CET": "+01", "CEST": "+02", "EET": "+02", "EEST": "+03"}
_OFFSETS |= {
    "EST": "-05",
    "EDT": "-04",
    "CST": "-06",
    "CDT": "-05",
    "MST": "-07",
    "MDT": "-06",
    "PST": "-08",
    "PDT": "-07",
}
_OWN_OFFSET = re.compile(r":\d\d(\.\d+)? ?([+-](?!00)\d\d|(?!UTC|GMT)[A-Z]{2,3}T$)")


@dataclass
class Times:
    """Microseconds since 1970: UTC if `absolute`, and otherwise on whatever clock the file used."""

    values: pl.Series
    absolute: bool = False
    uses_order: bool = False
    is_mixed: bool = False  # it has several spellings
    repaired: int = 0  # dates whose day and month a spreadsheet had swapped


def parse_times(column: pl.Series, order: str = "dmy", *, thorough: bool = True) -> Times:
    """Parse a column. What is not a plausible time becomes null.

    Unless `thorough`, a column whose first spelling depends on `order` is tried in that spelling alone.
    """
    if isinstance(column.dtype, pl.Datetime | pl.Date):
        return Times(_plausible(column.dt.epoch("us")), getattr(column.dtype, "time_zone", None) is not None)
    spelt = column if column.dtype == pl.String else cells.text(column)
    spelling = next(filter(None, map(_format_of, cells.glance(spelt, 5))), None)
    times = _parse_as(spelt, spelling, order) if spelling else Times(cells.nulls(spelt.name, len(spelt), pl.Int64))
    if times.values.null_count() > spelt.null_count() and (thorough or not times.uses_order):
        failed = (times.values.is_null() & spelt.is_not_null()).arg_true()
        times = _merged(times, failed, _parse_spellings(_tidied(spelt.gather(failed)), order))
    return times


def _merged(times: Times, rows: pl.Series, more: Times) -> Times:
    had, gained = times.values.count(), more.values.count()
    if had and gained and times.absolute != more.absolute:
        raise DockcastError("some of its times have a UTC offset and others have none. Write them all one way.")
    absolute = more.absolute if gained else times.absolute
    return Times(
        times.values.scatter(rows, more.values),
        absolute,
        times.uses_order or more.uses_order,
        bool(had and gained) or more.is_mixed,
    )


def _tidied(spelt: pl.Series) -> pl.Series:
    tidy = cells.text(spelt).str.normalize("NFKC").str.replace(r"^(?i:mon|tue|wed|thu|fri|sat|sun)[A-Za-z]*,? ", "")
    tidy = tidy.str.replace(r"(:\d\d),(\d)", "$1.$2").str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
    tidy = tidy.str.replace(r"([+-]\d{4}) UTC$", "$1").str.replace(r"(UTC|GMT)([+-])", "$2")
    if any(re.match(r"\d\d?\.?[-/ ][^\W\d]", cell) for cell in cells.glance(tidy)):
        for month, names in enumerate(_MONTHS, start=1):
            date = rf"(?i)^(\d\d?)\.?[-/ ](?:de )?(?:{names})\p{{L}}*\.?[-/ ](?:de )?(\d{{4}}|\d\d)\b"
            tidy = tidy.str.replace(date, f"${{1}}.{month}.${{2}}")
    for pattern, plain in _RESPELLINGS:
        tidy = tidy.str.replace(pattern, plain)
    return tidy.str.replace_many(list(_OFFSETS), list(_OFFSETS.values()), leftmost=True)


def _parse_spellings(spelt: pl.Series, order: str) -> Times:
    times = Times(cells.nulls(spelt.name, len(spelt), pl.Int64))
    left, tried = spelt.is_not_null().arg_true(), {None}
    for _ in range(MAX_SPELLINGS):
        rest = spelt if len(left) == len(spelt) else spelt.gather(left)
        examples = rest.filter(rest.str.replace_all(r"\d", "0").is_first_distinct())
        spelling = next((found for found in map(_format_of, examples.head(200)) if found not in tried), None)
        if spelling is None:
            break
        tried.add(spelling)  # type: ignore[arg-type]
        parsed = _parse_as(rest, spelling, order)
        times = parsed if rest is spelt else _merged(times, left, parsed)
        left = left.filter(parsed.values.is_null())
    return times


def _format_of(value: str) -> str | None:
    """The `strptime` format of one value, with `{0}` and `{1}` where the day and month could be either way round."""
    if re.fullmatch(r"(19|20)\d{6}", value):
        return "%Y%m%d"
    if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d([0-5]\d)?", value):
        return "%Y%m%d%H%M" + "%S" * (len(value) == 14)
    if re.fullmatch(r"\d{5}([.,]\d+)?|\d{9,19}(\.\d+)?", value):
        return "number"
    for pattern, template in _DATES:
        if found := re.fullmatch(rf"{pattern}(?:(?P<gap>T|,? |,? at ){_CLOCK})?", value):
            if found["gap"] is None:
                return found.expand(template)
            half, zone = found["half"] or "", found["zone"] or ""
            clock = ("%I:%M" if half else "%H:%M") + (":%S%.f" if found["seconds"] else "")
            suffix = re.sub(r"\w+", "%p", half) + re.sub(r"\S+", "%#z", zone)
            return found.expand(template) + found["gap"] + clock + suffix
    return None


def _parse_as(spelt: pl.Series, spelling: str, order: str) -> Times:
    if spelling == "number":
        values = cells.numbers(spelt)
        size = float(values.median() or 0)  # type: ignore[arg-type]
        if size < 1e5:  # a spreadsheet's days since 1900
            seconds = ((values - EXCEL_EPOCH_DAYS) * 86_400).round()
            return Times(_plausible((seconds * SECOND).cast(pl.Int64, strict=False).set(values < 20_000, None)))
        scale = SECOND if size < 1e11 else 1e3 if size < 1e14 else 1 if size < 1e17 else 1e-3
        instants = (values * scale).round().cast(pl.Int64, strict=False)
        return Times(_plausible(instants.set((instants < 3_650 * DAY).fill_null(False), None)), absolute=True)
    form = spelling.format(*(("%d", "%m") if order == "dmy" else ("%m", "%d")))
    parsed = spelt.str.to_datetime(form, strict=False, time_unit="us").to_physical().rechunk()
    return Times(_plausible(parsed), "%#z" in form, "{0}" in spelling)


def _plausible(values: pl.Series) -> pl.Series:
    if not values.count() or EARLIEST <= values.min() <= values.max() <= LATEST:  # type: ignore[operator]
        return values
    return values.set(~values.is_between(EARLIEST, LATEST).fill_null(False), None)


def joined(dates: pl.Series, clocks: pl.Series) -> pl.Series:
    """One column from a date and a time of day, or a date and an hour from 0 to 23."""
    day = cells.text(dates).str.replace(f"{cells.MIDNIGHT}$", "").str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
    if day.str.contains(r"^\d{5}$").all():
        day = (day.cast(pl.Int32) - EXCEL_EPOCH_DAYS).cast(pl.Date).cast(pl.String)
    clock = cells.text(clocks).str.replace(r"^1899-12-3\d ", "").str.replace(r"^(\d{1,2})([.,]0+)?$", "$1:00")
    if any("h" in cell for cell in cells.glance(clock, 5)):
        clock = clock.str.replace("h", ":", literal=True)
    return day + " " + clock


def on_first_day(clocks: pl.Series) -> pl.Series:
    """Times of day on 1 January 1970, so that they parse as the microseconds since midnight."""
    return joined(pl.repeat("1970-01-01", len(clocks), eager=True), clocks)


def has_own_offset(column: pl.Series) -> bool:
    """Whether times give an offset other than UTC's. Nobody writes one of those by mistake."""
    if column.dtype.is_temporal():
        return getattr(column.dtype, "time_zone", None) not in (None, "UTC")
    ends = cells.glance(column, 3) + cells.glance(column.tail(60), 3)
    return any(_OWN_OFFSET.search(cell) for cell in ends)


def is_time_of_day(column: pl.Series) -> bool:
    if column.dtype.is_temporal():
        return column.dtype == pl.Time
    sample = cells.glance(column)
    return sum(bool(re.match(r"(1899-12-3\d )?\d{1,2}([:h]\d\d(?!.* \d+[-/.])|$)", cell)) for cell in sample) * 2 > len(
        sample
    )


def parse_file_times(
    columns: list[pl.Series], given_order: str | None, *, series: bool = False
) -> tuple[list[Times], str | None]:
    """Parse a file's time columns in one day-month order. Also return that order, if the file itself showed it.

    Two columns are a ride's start and end. `series` says that the rows are regular hours or days.
    """
    times, order = _in_one_order(columns, given_order, series)
    if order and any(column.uses_order for column in times):
        times = [_unswapped(spelt, column) for spelt, column in zip(columns, times, strict=True)]
    return times, order


def _unswapped(spelt: pl.Series, times: Times) -> Times:
    """Undo a spreadsheet that took days up to 12 for months, and left the later days, which it could not, as text."""
    if not times.uses_order or not times.is_mixed or not (is_cell := spelt.str.slice(4, 1) == "-").any():
        return times
    moments, is_cell = times.values.cast(pl.Datetime("us")), (is_cell & spelt.str.contains(r"^\d{4}")).fill_null(False)
    converted, left = moments.filter(is_cell).drop_nulls(), moments.filter(~is_cell).drop_nulls()
    if converted.is_empty() or left.is_empty() or (converted.dt.day() > 12).any() or (left.dt.day() <= 12).any():
        return times
    swapped = moments.dt.to_string("%Y-%d-%m %T%.f").str.to_datetime("%Y-%m-%d %T%.f", strict=False, time_unit="us")
    mended = swapped.zip_with(is_cell, moments)
    if mended.dt.truncate("1mo").n_unique() >= moments.dt.truncate("1mo").n_unique():
        return times
    return replace(times, values=mended.dt.epoch("us"), repaired=int((mended != moments).sum()))


def _in_one_order(columns: list[pl.Series], given_order: str | None, series: bool) -> tuple[list[Times], str | None]:
    glimpsed = _glimpsed_order(columns, given_order)
    first_order = glimpsed or given_order or "dmy"
    first = [parse_times(column, first_order) for column in columns]
    _refuse_if_none_read(columns[0], first[0])
    if not any(times.uses_order for times in first):
        return first, None
    complete = all(
        times.values.null_count() == column.null_count() for times, column in zip(first, columns, strict=True)
    )
    other_order = "mdy" if first_order == "dmy" else "dmy"
    if complete and (glimpsed or _has_a_late_day(first[0].values)):
        return first, first_order
    tried = {first_order: first, other_order: [parse_times(column, other_order) for column in columns]}
    order = _shown_order(tried, columns[0], given_order, series)
    if order or given_order:
        return tried[order or first_order], order
    differs = first[0].values != tried[other_order][0].values
    if not differs.any():
        return first, None
    raise AmbiguousDatesError(
        f"its dates, such as {columns[0].filter(differs)[0]!r}, could be day-first or month-first. "
        "Say which with `date_order=dmy` or `date_order=mdy`."
    )


def _glimpsed_order(columns: list[pl.Series], given_order: str | None) -> str | None:
    """The order that a few of a long file's rides show, which spares parsing all of them both ways."""
    if len(columns) < 2 or len(columns[0]) < 5 * GLIMPSED_ROWS:
        return None
    if not any("{0}" in (_format_of(cell) or "") for cell in cells.glance(columns[0], 3)):
        return None
    few = [column.gather_every(len(column) // GLIMPSED_ROWS).rechunk() for column in columns]
    with suppress(DockcastError):  # the whole file will say so again, or settle it
        return _in_one_order(few, given_order, series=False)[1]
    return None


def _has_a_late_day(times: pl.Series) -> bool:
    """Whether some of these are past the 12th, and so could not be read the other way round."""
    days = times.drop_nulls().to_numpy()[::97].astype("datetime64[us]").astype("datetime64[D]")
    return bool((days - days.astype("datetime64[M]") >= np.timedelta64(12, "D")).any())


def _shown_order(tried: dict[str, list[Times]], spelt: pl.Series, given: str | None, series: bool) -> str | None:
    day_first, month_first = tried["dmy"][0].values, tried["mdy"][0].values
    only = {
        "dmy": spelt.filter(day_first.is_not_null() & month_first.is_null()),
        "mdy": spelt.filter(month_first.is_not_null() & day_first.is_null()),
    }
    fewer, more = sorted(only, key=lambda order: len(only[order]))
    if len(only[fewer]) * 10 > len(only[more]):
        raise DockcastError(
            f"it mixes day-first dates ({only['dmy'][0]!r}) with month-first ones ({only['mdy'][0]!r}). "
            "Download it again, or write them all one way."
        )
    if len(only[more]):
        return more
    if len(tried["dmy"]) == 2:  # a ride past midnight lasts a month in the wrong order
        odd = {order: ((end.values - start.values).abs() > 20 * DAY).sum() for order, (start, end) in tried.items()}
        overnight = {
            order: (end.values - start.values).is_between(0, 12 * HOUR).sum() for order, (start, end) in tried.items()
        }
        best = min(odd, key=lambda order: odd[order])
        if odd[best] < max(odd.values()) and overnight[best] > min(overnight.values()):
            return best
    for order, (start, *_) in tried.items():
        days = (start.values // DAY).drop_nulls().unique().sort()
        if not given and (days.diff() == 1).sum() >= (2 if series else 6):
            other = (tried["mdy" if order == "dmy" else "dmy"][0].values // DAY).drop_nulls().unique().sort()
            if (days.diff() == 1).sum() > 2 * (other.diff() == 1).sum():
                return order
    return None


def _refuse_if_none_read(column: pl.Series, times: Times) -> None:
    if times.values.count() * 2 > column.count() or times.uses_order:
        return
    example = next(iter(cells.text(column.filter(times.values.is_null())).drop_nulls()), None)
    if example and re.fullmatch(r"\d\d:\d\d[.,]\d", example):
        raise DockcastError(
            f"a spreadsheet has cut its times down to minutes and seconds ({example!r}), and the dates are gone. "
            "Use the operator's original file."
        )
    if example and not times.values.count():
        raise DockcastError(f"cannot read {example!r} as a date and time. Write times like 2024-05-31 17:45.")
