"""Forecasts for every station, and their backtests."""

from dockcast.forecast.history import Forecaster, History

__all__ = ["Forecaster", "History"]
