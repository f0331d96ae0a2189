"""A city folder on disk: `city.json`, and the immutable tables that it names."""

import io
import json
import os
import re
import uuid
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl
import xxhash

from dockcast.city.leases import Lease, keep_for_readers, leased_catalogs, read_with_lease
from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError

FORMAT_VERSION = 2
TABLE_OR_SCRATCH = re.compile(r"[0-9a-f]{32}\.parquet|\.(city\.json\.|[0-9a-f]{32}\.parquet\.)?[0-9a-f]{32}\.tmp")
CONFLICT = "conflicts with another row"  # how the reason starts for a row that was overruled
SKIPPED_HOUR = "a time that the clocks skipped"


def as_text(name: str) -> str:
    """A file's name with any bytes that are not UTF-8 spelt out, as a table cannot hold them."""
    return name.encode(errors="backslashreplace").decode()


@dataclass
class Source:
    """One added file. Its counts are those found in the file alone; the `dropped` table has the rest.

    Status files may be countless, so the catalog has one source for all those that were read alike: a *log*. It has
    no table and no counts of its own. The files are listed with their rows, in the `Part`s.
    """

    id: str
    name: str
    path: str
    kind: str
    table: str
    rows: int
    duplicates: int
    rejected: int
    clock: str
    layout: str  # equal for files with the same columns
    options: str
    guesses: dict[str, str]
    first: int = 0
    last: int = 0
    stamp: int = 0  # when a feed says that it was made
    revision: int = 0  # counts the versions of one path
    has_trip_ids: bool = False
    has_bikes: bool = False
    has_seconds: bool = False
    backwards: int = 0
    has_staff: bool = False
    saved: int = 0  # when the file was written; 0 in format 1
    rank: int = 0  # its place in `precedence.oldest_first`; 0 in format 1
    since: int = 0  # a station list's first stamp: `stamp` moves on while later polls find the list unchanged
    content: str = ""  # equal for station lists that say the same
    header: list[str] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    notices: str = ""  # as JSON

    def __post_init__(self) -> None:
        self.name, self.path = as_text(self.name), as_text(self.path)

    @property
    def precedence(self) -> tuple[int, int, int, str, str]:
        """Higher wins a conflict: a later feed, and then the newer file."""
        return self.stamp, self.rank, self.revision, self.name, self.id

    @property
    def known_from(self) -> int:
        """When a station list was first seen, or 0 if it has no date."""
        return self.since or self.stamp

    @property
    def is_log(self) -> bool:
        return not self.table

    @property
    def is_of_changes(self) -> bool:
        """Whether it has a row only when a station reports, and not one for each poll."""
        return self.guesses.get("log") == "changes"

    @property
    def read_as(self) -> str:
        return "; ".join(f"{what}: {guess}" for what, guess in self.guesses.items())

    @property
    def lists_stations(self) -> bool:
        return self.kind == "stations" or self.guesses.get("stations") == "listed"


@dataclass(frozen=True)
class Part:
    """All the status of a stretch of time, which no other part shares. See `status.parts` for its tables."""

    first: int
    last: int
    size: int  # rows, used or not
    rows: str
    sightings: str
    files: str
    unused: str | None


@dataclass
class Catalog:
    """What `city.json` says."""

    timezone: str = ""
    timezone_guessed_at: list[float] | None = None
    country: str | None = None
    country_guessed: bool = True
    columns: dict[str, list[str]] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    tables: dict[str, str] = field(default_factory=dict)
    status: list[Part] = field(default_factory=list)

    def of_kind(self, *kinds: str) -> list[Source]:
        """Sources, the one that wins conflicts first."""
        chosen = (source for source in self.sources if source.kind in kinds)
        return sorted(chosen, key=lambda source: source.precedence, reverse=True)

    def draft(self) -> "Catalog":
        """A copy whose fields, and whose sources' fields, can be set without changing this one."""
        return replace(self, sources=[copy(source) for source in self.sources], tables=dict(self.tables))

    def table_names(self) -> set[str | None]:
        """Every table that belongs to the city."""
        of_parts = (name for part in self.status for name in (part.rows, part.sightings, part.files, part.unused))
        return {*self.tables.values(), *(source.table for source in self.sources), *of_parts}


@dataclass(frozen=True)
class Folder:
    """Tables are named by their checksum and never change, so replacing `city.json` commits a whole change."""

    path: Path

    @property
    def is_city(self) -> bool:
        return (self.path / "city.json").is_file()

    @property
    def changed_at(self) -> int:
        """When the last change was committed, by the file system's clock."""
        return (self.path / "city.json").stat().st_mtime_ns // 1_000

    def load(self) -> Catalog:
        """The catalog. Its tables may go at the next change, unless this is the writer that asks."""
        return self.lease()[0]

    def lease(self) -> tuple[Catalog, Lease]:
        """The catalog, whose tables stay for as long as the lease is kept."""
        if not self.is_city:
            raise DockcastError(f"There is no city at {self.path}. Make one with `dockcast add {self.path} FILES`.")
        text, lease = read_with_lease(self.path / "city.json")
        return self._parse(text), lease

    def _parse(self, text: bytes) -> Catalog:
        try:
            fields = json.loads(text)
            if (version := fields.pop("format")) <= FORMAT_VERSION:
                sources = [Source(**source) for source in fields.pop("sources")]
                parts = [Part(**part) for part in fields.pop("status", [])]
                return Catalog(**fields, sources=sources, status=parts)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._damaged("city.json") from error
        raise DockcastError(
            f"{self.path} has format {version}, and this dockcast reads up to {FORMAT_VERSION}. Upgrade dockcast."
        )

    def commit(self, catalog: Catalog) -> None:
        """Make this catalog the city's, in one step."""
        text = json.dumps({"format": FORMAT_VERSION} | vars(catalog), default=vars)  # an indent is ten times slower
        keep_for_readers(self.path / "city.json", self.path / "tables")
        with replacing(self.path / "city.json") as scratch:
            scratch.write_text(text, encoding="utf-8")

    def put(self, table: pl.DataFrame) -> str:
        """Store a table, and return its name."""
        data = io.BytesIO()
        table.write_parquet(data, compression="zstd", compression_level=1, statistics=False)
        name = f"{xxhash.xxh3_128_hexdigest(data.getbuffer())}.parquet"
        with replacing(self.path / "tables" / name) as scratch:
            scratch.write_bytes(data.getbuffer())
        return name

    def put_scratch(self, data: memoryview) -> Path:
        """Store bytes until the end of the present change."""
        path = self.path / "tables" / f".{uuid.uuid4().hex}.tmp"
        try:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)
        except OSError as error:
            raise DockcastError(f"Cannot write in {self.path}: {error.strerror}. It is as it was.") from error
        return path

    def get(self, name: str, columns: list[str] | None = None) -> pl.DataFrame:
        """A stored table, or some of its columns."""
        return pl.read_parquet(self._checked(name), columns=columns)

    def get_present(self, name: str, columns: list[str]) -> pl.DataFrame:
        """Those of the columns that a stored table has. One of an earlier format may lack some."""
        data = self._checked(name)
        present = pl.read_parquet_schema(data)
        return pl.read_parquet(data, columns=[column for column in columns if column in present])

    def _checked(self, name: str) -> bytes:
        try:
            data = (self.path / "tables" / Path(name).name).read_bytes()
        except FileNotFoundError as error:
            raise self._damaged(f"tables/{name}") from error
        if f"{xxhash.xxh3_128_hexdigest(data)}.parquet" != name:
            raise self._damaged(f"tables/{name}")
        return data

    def sweep(self) -> None:
        """Delete what neither the city nor a reader needs: old tables, and the leavings of an interrupted change."""
        tables = self.path / "tables"
        needed = self.load().table_names() if self.is_city else set()
        for text in leased_catalogs(tables):
            needed |= self._parse(text).table_names()
        for folder in filter(Path.is_dir, (self.path, tables)):
            for name in set(os.listdir(folder)) - needed:  # noqa: PTH208 (a Path for each table would slow every poll)
                if TABLE_OR_SCRATCH.fullmatch(name) and (folder == tables or name.startswith(".")):
                    (folder / name).unlink(missing_ok=True)

    def _damaged(self, name: str) -> DockcastError:
        return DockcastError(
            f"{self.path / name} is damaged or missing. Restore it from a backup, or add your files to a new city."
        )
