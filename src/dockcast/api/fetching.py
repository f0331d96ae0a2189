"""The `City` methods that download into a city."""

import tempfile
from pathlib import Path

from dockcast.api.data import DataMethods
from dockcast.city.catalog import Folder
from dockcast.city.info import Change


class FetchingMethods(DataMethods):
    def fetch(
        self,
        system: str | None = None,
        start: str | None = None,
        end: str | None = None,
        *,
        gbfs: str | None = None,
        api_key: str | None = None,
        cache: str | Path | None = None,
        systems: str | Path | None = None,
    ) -> Change:
        """Download a system's trips, stations and weather for some months, or poll a live feed, and add them.

        For example, `city.fetch("london", "2022-01", "2022-12")`, and then `city.fetch("london")` for its status now.

        Args:
            system: A known system's name. Without months, its live status is polled once.
            start: The first month, such as `2022-01`.
            end: The last month. By default, this one.
            gbfs: The address of a `gbfs.json`, a single GBFS feed or BikePoint, to poll once.
            api_key: Open-Meteo's, for commercial use. By default `OPEN_METEO_API_KEY`.
            cache: Where downloads are kept. By default `DOCKCAST_CACHE`, or else `~/.cache/dockcast`.
            systems: A TOML file of further systems.

        Returns:
            What was added. Stations or weather that could not be had are among its notices, and the trips still land.
        """
        from dockcast.fetch.download import download

        with tempfile.TemporaryDirectory() as scratch:
            haul = download(system, start, end, Path(scratch), gbfs=gbfs, api_key=api_key, cache=cache, systems=systems)
            if Folder(self.path).is_city:  # what the user has set or corrected stands
                haul.settings.update(timezone=None, country=None)
            change = self.add(*haul.files, **haul.settings)
        change.notices.extend(haul.notices)
        return change
