from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

from dockcast import demand
from dockcast.city.calendar import country_calendar
from dockcast.demand.days_off import shows_christmas, weekend_of


def hours_of(first, last):
    return pl.datetime_range(first, last, "1h", closed="left", eager=True).to_frame("time")


@pytest.fixture(scope="module")
def autumn():
    frame = hours_of(datetime(2024, 11, 4), datetime(2024, 12, 16))
    return frame.with_columns(count=np.random.default_rng(0).poisson(100, frame.height))


@pytest.mark.parametrize(
    ("country", "share", "codes"), [("IL", 1, []), ("JP", 1, []), ("FR", 0.58, ["christmas-assumed"])]
)
def test_christmas_is_assumed_only_where_it_is_kept(autumn, quick, country, share, codes):
    model = demand.fit(autumn, country=country, settings=quick)
    after = hours_of(datetime(2024, 12, 30), datetime(2024, 12, 31))
    assert demand.predict(model, after)["count"].mean() == pytest.approx(100 * share, rel=0.1)
    assert [notice.code for notice in demand.notices(model, after)] == codes


def test_an_assumption_is_logged_only_for_the_days_that_it_touches(autumn, quick, caplog):
    model = demand.fit(autumn, country="FR", settings=quick)
    demand.predict(model, hours_of(datetime(2024, 12, 23), datetime(2024, 12, 24)))
    assert "Christmas" not in caplog.text
    demand.predict(model, hours_of(datetime(2024, 12, 24), datetime(2024, 12, 25)))
    assert "-42% from 24 to 31 December" in caplog.text


@pytest.mark.parametrize(("country", "kept"), [("TW", False), ("PK", False), ("MX", True), ("PL", True), ("GB", True)])
def test_other_holidays_on_25_december_are_not_christmas(country, kept):
    assert country_calendar(country, 2025, 2026).keeps_christmas == kept


def test_only_the_christmas_week_is_lowered():
    days = pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 12, 31), "1d", eager=True)
    lowered = days.filter(demand.HolidayPriors().factor(days, country_calendar("US", 2024, 2024)) < 1)
    assert lowered.dt.date().to_list() == [date(2024, 12, day) for day in range(24, 32)]


@pytest.mark.parametrize(
    ("marked", "kept"), [([26], True), ([25], True), ([23], False), ([3, 4, 10, 11, 17, 18, 24, 25, 31], False)]
)
def test_a_tables_own_holidays_show_a_christmas_that_is_a_sunday(marked, kept):
    december = hours_of(datetime(2022, 12, 1), datetime(2023, 1, 1))
    assert shows_christmas(december.with_columns(holiday=pl.col("time").dt.day().is_in(marked)), (6, 7)) == kept


@pytest.mark.parametrize("header", ["is_weekend", "workingday"])
def test_a_table_shows_its_own_weekend(autumn, header):
    off = pl.col("time").dt.weekday().is_in([5, 6])
    table = autumn.with_columns((off if header == "is_weekend" else ~off).cast(int).alias(header))
    assert weekend_of(demand.hourly_table(table).frame) == (5, 6)


def test_the_papers_working_days_follow_the_country(autumn):
    model = demand.fit(autumn, "poisson", country="IL")
    week = autumn[: 24 * 7 : 24].with_columns(holiday=False)
    assert model.candidates(week)["working_day"].to_list() == [1, 1, 1, 1, 0, 0, 1]
