"""A contract's definition of an outage and its penalty, as data."""

import json
import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import time
from importlib.resources import files
from itertools import combinations
from pathlib import Path
from typing import Any

from dockcast.core.errors import DockcastError, require_between, require_choice

DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MINUTES_A_DAY = 1_440
MAX_FILE_BYTES = 100_000
BUILT_IN = files("dockcast.service") / "rules"


@dataclass(frozen=True)
class Window:
    """Hours in which outages count. An outage's clock starts again with each window.

    Attributes:
        start: A time on the city's clock, such as `08:00`.
        end: Another. One that is not later is on the next day.
        days: The days on which the window starts, such as `mon` or `Monday`.
        grace_minutes: How long an outage is free.
    """

    start: str = "00:00"
    end: str = "24:00"
    days: tuple[str, ...] = DAY_NAMES
    grace_minutes: float = 0

    def __post_init__(self) -> None:
        _require_number(self.grace_minutes, "grace_minutes", 0, 7 * MINUTES_A_DAY)
        if not isinstance(self.days, list | tuple) or not self.days:
            raise DockcastError(f'days is {self.days!r}. Write a list, like ["mon", "tue"].')
        self.minutes_of_week()

    def minutes_of_week(self) -> list[tuple[int, int]]:
        """Each start and end, in minutes on the clock from Monday's midnight."""
        start, end = _minute_of_day(self.start), _minute_of_day(self.end)
        end += MINUTES_A_DAY * (end <= start)
        days = sorted({_day_number(day) for day in self.days})
        return [(day * MINUTES_A_DAY + start, day * MINUTES_A_DAY + end) for day in days]


@dataclass(frozen=True)
class Rule:
    """An outage is a station and all its cluster being empty, or all being full. The default is the station alone.

    Attributes:
        name: What to call the rule.
        neighbours: The cluster has at least this many of the nearest other stations,
        radius_metres: and all those within this distance.
        closed_neighbours_fail: Whether a neighbour that is not renting counts as empty, and not returning as full.
        windows: When outages count. With none, they always do, without grace.
        penalty: What is owed for each `per_minutes` of an outage after its grace.
        per_minutes: See `penalty`.
        whole_periods: Whether only whole `per_minutes` are charged.
        currency: What the penalty is in.
        longest_gap_minutes: A longer gap between polls ends an outage, even where dockcast would bridge it.

    >>> Rule(neighbours=1, windows=(Window("07:00", "19:00", grace_minutes=30),), penalty=2).penalty
    2
    """

    name: str = "any"
    neighbours: int = 0
    radius_metres: float = 0
    closed_neighbours_fail: bool = False
    windows: tuple[Window, ...] = ()
    penalty: float = 0
    per_minutes: float = 1
    whole_periods: bool = False
    currency: str = ""
    longest_gap_minutes: float | None = None

    def __post_init__(self) -> None:
        _require_number(self.neighbours, "neighbours", 0, 100)
        _require_number(self.radius_metres, "radius_metres", 0, 5_000)
        _require_number(self.penalty, "penalty", 0, 1e12)
        _require_number(self.per_minutes, "per_minutes", 0.01, 7 * MINUTES_A_DAY)
        if self.longest_gap_minutes is not None:
            _require_number(self.longest_gap_minutes, "longest_gap_minutes", 1, math.inf)
        if self.neighbours % 1:
            raise DockcastError(f"neighbours is {self.neighbours}; it must be a whole number.")
        for name in ("closed_neighbours_fail", "whole_periods"):
            if not isinstance(value := getattr(self, name), bool):
                raise DockcastError(f"{name} is {value!r}; it must be true or false, without quotes.")
        for one, other in combinations(self.windows, 2):
            if _overlap(one, other):
                raise DockcastError(
                    f"The windows {one.start}-{one.end} and {other.start}-{other.end} overlap, so a minute would be "
                    "charged twice. Change their days or hours."
                )


def built_in_rules() -> list[str]:
    """The names of the contracts that come with dockcast."""
    return sorted(file.name.removesuffix(".toml") for file in BUILT_IN.iterdir() if file.name.endswith(".toml"))


def load_rule(rule: Rule | str | Path) -> Rule:
    """A rule from its name or its file.

    Args:
        rule: `citi-bike`, `bay-area`, or a TOML or JSON file with the fields of `Rule`.

    Returns:
        The rule, checked.

    >>> load_rule("citi-bike").windows[0].grace_minutes
    60
    """
    if isinstance(rule, Rule):
        return rule
    path = Path(rule)
    for name in built_in_rules():
        if name.replace("-", "") == re.sub(r"[-_ ]", "", str(rule).lower()):
            return _rule_of(tomllib.loads((BUILT_IN / f"{name}.toml").read_text("utf-8")), name)
    if not path.is_file():
        raise DockcastError(f"There is no rule {str(rule)!r}. Give {', '.join(built_in_rules())}, or a rule's file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise DockcastError(f"{path} is over {MAX_FILE_BYTES:,} bytes, so it is not a rule. Name a rule's file.")
    try:
        text = path.read_text("utf-8-sig")
        return _rule_of(json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text), path.stem)
    except DockcastError as error:
        raise DockcastError(f"In the rule {path}: {error}") from error
    except (ValueError, RecursionError) as error:
        raise DockcastError(f"Cannot read the rule {path}: {error}. Write it as TOML, in UTF-8.") from error


def _rule_of(settings: Any, name: str) -> Rule:
    settings = _settings_of(settings, Rule)
    if not isinstance(windows := settings.get("windows", []), list):
        raise DockcastError("windows must be a list. Start each with [[windows]].")
    return Rule(**{"name": name, **settings, "windows": tuple(Window(**_settings_of(w, Window)) for w in windows)})


def _settings_of(settings: Any, kind: type) -> dict[str, Any]:
    if not isinstance(settings, Mapping) or not settings:
        raise DockcastError(f"A {kind.__name__.lower()} needs named settings, and has {settings!r}.")
    known = [field.name for field in fields(kind)]
    return {require_choice(key, known, f"setting of a {kind.__name__.lower()}"): settings[key] for key in settings}


def _require_number(value: object, name: str, low: float, high: float) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise DockcastError(f"{name} is {value!r}; it must be a number, without quotes.")
    require_between(value, low, high, name)


def _minute_of_day(clock: str | time) -> int:
    found = re.fullmatch(r"(\d\d?):([0-5]\d)(:00)?", str(clock))
    if not found or (minute := int(found[1]) * 60 + int(found[2])) > MINUTES_A_DAY:
        raise DockcastError(f'Cannot read the time of day {clock!r}. Write it like "08:00".')
    return minute


def _day_number(day: str) -> int:
    spelt = str(day).lower()
    numbers = [number for number, name in enumerate(DAY_NAMES) if len(spelt) >= 3 and name.startswith(spelt)]
    return numbers[0] if numbers else DAY_NAMES.index(require_choice(spelt, DAY_NAMES, "day"))


def _overlap(one: Window, other: Window) -> bool:
    week = 7 * MINUTES_A_DAY
    return any(
        start + shift < other_end and other_start < end + shift
        for start, end in one.minutes_of_week()
        for other_start, other_end in other.minutes_of_week()
        for shift in (-week, 0, week)
    )
