"""Forecasts for every station, and their backtests."""

from dockcast.forecast.fitted import FittedForecaster
from dockcast.forecast.history import Forecaster, History
from dockcast.forecast.origins import Moment
from dockcast.forecast.predict import CityForecast, Rates

__all__ = ["CityForecast", "FittedForecaster", "Forecaster", "History", "Moment", "Rates"]
