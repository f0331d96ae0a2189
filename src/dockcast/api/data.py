"""The `City` methods that put files into a city, and look into it."""

import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
import xxhash

from dockcast.api.base import CityBase
from dockcast.city.catalog import Folder
from dockcast.city.export import TABLES
from dockcast.city.info import Change, Info, describe
from dockcast.city.precedence import FRAMES
from dockcast.core.errors import DockcastError, require_choice
from dockcast.core.frames import as_polars
from dockcast.core.tables import write_table
from dockcast.read.raw import ReadOptions


class DataMethods(CityBase):
    def add(
        self,
        *sources: Any,
        timezone: str | None = None,
        country: str | None = None,
        columns: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        date_order: str | None = None,
        encoding: str | None = None,
        clock: str | None = None,
        ignore: Sequence[str] = (),
    ) -> Change:
        """Add files, folders, archives or frames, whole or not at all. With none, correct the time zone or country.

        For example, `city.add("downloads", stations_frame, timezone="Europe/London")`.

        Args:
            sources: Paths, and Polars or pandas frames. One that the city holds already is not read again.
            timezone: The city's. By default it is found from the stations' positions.
            country: Whose public holidays apply, such as `US` or `GB-ENG`. By default, from the time zone.
            columns: For a role, the header that plays it. The city remembers these.
            units: For a role, its unit, such as `{"temperature": "F"}`.
            date_order: `dmy` or `mdy`, for dates that could be either way round.
            encoding: Of text files. By default it is detected.
            clock: The time zone that these files' times are really in, or `local` for the city's.
            ignore: Headers of columns to leave out. The city remembers these.

        Returns:
            What became of each file's rows, how each layout was read, and what looks wrong.
        """
        from dockcast.city.update import add_files

        options = ReadOptions(
            columns={role: (header,) for role, header in (columns or {}).items()},
            units=dict(units or {}),
            date_order=date_order,
            encoding=encoding,
            clock=clock,
            ignore=(ignore,) if isinstance(ignore, str) else tuple(ignore),
        )
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name).resolve()
            paths = [_as_file(source, scratch) for source in sources]
            return add_files(
                Folder(self.path),
                paths,
                options,
                timezone=timezone,
                country=country,
                scratch=scratch,
                executor=self.executor,
            )

    def add_poll(self, status: bytes, stations: bytes | None = None, *, timezone: str | None = None) -> Change:
        """Add one poll of a live feed, in a time that does not grow with the city's history.

        A poll that the city holds already, or a station list that has not changed, stores nothing.
        For example, `city.add_poll(httpx.get(status_url).content)`. `city.remove("polls")` takes them all back.

        Args:
            status: The feed's status document as it was served, such as GBFS's `station_status.json`.
            stations: Its list of stations, if it has one apart.
            timezone: The city's, if this poll makes the city and gives no positions.

        Returns:
            What `add` does.
        """
        from dockcast.city.update import add_files

        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name).resolve()
            documents = {"status": status} | ({"stations": stations} if stations else {})
            paths = [_saved(data, scratch / "polls", f"{kind}-{{}}.json") for kind, data in documents.items()]
            return add_files(Folder(self.path), paths, ReadOptions(), timezone=timezone, scratch=scratch)

    def remove(self, *files: str | Path) -> Change:
        """Take back what these files brought, as in `city.remove("2024-05.csv")`.

        Args:
            files: The paths of files or folders that were added, or the names that `info` shows.

        Returns:
            The files that went, and their rows.
        """
        from dockcast.city.update import remove_files

        if not files:
            raise DockcastError("Nothing to remove. Name the files; `dockcast info` lists them.")
        return remove_files(Folder(self.path), files)

    def info(self) -> Info:
        """What the city holds: its periods and gaps, how its files were read, and every row accounted for."""
        return describe(self.snapshot())

    def table(self, name: str) -> pl.DataFrame:
        """`trips`, `stations`, `counts`, `status`, `weather`, `rejects`, `matches`, `conflicts` or `closures`."""
        return pl.concat(self.pieces(name))

    def pieces(self, name: str) -> Iterator[pl.DataFrame]:
        """A `table` a piece at a time, for one that may not fit in memory."""
        table = TABLES[require_choice(name, TABLES, "table")](self.snapshot())
        return iter([table]) if isinstance(table, pl.DataFrame) else table

    def export(self, name: str, path: str | Path) -> None:
        """Write a `table` as `.csv`, `.parquet`, `.json` or `.xlsx`, or as CSV to `-`, standard output."""
        write_table(self.pieces(name), path)


def _as_file(source: Any, scratch: Path) -> Path:
    if isinstance(source, str) and not source.strip():
        raise DockcastError(f"{source!r} names no file. Give the path of a file or a folder.")
    if isinstance(source, str | Path):
        return Path(source)
    if isinstance(source, list | tuple):
        raise DockcastError("Give each file as an argument of its own: city.add(*files).")
    frame, data = as_polars(source), io.BytesIO()
    if not frame.width:
        raise DockcastError("The frame has no columns. Give one that holds a table.")
    if objects := [repr(name) for name, dtype in frame.schema.items() if dtype == pl.Object]:
        raise DockcastError(f"The frame holds Python objects in {', '.join(objects)}. Make them text, or drop them.")
    try:
        frame.rechunk().write_parquet(data)
    except pl.exceptions.PolarsError as error:
        raise DockcastError(f"The frame cannot be stored ({error}). Make its unusual columns text.") from error
    return _saved(data.getvalue(), scratch / FRAMES, "frame-{}.parquet")


def _saved(data: bytes, folder: Path, pattern: str) -> Path:
    """A file named by its checksum, so that the city knows it if it comes again."""
    path = folder / pattern.format(xxhash.xxh3_64_hexdigest(data))
    try:
        folder.mkdir(exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        raise DockcastError(f"Cannot write the temporary file {path}: {error.strerror}.") from error
    return path
