"""What every group of `City` methods stands on."""

from __future__ import annotations

from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING

from dockcast.city.catalog import Folder
from dockcast.city.snapshot import Snapshot

if TYPE_CHECKING:
    pass


class CityBase:
    """A path to a city's folder, and where its independent work goes."""

    def __init__(self, path: str | Path, executor: Executor | None = None) -> None:
        self.path, self.executor = Path(path), executor

    def __repr__(self) -> str:
        return f"City({str(self.path)!r})"

    def snapshot(self) -> Snapshot:
        return Snapshot.of(Folder(self.path))
