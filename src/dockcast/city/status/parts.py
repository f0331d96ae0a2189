"""The tables of a part of the status.

- `rows`: the rows in use, by time, one for each station and instant.
- `unused`: the others, with the reason. Removing a file, or correcting the time zone, can bring them back.
- `sightings`: each spot's last row in each week, so that the latest status and capacity need no scan.
- `files`: the files that the rows came from, and what became of their rows.
"""

from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from dockcast.city.catalog import Folder, Part
from dockcast.core.clock import DAY

WEEK = 7 * DAY
VALUES = pl.Schema(
    {"bikes": pl.Int16, "docks": pl.Int16, "renting": pl.Boolean, "returning": pl.Boolean}
    | dict.fromkeys(["broken_bikes", "broken_docks", "ebikes", "capacity"], pl.Int16)
)
# `ahead` is how far the file's own clock was ahead of UTC. A row that could not be read has no spot.
ROWS = (
    pl.Schema({"time": pl.Int64, "spot": pl.Int32})
    | VALUES
    | pl.Schema({"reported": pl.Int64, "file": pl.UInt64, "line": pl.UInt32, "ahead": pl.Int64, "reason": pl.String})
)
SIGHTINGS = (
    pl.Schema({"spot": pl.Int32, "week": pl.Int64, "first": pl.Int64, "time": pl.Int64})
    | VALUES
    | pl.Schema({"reported": pl.Int64, "stated": pl.Int16, "size": pl.Int32})
)
# `members` are the snapshots in a bundle, in the order of its lines; a removed one is null. See `Source` for the rest.
MEMBER = pl.Struct({"file": pl.UInt64, "name": pl.String, "path": pl.String})
FILES = (
    pl.Schema({"file": pl.UInt64(), "members": pl.List(MEMBER)})
    | pl.Schema(dict.fromkeys(["log", "name", "path", "read_as", "notices"], pl.String))
    | pl.Schema({"saved": pl.Int64, "revision": pl.Int64})
)
TALLIES = pl.Schema(dict.fromkeys(["first", "last", "kept", "duplicates", "rejected"], pl.Int64))


def as_numbers(ids: Iterable[str]) -> pl.Series:
    """Rows name their file by a number, which is its source's id."""
    return pl.Series("file", [int(key, 16) for key in ids], pl.UInt64)


def hexadecimal(files: pl.Series) -> pl.Series:
    """The opposite of `as_numbers`."""
    return pl.Series("id", [f"{file:016x}" for file in files], pl.String)


def conform(frame: pl.DataFrame, schema: Mapping[str, pl.DataType]) -> pl.DataFrame:
    """The schema's columns, with nulls for those that the frame lacks and for values that do not fit."""
    if list(frame.schema.items()) == list(schema.items()):
        return frame
    absent = frame.with_columns(pl.lit(None).alias(name) for name in schema if name not in frame)
    return absent.select(pl.col(name).cast(dtype, strict=False) for name, dtype in schema.items())


def write_part(folder: Folder, rows: pl.DataFrame, unused: pl.DataFrame, files: pl.DataFrame) -> Part:
    """Store `ROWS`. Those in use are in order of time; of the unused, those with no reason are duplicates."""
    tallies = (
        pl.concat(
            frame.lazy().select("file", "time", kept=frame is rows, rejected=pl.col("reason").is_not_null())
            for frame in (rows, unused)
        )
        .group_by("file")
        .agg(
            first=pl.min("time"),
            last=pl.max("time"),
            kept=pl.sum("kept"),
            duplicates=pl.len() - pl.sum("kept") - pl.sum("rejected"),
            rejected=pl.sum("rejected"),
        )
        .cast(dict(TALLIES))  # type: ignore[arg-type]
        .collect()
    )
    first, last = tallies.select(pl.min("first"), pl.max("last")).row(0)
    # As differences, these two take few distinct values, which Parquet stores and decodes several times faster.
    packed = rows.drop("reason").with_columns(
        reported=pl.col("time") - pl.col("reported"), line=pl.col("line") - pl.int_range(pl.len())
    )
    return Part(
        first,
        last,
        size=rows.height + unused.height,
        rows=folder.put(packed),
        sightings=folder.put(sightings_in(rows, unused)),
        files=folder.put(files.join(tallies, "file").sort("file")),
        unused=folder.put(unused) if unused.height else None,
    )


def read_rows(folder: Folder, part: Part, columns: Sequence[str]) -> pl.DataFrame:
    """`time`, and some other columns, of the rows in use."""
    rows = folder.get(part.rows, list(dict.fromkeys(["time", *columns])))
    if "reported" in columns:
        rows = rows.with_columns(reported=pl.col("time") - pl.col("reported"))
    if "line" in columns:
        rows = rows.with_columns(line=(pl.col("line") + pl.int_range(pl.len())).cast(pl.UInt32))
    return rows


def read_all_rows(folder: Folder, part: Part) -> pl.DataFrame:
    """Every row of a part, used or not."""
    used = conform(read_rows(folder, part, list(ROWS)[:-1]), ROWS)
    return pl.concat([used, folder.get(part.unused)]) if part.unused else used


def read_files(folder: Folder, parts: Sequence[Part]) -> pl.DataFrame:
    """`FILES` and their `TALLIES`, over some parts."""
    listed = [folder.get(part.files) for part in parts] or [pl.DataFrame(schema=FILES | TALLIES)]
    if len(listed) == 1:
        return listed[0]
    return (
        pl.concat(listed)
        .group_by("file", maintain_order=True)
        .agg(pl.first(*list(FILES)[1:]), pl.min("first"), pl.max("last"), pl.sum("kept", "duplicates", "rejected"))
    )


def sightings_in(rows: pl.DataFrame, unused: pl.DataFrame | None = None) -> pl.DataFrame:
    """The `SIGHTINGS` in rows that are in order of time. Those of unused rows have only their times."""
    week = (pl.col("time") // WEEK).alias("week")
    broken = pl.sum_horizontal(pl.col("broken_bikes", "broken_docks").cast(pl.Int32))
    seen = (
        rows.with_columns(week, size=broken + pl.col("bikes") + pl.col("docks"))
        .group_by("spot", "week")
        .agg(
            pl.first("time").alias("first"),
            pl.last("time", *VALUES, "reported"),
            pl.col("capacity").last(ignore_nulls=True).alias("stated"),
            pl.max("size"),
        )
    )
    if unused is not None and unused.height:
        unseen = unused.drop_nulls("spot").group_by("spot", week).agg(first=pl.min("time"), time=pl.max("time"))
        seen = pl.concat([seen, conform(unseen.join(seen, ["spot", "week"], how="anti"), SIGHTINGS)])
    return seen.sort("time", "spot")
