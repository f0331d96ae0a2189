"""The positions of a ride's two ends, and how they go with its stations."""

from itertools import combinations

import numpy as np

from dockcast.read.roles.casting import Casting, contradiction
from dockcast.read.roles.pairs import Pair
from dockcast.read.roles.positions import AXES, as_position, called_axis, centre, degree_columns

SAME_SPOT_DEGREES = 0.002
SAME_SYSTEM_DEGREES = 0.5


def position_pairs(casting: Casting, timezone: str | None) -> list[Pair]:
    """The latitudes and the longitudes, or nothing."""
    given = {column: role for role, column in casting.roles.items() if role.endswith(AXES)}
    columns = [*given, *degree_columns(casting.free)]
    claims = {column: given.get(column) or f"{column.meaning.side}_{called_axis(column)}" for column in columns}
    by_role = {role: column for column, role in reversed(claims.items())}
    named = [Pair(by_role.get(f"start_{axis}"), by_role.get(f"end_{axis}")) for axis in AXES]
    if named[0].columns and len(named[0].columns) == len(named[1].columns):
        whole = all(len(pair.columns) == 2 for pair in named)
        if len(named[0].columns) == 2 or len(columns) < 4:
            for pair in named if whole else ():
                if abs(centre(pair.columns[0]) - centre(pair.columns[1])) > 10 * SAME_SYSTEM_DEGREES and not given:
                    raise contradiction(f"{pair.start} and {pair.end} are far apart")
            first = [pair.columns[0] for pair in named]
            return named if given or as_position(first[0], first[1], timezone)[0] is first[0] else named[::-1]
    near = [Pair(a, b) for a, b in combinations(columns, 2) if abs(centre(a) - centre(b)) < SAME_SYSTEM_DEGREES]
    near = [pair.flipped if pair.said < 0 else pair for pair in near]
    near.sort(key=lambda pair: (pair.says("x", "y", *AXES), abs(pair.said), pair.distinct), reverse=True)
    for one, other in combinations(near, 2):
        if set(one.columns).isdisjoint(other.columns):
            named_first = [max(pair.columns, key=lambda column: bool(called_axis(column))) for pair in (one, other)]
            return (
                [one, other]
                if as_position(named_first[0], named_first[1], timezone)[0] in one.columns
                else [other, one]
            )
    starts = [column for column in columns if column.meaning.side == "start"]
    if len(starts) == 2:
        return [Pair(column, None) for column in as_position(starts[0], starts[1], timezone)]
    return []


def scatter(stations: Pair, spots: Pair) -> float:
    """How far positions stray from the first one seen at their station, in degrees, in all but a few rows."""
    rows = len(stations.columns[0].labels)
    degrees = np.concatenate(
        [column.numbers if column else np.full(rows, np.nan) for column in (spots.start, spots.end)]
    )
    is_known = (stations.labels != 0) & (np.abs(degrees) > 0)  # which NaN is not
    degrees = degrees[is_known]
    _, firsts, station = np.unique(stations.labels[is_known], return_index=True, return_inverse=True)
    strays = np.delete(np.abs(degrees - degrees[firsts][station]), firsts)
    return float(np.quantile(strays, 0.7)) if len(strays) else 0.0


def spots_along(stations: Pair, spots: Pair) -> Pair:
    """One axis of the positions, turned to match the stations."""
    if len(spots.columns) < 2 or len(stations.columns) < 2:
        return spots
    along, across = scatter(stations, spots), scatter(stations, spots.flipped)
    if stations.said and spots.said:
        if across * 10 < along and along > SAME_SPOT_DEGREES / 4:
            raise contradiction(f"{stations.start} goes with {spots.end}, and not with {spots.start}")
        return spots
    return spots if along < across or (along == across and stations.rises == spots.rises) else spots.flipped
