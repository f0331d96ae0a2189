"""Weather that an analyst would not believe, for the city's place and the season."""

from collections.abc import Iterator

import polars as pl

from dockcast.city.catalog import Source
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_rows
from dockcast.core.clock import DAY, HOUR, zoned
from dockcast.core.notices import Notice
from dockcast.read.climate import Climate

# All set by judgement, beyond what any large city records, so that they point to a wrong unit, place or clock.
WINDIEST_MEAN = 11  # m/s; Wellington's is 7
WETTEST_MEAN = 40  # mm a day; Mumbai's July has 28
LEAST_ON_A_WET_DAY = 0.6  # mm, as the mean of the days with any
DAYS_TO_JUDGE = 7
WET_DAYS_TO_JUDGE = 20
WARMEST_HOURS = range(11, 19)
LEAST_DAILY_SWING = 2  # °C; with less, the warmest hour means nothing


def weather_notices(city: Snapshot) -> list[Notice]:
    """What is implausible in each of the city's weather files, with the likely cause and the remedy."""
    sources = city.catalog.of_kind("weather")
    if not sources:
        return []
    latitude = city.stations.select(pl.median("latitude")).item()
    climate = Climate.of_zone(city.timezone) if latitude is None else Climate((latitude,))
    rows = weather_rows(city).filter(~pl.col("skipped"), ~pl.col("again")).partition_by("source", as_dict=True)
    return [
        Notice("weather-implausible", f"{source.name}: {fault}")
        for source in sources
        if (source.id,) in rows
        for fault in _faults(source, rows[(source.id,)], climate, city.timezone)
    ]


def _faults(source: Source, rows: pl.DataFrame, climate: Climate, timezone: str) -> Iterator[str]:
    def remedy(quantity: str) -> str:
        unit = source.guesses.get(quantity)
        return f"It was read in {unit}. If that is wrong, add it again with `units={quantity}=UNIT`."

    rain = pl.coalesce("precipitation", "precipitation_before")
    versions = rows.group_by("daily", "issued", day=pl.col("slot") // DAY * DAY).agg(
        temperature=pl.mean_horizontal("temperature", "temperature_min", "temperature_max").mean(),
        wind=pl.mean("wind_speed"),
        rain=pl.when(rain.count() > 0).then(rain.sum()),
    )
    days = versions.group_by("day").agg(pl.mean("temperature", "wind", "rain")).sort("day")

    warmth = days.drop_nulls("temperature")
    odd = warmth.filter(~climate.allows(warmth["temperature"].to_numpy(), warmth["day"].to_numpy()))
    if odd.height > warmth.height / 2 or odd.height > max(4 * DAYS_TO_JUDGE, warmth.height / 10):
        example = odd[odd.height // 2]
        yield (
            f"on {odd.height:,} of {warmth.height:,} days its temperature does not fit this place and season, such as "
            f"{example['temperature'][0]:.0f} °C in {zoned(example['day'], 'UTC')[0]:%B}. Is it another place's? "
            + remedy("temperature")
        )
    wind, fell, wet, wet_days = days.select(
        pl.mean("wind", "rain"), wet=pl.col("rain").filter(pl.col("rain") > 0).mean(), days=(pl.col("rain") > 0).sum()
    ).row(0)
    if days["wind"].count() >= DAYS_TO_JUDGE and wind > WINDIEST_MEAN:
        yield f"its wind averages {wind:.0f} m/s, more than any city's. {remedy('wind_speed')}"
    if days["rain"].count() >= DAYS_TO_JUDGE and fell > WETTEST_MEAN:
        yield f"its rain averages {fell:.0f} mm a day, more than any city's. {remedy('precipitation')}"
    if wet_days >= WET_DAYS_TO_JUDGE and wet < LEAST_ON_A_WET_DAY:
        yield f"its wet days average only {wet:.2f} mm of rain. {remedy('precipitation')}"
    if (hour := _warmest_hour(rows, timezone)) is not None and hour not in WARMEST_HOURS:
        yield (
            f"its days are warmest at {hour:02}:00, so its times may be on another clock. "
            "If so, add it again with `clock=UTC`, or whichever zone they are in."
        )


def _warmest_hour(rows: pl.DataFrame, timezone: str) -> int | None:
    hours = rows.filter(~pl.col("daily")).drop_nulls("temperature")
    if hours["slot"].n_unique() * HOUR < 2 * DAYS_TO_JUDGE * DAY:
        return None
    means = hours.group_by(zoned(hours["slot"], timezone).dt.hour()).agg(pl.mean("temperature")).sort("temperature")
    return int(means["time"][-1]) if means["temperature"][-1] - means["temperature"][0] > LEAST_DAILY_SWING else None
