"""The `City` methods that measure past service."""

from dockcast.api.base import CityBase


class ServiceMethods(CityBase):
    pass
