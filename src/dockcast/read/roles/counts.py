"""Which column is which in a table of counts."""

import numpy as np

from dockcast.core.clock import MINUTE
from dockcast.core.notices import Notice
from dockcast.read.columns import Named
from dockcast.read.profiles import Profile
from dockcast.read.roles.audit import audit_kinds
from dockcast.read.roles.casting import Casting, contradiction, question
from dockcast.read.roles.moments import Moment, moments_in
from dockcast.read.roles.pairs import is_called_station
from dockcast.read.when import PARTS, has_time
from dockcast.read.words import meaning_of, tokens

SELDOM_UNIQUE = 0.45  # a share of rows; a file that is all there twice still has 0.5
BALANCED = 0.1  # over a whole file, arrivals are within this share of departures


def cast_counts(columns: list[Profile], named: Named) -> Casting | None:
    """The roles of a table's columns as counts of trips, or None if no header speaks of departures or arrivals."""
    casting = Casting.by_headers(columns, named, "counts", "when")
    is_called_so = casting.has("departures", "arrivals")
    for role, side in (("departures", "start"), ("arrivals", "end")):
        sided = [c for c in casting.free if c.meaning.side == side and c.meaning.only("count", "trip", "bike", "id")]
        is_plural = [c for c in sided if c.meaning.says("count") or _is_plural(c.header)]
        casting.give(role, next((column for column in is_plural if _is_count(column)), None))
    if not casting.has("departures", "arrivals") and not _cast_counts_of_one_end(casting):
        return None
    if (hour := casting.roles.get("hour")) and hour.kind == "time":
        casting.give("time", casting.roles.pop("hour"))
    if not has_time(casting.positions) or (casting.has("date") and not casting.has("time", "hour")):
        found = moments_in([*casting.free, *filter(None, [casting.roles.get("date")])])
        if len(found) > 1 and not is_called_so:
            return None  # a ride's start and end
        if len(found) > 1 and not has_time(casting.positions):
            raise question("it holds counts, and several columns could be their time", "time", found[0].lead)
        casting.roles |= found[0].parts if len(found) == 1 and found[0].lead is not casting.roles.get("date") else {}
    if not has_time(casting.positions):
        return None
    if len({column.meaning.side for column in casting.free if is_called_station(column)}) > 1:
        return None  # they are by route
    counts = [casting.roles[role] for role in ("departures", "arrivals") if casting.has(role)]
    if any(column.kind in ("time", "date", "clock") for column in counts):
        return None  # `starts` and `ends` may be times
    if not is_called_so and (_times(casting) % (5 * MINUTE) > 0).mean() > 0.5:
        return None  # counts are of whole hours, or of their parts
    audit_kinds(casting)
    _cast_counted_station(casting)
    if len(counts) == 1 and (total := counts[0].known_numbers.sum()):
        alike = counts[0].meaning.words
        unnamed = [column for column in casting.free if column.meaning.words <= alike and _is_count(column)]
        balancing = [column for column in unnamed if abs(column.known_numbers.sum() / total - 1) <= BALANCED]
        casting.give("departures" if casting.has("arrivals") else "arrivals", next(iter(balancing), None))
    if not casting.has("departures"):
        casting.notices.append(Notice("no-departures", "No column counts departures: `columns=departures=HEADER`."))
    elif not casting.has("arrivals"):
        casting.notices.append(Notice("no-end", "No column counts arrivals. If one does: `columns=arrivals=HEADER`."))
    return casting


def _times(casting: Casting) -> np.ndarray:
    return Moment({part: casting.roles[part] for part in PARTS if casting.has(part)}).times


def _is_plural(header: str) -> bool:
    """Whether a word is known without its plural ending: `salidas`, but not `origen`."""
    return any(word.endswith(("s", "en")) and not meaning_of(word[:-1]).unknown for word in tokens(header))


def _cast_counts_of_one_end(casting: Casting) -> bool:
    """Trips grouped by `start_station` and hour have a plain `count`, which is of departures."""
    stations = [column for column in casting.columns if is_called_station(column)]
    counts = [c for c in casting.free if c.meaning.words in ({"count"}, {"count", "trip"}) and _is_count(c)]
    if len(counts) != 1 or len({column.meaning.side for column in stations}) != 1:
        return False
    casting.give("departures" if stations[0].meaning.side == "start" else "arrivals", counts[0])
    return True


def _is_count(column: Profile) -> bool:
    return column.is_whole and column.known_numbers.min() >= 0


def _cast_counted_station(casting: Casting) -> None:
    """The station is the column that, with the time, tells the rows apart."""
    times = _times(casting).tolist()

    def rows_told_apart(column: Profile) -> float:
        return len(set(zip(times, column.labels.tolist(), strict=True))) / len(times)

    if not times or casting.is_given("station"):
        return
    if station := casting.roles.get("station") or casting.roles.get("name"):
        keys = [column for column in casting.roles.values() if column is not station and rows_told_apart(column) == 1]
        if len(times) > 10 and rows_told_apart(station) < SELDOM_UNIQUE and keys:
            raise contradiction(f"{station} repeats within an hour, and {keys[0]} does not")
        return
    labels = [column for column in casting.free if column.meaning.only("station", "id", "name", "bike", "dock")]
    repeats = len(set(times)) < 0.9 * len(times)
    keys = [
        c for c in labels if c.meaning.says("station") or (repeats and rows_told_apart(c) > 0.95 and not c.is_unique)
    ]
    keys.sort(key=lambda column: (not column.meaning.says("station"), column.distinct))
    casting.give("station", next((column for column in keys if not column.is_wordy), None))
    casting.give("name" if casting.has("station") else "station", next((c for c in keys if c.is_wordy), None))
    if not keys and repeats and (other := next((c for c in casting.free if rows_told_apart(c) > 0.95), None)):
        raise question(f"it has several rows an hour, which {other} tells apart", "station", other)
    if not keys:
        message = (
            "No column names a station, so its counts are the whole system's. If one does: `columns=station=HEADER`."
        )
        casting.notices.append(Notice("no-stations", message))
