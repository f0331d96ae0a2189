"""Finding the files in folders and archives, and opening them within limits."""

import io
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import xxhash

from dockcast.core.errors import DockcastError
from dockcast.read.packing import DAMAGE, ZIP, Archive, Limited, compression_ratio, decompressor, drain, is_tar
from dockcast.read.sniffing import feed_layout

DOCUMENT_SUFFIXES = (".docx", ".odt", ".pptx", ".odp")  # zips that are never opened, so damage does not matter
MAX_NESTING = 4
MAX_MEMBERS = 1_000_000  # a year of polls a minute apart is 525,600
# Four months of Oslo's snapshots pack 45 to 1 with zstd, and gzip cannot pass 1,032 to 1 on anything.
MAX_EXPANSION = 500
ALWAYS_ALLOWED = 1 << 30
GLANCE_BYTES = 1 << 16
SUSPICIOUS_RATIO = 100  # a file whose start packs this well is measured before any of it is parsed
USUAL_RATIO = 20  # of one compressed snapshot, to estimate its size without unpacking it


@dataclass(frozen=True)
class FileRef:
    """A file on disk, or the member reached through the archives inside it.

    Attributes:
        path: The file on disk.
        members: Its name within each archive, outermost first.
        digest: A hash of the file on disk.
        size: About how many bytes it holds, unpacked.
        layout: What it shares with other snapshots of the same feed. Empty if it looks like none.
    """

    path: Path
    members: tuple[str, ...] = ()
    digest: str = ""
    size: int = field(default=0, compare=False)
    layout: str = field(default="", compare=False)

    @property
    def name(self) -> str:
        return "/".join((self.path.name, *self.members))

    @property
    def home(self) -> Path:
        """The nearest folder or archive around it that is not named by a date or a number, as a history's are."""
        return _undated_place(self.path if self.members else self.path.parent)

    @property
    def dated_name(self) -> str:
        """Its name below its `home`, such as `2024-03-05/0800.csv`."""
        return "/".join((*self.path.parts[len(self.home.parts) :], *self.members))

    @property
    def size_limit(self) -> int:
        return max(ALWAYS_ALLOWED, MAX_EXPANSION * self.path.stat().st_size)

    def too_large(self) -> DockcastError:
        return DockcastError(
            f"{self.path.name} unpacks to over {ALWAYS_ALLOWED >> 30} GB and over {MAX_EXPANSION:,} times its size, "
            "which is the limit. If it is genuine, unpack it and add its files."
        )

    def too_deep(self) -> DockcastError:
        return DockcastError(f"{self.name} nests archives past the limit of {MAX_NESTING}. Unpack it first.")

    def admit(self, files: int, size: int) -> None:
        """Refuse an archive that holds too much."""
        if files > MAX_MEMBERS:
            raise DockcastError(
                f"{self.path.name} holds more than the limit of {MAX_MEMBERS:,} files. Unpack it first."
            )
        if size > ALWAYS_ALLOWED and size > self.size_limit:
            raise self.too_large()

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The file's bytes, unpacked."""
        with self._open_stored() as stream:
            yield self._decompressed(stream)

    @contextmanager
    def _open_stored(self) -> Iterator[io.BufferedReader]:
        try:
            if self.members:
                archive = _archive(FileRef(self.path, self.members[:-1], self.digest))
                yield self._limited(archive.open(self.members[-1]))
            else:
                with self.path.open("rb") as stream:
                    yield stream
        except DAMAGE as error:
            raise DockcastError(f"Cannot open {self.name}: {error}. Check the file, or download it again.") from error

    def _decompressed(self, stream: io.BufferedReader) -> io.BufferedReader:
        for _ in range(MAX_NESTING + 1):
            inner = decompressor(stream)
            if inner is None:
                return stream
            stream = self._limited(inner)
        raise self.too_deep()

    def _limited(self, stream: Any) -> io.BufferedReader:
        return io.BufferedReader(Limited(stream, self.size_limit, self.too_large))


@lru_cache(maxsize=64)
def _undated_place(start: Path) -> Path:
    return next((place for place in (start, *start.parents) if not any(map(str.isdecimal, place.name))), start)


@lru_cache(maxsize=64)
def _archive_lock(file: FileRef) -> threading.Lock:
    return threading.Lock()


@lru_cache(maxsize=32)
def _opened_archive(file: FileRef) -> Archive:
    with file.open() as stream:
        return Archive(stream, file.admit)


def _archive(file: FileRef) -> Archive:
    """Kept open, and opened by one thread: indexing an archive afresh for each of its files takes quadratic time."""
    with _archive_lock(file):
        return _opened_archive(file)


close_archives = _opened_archive.cache_clear


def files_under(paths: Sequence[str | Path]) -> list[Path]:
    """The given files, and those in the given folders. Hidden files and cities inside a folder are left out."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise DockcastError(f"{path} does not exist. Check the path.")
        found += _walk(path.resolve()) if path.is_dir() else [path.resolve()]
    return sorted(set(found), key=lambda path: path.parts)


def _walk(folder: Path) -> Iterator[Path]:
    if (folder / "city.json").exists() and (folder / "tables").is_dir():
        return
    with os.scandir(folder) as entries:
        children = [entry for entry in entries if not _is_clutter(entry.name)]
    for child in children:
        if child.is_file():
            yield (folder / child.name).resolve() if child.is_symlink() else folder / child.name
        elif child.is_dir(follow_symlinks=False):
            yield from _walk(folder / child.name)


def _is_clutter(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) and part not in (".", "..") for part in name.split("/"))


def contents(path: Path) -> list[FileRef]:
    """The file itself, or every file that it holds if it is an archive."""
    if not path.is_file():
        raise DockcastError(f"{path} does not exist, or is not a file. Check the path.")
    digest = xxhash.xxh3_128()
    with path.open("rb") as stream:
        while block := stream.read(1 << 18):
            digest.update(block)
    listing = _Listing()
    listing.add(FileRef(path, (), digest.hexdigest(), path.stat().st_size))
    return listing.files


@dataclass
class _Listing:
    """The files within one file on disk. The limits hold for all of them together."""

    files: list[FileRef] = field(default_factory=list)
    unpacked_bytes: int = 0

    def add(self, file: FileRef) -> None:
        with file._open_stored() as stored:
            stream = file._decompressed(stored)
            start = stream.read(GLANCE_BYTES)
            if not (start.startswith(ZIP) or is_tar(start)) or file.name.lower().endswith(DOCUMENT_SUFFIXES):
                size = file.size if stream is stored else self._size_unpacked(file, start, stream)
                self.files.append(replace(file, size=size, layout=feed_layout(start)))
                return
        archive = _archive(file)
        self.unpacked_bytes += sum(archive.sizes.values())
        file.admit(len(self.files) + len(archive.sizes), self.unpacked_bytes)
        if archive.is_document:
            self.files.append(file)
            return
        if len(file.members) >= MAX_NESTING:
            raise file.too_deep()
        for name, size in sorted(archive.sizes.items()):
            if not _is_clutter(name):
                self.add(replace(file, members=(*file.members, name), size=size))

    def _size_unpacked(self, file: FileRef, start: bytes, rest: io.BufferedReader) -> int:
        if len(start) == GLANCE_BYTES and compression_ratio(start) < SUSPICIOUS_RATIO:
            return file.size * USUAL_RATIO
        size = len(start) + drain(rest)
        self.unpacked_bytes += size
        file.admit(len(self.files) + 1, self.unpacked_bytes)
        return size
