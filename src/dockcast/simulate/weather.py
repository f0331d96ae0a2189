"""Simulated hourly weather for a temperate city."""

import numpy as np
import polars as pl


def _drift(length: int, memory: float, random: np.random.Generator) -> np.ndarray:
    """Noise of unit variance that forgets over `memory` steps."""
    kernel = np.exp(-np.arange(int(6 * memory)) / memory)
    return np.convolve(random.normal(size=length + len(kernel) - 1), kernel / np.linalg.norm(kernel), "valid")


def simulated_weather(hours: pl.Series, random: np.random.Generator) -> pl.DataFrame:
    season = -np.cos(2 * np.pi * (hours.dt.ordinal_day().to_numpy() - 20) / 365)
    afternoon = np.cos(2 * np.pi * (hours.dt.hour().to_numpy() - 15.0) / 24)
    front = _drift(len(hours), 30, random)
    cloud = np.clip(52 + 48 * front, 0, 100)
    rain = np.maximum(front + 0.6 * _drift(len(hours), 3, random) - 1.35, 0) * 2
    temperature = 11 + 7 * season + afternoon * (4.5 - 0.035 * cloud) + 2.5 * _drift(len(hours), 70, random)
    weather = pl.DataFrame({"time": hours, "temperature": temperature, "precipitation": rain, "cloud_cover": cloud})
    return weather.with_columns(pl.exclude("time").round(1))


def spread_over_hours(days: pl.DataFrame, hours: pl.Series, random: np.random.Generator) -> pl.DataFrame:
    """Hourly weather that agrees with real daily weather. A day's rain falls in one spell of six hours."""
    days = days.with_columns(spell=random.integers(0, 19, days.height))
    rows = (
        hours.to_frame("time")
        .with_columns(date=pl.col("time").dt.date())
        .join(days, "date", how="left", maintain_order="left")
    )
    hour = pl.col("time").dt.hour()
    swing = (pl.col("temperature_max") - pl.col("temperature_min")) / 2 * (2 * np.pi * (hour - 15) / 24).cos()
    return rows.select(
        "time",
        temperature=pl.col("temperature") + swing,
        precipitation=pl.col("precipitation") / 6 * (hour - pl.col("spell")).is_between(0, 5),
        cloud_cover="cloud_cover",
    ).fill_null(strategy="mean")
