"""Finding the column that tells stations apart."""

from itertools import combinations

import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.read.columns import squash
from dockcast.read.documents import SNAPSHOT
from dockcast.read.status.headers import TIME_PARTS
from dockcast.read.status.sample import Sample, as_counts, changes, mirrored, share
from dockcast.read.status.times import looks_like_times

VAGUE_IDS = ("id", "uid", "uuid", "key", "no", "nr", "num", "number")  # which may also number a database's rows
NEARLY_ALL = 0.9
# A station's stock moves by less between rows than it varies in all. Unrelated rows differ by 1.13 deviations.
PERSISTENT_STEP = 0.7


def settle_station(sample: Sample) -> bool:
    """Make sure of the role `station` or `name`, and say whether a column plays either."""
    roles = sample.roles
    if "station" in sample.given or sample.rows.is_empty():
        return "station" in roles
    if "station" in roles:
        is_vague = squash(sample.header[roles["station"]]) in VAGUE_IDS
        if not is_vague or _recurs(sample.station):
            return True
    if "name" in roles and not _recurs(sample.cells(roles["name"])):
        return True  # one snapshot, whose values can show nothing
    labels = _recurring_labels(sample)
    if not labels and "name" not in roles:
        return "station" in roles
    roles.pop("station", None)
    worded = [position for position in labels if share(sample.cells(position).cast(pl.String).str.contains(" ")) > 0.3]
    ids = [position for position in labels if position not in worded and position != roles.get("name")]
    if len(worded) == 1:
        roles.setdefault("name", worded[0])
    if len(ids) == 1:
        roles["station"] = ids[0]
    if roles.keys() & {"station", "name"}:
        return True
    if "bikes" in roles:
        raise DockcastError(
            f"it holds station status, and any of {sample.listed(labels)} could be the station. "
            "Say which with `columns=` station=HEADER."
        )
    return False


def moments(sample: Sample) -> pl.Series | None:
    """For each row, a number that it shares with the rows of the same time."""
    times = [column for column in sample.rows.drop("line") if looks_like_times(column)]
    times += [sample.cells(sample.roles[part]) for part in (*TIME_PARTS, "time") if part in sample.roles]
    times += [sample.cells(sample.header.index(SNAPSHOT))] if SNAPSHOT in sample.header else []
    return pl.DataFrame({column.name: column for column in times}).hash_rows() if times else None


def _recurs(column: pl.Series) -> bool:
    return column.n_unique() < NEARLY_ALL * len(column)


def _recurring_labels(sample: Sample) -> list[int]:
    """The finest columns whose values recur through time, and seldom twice at one time."""
    moment = moments(sample)
    if moment is None:
        return []
    counts = sample.counts(n for n in range(len(sample.header)) if n not in sample.left_out)
    is_polled = moment.n_unique() * 2 <= len(moment)
    found = {}
    for position in [*sample.unclaimed(), *(sample.roles[role] for role in ("name", "alias") if role in sample.roles)]:
        column = sample.cells(position)
        if column.dtype.is_nested() or looks_like_times(column) or column.count() < NEARLY_ALL * len(column):
            continue
        distinct = column.n_unique()
        is_measure = column.head(50).cast(pl.String).str.contains(r"^-?\d+[.,]\d{3,}").any()
        if is_measure or not 1 < distinct <= len(column) / 2 or _recurs(pl.DataFrame([column, moment]).hash_rows()):
            continue
        others = {other: values for other, values in counts.items() if other != position}
        is_always_there = len(column) >= NEARLY_ALL * distinct * moment.n_unique()
        if _holds_stock(column, others, is_polled=is_polled, is_always_there=is_always_there):
            found[position] = distinct
    return [position for position, distinct in found.items() if distinct >= NEARLY_ALL * max(found.values())]


def _holds_stock(label: pl.Series, counts: dict[int, pl.Series], *, is_polled: bool, is_always_there: bool) -> bool:
    """Whether the other columns behave, within a label, as a station's counts would."""
    if not counts:
        return False
    steps, own = changes(counts, label), as_counts(label)
    pairs = [pair for pair in combinations(counts, 2) if mirrored(steps, *pair)]
    if own is not None and len(counts) > 1 and (pairs or not is_always_there):  # it may be a count, or a total
        pairs = [(one, other) for one, other in pairs if share(counts[one] + counts[other] == own) < 0.5]
        if not pairs:
            return False
    moving = {position for pair in pairs for position in pair} or counts.keys()
    return is_polled or any(
        0 < (steps[str(position)].abs().mean() or 0) < PERSISTENT_STEP * (counts[position].std() or 0)  # type: ignore[operator]
        for position in moving
    )
