import pytest
from pages import HOSTILE, STILL, idle_changes, spot_of

from dockcast.live.pages import Tiles

DEVICES = pytest.mark.parametrize("device", ["desktop", "phone"])


@DEVICES
def test_a_dispatcher_follows_a_station_from_risk_to_outage(room, open_page, device):
    for station in room.get("stations")["stations"]:
        room.feed.move(station["station"], station["docks"] - 2)
    room.advance()
    risk = room.until("summary", lambda summary: summary["at_risk"])["at_risk"][0]
    room.planned()
    page = open_page(room.url, device)
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    assert "Take" in page.inner_text("#vans")

    page.click("#risks button")
    page.wait_for_selector("#station-chart .legendtext:has-text('If no van comes')")
    assert page.inner_text("#station-name") == risk["name"]

    room.feed.move("5", -999)
    room.advance(0.02)
    page.wait_for_function("name => document.getElementById('outages').textContent.includes(name)", arg=HOSTILE)
    assert "penalty in" in page.inner_text("#outages")

    page.click("text=In 1 h")
    page.wait_for_selector(".key :text('Likely')")
    (page.touchscreen.tap if device == "phone" else page.mouse.click)(*spot_of(page, "16"))
    page.wait_for_function("() => chosen === '16'")

    room.feed.instead = b"rubbish"
    assert "last poll failed" in page.wait_for_selector("#stale").inner_text()
    assert all(request.startswith(room.url) for request in page.requests)


@DEVICES
def test_a_driver_does_changes_and_skips_stops(room, open_page, device):
    def next_stop():
        stop = room.planned()["stops"][0]
        page.wait_for_function("name => document.getElementById('next-name').textContent === name", arg=stop["name"])
        page.wait_for_timeout(800)  # taps just after a change of stop are ignored
        return stop

    def report(button):
        with page.expect_response("**/stops"):
            page.click(button)

    page = open_page(f"{room.url}van/1", device)
    first = next_stop()
    assert page.inner_text("#next-move").startswith(f"Take {-first['move']} bike")
    assert f"{first['latitude']}%2C{first['longitude']}" in page.get_attribute("#directions", "href")
    report("#done")

    second = next_stop()
    page.click("#changed")
    page.click("#fewer")
    report("#confirm")
    load = -first["move"] - second["move"] + (1 if second["move"] > 0 else -1)
    page.wait_for_selector(f"#load:text-is('{load} of 20 bikes')")

    third = next_stop()
    report("#skipped")
    van = room.until("vans/1", lambda van: van["sequence"] == 3 and not van["is_planning"])
    assert van["load"] == load and third["station"] not in [stop["station"] for stop in van["stops"]]


def test_an_idle_page_keeps_still(room, open_page):
    room.planned(), room.planned("2")
    assert idle_changes(open_page(room.url)) == STILL


def test_streets_come_only_on_request_from_the_given_address(unserved, open_page):
    tiles = unserved.feed_address.removesuffix("gbfs.json")
    page = open_page(unserved.serve(tiles=Tiles(tiles + "{z}/{x}/{y}.png", "Our tiles")).url)
    assert not any(request.startswith(tiles) for request in page.requests)
    with page.expect_request(f"{tiles}**") as asked:
        page.click("#streets")
    zoom, column, _ = map(int, asked.value.url.removeprefix(tiles).removesuffix(".png").split("/"))
    assert 360 * column / 2**zoom - 180 == pytest.approx(-1, abs=0.1)  # the simulated city's longitude
