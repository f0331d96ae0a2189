"""Tables out to files."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from dockcast.core.atomic import replacing, require_outside_cities
from dockcast.core.errors import DockcastError

FORMATS = (".csv", ".parquet", ".json", ".xlsx")
EXCEL_ROWS = 1_048_575
# Spreadsheets run text that starts like this. Quotes already in front get one more, so reading can undo it.
FORMULA = r"('*[=+\-@\t\r])"
Sheets = Callable[[Any], None]


def check_destination(path: str | Path) -> None:
    """Fail before the work, not after it."""
    if str(path) != "-" and Path(path).suffix.lower() not in FORMATS:
        raise DockcastError(f"Cannot write {path}: end the name with {', '.join(FORMATS)}, or use - for CSV.")
    require_outside_cities(path)


def write_table(
    table: pl.DataFrame | Iterable[pl.DataFrame], path: str | Path, more_sheets: Sheets | None = None
) -> None:
    """Write a table whole or not at all, so that no cell of it can run in a spreadsheet.

    Args:
        table: A frame, or the pieces of a long one.
        path: Ends with .csv, .parquet, .json or .xlsx. `-` is CSV on standard output.
        more_sheets: Adds sheets after the table's to an XlsxWriter workbook. Other formats have only the table.
    """
    check_destination(path)
    pieces = iter([table] if isinstance(table, pl.DataFrame) else table)
    if str(path) == "-":
        _print_utf8(_csv(pieces))
        return
    with replacing(path) as scratch:
        match Path(path).suffix.lower():
            case ".csv":
                with scratch.open("w", encoding="utf-8", newline="") as file:
                    file.writelines(_csv(pieces))
            case ".parquet":
                _write_parquet(pieces, scratch)
            case ".json":
                scratch.write_text(_with_iso_times(pl.concat(pieces)).write_json(), encoding="utf-8")
            case _:
                scratch.write_bytes(_workbook(pl.concat(pieces), path, more_sheets))


def _print_utf8(texts: Iterator[str]) -> None:
    """The bytes that a file would get, whatever the terminal's encoding and line ends."""
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.writelines(text.encode() for text in texts)
    else:  # a notebook's output takes only text
        sys.stdout.writelines(texts)
    sys.stdout.flush()


def _with_iso_times(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(
        cs.datetime(time_zone="*").dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z"),
        cs.datetime(time_zone=None).dt.to_string("%Y-%m-%d %H:%M:%S%.f"),
        (cs.categorical() | cs.enum()).cast(pl.String),
    )


def _csv(pieces: Iterator[pl.DataFrame]) -> Iterator[str]:
    for number, piece in enumerate(pieces):
        inert = _with_iso_times(piece).with_columns(cs.string().str.replace(f"^{FORMULA}", "'$1"))
        for start in range(0, max(inert.height, 1), 500_000):
            yield inert.slice(start, 500_000).write_csv(include_header=number == start == 0)


def _write_parquet(pieces: Iterator[pl.DataFrame], path: Path) -> None:
    from polars.io.plugins import register_io_source

    first = next(pieces)
    try:
        register_io_source(lambda *_: chain([first], pieces), schema=first.schema).sink_parquet(path)
    except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
        raise OSError(str(error).splitlines()[0]) from error


def _workbook(table: pl.DataFrame, path: str | Path, more_sheets: Sheets | None) -> bytes:
    from xlsxwriter import Workbook

    if table.height > EXCEL_ROWS:
        raise DockcastError(f"Cannot write {path}: {table.height:,} rows do not fit a sheet. Use .csv or .parquet.")
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True, "default_date_format": "yyyy-mm-dd", "nan_inf_to_errors": True}) as book:
        sheet = book.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula or a link
        sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for number, row in enumerate(_with_iso_times(table).iter_rows(), start=1):
            sheet.write_row(number, 0, row)
        if more_sheets:
            more_sheets(book)
    return file.getvalue()
