import json
from datetime import date

import polars as pl
import pytest
from helpers import LONDON, iso, tallies

from dockcast import DockcastError
from dockcast.city.calendar import city_holidays
from dockcast.city.weather import daily_weather, weather_table

VALUES = ["temperature", "precipitation", "cloud_cover", "wind_speed"]


@pytest.mark.parametrize(
    "text",
    [
        "date,temperature,precipitation,cloud_cover,wind_speed\n2024-05-20,15,25.4,50,4.47\n",
        "Date;Temp (°C);Rain (mm);Clouds (%);Wind (km/h)\n20.05.2024;15,0;25,4;50;16,09\n",
        "date,mean_temp_f,precipitation_in,cloud_cover,mean_wind_speed_mph\n2024-05-20,59,1,4,10\n",
        "date,temp,rain,clouds,wind\n2024-05-20,59 °F,1 in,50%,10 mph\n",
        "date,temp,rain,clouds,wind\n,°C,mm,%,m/s\n2024-05-20,15,25.4,50,4.47\n",
        "Some terms\n\nSTAID, SOUID, DATE, TG, Q_TG, RR, CC, FG, HU\n1, 2, 20240520, 150, 0, 254, 4, 44.7, -9999\n",
        "name,datetime,tempmax,tempmin,temp,precip,windspeed,cloudcover\nx,2024-05-20,68,50,59,1,10,50\n",
        "year,month,day,temp,temp_source,prcp,wspd,cldc\n2024,5,20,15,x,25.4,16.09,4\n",
    ],
)
def test_units_come_from_headers_cells_layouts_or_values(city, write, text):
    city.add(write("w.csv", text, "cp1252"), **LONDON)
    row = city.table("weather").row(0, named=True)
    assert [row[name] for name in VALUES] == pytest.approx([15, 25.4, 50, 4.47], abs=0.01)
    assert (row["time"].isoformat(), row["span"], row["source"]) == ("2024-05-20T00:00:00+01:00", "day", "observed")


def test_an_unknown_unit_is_asked_for(city, write):
    path = write("w.csv", "date,temp\n2024-01-20,23\n2024-01-21,32\n")
    with pytest.raises(DockcastError, match="`units=temperature=UNIT`"):
        city.add(path, **LONDON)
    city.add(path, units={"temperature": "f"}, **LONDON)
    assert city.table("weather")["temperature"].to_list() == [-5, 0]
    assert "temperature: F" in str(city.info())


def test_a_trace_is_none_and_missing_stays_missing(city, write):
    city.add(write("w.csv", "STATION,DATE,PRCP,TMAX,TMIN\nX,2024-05-20,T,77,59\nX,2024-05-21,,77,59\n"), **LONDON)
    assert city.table("weather").select("precipitation", "temperature_max").rows() == [(0, 25), (None, 25)]


def test_open_meteo_has_one_offset_and_rain_for_the_hour_before(city, write):
    hourly = {"time": ["2024-01-10T12:00", "2024-01-10T13:00"], "temperature_2m": [3, 4], "precipitation": [0.5, 2]}
    reply = {
        "utc_offset_seconds": 3600,
        "hourly_units": {"temperature_2m": "°C", "precipitation": "mm"},
        "hourly": hourly,
    }
    city.add(write("w.json", json.dumps(reply)), **LONDON)
    weather = city.table("weather")
    assert iso(weather["time"])[0] == "2024-01-10T11:00:00+00:00"
    assert weather.select("temperature", "precipitation").rows() == [(3, 2), (4, None)]


def test_lcd_gives_one_row_an_hour_in_standard_time(city, write):
    rows = [
        "10:20:00,FM-16,68,0.05,OVC:08 10",
        "10:51:00,FM-15,68,0.10,FEW:02 5 BKN:07 20",
        "10:00:00,FM-12,68,,",
        "23:59:00,SOD,,,",
    ]
    text = "DATE,REPORT_TYPE,HourlyDryBulbTemperature,HourlyPrecipitation,HourlySkyConditions\n" + "".join(
        f"2024-07-01T{row}\n" for row in rows
    )
    city.add(write("w.csv", text), timezone="America/New_York")
    weather = city.table("weather")
    assert iso(weather["time"]) == ["2024-07-01T11:00:00-04:00"]
    assert weather.select("temperature", "precipitation", "cloud_cover").row(0) == (20, 2.54, 87.5)
    assert tallies(city) == (1, 3, 0)


def test_observed_beats_forecast_and_files_merge_by_column(city, write):
    city.add(write("z-forecast.csv", "date,temperature,humidity\n2024-05-20,10,70\n2024-05-21,11,70\n"), **LONDON)
    city.add(write("a.csv", "date,temperature\n2024-05-20,15\n"), write("b.csv", "date,precipitation\n2024-05-20,2\n"))
    assert city.table("weather").select("source", "temperature", "precipitation").rows() == [
        ("observed", 15, 2),
        ("forecast", 11, None),
    ]


def test_skipped_and_repeated_hours(city, write):
    hours = ["03-31 01:00", "10-27 00:00", "10-27 01:00", "10-27 01:00"]
    city.add(
        write("w.csv", "time,temperature\n" + "".join(f"2024-{hour},{n}\n" for n, hour in enumerate(hours))), **LONDON
    )
    assert city.table("rejects").rows() == [("w.csv", 2, "a time that the clocks skipped")]
    assert [time[11:] for time in iso(city.table("weather")["time"])] == [
        "00:00:00+01:00",
        "01:00:00+01:00",
        "01:00:00+00:00",
    ]


def test_a_day_is_summed_from_enough_hours(city):
    times = pl.datetime_range(date(2024, 5, 20), date(2024, 5, 23), "1h", eager=True)[:52]
    city.add(pl.DataFrame({"time": times, "temperature": times.dt.hour().cast(float), "precipitation": 0.5}), **LONDON)
    days = daily_weather(weather_table(city.snapshot()))
    assert days.select("precipitation", "temperature", "temperature_max").rows() == [
        (12, 11.5, 23),
        (12, 11.5, 23),
        (None, None, None),
    ]


@pytest.mark.parametrize(("country", "day"), [("GB-SCT", date(2024, 8, 6)), ("GB-ENG", date(2024, 8, 27))])
def test_holidays_from_gov_uk_follow_the_region(city, write, country, day):
    days = {"england-and-wales": "2024-08-27", "scotland": "2024-08-06"}
    feed = {division: {"events": [{"title": "Made-up day", "date": when}]} for division, when in days.items()}
    city.add(
        write("b.json", json.dumps(feed)),
        write("holidays.csv", "date,name\n2024-02-13,Fair\n"),
        country=country,
        **LONDON,
    )
    holidays = city_holidays(city.snapshot(), 2024, 2024)
    assert holidays & {date(2024, 8, 6), date(2024, 8, 27)} == {day}
    assert {date(2024, 2, 13), date(2024, 12, 25)} <= holidays
