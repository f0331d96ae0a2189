"""The vans on the road: their loads, their stops, and what their drivers report. It is kept in the city's folder."""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from dockcast.core.atomic import replacing
from dockcast.core.clock import MINUTE
from dockcast.core.errors import DockcastError

FORMAT_VERSION = 1
FILE_NAME = "vans.json"
# How long no van is sent back to a station. A feed takes some minutes to show a visit, and what made a driver
# skip a station, such as a closed street, usually lasts longer.
RESTS = {"done": 15 * MINUTE, "changed": 15 * MINUTE, "skipped": 60 * MINUTE}


class OvertakenError(DockcastError):
    """A report about a van that has changed since its sender last saw it."""


@dataclass(frozen=True)
class Stop:
    """A planned stop. A positive `move` leaves bikes, and `arrives` is in UTC microseconds."""

    station: str
    arrives: int
    move: int
    trips_saved: float


@dataclass(frozen=True)
class Van:
    """A van that was last at `station`, if it has made a stop.

    `sequence` counts its driver's reports. `is_planning` says that its stops do not yet reflect the last one.
    """

    van: str
    capacity: int
    load: int = 0
    station: str | None = None
    on_duty: bool = True
    sequence: int = 0
    stops: tuple[Stop, ...] = ()
    is_planning: bool = True


@dataclass(frozen=True)
class Crews:
    """All the vans at one moment, and until when each lately visited station is left alone."""

    vans: dict[str, Van]
    resting: dict[str, int] = field(default_factory=dict)

    def resting_at(self, now: int) -> dict[str, int]:
        return {station: until for station, until in self.resting.items() if until > now}

    def heading_for(self) -> dict[str, str]:
        """For each station that is a van's next stop, that van."""
        return {van.stops[0].station: van.van for van in self.vans.values() if van.stops}


class Roster:
    """`crews` is replaced whole at each change, once that is on disk, so readers need no lock.

    A van in `vans` that the folder already knows carries on from where it was. The folder's other vans are kept,
    in case they are served again.
    """

    def __init__(self, folder: Path, vans: Sequence[Van]) -> None:
        self._path, self._lock = folder / FILE_NAME, threading.Lock()
        saved = _load(self._path) if self._path.exists() else Crews({})
        self.crews = Crews({van.van: _carried_on(van, saved.vans.get(van.van)) for van in vans}, saved.resting)
        self._absent = [van for van in saved.vans.values() if van.van not in self.crews.vans]

    def mark(self, name: str, station: str, outcome: str, move: int | None, sequence: int | None, now: int) -> int:
        """Record a stop as `done`, `changed` or `skipped`, and return its move, which by default was as planned."""
        with self._lock:
            van = self.crews.vans[name]
            if sequence not in (None, van.sequence):
                raise OvertakenError(f"Van {name} has reported since that was shown. Check its load and its next stop.")
            move = _move_made(van, station, outcome, move)
            load, stops = van.load - move, list(van.stops)
            if planned := next((stop for stop in stops if stop.station == station), None):
                stops.remove(planned)
            where = van.station if outcome == "skipped" else station
            van = replace(van, load=_checked_load(van, load), station=where, stops=_still_possible(stops, load, van))
            self._report(van, self.crews.resting_at(now) | {station: now + RESTS[outcome]})
        return move

    def correct(self, name: str, load: int | None, on_duty: bool | None) -> None:
        """Set what a van holds, or whether it is working."""
        with self._lock:
            van = self.crews.vans[name]
            load = van.load if load is None else _checked_load(van, load)
            on_duty = van.on_duty if on_duty is None else on_duty
            stops = _still_possible(van.stops, load, van) if on_duty else ()
            self._report(replace(van, load=load, on_duty=on_duty, stops=stops), self.crews.resting)

    def assign(self, routes: Mapping[str, Sequence[Stop]], planned_from: Crews) -> None:
        """Give vans their new stops, except those whose drivers have reported since the planning began."""
        with self._lock:
            vans = {
                name: replace(van, stops=tuple(routes.get(name, ())), is_planning=False)
                if van.sequence == planned_from.vans[name].sequence
                else van
                for name, van in self.crews.vans.items()
            }
            self._save(replace(self.crews, vans=vans))

    def _report(self, van: Van, resting: dict[str, int]) -> None:
        van = replace(van, sequence=van.sequence + 1, is_planning=van.on_duty)
        self._save(Crews(self.crews.vans | {van.van: van}, resting))

    def _save(self, crews: Crews) -> None:
        if crews == self.crews:
            return
        vans = [asdict(van) for van in (*crews.vans.values(), *self._absent)]
        with replacing(self._path) as scratch:
            scratch.write_text(json.dumps({"format": FORMAT_VERSION, "vans": vans, "resting": crews.resting}), "utf-8")
        self.crews = crews


def _carried_on(given: Van, saved: Van | None) -> Van:
    return given if saved is None else replace(saved, capacity=max(given.capacity, saved.load))


def _move_made(van: Van, station: str, outcome: str, move: int | None) -> int:
    if outcome == "skipped":
        return 0
    planned = [stop.move for stop in van.stops if stop.station == station]
    if move is None and (outcome == "changed" or not planned):
        raise DockcastError(f"Say what van {van.van} did at station {station}: a positive move left bikes there.")
    return planned[0] if move is None else move


def _checked_load(van: Van, load: int) -> int:
    if not 0 <= load <= van.capacity:
        raise DockcastError(
            f"That would leave van {van.van} with {load} bikes, and it holds 0 to {van.capacity}. "
            "Correct its load first."
        )
    return load


def _still_possible(stops: Sequence[Stop], load: int, van: Van) -> tuple[Stop, ...]:
    """The stops before the first that the van could no longer carry out."""
    for position, stop in enumerate(stops):
        load -= stop.move
        if not 0 <= load <= van.capacity:
            return tuple(stops[:position])
    return tuple(stops)


def _load(path: Path) -> Crews:
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] <= FORMAT_VERSION:
            return Crews({fields["van"]: _van(fields) for fields in saved["vans"]}, dict(saved["resting"]))
    except (ValueError, KeyError, TypeError) as error:
        raise DockcastError(f"{path} is damaged. Delete it, and have the drivers correct their loads.") from error
    raise DockcastError(f"{path} has format {saved['format']}, which is newer than this dockcast. Upgrade dockcast.")


def _van(fields: dict) -> Van:
    return replace(Van(**fields), stops=tuple(Stop(**stop) for stop in fields["stops"]))
