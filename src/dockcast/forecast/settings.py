"""The forecaster's settings. They are saved with a model, so retuning them leaves its answers as they were.

Unless a setting says otherwise, it was chosen by Poisson deviance on four weeks each of London, Pittsburgh, the Bay
Area and Wrocław that end before their benchmarks begin. A *prior* is a number of trips added to both sides of a ratio
of observed to expected trips, which shrinks the ratio towards 1 while it rests on few.
"""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from typing import Any, Literal

from dockcast.core.errors import require_between
from dockcast.demand.additive import AdditiveSettings
from dockcast.demand.features import FeatureSettings
from dockcast.demand.learners import POISSON_TREES, TreeSettings
from dockcast.demand.priors import HolidayPriors


class _Checked:
    """Refuses negative numbers, and half-lives of zero."""

    def __post_init__(self: Any) -> None:
        for setting in fields(self):
            if isinstance(value := getattr(self, setting.name), int | float):
                require_between(value, 0.01 if "half_life" in setting.name else 0, float("inf"), f"`{setting.name}=`")


@dataclass(frozen=True)
class Tally(_Checked):
    """A running comparison of a station's observed trips with those that its profile expected.

    Attributes:
        days: Which earlier days count: `all`, those of the same `kind` (working or off), or the same `weekday`.
        by_hour: Whether each clock hour is kept apart.
        half_life: In days.
        prior: In trips.
    """

    days: Literal["all", "kind", "weekday"]
    by_hour: bool
    half_life: float
    prior: float


def _usual_tallies() -> dict[str, Tally]:
    return {
        "yesterday": Tally("all", by_hour=False, half_life=0.5, prior=4),
        "last_days": Tally("all", by_hour=False, half_life=3, prior=8),
        "last_weeks": Tally("all", by_hour=False, half_life=12, prior=12),
        "same_kind": Tally("kind", by_hour=False, half_life=10, prior=10),
        "same_weekday": Tally("weekday", by_hour=False, half_life=50, prior=12),
        "hour_yesterday": Tally("all", by_hour=True, half_life=0.5, prior=4),
        "hour_same_kind": Tally("kind", by_hour=True, half_life=6, prior=4),
        "hour_same_weekday": Tally("weekday", by_hour=True, half_life=70, prior=6),
    }


@dataclass(frozen=True)
class ProfileSettings(_Checked):
    """How stations' shares of the system's trips are learnt.

    Attributes:
        half_life: Of the long-run shares, and of their response to a busy system, in days.
        neighbours: How many nearest stations a station leans on.
        peers: How many stations with the most similar week it leans on; at most a fifth of all.
        peers_every: Days between choices of peers. They are chosen more often while the history is shorter than this.
        area_prior: For the neighbours' overall share, against an even one.
        station_prior: For the station's overall share, against its neighbours'.
        area_hour_prior: For the neighbours' pattern by hour, direction and kind of day.
        kind_prior: For the station's share by direction and kind of day.
        near_hours_prior: For its share over three adjacent hours.
        hour_prior: For its share at the hour itself.
        event_prior: For the effect of events.
        closed_after: Trips expected since a station's last one, from which its days are a closure and teach nothing.
        silence_halves_share: Trips expected since its last one, at which its share is halved.
        idle_silence: The silence assumed of a station that has long been renting, and has never had a trip.
        usual_totals_half_life: Of the system's usual trips at an hour, in days.
        busyness_prior: For the system's trips against those usual at the hour.
        volatility_half_life: Of a station's squared errors, in days.
        least_served: The smallest share of demand taken to be served when totals are scaled up to trips wanted.
            A guard, not tuned.
        least_usable: The share of an hour taken as usable when a trip contradicts the status. A guard, not tuned.
        days_kept: Days of errors kept, on which zones' spread is measured.
        activity_days: Days of each station's trips kept, to judge whether it is in service.
        tallies: By name. The features use the usual names, and any further ones.
    """

    half_life: float = 70
    neighbours: int = 8
    peers: int = 30
    peers_every: int = 28
    area_prior: float = 5
    station_prior: float = 2
    area_hour_prior: float = 15
    kind_prior: float = 10
    near_hours_prior: float = 6
    hour_prior: float = 5
    event_prior: float = 10
    closed_after: float = 8
    silence_halves_share: float = 30
    idle_silence: float = 300
    usual_totals_half_life: float = 25
    busyness_prior: float = 10
    volatility_half_life: float = 30
    least_served: float = 0.25
    least_usable: float = 0.15
    days_kept: int = 14
    activity_days: int = 90
    tallies: dict[str, Tally] = field(default_factory=_usual_tallies)


def _usual_trees() -> dict[str, Any]:
    return {
        "objective": "poisson",
        "poisson_max_delta_step": 0.05,
        "learning_rate": 0.22,
        "num_leaves": 40,
        "max_bin": 31,
        "min_data_in_leaf": 200,
        "min_sum_hessian_in_leaf": 200,
        "lambda_l2": 300,
        "feature_fraction": 0.6,
        "bin_construct_sample_cnt": 30_000,
    }


@dataclass(frozen=True)
class CorrectionSettings(_Checked):
    """How the profiles' shares are corrected.

    Attributes:
        training_days: The latest days that training rows are drawn from.
        warm_up_days: First days that give no rows; at most a third of all.
        training_rows: About how many station-hours are drawn. More gain under 0.002, at a cost in time.
        same_day_share: The share of the hours drawn that are forecast from earlier in their day, not from midnight.
        same_day_lead: The mean of those forecasts' hours ahead.
        long_lead_share: The share of rows that are forecast from an earlier day.
        longest_lead: The most days ahead that those are.
        hour_half_lives: Over which the hours before the origin are summed, in hours.
        stock_fades_in: Hours ahead at which signs of an empty or full station have faded to 1/e.
        hours_prior: For a station's own trips in those hours, and for its volatility.
        pooled_prior: For anything summed over adjacent hours, neighbours or peers.
        elasticity_prior: For the response to a busy system.
        ridge: The penalty on the linear model's squared coefficients.
        sample_rows: The most rows that the linear model and the overdispersion are fitted on.
        largest_correction: The limit on the logarithm of a correction. A guard, not tuned.
        rounds: The number of trees.
        trees: LightGBM's parameters.
    """

    training_days: int = 60
    warm_up_days: int = 7
    training_rows: int = 400_000
    same_day_share: float = 0.4
    same_day_lead: float = 1.6
    long_lead_share: float = 0.12
    longest_lead: int = 49
    hour_half_lives: tuple[float, ...] = (1, 4, 12)
    stock_fades_in: float = 6
    hours_prior: float = 3
    pooled_prior: float = 15
    elasticity_prior: float = 8
    ridge: float = 100
    sample_rows: int = 80_000
    largest_correction: float = 3
    rounds: int = 25
    trees: dict[str, Any] = field(default_factory=_usual_trees)


@dataclass(frozen=True)
class Persistence(_Checked):
    """How a recent error in the system's total, beyond that of its level, carries into the forecast.

    Attributes:
        half_life: Over which the error is measured, in hours.
        prior_hours: Hours of average demand that shrink it.
        weight: The share of its logarithm that carries over.
        fades_in: Hours ahead at which that has fallen to 1/e.
        explains: The share of the regression's overdispersion that this removes, before it fades. Chosen for coverage.
    """

    half_life: float
    prior_hours: float
    weight: float
    fades_in: float
    explains: float = 0


@dataclass(frozen=True)
class SystemSettings(_Checked):
    """How the system's total is forecast. Tuned on 17 periods of four weeks, Boston's among them.

    Attributes:
        rounds: The number of trees.
        spread_rounds: The number in the two cross-validation fits on which the spread is measured.
        spread_days: The latest days that those fits use.
        weather_days: Days of a weather measure needed to learn from it. A guard, not tuned.
        recent_days: Days of errors that correct a forecast, and that define "usual" in an explanation.
        level_half_life: Of the errors that correct the level, in hours.
        level_prior_hours: Hours of average demand that shrink that correction.
        prior: Added to every comparison of observed and expected totals, for the sake of small systems.
        persistence: Shorter-lived errors.
        shape_half_life: Of the errors that correct the shape of the day, in hours.
        shape_weight: The share of their logarithm that carries over.
        late_arrivals: The share of rides that end in the hour after their start, before correction by the city's own.
        weather_error: The relative error of demand that each day ahead adds to a weather forecast. Assumed: the data
            at hand has no archived forecasts to measure it on.
        weather_error_days: The days ahead beyond which it grows no more.
        unseen_kind_error: The relative error on a kind of day that the history lacks. Assumed, from how weekends'
            hours differ from working days'.
        daily_drift: The standard deviation of the level's change in a day, which widens forecasts from old data.
        features: The features of hourly demand.
        additive: Its additive model.
        trees: Its trees.
        holidays: What is assumed of days that the history holds once or never.
    """

    rounds: int = 100
    spread_rounds: int = 40
    spread_days: int = 365
    weather_days: int = 7
    recent_days: int = 28
    level_half_life: float = 124
    level_prior_hours: float = 10
    prior: float = 10
    persistence: tuple[Persistence, ...] = (
        Persistence(half_life=21, prior_hours=1.4, weight=0.58, fades_in=96, explains=0.3),
        Persistence(half_life=3, prior_hours=0.7, weight=0.25, fades_in=6),
        Persistence(half_life=0.25, prior_hours=0.05, weight=0.75, fades_in=3.7, explains=0.5),
    )
    shape_half_life: float = 288
    shape_weight: float = 0.7
    late_arrivals: float = 0.25
    weather_error: float = 0.04
    weather_error_days: int = 10
    unseen_kind_error: float = 0.7
    daily_drift: float = 0.012
    features: FeatureSettings = field(default_factory=FeatureSettings)
    additive: AdditiveSettings = field(default_factory=partial(AdditiveSettings, weather_scale=0.03))
    trees: TreeSettings = field(default_factory=partial(replace, POISSON_TREES, learning_rate=0.1))
    holidays: HolidayPriors = field(default_factory=HolidayPriors)


@dataclass(frozen=True)
class OutageSettings(_Checked):
    """How the share of trips wanted that will be made is forecast. Chosen on Boston, before its benchmark begins.

    Attributes:
        half_life: Of a station's record of being empty or full, in days.
        prior_hours: Hours that shrink its record at a time of day towards its record over the whole day.
        fades_in: Hours ahead at which the weight of its state in the last hour has fallen to 1/e.
        stock_weight: The weight, against that record, of what its stock at the origin implies.
        stock_fades_in: Hours ahead at which that weight has fallen to 1/e.
        least_variance: Added to the variance of its net flow, for the quietest hours. Not tuned.
    """

    half_life: float = 14
    prior_hours: float = 6
    fades_in: float = 4
    stock_weight: float = 0.9
    stock_fades_in: float = 12
    least_variance: float = 0.3


@dataclass(frozen=True)
class TypeSettings(_Checked):
    """How a forecast is split by type of rider or bike. Set by judgement, and not tuned.

    Attributes:
        days: Of trips that the shares are taken from.
        half_life: Of those trips' weights, in days.
        prior: For each step from the system's share to a station's at an hour.
    """

    days: int = 56
    half_life: float = 21
    prior: float = 10


@dataclass(frozen=True)
class ForecastSettings(_Checked):
    """Everything that a forecaster's answers depend on, besides its data and its seed.

    Attributes:
        years: The most history that is read.
        fewest_days: Complete days needed to fit: one to learn from, and one to check on.
        fewest_trips: Trips needed to fit.
        new_station_days: A station that status shows renting, and did not this many days before, is taken as new.
        profile: Stations' shares.
        correction: Their correction.
        system: The system's total.
        outages: Trips made against trips wanted.
        types: Types of rider and bike.

    >>> ForecastSettings(profile=ProfileSettings(half_life=30)).profile.half_life
    30
    """

    years: float = 3
    fewest_days: int = 2
    fewest_trips: int = 50
    new_station_days: int = 3
    profile: ProfileSettings = field(default_factory=ProfileSettings)
    correction: CorrectionSettings = field(default_factory=CorrectionSettings)
    system: SystemSettings = field(default_factory=SystemSettings)
    outages: OutageSettings = field(default_factory=OutageSettings)
    types: TypeSettings = field(default_factory=TypeSettings)
