"""Weekends, holidays and events."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from dockcast.city.instants import both_readings
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import zone_place
from dockcast.core.errors import DockcastError

if TYPE_CHECKING:
    from holidays import HolidayBase

USUAL_WEEKEND = (6, 7)
GOV_UK_DIVISIONS = {"GB-SCT": "scotland", "GB-NIR": "northern-ireland"}
EVENTS = pl.Schema({"start": pl.Int64, "end": pl.Int64, "event": pl.String, "station": pl.String})


@dataclass(frozen=True)
class Calendar:
    """A place's days off.

    Attributes:
        weekend: The weekly days off, from 1 for Monday to 7 for Sunday.
        holidays: The dates of holidays.
        keeps_christmas: Whether Christmas Day is one of them.
    """

    weekend: tuple[int, ...] = USUAL_WEEKEND
    holidays: frozenset[date] = frozenset()
    keeps_christmas: bool = False

    def is_holiday(self, day: pl.Expr) -> pl.Expr:
        """Whether dates are holidays."""
        return day.is_in(pl.Series(sorted(self.holidays), dtype=pl.Date).implode())

    def is_day_off(self, day: pl.Expr) -> pl.Expr:
        """Whether dates are holidays or on the weekend."""
        return is_weekend(day, self.weekend) | self.is_holiday(day)


def national_calendar(country: str, years: Iterable[int] = ()) -> "HolidayBase":
    import holidays

    code, _, region = country.upper().partition("-")
    region = region or ("ENG" if code in ("GB", "UK") else "")  # the days common to the whole UK omit two bank holidays
    try:
        return holidays.country_holidays(code, subdiv=region or None, years=years, language="en_US")
    except (NotImplementedError, TypeError) as error:
        raise DockcastError(
            f"Unknown country {country!r}. Give an ISO code such as US, PL or GB-ENG, or add a table of holidays."
        ) from error


def country_holidays(country: str, first_year: int, last_year: int) -> set[date]:
    """Public holidays, for an ISO code such as `US` or `GB-ENG`."""
    return set(national_calendar(country, range(first_year, last_year + 1)))


def country_weekend(country: str | None) -> tuple[int, ...]:
    """A country's present weekly days off, from 1 for Monday to 7 for Sunday. With no country, Saturday and Sunday.

    >>> country_weekend("IL")
    (5, 6)
    """
    return tuple(sorted(day + 1 for day in national_calendar(country).weekend)) if country else USUAL_WEEKEND


def city_weekend(city: Snapshot) -> tuple[int, ...]:
    """The weekend of the city's country, from 1 for Monday to 7 for Sunday."""
    return country_weekend(known_country(city))


def is_weekend(time: pl.Expr, weekend: Sequence[int]) -> pl.Expr:
    """Whether dates, or times on the city's clock, fall on the `weekend` that `city_weekend` gives."""
    return time.dt.weekday().is_in(list(weekend))


def known_country(city: Snapshot) -> str | None:
    """The city's country, unless it is only a guess and has no calendar."""
    country = city.catalog.country
    if country and city.catalog.country_guessed:
        try:
            national_calendar(country)
        except DockcastError:
            return None
    return country


def country_of(timezone: str) -> str | None:
    code = place[0] if (place := zone_place(timezone)) else None
    return "GB-ENG" if code == "GB" else code


def city_holidays(city: Snapshot, first_year: int, last_year: int) -> set[date]:
    """The days in added tables, and the country's. A guessed country only fills years that no table covers."""
    country = known_country(city)
    days: set[date] = set()
    for source in city.catalog.of_kind("holidays"):
        rows = city.folder.get(source.table).filter("is_holiday")
        if rows["division"].n_unique() > 1:
            rows = rows.filter(division=GOV_UK_DIVISIONS.get(country or "", "england-and-wales"))
        days.update(rows["date"])
    covered = {day.year for day in days} if city.catalog.country_guessed else set()
    official = country_holidays(country, first_year, last_year) if country else set()
    return days | {day for day in official if day.year not in covered}


def country_calendar(country: str, first_year: int, last_year: int) -> Calendar:
    """A country's weekend, and its holidays in those years."""
    weekend, holidays = country_weekend(country), frozenset(country_holidays(country, first_year, last_year))
    return Calendar(weekend, holidays, keeps_christmas(holidays, weekend, country))


def city_calendar(city: Snapshot, first_year: int, last_year: int) -> Calendar:
    """The city's weekend, and its holidays in those years and the one on either side, which touch their ends."""
    country, weekend = known_country(city), city_weekend(city)
    holidays = frozenset(city_holidays(city, first_year - 1, last_year + 1))
    return Calendar(weekend, holidays, keeps_christmas(holidays, weekend, country))


def keeps_christmas(holidays: Iterable[date], weekend: Sequence[int], country: str | None = None) -> bool:
    """Whether the holidays include 25 December, or a day in lieu of it when it falls on the weekend.

    The country tells Christmas from other holidays of that date, such as Taiwan's Constitution Day.

    >>> keeps_christmas([date(2011, 12, 26)], USUAL_WEEKEND), keeps_christmas([date(2016, 12, 23)], USUAL_WEEKEND)
    (True, False)
    """
    for day in holidays:
        christmas = date(day.year, 12, 25)
        in_lieu = christmas.isoweekday() in weekend and (day - christmas).days in (-1, 1, 2)
        if day == christmas or in_lieu:
            name = national_calendar(country, [day.year]).get(christmas) if country else None
            if name is None or "Christmas" in name:
                return True
    return False


def city_events(city: Snapshot) -> pl.DataFrame:
    """`start` and `end` in UTC, `event`, and `station` (null for the whole city)."""
    pieces = [EVENTS.to_frame()]
    for source in city.catalog.of_kind("events"):
        rows = city.kept(source, city.folder.get(source.table))
        times = {name: both_readings(rows[name].to_numpy(), source, city.timezone)[0] for name in ("start", "end")}
        pieces.append(rows.with_columns(**times).select(EVENTS.names()))
    return pl.concat(pieces).sort(EVENTS.names())
