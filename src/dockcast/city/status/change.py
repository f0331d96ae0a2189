"""One change to a city's status: files in and out, and what follows for its logs and spots."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import xxhash

from dockcast.city.catalog import Catalog, Folder, Part, Source
from dockcast.city.status.merge import HeldRows, NewRows, RezonedRows, Supply, merge, parts_to_merge
from dockcast.city.status.parts import FILES, SIGHTINGS, as_numbers, conform, read_files
from dockcast.city.status.spool import StatusFile
from dockcast.city.status.spots import SPOTS, SURVEY_LAG, by_spot, capacities, find_spots
from dockcast.read.places import PLACES


@dataclass
class StatusChange:
    """Changes `catalog` and `spots`, and writes tables. Committing them is the caller's."""

    folder: Folder
    catalog: Catalog
    spots: pl.DataFrame
    _waiting: list[tuple[StatusFile, Source, np.ndarray]] = field(default_factory=list)
    _sightings: dict[str, pl.DataFrame] = field(default_factory=dict)

    def remove(self, ids: Collection[str]) -> None:
        """Take out the rows of these files, or snapshots of bundles. Any that they had overruled are used again."""
        gone = as_numbers(ids).implode()
        is_gone = pl.element().struct["file"].is_in(gone).fill_null(False)
        files = read_files(self.folder, self.catalog.status).select(*FILES)
        members = files.select("file", pl.col("members").list.eval(is_gone.arg_true() + 1).alias("line"))
        lines = members.filter(pl.col("line").list.len() > 0).explode("line")
        touched = {*gone[0], *lines["file"]}
        holding = [part for part in self.catalog.status if touched & set(self.folder.get(part.files, ["file"])["file"])]
        removed = pl.col("file").is_in(gone)
        if lines.height:
            removed |= pl.struct("file", "line").is_in(lines.to_struct().implode())
            files = files.with_columns(pl.col("members").list.eval(pl.when(~is_gone).then(pl.element())))
        self._rewrite(holding, [HeldRows(self.folder, part, removed) for part in holding], files)

    def enlist(self, files: Sequence[StatusFile]) -> list[np.ndarray]:
        """Give files their logs, and return their places' spots. `store` writes them, once spots have stations."""
        if not files:
            return []
        logs = [self._log_for(file.source) for file in files]
        self.spots, lookups = find_spots(
            self.spots, [(log.id, file.places) for log, file in zip(logs, files, strict=True)]
        )
        self._waiting += zip(files, logs, lookups, strict=True)
        return lookups

    def _log_for(self, file: Source) -> Source:
        how = [
            file.layout,
            file.clock,
            file.options,
            *(file.guesses.get(key) for key in ("log", "stations", "columns")),
        ]
        key = xxhash.xxh3_64_hexdigest(repr(how).encode(errors="replace"))
        log = next((source for source in self.catalog.sources if source.id == key), None)
        if log is None:
            log = replace(file, id=key, table="", rows=0, rejected=0, notices="", revision=0)
            self.catalog.sources.append(log)
        log.name, log.path = min((log.name, log.path), (file.name, file.path))
        log.first, log.last = min(log.first, file.first), max(log.last, file.last)
        log.stamp, log.saved = max(log.stamp, file.stamp), max(log.saved, file.saved)
        file.revision = log.revision = 1 + max(other.revision for other in self.catalog.of_kind("status"))
        return log

    @property
    def has_new_spots(self) -> bool:
        return self.spots["station"].has_nulls()

    def store(self) -> list[Part]:
        """Write the rows of the enlisted files, and return the parts that hold them."""
        if not self._waiting:
            return []
        new = [NewRows(file, log, spots, self.catalog.timezone) for file, log, spots in self._waiting]
        listed = pl.DataFrame([_listing(file, log) for file, log, _ in self._waiting], FILES)
        self._waiting = []
        replaced = parts_to_merge(self.catalog.status, new)
        listed = pl.concat([read_files(self.folder, replaced).select(*FILES), listed])
        return self._rewrite(replaced, [*(HeldRows(self.folder, part) for part in replaced), *new], listed)

    def store_poll(self) -> bool:
        """Write the enlisted files, and say whether they were routine: `spots` needs no `survey` on their account."""
        seen = self._sightings_of(self.store())
        known = self.spots.select("capacity", spot="place", since="first", until="last", known_size="size")
        is_outside = (pl.col("first") < pl.col("since")) | (pl.col("time") > pl.col("until") + SURVEY_LAG)
        is_restated = pl.col("stated").is_not_null() & pl.col("stated").ne_missing(pl.col("capacity"))
        is_resized = is_restated | (pl.col("size") > pl.col("known_size"))
        return (
            seen.join(known, "spot").filter(is_outside).is_empty()
            and capacities(seen).join(known, "spot").filter(is_resized).is_empty()
        )

    def rezone(self) -> None:
        """Convert the rows on the city's clock again, as its time zone has changed."""
        if self.catalog.status and any(log.clock in ("local", "standard") for log in self.catalog.of_kind("status")):
            self._rewrite(self.catalog.status, [RezonedRows(self.folder, self.catalog)])

    def assign(self, stations: pl.DataFrame) -> None:
        """Give each spot the `station` number that `stations` has for its `place`, and judge rows anew if need be."""
        old = self.spots.select("place", was="station")
        self.spots = self.spots.update(stations, on="place")
        pairs = self.spots.join(old, "place").select("station", "was").drop_nulls().unique()
        if not pairs.height == pairs["station"].n_unique() == pairs["was"].n_unique():  # merged or split
            self._rewrite(self.catalog.status, [HeldRows(self.folder, part) for part in self.catalog.status])

    def survey(self) -> None:
        """Bring the spots' times, capacities and sizes up to date, and forget spots and logs that have no rows."""
        seen = self._sightings_of(self.catalog.status)
        spans = [seen.select("first", place="spot", last="time")]
        for file, _, spot_of_place in self._waiting:
            places = file.places.select(
                pl.col("first").fill_null(file.source.first),
                place=spot_of_place[file.places["place"].to_numpy()],
                last=pl.col("last").fill_null(file.source.last),
            )
            spans.append(places.cast({"first": pl.Int64, "last": pl.Int64}))
        times = pl.concat(spans).group_by("place").agg(pl.min("first"), pl.max("last"))
        sizes = capacities(seen).select("size", place="spot", capacity="stated")
        spots = self.spots.drop("first", "last", "capacity", "size").join(times, "place").join(sizes, "place", "left")
        self.spots = conform(spots.sort("place"), SPOTS)
        periods = self.spots.group_by("source").agg(pl.min("first"), pl.max("last")).rows_by_key("source", unique=True)
        self.catalog.sources = [s for s in self.catalog.sources if not s.is_log or s.id in periods]
        for log in self.catalog.of_kind("status"):
            log.first, log.last = periods[log.id]

    def places(self) -> pl.DataFrame:
        """The logs' share of the city's places."""
        return self.spots.select(*PLACES, "source")

    def _sightings_of(self, parts: Sequence[Part]) -> pl.DataFrame:
        for part in parts:
            if part.sightings not in self._sightings:
                self._sightings[part.sightings] = self.folder.get(part.sightings)
        return pl.concat([pl.DataFrame(schema=SIGHTINGS), *(self._sightings[part.sightings] for part in parts)])

    def _rewrite(
        self, replaced: Sequence[Part], supplies: Sequence[Supply], files: pl.DataFrame | None = None
    ) -> list[Part]:
        if not supplies:
            return []
        of_changes = [log.id for log in self.catalog.of_kind("status") if log.is_of_changes]
        files = read_files(self.folder, replaced) if files is None else files
        files = files.with_columns(changes=pl.col("log").is_in(of_changes))
        starts = {part.first for part in replaced}
        staying = [part for part in self.catalog.status if part.first not in starts]
        written = merge(self.folder, supplies, staying, by_spot(self.spots, self.spots["station"]), files)
        self.catalog.status = sorted([*staying, *written], key=lambda part: part.first)
        return written


def _listing(file: StatusFile, log: Source) -> dict[str, object]:
    source = file.source
    copied = {name: getattr(source, name) for name in ("name", "path", "read_as", "notices", "saved", "revision")}
    return {"file": int(source.id, 16), "members": file.members, "log": log.id} | copied
