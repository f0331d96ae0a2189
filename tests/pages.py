"""Doing to a page what its readers do."""

HOSTILE = '</script><img src=x onerror="document.title=1"><b>=1+1'


def spot_of(page, station):
    """Where a station is on the screen, once the map is scrolled to."""
    page.locator(".map .plot").scroll_into_view_if_needed()
    box = page.locator(".map .plot").bounding_box()
    across, down = page.evaluate("id => map.pixelsOf(map.stations.find(one => one.id === id))", station)
    return box["x"] + across, box["y"] + down


def swipe(page, *fingers):
    """Drag each finger from its first point to its second."""
    session = page.context.new_cdp_session(page)
    for step in range(9):
        points = [{"x": x + (to_x - x) * step / 8, "y": y + (to_y - y) * step / 8} for (x, y), (to_x, to_y) in fingers]
        session.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": points})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def idle_changes(page, milliseconds=2_500):
    """What a page that is left alone does: changes to its charts, resizes, and requests for animation frames."""
    return page.evaluate(
        """async (milliseconds) => {
            const seen = { redraws: 0, resizes: 0, frames: 0 };
            const sizes = new ResizeObserver(() => seen.resizes++);
            const boxes = document.querySelectorAll(".plot");
            for (const box of [document.body, ...boxes]) sizes.observe(box);
            await new Promise((resolve) => setTimeout(resolve, 500));
            seen.resizes = 0;
            const changes = new MutationObserver(() => seen.redraws++);
            for (const box of boxes) changes.observe(box, { subtree: true, attributes: true });
            window.requestAnimationFrame = () => seen.frames++;
            await new Promise((resolve) => setTimeout(resolve, milliseconds));
            return seen;
        }""",
        milliseconds,
    )


STILL = {"redraws": 0, "resizes": 0, "frames": 0}
