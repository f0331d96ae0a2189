import csv
import re

import polars as pl
import pytest
from helpers import LONDON, TRIPS, copy_of
from pages import HOSTILE, STILL, idle_changes, spot_of, swipe

from dockcast import City
from dockcast.plan import Vans
from dockcast.simulate import World, write_files

NAMES = {"5": HOSTILE, "6": "=SUM(A1)", "7": "Twin", "8": "Twin", "9": "Éclair Walk", "10": "apple Yard"}


@pytest.fixture(scope="module")
def report(town, tmp_path_factory):
    """Stations 7 and 8 share a name and a spot, and 99 was never used."""
    city = copy_of(town, tmp_path_factory.mktemp("report"))
    city.remove("simulated-stations.csv")
    stations = town.table("stations").select("station", "name", "latitude", "longitude", "capacity")
    spot = pl.col("latitude", "longitude")
    stations = stations.with_columns(
        pl.when(station="8").then(spot.filter(station="7").first()).otherwise(spot),
        name=pl.col("station").replace_strict(NAMES, default=pl.col("name")),
    )
    unused = stations.head(1).with_columns(spot + 0.004, station=pl.lit("99"), name=pl.lit("Nowhere Green"))
    city.add(pl.concat([stations, unused]))
    return city.report(
        "2024-05-07",
        status=stations.select("station", bikes=pl.col("capacity") * (pl.int_range(pl.len()) % 2)),
        vans=Vans(2, shift_hours=1),
    )


@pytest.fixture(scope="module")
def address(report, tmp_path_factory):
    report.save(path := tmp_path_factory.mktemp("page") / "report.html")
    return path.as_uri()


def test_a_full_city_has_every_chart(report):
    assert set(report.charts) >= {"map", "forecast", "backtest", "errors", "hours", "rain", "temperature", "calendar"}


def test_each_van_has_its_own_line_and_closed_stations_their_own_mark(report):
    traces = {trace.name: trace for trace in report.charts["map"].data}
    assert traces["Van 1"].line.color != traces["Van 2"].line.color
    assert traces["Closed"].customdata == ("99",)


def test_names_stay_text(report):
    assert "<img src=x" not in report.html() + report.findings.plan._repr_html_()


def test_the_simulators_rain_shows(report):
    assert report.charts["rain"].data[0].y[-1] < 0.75


def test_the_first_screen_tells_the_ideal_saving_from_the_vans(report):
    plan, words = report.findings.plan, report.answers[1].words
    ideal, by_vans = (int(figure.replace(",", "")) for figure in re.findall(r"save ([\d,]+)", words))
    assert ideal == pytest.approx(plan.stations["lost_trips_saved"].sum(), abs=0.5)
    assert by_vans == pytest.approx(plan.stops["lost_trips_saved"].sum(), abs=0.5)


def test_a_thin_city_says_what_to_add_and_not_where_it_is(city, write, tmp_path):
    city.add(write("t.csv", TRIPS), **LONDON)
    report = city.report()
    assert set(report.findings.missing) >= {"map", "backtest", "forecast", "plan", "days"}
    assert "Add a table with their latitude" in report.html() and str(tmp_path) not in report.html()


def test_a_feed_alone_gives_service_and_the_next_hours(tmp_path):
    write_files(World(stations=8, days=7, trips_per_day=500), files := tmp_path / "files", docks=True)
    city = City(tmp_path / "city")
    city.add(files / "status", files / "simulated-stations.csv")
    report = city.report()
    assert "Service, 7 days to 7 Jan" in [answer.question for answer in report.answers]
    assert "The next hours" in report.html()


def test_the_page_loads_nothing_and_keeps_still(open_page, address):
    page = open_page(address)
    assert idle_changes(page) == STILL
    assert page.requests == [address]


def test_a_reader_looks_up_stations(open_page, address, report):
    page = open_page(address)
    names = page.locator("#choose option").all_inner_texts()
    assert names.index("apple Yard") < names.index("Éclair Walk") < names.index("Nowhere Green")

    page.select_option("#choose", "5")
    assert page.inner_text("#station-name") == HOSTILE
    drawn = page.evaluate("stationChart.canvas.data[0].y")
    assert drawn == pytest.approx(report.station_chart("5").data[0].y, abs=0.01)

    chosen = set()
    for station in ("7", "8"):
        page.mouse.click(*spot_of(page, station))
        chosen.add(page.inner_text("#station-name"))
    assert chosen == {"Twin (7)", "Twin (8)"}


def test_a_reader_sorts_filters_and_saves_the_plan(open_page, address, report):
    page, stations = open_page(address), report.findings.plan.stations
    page.click("#plan th:has-text('Target') >> nth=-1")
    targets = [int(text) for text in page.locator("#plan td:nth-child(5)").all_inner_texts()]
    assert targets == sorted(stations["target"], reverse=True)

    page.select_option("#plan select", "Needs bikes")
    assert page.locator("#plan tbody tr:visible").count() == (stations["move"] > 0).sum()

    page.select_option("#plan select", "")
    page.fill("#plan input", "eclair")
    assert page.locator("#plan tbody tr:visible td:first-child").all_inner_texts() == ["Éclair Walk"]

    page.fill("#plan input", "sum(")
    with page.expect_download() as download:
        page.click("#plan .save")
    [saved] = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (saved["Station"], int(saved["Ideal move"])) == ("'=SUM(A1)", stations.filter(station="6")["move"].item())


def test_on_a_phone_charts_scroll_and_the_map_pans(open_page, address):
    page = open_page(address, "phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    across, down = spot_of(page, "1")
    swipe(page, ((across, down), (across + 80, down)))
    assert spot_of(page, "1")[0] == pytest.approx(across + 80, abs=12)

    page.evaluate("document.getElementById('plot-forecast').scrollIntoView({block: 'center'})")
    before = page.evaluate("scrollY")
    swipe(page, ((200, 450), (200, 250)))
    page.wait_for_function("before => scrollY > before + 100", arg=before)


def test_printing_from_a_narrow_window_draws_charts_for_the_paper(open_page, address):
    page = open_page(address, "phone")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.evaluate("Chart.all.every(chart => chart.canvas.layout.width === chart.box.clientWidth)")
    assert page.locator("#plot-forecast").bounding_box()["width"] == 700
    assert page.locator(".route tbody tr:visible").count() == page.locator(".route tbody tr").count()
