"""Holidays and events."""

from datetime import date
from importlib.resources import files

import polars as pl

from dockcast.city.instants import both_readings
from dockcast.city.snapshot import Snapshot
from dockcast.core.errors import DockcastError

GOV_UK_DIVISIONS = {"GB-SCT": "scotland", "GB-NIR": "northern-ireland"}
EVENTS = pl.Schema({"start": pl.Int64, "end": pl.Int64, "event": pl.String, "station": pl.String})


def country_holidays(country: str, first_year: int, last_year: int) -> set[date]:
    """Public holidays, for an ISO code such as `US` or `GB-ENG`."""
    import holidays

    code, _, region = country.upper().partition("-")
    region = region or ("ENG" if code in ("GB", "UK") else "")  # the days common to the whole UK omit two bank holidays
    try:
        calendar = holidays.country_holidays(code, subdiv=region or None, years=range(first_year, last_year + 1))
    except (NotImplementedError, TypeError) as error:
        raise DockcastError(
            f"Unknown country {country!r}. Give an ISO code such as US, PL or GB-ENG, or add a table of holidays."
        ) from error
    return set(calendar)


def country_of(timezone: str) -> str | None:
    lines = files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines()
    code = next((line[:2] for line in lines if line.split("\t")[2:3] == [timezone]), None)
    return "GB-ENG" if code == "GB" else code


def city_holidays(city: Snapshot, first_year: int, last_year: int) -> set[date]:
    """The days in added tables, and the country's. A guessed country only fills years that no table covers."""
    country = city.catalog.country
    days: set[date] = set()
    for source in city.catalog.of_kind("holidays"):
        rows = city.folder.get(source.table).filter("is_holiday")
        if rows["division"].n_unique() > 1:
            rows = rows.filter(division=GOV_UK_DIVISIONS.get(country or "", "england-and-wales"))
        days.update(rows["date"])
    covered = {day.year for day in days} if city.catalog.country_guessed else set()
    try:
        official = country_holidays(country, first_year, last_year) if country else set()
    except DockcastError:
        if not city.catalog.country_guessed:
            raise
        official = set()
    return days | {day for day in official if day.year not in covered}


def city_events(city: Snapshot) -> pl.DataFrame:
    """`start` and `end` in UTC, `event`, and `station` (null for the whole city)."""
    pieces = [EVENTS.to_frame()]
    for source in city.catalog.of_kind("events"):
        rows = city.kept(source, city.folder.get(source.table))
        times = {name: both_readings(rows[name].to_numpy(), source, city.timezone)[0] for name in ("start", "end")}
        pieces.append(rows.with_columns(**times).select(EVENTS.names()))
    return pl.concat(pieces).sort(EVENTS.names())
