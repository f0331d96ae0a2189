"""The `City` methods that say where docks, bikes and vans pay."""

from dockcast.api.base import CityBase


class InvestingMethods(CityBase):
    pass
