"""What a city's holidays are called."""

from datetime import date

from dockcast.city.calendar import city_holidays, known_country, national_calendar
from dockcast.city.snapshot import Snapshot
from dockcast.read.cells import flags

UNNAMED = "a holiday"


def holiday_names(city: Snapshot, first_year: int, last_year: int) -> dict[date, str]:
    """Each of `city_holidays` with its name: that in an added table, or else the country's, in English."""
    country = known_country(city)
    names = dict(national_calendar(country, range(first_year, last_year + 1))) if country else {}
    for source in city.catalog.of_kind("holidays"):
        rows = city.folder.get(source.table).drop_nulls("name")
        names.update(rows.filter(flags(rows["name"]).is_null()).select("date", "name").rows())  # `yes` is no name
    return {day: names.get(day, UNNAMED) for day in sorted(city_holidays(city, first_year, last_year))}
