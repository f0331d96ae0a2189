"""The `City` methods that say which stations will be empty or full."""

from dockcast.api.base import CityBase


class AvailabilityMethods(CityBase):
    pass
