"""Drawing the correction's examples, each from the profiles as they stood before its day."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dockcast.forecast.correction import Examples
from dockcast.forecast.days import Day
from dockcast.forecast.features import station_features
from dockcast.forecast.profiles import Comparison, Profiles, Recorded
from dockcast.forecast.settings import CorrectionSettings

LONG_LEAD_EVERY = 3  # days; features cost the same however few rows are drawn


@dataclass
class Sampler:
    """Draws forecasts from midnight, from earlier in the same day, and from days or weeks before.

    Attributes:
        settings: How many of each.
        days: The positions of the days to draw on, among all that are learnt.
        random: The source of the draws.
    """

    settings: CorrectionSettings
    days: Sequence[int]
    random: np.random.Generator

    @classmethod
    def of(cls, has_data: Sequence[bool], settings: CorrectionSettings, seed: int) -> "Sampler":
        """For days of which some have no data."""
        days = np.flatnonzero(has_data).tolist()
        warm_up = max(min(settings.warm_up_days, len(days) // 3), 1)
        return cls(settings, days[warm_up:][-settings.training_days :], np.random.default_rng(seed))

    def same_day(self, profiles: Profiles, recorded: Recorded, comparison: Comparison) -> Examples:
        """Examples from the day after the last one learnt. Each hour has an origin of its own."""
        settings, hours = self.settings, recorded.day.since_1970
        hours_ahead = self.random.geometric(1 / settings.same_day_lead, len(hours)) - 1
        from_midnight = self.random.random(len(hours)) >= settings.same_day_share
        origins = np.where(from_midnight, hours[0], np.maximum(hours - hours_ahead, hours[0]))
        rows = (1 - settings.long_lead_share) * settings.training_rows / len(self.days)
        return self._draw(profiles, recorded, comparison, origins, rows)

    def later_day(self, position: int) -> int | None:
        """Now and then, the position of a later day to draw on. Its lead is log-uniform."""
        rank = self.days.index(position)
        later = rank + int(self.settings.longest_lead ** self.random.random())
        return self.days[min(later, len(self.days) - 1)] if rank % LONG_LEAD_EVERY == 0 else None

    def long_lead(self, profiles: Profiles, origin: Day, recorded: Recorded) -> Examples:
        """Examples from a later day, forecast from the start of `origin`."""
        rows = self.settings.long_lead_share * self.settings.training_rows * LONG_LEAD_EVERY / len(self.days)
        origins = np.full(len(recorded.day.hours), origin.since_1970[0])
        return self._draw(profiles, recorded, profiles.compare(recorded), origins, rows)

    def _draw(
        self, profiles: Profiles, recorded: Recorded, comparison: Comparison, origins: np.ndarray, rows: float
    ) -> Examples:
        """The correction is of shares, so the system's totals are the true ones."""
        day, expected = recorded.day, comparison.expected.ravel()
        weights = np.sqrt(expected)  # busy cells say more, so they are drawn more often
        cells = np.flatnonzero(self.random.random(len(weights), np.float32) * weights.sum() < rows * weights)
        features = station_features(
            profiles,
            day,
            np.nan_to_num(comparison.totals),
            profiles.shares(day, recorded.events),
            [*profiles.recent[-1:], comparison],
            origins,
            self.settings,
        )
        linear, context = [*features.lasting, *features.recent], list(features.context)
        return Examples(
            linear,
            context,
            features.matrix([*linear, *context], recorded.counts.shape, cells),
            comparison.observed.ravel()[cells],
            expected[cells],
            profiles.evidence(day).ravel()[cells],
        )
