"""Bringing the tables that span all of a city's files up to date, and committing them."""

from collections.abc import Collection, Sequence

import polars as pl

from dockcast.city.catalog import Catalog, Source
from dockcast.city.coverage import counted_demand
from dockcast.city.identity import identify
from dockcast.city.ingest import Ingested
from dockcast.city.precedence import oldest_first
from dockcast.city.reconcile import DROPPED, reconcile
from dockcast.city.snapshot import Snapshot
from dockcast.city.stations import station_table
from dockcast.city.status.change import StatusChange
from dockcast.city.status.format1 import old_status_files, read_again
from dockcast.city.status.parts import conform
from dockcast.city.status.spool import StatusFile
from dockcast.city.timezone import settle_timezone
from dockcast.read.places import PLACES
from dockcast.read.raw import REJECTS

SHARED_TABLES = {"places": PLACES, "rejects": REJECTS, "quarters": pl.Schema({"time": pl.Int64, "trips": pl.Int64})}
NO_OVERRIDES = pl.DataFrame(schema=dict.fromkeys(["station", "operator_id", "operator_name"], pl.String))


def commit_change(
    before: Snapshot, new: Catalog, tables: Sequence[Ingested], polls: Sequence[StatusFile], gone: Collection[str]
) -> Snapshot:
    """Make a change to the city, and return the city as it then is.

    Args:
        before: The city now.
        new: A draft of its catalog, with any new settings.
        tables: The files to add, apart from status.
        polls: The status to add.
        gone: The ids of the files to remove.
    """
    city = Snapshot(before.folder, new)
    status = StatusChange(before.folder, new, before.spots)
    outdated = old_status_files(before.catalog)
    removed = [source for source in before.catalog.sources if source.id in gone]
    new.sources = [source for source in new.sources if source.id not in gone and source not in outdated]
    new.sources += [item.source for item in tables]
    if set(gone) - {source.id for source in removed}:
        status.remove(gone)
    if outdated:
        status.enlist([f for f in read_again(before.folder, before.folder, before.catalog) if f.source.id not in gone])
    status.enlist(polls)

    is_only_a_poll = not (tables or gone or outdated or status.has_new_spots) and _is_as_trusted(before.catalog, new)
    if not (is_only_a_poll and status.store_poll()):
        _rebuild(before, city, status, tables, removed)
        new.tables = {name: before.folder.put(table) for name, table in city.loaded.items()}
    before.folder.commit(new)
    return city


def _is_as_trusted(old: Catalog, new: Catalog) -> bool:
    """Whether the clock and the order of the files are as they were."""

    def terms(catalog: Catalog) -> list[object]:
        lists = [source.id for source in catalog.of_kind("stations", "status") if source.lists_stations]
        ages = [(source.saved, source.revision) for source in catalog.sources if not source.is_log]
        return [catalog.timezone, catalog.timezone_guessed_at, catalog.country, lists, ages]

    return bool(old.tables) and terms(old) == terms(new)


def _rebuild(
    before: Snapshot, city: Snapshot, status: StatusChange, added: Sequence[Ingested], removed: Sequence[Source]
) -> None:
    old, new = before.catalog, city.catalog
    status.survey()
    new.sources.sort(key=lambda source: (source.name, source.id))
    for rank, source in enumerate(oldest_first(new.sources), start=1):
        source.rank = rank
    _gather_shares(before, city, added, status.places())
    overrides = [city.folder.get(source.table).drop("line") for source in new.of_kind("matches")]
    city.loaded["places"] = identify(_most_trusted_first(city), pl.concat([NO_OVERRIDES, *overrides]))
    city.loaded["stations"] = station_table(city.loaded["places"])
    settle_timezone(new, city.stations)
    if new.of_kind("status"):
        _store_status(city, status, is_rezoned=new.timezone != old.timezone)

    changed = [*removed, *(item.source for item in added), *_reordered(old, new)]
    if old.tables and (new.timezone != old.timezone or _regrouped(before.table("places"), city.table("places"))):
        changed += new.sources
    city.loaded["dropped"] = reconcile(city, before.table("dropped") if old.tables else DROPPED.to_frame(), changed)
    if new.of_kind("counts"):
        affected = any(source.kind in ("trips", "counts", "stations", "matches") for source in changed)
        city.loaded["demand"] = counted_demand(city) if affected else before.table("demand")


def _gather_shares(before: Snapshot, city: Snapshot, added: Sequence[Ingested], status_places: pl.DataFrame) -> None:
    fresh = {item.source.id for item in added}
    staying = [source.id for source in city.catalog.sources if not source.is_log and source.id not in fresh]
    for name, own_schema in SHARED_TABLES.items():
        schema = own_schema | pl.Schema({"source": pl.String})
        pieces = [pl.DataFrame(schema=schema), *(item.shares[name] for item in added if name in item.shares)]
        if before.catalog.tables:
            pieces.append(before.table(name).filter(pl.col("source").is_in(staying)))
        if name == "places":
            pieces.append(status_places)
        city.loaded[name] = pl.concat(conform(piece, schema) for piece in pieces).sort("source", maintain_order=True)


def _store_status(city: Snapshot, status: StatusChange, *, is_rezoned: bool) -> None:
    """Write the status, now that spots have stations, and take from it the capacities that it states or shows."""
    numbers = city.stations.select("station", number=pl.int_range(pl.len(), dtype=pl.Int32))
    places = city.table("places")
    spots = places.join(status.spots, ["source", "place"], how="semi").join(numbers, "station")
    status.assign(spots.select("place", station="number"))
    if is_rezoned:
        status.rezone()
    status.store()
    status.survey()
    measured = status.spots.select("source", "place", "first", "last", "capacity")
    city.loaded["places"] = places.update(measured, on=["source", "place"], include_nulls=True)
    stations = station_table(city.loaded["places"])
    latest = status.spots.drop_nulls("size").sort("last", "size").unique("station", keep="last")
    shown = numbers.join(latest, left_on="number", right_on="station", how="left", maintain_order="left")["size"]
    city.loaded["stations"] = stations.with_columns(pl.col("capacity").fill_null(shown))
    is_unlisted = stations["capacity"].is_null().gather(status.spots["station"])
    city.loaded["spots"] = status.spots.with_columns(size=pl.when(is_unlisted).then(pl.col("size").fill_null(0)))


def _most_trusted_first(city: Snapshot) -> pl.DataFrame:
    """Station tables by precedence, their later rows first; then the latest sightings."""
    lists = [source for source in city.catalog.of_kind("stations", "status") if source.lists_stations]
    ranks = {source.id: rank for rank, source in enumerate(lists)}
    names = {source.id: source.name for source in city.catalog.sources}
    rank = pl.col("source").replace_strict(ranks, default=None, return_dtype=pl.Int32)
    file = pl.col("source").replace_strict(names, default=None, return_dtype=pl.String)
    places = city.table("places").with_columns(listed=rank.is_not_null(), file=file)
    return places.sort(
        rank, "last", "uses", "source", "place", descending=[False, True, True, True, True], nulls_last=True
    )


def _reordered(old: Catalog, new: Catalog) -> list[Source]:
    """The staying files whose precedence among the others of their kind has changed."""
    staying = {source.id for source in old.sources} & {source.id for source in new.sources}
    moved = []
    for kind in {source.kind for source in new.sources}:
        was, now = ([source for source in catalog.of_kind(kind) if source.id in staying] for catalog in (old, new))
        moved += [source for source, other in zip(now, was, strict=False) if source.id != other.id]
    return moved


def _regrouped(before: pl.DataFrame, after: pl.DataFrame) -> bool:
    """Whether places that were already there have been merged or split."""
    pairs = before.join(after, ["source", "place"]).select("station", "station_right").unique()
    return not pairs.height == pairs["station"].n_unique() == pairs["station_right"].n_unique()
