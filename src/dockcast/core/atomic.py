"""Writes that leave the whole old file or the whole new one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dockcast.core.errors import DockcastError

NAME_KEPT = 40  # characters: a table's whole name, and within any file system's limit
CITY_ENTRIES = ("city.json", "tables", ".lock", "vans.json")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has finished."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise DockcastError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    # Named after its target, so that a city's clean-up can tell its own leavings from another program's work.
    scratch = target.with_name(f".{target.name[:NAME_KEPT]}.{uuid.uuid4().hex}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise DockcastError(f"Cannot write {path}: {error.strerror or error}. It is as it was.") from error
    finally:
        if scratch.exists():
            scratch.unlink()


def require_outside_cities(path: str | Path) -> None:
    """Refuse to write a result over a city's catalog, or among its tables."""
    target = Path(path).resolve()
    for entry in (target, *target.parents):
        if (
            entry.name.lower() in CITY_ENTRIES
            and (entry.parent / "city.json").is_file()
            and (entry.parent / "tables").is_dir()
        ):
            raise DockcastError(f"Cannot write {path}: it is part of the city in {entry.parent}. Name another file.")
