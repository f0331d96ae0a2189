"""Attributes of places, as node features."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from dockcast.core.errors import DockcastError, some
from dockcast.core.frames import as_polars
from dockcast.core.progress import log
from dockcast.graph.zones import points_of
from dockcast.read import cells
from dockcast.read.files import contents
from dockcast.read.formats import open_table
from dockcast.read.recognise import naming

MAX_CATEGORIES = 30
# Generalised boundaries leave a station on a quay or a bridge just outside every area.
SNAP_DEGREES = 0.003


def plain_table(source: Any) -> pl.DataFrame:
    """A file or frame as it stands, with numbers where a column holds numbers, and `station` as text."""
    if isinstance(source, str | Path):
        file = contents(Path(source))[0]
        with naming(file.name), open_table(file, lambda row: 0) as raw:
            block = raw.whole()
            columns = {name: block[str(position)] for position, name in enumerate(raw.header) if name}
    else:
        columns = as_polars(source).to_dict()
    typed = {}
    for name, spelt in columns.items():
        values = cells.numbers(spelt)
        is_text = name.lower() == "station" or cells.unreadable(spelt, values).any()
        typed["station" if name.lower() == "station" else name] = cells.identifier(spelt) if is_text else values
    return pl.DataFrame(typed)


def area_features(
    stations: Any, boundaries: str | Path, table: Any, columns: Sequence[str] | None = None
) -> pl.DataFrame:
    """`station`, and the table's columns for the area that holds each station.

    The table is joined on whichever of its columns shares the most codes with a field of the boundaries.
    """
    stations, attributes = as_polars(stations), plain_table(table)
    codes, area = _areas_of(stations, Path(boundaries))
    spelt = {name: cells.identifier(attributes[name]) for name in attributes.columns}
    shared, field, key = max(
        (codes[field].unique().is_in(values.implode()).sum(), field, key)
        for field in codes.columns
        if codes[field].n_unique() * 2 > codes.height
        for key, values in spelt.items()
    )
    if shared * 2 < codes.height and shared < attributes.height / 2:
        raise DockcastError(
            f"No column of the area table holds the codes of {boundaries}. Use boundaries of the same year and level."
        )
    if missing := [name for name in columns or () if name not in attributes.columns]:
        raise DockcastError(
            f"The area table has no column {some(missing)}. It has {some(attributes.columns, limit=12)}."
        )
    chosen = list(columns or (name for name in attributes.columns if name != key))
    lookup = attributes.select(*chosen, _code=spelt[key]).unique("_code", keep="first")
    joined = stations.select("station", _code=codes[field].gather(area)).join(
        lookup, "_code", how="left", maintain_order="left"
    )
    if outside := joined["_code"].null_count():
        log.warning("%d stations lie in no area, and take the average of each feature.", outside)
    return joined.drop("_code")


def _areas_of(stations: pl.DataFrame, boundaries: Path) -> tuple[pl.DataFrame, pl.Series]:
    """The boundaries' fields, and each station's row in them."""
    try:
        import pyogrio
        import pyproj
        import shapely
    except ImportError as error:
        raise DockcastError(
            "Boundaries need Shapely, pyogrio and pyproj: install dockcast with its `geo` extra."
        ) from error
    if not boundaries.exists():
        raise DockcastError(f"{boundaries} does not exist. Check the path.")
    try:
        meta, _, geometry, fields = pyogrio.raw.read(boundaries)
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise DockcastError(f"Cannot read {boundaries}. Give a Shapefile, GeoJSON or GeoPackage.") from error
    if geometry is None or not meta["crs"] or not len(fields):
        raise DockcastError(f"{boundaries} lacks shapes, their codes or their coordinate system (a Shapefile's .prj).")
    to_degrees = pyproj.Transformer.from_crs(meta["crs"], "EPSG:4326", always_xy=True)
    shapes = shapely.transform(shapely.from_wkb(geometry), lambda xy: np.column_stack(to_degrees.transform(*xy.T)))
    placed = np.flatnonzero(stations["latitude"].is_not_null().to_numpy())
    points = shapely.points(stations[placed].select("longitude", "latitude").to_numpy())
    inside, area = shapely.STRtree(shapes).query_nearest(points, max_distance=SNAP_DEGREES, all_matches=False)
    rows = pl.repeat(None, stations.height, dtype=pl.Int64, eager=True).scatter(placed[inside], area)
    return pl.DataFrame(
        {
            name: cells.identifier(pl.Series(values.tolist(), strict=False))
            for name, values in zip(meta["fields"], fields, strict=True)
        }
    ), rows


def node_features(stations: pl.DataFrame, attributes: pl.DataFrame | None = None) -> np.ndarray:
    """Standardised numbers and one-hot categories from a table by `station`; without one, position and capacity."""
    if attributes is None:
        points = points_of(stations)
        table = pl.DataFrame(points, ["x", "y", "z"]).fill_nan(None).with_columns(stations["capacity"])
    elif "station" not in attributes.columns or not attributes["station"].is_in(stations["station"].implode()).any():
        raise DockcastError("The table of node features needs a column `station` with the city's station ids.")
    else:
        table = (
            stations.select("station")
            .join(attributes.unique("station", keep="first"), "station", how="left", maintain_order="left")
            .drop("station")
        )
    columns = []
    for values in table:
        if values.dtype.is_numeric() and values.std():
            columns.append(((values - values.mean()) / values.std()).fill_null(0).to_numpy())
        elif values.dtype == pl.String and values.n_unique() <= MAX_CATEGORIES:
            columns += [(values == kind).fill_null(False).to_numpy() for kind in values.drop_nulls().unique().sort()]
    return np.column_stack(columns or [np.ones(stations.height)]).astype(np.float32)
