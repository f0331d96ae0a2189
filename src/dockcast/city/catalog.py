"""A city folder on disk: `city.json`, and the immutable tables that it names."""

import io
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import polars as pl
import xxhash

from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError

FORMAT_VERSION = 1


@dataclass
class Source:
    """One added file. Its counts are those found in the file alone; the `dropped` table has the rest."""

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
    stamp: int = 0
    revision: int = 0
    has_trip_ids: bool = False
    has_bikes: bool = False
    has_seconds: bool = False
    backwards: int = 0

    @property
    def precedence(self) -> tuple[int, int, str, str]:
        """Higher wins a conflict: a later feed, a later version of one path, then a later name."""
        return self.stamp, self.revision, self.name, self.id


@dataclass
class Catalog:
    timezone: str = ""
    timezone_guessed_at: list[float] | None = None
    country: str | None = None
    country_guessed: bool = True
    columns: dict[str, list[str]] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    tables: dict[str, str] = field(default_factory=dict)

    def of_kind(self, *kinds: str) -> list[Source]:
        """Sources, the one that wins conflicts first."""
        chosen = (source for source in self.sources if source.kind in kinds)
        return sorted(chosen, key=lambda source: source.precedence, reverse=True)


@dataclass(frozen=True)
class Folder:
    """Tables are named by their checksum and never change, so replacing `city.json` commits a whole change."""

    path: Path

    @property
    def is_city(self) -> bool:
        return (self.path / "city.json").is_file()

    def load(self) -> Catalog:
        if not self.is_city:
            raise DockcastError(f"There is no city at {self.path}. Make one with `dockcast add {self.path} FILES`.")
        try:
            fields = json.loads((self.path / "city.json").read_bytes())
            if (version := fields.pop("format")) <= FORMAT_VERSION:
                return Catalog(**fields | {"sources": [Source(**source) for source in fields["sources"]]})
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self._damaged("city.json") from error
        raise DockcastError(
            f"{self.path} has format {version}, and this dockcast reads up to {FORMAT_VERSION}. Upgrade dockcast."
        )

    def commit(self, catalog: Catalog) -> None:
        with replacing(self.path / "city.json") as scratch:
            scratch.write_text(json.dumps({"format": FORMAT_VERSION} | asdict(catalog), indent=1), encoding="utf-8")

    def put(self, table: pl.DataFrame) -> str:
        data = io.BytesIO()
        table.write_parquet(data, compression="zstd", compression_level=1, statistics=False)
        name = f"{xxhash.xxh3_128_hexdigest(data.getbuffer())}.parquet"
        with replacing(self.path / "tables" / name) as scratch:
            scratch.write_bytes(data.getbuffer())
        return name

    def get(self, name: str, columns: list[str] | None = None) -> pl.DataFrame:
        try:
            data = (self.path / "tables" / Path(name).name).read_bytes()
        except FileNotFoundError as error:
            raise self._damaged(f"tables/{name}") from error
        if f"{xxhash.xxh3_128_hexdigest(data)}.parquet" != name:
            raise self._damaged(f"tables/{name}")
        return pl.read_parquet(data, columns=columns)

    def sweep(self, catalog: Catalog) -> None:
        """Delete what the catalog does not name: old tables, and the leavings of an interrupted change."""
        named = {*catalog.tables.values(), *(source.table for source in catalog.sources)}
        for pattern in ("tables/" + "?" * 32 + ".parquet", "tables/.*.tmp", "." + "?" * 32 + ".tmp"):
            for file in self.path.glob(pattern):
                if file.name not in named:
                    file.unlink(missing_ok=True)

    def _damaged(self, name: str) -> DockcastError:
        return DockcastError(
            f"{self.path / name} is damaged or missing. If the city was being changed just now, try again. "
            "Otherwise restore it from a backup, or add your files to a new city."
        )
