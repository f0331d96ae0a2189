"""The roles that a status table's headers suggest, by the patterns in `headers.toml`."""

import re
import tomllib
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from importlib.resources import files

from dockcast.read.columns import Named, Roles, squash
from dockcast.read.feeds import FEED
from dockcast.read.words import meaning_of

COUNTS = ("bikes", "docks", "broken_bikes", "broken_docks", "ebikes", "capacity")
FLAGS = ("is_renting", "is_returning", "is_installed", "is_locked", "is_virtual", "state")
TIME_PARTS = ("date", "year", "month", "day", "pm", "hour", "minute", "second")
ROLES = ("station", "name", "alias", "latitude", "longitude", "time", "reported", *COUNTS, *FLAGS, *TIME_PARTS)
BY_WORDS = (9, 0)  # a rank after every pattern's
_ROOM = ("dock", "capacity", "station")  # `places` are docks
_BY_SUBJECTS = {
    frozenset(subjects.split()): role
    for role, spellings in {
        "station": ("station", "station id"),
        "name": ("name", "station name"),
        "latitude": ("latitude", "station latitude"),
        "longitude": ("longitude", "station longitude"),
        "bikes": ("bike count",),
        "some_docks": ("capacity", "dock count", "capacity count", "dock capacity"),
        "time": ("time", "date time"),
        "date": ("date",),
    }.items()
    for subjects in spellings
}


@cache
def _patterns() -> dict[str, list[re.Pattern[str]]]:
    tables = tomllib.loads(files("dockcast.read.status").joinpath("headers.toml").read_text("utf-8"))
    return {
        role: [re.compile(pattern.format(**tables["words"])) for pattern in patterns]
        for role, patterns in tables["roles"].items()
    }


@lru_cache(maxsize=20_000)
def ranks(header: str) -> dict[str, tuple[int, int]]:
    """The roles that a header could play, each with how many leading keys were dropped and the pattern's rank.

    >>> ranks("Available Bike Stands"), ranks("position.lat")
    ({'docks': (0, 3)}, {'latitude': (1, 0)})
    """
    keys = re.sub(r"[(\[].*?[)\]]", "", header).split(".")
    found: dict[str, tuple[int, int]] = {}
    for dropped in range(min(len(keys), 4)):
        spelt = squash("".join(keys[dropped:]))
        for role, patterns in _patterns().items():
            rank = next((rank for rank, pattern in enumerate(patterns) if pattern.fullmatch(spelt)), None)
            if rank is not None:
                found.setdefault(role, (dropped, rank))
        if "types" in keys[dropped].lower():  # what follows names one type of bike, even if it is just "bike"
            break
    if not found and (worded := _role_by_words(header)):
        found[worded] = BY_WORDS
    return {"time": (0, 0)} if header.startswith(FEED) else found


def _role_by_words(header: str) -> str | None:
    """The role of a header that fits no pattern, if we know all its words. An unknown one could mean "broken"."""
    meaning = meaning_of(header)
    if meaning.unknown or meaning.side or not meaning.words or "." in header.rstrip("."):
        return None
    if meaning.says("free", "occupied") and meaning.only("free", "occupied", "bike", "count", "id", *_ROOM):
        if meaning.says("occupied"):
            return None if meaning.says("free") else "bikes"
        if meaning.says("dock", "station") or (meaning.says("capacity") and not meaning.says("bike")):
            return "docks" if meaning.says("dock", "capacity") or not meaning.says("bike") else None
        return "bikes" if meaning.words - {"count", "id"} == {"free", "bike"} else None
    return _BY_SUBJECTS.get(meaning.words)


def count_known(row: Sequence[str]) -> int:
    """How many different cells of a row would be the headers of a status table. None, unless one is a count's."""
    found = [ranks(cell) for cell in set(row) if 0 < len(cell) < 80 and not cell.strip()[:1].isdigit()]
    return sum(map(bool, found)) if any(roles.keys() & {"bikes", "docks"} for roles in found) else 0


def given_roles(header: Sequence[str], named: Named) -> Roles:
    """The roles that the user has given to columns of this table."""
    squashed = [squash(name) for name in header]
    return {
        role: header.index(name) if name in header else squashed.index(squash(name))
        for role in ROLES
        for name in named.get(role, ())
        if name in header or (squash(name) and squash(name) in squashed)
    }


def suggested_roles(header: Sequence[str], given: Roles, left_out: Collection[int]) -> Roles:
    """Give each role at most one column, and each column at most one role."""
    order, roles = list(_patterns()), dict(given)
    offers = sorted(
        (order.index(role), rank, len(name), name, position, role)
        for position, name in enumerate(header)
        for role, rank in ranks(name).items()
        if position not in left_out
    )
    for *_, position, role in offers:
        if role not in roles and position not in roles.values():
            roles[role] = position
    return roles
