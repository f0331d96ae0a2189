"""Stations as one file spells them. Which of them are the same station is the city's question."""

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
NOT_A_STATION = (
    r"(?i)^(poza stacją|\(?no station\)?|bike \d+|(out(side)? of|not at a|outside) (station|hub)|dockless|unknown)$"
)


def as_places(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in PLACES.items()
    )


class PlaceBook:
    """Numbers a file's distinct (id, name) pairs, so that text is cleaned once for each and rows hold an integer."""

    def __init__(self) -> None:
        self._codes: dict[tuple[str | None, str | None], int] = {}
        self._sightings: list[pl.DataFrame] = []

    def encode(self, ids: pl.Series, names: pl.Series) -> pl.Series:
        pairs = pl.DataFrame({"id": ids, "name": names})
        fingerprints = pairs.hash_rows()
        rows = fingerprints.arg_unique()
        distinct = pairs[rows].select(
            cells.identifier(ids.gather(rows)).alias("id"), cells.text(names.gather(rows)).alias("name")
        )
        nowhere = distinct.select(pl.coalesce("name", "id").str.contains(NOT_A_STATION).fill_null(True)).to_series()
        codes = [
            NOWHERE if absent else self._codes.setdefault(pair, len(self._codes))
            for pair, absent in zip(distinct.rows(), nowhere, strict=True)
        ]
        return fingerprints.replace_strict(fingerprints.gather(rows), codes, return_dtype=pl.Int32)

    def observe(self, rows: pl.DataFrame) -> None:
        """Note when, and where, places were used: `rows` has `place`, `time` and perhaps a position."""
        spots = [pl.col(axis).median() for axis in ("latitude", "longitude") if axis in rows.columns]
        seen = rows.group_by("place").agg(*spots, first=pl.min("time"), last=pl.max("time"), uses=pl.len())
        self._sightings.append(as_places(seen))

    def same_station(self) -> pl.Series:
        """For each place, a number shared with the place that has its id or, lacking an id, its name."""
        by_name = {name: id_ for id_, name in self._codes if id_ and name}
        keys = [id_ or by_name.get(name or "", name) for id_, name in self._codes]
        return pl.Series(keys, dtype=pl.String).rank("dense")

    def table(self) -> pl.DataFrame:
        spellings = pl.DataFrame(list(self._codes), {"id": pl.String, "name": pl.String}, orient="row")
        seen = (
            pl.concat(self._sightings)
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
