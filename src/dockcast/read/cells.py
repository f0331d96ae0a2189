"""Text, numbers and flags, as people and spreadsheets write them."""

import re
import unicodedata

import numpy as np
import polars as pl

from dockcast.core.clock import DAY, HOUR, MINUTE, SECOND
from dockcast.core.tables import FORMULA

MISSING = ["", "null", "na", "n/a", "nan", "none", "\\n", "#n/a", "-", "--", "<na>", "nat"]
_IS_MISSING = f"(?i)^({'|'.join(map(re.escape, MISSING))})$"
NOT_A_PLAIN_ID = r"[^0-9A-Za-z]|^[A-Za-z]{0,4}$"
TRUE = ["1", "true", "t", "yes", "y", "oui", "ja", "si", "sí", "sim", "tak", "vrai", "wahr", "verdadero"]
FALSE = ["0", "false", "f", "no", "n", "non", "nein", "nee", "não", "nie", "faux", "falsch", "falso"]
MIDNIGHT = r"[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? ?AM)"  # as spreadsheets and databases pad a date
_AMOUNT = r"(\d+(?:[.,]\d+)?) ?"
_ON_A_CLOCK = r"(?:(\d+)(?: days?,? | ?d ?|\.))?(\d+):(\d\d?)(?::(\d\d(?:[.,]\d+)?))?"
_UNITS = ("d[a-z]*", "h[a-z]*", "m(?:in[a-z]*)?", "s[a-z]*")
_IN_WORDS = "P?" + "T?".join(rf"(?:{_AMOUNT}{unit},? ?)?" for unit in _UNITS)
DURATION = rf"{_ON_A_CLOCK}|(?=\d+ ?[a-z]|PT?\d)(?i:{_IN_WORDS})"


def text(cells: pl.Series) -> pl.Series:
    """Trimmed text with ordinary spaces. Words that mean "missing" become null."""
    if not cells.count() or cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Object):
        return nulls(cells.name, len(cells))
    tidy = cells.cast(pl.String)
    if cells.dtype.is_integer():
        return tidy
    plain = pl.first().str.normalize("NFC").str.replace_all(r"[\s\x00]+", " ").str.strip_chars(" \u200b\ufeff")
    trimmed = tidy.to_frame().select(plain).to_series()
    is_missing = trimmed.str.contains(_IS_MISSING)
    return trimmed.set(is_missing.fill_null(False), None) if is_missing.any() else trimmed


def glance(cells: pl.Series, rows: int = 50) -> list[str]:
    """The first cells that say something, trimmed. For a few cells this is much quicker than `text`."""
    first = cells.head(20 * rows).drop_nulls().head(rows)
    spelt = (first if first.dtype == pl.String else text(first).drop_nulls()).to_list()
    return [cell for cell in map(str.strip, spelt) if cell.lower() not in MISSING]


def nulls(name: str, length: int, dtype: pl.DataType | type[pl.DataType] = pl.String) -> pl.Series:
    return pl.Series(name, [None], dtype).new_from_index(0, length)


def words(cells: pl.Series) -> pl.Series:
    """Text to be matched against known words."""
    return text(cells).str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")


def is_wordy(label: str) -> bool:
    """Whether a station's label is a name, and not an id.

    >>> [is_wordy(label) for label in ("Elm St", "Kamppi", "公園", "JC013", "ABC")]
    [True, True, True, False, False]
    """
    if " " in label or sum(letter.isalpha() and not letter.isascii() for letter in label) > 1:
        return True
    return len(label) > 3 and not any(map(str.isdigit, label))


def without_formula_guard(table: pl.DataFrame) -> pl.DataFrame:
    """Undo the quote that keeps a spreadsheet from running a CSV's text."""
    guarded = [column for column in table if column.dtype == pl.String and column.str.starts_with("'").any()]
    return table.with_columns(column.str.replace(f"^'{FORMULA}", "$1") for column in guarded) if guarded else table


def identifier(cells: pl.Series) -> pl.Series:
    """Ids are text, but a spreadsheet's way of writing a number does not make a new one.

    >>> identifier(pl.Series(["007", "12.0", "5379,10", "150,414,630", "1.50414630E+08", "1.5E+08"])).to_list()
    ['007', '12', '5379.10', '150414630', '150414630', '1.5E+08']
    """
    if cells.dtype == pl.String and (not cells.count() or not cells.str.contains(NOT_A_PLAIN_ID).any()):
        return cells
    ids = text(cells)
    odd = ids.filter(ids.str.contains(r"^\d[\d.,E+ ]*$") & ids.str.contains("[^0-9]")).unique()
    return ids.replace(odd, [_as_plain_number(value) for value in odd]) if len(odd) else ids


def _as_plain_number(spelt: str) -> str:
    spelt = unicodedata.normalize("NFKC", spelt)
    if re.fullmatch(r"[1-9]\d{0,2}([., ]\d{3})+", spelt):
        return re.sub(r"\D", "", spelt)
    if (power := re.fullmatch(r"(\d)[.,](\d+)E\+(\d\d)", spelt)) and len(power[2]) >= int(power[3]):
        return (power[1] + power[2])[: int(power[3]) + 1]
    return re.sub(r"^(\d+)\.0$", r"\1", spelt.replace(",", "."))


def many_identifiers(cells: pl.Series) -> pl.Series:
    """`identifier` for trips and bikes. An id that a spreadsheet has rounded tells nothing apart, and becomes null."""
    if cells.dtype == pl.String and cells.cast(pl.UInt64, strict=False).null_count() == cells.null_count():
        return cells
    ids = identifier(cells)
    return ids if ids is cells else ids.set(ids.str.contains(r"^\d([.,]\d+)?E\+\d+$").fill_null(False), None)


def numbers(cells: pl.Series, *, whole: bool = False) -> pl.Series:
    """Floats, null where there is none. `whole` says that `1,234` and `1.234` both mean 1234.

    >>> numbers(pl.Series(["1,5", "−2", "3 mm", "1.234,5", "x"])).to_list()
    [1.5, -2.0, 3.0, 1234.5, None]
    """
    if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
        return _finite(cells.cast(pl.Float64))
    if cells.dtype == pl.String:
        plain = cells.cast(pl.Int64 if whole else pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain.cast(pl.Float64) if whole else _finite(plain)
    distinct = cells.drop_nulls().unique()
    spelt = (
        text(distinct)
        .str.normalize("NFKC")
        .str.replace_all("[−–]", "-")
        .str.replace(r"^\((.*)\)$", "-$1")
        .str.replace(r"^([\d.,]+)-$", "-$1")
        .str.replace(r"(\d) ?[\p{L}°%/]+$", "$1")
        .str.replace_all(r"(\d)[ '’](\d{3})", "$1$2")
    )
    for mark, other in (",.", ".,"):
        groups = spelt.str.contains(rf"^[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{other}\d+)?$")
        marked = spelt.str.contains(mark, literal=True)
        if groups.filter(marked).all() and (whole or spelt.str.contains(rf"\d\{other}\d").any()):
            beside_decimals = whole or mark == "," or (marked & spelt.str.contains(other, literal=True)).any()
            spelt = spelt.str.replace_all(mark, "", literal=True) if beside_decimals else spelt
    values = _finite(spelt.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False))
    return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64)


def durations(cells: pl.Series) -> pl.Series:
    """Microseconds from durations that carry their own units. Two fields are taken for minutes and seconds.

    >>> (durations(pl.Series(["00:17:15", "1 days 00:00:05", "6m 47s", "PT1H", "9:20", "12"])) // SECOND).to_list()
    [1035, 86405, 407, 3600, 560, None]
    """
    if cells.dtype == pl.Duration:
        return cells.dt.total_microseconds()
    distinct = cells.drop_nulls().unique()
    spelt = text(distinct).str.replace(r"^1899-12-3\d ", "").str.replace(r"^(\d+:\d\d)$", "0:$1")
    readings = []
    for pattern in (_ON_A_CLOCK, _IN_WORDS):
        parts = spelt.str.extract_groups(f"(?i)^{pattern}$").struct.unnest()
        amounts = [
            pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False) * unit
            for name, unit in zip(parts.columns, (DAY, HOUR, MINUTE, SECOND), strict=True)
        ]
        found = pl.any_horizontal(pl.all().is_not_null())
        readings.append(parts.select(pl.when(found).then(pl.sum_horizontal(amounts))).to_series())
    values = readings[0].fill_null(readings[1]).round().cast(pl.Int64, strict=False)
    return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Int64)


def _finite(values: pl.Series) -> pl.Series:
    return values if values.is_finite().all() else values.set(~values.is_finite().fill_null(False), None)


def unreadable(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Where a cell says something, and it is not a value."""
    if values.null_count() == cells.null_count():
        return pl.Series(cells.name, np.zeros(len(cells), bool))
    failed = values.is_null() & cells.is_not_null()
    return failed & text(cells).is_not_null() if failed.any() else failed


def flags(cells: pl.Series) -> pl.Series:
    """Yes and no, however they are written. Null where a cell is neither.

    >>> flags(pl.Series(["Yes", "0,0", "1.00", "Easter"])).to_list()
    [True, False, True, None]
    """
    meanings = dict.fromkeys(TRUE, True) | dict.fromkeys(FALSE, False)
    if not cells.count():
        return nulls(cells.name, len(cells), pl.Boolean)
    spelt = words(cells).str.replace(r"^([01])[.,]0+$", "$1")
    return spelt.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
