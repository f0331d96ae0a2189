"""The bikes at each station now."""

import tempfile
from pathlib import Path
from typing import Any

import polars as pl

from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import DAY, HOUR, moment_at, readings
from dockcast.core.errors import DockcastError, some
from dockcast.core.tables import as_polars
from dockcast.read.files import contents
from dockcast.read.raw import ReadOptions
from dockcast.read.recognise import read_file

FRESH_FOR = 12 * HOUR


def current_stock(city: Snapshot, status: Any, origin: int) -> tuple[pl.DataFrame | None, list[str]]:
    """`station` (a number), `bikes` and `working`, from a file or frame, or else from the city's own fresh status."""
    notes: list[str] = []
    if status is None:
        recent = [
            rows.select("station", "time", "bikes", "reported", "renting", "returning")
            for rows in city.rows("status", (origin - FRESH_FOR, origin + 1))
        ]
        if not any(map(len, recent)):
            stale = (
                f"The city has no status from the {FRESH_FOR // HOUR} hours before the plan starts, so its status "
                "was not used."
            )
            return None, [stale] if city.catalog.of_kind("status") else []
        rows = pl.concat(recent)
    else:
        rows = _given(city, status, notes)
    rows = (
        rows.sort("time")
        .unique("station", keep="last")
        .filter(pl.col("station") < city.stations.height)
        .sort("station")
    )
    if (taken := rows["time"].max()) is not None:
        newest = int(taken)  # type: ignore[arg-type]
        if abs(origin - newest) > FRESH_FOR:
            side = "before" if newest < origin else "after"
            notes.append(
                f"The status is stale: it is from {moment_at(newest, city.timezone):%Y-%m-%d %H:%M}, "
                f"{abs(origin - newest) // HOUR:,} hours {side} the plan starts."
            )
        if (silent := rows.filter(pl.coalesce("reported", "time") < newest - DAY)).height:
            notes.append(
                f"Stale status, from over a day before the rest: {some(city.labels.gather(silent['station']))}."
            )
    return rows.select("station", "bikes", working=pl.col("renting") & pl.col("returning")), notes


def _given(city: Snapshot, status: Any, notes: list[str]) -> pl.DataFrame:
    with tempfile.TemporaryDirectory() as scratch:
        path = status if isinstance(status, str | Path) else Path(scratch) / "status.parquet"
        if path is not status:
            as_polars(status).write_parquet(path)
        result = read_file(contents(Path(path))[0], ReadOptions(), as_status=True)
    reading = result.reading
    assert reading.places is not None
    if result.rejects.height:
        notes.append(
            "Rows of the status that could not be read: "
            f"{some(f'line {line} ({why})' for line, why in result.rejects.rows())}."
        )
    numbers = city.stations.select("station").with_row_index("number")
    places = city.table("places").join(numbers, "station", maintain_order="left").sort("service", maintain_order=True)
    lookup: dict[str, int] = {}
    for spelt, number in [
        *numbers.select("station", "number").rows(),
        *(pair for key in ("id", "alias", "name") for pair in places.select(key, "number").drop_nulls().rows()),
    ]:
        lookup.setdefault(spelt, number)
    found = reading.places.select(
        "place", "id", station=pl.col("id").replace_strict(lookup, default=None, return_dtype=pl.Int32)
    )
    if not found["station"].count():
        raise DockcastError(
            f"None of the status's stations ({some(found['id'])}) is in the city. "
            "Add the feed's station_information.json to it first."
        )
    if (unknown := found.filter(pl.col("station").is_null())).height:
        notes.append(f"Unknown station ids in the status, left out: {some(unknown['id'])}.")
    rows = reading.rows.join(found.drop_nulls("station"), "place", maintain_order="left")
    if reading.clock == "local" and not rows["time"].has_nulls():
        rows = rows.with_columns(time=readings(rows["time"].to_numpy(), city.timezone)[0])
    return rows
