"""Letting a reader keep the city that it opened, while writers go on changing it.

A reader holds a shared lock on the `city.json` that it read, which needs no right to write. Before a writer replaces
that file it gives it a second name, and it deletes no table that a locked catalog names. The system releases the lock
when the reader ends, however it ends. Where files cannot be locked or linked, readers go unprotected.
"""

import contextlib
import os
import sys
import uuid
import weakref
from collections.abc import Iterator
from pathlib import Path

if sys.platform != "win32":
    import fcntl

SUFFIX = ".read"


class Lease:
    """A reader's hold on one catalog, which ends when this object is dropped."""

    def __init__(self, descriptor: int | None = None) -> None:
        if descriptor is not None:
            weakref.finalize(self, os.close, descriptor)

    def __reduce__(self) -> tuple[type["Lease"], tuple[()]]:
        return Lease, ()  # a worker's copy relies on the hold of the process that waits for it


def read_with_lease(catalog: Path) -> tuple[bytes, Lease]:
    """The catalog's text, and a hold on the tables that it names."""
    if sys.platform == "win32":  # an open file could not be replaced
        return catalog.read_bytes(), Lease()
    while True:
        with catalog.open("rb") as file:
            with contextlib.suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_SH)
            if os.path.samestat(os.fstat(file.fileno()), catalog.stat()):  # otherwise a writer was quicker
                return file.read(), Lease(os.dup(file.fileno()))


def keep_for_readers(catalog: Path, folder: Path) -> None:
    """Give a catalog that is about to be replaced a name in `folder`."""
    with contextlib.suppress(OSError):
        os.link(catalog, folder / f"{uuid.uuid4().hex}{SUFFIX}")


def leased_catalogs(folder: Path) -> Iterator[bytes]:
    """The text of each replaced catalog that a reader still holds. The others are deleted."""
    for path in folder.glob(f"*{SUFFIX}"):
        if _is_leased(path):
            yield path.read_bytes()
        else:
            path.unlink()


def _is_leased(path: Path) -> bool:
    if sys.platform == "win32":
        return False
    try:
        with path.open("rb+") as file:  # NFS grants an exclusive lock only to a writer
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
