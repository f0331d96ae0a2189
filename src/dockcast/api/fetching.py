"""The `City` methods that download into a city."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from dockcast.api.data import DataMethods
from dockcast.city.catalog import Folder
from dockcast.city.info import Change

if TYPE_CHECKING:
    pass


class FetchingMethods(DataMethods):
    def fetch(
        self, system: str | None = None, start: str | None = None, end: str | None = None, *, gbfs: str | None = None,
        api_key: str | None = None, cache: str | Path | None = None, systems: str | Path | None = None,
    ) -> Change:  # fmt: skip
        """Download a system's trips, stations and weather for some months, or a GBFS feed's live status."""
        from dockcast.fetch import download

        files, settings = download(system, start, end, gbfs=gbfs, api_key=api_key, cache=cache, systems=systems)
        if Folder(self.path).is_city:  # what the user has set or corrected stands
            settings = {"date_order": settings.get("date_order")}
        return self.add(*files, **settings)
