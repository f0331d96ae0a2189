"""Values overrule headers, and units are never guessed between two plausible ones."""

import math
import random
from datetime import date, datetime, timedelta

import polars as pl
import pytest
from helpers import LONDON, tallies

from dockcast import DockcastError
from dockcast.read.files import contents
from dockcast.read.raw import ReadOptions
from dockcast.read.recognise import read_file

CHICAGO = {"timezone": "America/Chicago"}


def days(first, **columns):
    length = len(next(iter(columns.values())))
    return pl.DataFrame({"date": [date.fromisoformat(first) + timedelta(n) for n in range(length)], **columns})


def hours(first, **columns):
    length = len(next(iter(columns.values())))
    start = datetime.fromisoformat(first)
    return pl.DataFrame({"time": [start + timedelta(hours=n) for n in range(length)], **columns})


def codes(reading):
    return [notice.code for notice in reading.notices]


@pytest.fixture
def read(write):
    def read(source, **options):
        path = write("w.csv", source.write_csv()) if isinstance(source, pl.DataFrame) else source
        return read_file(contents(path)[0], ReadOptions(**options)).reading

    return read


@pytest.mark.parametrize("header", ["temp", "temperature"])
def test_a_cold_month_in_fahrenheit_is_asked_about(read, header):
    with pytest.raises(DockcastError, match="`units=temperature=UNIT`"):
        read(days("2024-01-05", **{header: [22.0, 25, 31, 28, 35]}), **CHICAGO)


@pytest.mark.parametrize(
    ("first", "place"), [("2024-07-05", CHICAGO), ("2024-01-05", {"timezone": "Australia/Sydney"})]
)
def test_the_same_numbers_in_summer_are_celsius(read, first, place):
    reading = read(days(first, temp=[22.0, 25, 31, 28, 35]), **place)
    assert reading.rows["temperature"][0] == 22


@pytest.mark.parametrize("unit", ["C", "F"])
def test_the_dew_point_tells_the_scale(city, unit):
    def vapour(degrees):  # Tetens' formula, which the reader does not use
        celsius = degrees if unit == "C" else (degrees - 32) / 1.8
        return math.exp(17.27 * celsius / (celsius + 237.3))

    air = [14.0 + n for n in range(8)]
    humidity = [round(100 * vapour(degrees - 7) / vapour(degrees)) for degrees in air]
    city.add(hours("2024-03-05", temp=air, dew=[degrees - 7 for degrees in air], humidity=humidity), **CHICAGO)
    assert city.table("weather")["temperature"][0] == (14 if unit == "C" else -10)


def test_noaas_tenths_in_a_cold_month_are_not_fahrenheit_and_inches(city):
    city.add(days("2024-01-05", STATION=["X"] * 2, PRCP=[25, 0], TMAX=[28, 39], TMIN=[6, 11]), **CHICAGO)
    assert city.table("weather").select("precipitation", "temperature_max").row(0) == (2.5, 2.8)


def test_a_wind_unit_that_the_layout_leaves_open_is_said_to_be_assumed(read, write):
    path = write("w.csv", "datetime,temp,feelslike,precip,windspeed\n2024-06-01T10:00,15,15,0,10\n")
    assert codes(read(path, **LONDON)) == ["weather-unit-assumed"]
    assert codes(reading := read(path, units={"wind_speed": "mph"})) == []
    assert reading.rows["wind_speed"].to_list() == [4.47]


@pytest.mark.parametrize(
    ("header", "role", "values"),
    [
        ("wind", "wind_speed", ["SW", "N", "NNE"] * 24),
        ("wind", "wind_speed", [10, 200, 350] * 24),
        ("rain", "precipitation", [0, 1, 0] * 24),
        ("rain", "precipitation", [0, 35, 100] * 24),
        ("precipitation", "precipitation", ["10%", "20%", "0%"] * 24),
        ("rain (mm)", "precipitation", [n % 24 // 6 * 0.4 for n in range(72)]),
        ("rh", "humidity", [0, 0, 12] * 24),
        ("cc", "cloud_cover", [1010, 1020, 1015] * 24),
    ],
)
def test_a_column_whose_values_belie_its_header_is_left_out_and_named(read, header, role, values):
    reading = read(hours("2024-06-01", temp_c=[15.0] * 72, **{header: values}), **LONDON)
    weather = reading.rows
    assert (weather[role].count(), weather["temperature"].count()) == (0, 72)
    assert codes(reading) == ["weather-column-unused"] and repr(header) in str(reading.notices[0])


def test_the_next_likeliest_column_stands_in(city):
    city.add(days("2024-06-01", precipitation=["yes", "no"], rain_mm=[3.5, 0]), **LONDON)
    assert city.table("weather")["precipitation"].to_list() == [3.5, 0]


def test_a_column_that_the_user_names_is_used(city):
    frame = hours("2024-06-01", rain=[0, 1, 0] * 24)
    city.add(frame, columns={"precipitation": "rain"}, units={"precipitation": "mm"}, **LONDON)
    assert city.table("weather")["precipitation"].sum() == 24


def test_a_direction_after_the_speed_is_passed_over(city):
    city.add(days("2024-06-01", wind=["9 km/h from SW", "N 18 km/h", "Calm"]), **LONDON)
    assert city.table("weather")["wind_speed"].to_list() == [2.5, 5, 0]


def test_swapped_extremes_are_put_right(read):
    reading = read(days("2024-06-01", min_temp_c=[20, 21, 22], max_temp_c=[10, 11, 12]), **LONDON)
    assert reading.rows["temperature_min"].to_list() == [10, 11, 12]
    assert codes(reading) == ["weather-columns-swapped"]


def test_a_lone_zero_in_summer_is_missing_and_one_in_a_thaw_is_not(city):
    city.add(days("2024-06-01", temp_c=[18, 17, 0, 0, 19, 9, 3, 0, 2]), **LONDON)
    assert city.table("weather")["temperature"].to_list() == [18, 17, None, None, 19, 9, 3, 0, 2]


def test_nearby_weather_stations_give_their_median(city, write):
    city.add(
        write("w.csv", "station,date,temp_c,rain_mm\nA,2024-06-01,,4\nB,2024-06-01,15,2\nC,2024-06-01,16,9\n"), **LONDON
    )
    assert city.table("weather").select("temperature", "precipitation").rows() == [(15.5, 4)] and tallies(city) == (
        1,
        2,
        0,
    )


def test_distant_weather_stations_are_refused(city, write):
    with pytest.raises(DockcastError, match="Oslo, Rome"):
        city.add(write("w.csv", "city,date,temp_c\nOslo,2024-06-01,12\nRome,2024-06-01,27\n"), **LONDON)


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("".join(f"2024-06-01,{hour},15\n" for hour in range(24)), "`columns=hour=HEADER`"),
        ("".join(f"2024-0{month}-01,1,15\n" for month in range(1, 7)), "week or month"),
        ("2024-06-01,1,15\ndate,x,humidity\n2024-06-02,1,45\n", "line 3 starts a second table"),
    ],
    ids=["hours", "months", "two tables"],
)
def test_rows_that_are_not_one_table_of_days_are_refused(city, write, rows, said):
    with pytest.raises(DockcastError, match=said):
        city.add(write("w.csv", f"date,x,temp_c\n{rows}"), **LONDON)


@pytest.mark.parametrize("seed", range(12))
def test_headers_renamed_and_shuffled_never_give_other_values(city, seed):
    truth = {"temperature": 15, "precipitation": 2, "wind_speed": 5, "humidity": 70, "cloud_cover": 40}
    spellings = [
        (15, ["Temp (°C)", "TEMPERATURA_C", "Lufttemperatur", "x1"]),
        (2, ["Rain mm", "Précipitations (mm)", "neerslag", "x2"]),
        (18, ["Wind (km/h)", "windSpeedKph", "viento", "x3"]),
        (70, ["RH", "Humidité (%)", "湿度", "x4"]),
        (40, ["clouds", "Bewölkung %", "x5"]),
        (9, ["Dew Point Temp (°C)", "temp_soil", "feels_like_temp"]),
        (33, ["wind_gust", "Wind Dir", "max wind speed (km/h)", "precipitation_hours", "Rain (probability)"]),
    ]
    chance = random.Random(seed)
    columns = {chance.choice(names): [value] * 3 for value, names in chance.sample(spellings, len(spellings))}
    try:
        city.add(days("2024-06-01", **columns), **LONDON)
    except DockcastError as error:
        assert "`units=" in str(error)
    else:
        row = city.table("weather").row(0, named=True)
        assert all(row[role] in (None, value) for role, value in truth.items())


@pytest.mark.parametrize(
    ("folder", "zone", "headers"),
    [
        ("boston", "America/New_York", ["tmin", "tmax", "prcp"]),
        ("oslo", "Europe/Oslo", ["min temperature", "max temperature", "precipitation"]),
    ],
)
def test_real_daily_files_need_no_option(read, real, folder, zone, headers):
    reading = read(real / folder / "weather.csv", timezone=zone)
    written = pl.read_csv(real / folder / "weather.csv", infer_schema_length=None).select(headers)
    assert reading.rows.select("temperature_min", "temperature_max", "precipitation").rows() == written.rows()
    assert codes(reading) == []
