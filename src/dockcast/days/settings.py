"""The settings of the day classifiers. A model file holds all of them, so a change here moves no saved model."""

from dataclasses import dataclass, field
from math import inf

from dockcast.core.errors import require_between, require_choice


@dataclass(frozen=True)
class FeatureSettings:
    """How a day is compared with earlier days.

    The values are round numbers, designed on London's hourly totals and on the simulator. A *prior* is a number of
    imaginary trips, added so that a quiet hour or station does not give a wild ratio.

    Attributes:
        memory_days: How many earlier days make up what is usual.
        fading_days: Over how many days an earlier day's weight falls by a factor of e.
        rush_hours: From and to which hour the morning rush lasts.
        midday_hours: The hours that the rush is compared with.
        rush_bandwidth: Days are similar if their log ratios of rush to midday are about this close.
        least_similarity: The weight of a wholly different day, for when no earlier day is similar.
        count_prior: The prior of a day, a part of a day or a station.
        hour_prior: The prior of one hour.
        window_hours: The lengths of the windows in which the worst and best hours are sought.
        window_prior: The prior of such a window.
        log_minutes_prior: The log duration of the `count_prior` imaginary rides: about 12 minutes.
        share_prior: The imaginary rides behind a share of long rides, round trips or casual riders. One is such.
        spread_floor: Added to a standard deviation before its logarithm is taken, or it divides.
        roughness_floor: Likewise for the mean change between hours.
        dispersion_floor: Likewise for an index of dispersion.
        station_floor: Likewise for a station's usual daily trips.
        metres_floor: Likewise for a distance.
        log_metres_prior: The log distance of one imaginary trip: about a kilometre.
        edges_sampled: A day with more station pairs is thinned evenly to between this and twice as many.
        recent_days: The days whose mean temperature, or median trips, a day is compared with.
        spell_half_lives: Days, for a short and a long spell of weather.
        season_half_life: Days, for the slow mean that tells spring from autumn.
    """

    memory_days: int = 28
    fading_days: float = 12.0
    rush_hours: tuple[int, int] = (6, 9)
    midday_hours: tuple[int, int] = (10, 16)
    rush_bandwidth: float = 0.5
    least_similarity: float = 1e-3
    count_prior: float = 2.0
    hour_prior: float = 5.0
    window_hours: tuple[int, ...] = (1, 3, 6)
    window_prior: float = 8.0
    log_minutes_prior: float = 2.5
    share_prior: float = 10.0
    spread_floor: float = 0.05
    roughness_floor: float = 0.02
    dispersion_floor: float = 0.1
    station_floor: float = 0.1
    metres_floor: float = 200.0
    log_metres_prior: float = 7.0
    edges_sampled: int = 30_000
    recent_days: int = 21
    spell_half_lives: tuple[float, float] = (1.0, 10.0)
    season_half_life: float = 40.0


@dataclass(frozen=True)
class HeadSettings:
    """One head of the default model: kernel ridge regression, averaged with extra trees.

    The values were chosen as those of `FeatureSettings` were.

    Attributes:
        scales: The groups of features that it sees, each with its scale after standardising. Smaller is held back more.
        trees_ignore: Groups that only the regression sees.
        clip: Standardised features are kept within this many deviations.
        gamma: Of the kernel's Gaussian term, as in scikit-learn's `rbf_kernel`.
        linear_weight: Of its linear term.
        ridge: The regression's penalty.
        trees: How many extra trees.
        leaf_days: The fewest days in a leaf.
        split_share: The share of the features that each split tries.
        trees_weight: The trees' share of the average.
        probability_floor: Added to each probability before it is calibrated.
    """

    scales: dict[str, float]
    trees_ignore: tuple[str, ...]
    clip: float = 4.0
    gamma: float = 0.1
    linear_weight: float = 0.03
    ridge: float = 1.0
    trees: int = 60
    leaf_days: int = 2
    split_share: float = 0.3
    trees_weight: float = 0.25
    probability_floor: float = 1e-3


def _weather_head() -> HeadSettings:
    scales = {"shortfall": 0.25, "temperatures": 0.35, "spells": 0.15, "season": 0.2}
    return HeadSettings(scales | {"graph": 0.12, "zones": 0.04, "rhythm": 0.04}, trees_ignore=("zones", "rhythm"))


def _day_type_head() -> HeadSettings:
    return HeadSettings({"rhythm": 0.35, "graph": 0.25, "zones": 0.1}, trees_ignore=("zones",))


@dataclass(frozen=True)
class Training:
    """Settings of the day classifiers. `City.fit_days` and `City.compare_days` take them by name.

    Attributes:
        epochs: A network's passes over the days. The paper's.
        batch_size: The days in each of a network's steps.
        zones: How many. By default the paper's 32, or fewer for a small system.
        separate_heads: Give a network one head for the weather and one for the day type.
        device: A network's: `cpu` or `cuda`. By default CUDA if it is present.
        seed: The seed of all that is random.
        feature_settings: What the default model and the flat baselines see.
        weather_head: The default model's head for the weather.
        day_type_head: Its head for the day type.

    >>> Training(epochs=100, feature_settings=FeatureSettings(memory_days=14)).feature_settings.memory_days
    14
    """

    epochs: int = 500
    batch_size: int = 32
    zones: int | None = None
    separate_heads: bool = False
    device: str | None = None
    seed: int = 0
    feature_settings: FeatureSettings = field(default_factory=FeatureSettings)
    weather_head: HeadSettings = field(default_factory=_weather_head)
    day_type_head: HeadSettings = field(default_factory=_day_type_head)

    def __post_init__(self) -> None:
        require_between(self.epochs, 1, inf, "`epochs=`")
        require_between(self.batch_size, 1, inf, "`batch_size=`")
        require_choice(self.device or "cpu", ("cpu", "cuda"), "device")
