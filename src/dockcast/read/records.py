"""Nested records, as JSON and XML hold them, flattened to columns of text."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import polars as pl

from dockcast.read.raw import SkippedFileError

Record = dict[str, Any]
MAX_KEYS = 2_000
MAX_DEPTH = 8
_ELECTRIC = re.compile(r"(?i)e[-_ ]?bike|electric|efit")
_NONE = type(None)
_DTYPES = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean}


class Columns:
    """Gathers records a few at a time, so that only their values stay in memory.

    A nested key is joined to its parent's with a dot. Lists become columns if they are a position, a name's
    translations or named values; other lists are left out.

    >>> columns = Columns()
    >>> columns.add([{"id": 7, "at": {"lat": 1.5}}, {"id": "x"}], lines=[1, 2])
    >>> columns.header, columns.block(columns.header).rows()
    (['id', 'at.lat'], [('7', '1.5', 1), ('x', None, 2)])
    """

    def __init__(self) -> None:
        self._values: dict[str, list[Any]] = {}
        self._types: dict[str, set[type]] = {}
        self._lines: list[int] = []

    @property
    def header(self) -> list[str]:
        return list(self._values)

    @property
    def height(self) -> int:
        return len(self._lines)

    def add(self, records: Sequence[Record], lines: Sequence[int], shared: Mapping[str, Any] | None = None) -> None:
        """Add records, with the line of each and any values that they all share."""
        self._add_keys(records, "", 0)
        for name, value in (shared or {}).items():
            self._extend(name, [value] * len(records), {type(value)})
        self._lines += lines

    def _add_keys(self, records: Sequence[Record], prefix: str, depth: int) -> None:
        are_alike = records and len(set().union(*records)) == len(records[0])
        for key in records[0] if are_alike else dict.fromkeys(chain.from_iterable(records)):
            values: list[Any] = list(map(dict.get, records, repeat(key)))
            types = set(map(type, values))
            if types == {list} and _are_plain_bike_types(values):
                continue
            if list in types:
                values = [_without_list(value) if type(value) is list else value for value in values]
                types = set(map(type, values))
            if dict in types:
                if depth < MAX_DEPTH:
                    inner = values if len(types) == 1 else [value if type(value) is dict else {} for value in values]
                    self._add_keys(inner, f"{prefix}{key}.", depth + 1)
                if types <= {dict, _NONE}:
                    continue
                values = [None if type(value) is dict else value for value in values]
            self._extend(f"{prefix}{key}", values, types - {dict})

    def _extend(self, name: str, values: list[Any], types: set[type]) -> None:
        column = self._values.setdefault(name, [])
        if len(self._values) > MAX_KEYS:
            raise SkippedFileError(f"its records have more than the limit of {MAX_KEYS:,} keys")
        if len(column) <= self.height:  # else the record had both "a.b" and "a": {"b": ...}
            column += repeat(None, self.height - len(column))
            column += values
            self._types.setdefault(name, set()).update(types)

    def block(self, header: Sequence[str], *, as_text: bool = True) -> pl.DataFrame:
        """The cells under `header`, as a block of a `RawTable`. Blocks that are to be joined must be text."""
        cells = [self._series(name).alias(str(position)) for position, name in enumerate(header)]
        cells = [column.cast(pl.String) for column in cells] if as_text else cells
        return pl.DataFrame([*cells, pl.Series("line", self._lines, pl.UInt32)])

    def _series(self, name: str) -> pl.Series:
        """Typed if the values are all of one type, and otherwise text."""
        values, types = self._values.get(name, []), self._types.get(name, set()) - {_NONE}
        series = None
        if len(types) == 1:
            with suppress(OverflowError, TypeError):  # an integer past 64 bits
                series = pl.Series(values, dtype=_DTYPES[types.pop()])
        if series is None:
            series = pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
        return series.extend_constant(None, self.height - len(series))


def _are_plain_bike_types(lists: list[list[Any]]) -> bool:
    """Whether lists only count vehicles by types of which none is electric. Skipping them saves a third of the time."""
    try:
        types = set(map(itemgetter("vehicle_type_id"), chain.from_iterable(lists)))
        return bool(types) and not any(map(_ELECTRIC.search, types))
    except (KeyError, TypeError):
        return False


def _without_list(items: list[Any]) -> Any:
    """What a list says, as one value or as named values."""
    first = items[0] if items else None
    if type(first) is not dict:
        is_position = len(items) in (2, 3) and type(first) in (float, int)
        return {"0": first, "1": items[1]} if is_position else None
    try:
        if "vehicle_type_id" in first:
            return {item["vehicle_type_id"]: item["count"] for item in items}
        if "text" in first:  # GBFS 3 lists a name's translations
            return first["text"] if type(first["text"]) is str else None
        if "key" in first:
            return {item["key"]: item["value"] for item in items}
        if len(first) == 1:  # Vélib's [{"mechanical": 3}, {"ebike": 1}]
            return {key: value for item in items for key, value in item.items()}
    except (KeyError, TypeError, AttributeError):
        pass
    return None
