"""The weekend and holidays of an hourly table: putting a calendar into its columns, and reading one from them."""

from datetime import date

import polars as pl

from dockcast.city.calendar import USUAL_WEEKEND, Calendar, country_calendar, is_weekend, keeps_christmas

WEEKEND_SHARE = 0.9  # a day of the week that is marked as off this often is part of the weekend
DAY = pl.col("time").dt.date()


def with_holiday(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with a `holiday` column, false throughout if it had none."""
    return frame if "holiday" in frame.columns else frame.with_columns(holiday=False)


def with_calendar(frame: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """The frame with the calendar's weekend, and its holidays beside the frame's own."""
    return with_holiday(frame).with_columns(
        holiday=pl.col("holiday") | calendar.is_holiday(DAY),
        weekend=is_weekend(DAY, calendar.weekend),
        keeps_christmas=calendar.keeps_christmas,
    )


def with_country(frame: pl.DataFrame, country: str) -> pl.DataFrame:
    """The frame with a country's calendar."""
    years = frame["time"].dt.year().to_numpy()
    return with_calendar(frame, country_calendar(country, int(years.min()), int(years.max())))


def holidays_in(frame: pl.DataFrame) -> frozenset[date]:
    """The dates that the frame marks as holidays."""
    return frozenset(frame.filter("holiday")["time"].dt.date().unique())


def weekend_of(frame: pl.DataFrame) -> tuple[int, ...]:
    """The days of the week that the frame marks as its weekend or as never working; else Saturday and Sunday."""
    for name in ("weekend", "holiday"):
        if name in frame.columns:
            shares = frame.group_by(weekday=DAY.dt.weekday()).agg(share=pl.mean(name), days=DAY.n_unique())
            # One holiday does not make a weekend, even if it is the only such day in a short table.
            days = shares.filter(pl.col("share") > WEEKEND_SHARE, (pl.col("days") > 1) | (name == "weekend"))["weekday"]
            if 0 < len(days) < 7:
                return tuple(sorted(days))
    return USUAL_WEEKEND


def shows_christmas(frame: pl.DataFrame, weekend: tuple[int, ...]) -> bool:
    """Whether the frame's calendar, or else its own holidays, include Christmas."""
    if "keeps_christmas" in frame.columns:
        return bool(frame["keeps_christmas"].any())
    on_weekend = is_weekend(DAY, weekend)
    # A table of working days marks every weekend, which says nothing of a 25 December that falls on one.
    marks_all_weekends = frame.filter(on_weekend)["holiday"].all()
    return keeps_christmas(holidays_in(frame.filter(~on_weekend) if marks_all_weekends else frame), weekend)
