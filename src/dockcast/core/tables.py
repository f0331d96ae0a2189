"""Tables in from pandas, and out to files."""

import io
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError

FORMATS = (".csv", ".parquet", ".json", ".xlsx")
EXCEL_ROWS = 1_048_575
# Spreadsheets run text that starts like this. Quotes already in front get one more, so reading can undo it.
FORMULA = r"('*[=+\-@\t\r])"


def as_polars(frame: Any) -> pl.DataFrame:
    """Accept a Polars or pandas frame. A named pandas index becomes a column."""
    if isinstance(frame, pl.DataFrame):
        return frame
    if not hasattr(frame, "reset_index"):
        raise DockcastError(f"Expected a Polars or pandas frame, not {type(frame).__name__}.")
    is_label = frame.index.name is not None or frame.index.dtype.kind == "M"
    frame = frame.reset_index(names=frame.index.name or "time") if is_label else frame
    return pl.DataFrame([_series(str(name), column) for name, column in frame.items()])


def _series(name: str, column: Any) -> pl.Series:
    """Convert without PyArrow, which `pl.from_pandas` would need for text."""
    if zone := getattr(column.dtype, "tz", None):
        instants = pl.Series(name, column.dt.tz_convert(None).to_numpy()).dt.replace_time_zone("UTC")
        return instants.dt.convert_time_zone(str(zone) if "/" in str(zone) else "UTC")
    if column.to_numpy().dtype.kind != "O":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    return pl.Series(name, column.astype(object).where(column.notna(), None).tolist(), strict=False)


def check_destination(path: str | Path) -> None:
    """Fail before the work, not after it."""
    if str(path) != "-" and Path(path).suffix.lower() not in FORMATS:
        raise DockcastError(f"Cannot write {path}: end the name with {', '.join(FORMATS)}, or use - for CSV.")


def write_table(table: pl.DataFrame | Iterable[pl.DataFrame], path: str | Path) -> None:
    """Write a frame, or the pieces of a long one, in the format that the name asks for. `-` is standard output."""
    check_destination(path)
    pieces = iter([table] if isinstance(table, pl.DataFrame) else table)
    if str(path) == "-":
        sys.stdout.writelines(_csv(pieces))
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
                scratch.write_bytes(_workbook(pl.concat(pieces), path))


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


def _workbook(table: pl.DataFrame, path: str | Path) -> bytes:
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
    return file.getvalue()
