"""Changing a city: whole, or not at all."""

import contextlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from dockcast.city.calendar import country_holidays
from dockcast.city.catalog import Catalog, Folder, Source
from dockcast.city.files import files_called, held_files
from dockcast.city.info import Change, describe_addition, describe_removal
from dockcast.city.ingest import Batch, ingest
from dockcast.city.newcomers import date_files, drop_unchanged_lists, replace_versions
from dockcast.city.rebuild import commit_change
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import checked_timezone
from dockcast.core.errors import DockcastError, require_choice, some
from dockcast.core.parallel import threads
from dockcast.core.progress import log
from dockcast.read.columns import squash
from dockcast.read.files import files_under
from dockcast.read.raw import ReadOptions
from dockcast.read.recognise import ROLES
from dockcast.read.units import UNITS
from dockcast.read.weather import MEASURES


def add_files(
    folder: Folder,
    paths: Sequence[str | Path],
    options: ReadOptions,
    *,
    timezone: str | None = None,
    country: str | None = None,
    scratch: Path | None = None,
    executor: Executor | None = None,
) -> Change:
    """Add files to a city, or make it. See `City.add`.

    Files within `scratch` stand for frames and polls held in memory, and are known by their paths from there.
    """
    for role in options.columns:
        require_choice(role, ROLES, "column role")
    for role in options.units:
        require_choice(role, list(dict.fromkeys([*UNITS, *MEASURES, "duration"])), "role for `units=`")
    if not paths and not (folder.is_city and (timezone or country)):
        raise DockcastError("Nothing to add. Name files or folders, or correct a city's `timezone=` or `country=`.")
    files = files_under(paths)
    with _changing(folder) as before, threads() as local:
        new = before.catalog.draft()
        _set_place(new, timezone, country)
        batch = ingest(before, files, _remember(new, options), executor or local)
        if paths and not batch.sources and not batch.known:
            raise DockcastError(
                "Nothing could be read. " + ("\n".join(batch.skipped[:5]) or "There are no files there.")
            )
        _check_options_applied(options, batch, new)
        for source in batch.sources:
            if scratch and Path(source.path).is_relative_to(scratch):
                source.path = Path(source.path).relative_to(scratch).as_posix()
        date_files(batch, before, new)
        drop_unchanged_lists(batch, new)
        replaced, remains = replace_versions(batch.tables, before)
        city = before
        if batch.sources or new != before.catalog:
            city = commit_change(before, new, [*batch.tables, *remains], batch.status, batch.again | replaced)
        written = list(set(city.catalog.status) - set(before.catalog.status))
        files_added = held_files(city, {source.id for source in batch.sources}, written)
        return describe_addition(city, files_added, len(batch.known), batch.skipped)


def remove_files(folder: Folder, names: Sequence[str | Path]) -> Change:
    """Take files out of a city. See `City.remove`."""
    folder.load()
    with _changing(folder) as before:
        gone = files_called(before, names)
        files = held_files(before, gone)
        commit_change(before, before.catalog.draft(), [], [], gone)
    return describe_removal(folder, files, len(gone))


def _set_place(catalog: Catalog, timezone: str | None, country: str | None) -> None:
    if timezone:
        catalog.timezone, catalog.timezone_guessed_at = checked_timezone(timezone), None
    if country and (catalog.country_guessed or country.upper() != catalog.country):
        country_holidays(country, 2020, 2020)
        catalog.country, catalog.country_guessed = country.upper(), False


def _remember(catalog: Catalog, options: ReadOptions) -> ReadOptions:
    """Keep what the user says of columns for later files, and return all that has been said. The latest word holds."""
    named = {header: role for role, headers in options.columns.items() for header in headers}
    spoken_of = {squash(header) for header in (*named, *options.ignore)}
    columns = {
        role: [name for name in names if squash(name) not in spoken_of] for role, names in catalog.columns.items()
    }
    for header, role in named.items():
        columns.setdefault(role, []).append(header)
    catalog.columns = {role: names for role, names in columns.items() if names}
    catalog.ignore = sorted({*(name for name in catalog.ignore if squash(name) not in spoken_of), *options.ignore})
    return replace(
        options,
        columns={role: tuple(names) for role, names in catalog.columns.items()},
        ignore=tuple(catalog.ignore),
        timezone=catalog.timezone or None,
    )


def _check_options_applied(options: ReadOptions, batch: Batch, catalog: Catalog) -> None:
    """A mistyped header must not pass for having been heeded."""
    sources: list[Source] = [
        *batch.sources,
        *(s for s in catalog.sources if s.id in batch.known or (s.is_log and batch.known)),
    ]
    used = [squash(source.guesses["columns"]) for source in sources]
    for role, headers in options.columns.items():
        for header in headers:
            if sources and not any(squash(role + header) in text for text in used):
                raise DockcastError(
                    f"`columns=` {role}={header}: none of the files has a column {header!r} that can be its {role}."
                )
    present = {squash(header) for source in sources for header in source.header}
    if present and (absent := [repr(header) for header in options.ignore if squash(header) not in present]):
        raise DockcastError(f"None of the files has a column {some(absent)} for `ignore=` to leave out.")


@contextlib.contextmanager
def _changing(folder: Folder) -> Iterator[Snapshot]:
    """Hold the city's lock, and afterwards clear away whatever is not part of it."""
    from filelock import FileLock, Timeout

    path = folder.path
    is_new = not path.exists()
    if not is_new and not folder.is_city:
        ours = path.is_dir() and all(child.name == "tables" or child.name.startswith(".") for child in path.iterdir())
        if not ours:
            raise DockcastError(
                f"{path} exists and is not a city. The city's folder comes first: `dockcast add CITY FILES`."
            )
    lock = FileLock(path / ".lock")
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("Another dockcast is changing %s. Waiting for it.", path)
        lock.acquire()
    except OSError as error:
        raise DockcastError(f"Cannot write in {path}: {error.strerror}. Copy it to where you can.") from error
    try:
        yield Snapshot(folder, folder.load() if folder.is_city else Catalog())
    finally:
        with contextlib.suppress(OSError, DockcastError):
            folder.sweep()
            if is_new and not folder.is_city:
                (path / ".lock").unlink(missing_ok=True)
                with contextlib.suppress(FileNotFoundError):
                    (path / "tables").rmdir()
                path.rmdir()
        lock.release()
