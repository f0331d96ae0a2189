"""Knowing the files that a city holds already, so that they are not read twice."""

import json
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from dockcast.city.catalog import Part, Source
from dockcast.city.snapshot import Snapshot
from dockcast.city.status.parts import as_numbers, hexadecimal
from dockcast.core.clock import DAY
from dockcast.read.files import FileRef
from dockcast.read.raw import ReadOptions

REMEMBERED = ("columns", "ignore")  # options that hold for the whole city
OF_ONE_FILE = ("units", "date_order", "encoding", "clock")
# A poll is this small. Reading it, and looking for it at its own time, is quicker than a search of the whole history.
POLL_FILES, POLL_BYTES = 4, 4 << 20


class HeldFiles:
    """Which of the files being added the city holds.

    Attributes:
        fingerprint: The options of this `add`, as a source keeps them.
        options: Those that each held file was read with, by its id. They are None for status that another version of
            its path has followed, as adding it again must bring it back.
    """

    def __init__(self, city: Snapshot, options: ReadOptions) -> None:
        self._city = city
        said = {name: value for name in (*REMEMBERED, *OF_ONE_FILE) if (value := getattr(options, name))}
        self.fingerprint = json.dumps(said, sort_keys=True, default=dict)
        self.options: dict[str, str | None] = {s.id: s.options for s in city.catalog.sources if not s.is_log}
        self._logs = {log.id: log.options for log in city.catalog.of_kind("status")}
        self._agreeing = set(filter(self._says_nothing_new, {source.options for source in city.catalog.sources}))
        self._has_searched = False

    def is_settled(self, key: str) -> bool:
        """Whether the city holds this file, and the user says nothing new of it."""
        return self.options.get(key) in self._agreeing

    def look_for(self, files: Mapping[str, FileRef]) -> None:
        """Search the city's status for these files, by their ids, unless they are a poll."""
        is_small = len(files) <= POLL_FILES and sum(file.size for file in files.values()) <= POLL_BYTES
        # Other options can give a table other times, or no times at all. A feed's snapshot dates itself.
        reads_alike = set(self._logs.values()) <= {self.fingerprint} or all(file.layout for file in files.values())
        if not (is_small and reads_alike):
            self._search(files, self._city.catalog.status)
            self._has_searched = True

    def look_at_their_times(self, sources: Sequence[Source]) -> None:
        """Search for status files that have been read, where their rows would be."""
        for source in [] if self._has_searched else sources:
            margin = 0 if source.clock == "utc" else DAY
            first, last = source.first - margin, source.last + margin
            self._search([source.id], [p for p in self._city.catalog.status if p.first <= last and p.last >= first])

    def _search(self, ids: Iterable[str], parts: Sequence[Part]) -> None:
        if not parts:
            return
        columns = ["file", "members", "log", "path", "name", "revision"]
        files = pl.concat(self._city.folder.get(part.files, columns) for part in parts)
        is_latest = pl.col("revision") == pl.max("revision").over("path", "name")
        members = pl.col("members").list.eval(pl.element().struct["file"])
        own = pl.when(members.list.len() > 0).then(members).otherwise(pl.concat_list("file"))
        held = files.select(own.alias("file"), pl.when(is_latest).then("log")).explode("file")
        held = held.filter(pl.col("file").is_in(as_numbers(ids).implode()))
        self.options |= zip(hexadecimal(held["file"]), map(self._logs.get, held["log"]), strict=True)

    def _says_nothing_new(self, fingerprint: str) -> bool:
        asked, held = json.loads(self.fingerprint), json.loads(fingerprint)
        compared = (*REMEMBERED, *OF_ONE_FILE) if asked.keys() & OF_ONE_FILE else REMEMBERED
        return all(asked.get(name) == (held.get(name) or None) for name in compared)
