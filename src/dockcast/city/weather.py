"""The city's weather: every file merged, by hour and by day."""

import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import HOUR, zoned
from dockcast.read.weather import CONDITIONS, MEASURES

VALUES = (*MEASURES, "precipitation_before", "condition")
HOURS_FOR_A_DAY = 18
SCHEMA = pl.Schema(
    {"time": pl.Int64, "span": pl.String, "source": pl.String}
    | dict.fromkeys(MEASURES, pl.Float64)
    | {"condition": pl.String, "unsure": pl.Boolean}
)


def hourly_or_daily(rows: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """Add `slot`, the start of the row's hour or day on the city's clock."""
    local = zoned(rows["time"], timezone)
    # A date that came as midnight UTC names that date, also west of Greenwich.
    day = local.dt.offset_by("12h").zip_with(rows["time"] % (24 * HOUR) == 0, local).dt.truncate("1d")
    return rows.with_columns(slot=day.zip_with(rows["daily"], local.dt.truncate("1h")).dt.epoch("us"))


def worst_condition() -> pl.Expr:
    return pl.col("condition").cast(pl.Enum(CONDITIONS)).max().cast(pl.String)


def weather_table(city: Snapshot) -> pl.DataFrame:
    """A row for each hour and each day that some file covers. Observed values beat forecast ones."""
    sources = city.catalog.of_kind("weather")
    if not sources:
        return SCHEMA.to_frame().with_columns(time=zoned(pl.Series([]), city.timezone))
    pieces = [city.kept(source, city.all_rows(source)).with_columns(rank=rank) for rank, source in enumerate(sources)]
    rain = pl.col("precipitation", "precipitation_before")
    by_file = (
        hourly_or_daily(pl.concat(pieces), city.timezone)
        .group_by("slot", "daily", "rank", "forecast")
        .agg(
            pl.col("temperature", "cloud_cover", "humidity", "wind_speed").mean(),
            pl.min("temperature_min"),
            pl.max("temperature_max"),
            pl.when(rain.count() > 0).then(rain.sum()),
            worst_condition(),
            pl.col("alone").any(),
        )
        .sort("forecast", "rank")
    )
    merged = by_file.group_by("slot", "daily").agg(pl.col(*VALUES).drop_nulls().first(), pl.first("forecast", "alone"))
    earlier = merged.select("daily", slot=pl.col("slot") - HOUR, fell="precipitation_before")
    table = merged.join(earlier, ["slot", "daily"], how="left").with_columns(
        time="slot",
        span=pl.when("daily").then(pl.lit("day")).otherwise(pl.lit("hour")),
        source=pl.when("forecast").then(pl.lit("forecast")).otherwise(pl.lit("observed")),
        precipitation=pl.coalesce("precipitation", "fell"),
        unsure="alone",
    )
    table = table.select(SCHEMA.names()).sort("time", "span")
    return table.with_columns(zoned(table["time"], city.timezone))


def daily_weather(weather: pl.DataFrame) -> pl.DataFrame:
    """A row for each date, from daily rows or else from enough of the day's hours."""
    dated = weather.with_columns(date=pl.col("time").dt.date())

    def enough(name: str, summary: pl.Expr) -> pl.Expr:
        return pl.when(pl.col(name).count() >= pl.min_horizontal(HOURS_FOR_A_DAY, pl.col("usual").first() * 0.75)).then(
            summary
        )

    hours = dated.filter(span="hour").with_columns(usual=pl.len().over("date")).with_columns(pl.col("usual").median())
    from_hours = hours.group_by("date").agg(
        *(enough(name, pl.mean(name)) for name in ("temperature", "cloud_cover", "humidity", "wind_speed")),
        enough("precipitation", pl.sum("precipitation")),
        worst_condition(),
        pl.min("source"),
        temperature_min=enough("temperature", pl.min("temperature")),
        temperature_max=enough("temperature", pl.max("temperature")),
    )
    both = pl.concat([dated.filter(span="day").select(from_hours.columns), from_hours])
    days = both.sort("source", descending=True, maintain_order=True).group_by("date").agg(pl.all().drop_nulls().first())
    return days.with_columns(
        pl.col("temperature").fill_null((pl.col("temperature_min") + pl.col("temperature_max")) / 2)
    ).sort("date")


def hourly_weather(weather: pl.DataFrame, hours: pl.Series) -> pl.DataFrame:
    """Weather for each of `hours`: its own where there is any, and otherwise its day's."""
    names = ["temperature", "precipitation", "cloud_cover", "humidity", "wind_speed", "condition", "source"]
    own = weather.filter(~pl.col("unsure"), span="hour").select("time", *names)
    days = daily_weather(weather).select("date", *names).with_columns(pl.col("precipitation") / 24)
    rows = hours.to_frame("time").join(own, "time", how="left", maintain_order="left")
    rows = rows.with_columns(date=pl.col("time").dt.date()).join(
        days, "date", how="left", suffix="_day", maintain_order="left"
    )
    return rows.select("time", *(pl.coalesce(name, f"{name}_day") for name in names))
