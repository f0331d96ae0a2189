"""Reading one file, of any format and kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from dockcast.core.clock import SECOND, checked_timezone
from dockcast.core.errors import DockcastError
from dockcast.core.notices import Notice
from dockcast.read import status, weather
from dockcast.read.cells import without_formula_guard
from dockcast.read.columns import count_known, role_names
from dockcast.read.files import FileRef
from dockcast.read.formats import open_table
from dockcast.read.headers import with_header, without_ignored
from dockcast.read.kinds import Recogniser
from dockcast.read.raw import REJECTS, Reading, ReadOptions
from dockcast.read.roles import trips
from dockcast.read.weather_columns import WEATHER_ROLES, is_weather_header

# A byte that was not text, or the two or three that UTF-8 gives a letter, each shown as a Western character.
GARBLED = r"\x{fffd}|[ÃÄÅÐÑ][\x{80}-\x{bf}€‚„…†‡‰‹‘•–—™›œžŸ]|[ä-í][\x{80}-\x{bf}€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ]{2}"
_OTHER_ROLES = role_names("when", "counts", "stations", "matches", "holidays", "events")
ROLES = tuple(dict.fromkeys([*trips.ROLES, *_OTHER_ROLES, *status.ROLES, *WEATHER_ROLES]))


@dataclass
class ReadFile:
    reading: Reading
    rejects: pl.DataFrame
    header: list[str]
    stamp: int


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Readers say "it"; this puts the file's name in front."""
    try:
        yield
    except DockcastError as error:
        if name in str(error):
            raise
        raise type(error)(f"{name}: {error}") from error


def read_file(
    file: FileRef, options: ReadOptions, *, as_status: bool = False, sink: status.Sink | None = None
) -> ReadFile:
    """Read one file of any format and kind.

    Args:
        file: The file, or a bundle of snapshots.
        options: What the user said about it.
        as_status: Read any table with stations and bikes as their stock.
        sink: Takes rows of status block by block, in place of the result.

    Returns:
        Its rows, what was understood of it, and the rows that were set aside.

    Raises:
        SkippedFileError: It is empty, or of no known kind.
        DockcastError: It is damaged, or could be read in two ways.
    """

    def score(row: Sequence[str]) -> int:
        return max(count_known(row, options.columns), status.count_known(row), sum(map(is_weather_header, set(row))))

    with naming(file.name), open_table(file, score, options.encoding) as opened:
        headed = with_header(opened, options)
        recogniser = Recogniser(without_ignored(headed, options.ignore), options, file.dated_name, sink)
        if not (understood := recogniser.status(insist=True) if as_status else recogniser.recognise()):
            raise DockcastError(
                "it is not a station status. Give a GBFS station_status.json, or a table with station and bikes."
            )
        table, roles = understood.table, understood.roles
        reading = understood.reader(table, roles, options)
        rejects = pl.concat([REJECTS.to_frame(), *table.rejects]).sort("line")
        if reading.rows.is_empty() and rejects.height and reading.kind != "status":
            raise DockcastError(f"no row of it could be read. Line {rejects['line'][0]}: {rejects['reason'][0]}.")
    if table.is_delimited:
        reading.rows = without_formula_guard(reading.rows)
        reading.places = None if reading.places is None else without_formula_guard(reading.places)
    reading.roles = reading.roles or {role: table.header[position] for role, position in roles.items()}
    reading.guesses["columns"] = ", ".join(f"{role}={table.header[position]}" for role, position in roles.items())
    reading.unused = reading.unused or understood.unused
    reading.notices = [*understood.notices, *reading.notices, *_garbled(reading)]
    if reading.kind == "weather":
        weather.settle_forecasts(reading, file.name, int(file.path.stat().st_mtime * SECOND))
    may_be_mislabelled = reading.kind in ("trips", "counts") and not reading.has_own_offset
    if options.clock and (may_be_mislabelled or reading.clock == "local"):
        reading.clock = "local" if options.clock == "local" else checked_timezone(options.clock)
    return ReadFile(reading, rejects, headed.header, table.stamp)


def _garbled(reading: Reading) -> list[Notice]:
    if reading.places is None:
        return []
    labels = reading.places.select(pl.coalesce("name", "id")).to_series()
    if (damaged := labels.filter(labels.str.contains(GARBLED))).is_empty():
        return []
    message = f"Names such as {damaged[0]!r} look garbled. If many do, add it again with `encoding=utf-8`, or its own."
    return [Notice("garbled-names", message)]
