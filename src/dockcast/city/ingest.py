"""Reading files into a city's tables, each on its own and so in parallel."""

import json
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl
import xxhash

from dockcast.city.catalog import Catalog, Folder, Source
from dockcast.core.clock import MINUTE, QUARTER, SECOND
from dockcast.core.errors import DockcastError
from dockcast.core.parallel import run_all
from dockcast.read.columns import squash
from dockcast.read.files import FileRef, close_archives, contents
from dockcast.read.raw import AmbiguousDatesError, ReadOptions, SkippedFileError
from dockcast.read.recognise import read_file


@dataclass
class Ingested:
    """A stored file, and its share of the tables that span all files."""

    source: Source
    shares: dict[str, pl.DataFrame]


@dataclass
class Batch:
    read: list[Ingested]
    known: list[Source]
    skipped: list[str]


def ingest(folder: Folder, catalog: Catalog, paths: Sequence[Path], options: ReadOptions, executor: Executor) -> Batch:
    listed = run_all(contents, paths, executor, "Listing files")
    files = {_source_id(file): file for group in reversed(listed) for file in group}
    asked = _fingerprint(options)
    held = {source.id: source for source in catalog.sources}
    # A file is read again only if the user now says something new about it.
    plain = not (options.units or options.date_order)
    known = [
        held[key]
        for key in files
        if key in held and (held[key].options == asked or (plain and _same_columns(held[key].options, asked)))
    ]
    fresh = sorted((files[key] for key in files.keys() - {source.id for source in known}), key=lambda file: file.name)
    results = run_all(partial(_ingest_one, folder, options), fresh, executor, "Reading files")
    siblings = [*catalog.sources, *(result.source for result in results if isinstance(result, Ingested))]
    for position, (file, result) in enumerate(zip(fresh, results, strict=True)):
        if isinstance(result, AmbiguousDatesError):
            results[position] = _with_siblings_order(folder, options, file, siblings, result)
    close_archives()
    read = [result for result in results if isinstance(result, Ingested)]
    for item in read:
        item.source.options = asked
        earlier = [
            source for source in catalog.sources if (source.path, source.name) == (item.source.path, item.source.name)
        ]
        item.source.revision = max((source.revision + (source.id != item.source.id) for source in earlier), default=0)
    return Batch(read, known, [str(result) for result in results if isinstance(result, SkippedFileError)])


def _source_id(file: FileRef) -> str:
    return xxhash.xxh3_64_hexdigest(f"{file.digest}/{file.name}".encode(errors="replace"))


def _fingerprint(options: ReadOptions) -> str:
    return json.dumps(asdict(options), sort_keys=True)


def _same_columns(one: str, other: str) -> bool:
    return bool(json.loads(one)["columns"] == json.loads(other)["columns"])


def _with_siblings_order(
    folder: Folder, options: ReadOptions, file: FileRef, siblings: list[Source], error: DockcastError
) -> Ingested:
    """Borrow the day-month order on which all files with the same columns agree."""
    shown = [source for source in siblings if source.guesses.get("date order") in ("dmy", "mdy")]
    for order in sorted({source.guesses["date order"] for source in shown}):
        result = _ingest_one(folder, replace(options, date_order=order), file)
        if not isinstance(result, Ingested):
            break
        if {source.guesses["date order"] for source in shown if source.layout == result.source.layout} == {order}:
            result.source.guesses["date order"] = f"{order}, like its sibling files"
            return result
    raise error


def _ingest_one(folder: Folder, options: ReadOptions, file: FileRef) -> Ingested | DockcastError:
    try:
        result = read_file(file, options)
    except (SkippedFileError, AmbiguousDatesError) as error:
        return error
    reading, rows = result.reading, result.reading.rows
    shares = {"rejects": result.rejects} | ({} if reading.places is None else {"places": reading.places})
    if reading.kind == "status" and rows["time"].has_nulls():  # a table of stock is as of when it was saved
        rows, reading.clock = rows.with_columns(time=pl.lit(int(file.path.stat().st_mtime) * SECOND)), "utc"
    source = Source(
        id=_source_id(file),
        name=file.name,
        path=str(file.path),
        kind=reading.kind,
        table=folder.put(rows),
        rows=rows.height + reading.duplicates + result.rejects.height,
        duplicates=reading.duplicates,
        rejected=result.rejects.height,
        clock=reading.clock,
        layout=xxhash.xxh3_64_hexdigest(" ".join(sorted(filter(None, map(squash, result.header)))).encode()),
        options="",
        guesses=reading.guesses,
        stamp=result.stamp,
    )
    if time := next((name for name in ("start", "time") if name in rows.columns), None):
        source.first, source.last = rows.select(first=pl.min(time), last=pl.max(time)).row(0)
    if reading.kind == "trips":
        source.has_trip_ids, source.has_bikes = bool(rows["trip_id"].count()), bool(rows["bike_id"].count())
        source.has_seconds = bool((rows["start"].head(5_000) % MINUTE != 0).any())
        source.backwards = int((rows["end"] < rows["start"]).sum())
        quarters = rows.group_by(time=pl.col("start") // QUARTER * QUARTER).agg(trips=pl.len().cast(pl.Int64))
        shares["quarters"] = quarters.sort("time")
    return Ingested(source, {name: share.with_columns(source=pl.lit(source.id)) for name, share in shares.items()})
