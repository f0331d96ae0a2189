"""What the headers of a weather table mean."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from dockcast.read.columns import Named, Roles, squash
from dockcast.read.weather_layouts import knowledge, layout_of

TEMPERATURES = ("temperature", "temperature_min", "temperature_max")
MEASURES = (*TEMPERATURES, "precipitation", "cloud_cover", "humidity", "wind_speed")
TIME_PARTS = ("time", "date", "year", "month", "day", "hour", "minute")
WEATHER_ROLES = (*MEASURES, *TIME_PARTS, "condition", "issued", "site", "element", "value", "span", "source")
BRACKETS = re.compile(r"[(\[（].*?[)\]）]|<br */?>")
# In brackets, where a unit usually stands, these make it another quantity.
OTHER_QUANTITY = re.compile(r"feel|apparent|dew|soil|ground|gust|dir|prob|chance|flag|quality|absolute|g/m|yes|type")


@cache
def _measure_patterns() -> list[tuple[str, int, re.Pattern[str]]]:
    words = knowledge()["qualifiers"]
    around = f"(?:(?P<min{{0}}>{words['min']})|(?P<max{{0}}>{words['max']})|{words['neutral']}){{{{0,5}}}}"
    return [
        (quantity, rank, re.compile(f"{around.format(1)}(?:{names}){around.format(2)}(?:{words['unit']})?"))
        for quantity, choices in knowledge()["measures"].items()
        for rank, names in enumerate(choices)
    ]


@lru_cache(maxsize=20_000)
def _offers(header: str) -> dict[str, int]:
    """The roles that a header could play, each with a rank: lower is likelier.

    >>> _offers("Max Temp (°C)"), _offers("Luftfeuchtigkeit"), _offers("Dew Point Temp (°C)"), _offers("wind_max")
    ({'temperature_max': 0}, {'humidity': 0}, {}, {})
    """
    aside = " ".join(BRACKETS.findall(header)).lower()
    if len(header) > 100 or OTHER_QUANTITY.search(aside):
        return {}
    bare = squash(BRACKETS.sub("", header))
    offers = {
        role: rank
        for role, patterns in knowledge()["headers"].items()
        for rank, pattern in reversed(list(enumerate(patterns)))
        if re.fullmatch(pattern, bare) or (rank == 0 and re.fullmatch(pattern, squash(header)))
    }
    for quantity, rank, pattern in _measure_patterns():
        if found := pattern.fullmatch(bare):
            extremes = [end for end in ("min", "max") if found[f"{end}1"] or found[f"{end}2"] or end in aside.split()]
            extremes += re.findall(r"\b(min|max)(?:imum)?[)\],]", aside) if not re.search(r"\d", aside) else []
            if not extremes:
                offers[quantity] = rank
            elif quantity == "temperature":
                offers[f"temperature_{extremes[0]}"] = rank
    return offers


def is_weather_header(cell: str) -> bool:
    """Whether a cell would name a measure or a time, for finding the header under a title."""
    return not _offers(cell).keys().isdisjoint((*MEASURES, *TIME_PARTS, "element"))


def candidates(header: Sequence[str], named: Named) -> dict[str, list[int]]:
    """For each role, the columns that could play it, the likeliest first. A column that the user named is alone."""
    squashed = [squash(name) for name in header]
    given = {
        role: [header.index(name) if name in header else squashed.index(squash(name))]
        for role in WEATHER_ROLES
        for name in named.get(role, ())
        if name in header or (squash(name) and squash(name) in squashed)
    }
    own, offers = layout_of(header).headers, []
    for position, name in enumerate(header):
        if [position] not in given.values():
            ranks = {role: -1 for role, pattern in own.items() if re.fullmatch(pattern, squashed[position])}
            offers += [(rank, position, role) for role, rank in (ranks or _offers(name)).items()]
    found = defaultdict(list)
    for _, position, role in sorted(offers):
        found[role].append(position)
    return dict(found) | given


def match_weather(header: Sequence[str], named: Named) -> Roles:
    """Each role's likeliest column, by the headers alone."""
    return {role: positions[0] for role, positions in candidates(header, named).items()}


def holds_weather(roles: Roles) -> bool:
    return not roles.keys().isdisjoint(MEASURES) and not roles.keys().isdisjoint(("time", "date", "day"))


def may_be_weather(header: str, quantity: str) -> bool:
    """Whether a header that matched nothing still speaks of the quantity, as `Precip. Rate` does."""
    text = squash(header)
    names = "|".join(knowledge()["measures"][quantity])
    return bool(re.match(f"(?:{names})", text)) and not OTHER_QUANTITY.search(text)
