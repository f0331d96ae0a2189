"""The constants of the model of availability.

They were chosen for the Brier score over the two weeks before the first test day in Oslo, Boston and Bay Wheels, and
over three days in New York. One set serves all four.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class HabitSettings:
    """How status becomes what is usual at a station.

    Attributes:
        days: How many are read.
        half_life: In days, of the lasting habits.
        recent_half_life: In days, of the recent ones.
        smoothing_hours: Another time of day weighs 1/e as much when it is this far off.
        other_kind: The weight of days off in a working day's lasting habits, and the reverse.
        recent_other_kind: The same in the recent ones, which have fewer days to draw on.
        prior_bikes: The bikes that a rate's gamma prior weighs as.
        uninformed_rate: Pickups an hour, and as many returns, where nothing is known.
    """

    days: int = 90
    half_life: float = 25.0
    recent_half_life: float = 3.0
    smoothing_hours: float = 0.8
    other_kind: float = 0.08
    recent_other_kind: float = 0.5
    prior_bikes: float = 5.0
    uninformed_rate: float = 1.0


@dataclass(frozen=True)
class RateSettings:
    """The queue's rates: the forecaster's and the habits', scaled by how busy it has lately been.

    Attributes:
        habit_weight: The habits' share of the blend, at a station with a long history of status.
        habit_days: The days of status at which they have half of that share.
        half_lives: In hours, of the short, medium and long memories of observed over expected steps.
        system_powers: The power to which each memory's ratio for the whole system scales the rates.
        station_powers: The same for the station's own ratio, beyond the system's.
        system_prior: The bikes that the prior of the system's ratio weighs as.
        station_prior: The same for a station's or a district's.
    """

    habit_weight: float = 0.5
    habit_days: float = 1.0
    half_lives: tuple[float, float, float] = (1 / 3, 4 / 3, 10.0)
    system_powers: tuple[float, float, float] = (0.0, 0.35, 0.3)
    station_powers: tuple[float, float, float] = (0.0, 0.15, 0.25)
    system_prior: float = 10.0
    station_prior: float = 2.0


@dataclass(frozen=True)
class NeighbourSettings:
    """Which stations count as near, and how their failures go together.

    Attributes:
        next_door: How many are next door, and the metres at which one's weight falls to 1/e.
        district: The same for a district.
        dependence: Of failures within a walk. At 0 they are independent; at 1, all fail whenever the safest does.
            Chosen so that the mean chance is near the mean outcome, in all four cities.
    """

    next_door: tuple[int, float] = (6, 250.0)
    district: tuple[int, float] = (24, 900.0)
    dependence: float = 0.3


@dataclass(frozen=True)
class TrainingSettings:
    """The examples that the correction learns from.

    Attributes:
        days: The latest days that they come from.
        warm_up_days: The first days of a history give none, as their habits rest on too little. At most a third.
        cases: How many pairs of a station and an origin are drawn.
        horizons_a_case: How many horizons each is given.
        horizons: The minutes that are drawn, each with its weight.
        far_weight: How often a station far from empty and full is drawn, against a busy one that is either.
        fewest_rows: With fewer examples, the queue is left as it is.
    """

    days: int = 56
    warm_up_days: int = 3
    cases: int = 200_000
    horizons_a_case: int = 2
    horizons: tuple[tuple[int, float], ...] = (
        *((10, 1), (20, 1), (30, 3), (40, 1), (60, 3), (90, 2), (120, 3)),
        *((150, 2), (180, 3), (240, 1), (360, 0.7), (540, 0.5), (720, 0.5)),
    )
    far_weight: float = 0.05
    fewest_rows: int = 2_000


@dataclass(frozen=True)
class NetworkSettings:
    """The correction's neural network. Longer training fits the training days' accidents, and scores worse.

    Attributes:
        hidden: The widths of its layers.
        epochs: Passes over the examples.
        batch: Examples in a step.
        learning_rate: AdamW's, at its peak. It rises for `warm_up` of the steps, and then falls to zero.
        warm_up: That share.
        weight_decay: AdamW's.
        stock_weight: The weight in the loss of the stock between empty and full, against that of failing.
    """

    hidden: tuple[int, ...] = (64, 32)
    epochs: int = 2
    batch: int = 512
    learning_rate: float = 5e-3
    warm_up: float = 0.05
    weight_decay: float = 0.6
    stock_weight: float = 0.4


@dataclass(frozen=True)
class AvailabilitySettings:
    """All of them."""

    habits: HabitSettings = HabitSettings()
    rates: RateSettings = RateSettings()
    neighbours: NeighbourSettings = NeighbourSettings()
    training: TrainingSettings = TrainingSettings()
    network: NetworkSettings = NetworkSettings()
