import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dockcast import DockcastError
from dockcast.simulate.world import PURPOSES

SUMS = pl.sum("departures", "arrivals")


@pytest.fixture(scope="module")
def fortnight(model):
    return model.predict(hours=336)


def test_the_simulators_true_rates_are_recovered(fortnight, world, true_rates):
    table = fortnight.table()
    truth = true_rates(world, table)
    assert np.abs(table["departures"] - truth).sum() / truth.sum() < 0.17


def test_the_default_start_is_the_midnight_after_the_data(fortnight):
    assert fortnight.table()["time"][0].isoformat() == "2024-05-06T00:00:00+01:00"


def test_stations_add_up_to_zones(fortnight, town):
    by_zone = fortnight.table().join(town.zones(), "station").group_by("zone", "time").agg(SUMS)
    assert_frame_equal(by_zone, fortnight.table("zone").select(by_zone.columns), check_row_order=False, abs_tol=1e-3)


def test_zones_add_up_to_the_system(fortnight):
    sums = fortnight.table("zone").group_by("time").agg(SUMS).sort("time")
    assert_frame_equal(sums, fortnight.table("system").select(sums.columns), abs_tol=1e-3)


@pytest.mark.parametrize("level", ["station", "zone", "system"])
def test_quantiles_never_cross(fortnight, level):
    table = fortnight.table(level, (0.9, 0.025, 0.5)).select("arrivals_p2.5", "arrivals_p50", "arrivals_p90")
    assert (np.diff(table.to_numpy(), prepend=0) >= 0).all()


def test_rates_are_the_tables_means(fortnight):
    rates, table = fortnight.rates(), fortnight.table().filter(station="7")
    row = rates.stations["station"].index_of("7")
    np.testing.assert_allclose(
        [rates.pickups[row], rates.returns[row]], table["departures", "arrivals"].transpose(), atol=1e-5
    )


@pytest.mark.parametrize("level", ["station", "system"])
def test_types_of_rider_add_up_to_the_total(model, level):
    total = model.forecast("2024-04-20", level=level).drop("^.*_(p..|variance)$")
    keys = total.columns[: total.get_column_index("departures")]
    parts = model.forecast("2024-04-20", level=level, by="rider").group_by(keys).agg(SUMS)
    assert_frame_equal(parts, total.select(parts.columns), check_row_order=False, abs_tol=1e-3)


@pytest.mark.parametrize(("start", "day"), [("2024-04-20", 110), ("2024-04-23", 113)])
def test_the_casual_share_is_the_simulators(model, world, start, day):
    rates = world.purpose_rates[24 * day - 1 : 24 * day + 23].sum(axis=0)
    table = model.forecast(start, level="system", by="rider")
    share = table.filter(rider="casual")["departures"].sum() / table["departures"].sum()
    assert share == pytest.approx(rates @ [purpose.casual for purpose in PURPOSES] / rates.sum(), abs=0.03)


def test_a_type_that_the_trips_lack_is_refused(variant, trips):
    with pytest.raises(DockcastError, match="has a rider"):
        variant(trips.drop("rider").tail(9_000)).forecast(by="rider")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "2023-06-01"}, "data starts on 2024-01-01"),
        ({"start": "2024-01-02"}, "Too little history"),
        ({"start": "soon"}, "Cannot read the time"),
        ({"hours": 400}, "between 1 and 337"),
        ({"by": "age"}, "rider, bike_type"),
        ({"model": 3}, "must be a fitted forecaster"),
    ],
)
def test_mistakes_are_named(town, options, message):
    with pytest.raises(DockcastError, match=message):
        town.forecast(**options)
