"""The shapes of the JSON API, from which its OpenAPI description is made. Times have the city's offset."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt

Chance = Annotated[float | None, Field(ge=0, le=1, description="An hour ahead, if no van comes.")]
Coming = Annotated[str | None, Field(description="The van whose next stop this is.")]
Failure = Literal["empty", "full"]


class Shape(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Dated(Shape):
    as_of: datetime | None
    """The time of the status that this comes from."""
    stale: bool
    """Whether the feed has failed or stopped changing, so that this is only the last good view."""


class Health(Dated):
    status: Literal["ok", "stale", "starting"]
    now: datetime
    age_seconds: float | None
    problem: str | None
    """Why the view is stale."""
    version: str
    """Changes whenever any other answer does."""


class Station(Shape):
    station: str
    name: str
    latitude: float | None
    longitude: float | None
    capacity: int | None
    bikes: int | None
    docks: int | None
    """Those that are free and working."""
    is_renting: bool | None
    is_returning: bool | None
    state: Literal["ok", "empty", "full", "out-of-service", "unknown"]
    p_empty: Chance
    p_full: Chance


class Stations(Dated):
    stations: list[Station]


class Outlook(Shape):
    """A station's stock some minutes ahead, if no van comes. `bikes` is the mean."""

    minutes: int
    bikes: float
    bikes_p10: int
    bikes_p90: int
    p_empty: float
    p_full: float


class StationDetail(Station, Dated):
    van: Coming
    outlook: list[Outlook]


class Counts(Shape):
    stations: int
    empty: int
    full: int
    out_of_service: int
    unknown: int


class Risk(Shape):
    """A station that works now, and is more likely than not to have failed by `fails_at` if no van comes."""

    station: str
    name: str
    bikes: int
    docks: int | None
    fails_as: Failure
    fails_at: datetime
    van: Coming


class Outage(Shape):
    station: str
    name: str
    state: str
    minutes: float
    minutes_to_penalty: float | None
    """Zero once a penalty is running, and null if the rule sets none at this time."""
    van: Coming


class Service(Shape):
    """Today so far, summed over the stations."""

    served_share: float | None
    """Of the observed minutes in service, those with both a bike and a free dock."""
    minutes_empty: float
    minutes_full: float
    penalty: float | None
    currency: str | None


class Notice(Shape):
    code: str
    message: str
    stations: list[str]


class Summary(Dated):
    counts: Counts
    at_risk: list[Risk]
    """The soonest to fail, of `at_risk_count`."""
    at_risk_count: int | None
    """Null while there is no forecast."""
    rule: str | None
    outages: list[Outage]
    """Those nearest a penalty, of `outage_count`."""
    outage_count: int
    service: Service | None
    notices: list[Notice]


class Stop(Shape):
    station: str
    name: str
    latitude: float | None
    longitude: float | None
    bikes: int | None
    """At the station now."""
    docks: int | None
    arrives: datetime
    move: int
    """Positive to leave bikes, and negative to take them."""
    trips_saved: float
    directions: str | None


class Van(Shape):
    van: str
    colour: str
    load: int
    capacity: int
    on_duty: bool
    station: str | None
    """Where it last stopped."""
    sequence: int
    """The number of reports from its driver so far."""
    is_planning: bool
    """Whether its stops have yet to be planned afresh since the last report."""
    stops: list[Stop]


class Vans(Dated):
    vans: list[Van]


class StopReport(Shape):
    station: str
    outcome: Literal["done", "changed", "skipped"]
    move: StrictInt | None = None
    """The bikes left (positive) or taken (negative). By default, a stop that is done was as planned."""
    sequence: StrictInt | None = None
    """The van's, as last seen. With it, a report that is sent twice is refused the second time."""


class VanReport(Shape):
    load: StrictInt | None = None
    on_duty: StrictBool | None = None


class Refusal(Shape):
    detail: str
