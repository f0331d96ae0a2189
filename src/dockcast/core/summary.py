"""Results that explain themselves, in a terminal and in a notebook."""

import html
import re
from abc import ABC, abstractmethod
from datetime import datetime

import polars as pl

Block = str | pl.DataFrame
MAX_ROWS = 40


class Summary(ABC):
    """A result whose `blocks` are sentences and small tables."""

    @abstractmethod
    def blocks(self) -> list[Block]: ...

    def __repr__(self) -> str:
        return "\n\n".join(as_text(block) for block in self.blocks())

    def _repr_html_(self) -> str:
        return "".join(_as_html(block) for block in self.blocks())


def cell(value: object) -> str:
    """A value as a person would want to read it."""
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.1f}" if abs(value) >= 200 else f"{value:.3f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
    return str(value)


def as_text(block: Block, max_rows: int = MAX_ROWS) -> str:
    if isinstance(block, str):
        return _printable(block)
    columns = []
    for column in block.head(max_rows):
        cells = [_printable(text) for text in (column.name, *map(cell, column))]
        align = str.rjust if column.dtype.is_numeric() else str.ljust
        width = max(map(len, cells))
        columns.append([align(text, width) for text in cells])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    return "\n".join([*lines, *_rest(block, max_rows)])


def _printable(text: str) -> str:
    """Users' text must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def _rest(table: pl.DataFrame, max_rows: int) -> list[str]:
    return [f"… and {table.height - max_rows:,} more rows"] if table.height > max_rows else []


def _as_html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{html.escape(block).replace(chr(10), '<br>')}</p>"
    rows = [("th", block.columns), *(("td", row) for row in block.head(MAX_ROWS).rows())]
    body = "".join(
        "<tr>" + "".join(f"<{tag}>{html.escape(cell(value))}</{tag}>" for value in row) + "</tr>" for tag, row in rows
    )
    return f"<table>{body}</table>" + "".join(map(_as_html, _rest(block, MAX_ROWS)))
