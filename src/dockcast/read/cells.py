"""Text, numbers and flags, as people and spreadsheets write them."""

import polars as pl

from dockcast.core.tables import FORMULA

MISSING = ["", "null", "na", "n/a", "nan", "none", "\\n", "#n/a", "-", "--", "<na>", "nat"]
TRUE = ["1", "1.0", "true", "t", "yes", "y"]
FALSE = ["0", "0.0", "false", "f", "no", "n"]


def text(cells: pl.Series) -> pl.Series:
    """Trimmed text with ordinary spaces. Words that mean "missing" become null."""
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series(cells.name, [None] * len(cells), pl.String)
    tidy = (
        cells.cast(pl.String).str.normalize("NFC").str.replace_all(r"[\s\x00]+", " ").str.strip_chars(" \u200b\ufeff")
    )
    tidy = tidy.str.replace(f"^'{FORMULA}", "$1")
    return tidy.set(tidy.str.to_lowercase().is_in(MISSING).fill_null(True), None)


def identifier(cells: pl.Series) -> pl.Series:
    """Ids are text, but a trip through floating point or a decimal comma does not make a new one."""
    return text(cells).str.replace(r"^(\d+),(\d+)$", "$1.$2").str.replace(r"^(\d+)\.0$", "$1")


def many_identifiers(cells: pl.Series) -> pl.Series:
    """`identifier` for a column with an id on every row, where nearly all are plain letters and digits."""
    if cells.dtype != pl.String:
        return identifier(cells)
    odd = cells.cast(pl.UInt64, strict=False).is_null() & cells.is_not_null()
    if odd.any():
        odd = (odd & ~cells.str.contains(r"^[0-9A-Za-z]{5,}$")).fill_null(False)
    return cells.clone().scatter(odd.arg_true(), identifier(cells.filter(odd))) if odd.any() else cells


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
            return _finite(plain.cast(pl.Float64))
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


def _finite(values: pl.Series) -> pl.Series:
    return values if values.is_finite().all() else values.set(~values.is_finite().fill_null(False), None)


def unreadable(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Where a cell says something, and it is not a value."""
    failed = values.is_null() & cells.is_not_null()
    return failed & text(cells).is_not_null() if failed.any() else failed


def flags(cells: pl.Series) -> pl.Series:
    meanings = dict.fromkeys(TRUE, True) | dict.fromkeys(FALSE, False)
    return text(cells).str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Boolean)
