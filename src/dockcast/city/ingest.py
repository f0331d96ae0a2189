"""Reading files into a city's tables, each on its own and so in parallel."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import polars as pl
import xxhash

from dockcast.city.catalog import CONFLICT, Folder, Source, as_text
from dockcast.city.files import notices_as_json
from dockcast.city.held import HeldFiles
from dockcast.city.snapshot import Snapshot
from dockcast.city.status.spool import Spool, StatusFile
from dockcast.city.timezone import centre_of, timezone_at
from dockcast.core.clock import MINUTE, QUARTER
from dockcast.core.errors import DockcastError, some
from dockcast.core.parallel import run_all
from dockcast.read.bundles import Bundle, bundle
from dockcast.read.columns import squash
from dockcast.read.documents import SNAPSHOT
from dockcast.read.files import FileRef, close_archives, contents
from dockcast.read.places import PLACES
from dockcast.read.raw import AmbiguousDatesError, NoHeaderError, ReadOptions, SkippedFileError
from dockcast.read.recognise import ReadFile, read_file

NOT_FATAL = (SkippedFileError, AmbiguousDatesError)  # the file is left out, or its siblings may help


@dataclass
class Ingested:
    """A stored file, and its share of the tables that span all files."""

    source: Source
    shares: dict[str, pl.DataFrame]


Result = Ingested | StatusFile | DockcastError


@dataclass
class Batch:
    """What came of some files.

    Attributes:
        tables: Those that were read, apart from status.
        status: The status that was read.
        known: The ids of those that the city holds already, and when each was saved.
        again: The ids of those that the city holds, and that were read anew.
        skipped: Why each of the others was left out.
    """

    tables: list[Ingested] = field(default_factory=list)
    status: list[StatusFile] = field(default_factory=list)
    known: dict[str, int] = field(default_factory=dict)
    again: set[str] = field(default_factory=set)
    skipped: list[str] = field(default_factory=list)

    @property
    def sources(self) -> list[Source]:
        return [*(item.source for item in self.tables), *(item.source for item in self.status)]


def ingest(city: Snapshot, paths: Sequence[Path], options: ReadOptions, executor: Executor | None) -> Batch:
    """Read the files that the city does not hold yet, or of which the user now says something new."""
    folder, held = Folder(city.folder.path.resolve()), HeldFiles(city, options)
    try:
        listed = run_all(contents, paths, executor, "Listing files")
        files = {_source_id(file): file for group in reversed(listed) for file in group}
        held.look_for(files)
        fresh = bundle([file for key, file in files.items() if not held.is_settled(key)])
        fresh.sort(key=lambda file: file.name)
        if options.timezone:
            results = run_all(partial(_ingest_one, folder, options), fresh, executor, "Reading files")
        else:
            results = _read_for_new_city(folder, options, fresh, executor)
        results = _with_help_of_siblings(folder, options, fresh, results, city.catalog.sources)
    finally:
        close_archives()
    status = [result for result in results if isinstance(result, StatusFile)]
    held.look_at_their_times([file.source for file in status])
    batch = Batch(
        tables=[result for result in results if isinstance(result, Ingested)],
        status=[file for file in status if not held.is_settled(file.source.id)],
        known={key: _saved(file) for key, file in files.items() if held.is_settled(key)},
        skipped=[str(result) for result in results if isinstance(result, DockcastError)],
    )
    for source in batch.sources:
        source.options = held.fingerprint
    members = (f"{member['file']:016x}" for file in batch.status for member in file.members)
    batch.again = {*(source.id for source in batch.sources), *members} & held.options.keys()
    if len(undated := [file.source.name for file in batch.status if file.is_undated]) > 1:
        raise DockcastError(
            f"Nothing says when these tables of status were true: {some(undated)}. Name their time with `columns=` "
            "time=HEADER, or put each one's time in its name, like status_2024-05-31T1745."
        )
    return batch


def _source_id(file: FileRef) -> str:
    return xxhash.xxh3_64_hexdigest(f"{file.digest}/{file.name}".encode(errors="replace"))


def _saved(file: FileRef) -> int:
    return (file.parts[-1] if isinstance(file, Bundle) else file).path.stat().st_mtime_ns // 1_000


def _read_for_new_city(
    folder: Folder, options: ReadOptions, files: list[FileRef], executor: Executor | None
) -> list[Result]:
    """The place helps to tell the weather's units, so weather is read again in the zone that the stations show."""
    results = run_all(partial(_ingest_or_fail, folder, options), files, executor, "Reading files")
    places = [item.shares["places"] for item in results if isinstance(item, Ingested) and "places" in item.shares]
    places += [item.places for item in results if isinstance(item, StatusFile)]
    centre = centre_of(pl.concat(frame["latitude", "longitude"] for frame in [PLACES.to_frame(), *places]))
    for at, result in enumerate(results):
        has_failed = isinstance(result, DockcastError) and not isinstance(result, NOT_FATAL)
        is_weather = isinstance(result, Ingested) and result.source.kind == "weather"
        if centre and (has_failed or is_weather):
            results[at] = _ingest_one(folder, replace(options, timezone=timezone_at(centre)), files[at])
        elif has_failed and isinstance(result, DockcastError):
            raise result
    return results


def _ingest_or_fail(folder: Folder, options: ReadOptions, file: FileRef) -> Result:
    try:
        return _ingest_one(folder, options, file)
    except DockcastError as error:
        return error


def _with_help_of_siblings(
    folder: Folder, options: ReadOptions, files: list[FileRef], results: list[Result], held: list[Source]
) -> list[Result]:
    """Read again the files that lack a header, or whose dates could be either way round."""
    siblings = [*held, *(result.source for result in results if not isinstance(result, DockcastError))]
    headers = tuple(sorted({tuple(source.header) for source in siblings if source.header}))
    options = replace(options, sibling_headers=headers)
    helped = []
    for file, first_try in zip(files, results, strict=True):
        result = _ingest_one(folder, options, file) if isinstance(first_try, NoHeaderError) else first_try
        if isinstance(result, AmbiguousDatesError):
            result = _with_siblings_order(folder, options, file, siblings, result)
        helped.append(result)
    return helped


def _with_siblings_order(
    folder: Folder, options: ReadOptions, file: FileRef, siblings: list[Source], error: DockcastError
) -> Ingested | StatusFile:
    """Borrow the day-month order on which all files with the same columns agree."""
    shown = [source for source in siblings if source.guesses.get("date order") in ("dmy", "mdy")]
    for order in sorted({source.guesses["date order"] for source in shown}):
        result = _ingest_one(folder, replace(options, date_order=order), file)
        if isinstance(result, DockcastError):
            break
        if {source.guesses["date order"] for source in shown if source.layout == result.source.layout} == {order}:
            result.source.guesses["date order"] = f"{order}, like its sibling files"
            return result
    raise error


def _ingest_one(folder: Folder, options: ReadOptions, file: FileRef) -> Result:
    spool = Spool(folder, undated_at=_saved(file))
    try:
        result = read_file(file, options, sink=spool.take)
    except NOT_FATAL as error:
        return error
    except pl.exceptions.PolarsError as error:  # frames and Parquet files can hold lists or bytes in any column
        raise DockcastError(
            f"{file.name}: a column is of a type that cannot be read ({str(error).splitlines()[0]}). "
            "Make it text or numbers, or leave it out with `ignore=`."
        ) from error
    reading, source = result.reading, _source(file, result)
    rejects = pl.concat([result.rejects, reading.conflicts.with_columns(reason=f"{CONFLICT}: " + pl.col("reason"))])
    if reading.kind != "status":
        return stored(folder, source, reading.rows, reading.places, rejects)
    assert reading.places is not None
    parts = file.parts if isinstance(file, Bundle) else ()
    members = [
        {"file": int(_source_id(part), 16), "name": as_text(part.name), "path": as_text(str(part.path))}
        for part in parts
    ]
    return StatusFile(source, reading.places, spool.finish(source, rejects), members, spool.is_undated)


def _source(file: FileRef, result: ReadFile) -> Source:
    reading, header = result.reading, [name for name in result.header if name != SNAPSHOT]
    source = Source(
        id=_source_id(file),
        name=file.name,
        path=str(file.path),
        kind=reading.kind,
        table="",
        rows=0,
        duplicates=reading.duplicates,
        rejected=0,
        clock=reading.clock,
        layout=xxhash.xxh3_64_hexdigest(" ".join(sorted(filter(None, map(squash, header)))).encode()),
        options="",
        guesses=reading.guesses,
        stamp=result.stamp,
        saved=_saved(file),
        header=header,
        unused=list(reading.unused),
        notices=notices_as_json(reading.notices),
    )
    if reading.kind == "stations" and result.stamp and reading.places is not None:
        stations = reading.places.drop("place", "first", "last", "uses").sort(pl.all())
        source.since, source.content = result.stamp, xxhash.xxh3_64_hexdigest(stations.write_csv().encode())
    return source


def stored(
    folder: Folder, source: Source, rows: pl.DataFrame, places: pl.DataFrame | None, rejects: pl.DataFrame
) -> Ingested:
    """Store a file's rows, and note in `source` what the city needs to know without reading them."""
    shares = {"rejects": rejects} | ({} if places is None else {"places": places})
    source.table, source.rejected = folder.put(rows), rejects.height
    source.rows = rows.height + source.duplicates + rejects.height
    if time := next((name for name in ("start", "time") if name in rows.columns), None):
        source.first, source.last = rows.select(first=pl.min(time), last=pl.max(time)).row(0)
    if source.kind == "trips":
        source.has_trip_ids, source.has_bikes = bool(rows["trip_id"].count()), bool(rows["bike_id"].count())
        source.has_seconds = bool((rows["start"].head(5_000) % MINUTE != 0).any())
        source.has_staff = "staff" in rows and rows["staff"].any()
        source.backwards = int((rows["end"] < rows["start"]).sum())
        quarters = rows.group_by(time=pl.col("start") // QUARTER * QUARTER).agg(trips=pl.len().cast(pl.Int64))
        shares["quarters"] = quarters.sort("time")
    return Ingested(source, {name: share.with_columns(source=pl.lit(source.id)) for name, share in shares.items()})
