"""How far daily trips fall at Christmas and on long weekends, city by city. Usage: holiday_effects.py DATA_FOLDER

Each day is compared with the median of the ordinary days of its kind (working, or off) within three weeks either side.
Nothing is adjusted for weather. Years that the demand benchmarks test on are left out.
"""

import sys
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar, country_holidays, country_weekend, is_weekend
from dockcast.demand.features import is_long_weekend, is_year_end
from dockcast.demand.priors import HolidayPriors

NEARBY_DAYS = 21
KINDS = {
    "24-31 December": pl.col("year_end") & ~pl.col("holiday"),
    "a holiday in it": pl.col("year_end") & pl.col("holiday"),
    "long weekend from 6 November": pl.col("long_break") & pl.col("late") & ~pl.col("holiday"),
    "its holiday": pl.col("long_break") & pl.col("late") & pl.col("holiday"),
    "other long weekend": pl.col("long_break") & ~pl.col("late") & ~pl.col("holiday"),
}


def daily_totals(data: Path) -> dict[tuple[str, str], pl.DataFrame]:
    """By city and country, a table of dates and trips."""

    def read(name: str, day: str, trips: str, spelling: str = "%Y-%m-%d") -> pl.DataFrame:
        return pl.read_csv(data / "daily" / name).select(day=pl.col(day).str.to_date(spelling), trips=trips)

    sheet = pl.read_excel(
        data / "london-paper/tfl-daily-cycle-hires.xlsx",
        sheet_name="Data",
        read_options={"header_row": 5},
        columns=["Day", "Number of Bicycle Hires"],
    )
    london = sheet.select(day=pl.nth(0).cast(pl.Date), trips=pl.nth(1).cast(pl.Int64)).drop_nulls()
    return {
        ("Madrid", "ES-MD"): read("madrid.csv", "date", "users"),
        ("Mexico City", "MX"): read("mexico-city.csv", "Fecha_Retiro", "viajes", "%m/%d/%Y"),
        ("London", "GB-ENG"): london.filter(~pl.col("day").is_between(date(2015, 1, 1), date(2017, 1, 3))),
        ("Montreal", "CA-QC"): read("montreal.csv", "DATE", "DAILY_COUNT"),
        ("Taipei", "TW"): read("taipei-transfers.csv", "borrow_date", "trip_count"),
    }


def effects(days: pl.DataFrame, country: str) -> dict[str, str]:
    """For each kind of day, the median change against ordinary days, and the number of such days."""
    days = days.filter(pl.col("trips") > 0)
    holidays = country_holidays(country, days["day"].min().year, days["day"].max().year + 1)
    calendar = Calendar(country_weekend(country), frozenset(holidays))
    day, priors = pl.col("day"), HolidayPriors()
    year_end = is_year_end(day, priors.christmas_week_starts)
    kinds = days.select(
        year_end=year_end,
        long_break=is_long_weekend(day, calendar) & ~year_end,
        late=day.dt.ordinal_day().is_between(*priors.autumn),
        holiday=calendar.is_holiday(day) & ~is_weekend(day, calendar.weekend),
        off=calendar.is_day_off(day),
    )
    number, logs = days["day"].cast(pl.Int32).to_numpy(), np.log(days["trips"].to_numpy())
    off = kinds["off"].to_numpy()
    ordinary = ~(kinds["year_end"] | kinds["long_break"] | kinds["holiday"]).to_numpy()
    found = {}
    for name, chosen in KINDS.items():
        changes = [
            logs[row] - np.median(logs[peers])
            for row in np.flatnonzero(kinds.select(chosen).to_series())
            if (peers := ordinary & (off == off[row]) & (np.abs(number - number[row]) <= NEARBY_DAYS)).any()
        ]
        found[name] = f"{np.expm1(np.median(changes)):+.0%} ({len(changes)})" if changes else ""
    return found


if __name__ == "__main__":
    print("| City |", " | ".join(KINDS), "|")
    for (city, country), days in daily_totals(Path(sys.argv[1])).items():
        print(f"| {city} |", " | ".join(effects(days, country).values()), "|")
