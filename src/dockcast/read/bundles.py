"""A feed's many small snapshots, gathered so that each few hundred are read and stored as one table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import xxhash

from dockcast.read.files import FileRef
from dockcast.read.sniffing import STATION_LIST

FEWEST_SNAPSHOTS = 50  # fewer stay files of their own, which can be listed and removed one by one
LARGEST_SNAPSHOT = 8 << 20  # London's BikePoint, the largest feed known, is 2 MB
BUNDLE_BYTES = 64 << 20  # about 250,000 rows of GBFS
BUNDLE_FILES = 5_000


@dataclass(frozen=True)
class Bundle(FileRef):
    """Snapshots of one layout. `path` is their archive, or the folder that holds them all."""

    parts: tuple[FileRef, ...] = ()

    @property
    def name(self) -> str:
        first, last = (
            "/".join((*part.path.relative_to(self.path).parts, *part.members))
            for part in (self.parts[0], self.parts[-1])
        )
        return f"{self.path.name}/{first} to {last} ({len(self.parts):,} files)"


def bundle(files: Sequence[FileRef]) -> list[FileRef]:
    """The same files, with each long run of a feed's snapshots replaced by a few `Bundle`s."""
    alone: list[FileRef] = []
    runs: dict[tuple[str, Path], list[FileRef]] = defaultdict(list)
    for file in files:
        if file.layout and file.size <= LARGEST_SNAPSHOT:
            runs[file.layout, file.home].append(file)
        else:
            alone.append(file)
    for run in runs.values():
        run.sort(key=lambda file: (file.path.parts, file.members))
        if len(run) < FEWEST_SNAPSHOTS:
            alone += run
            continue
        # A list of stations that has changed keeps its own date, so that capacity is known through time.
        spells = [list(same) for _, same in groupby(run, _content)] if run[0].layout == STATION_LIST else [run]
        alone += [_bundle_of(piece) if piece[1:] else piece[0] for spell in spells for piece in _in_pieces(spell)]
    return alone


def _content(file: FileRef) -> int:
    """A hash of a feed, apart from the time at which it was served."""
    with file.open() as stream:
        return xxhash.xxh3_64_intdigest(re.sub(rb'"last_?[uU]pdated\w*"\s*:[^,}]*', b"", stream.read(), count=1))


def _in_pieces(run: list[FileRef]) -> Iterator[list[FileRef]]:
    """Pieces of nearly equal length, so that none is left with a snapshot or two."""
    count = max(sum(file.size for file in run) // BUNDLE_BYTES, len(run) // BUNDLE_FILES) + 1
    for piece in range(count):
        yield run[len(run) * piece // count : len(run) * (piece + 1) // count]


def _bundle_of(parts: list[FileRef]) -> Bundle:
    digest = xxhash.xxh3_128_hexdigest("\n".join(part.digest + part.name for part in parts).encode(errors="replace"))
    path = Path(os.path.commonpath([parts[0].path, parts[-1].path]))
    return Bundle(path, (), digest, sum(part.size for part in parts), parts[0].layout, tuple(parts))
