from datetime import date, datetime
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from helpers import LONDON
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn.metrics import mean_poisson_deviance

from dockcast import City, DockcastError
from dockcast.forecast.distribution import central_coverage, fit_excess, quantiles_of
from dockcast.forecast.predict import forecast_city
from dockcast.simulate import World, write_files

ORIGIN = datetime(2024, 4, 23, 9, tzinfo=ZoneInfo("Europe/London"))


def true_rates(world, forecast):
    rates = world.departure_rates()
    return rates[world.hours.search_sorted(forecast["time"]).to_numpy(), forecast["station"].cast(int).to_numpy() - 1]


def city_of(town, folder, trips, *tables):
    city = City(folder)
    city.add(
        trips,
        town.table("stations"),
        *(town.table(table) if isinstance(table, str) else table for table in tables),
        **LONDON,
    )
    return city


@pytest.fixture(scope="module")
def fortnight(town):
    return forecast_city(town.snapshot(), None, 336)


def test_the_simulators_true_rates_are_recovered(fortnight, world):
    table = fortnight.table()
    truth = true_rates(world, table)
    assert np.abs(table["departures"] - truth).sum() / truth.sum() < 0.17
    assert set(table["weather"]) == {"forecast"} and table["time"][0].isoformat() == "2024-05-06T00:00:00+01:00"


def test_means_add_up_and_quantiles_are_ordered(fortnight, town):
    stations, zones, system = (fortnight.table(level, (0.9, 0.025, 0.5)) for level in ("station", "zone", "system"))
    sums = pl.sum("departures", "arrivals")
    by_zone = stations.join(town.zones(), "station").group_by("zone", "time").agg(sums)
    assert_frame_equal(by_zone, zones.select(by_zone.columns), check_row_order=False, abs_tol=1e-3)
    assert_frame_equal(
        zones.group_by("time").agg(sums).sort("time"), system.select("time", "departures", "arrivals"), abs_tol=1e-3
    )
    for table in (stations, zones, system):
        assert (np.diff(table.select("arrivals_p2.5", "arrivals_p50", "arrivals_p90").to_numpy(), prepend=0) >= 0).all()


def test_trips_from_the_origin_onwards_change_nothing(town, tmp_path):
    trips, earlier = town.table("trips"), pl.col("start_time") < ORIGIN
    changed = trips.with_columns(start_station=pl.when(earlier).then("start_station").otherwise(pl.lit("opens later")))
    forecasts = [
        city_of(town, tmp_path / str(n), rows, "weather").forecast(ORIGIN)
        for n, rows in enumerate((trips, trips.filter(earlier), changed))
    ]
    assert forecasts[0].equals(forecasts[1]) and forecasts[0].equals(forecasts[2])


def test_without_weather_or_fresh_data_it_says_so_and_widens(town, tmp_path):
    trips = town.table("trips")
    known, unknown, stale = (
        city.forecast("2024-05-01", level="system")
        for city in (
            town,
            city_of(town, tmp_path / "a", trips),
            city_of(town, tmp_path / "b", trips.filter(pl.col("start_time").dt.date() < date(2024, 3, 27))),
        )
    )
    assert [table["weather"][0] for table in (known, unknown)] == ["observed", "normal"]
    assert (known["data_age_hours"][0], stale["data_age_hours"][0]) == (0, 35 * 24 - 1)
    spreads = [
        (table["departures_variance"].sum() - table["departures"].sum()) / (table["departures"] ** 2).sum()
        for table in (known, unknown, stale)
    ]
    assert spreads[0] < min(spreads[1:])


def test_a_new_station_borrows_and_a_closed_one_is_left_out(town, tmp_path):
    def at(station):
        return (pl.col("start_station") == station) | (pl.col("end_station") == station)

    day = pl.col("start_time").dt.date()
    trips = town.table("trips").filter(~(at("4") & (day < date(2024, 5, 3))), ~(at("7") & (day > date(2024, 4, 20))))
    young, old = (
        city.forecast("2024-05-07").filter(pl.col("station").is_in(["4", "7"]))
        for city in (city_of(town, tmp_path / "a", trips, "weather"), town)
    )
    assert set(young["station"]) == {"4"}
    old = old.filter(station="4")
    assert young["departures"].sum() == pytest.approx(old["departures"].sum(), rel=0.4)
    excess = [
        (table["departures_variance"] - table["departures"]).sum() / (table["departures"] ** 2).sum()
        for table in (young, old)
    ]
    assert excess[0] > excess[1]


def test_counts_alone_with_a_silent_station_and_a_short_day(town, city):
    counts = town.table("counts")
    city.add(
        pl.concat(
            [
                counts,
                counts.filter(station="1").with_columns(
                    station=pl.lit("silent"), departures=pl.col("departures") * 0, arrivals=pl.col("arrivals") * 0
                ),
            ]
        ),
        **LONDON,
    )
    table = forecast_city(city.snapshot(), "2024-03-31", None).table("system")
    assert table.height == 23 and 11 <= table.sort("departures")["time"][-1].hour <= 16
    assert city.forecast("2024-04-02T08:20", hours=1).height == 20


def test_events_raise_their_stations_forecast(town, tmp_path):
    days = [date(2024, month, day) for month, day in ((2, 6), (2, 22), (3, 9), (3, 20), (4, 4), (4, 16), (4, 30))]
    events = pl.DataFrame(
        {
            "event": "Match",
            "station": "9",
            "start": [f"{day} 20:00" for day in days],
            "end": [f"{day} 21:00" for day in days],
        }
    )
    crowd = (
        (pl.col("station") == "9") & pl.col("time").dt.date().is_in(days) & pl.col("time").dt.hour().is_between(19, 21)
    )
    counts = town.table("counts").with_columns(pl.col("departures") + 25 * crowd)
    told, untold = (
        city_of(town, tmp_path / str(len(extra)), counts, *extra)
        .forecast("2024-04-30")
        .filter(crowd)["departures"]
        .sum()
        for extra in ([events], [])
    )
    assert told > 30 and told > 2.5 * untold


def test_status_history_recovers_the_demand_that_empty_stations_hide(tmp_path):
    shares = np.zeros((3, 2))
    for seed in range(3):  # one city's level is itself uncertain by about 5%
        world, files = World(stations=16, days=70, trips_per_day=900, seed=seed), tmp_path / f"files{seed}"
        world.station_table = world.station_table.with_columns(capacity=pl.lit(12))
        write_files(world, files, docks=True)
        city = City(tmp_path / f"city{seed}")
        city.add(files)
        informed = city.forecast(hours=168)
        city.remove(files / "status")
        for column, table in enumerate((informed, city.forecast(hours=168))):
            shares[seed, column] = table["departures"].sum() / true_rates(world, table).sum()
    assert shares[:, 0].mean() == pytest.approx(1, abs=0.07) and (shares[:, 1] < shares[:, 0] - 0.12).all()


class AlwaysOne:
    def fit(self, history):
        self.hours_seen = len(history.panel.hours)

    def predict(self, history, hours):
        assert len(history.panel.hours) == hours[0] >= self.hours_seen
        return np.ones((2, len(hours), history.panel.stations.height))


def test_backtest_scores_are_right_and_calibrated(town):
    result = town.backtest("2024-04-15", 14, models={"ones": AlwaysOne()})
    scores = {row["model"]: row for row in result.scores.filter(level="station", direction="departures").to_dicts()}
    counts = town.table("counts").select("station", "time", actual="departures")
    both = result.forecasts.join(counts, ["station", "time"]).join(
        counts.select("station", time=pl.col("time").dt.offset_by("1w"), week_ago="actual"), ["station", "time"]
    )
    assert both.height == scores["default"]["cells"] == 14 * 24 * 20
    assert scores["default"]["deviance"] == pytest.approx(
        mean_poisson_deviance(both["actual"], both["departures"].clip(0.01)), abs=1e-4
    )
    assert scores["last-week"]["mae"] == pytest.approx((both["actual"] - both["week_ago"]).abs().mean(), abs=1e-5)
    assert scores["ones"]["rmse"] == pytest.approx(((both["actual"] - 1) ** 2).mean() ** 0.5, abs=1e-5)
    assert (
        scores["default"]["deviance"] < scores["hour-of-week-mean"]["deviance"]
        and 0.77 < scores["default"]["coverage"] < 0.83
    )
    assert (
        result.by_horizon["hours_ahead"].max() == 24
        and result.by_station["station"].n_unique() == 20
        and "observed" in str(result)
    )


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("2023-06-01", "data starts on 2024-01-01"),
        ("2024-01-02", "Too little history"),
        ("soon", "Cannot read the time"),
    ],
)
def test_bad_origins(town, start, message):
    with pytest.raises(DockcastError, match=message):
        town.forecast(start)


def test_the_count_distribution_is_scipys():
    random = np.random.default_rng(0)
    mean = np.exp(random.uniform(-5, 6, 20_000))
    variance = 1.3 * mean + 0.1 * mean**2
    truth = stats.nbinom(mean**2 / (variance - mean), mean / variance)
    np.testing.assert_array_equal(quantiles_of(mean, variance, (0.05, 0.5, 0.99)), truth.ppf([[0.05], [0.5], [0.99]]))
    counts = truth.rvs(random_state=random)
    assert central_coverage(counts, mean, variance).mean() == pytest.approx(0.8, abs=0.01)
    assert fit_excess(counts, mean, np.stack([mean, mean**2])) == pytest.approx([0.3, 0.1], rel=0.15)
