import shutil

import polars as pl
import pytest
from helpers import LONDON, TRIPS, copy_of

from dockcast.plan import Vans

HOSTILE = '</script><img src=x onerror="document.title=1"><b>=1+1'


@pytest.fixture(scope="module")
def report(town, tmp_path_factory):
    city = copy_of(town, tmp_path_factory.mktemp("report"))
    city.remove("simulated-stations.csv")
    stations = town.table("stations").with_columns(name=pl.when(station="5").then(pl.lit(HOSTILE)).otherwise("name"))
    city.add(stations)
    return city.report("2024-05-07", status=stations.select("station", bikes=pl.col("capacity") // 2), vans=Vans(1))


def test_a_full_city_has_every_chart_and_names_stay_text(report):
    assert set(report.charts) == {"map", "forecast", "backtest", "errors", "hours", "rain", "temperature", "calendar"}
    assert [trace.name for trace in report.charts["map"].data][:3] == ["Zones", "Main flows", "Van routes"]
    page = report.html()
    assert "<img src=x" not in page + report.findings.plan._repr_html_() and "Simulated data" in page
    assert report.charts["rain"].data[0].y[-1] < 0.75  # the simulator's rain at least halves demand


def test_a_thin_city_says_what_to_add(city, write, tmp_path):
    city.add(write("t.csv", TRIPS), **LONDON)
    report = city.report()
    assert set(report.findings.missing) == {"map", "backtest", "forecast", "plan", "days"}
    page = report.html()
    assert "Add a table with their latitude" in page and "Data quality" in page and str(tmp_path) not in page


def test_the_page_works_offline_in_chromium(report, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    report.save(path := tmp_path / "report.html")
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking", "--disable-component-update"]
        ).new_page()
        complaints, requests = [], []
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")

        page.select_option("#choose", "5")
        assert page.inner_text("#station-name") == HOSTILE and "Target:" in page.inner_text("#station-facts")
        assert page.evaluate("document.getElementById('plot-station').data[0].y") == pytest.approx(
            report.station_chart("5").data[0].y, abs=0.01
        )

        stations = next(trace for trace in report.charts["map"].data if trace.name == "Stations")
        point = page.locator("#plot-map .trace .point").nth(len(stations.x) - 1)
        point.scroll_into_view_if_needed()
        point.hover(force=True)
        page.wait_for_selector("#plot-map .hovertext")
        point.click(force=True)
        assert page.input_value("#choose") == stations.customdata[-1]

        page.click("#plot-map [data-title='Zoom in']")
        view = "document.getElementById('plot-map').layout.xaxis.range"
        zoomed = page.evaluate(view)
        page.select_option("#choose", "5")
        assert page.evaluate(view) == zoomed

        page.click("#plan th:has-text('Docks')")
        docks = [int(text) for text in page.locator("#plan td:nth-child(7)").all_inner_texts()]
        assert docks == sorted(docks, reverse=True)
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function("() => document.documentElement.scrollWidth <= 390")
        assert complaints == [] and requests == [path.as_uri()]
