"""Fitting newly read files among those held: their age, their earlier versions, and lists that say nothing new."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
import xxhash

from dockcast.city.catalog import Catalog, Source
from dockcast.city.files import REPLACED, notices_as_json, notices_in
from dockcast.city.ingest import Batch, Ingested, stored
from dockcast.city.precedence import AT_ONCE
from dockcast.city.snapshot import Snapshot
from dockcast.city.versions import LIKENESSES, comparable, compare
from dockcast.core.notices import Notice


def date_files(batch: Batch, before: Snapshot, catalog: Catalog) -> None:
    """Settle `saved` and `revision`, of the new files and of held ones that have been saved again."""
    changed_at = before.folder.changed_at if before.folder.is_city else 0
    newest: dict[str, int] = {}
    versions: dict[tuple[str, str], list[Source]] = {}
    for source in before.catalog.sources:
        newest[source.kind] = max(newest.get(source.kind, 0), source.saved)
        versions.setdefault((source.path, source.name), []).append(source)

    def date(source: Source, saved: int) -> None:
        is_since_last_change = saved >= changed_at and source.kind in newest  # so newer than all, however narrowly
        source.saved = max(saved, newest[source.kind] + AT_ONCE) if is_since_last_change else saved
        others = [other for other in versions.get((source.path, source.name), []) if other.id != source.id]
        source.revision = max([source.revision, *(other.revision + 1 for other in others)])

    for source in batch.sources:
        date(source, source.saved)
    for kind in {source.kind for source in catalog.sources if source.id in batch.known}:
        outranked = [source for source in catalog.of_kind(kind) if not source.stamp][1:]  # a feed dates itself
        for source in outranked:
            if (saved := batch.known.get(source.id, 0)) > source.saved or saved >= changed_at:
                date(source, saved)


def drop_unchanged_lists(batch: Batch, catalog: Catalog) -> None:
    """A feed's station list that says what the one before it did is not stored. The earlier is known to be current."""
    lists = [source for source in catalog.sources if source.content]
    dated = sorted((item for item in batch.tables if item.source.content), key=lambda item: item.source.stamp)
    unchanged = set()
    for source in (item.source for item in dated):
        earlier = (other for other in lists if other.layout == source.layout and other.since <= source.stamp)
        before = max(earlier, key=lambda other: other.since, default=None)
        if before and before.content == source.content and before.id != source.id:
            before.stamp = max(before.stamp, source.stamp)
            unchanged.add(source.id)
        else:
            lists.append(source)
    batch.tables = [item for item in batch.tables if item.source.id not in unchanged]
    batch.known |= dict.fromkeys(unchanged, 0)


def replace_versions(items: Sequence[Ingested], before: Snapshot) -> tuple[set[str], list[Ingested]]:
    """The ids of earlier versions that these files replace, and what is left of those that they replace in part."""
    versions: dict[tuple[str, str, str], list[Source]] = {}
    for source in before.catalog.of_kind(*LIKENESSES):
        versions.setdefault((source.path, source.name, source.kind), []).append(source)
    gone, remains = set(), []
    for item in items:
        new = item.source
        if not (earlier := [old for old in versions.get((new.path, new.name, new.kind), []) if old.id != new.id]):
            continue
        rows = comparable(before.folder.get(new.table), item.shares.get("places"))
        changed = kept = 0
        for old in earlier:
            shares = {name: before.table(name).filter(source=old.id) for name in ("places", "rejects")}
            old_rows = before.folder.get(old.table)
            verdict = compare(new.kind, comparable(old_rows, shares["places"]), rows)
            changed += int((verdict.outdated & ~verdict.unchanged).sum())
            kept += int((~verdict.outdated).sum())
            if verdict.outdated.any():
                gone.add(old.id)
            if verdict.outdated.any() and not verdict.outdated.all():
                remains.append(_remainder(before, old, old_rows.filter(~verdict.outdated), shares))
        new.notices = notices_as_json([*notices_in(new.notices), *_notices(changed, kept)])
    return gone, remains


def _remainder(before: Snapshot, old: Source, rows: pl.DataFrame, shares: dict[str, pl.DataFrame]) -> Ingested:
    """Under a new id, so that the whole version can be added again."""
    rejects = shares["rejects"].filter(pl.col("line").is_between(rows["line"].min(), rows["line"].max()))
    used = [rows[name].cast(pl.Int32) for name in rows.columns if name.endswith("place")]
    uses = pl.concat([pl.Series(dtype=pl.Int32), *used]).alias("place").value_counts(name="uses")
    places = shares["places"].drop("uses").join(uses.cast({"uses": pl.Int64}), "place", maintain_order="left")
    key = xxhash.xxh3_64_hexdigest(f"{old.id}/{rows.height}".encode())
    return stored(before.folder, replace(old, id=key, duplicates=0), rows, places, rejects)


def _notices(changed: int, kept: int) -> list[Notice]:
    notices = []
    if changed:
        notices.append(
            Notice(REPLACED, f"It replaced its earlier version, and changed or lacks {changed:,} of its rows.")
        )
    if kept:
        message = f"{kept:,} rows of its earlier versions lie outside what it covers, and are kept."
        notices.append(Notice("earlier-version-kept", f"{message} To drop them, remove the file and add it again."))
    return notices
