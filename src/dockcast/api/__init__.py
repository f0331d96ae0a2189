"""`City`: everything that dockcast does with a city folder, a module for each subject.

Each method imports only the libraries that it needs.
"""

from dockcast.api.availability import AvailabilityMethods
from dockcast.api.days import DayMethods
from dockcast.api.fetching import FetchingMethods
from dockcast.api.forecasting import ForecastingMethods
from dockcast.api.investing import InvestingMethods
from dockcast.api.planning import PlanningMethods
from dockcast.api.reporting import ReportingMethods
from dockcast.api.service import ServiceMethods


class City(
    FetchingMethods,
    ServiceMethods,
    DayMethods,
    AvailabilityMethods,
    ForecastingMethods,
    PlanningMethods,
    InvestingMethods,
    ReportingMethods,
):
    """A folder of tables that dockcast owns. Independent work goes to `executor`, if one is given."""
