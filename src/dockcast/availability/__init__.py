"""Which stations will be empty or full: each one's distribution of stock, from 5 minutes to 12 hours ahead."""

from dockcast.availability.model import AvailabilityModel
from dockcast.availability.result import Availability

__all__ = ["Availability", "AvailabilityModel"]
