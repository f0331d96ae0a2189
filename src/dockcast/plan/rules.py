"""An operator's table of what each station needs: its minimum, its priority, and when it may not be visited."""

import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import MINUTE, micros, moment_at
from dockcast.core.notices import Notice
from dockcast.plan.inputs import UserTable
from dockcast.plan.situation import StationRules
from dockcast.read import cells

SPELLINGS = {
    "station": ("station id", "id"),
    "minimum": ("min", "min bikes", "minimum bikes"),
    "priority": ("weight",),
    "no_visits": ("no visit", "barred", "closed hours"),
    "address": (),
    "name": ("station name",),
}
CLOCK = re.compile(r"(\d{1,2})(?:[:.h](\d\d)(?::00)?)?\s*(?:h|([ap])\.?m\.?)?", re.IGNORECASE)
DAYS_AROUND = (-1, 0, 1)  # enough for any shift of up to a day
Window = tuple[timedelta, timedelta]


@dataclass
class CityRules:
    """By the city's station: `minimum`, `priority` and `address`; and by station number, windows after midnight."""

    table: pl.DataFrame
    windows: dict[int, list[Window]] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def at(self, places: pl.DataFrame, instant: int, timezone: str, *, collect_broken: bool = False) -> StationRules:
        """The rules as arrays, for places with `number` (null if no station) and `broken_bikes`, from an instant."""
        own = self.table[places["number"]]
        midnight = moment_at(instant, timezone).replace(hour=0, minute=0, second=0, microsecond=0)
        barred = np.zeros((places.height, len(DAYS_AROUND) * max(map(len, self.windows.values()), default=0), 2))
        for place, number in enumerate(places["number"] if self.windows else []):
            periods = [
                [(micros(midnight + timedelta(day) + edge) - instant) / MINUTE for edge in window]
                for window in self.windows.get(number, [])
                for day in DAYS_AROUND
            ]
            barred[place, : len(periods)] = np.reshape(periods, (-1, 2))
        broken = places["broken_bikes"].fill_null(0).to_numpy() if collect_broken else 0
        rules = StationRules(
            own["minimum"].fill_null(0).to_numpy(), own["priority"].fill_null(1).to_numpy(), broken, barred
        )
        return rules.checked(places.height)


def read_rules(city: Snapshot, source: Any) -> CityRules:
    """From a file or frame with `station`, and any of `minimum`, `priority`, `no_visits` and `address`; or None."""
    numbers = pl.DataFrame({"number": pl.int_range(city.stations.height, eager=True)})
    if source is None:
        return CityRules(numbers.with_columns(minimum=0, priority=1.0, address=pl.lit(None, pl.String)))
    given = UserTable.read(source, "rules", SPELLINGS)
    stations = given.one_row_a_station(city)
    windows = {}
    for row, spelt in enumerate(cells.text(given.cells("no_visits"))):
        if spelt is not None:
            if None in (spans := [window(part) for part in re.split("[;,]", spelt)]):
                raise given.fault(row, f"cannot read the hours {spelt!r}. Write them like 22:00-06:00; 12-13")
            windows[stations[row]] = [span for span in spans if span]
    table = pl.DataFrame(
        [
            stations.alias("number"),
            given.numbers("minimum", 0, 10_000, whole=True),
            given.numbers("priority", 0, 1_000),
            cells.text(given.cells("address")),
        ]
    )
    return CityRules(numbers.join(table, "number", how="left", maintain_order="left"), windows, given.notices())


def clock_time(spelt: str) -> timedelta | None:
    """The time after midnight, or None if it is no time of day.

    >>> [str(clock_time(spelt)) for spelt in ("6", "22:30", "10 pm", "25")]
    ['6:00:00', '22:30:00', '22:00:00', 'None']
    """
    if not (found := CLOCK.fullmatch(spelt.strip())):
        return None
    hour, minute, half = int(found[1]), int(found[2] or 0), (found[3] or "").lower()
    if minute > 59 or hour * 60 + minute > (12 * 60 + 59 if half else 24 * 60):
        return None
    return timedelta(hours=hour % 12 + 12 * (half == "p") if half else hour, minutes=minute)


def window(spelt: str) -> Window | None:
    """From and until, after midnight. An end that is not after the start is on the next day.

    >>> [str(edge) for edge in window("22-6")]
    ['22:00:00', '1 day, 6:00:00']
    """
    edges = [clock_time(part) for part in re.split(r"[-–]|\bto\b", spelt)]
    if len(edges) != 2 or edges[0] is None or edges[1] is None:
        return None
    return edges[0], edges[1] + timedelta(edges[1] <= edges[0])
