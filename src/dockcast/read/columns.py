"""Matching headers to roles, by the patterns in `columns.toml` and the user's own word."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files

from dockcast.read.words import meaning_of, squash

Roles = dict[str, int]  # a role, and the position of the column that plays it
Named = Mapping[str, Sequence[str]]


@cache
def _patterns() -> dict[str, dict[str, list[re.Pattern[str]]]]:
    tables = tomllib.loads(files("dockcast.read").joinpath("columns.toml").read_text("utf-8"))
    words = tables.pop("words")
    compiled: dict[str, dict[str, list[re.Pattern[str]]]] = {}
    for table, roles in tables.items():
        compiled[table] = {
            role: [re.compile(pattern.format(**words)) for pattern in patterns] for role, patterns in roles.items()
        }
    return compiled


def role_names(*tables: str) -> list[str]:
    """The roles of some of the tables in `columns.toml`."""
    return list(dict.fromkeys(role for table in tables for role in _patterns()[table]))


@lru_cache(maxsize=20_000)
def _ranks(header: str, table: str) -> dict[str, int]:
    """The roles that a header could play, each with the rank of the pattern that it fits."""
    spellings = {squash(header), squash(re.sub(r"[(\[].*?[)\]]", "", header))}
    return {
        role: rank
        for role, patterns in _patterns()[table].items()
        for rank, pattern in reversed(list(enumerate(patterns)))
        if any(map(pattern.fullmatch, spellings))
    }


def given_roles(header: Sequence[str], roles: Iterable[str], named: Named) -> Roles:
    """Those of `roles` that the user has given to a column of this table."""
    squashed = [squash(name) for name in header] if named else []
    return {
        role: header.index(name) if name in header else squashed.index(squash(name))
        for role in roles
        for name in named.get(role, ())
        if name in header or (squash(name) and squash(name) in squashed)
    }


def match_roles(header: Sequence[str], tables: Sequence[str], named: Named) -> Roles:
    """Give each role of `tables` at most one column, and each column at most one role."""
    roles = given_roles(header, role_names(*tables), named)
    for table in tables:
        order = list(_patterns()[table])
        # The length breaks ties such as `Id` and `_id`.
        offers = sorted(
            (order.index(role), rank, len(name), position, role)
            for position, name in enumerate(header)
            for role, rank in _ranks(name, table).items()
        )
        for *_, position, role in offers:
            if role not in roles and position not in roles.values():
                roles[role] = position
    return roles


def count_known(row: Sequence[str], named: Named) -> int:
    """How many different cells of a row would be headers that we know."""
    given = {squash(name) for names in named.values() for name in names}
    cells = {cell.strip() for cell in row if 0 < len(cell) < 80 and not cell.strip()[:2].isdigit()}
    cells |= {cell for cell in row if " - " in cell[:6]}  # Divvy numbers its headers
    return sum(squash(cell) in given or _is_known(cell) for cell in cells)


def _is_known(cell: str) -> bool:
    meaning = meaning_of(cell)
    is_trips = bool(meaning.side or meaning.says("trip", "bike")) and not meaning.unknown
    return is_trips or any(_ranks(cell, table) for table in _patterns())
