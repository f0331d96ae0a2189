"""The node features that Sato et al. (2023) use for London: land use and households."""

from pathlib import Path

import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.graph.areas import area_features

_FAMILY, _MARRIED = "Single family household: ", "Single family household: Married or civil partnership couple: "
# The paper does not list its ten. These add up to the total.
HOUSEHOLDS = [
    "One person household: Aged 66 years and over",
    "One person household: Other",
    _FAMILY + "All aged 66 years and over",
    _MARRIED + "No children",
    _MARRIED + "Dependent children",
    _MARRIED + "All children non-dependent",
    _FAMILY + "Cohabiting couple family",
    _FAMILY + "Lone parent family",
    _FAMILY + "Other single family household",
    "Other household types",
]


def london_features(stations: pl.DataFrame, folder: str | Path) -> pl.DataFrame:
    """From a folder with Census 2021 TS003 and the Spatial Signatures by LSOA, and the LSOAs of 2021 and 2011."""

    def find(*patterns: str) -> Path:
        if found := [file for pattern in patterns for file in sorted(Path(folder).rglob(pattern))]:
            return found[0]
        raise DockcastError(
            f"{folder} has no file named like {patterns[0]}. The manual's page on days lists the four that are needed."
        )

    def boundaries(year: int) -> Path:
        return find(*(f"*{year}*.{ending}" for ending in ("shp", "gpkg", "geojson")))

    columns = [f"Household composition: {kind}; measures: Value" for kind in HOUSEHOLDS]
    land_use = area_features(stations, boundaries(2011), find("*signatures*.csv"), ["primary_type"])
    return land_use.join(
        area_features(stations, boundaries(2021), find("*ts003*lsoa*.csv"), columns), "station", maintain_order="left"
    )
