"""Reading files into a city's tables, each on its own and so in parallel."""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import xxhash

from dockcast.city.catalog import CONFLICT, Folder, Part, Source
from dockcast.city.files import notices_as_json
from dockcast.city.snapshot import Snapshot
from dockcast.city.status.spool import Spool, StatusFile
from dockcast.core.clock import DAY, MINUTE, QUARTER
from dockcast.core.errors import DockcastError, some
from dockcast.core.parallel import run_all
from dockcast.read.bundles import Bundle, bundle
from dockcast.read.columns import squash
from dockcast.read.documents import SNAPSHOT
from dockcast.read.files import FileRef, close_archives, contents
from dockcast.read.raw import AmbiguousDatesError, NoHeaderError, ReadOptions, SkippedFileError
from dockcast.read.recognise import ReadFile, read_file

REMEMBERED = ("columns", "ignore")  # options that hold for the whole city
OF_ONE_FILE = ("units", "date_order", "encoding", "clock")
# A poll is this small. Reading it, and looking for it at its own time, is quicker than a search of the whole history.
POLL_FILES, POLL_BYTES = 4, 4 << 20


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
    folder = Folder(city.folder.path.resolve())
    try:
        listed = run_all(contents, paths, executor, "Listing files")
        files = {_source_id(file): file for group in reversed(listed) for file in group}
        batch = _already_held(city, files, options)
        fresh = bundle([file for key, file in files.items() if key not in batch.known])
        fresh.sort(key=lambda file: file.name)
        results = run_all(partial(_ingest_one, folder, options), fresh, executor, "Reading files")
        results = _with_help_of_siblings(folder, options, fresh, results, city.catalog.sources)
    finally:
        close_archives()
    for result in results:
        if isinstance(result, DockcastError):
            batch.skipped.append(str(result))
            continue
        result.source.options = _fingerprint(options)
        if isinstance(result, Ingested):
            batch.tables.append(result)
        elif result.source.id in batch.again or not _sort_out_if_held(city, result.source, options, batch):
            batch.status.append(result)
    batch.again &= {
        *(source.id for source in batch.sources),
        *(_id(m["file"]) for f in batch.status for m in f.members),
    }
    if len(undated := [file.source.name for file in batch.status if file.is_undated]) > 1:
        raise DockcastError(
            f"Nothing says when these tables of status were true: {some(undated)}. Name their time with `columns=` "
            "time=HEADER, or put each one's time in its name, like status_2024-05-31T1745."
        )
    return batch


def _id(file: Any) -> str:
    return f"{file:016x}"


def _source_id(file: FileRef) -> str:
    return xxhash.xxh3_64_hexdigest(f"{file.digest}/{file.name}".encode(errors="replace"))


def _saved(file: FileRef) -> int:
    return (file.parts[-1] if isinstance(file, Bundle) else file).path.stat().st_mtime_ns // 1_000


def _fingerprint(options: ReadOptions) -> str:
    said = {name: value for name in (*REMEMBERED, *OF_ONE_FILE) if (value := getattr(options, name))}
    return json.dumps(said, sort_keys=True, default=dict)


def _says_nothing_new(options: ReadOptions, fingerprint: str) -> bool:
    asked, held = json.loads(_fingerprint(options)), json.loads(fingerprint)
    compared = (*REMEMBERED, *OF_ONE_FILE) if asked.keys() & OF_ONE_FILE else REMEMBERED
    return all(asked.get(name) == (held.get(name) or None) for name in compared)


def _already_held(city: Snapshot, files: Mapping[str, FileRef], options: ReadOptions) -> Batch:
    held = {source.id: source.options for source in city.catalog.sources if not source.is_log}
    is_poll = len(files) <= POLL_FILES and sum(file.size for file in files.values()) <= POLL_BYTES
    if not is_poll or any(log.options != _fingerprint(options) for log in city.catalog.of_kind("status")):
        held |= _held_status(city, city.catalog.status)
    settled = {
        fingerprint for fingerprint in set(held.values()) if fingerprint and _says_nothing_new(options, fingerprint)
    }
    batch = Batch(known={key: _saved(file) for key, file in files.items() if held.get(key) in settled})
    batch.again = (files.keys() & held.keys()) - batch.known.keys()
    return batch


def _held_status(city: Snapshot, parts: Sequence[Part]) -> dict[str, str]:
    """The options that each status file of some parts was read with.

    They are empty for a file that another version of its path has followed, as adding it again must bring it back.
    """
    if not parts:
        return {}
    columns = ["file", "members", "log", "path", "name", "revision"]
    files = pl.concat(city.folder.get(part.files, columns) for part in parts).unique("file")
    options = {log.id: log.options for log in city.catalog.of_kind("status")}
    is_latest = pl.col("revision") == pl.max("revision").over("path", "name")
    is_bundle = pl.col("members").list.len() > 0
    ids = (
        pl.when(is_bundle)
        .then(pl.col("members").list.eval(pl.element().struct["file"]))
        .otherwise(pl.concat_list("file"))
    )
    held = files.select(ids.alias("file"), pl.when(is_latest).then("log")).explode("file").drop_nulls("file")
    return {_id(file): options.get(log, "") for file, log in held.rows()}


def _sort_out_if_held(city: Snapshot, source: Source, options: ReadOptions, batch: Batch) -> bool:
    """Look for a status file at its own time, and return whether the city holds it as it was now read."""
    margin = 0 if source.clock == "utc" else DAY
    near = [p for p in city.catalog.status if p.first <= source.last + margin and p.last >= source.first - margin]
    if (held := _held_status(city, near).get(source.id)) is None:
        return False
    if held and _says_nothing_new(options, held):
        batch.known[source.id] = source.saved
        return True
    batch.again.add(source.id)
    return False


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
        is_ambiguous = isinstance(result, AmbiguousDatesError)
        helped.append(_with_siblings_order(folder, options, file, siblings, result) if is_ambiguous else result)
    return helped


def _with_siblings_order(
    folder: Folder, options: ReadOptions, file: FileRef, siblings: list[Source], error: Any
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
    except (SkippedFileError, AmbiguousDatesError) as error:
        return error
    reading, source = result.reading, _source(file, result)
    rejects = pl.concat([result.rejects, reading.conflicts.with_columns(reason=f"{CONFLICT}: " + pl.col("reason"))])
    if reading.kind != "status":
        return stored(folder, source, reading.rows, reading.places, rejects)
    assert reading.places is not None
    parts = file.parts if isinstance(file, Bundle) else ()
    members = [{"file": int(_source_id(part), 16), "name": part.name, "path": str(part.path)} for part in parts]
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
