"""Names that have moved to other modules."""

from dockcast.forecast.days import day_hours
from dockcast.forecast.fitted import forecast_city
from dockcast.forecast.notices import weather_note
from dockcast.forecast.origins import Moment, origin_of
from dockcast.forecast.result import CityForecast

__all__ = ["CityForecast", "Moment", "day_hours", "forecast_city", "origin_of", "weather_note"]
