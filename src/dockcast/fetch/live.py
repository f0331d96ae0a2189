"""Live feeds of stations and their status: GBFS, in any version from 1 to 3, and London's BikePoint."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import httpx

from dockcast.core.errors import DockcastError
from dockcast.fetch.web import DOCUMENT, Limits, TransientError, Web, shown

Bounds = Sequence[float]  # south, west, north, east


@dataclass(frozen=True)
class Document:
    """A feed's reply, as served and as parsed."""

    served: bytes
    parsed: Any

    @classmethod
    def of(cls, served: bytes) -> "Document":
        try:
            return cls(served, json.loads(served))
        except (ValueError, RecursionError):
            raise TransientError("its reply is not JSON") from None

    @classmethod
    def of_stations(cls, served: bytes) -> "Document":
        if not (document := cls.of(served)).stations:
            raise TransientError("its reply lists no stations")
        return document

    @classmethod
    def of_status(cls, served: bytes) -> "Document":
        if not (document := cls.of_stations(served)).has_status:
            raise TransientError("its reply has no counts of bikes")
        return document

    @property
    def stations(self) -> list[dict[str, Any]]:
        match self.parsed:
            case {"data": {"stations": list(listed)}}:
                return [station for station in listed if isinstance(station, dict)]
            case [{"additionalProperties": _}, *_]:
                return [station for station in self.parsed if isinstance(station, dict)]
        return []

    @property
    def ids(self) -> set[str]:
        return set(map(_id_of, self.stations))

    @property
    def has_status(self) -> bool:
        names = {name.lower().replace("_", "") for station in self.stations for name in station}
        return not names.isdisjoint({"numbikesavailable", "numvehiclesavailable", "additionalproperties"})

    @property
    def ttl(self) -> float:
        """The seconds for which the feed says that this stands."""
        match self.parsed:
            case {"ttl": int(seconds) | float(seconds)} if seconds > 0:
                return seconds
        return 0

    def within(self, bounds: Bounds | None) -> "Document":
        """A GBFS list of stations, without those of another system that shares the feed."""
        if not bounds:
            return self
        south, west, north, east = bounds

        def is_inside(station: dict[str, Any]) -> bool:
            match station:
                case {"lat": int(latitude) | float(latitude), "lon": int(longitude) | float(longitude)}:
                    return south <= latitude <= north and west <= longitude <= east
            return False

        return self.only(set(map(_id_of, filter(is_inside, self.stations))))

    def only(self, ids: set[str]) -> "Document":
        kept = [station for station in self.stations if _id_of(station) in ids]
        parsed = kept if isinstance(self.parsed, list) else self.parsed | {"data": {"stations": kept}}
        return Document(json.dumps(parsed).encode(), parsed)


def _id_of(station: dict[str, Any]) -> str:
    return str(station.get("station_id", station.get("id")))


@dataclass
class Feed:
    """Where a system's `status` and `stations` are. One address, such as BikePoint's, may be all that there is."""

    status: str | None
    stations: str | None
    at_hand: Document | None = None  # that one address's reply, which discovery has fetched already

    @classmethod
    def discover(cls, web: Web, url: str, limits: Limits = DOCUMENT) -> "Feed":
        """From a `gbfs.json`, a single GBFS feed or BikePoint."""
        index = web.document(url, Document.of, limits=limits)
        if index.stations:
            return cls(url, None, index) if index.has_status else cls(None, url, index)
        try:
            addresses = {feed["name"]: _address(url, feed["url"]) for feed in _listed(index.parsed["data"])}
        except (KeyError, TypeError, AttributeError, StopIteration, httpx.InvalidURL):
            raise DockcastError(
                f"{shown(url)} is not a GBFS feed or BikePoint, or lists no stations. "
                "Give the address of the system's gbfs.json."
            ) from None
        if not addresses.keys() & {"station_status", "station_information"}:
            raise DockcastError(f"{shown(url)} lists no station_status, so its system has no stations to plan for.")
        return cls(addresses.get("station_status"), addresses.get("station_information"))

    def fetch_status(self, web: Web, limits: Limits = DOCUMENT) -> Document:
        if not self.status:
            raise DockcastError("The feed lists stations and no station_status. Give the system's gbfs.json.")
        return self._take() or web.document(self.status, Document.of_status, limits=limits)

    def fetch_stations(self, web: Web, limits: Limits = DOCUMENT) -> Document | None:
        if not self.stations:
            return None
        return self._take() or web.document(self.stations, Document.of_stations, limits=limits)

    def _take(self) -> Document | None:
        document, self.at_hand = self.at_hand, None
        return document


def _listed(data: Any) -> list[dict[str, str]]:
    """Version 3 lists its feeds once, and earlier ones by language; some leave out the `feeds` around the list."""
    listed = data.get("feeds") or data.get("en") or next(iter(data.values()))
    return list(listed["feeds"] if isinstance(listed, dict) else listed)


def _address(index: str, listed: str) -> str:
    """A listed feed's address, with the index's key passed on if it is on the same server."""
    base = httpx.URL(index)
    address = base.join(listed)
    if (address.host, address.port) != (base.host, base.port) or address.scheme not in (base.scheme, "https"):
        return str(address)
    lacking = {name: value for name, value in base.params.items() if name not in address.params}
    address = address.copy_merge_params(lacking) if lacking else address
    return str(address.copy_with(userinfo=base.userinfo) if base.userinfo else address)
