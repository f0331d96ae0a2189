"""What a status table says about the stations themselves."""

import polars as pl

from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.status.states import flag
from dockcast.read.when import column

_FACTS = {"alias": pl.String, "latitude": pl.Float64, "longitude": pl.Float64, "virtual": pl.Boolean}


def station_facts(block: pl.DataFrame, roles: Roles) -> list[pl.Series | pl.Expr]:
    """Each row's `alias`, `latitude`, `longitude` and `virtual`."""
    facts = {}
    if "alias" in roles:
        facts["alias"] = column(block, roles, "alias").cast(pl.String)
    if "is_virtual" in roles:
        facts["virtual"] = flag(column(block, roles, "is_virtual"), set())
    if {"latitude", "longitude"} <= roles.keys():
        facts |= {axis: cells.numbers(column(block, roles, axis)) for axis in ("latitude", "longitude")}
    elif "position" in roles:
        spelt = column(block, roles, "position").cast(pl.String)
        pair = spelt.str.extract_groups(r"(-?\d+\.\d+)[,; ]+(-?\d+\.\d+)")
        is_x_first = spelt.head(100).str.contains(r"(?i)point|^\[").any()  # as in WKT and GeoJSON
        axes = ("longitude", "latitude") if is_x_first else ("latitude", "longitude")
        facts |= {axis: pair.struct[n].cast(pl.Float64) for n, axis in enumerate(axes)}
    return [(facts[name] if name in facts else pl.lit(None, dtype)).alias(name) for name, dtype in _FACTS.items()]


def described(rows: pl.DataFrame) -> pl.DataFrame:
    """The latest that rows of status, or earlier results of this, say of each place.

    `size` is its most bikes and free docks together: a capacity to fall back on, where no table gives one.
    """
    if "size" not in rows.columns:
        rows = rows.with_columns(size=(pl.col("bikes") + pl.col("docks")).replace(0, None))
    stated = [name for name in (*_FACTS, "capacity") if rows[name].count()]
    latest = pl.col(stated).sort_by("time", maintain_order=True).drop_nulls().last()
    facts = rows.group_by("place").agg(latest, pl.max("time", "size"))
    facts = pl.concat([rows.select("place", *_FACTS, "capacity").clear(), facts], how="diagonal")
    return facts.with_columns(cells.identifier(facts["alias"]))
