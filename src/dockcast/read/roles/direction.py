"""Telling the station where a ride starts from the one where it ends, when headers do not say."""

from collections.abc import Sequence

import numpy as np

from dockcast.read.profiles import Profile
from dockcast.read.raw import SAMPLE_ROWS
from dockcast.read.roles.moments import Ride
from dockcast.read.words import UNSPACED, squash, tokens

STANDARD_DEVIATIONS = 3.0  # beyond what a coin would give
CHAINED = 0.4  # of a bike's rides, at least this share start where the last one ended; vans move the rest
BY_ACCIDENT = 0.01


def chain(bikes: Profile, times: np.ndarray, one: Profile, other: Profile) -> int:
    """1 if each bike's next ride leaves `one` from the `other` of its last ride, -1 if the reverse, else 0.

    A rider goes to work and back, which is a chain both ways, so only a bike gives an answer.
    """
    routes = one.labels * 3 + other.labels
    if bikes.distinct == bikes.filled or len(np.unique(routes)) <= 1.5 * one.distinct:  # a circuit runs both ways
        return 0
    rows = np.flatnonzero((bikes.labels != 0) & (one.labels != 0) & (other.labels != 0))
    rows = rows[rows < SAMPLE_ROWS // 2] if one.is_thinned else rows
    rows = rows[np.lexsort((times[rows], bikes.labels[rows]))]
    is_link = bikes.labels[rows[1:]] == bikes.labels[rows[:-1]]
    last, following = rows[:-1][is_link], rows[1:][is_link]
    forwards = int((one.labels[following] == other.labels[last]).sum())
    backwards = int((other.labels[following] == one.labels[last]).sum())
    lead = forwards - backwards
    is_clear = abs(lead) >= max(CHAINED * len(last), STANDARD_DEVIATIONS * np.sqrt(forwards + backwards), 1)
    return int(np.sign(lead)) if is_clear else 0


def echo(ride: Ride, ones: Sequence[Profile], others: Sequence[Profile]) -> int:
    """1 if the headers of `ones` share a word with the start time's alone, and `others` with the end time's; or -1.

    This needs no dictionary: `estacion_xyz` goes with `hora_xyz`.
    """
    if ride.end is None:
        return 0
    # Or one side goes unmarked, and the other has its time's prefix: `shed` and `rt_shed`.
    times = [squash(moment.lead.header) for moment in (ride.start, ride.end)]
    for sign, plain, marked in ((1, ones[0], others[0]), (-1, others[0], ones[0])):
        prefix = squash(marked.header).removesuffix(squash(plain.header))
        if prefix.isalpha() and 1 < len(prefix) < len(squash(marked.header)):
            return sign * (times[1].startswith(prefix) - times[0].startswith(prefix))
    start, end = _pieces([ride.start.lead]), _pieces([ride.end.lead])
    one, other = _pieces(ones), _pieces(others)
    along = bool((start - end) & (one - other)), bool((end - start) & (other - one))
    across = bool((start - end) & (other - one)), bool((end - start) & (one - other))
    return (all(along) and not any(across)) - (all(across) and not any(along))


def _pieces(columns: Sequence[Profile]) -> set[str]:
    """Words, and the stretches of them that could be a stem."""
    found = set()
    for word in (word for column in columns for word in tokens(column.header)):
        size = 1 if word >= UNSPACED else 5
        found |= {word, *(word[at : at + size] for at in range(len(word) - size + 1))}
    return found


def order(ride: Ride, ones: Sequence[Profile], others: Sequence[Profile], width: int, has_key: bool) -> int:
    """1 if `ones` stand where operators put the start's columns, -1 if `others` do, else 0.

    Operators write both sides alike. That counts only in an arrangement too tidy for shuffled columns to fall into:
    each column that is in its place, and a key in front, divides the chance of that by the table's `width`.
    """
    steps = {other.position - one.position for one, other in zip(ones, others, strict=True)}
    if (
        ride.end is None
        or len(steps) != 1
        or float(width) ** -(len(ride.start.parts) + len(ones) + has_key) > BY_ACCIDENT
    ):
        return 0
    step, time_step = steps.pop(), ride.end.lead.position - ride.start.lead.position
    direction = int(np.sign(step * time_step))
    starts = [column.position for column in (ones if direction > 0 else others)]
    times = [column.position for column in ride.start.parts.values()]
    # Either each side has its time and its station together, or the two times come in order and so do the stations.
    together = abs(step) == abs(time_step) and max(starts + times) - min(starts + times) < abs(step)
    in_order = 0 < time_step <= len(times) and abs(step) <= len(ones) + 2
    return direction if together or in_order else 0
