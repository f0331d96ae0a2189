"""Which columns are latitudes and longitudes."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from dockcast.core.clock import HOUR, standard_offset
from dockcast.core.notices import Notice
from dockcast.read import cells
from dockcast.read.profiles import Profile, kind_of
from dockcast.read.raw import RawTable
from dockcast.read.roles.casting import Casting
from dockcast.read.words import meaning_of, tokens

AXES = ("latitude", "longitude")
INHABITED_LATITUDES = (-56.0, 72.0)
_TWO_NUMBERS = r"(-?\d{1,3}\.\d+)[^\d-]+(-?\d{1,3}\.\d+)"
_LOOKED_AT = 3  # cells


def with_points_split(table: RawTable) -> RawTable:
    """The table with an `x` and a `y` column for each column of points, such as `POINT (2.17 41.38)`."""
    sample, header, added = table.sample(), list(table.header), []
    for position, name in enumerate(table.header):
        column = sample[str(position)]
        examples = cells.glance(column, _LOOKED_AT) if column.dtype == pl.String else []
        if example := next((cell for cell in examples if kind_of(cell) == "point"), None):
            for group, axis in enumerate("xy" if _longitude_first(name, example) else "yx", start=1):
                found = pl.col(str(position)).str.extract(_TWO_NUMBERS, group)
                added.append(found.alias(str(len(header))))
                header.append(f"{name} ({axis})")
    if not added:
        return table
    return replace(table, header=header, blocks=map(partial(_with_columns, added), table.blocks))


def _with_columns(added: list[pl.Expr], block: pl.DataFrame) -> pl.DataFrame:
    return block.with_columns(added)


def _longitude_first(header: str, example: str) -> bool:
    """Well-known text and GeoJSON put it first. People put it last, unless they say otherwise."""
    for word in tokens(example) + tokens(header):
        if word in ("point", "coordinates") and word in example.lower():
            return True
        if len(axes := meaning_of(word).words & {*AXES, "x", "y"}) == 1:
            return bool(axes & {"longitude", "x"})
    return False


def called_axis(column: Profile) -> str | None:
    axes = column.meaning.words & set(AXES)
    return min(axes) if len(axes) == 1 else None


def degree_columns(columns: list[Profile]) -> list[Profile]:
    """The columns that are called coordinates, or that look like them and are called nothing else."""
    return [
        column
        for column in columns
        if (called_axis(column) and column.kind in ("number", "empty"))
        or (
            column.meaning.only("x", "y", "station", "trip", "address", *AXES)
            and column.is_degrees
            and (column.meaning.says("x", "y") or max(map(_decimals, column.examples)) >= 2)
        )
    ]


def _decimals(value: str) -> int:
    return len(value.replace(",", ".").partition(".")[2])


def centre(column: Profile) -> float:
    spots = column.known_numbers[column.known_numbers != 0]
    return float(np.median(spots)) if len(spots) else float("nan")


def as_position(one: Profile, other: Profile, timezone: str | None) -> tuple[Profile, Profile]:
    """Two columns of degrees as latitude and longitude."""
    ways = [(one, other), (other, one)]
    if named := [way for way in ways if called_axis(way[0]) == "latitude" or called_axis(way[1]) == "longitude"]:
        latitude, longitude = named[0]
        is_swapped = latitude.is_degrees and _is_swapped(centre(latitude), centre(longitude), timezone)
        return (longitude, latitude) if is_swapped else (latitude, longitude)
    ways = [way for way in ways if INHABITED_LATITUDES[0] < centre(way[0]) < INHABITED_LATITUDES[1]] or ways
    # Surveyors in some countries call the latitude x, so the range above comes first.
    by_letter = [way for way in ways if way[0].meaning.says("y") or way[1].meaning.says("x")]
    if len(ways) == 1 or by_letter:
        return (by_letter or ways)[0]
    return max(ways, key=lambda way: _likelihood(centre(way[0]), centre(way[1]), timezone))


def _is_swapped(latitude: float, longitude: float, timezone: str | None) -> bool:
    """Whether a system is on the globe, or in its own time zone, only the other way round."""
    if not abs(longitude) <= 90 or timezone is None or abs(latitude) > 90:
        return abs(latitude) > 90 >= abs(longitude)
    meridian = 15 * standard_offset(timezone, 0) / HOUR
    if abs(longitude - meridian) <= abs(latitude - meridian):  # which spares most files the loading of a map
        return False
    return _likelihood(longitude, latitude, timezone)[0] and not _likelihood(latitude, longitude, timezone)[0]


def note_swapped_axes(casting: Casting) -> None:
    for role, column in casting.roles.items():
        if role.endswith("latitude") and called_axis(column) == "longitude" and column not in casting.given:
            casting.notices.append(Notice("swapped-axes", f"{column} holds latitudes, and was read so."))
            return


def _likelihood(latitude: float, longitude: float, timezone: str | None) -> tuple[bool, bool, float]:
    """In the city's time zone; else on land; else the further north, since Europe's mirror image is desert."""
    from tzfpy import get_tz

    zone = get_tz(longitude, latitude)
    return zone == timezone, bool(zone) and not zone.startswith("Etc/"), latitude
