"""A simulated London for 2021-22, with the real stations, daily weather and daily totals. The trips are made up.

Usage: simulated_london.py LONDON_PAPER_FOLDER CITY
"""

import sys
import tempfile
from datetime import date
from pathlib import Path

import fastexcel
import polars as pl

from dockcast import City
from dockcast.city.weather import daily_weather, weather_table
from dockcast.simulate import World, write_files

source, city = Path(sys.argv[1]), City(sys.argv[2])
city.add(*(source / name for name in ("BikePoint.json", "london_weather_data_1979_to_2023.csv", "bank-holidays.json")))
hires = (
    fastexcel.read_excel(source / "tfl-daily-cycle-hires.xlsx")
    .load_sheet("Data", header_row=None, dtypes="string")
    .to_polars()
)
hires = hires.filter(pl.nth(0).str.contains("^202[12]-")).to_series(1).cast(float).to_numpy()
weather = daily_weather(weather_table(city.snapshot()))
world = World(
    days=730,
    first_day=date(2021, 1, 1),
    places=city.table("stations").drop_nulls("latitude"),
    daily_weather=weather,
    daily_totals=hires,
)
with tempfile.TemporaryDirectory() as scratch:
    write_files(world, Path(scratch))
    print(city.add(Path(scratch) / "trips"))
