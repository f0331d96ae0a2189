"""The `City` methods that put files into a city, and look into it."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from dockcast.api.base import CityBase
from dockcast.city.catalog import Folder
from dockcast.city.export import TABLES
from dockcast.city.info import Change, Info, clock_line, describe, file_table
from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.tables import as_polars, write_table

if TYPE_CHECKING:
    pass


class DataMethods(CityBase):
    def add(
        self,
        *sources: Any,
        timezone: str | None = None,
        country: str | None = None,
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        date_order: str | None = None,
    ) -> Change:
        """Add files, folders, archives or frames, whole or not at all. With none, correct the time zone or country."""
        from dockcast.city.update import add_files

        with tempfile.TemporaryDirectory() as scratch:
            paths = [_as_file(source, Path(scratch)) for source in sources]
            batch = add_files(
                Folder(self.path),
                paths,
                timezone=timezone,
                country=country,
                columns=columns,
                units=units,
                date_order=date_order,
                executor=self.executor,
            )
        city = self.snapshot()
        known = f"; {len(batch.known):,} were there already" if batch.known else ""
        headline = f"Added {len(batch.read):,} files to {self.path}{known}. {clock_line(city)}"
        return Change(headline, file_table(city, [item.source for item in batch.read]), batch.skipped)

    def remove(self, *files: str | Path) -> Change:
        """Take back what these files brought. Give the paths that were added, or the names that `info` shows."""
        from dockcast.city.update import remove_files

        before = self.snapshot()
        before.table("dropped")  # read now, as the change will replace it
        gone = remove_files(Folder(self.path), files)
        return Change(f"Removed {len(gone):,} files from {self.path}.", file_table(before, gone), [])

    def info(self) -> Info:
        return describe(self.snapshot())

    def table(self, name: str) -> pl.DataFrame:
        """`trips`, `stations`, `counts`, `weather`, `rejects`, `matches`, `conflicts` or `closures`."""
        return pl.concat(self.pieces(name))

    def pieces(self, name: str) -> Iterator[pl.DataFrame]:
        """A table a piece at a time, for one that may not fit in memory."""
        table = TABLES[require_choice(name, TABLES, "table")](self.snapshot())
        return iter([table]) if isinstance(table, pl.DataFrame) else table

    def export(self, name: str, path: str | Path) -> None:
        write_table(self.pieces(name), path)


def _as_file(source: Any, scratch: Path) -> Path:
    if isinstance(source, str | Path):
        return Path(source)
    if isinstance(source, list | tuple):
        raise DockcastError("Give each file as an argument of its own: city.add(*files).")
    frame = as_polars(source)
    path = scratch / f"frame-{frame.hash_rows().sum():016x}.parquet"
    frame.write_parquet(path)
    return path
