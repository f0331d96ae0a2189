"""The files that a city holds: what became of their rows, what was noticed in them, and finding them by name."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
import polars as pl

from dockcast.city.catalog import Part, Source, as_text
from dockcast.city.instants import both_readings
from dockcast.city.snapshot import Snapshot
from dockcast.city.status.parts import as_numbers, hexadecimal, read_files
from dockcast.core.errors import DockcastError, some
from dockcast.core.notices import Notice

TALLIES = ("rows", "kept", "duplicates", "rejected")
REPLACED = "replaced-earlier-version"  # the code of the notice that a file corrected itself
# `source` is a status file's log, and any other file's own id. `first` and `last` are in UTC.
HELD = pl.Schema(
    dict.fromkeys(["id", "source", "name", "path", "kind", "read_as", "notices"], pl.String)
    | dict.fromkeys(["first", "last", "kept", "duplicates", "rejected"], pl.Int64)
)


def notices_as_json(notices: Iterable[Notice]) -> str:
    """Notices as a source keeps them."""
    listed = [astuple(notice) for notice in notices]
    return json.dumps(listed) if listed else ""


def notices_in(text: str) -> list[Notice]:
    """The opposite of `notices_as_json`."""
    return [Notice(code, message, tuple(stations)) for code, message, stations in json.loads(text or "[]")]


def held_files(city: Snapshot, ids: Collection[str] | None = None, parts: Sequence[Part] | None = None) -> pl.DataFrame:
    """`HELD`, `rows` and the `file` that users are shown, for all files or some.

    Args:
        city: The city.
        ids: The files wanted.
        parts: The parts of the status that hold their rows, if that is known.
    """
    sources = [s for s in city.catalog.sources if not s.is_log and (ids is None or s.id in ids)]
    status = read_files(city.folder, city.catalog.status if parts is None else parts)
    if ids is not None:
        status = status.filter(pl.col("file").is_in(as_numbers(ids).implode()))
    status = status.with_columns(hexadecimal(status["file"]), source="log", kind=pl.lit("status"))
    files = pl.concat([_of_sources(city, sources), status.select(HELD.names())])
    folder = pl.col("path").str.replace_all("\\", "/", literal=True).str.split("/").list.get(-2, null_on_oob=True)
    is_ambiguous = (pl.col("path").n_unique().over("name") > 1) & folder.is_not_null()
    return files.sort("name", "id").with_columns(
        rows=pl.sum_horizontal(TALLIES[1:]),
        file=pl.when(is_ambiguous).then(pl.concat_str(folder, "name", separator="/")).otherwise("name"),
    )


def _of_sources(city: Snapshot, sources: Sequence[Source]) -> pl.DataFrame:
    if not sources:
        return HELD.to_frame()
    dropped = city.table("dropped").group_by("source").agg(pl.col("reason").null_count(), rejected=pl.count("reason"))
    later = dropped.rows_by_key("source", unique=True)
    periods, rows = _periods(sources, city.timezone), []
    for source in sources:
        more_duplicates, more_rejected = later.get(source.id, (0, 0))
        duplicates, rejected = source.duplicates + more_duplicates, source.rejected + more_rejected
        tallies = (source.rows - duplicates - rejected, duplicates, rejected)
        described = (source.id, source.id, source.name, source.path, source.kind, source.read_as, source.notices)
        rows.append((*described, *periods.get(source.id, (None, None)), *tallies))
    return pl.DataFrame(rows, HELD, orient="row")


def _periods(sources: Sequence[Source], timezone: str) -> dict[str, list[int]]:
    """The first and last time in UTC of each source that has times."""
    periods: dict[str, list[int]] = {}
    for clock in {source.clock for source in sources if source.last}:
        alike = [source for source in sources if source.last and source.clock == clock]
        instants = both_readings(np.array([(s.first, s.last) for s in alike]).ravel(), alike[0], timezone)[0]
        periods |= dict(zip((source.id for source in alike), instants.reshape(-1, 2).tolist(), strict=True))
    return periods


def files_called(city: Snapshot, names: Sequence[str | Path]) -> set[str]:
    """The ids of the files, and of snapshots in bundles, that users mean by these paths or names."""
    status = read_files(city.folder, city.catalog.status)
    held = [(source.id, source.name, source.path) for source in city.catalog.sources if not source.is_log]
    for files in (status, _snapshots_in(status)):
        held += zip(hexadecimal(files["file"]), files["name"], files["path"], strict=True)
    files = pl.DataFrame(
        [(id_, name, Path(path).as_posix(), f"{Path(path).parent.as_posix()}/{name}") for id_, name, path in held],
        dict.fromkeys(["id", "name", "path", "full_name"], pl.String),
        orient="row",
    )
    called = {id_ for name in names for id_ in _called(files, name)["id"]}
    whole = status.filter(pl.col("file").is_in(as_numbers(called).implode()))
    return called - set(hexadecimal(_snapshots_in(whole)["file"]))


def _snapshots_in(files: pl.DataFrame) -> pl.DataFrame:
    return files["members"].explode().drop_nulls().struct.unnest().drop_nulls("file")


def _called(files: pl.DataFrame, name: str | Path) -> pl.DataFrame:
    """By the path that was added (a file or a folder), or by the name that `info` shows."""
    path, text = Path(name).resolve(), as_text(Path(name).as_posix())
    if not str(name).strip() or name == Path() or path == path.parent:  # as from a shell variable that was not set
        raise DockcastError(f"{str(name)!r} names no file, so nothing was removed. `dockcast info` lists the files.")
    for place in (as_text(path.as_posix()), text):  # frames and polls come from no real folder
        if (found := files.filter((pl.col("path") + "/").str.starts_with(f"{place}/"))).height:
            return found
    found = files.filter(
        ("/" + pl.col("name") + "/").str.contains(f"/{text}/", literal=True)
        | pl.col("full_name").str.ends_with(f"/{text}")
    )
    if found.is_empty() and path.is_file():  # the file has moved since
        found = files.filter(pl.col("path").str.ends_with(f"/{as_text(path.name)}"))
    if found.is_empty():
        raise DockcastError(f"The city holds no file called {name}. `dockcast info` lists its files.")
    if len(places := found["path"].unique().sort()) > 1:
        raise DockcastError(f"Several files are called {name}. Give one of these paths: {some(places)}.")
    return found
