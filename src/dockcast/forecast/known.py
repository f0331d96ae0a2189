"""Reading a city as it was known at an origin. Only here does the forecaster touch the city's files."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from dockcast.city.panel import Panel, build_panel, data_period
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_rows, weather_table
from dockcast.core.clock import DAY, HOUR
from dockcast.forecast.covariates import Covariates
from dockcast.forecast.history import History
from dockcast.forecast.model import StationModel
from dockcast.forecast.origins import MAX_HOURS, Origin

MARGIN = 4 * DAY  # past the last hour forecast, for features that look ahead
READ_AHEAD = 60 * DAY  # past an origin, where later ones are likely to follow


@dataclass(frozen=True)
class Known:
    """All that was known at an origin besides the counts. It is plain data, so it can be sent to a cluster.

    Attributes:
        origin: The instant at which the first hour to forecast starts.
        covariates: The calendar, weather and events.
        capacity: Each of the panel's stations' docks, as known then.
        stock: Their bikes, then their free docks. NaN unless status from the last day shows them renting.
        was_renting: Whether status showed that a few days before.
    """

    origin: int
    covariates: Covariates
    capacity: pl.Series
    stock: np.ndarray
    was_renting: np.ndarray

    @property
    def renting(self) -> np.ndarray:
        return ~np.isnan(self.stock[0])

    def history(self, panel: Panel) -> History:
        """The panel cut at the origin, with what was known then."""
        past = panel.before(self.origin)
        past.stations = past.stations.with_columns(self.capacity)
        return self.covariates.history(past)


class CityReader:
    """Keeps what it has read of one snapshot, so that a further origin costs little. That changes no answer."""

    def __init__(self, city: Snapshot) -> None:
        self.city = city
        self._panel: tuple[tuple[int, int], Panel] | None = None
        self._covariates: tuple[object, Covariates] | None = None

    @cached_property
    def period(self) -> tuple[int, int]:
        """The period of the city's data."""
        return data_period(self.city)

    def panel(self, first: int, last: int, ahead: int = 0) -> Panel:
        """Counts over at least this period, as far as the city has them. If they must be read, `ahead` more are."""
        kept = self._panel
        if kept is None or kept[0][0] > max(first, self.period[0]) or kept[0][1] < min(last, self.period[1]):
            kept = self._panel = (first, last + ahead), build_panel(self.city, (first, last + ahead))
        return kept[1]

    def training_history(self, origin: Origin, first: int, ahead: int = 0) -> History:
        """The counts from `first` to an origin, with the weather that was known then."""
        panel = self.panel(first, origin.instant, ahead).before(origin.instant)
        weather = weather_table(self.city, origin.instant if origin.asked_at is None else origin.asked_at)
        period = panel.start, panel.start + len(panel.hours) * HOUR + MARGIN
        return Covariates.of(self.city, period, weather).history(panel)

    def known(
        self, origin: Origin, model: StationModel, panel: Panel, *, observed_weather: bool = True, until: int = 0
    ) -> Known:
        """What was known at an origin.

        Args:
            origin: The origin.
            model: The model that will forecast. The covariates reach back over the days that correct it.
            panel: The counts that it will be given. The covariates cover them too.
            observed_weather: Whether later observations may stand in, where no forecast covers the day ahead.
            until: The end of the last hour that will be forecast from any origin, if known.
        """
        system = model.settings.system
        first = min(panel.start, model.data_end - (system.recent_days + system.features.anomaly_days + 2) * DAY)
        return Known(
            origin.instant,
            self._covariates_at(origin, first, until, observed_weather),
            self.city.stations_at(origin.instant - 1)["capacity"].extend_constant(None, 1),
            self._stock(origin.instant),
            ~np.isnan(self._stock(origin.instant - model.settings.new_station_days * DAY)[0]),
        )

    def _covariates_at(self, origin: Origin, first: int, until: int, observed_weather: bool) -> Covariates:
        """The weather is what had been observed or forecast by `origin.asked_at`."""
        known_at = origin.asked_at if origin.asked_at is not None or observed_weather else origin.instant
        issued = self._forecasts if known_at is None else self._forecasts.filter(pl.col("issued") < known_at)
        covering = issued.filter(pl.col("end") > origin.instant, pl.col("slot") < origin.instant + DAY)
        later_observations = known_at is None or (observed_weather and covering.is_empty())
        version = issued.height if later_observations else ("known at", known_at)
        last, kept = origin.instant + MAX_HOURS * HOUR + MARGIN, self._covariates
        if kept is None or kept[0] != version or kept[1].start > first or kept[1].end < last:
            weather = weather_table(self.city, known_at, later_observations=later_observations)
            period = first, max(last + READ_AHEAD * later_observations, until + MARGIN)
            withholds = issued.height < self._forecasts.height
            kept = self._covariates = version, Covariates.of(self.city, period, weather, withholds)
        return kept[1]

    @cached_property
    def _forecasts(self) -> pl.DataFrame:
        """The span of each row of weather forecast, and when it was issued: long ago, if unknown."""
        if not self.city.catalog.of_kind("weather"):
            return pl.Schema(dict.fromkeys(["slot", "end", "issued"], pl.Int64)).to_frame()
        rows = weather_rows(self.city).filter("forecast")
        end = pl.col("slot") + pl.when("daily").then(DAY).otherwise(HOUR)
        return rows.select("slot", end=end, issued=pl.col("issued").fill_null(0))

    @cached_property
    def _status_period(self) -> tuple[int, int] | None:
        return self.city.status_period()

    def _stock(self, instant: int) -> np.ndarray:
        stock, period = np.full((2, self.city.stations.height + 1), np.nan, np.float32), self._status_period
        if period and period[0] < instant <= period[1] + DAY:
            latest = self.city.status_at(instant - 1).filter(pl.col("time") >= instant - DAY, "renting")
            docks = pl.when("returning").then("docks").otherwise(0)
            stock[:, latest["station"].to_numpy()] = latest.select("bikes", docks).to_numpy().T
        return stock
