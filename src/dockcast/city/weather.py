"""The city's weather: every file merged, by hour and by day."""

import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, midnight, moment_at, readings, zoned
from dockcast.read.weather import CONDITIONS, MEASURES

VALUES = (*MEASURES, "precipitation_before", "condition")
HOURS_FOR_A_DAY = 18
SCHEMA = pl.Schema(
    {"time": pl.Int64, "span": pl.String, "source": pl.String}
    | dict.fromkeys(MEASURES, pl.Float64)
    | {"condition": pl.String, "issued": pl.Int64, "unsure": pl.Boolean}
)
SINCE_FORMAT_1 = pl.Schema({"issued": pl.Int64, "issued_on_local_clock": pl.Boolean, "element": pl.String})


def hourly_or_daily(rows: pl.DataFrame, timezone: str) -> pl.DataFrame:
    """Add `slot`, the start of the row's hour or day on the city's clock."""
    local = zoned(rows["time"], timezone)
    # A date that came as midnight UTC names that date, also west of Greenwich.
    is_a_date = rows["time"] % DAY == 0
    noon = (
        (rows["time"] + 12 * HOUR)
        .cast(pl.Datetime("us"))
        .dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    )
    day = noon.zip_with(is_a_date, local).dt.truncate("1d")
    return rows.with_columns(slot=day.zip_with(rows["daily"], local.dt.truncate("1h")).dt.epoch("us"))


def worst_condition() -> pl.Expr:
    return pl.col("condition").cast(pl.Enum(CONDITIONS)).max().cast(pl.String)


def weather_rows(city: Snapshot) -> pl.DataFrame:
    """Every weather file's rows, the most trusted first: observed, then the latest issue, then the newest file.

    Each row has its `source`, its `row` there and its `slot`. `again` marks one that its own file has given already.
    """
    pieces = [
        city.all_rows(source).with_row_index("row").with_columns(source=pl.lit(source.id))
        for source in city.catalog.of_kind("weather")
    ]
    rows = pl.concat([SINCE_FORMAT_1.to_frame(), *pieces], how="diagonal_relaxed")
    if len(local := (rows["issued_on_local_clock"] & rows["issued"].is_not_null()).fill_null(False).arg_true()):
        instants = readings(rows["issued"].gather(local).to_numpy(), city.timezone)[1]
        rows = rows.with_columns(rows["issued"].scatter(local, instants))
    # What a forecast says of the days before its issue is the past, as its service last saw it.
    issue_day = zoned(rows["issued"], city.timezone).dt.truncate("1d").dt.epoch("us")
    return (
        hourly_or_daily(rows, city.timezone)
        .with_columns(pl.col("forecast") & (pl.col("slot") >= issue_day).fill_null(True))
        .with_columns(again=~pl.struct("source", "time", "daily", "issued", "element", "skipped").is_first_distinct())
        .sort(
            "forecast",
            pl.when("forecast").then("issued"),
            descending=[False, True],
            nulls_last=True,
            maintain_order=True,
        )
    )


def unused_weather(city: Snapshot) -> pl.DataFrame:
    """The rows of `weather_rows` that give no value to the city's weather.

    They are in an hour that the clocks `skipped`, or come after a more trusted row, from which one that `differs` does.
    An observation that follows a forecast is no conflict: nobody expects the two to agree.
    """
    rows = weather_rows(city).with_columns(version=pl.struct("source", "issued").rank("dense"))
    slot, version = ["slot", "daily", "skipped"], pl.col("version")
    gives = (
        pl.col(name).is_not_null() & (version == version.filter(pl.col(name).is_not_null()).first().over(slot))
        for name in VALUES
    )
    is_used = ~pl.col("again") & ~pl.col("skipped") & (pl.any_horizontal(gives) | pl.struct(slot).is_first_distinct())
    differs = (pl.col(name) != pl.col(name).drop_nulls().first().over(*slot, "forecast") for name in VALUES)
    return rows.with_columns(differs=pl.any_horizontal(differs) & ~pl.col("skipped")).filter(~is_used)


def weather_table(city: Snapshot, known_at: int | None = None, later_observations: bool = False) -> pl.DataFrame:
    """A row for each hour and each day that some file covers.

    Observed values beat forecast ones, and a later forecast beats an earlier one.

    Args:
        city: The city.
        known_at: An instant, in microseconds since 1970. Only what was known before it is given: observations of
            hours and days that had ended, and forecasts that had been issued. A forecast whose time of issue is
            unknown counts as known.
        later_observations: Keep all observations, and hold only forecasts to `known_at`.

    Returns:
        The columns of `SCHEMA`. `issued` is null for observations, and where no file says.
    """
    if not city.catalog.of_kind("weather"):
        return _with_zone(SCHEMA.to_frame(), city.timezone)
    rows = weather_rows(city).filter(~pl.col("skipped"), ~pl.col("again"))
    if known_at is not None:
        rows = _known(rows, known_at, city.timezone, later_observations)
    rain = pl.col("precipitation", "precipitation_before")
    by_file = rows.group_by("slot", "daily", "source", "forecast", "issued", maintain_order=True).agg(
        pl.col("temperature", "cloud_cover", "humidity", "wind_speed").mean(),
        pl.min("temperature_min"),
        pl.max("temperature_max"),
        pl.when(rain.count() > 0).then(rain.sum()),
        worst_condition(),
        pl.col("alone").any(),
    )
    merged = by_file.group_by("slot", "daily").agg(
        pl.col(*VALUES).drop_nulls().first(), pl.first("forecast", "issued", "alone")
    )
    earlier = merged.select("daily", slot=pl.col("slot") - HOUR, fell="precipitation_before")
    table = merged.join(earlier, ["slot", "daily"], how="left").with_columns(
        time="slot",
        span=pl.when("daily").then(pl.lit("day")).otherwise(pl.lit("hour")),
        source=pl.when("forecast").then(pl.lit("forecast")).otherwise(pl.lit("observed")),
        precipitation=pl.coalesce("precipitation", "fell"),
        issued=pl.when("forecast").then("issued"),
        unsure="alone",
    )
    return _with_zone(table.select(SCHEMA.names()).sort("time", "span"), city.timezone)


def _known(rows: pl.DataFrame, instant: int, timezone: str, later_observations: bool) -> pl.DataFrame:
    today = midnight(moment_at(instant, timezone).date(), timezone)
    has_ended = pl.when("daily").then(pl.col("slot") < today).otherwise(pl.col("slot") + HOUR <= instant)
    was_issued = (pl.col("issued") < instant).fill_null(True)
    return rows.filter(pl.when("forecast").then(was_issued).otherwise(has_ended | later_observations))


def _with_zone(table: pl.DataFrame, timezone: str) -> pl.DataFrame:
    return table.with_columns(zoned(table[name], timezone).alias(name) for name in ("time", "issued"))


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
