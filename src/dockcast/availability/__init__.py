"""Which stations will be empty or full: each one's distribution of stock, from 5 minutes to 12 hours ahead."""

from dockcast.availability.backtest import AvailabilityBacktest
from dockcast.availability.model import AvailabilityModel
from dockcast.availability.result import Availability
from dockcast.availability.settings import AvailabilitySettings

__all__ = ["Availability", "AvailabilityBacktest", "AvailabilityModel", "AvailabilitySettings"]
