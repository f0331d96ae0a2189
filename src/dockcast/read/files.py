"""Finding the files in folders and archives, and opening them within limits."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, Any

import xxhash

from dockcast.core.errors import DockcastError

MAX_NESTING = 4
MAX_MEMBERS = 100_000
MAX_EXPANSION = 100
ALWAYS_ALLOWED = 100 << 20
GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"


@dataclass(frozen=True)
class FileRef:
    """A file on disk, or the member reached through the archives inside it."""

    path: Path
    members: tuple[str, ...] = ()
    digest: str = ""

    @property
    def name(self) -> str:
        return "/".join((self.path.name, *self.members))

    @property
    def size_limit(self) -> int:
        return max(ALWAYS_ALLOWED, MAX_EXPANSION * self.path.stat().st_size)

    def too_large(self) -> DockcastError:
        return DockcastError(
            f"{self.name} unpacks to over {MAX_EXPANSION} times its size, which is the limit. "
            "If it is genuine, unpack it and add its files."
        )

    def too_deep(self) -> DockcastError:
        return DockcastError(f"{self.name} nests archives past the limit of {MAX_NESTING}. Unpack it first.")

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        """The file's bytes, unpacked."""
        try:
            with ExitStack() as stack:
                stream = self._gunzipped(stack.enter_context(self.path.open("rb")))
                for member in self.members:
                    on_disk = stream.seekable()
                    archive = (
                        _archive_at(self.path, self.digest) if on_disk else stack.enter_context(_as_archive(stream))
                    )
                    stream = self._gunzipped(io.BufferedReader(_Limited(archive.open(member), self)))
                yield stream
        except (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise DockcastError(f"Cannot open {self.name}: {error}. Check the file, or download it again.") from error

    def _gunzipped(self, stream: io.BufferedReader) -> io.BufferedReader:
        for _ in range(MAX_NESTING + 1):
            if not stream.peek(2).startswith(GZIP):
                return stream
            stream = io.BufferedReader(_Limited(gzip.GzipFile(fileobj=stream), self))
        raise self.too_deep()


class _Limited(io.RawIOBase):
    """Counts what a decompressor yields, since an archive's own word on its size can be false."""

    def __init__(self, stream: Any, file: FileRef) -> None:
        self.stream, self.file, self.left = stream, file, file.size_limit

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self.stream.readinto(buffer)
        self.left -= count
        if self.left < 0:
            raise self.file.too_large()
        return count


def _as_archive(stream: IO[bytes]) -> zipfile.ZipFile:
    return zipfile.ZipFile(stream if stream.seekable() else io.BytesIO(stream.read()))


@lru_cache(maxsize=2)
def _archive_at(path: Path, digest: str) -> zipfile.ZipFile:
    """Kept open: reading an archive's index afresh for each of its files would take quadratic time."""
    return zipfile.ZipFile(path)


close_archives = _archive_at.cache_clear


def files_under(paths: Sequence[str | Path]) -> list[Path]:
    """The given files, and those in the given folders. Hidden files and cities inside a folder are left out."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.exists():
            raise DockcastError(f"{path} does not exist. Check the path.")
        found += _walk(path) if path.is_dir() else [path]
    return sorted({path.resolve() for path in found})


def _walk(folder: Path) -> Iterator[Path]:
    if (folder / "city.json").exists() and (folder / "tables").is_dir():
        return
    for child in folder.iterdir():
        if _is_clutter(child.name):
            continue
        if child.is_file():
            yield child
        elif child.is_dir() and not child.is_symlink():
            yield from _walk(child)


def _is_clutter(name: str) -> bool:
    return any(part.startswith((".", "~$", "__MACOSX")) and part != ".." for part in PurePosixPath(name).parts)


def contents(path: Path) -> list[FileRef]:
    """The file itself, or every file that it holds if it is an archive."""
    if not path.is_file():
        raise DockcastError(f"{path} does not exist, or is not a file. Check the path.")
    digest = xxhash.xxh3_128()
    with path.open("rb") as stream:
        while block := stream.read(1 << 18):
            digest.update(block)
    root = FileRef(path, (), digest.hexdigest())
    found: list[FileRef] = []
    with root.open() as stream:
        _list_into(found, root, stream, root.size_limit)
    return found


def _list_into(found: list[FileRef], file: FileRef, stream: io.BufferedReader, bytes_left: int) -> int:
    if not stream.peek(4).startswith(ZIP):
        found.append(file)
        return bytes_left
    with _as_archive(stream) as archive:
        entries = archive.infolist()
        bytes_left -= sum(entry.file_size for entry in entries)
        if bytes_left < 0:
            raise file.too_large()
        if len(found) + len(entries) > MAX_MEMBERS:
            raise DockcastError(f"{file.name} holds more than the limit of {MAX_MEMBERS:,} files. Unpack it first.")
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):  # a workbook is a zip too
            found.append(file)
            return bytes_left
        if len(file.members) >= MAX_NESTING:
            raise file.too_deep()
        for entry in sorted(entries, key=lambda entry: entry.filename):
            if not entry.is_dir() and not _is_clutter(entry.filename):
                member = replace(file, members=(*file.members, entry.filename))
                inner = member._gunzipped(io.BufferedReader(_Limited(archive.open(entry), member)))
                bytes_left = _list_into(found, member, inner, bytes_left)
    return bytes_left
