"""Finding the columns of bikes and free docks. When a bike leaves a dock comes free, so either shows the other."""

from itertools import combinations

import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read import cells
from dockcast.read.status.sample import (
    FEWEST_CHANGES,
    LARGEST_STATION,
    MIRRORED_SHARE,
    Sample,
    changes,
    mirrored,
    share,
)


def settle_counts(sample: Sample) -> bool:
    """Make sure of the roles `bikes`, `docks` and `capacity`, and say whether the table has bikes."""
    roles = sample.roles
    vague = roles.pop("some_docks", None)
    if "bikes" in roles or "ebikes" not in roles:
        classic = roles.pop("other_bikes", None)
        if classic is not None:
            roles.setdefault("bikes", classic)
    has_bikes = bool(roles.keys() & {"bikes", "other_bikes"})
    if sample.rows.is_empty():
        return has_bikes
    is_history = sample.station.is_duplicated().any()
    if is_history and "other_bikes" not in roles and not {"bikes", "docks"} <= roles.keys():
        _settle_by_changes(sample, vague)
    if is_history and {"bikes", "docks", "ebikes"} <= roles.keys() and _leaves_out_ebikes(sample):
        roles["other_bikes"] = roles.pop("bikes")
    if not roles.keys() & {"bikes", "other_bikes"} and {"docks", "capacity"} <= roles.keys():
        _settle_by_capacity(sample)
    if not roles.keys() & {"bikes", "other_bikes"}:
        if "docks" in roles and is_history:
            raise DockcastError("it holds free docks, and no column of bikes. Name it with `columns=` bikes=HEADER.")
        return False
    bikes = cells.numbers(sample.cells(roles["bikes" if "bikes" in roles else "other_bikes"]))
    if vague is not None and vague not in roles.values() and not _flags_no_bikes(sample, vague, bikes):
        is_total = "docks" in roles or _is_total(cells.numbers(sample.cells(vague)), bikes, sample.station)
        roles.setdefault("capacity" if is_total else "docks", vague)
    return "bikes" in sample.given or "docks" in roles or share(bikes <= LARGEST_STATION) > 0.5


def _settle_by_changes(sample: Sample, vague: int | None) -> None:
    roles = sample.roles
    known = next((role for role in ("bikes", "docks") if role in roles), None)
    counts = sample.counts(sample.unclaimed() + ([roles[known]] if known else []))
    steps = changes(counts, sample.station)
    pairs = [pair for pair in combinations(counts, 2) if mirrored(steps, *pair)]
    if known is None and vague is not None and any(vague in pair for pair in pairs):
        roles["docks"], known = vague, "docks"
    if known is None and pairs:
        raise DockcastError(
            f"it holds station status, where {sample.listed(pairs[0])} add up to a steady total, but nothing says "
            "which is the bikes. Say so with `columns=` bikes=HEADER."
        )
    if known and not pairs:  # a short history has too few changes, so it takes every one of them
        pairs = [pair for pair in combinations(counts, 2) if _always_cancel(steps, *pair)]
    if known and (partners := [sum(pair) - roles[known] for pair in pairs if roles[known] in pair]):
        best = max(partners, key=lambda partner: (mirrored(steps, roles[known], partner), partner == vague))
        roles["docks" if known == "bikes" else "bikes"] = best


def _always_cancel(steps: pl.DataFrame, one: int, other: int) -> bool:
    first, second = steps[str(one)], steps[str(other)]
    return bool((first + second == 0).all() and (first != 0).sum() >= FEWEST_CHANGES - 1)


def _leaves_out_ebikes(sample: Sample) -> bool:
    """Whether the free docks follow the bikes only once the e-bikes are added. In GBFS, they are included already."""
    bikes, docks, ebikes = (cells.numbers(sample.cells(sample.roles[role])) for role in ("bikes", "docks", "ebikes"))
    steps = changes({0: docks, 1: bikes, 2: bikes + ebikes, 3: ebikes}, sample.station).filter(pl.col("3") != 0)
    return "bikes" not in sample.given and mirrored(steps, 0, 2) > mirrored(steps, 0, 1)


def _settle_by_capacity(sample: Sample) -> None:
    """The bikes are the column that fills the docks that are not free."""
    capacity, docks = (cells.numbers(sample.cells(sample.roles[role])) for role in ("capacity", "docks"))
    for position, values in sample.counts(sample.unclaimed()).items():
        if ((values == capacity - docks) & (values > 0)).sum() >= max(MIRRORED_SHARE * len(values), FEWEST_CHANGES):
            sample.roles["bikes"] = position


def _flags_no_bikes(sample: Sample, position: int, bikes: pl.Series) -> bool:
    """Whether a column called `empty` only says that a station has no bikes, and counts no docks."""
    if sample.header[position].strip().lower() != "empty":
        return False
    says_so = cells.words(sample.cells(position)).replace_strict(
        {"1": True, "true": True, "0": False, "false": False}, default=None
    )
    return share((says_so == (bikes == 0)).fill_null(False)) > 0.95


def _is_total(docks: pl.Series, bikes: pl.Series, station: pl.Series) -> bool:
    """Whether a column called `docks` counts all of a station's docks, and not only the free ones."""
    if share(docks < bikes) > 0.05:
        return False
    steps = changes({0: bikes, 1: docks}, station).filter(pl.col("0") != 0)
    return steps.height > 1 and share(steps["1"] == 0) > 0.9
