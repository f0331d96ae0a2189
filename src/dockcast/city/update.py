"""Changing a city: whole, or not at all."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from copy import deepcopy
from pathlib import Path

import polars as pl

from dockcast.city.calendar import country_holidays, country_of
from dockcast.city.catalog import Catalog, Folder, Source
from dockcast.city.coverage import counted_demand
from dockcast.city.identity import identify
from dockcast.city.ingest import Batch, Ingested, ingest
from dockcast.city.reconcile import DROPPED, reconcile
from dockcast.city.snapshot import Snapshot
from dockcast.city.stations import station_table
from dockcast.core.clock import checked_timezone
from dockcast.core.errors import DockcastError, require_choice, some
from dockcast.core.parallel import threads
from dockcast.core.progress import log
from dockcast.read.columns import role_names, squash
from dockcast.read.files import files_under
from dockcast.read.places import PLACES
from dockcast.read.raw import REJECTS, ReadOptions
from dockcast.read.units import UNITS
from dockcast.read.weather import MEASURES

SHARED_TABLES = {"places": PLACES, "rejects": REJECTS, "quarters": pl.Schema({"time": pl.Int64, "trips": pl.Int64})}
NO_OVERRIDES = pl.DataFrame(schema=dict.fromkeys(["station", "operator_id", "operator_name"], pl.String))


def add_files(
    folder: Folder,
    paths: Sequence[str | Path],
    *,
    timezone: str | None = None,
    country: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    date_order: str | None = None,
    executor: Executor | None = None,
) -> Batch:
    columns, units = columns or {}, units or {}
    for role in columns:
        require_choice(role, role_names(), "column role")
    for role in units:
        require_choice(role, list(dict.fromkeys([*UNITS, *MEASURES, "duration"])), "role for --unit")
    if not paths and not (folder.is_city and (timezone or country)):
        raise DockcastError("Nothing to add. Name files or folders, or correct a city's --timezone or --country.")
    files = files_under(paths)
    with _changing(folder) as old, threads() as local:
        new = deepcopy(old)
        if timezone:
            new.timezone, new.timezone_guessed_at = checked_timezone(timezone), None
        if country and (new.country_guessed or country.upper() != new.country):
            country_holidays(country, 2020, 2020)
            new.country, new.country_guessed = country.upper(), False
        for role, header in columns.items():
            new.columns = {other: [name for name in names if name != header] for other, names in new.columns.items()}
            new.columns.setdefault(role, []).append(header)
        options = ReadOptions({role: tuple(names) for role, names in new.columns.items() if names}, units, date_order)
        batch = ingest(Folder(folder.path.resolve()), old, files, options, executor or local)
        if paths and not batch.read and not batch.known:
            raise DockcastError(
                "Nothing could be read. " + ("\n".join(batch.skipped[:5]) or "There are no files there.")
            )
        _check_columns_were_found(columns, [*batch.known, *(item.source for item in batch.read)])
        replaced = {item.source.id for item in batch.read}
        _rebuild(folder, old, new, batch.read, [source for source in old.sources if source.id in replaced])
    return batch


def remove_files(folder: Folder, names: Sequence[str | Path]) -> list[Source]:
    folder.load()
    with _changing(folder) as old:
        gone = {source.id: source for name in names for source in _sources_called(old, name)}
        _rebuild(folder, old, deepcopy(old), [], list(gone.values()))
    return list(gone.values())


def _sources_called(catalog: Catalog, name: str | Path) -> list[Source]:
    """By the path that was added (a file or a folder), or by the name that `info` shows."""
    path, text = Path(name).resolve(), Path(name).as_posix()
    if found := [source for source in catalog.sources if Path(source.path).is_relative_to(path)]:
        return found
    full = {source.id: f"{Path(source.path).parent.as_posix()}/{source.name}" for source in catalog.sources}
    found = [s for s in catalog.sources if f"/{text}/" in f"/{s.name}/" or full[s.id].endswith(f"/{text}")]
    if not found and path.is_file():  # the file has moved since
        found = [source for source in catalog.sources if Path(source.path).name == path.name]
    if not found:
        raise DockcastError(f"The city holds no file called {name}. `dockcast info` lists its files.")
    if len(places := sorted({source.path for source in found})) > 1:
        raise DockcastError(f"Several files are called {name}. Give one of these paths: {some(places)}.")
    return found


def _check_columns_were_found(columns: Mapping[str, str], sources: list[Source]) -> None:
    used = [squash(source.guesses["columns"]) for source in sources]
    for role, header in columns.items():
        if sources and not any(squash(role + header) in text for text in used):
            raise DockcastError(
                f"--column {role}={header}: none of the files has a column {header!r} that can be its {role}."
            )


@contextlib.contextmanager
def _changing(folder: Folder) -> Iterator[Catalog]:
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
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("Another dockcast is changing %s. Waiting for it.", path)
        lock.acquire()
    try:
        yield folder.load() if folder.is_city else Catalog()
    finally:
        with contextlib.suppress(OSError, DockcastError):
            folder.sweep(folder.load() if folder.is_city else Catalog())
            if is_new and not folder.is_city:
                (path / ".lock").unlink(missing_ok=True)
                with contextlib.suppress(FileNotFoundError):
                    (path / "tables").rmdir()
                path.rmdir()
        lock.release()


def _rebuild(folder: Folder, old: Catalog, new: Catalog, added: list[Ingested], removed: list[Source]) -> None:
    before, city = Snapshot(folder, old), Snapshot(folder, new)
    gone = [source.id for source in removed]
    staying = [source for source in new.sources if source.id not in gone]
    new.sources = sorted([*staying, *(item.source for item in added)], key=lambda source: (source.name, source.id))
    for name, schema in SHARED_TABLES.items():
        pieces = [schema.to_frame().with_columns(source=pl.lit("")).clear()]
        if old.tables:
            pieces.append(before.table(name).select(pieces[0].columns).filter(~pl.col("source").is_in(gone)))
        pieces += [item.shares[name] for item in added if name in item.shares]
        city.loaded[name] = pl.concat(pieces).sort("source", maintain_order=True)

    overrides = [folder.get(source.table).drop("line") for source in new.of_kind("matches")]
    city.loaded["places"] = identify(_most_trusted_first(city), pl.concat([NO_OVERRIDES, *overrides]))
    city.loaded["stations"] = station_table(city.loaded["places"])
    _settle_timezone(new, city.stations)

    changed = [*removed, *(item.source for item in added)]
    if old.tables and (new.timezone != old.timezone or _regrouped(before.table("places"), city.table("places"))):
        changed += new.sources
    city.loaded["dropped"] = reconcile(city, before.table("dropped") if old.tables else DROPPED.to_frame(), changed)
    if new.of_kind("counts"):
        affected = any(source.kind in ("trips", "counts", "stations", "matches") for source in changed)
        city.loaded["demand"] = counted_demand(city) if affected else before.table("demand")
    new.tables = {name: folder.put(table) for name, table in city.loaded.items()}
    folder.commit(new)


def _most_trusted_first(city: Snapshot) -> pl.DataFrame:
    """Station tables by precedence, their later rows first; then the latest sightings."""
    tables = {source.id: rank for rank, source in enumerate(city.catalog.of_kind("stations"))}
    rank = pl.col("source").replace_strict(tables, default=None, return_dtype=pl.Int32)
    places = city.table("places").with_columns(listed=rank.is_not_null())
    return places.sort(
        rank, "last", "uses", "source", "place", descending=[False, True, True, True, True], nulls_last=True
    )


def _regrouped(before: pl.DataFrame, after: pl.DataFrame) -> bool:
    """Whether places that were already there have been merged or split."""
    pairs = before.join(after, ["source", "place"]).select("station", "station_right").unique()
    return not pairs.height == pairs["station"].n_unique() == pairs["station_right"].n_unique()


def _settle_timezone(catalog: Catalog, stations: pl.DataFrame) -> None:
    centre = stations.select(pl.col("latitude", "longitude").quantile(0.5, "lower").round(2)).row(0)
    open_to_guess = not catalog.timezone or catalog.timezone_guessed_at not in (None, list(centre))
    if open_to_guess and None not in centre:
        from tzfpy import get_tz

        catalog.timezone, catalog.timezone_guessed_at = get_tz(centre[1], centre[0]), list(centre)
    if not catalog.timezone:
        raise DockcastError(
            "No station has a position to tell the time zone by. Give it, as in --timezone Europe/London."
        )
    if catalog.country_guessed:
        catalog.country = country_of(catalog.timezone)
