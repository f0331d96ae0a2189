"""The constants of trips from status."""

from dataclasses import dataclass


@dataclass(frozen=True)
class EstimateSettings:
    """Chosen on three simulated cities and on Boston from November 2020 to March 2021, polled every 5 to 60 minutes.

    Each was varied in turn, for totals near the recorded ones and the least error by station and hour.

    Attributes:
        companion_chance: The chance that a rider has one more companion, who takes or leaves a bike at the same time.
        linked_per_hour: The pairs hidden because one rider made both, as on a round trip, for each bike seen and
            each hour between polls.
        share_hours: The hours over which a station's usual share of the system is taken.
        prior_bikes: The bikes that this share weighs as, against those seen in the station's last two hours.
        last_hour_weight: The weight of the hour before, against the hour itself.
        least_open_share: The least share of an hour that a station is taken to have had a bike, or a dock.
        van_visits_per_hour: How often a van is expected at a station, to take bikes or else to leave them.
        van_load: The mean number of bikes that a van takes or leaves.
        rate_shape: The gamma shape of the riders' true rate around its estimate. Less means less sure.
        capped_growth: How fast the riders' true mean step outgrows the mean of steps capped at `LARGE_STEP`.
    """

    companion_chance: float = 0.05
    linked_per_hour: float = 0.08
    share_hours: int = 24
    prior_bikes: float = 12.0
    last_hour_weight: float = 0.5
    least_open_share: float = 0.2
    van_visits_per_hour: float = 0.01
    van_load: float = 6.0
    rate_shape: float = 4.0
    capped_growth: float = 0.4
