"""Compressed streams and archives, told by their first bytes."""

import bz2
import gzip
import io
import lzma
import re
import sys
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from shutil import copyfileobj
from typing import IO, Any

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ZIP = b"PK\x03\x04"
CHUNK_BYTES = 1 << 20
# Zip raises RuntimeError for a member with a password, or with a method that it lacks.
DAMAGE = (
    OSError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
)
_DECOMPRESSORS: dict[re.Pattern[bytes], Callable[[Any], Any]] = {
    re.compile(rb"\x1f\x8b"): gzip.open,
    re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P)"): bz2.open,
    re.compile(rb"\xfd7zXZ\x00"): lzma.open,
    re.compile(rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18"): zstd.open,  # parallel zstd starts with a skippable frame
}


def decompressor(stream: io.BufferedReader) -> Any:
    """A reader of what the stream compresses, or None if it is not compressed."""
    start = stream.peek(10)
    return next((opener(stream) for magic, opener in _DECOMPRESSORS.items() if magic.match(start)), None)


def is_tar(start: bytes) -> bool:
    return start[257:263] in (b"ustar\0", b"ustar ")


def compression_ratio(data: bytes) -> float:
    return len(data) / len(zstd.compress(data, 1))


class Limited(io.RawIOBase):
    """Counts what a decompressor yields, since an archive's own word on its size can be false."""

    def __init__(self, stream: Any, limit: int, refusal: Callable[[], Exception]) -> None:
        self.stream, self.left, self.refusal = stream, limit, refusal

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self.stream.readinto(buffer)
        self._spend(count)
        return count

    def readall(self) -> bytes:
        chunks = []
        while chunk := self.stream.read(CHUNK_BYTES):
            self._spend(len(chunk))
            chunks.append(chunk)
        return b"".join(chunks)

    def _spend(self, count: int) -> None:
        self.left -= count
        if self.left < 0:
            raise self.refusal()


class Archive:
    """A zip or a tar, whose files can be opened in any order and from several threads.

    A compressed tar can only be read from its start, so it is read once into a temporary zip of its files, each
    compressed on its own. That takes about as much disk as gzip would.

    Attributes:
        sizes: Each file's unpacked size, by its name. A name that is used again gets " (2)" and so on.
    """

    def __init__(self, stream: io.BufferedReader, admit: Callable[[int, int], None]) -> None:
        """`admit` is given the files and bytes found so far, and raises an error if they are too many."""
        self._was_tar = is_tar(stream.peek(512))
        self._entries: dict[str, zipfile.ZipInfo] = {}
        self._uses: Counter[str] = Counter()
        self.sizes: dict[str, int] = {}
        if self._was_tar:
            self._zip = self._repacked(stream, admit)
            return
        self._zip = zipfile.ZipFile(stream.name if stream.seekable() else self._spooled(stream))
        for entry in self._zip.infolist():
            if not entry.is_dir():
                self._entries[self._listed(entry.filename, entry.file_size)] = entry
        admit(len(self.sizes), sum(self.sizes.values()))

    def _scratch_file(self) -> IO[bytes]:
        """A temporary file that lasts as long as the archive."""
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, spool.close)
        return spool

    def _spooled(self, stream: io.BufferedReader) -> IO[bytes]:
        spool = self._scratch_file()
        copyfileobj(stream, spool, CHUNK_BYTES)
        return spool

    def _listed(self, name: str, size: int) -> str:
        self._uses[name] += 1
        unique = name if self._uses[name] == 1 else f"{name} ({self._uses[name]})"
        self.sizes[unique] = size
        return unique

    def _repacked(self, stream: io.BufferedReader, admit: Callable[[int, int], None]) -> zipfile.ZipFile:
        spool, total = self._scratch_file(), 0
        with zipfile.ZipFile(spool, "w") as repacked, tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
            compressor = zstd.ZstdCompressor(level=1)
            for number, member in enumerate(tar):
                total += member.size
                admit(number + 1, total)
                source = tar.extractfile(member) if member.isfile() else None
                if source is None:
                    continue
                entry = zipfile.ZipInfo(str(number))
                with repacked.open(entry, "w", force_zip64=True) as target:
                    while chunk := source.read(CHUNK_BYTES):
                        target.write(compressor.compress(chunk))
                    target.write(compressor.flush())
                self._entries[self._listed(member.name.removeprefix("./"), member.size)] = entry
        drain(stream)  # the checksum comes last
        return zipfile.ZipFile(spool)

    def open(self, name: str) -> Any:
        member = self._zip.open(self._entries[name])
        return zstd.open(member) if self._was_tar else member

    @property
    def is_document(self) -> bool:
        """Workbooks and other office documents are zips too."""
        return not self._was_tar and ("[Content_Types].xml" in self.sizes or "mimetype" in self.sizes)


def drain(stream: io.BufferedReader) -> int:
    """Read to the end, and return how many bytes that was."""
    return sum(map(len, iter(lambda: stream.read(CHUNK_BYTES), b"")))
