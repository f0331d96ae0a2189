"""Stations as one file spells them. Which of them are the same station is the city's question."""

import re

import numpy as np
import polars as pl

from dockcast.read import cells

PLACES = pl.Schema(
    {
        "place": pl.Int32,
        "id": pl.String,
        "name": pl.String,
        "alias": pl.String,
        "latitude": pl.Float64,
        "longitude": pl.Float64,
        "capacity": pl.Int32,
        "first": pl.Int64,
        "last": pl.Int64,
        "uses": pl.Int64,
        "virtual": pl.Boolean,
    }
)
NOWHERE = -1
_UNSURE = -2
NOT_A_STATION = re.compile(
    r"(?i)(poza stacją|\(?no station\)?|bike \d+|(out(side)? of|not at a|outside) (station|hub)|dockless|unknown)"
)


def as_places(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in PLACES.items()
    )


def _looked_up(fingerprints: np.ndarray, keys: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The code of each fingerprint, which is one of `keys`. Its last 16 bits almost always tell which."""
    slots = keys.astype(np.uint16)
    table = np.empty(1 << 16, np.int32)
    table[slots] = codes
    table[np.bincount(slots, minlength=1 << 16) > 1] = _UNSURE
    found = table.take(fingerprints.astype(np.uint16))
    unsure, order = np.flatnonzero(found == _UNSURE), np.argsort(keys)
    found[unsure] = codes[order[np.searchsorted(keys, fingerprints[unsure], sorter=order)]]
    return found


class PlaceBook:
    """Numbers a file's distinct (id, name) pairs, so that text is cleaned once for each and rows hold an integer."""

    def __init__(self) -> None:
        self._codes: dict[tuple[str | None, str | None], int] = {}
        self._by_fingerprint: dict[int, int] = {}
        self._sightings: list[pl.DataFrame] = []

    def encode(self, ids: pl.Series, names: pl.Series) -> pl.Series:
        """Each row's place, or `NOWHERE`."""
        pairs = pl.DataFrame({"id": ids, "name": names})
        fingerprints = pairs.hash_rows()
        rows = fingerprints.arg_unique()
        distinct = fingerprints.gather(rows)
        keys = distinct.to_list()
        if new := [index for index, key in enumerate(keys) if key not in self._by_fingerprint]:
            fresh = pairs[rows.gather(new)].rechunk()
            spellings = zip(cells.identifier(fresh["id"]).to_list(), cells.text(fresh["name"]).to_list(), strict=True)
            for index, (station_id, name) in zip(new, spellings, strict=True):
                is_absent = not (label := name or station_id) or NOT_A_STATION.fullmatch(label)
                code = NOWHERE if is_absent else self._codes.setdefault((station_id, name), len(self._codes))
                self._by_fingerprint[keys[index]] = code
        codes = np.array([self._by_fingerprint[key] for key in keys], np.int32)
        return pl.Series(_looked_up(fingerprints.to_numpy(), distinct.to_numpy(), codes))

    def observe(self, rows: pl.DataFrame) -> None:
        """Note when, and where, places were used: `rows` has `place`, `time` and perhaps a position."""
        spots = [pl.col(axis).median() for axis in ("latitude", "longitude") if axis in rows.columns]
        if spots or rows["time"].has_nulls():
            seen = rows.group_by("place").agg(*spots, first=pl.min("time"), last=pl.max("time"), uses=pl.len())
        else:  # the same in a third of the time
            slots, times = rows["place"].to_numpy().astype(np.intp) - NOWHERE, rows["time"].to_numpy()
            uses = np.bincount(slots)
            first, last = np.full(len(uses), times.max(initial=0)), np.full(len(uses), times.min(initial=0))
            np.minimum.at(first, slots, times)
            np.maximum.at(last, slots, times)
            used = np.flatnonzero(uses)
            seen = pl.DataFrame({"place": used + NOWHERE, "first": first[used], "last": last[used], "uses": uses[used]})
        self._sightings.append(seen)

    def same_station(self) -> pl.Series:
        """For each place, a number shared with the place that has its id or, lacking an id, its name."""
        by_name = {name: id_ for id_, name in self._codes if id_ and name}
        keys = [id_ or by_name.get(name or "", name) for id_, name in self._codes]
        return pl.Series(keys, dtype=pl.String).rank("dense")

    def table(self) -> pl.DataFrame:
        spellings = pl.DataFrame(list(self._codes), {"id": pl.String, "name": pl.String}, orient="row")
        seen = (
            as_places(pl.concat(self._sightings, how="diagonal_relaxed"))
            .group_by("place")
            .agg(
                pl.col("latitude", "longitude").sort_by("uses").drop_nulls().last(),
                pl.min("first"),
                pl.max("last"),
                pl.sum("uses"),
            )
        )
        return as_places(
            spellings.with_columns(place=pl.int_range(pl.len(), dtype=pl.Int32)).join(seen, "place").sort("place")
        )
