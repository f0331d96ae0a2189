"""Which of two files is the newer, and so wins where they disagree."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise
from typing import Protocol, TypeVar

from dockcast.core.clock import SECOND

AT_ONCE = SECOND  # files saved this close together were copied or unpacked together, in no telling order
DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-_.T ]?\d\d)*(?!\d)")
COPY = re.compile(r" ?\((\d{1,4})\)(?=\.|$)")  # how browsers number a second download
FRAMES = "frames"  # the folder that frames are said to come from; their names are checksums, and say nothing


class Dated(Protocol):
    """What is known of a file's age. `Source` says what the fields mean."""

    id: str
    name: str
    path: str
    stamp: int
    saved: int
    revision: int


File = TypeVar("File", bound=Dated)


def oldest_first(files: Iterable[File]) -> list[File]:
    """Order files by the best evidence of their age.

    That is, from strongest to weakest: a feed's own time; the order in which versions of one path were added; the dates
    in names that are otherwise alike; when the files were saved; and their names.
    """
    by_time = sorted(files, key=lambda file: file.saved)
    undated = [file for file in by_time if not file.saved]  # format 1 keeps the order that it had
    dated = by_time[len(undated) :]
    moment = dict.fromkeys((file.id for file in dated), 0)
    for earlier, later in pairwise(dated):
        moment[later.id] = moment[earlier.id] + (later.saved - earlier.saved >= AT_ONCE)
    order = [
        *sorted(undated, key=lambda file: (file.revision, file.name, file.id)),
        *sorted(dated, key=lambda file: (moment[file.id], *_name_and_copy(file), file.id)),
    ]
    if dated:
        _reorder(order, _series, lambda file: [re.sub(r"\D", "", date) for date in DATE.findall(file.name)])
        _reorder(order, lambda file: (file.path, file.name), lambda file: [f"{file.revision:020}"])
    return sorted(order, key=lambda file: file.stamp)


def _name_and_copy(file: Dated) -> tuple[str, int]:
    return COPY.sub("", file.name), int(copy[1]) if (copy := COPY.search(file.name)) else 0


def _series(file: Dated) -> str:
    return file.id if file.path.startswith(f"{FRAMES}/") else DATE.sub("#", _name_and_copy(file)[0])


def _reorder(order: list[File], group: Callable[[File], Hashable], key: Callable[[File], list[str]]) -> None:
    """Sort the members of each group among the positions that they hold."""
    groups = defaultdict(list)
    for position, file in enumerate(order):
        groups[group(file)].append(position)
    for positions in groups.values():
        for position, file in zip(positions, sorted((order[at] for at in positions), key=key), strict=True):
            order[position] = file
