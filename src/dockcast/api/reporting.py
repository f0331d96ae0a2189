"""The `City` methods that make pages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dockcast.api.data import DataMethods
from dockcast.city.catalog import Folder

if TYPE_CHECKING:
    from pathlib import Path

    from dockcast.forecast import Moment
    from dockcast.live.server import LiveServer
    from dockcast.plan import Vans
    from dockcast.report.page import Report
    from dockcast.service import Rule


class ReportingMethods(DataMethods):
    def serve(
        self,
        gbfs: str | None = None,
        *,
        vans: Vans | int | None = None,
        host: str = "127.0.0.1",
        port: int = 8000,
        poll_seconds: float = 60,
        token: str | None = None,
        rule: Rule | str | Path | None = None,
        rules: Any = None,
        tiles: str | None = None,
        tiles_credit: str | None = None,
        title: str | None = None,
        seed: int = 0,
    ) -> LiveServer:
        """Poll a feed into the city, and serve the dispatcher's and drivers' pages in the background.

        Args:
            gbfs: The address of a `gbfs.json`, or of BikePoint. It makes the city if there is none. Without it, the
                pages follow whatever status is added to the city.
            vans: The vans to dispatch, or their number.
            host: The address to listen on. Any but loopback needs a `token`.
            port: With 0, any free one.
            poll_seconds: The time between polls. A feed's longer `ttl` is respected.
            token: What clients must present, of 16 characters or more.
            rule: The contract that defines outages and penalties, as for `service`.
            rules: The stations' minimums, priorities and barred hours, as for `dispatch`.
            tiles: Where a browser gets streets when its user asks, with {z}, {x} and {y}. By default, OpenStreetMap.
            tiles_credit: Whom the map credits for those tiles.
            title: By default, the name of the city's folder.
            seed: The seed of the models' fits.

        Returns:
            The running server, with its `url`. `wait` blocks, and `stop` or the end of a `with` block stops it.

        Example:
            `city.serve("https://example.org/gbfs.json", vans=2).wait()`
        """
        from dockcast.fetch import Poller
        from dockcast.live.desk import Desk, DeskSettings
        from dockcast.live.pages import Tiles
        from dockcast.live.polling import Polling
        from dockcast.live.server import LiveServer
        from dockcast.plan import Vans
        from dockcast.service import load_rule

        if isinstance(vans, int):
            vans = Vans(vans) if vans else None
        settings = DeskSettings(vans, rules, None if rule is None else load_rule(rule), poll_seconds, seed)
        polling = Polling(Poller(gbfs), self.add_poll) if gbfs else None
        desk = Desk(Folder(self.path), title or title_of(self.path), polling, settings)
        return LiveServer(desk, host, port, token, Tiles(tiles, tiles_credit or "") if tiles else Tiles()).start()

    def report(
        self,
        start: Moment | None = None,
        *,
        status: Any = None,
        vans: Vans | None = None,
        title: str | None = None,
        seed: int = 0,
    ) -> Report:
        """The report, whose `save` writes one HTML page and whose `charts` show in a notebook."""
        from dockcast.report.findings import gather
        from dockcast.report.page import Report

        return Report(gather(self.snapshot(), start, status=status, vans=vans, seed=seed), title or title_of(self.path))


def title_of(folder: Path) -> str:
    return folder.resolve().name.replace("-", " ").replace("_", " ").title()
