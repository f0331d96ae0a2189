"""Station tables, and the user's own word on which stations are the same."""

import polars as pl

from dockcast.core.errors import some
from dockcast.core.notices import Notice
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.places import as_places
from dockcast.read.raw import RawTable, Reading, ReadOptions, quoting
from dockcast.read.roles.stations import STOCK
from dockcast.read.when import column


def read_stations(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    block = table.whole()
    rows = pl.DataFrame(
        {
            "line": block["line"],
            "id": cells.identifier(column(block, roles, "station")),
            "name": cells.text(column(block, roles, "name")),
            "alias": cells.identifier(column(block, roles, "alias")),
            "virtual": cells.flags(column(block, roles, "is_virtual")),
        }
    )
    checks = []
    for role in ("latitude", "longitude", "capacity"):
        spelt = column(block, roles, role)
        values = cells.numbers(spelt, whole=role == "capacity")
        rows = rows.with_columns(
            values.alias(role), spelt.alias(f"spelt_{role}"), cells.unreadable(spelt, values).alias(f"bad_{role}")
        )
        checks.append((pl.col(f"bad_{role}"), quoting(f"unreadable {role}", f"spelt_{role}")))
    if stock := [cells.numbers(column(block, roles, role), whole=True) for role in STOCK if role in roles]:
        rows = rows.with_columns(capacity=pl.DataFrame(stock).sum_horizontal().replace(0, None))
    label = pl.coalesce("id", "name")
    is_total = pl.any_horizontal(pl.col("id", "name").str.contains(r"(?i)^(grand )?totals?:?$"))
    rows = table.set_aside(
        rows, (label.is_null(), "no station id or name"), (is_total, "a total, not a station"), *checks
    )
    distinct = rows.unique(["id", "name", "latitude", "longitude", "capacity"], keep="first", maintain_order=True)
    places = distinct.with_columns(place=pl.int_range(pl.len()), capacity=pl.col("capacity").clip(-1, 1e9), uses=0)
    reading = Reading("stations", places.select("line"), as_places(places), duplicates=rows.height - distinct.height)
    if shared := shared_ids(distinct):
        message = (
            f"It gives one id to several stations: {some(shared)}. They are kept apart, but trips or status "
            "that give only the id cannot be told between them."
        )
        reading.notices.append(Notice("shared-id", message, tuple(shared)))
    return reading


def shared_ids(listed: pl.DataFrame) -> list[str]:
    """The ids that one table gives to more names than a station that moved or was renamed once would have."""
    names = listed.drop_nulls("id").group_by("id").agg(pl.col("name").drop_nulls().n_unique())
    return names.filter(pl.col("name") > 2)["id"].sort().to_list()


def read_matches(table: RawTable, roles: Roles, options: ReadOptions) -> Reading:
    block = table.whole()
    rows = block.select(
        "line",
        *(cells.identifier(column(block, roles, role)) for role in ("station", "operator_id")),
        cells.text(column(block, roles, "operator_name")),
    )
    rows = table.set_aside(
        rows,
        (pl.col("station").is_null(), "no station"),
        (pl.coalesce("operator_id", "operator_name").is_null(), "no operator_id or operator_name"),
    )
    return Reading("matches", rows)
