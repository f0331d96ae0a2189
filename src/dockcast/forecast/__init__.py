"""Forecasts for every station, and their backtests."""

from dockcast.forecast.fitted import FittedForecaster
from dockcast.forecast.history import Forecaster, History
from dockcast.forecast.origins import Moment
from dockcast.forecast.result import CityForecast, Rates
from dockcast.forecast.settings import ForecastSettings

__all__ = ["CityForecast", "FittedForecaster", "ForecastSettings", "Forecaster", "History", "Moment", "Rates"]
