"""Reading a status table's rows, a block at a time."""

import re
from collections.abc import Callable

import polars as pl

from dockcast.core.errors import DockcastError, some
from dockcast.core.notices import Notice
from dockcast.read import cells
from dockcast.read.columns import Roles
from dockcast.read.documents import SNAPSHOT, snapshot_names
from dockcast.read.places import NOWHERE, PlaceBook, as_places
from dockcast.read.raw import RawTable, Reading, ReadOptions, SkippedFileError, quoting, without_blank_rows
from dockcast.read.status.dating import Dating
from dockcast.read.status.headers import COUNTS, ranks
from dockcast.read.status.logs import kind_of_log
from dockcast.read.status.states import service_flags
from dockcast.read.status.stations import described, station_facts
from dockcast.read.when import column

Sink = Callable[[pl.DataFrame, str], None]  # takes a block of rows, and their clock
STATUS = pl.Schema(
    {"line": pl.UInt32, "place": pl.Int32, "time": pl.Int64}
    | dict.fromkeys(COUNTS, pl.Int32)
    | {"renting": pl.Boolean, "returning": pl.Boolean, "reported": pl.Int64}
)
MAX_BIKES = 32_000
MAX_DOCKS = 500  # feeds write 999 or more for "no limit"
MAX_OVERFLOW = 90  # free docks go below zero by the bikes that stand beside a full station; -99 means "unknown"
_EXTRAS = re.compile(r"(?i)eightd|types?|scooter|addr|region|rental_|url|bank|bonus|contract|ttl|version|date|tempor")


def read_status(
    table: RawTable, roles: Roles, options: ReadOptions, sink: Sink | None = None, file_name: str = ""
) -> Reading:
    """Read station status, and what the table says of the stations themselves.

    Args:
        table: A snapshot, many snapshots, or a log.
        roles: Its columns, from `recognise`.
        options: The order of days and months, and the clock.
        sink: Takes the rows block by block, so that a long log never sits in memory. The reading then has none.
        file_name: Dates a snapshot that has no time within it.

    Returns:
        Rows in the columns of `STATUS`. Only an undated table with one row for each station has null times.
    """
    reader, kept = _Reader(table, roles, options, file_name), [STATUS.to_frame()]
    for block in filter(len, map(without_blank_rows, table.blocks)):
        rows = reader.read(block)
        if sink is None:
            kept.append(rows)
        elif rows.height:
            sink(rows, reader.reading.clock)
    return reader.finished(pl.concat(kept))


class _Reader:
    def __init__(self, table: RawTable, roles: Roles, options: ReadOptions, file_name: str) -> None:
        self.table, self.roles, self.file_name = table, roles, file_name
        self.reading = Reading("status", STATUS.to_frame())
        self.book = PlaceBook()
        self.facts: list[pl.DataFrame] = []
        self.dating = Dating(table.header, roles, options)
        self.is_undated = False
        self.overfull_rows = self.negative_rows = 0
        self.negative_places: set[int] = set()
        self.unknown_states: set[str] = set()

    def read(self, block: pl.DataFrame) -> pl.DataFrame:
        roles = self.roles
        snapshots = snapshot_names(self.table.header, block, self.file_name)
        place = self.book.encode(column(block, roles, "station"), column(block, roles, "name"))
        dated = self.dating.date(block, place, snapshots)
        self.reading.clock, self.is_undated = self.dating.clock or "local", dated.spelt is None
        rows = _counts(block, roles).with_columns(
            *service_flags(block, roles, self.unknown_states),
            *station_facts(block, roles),
            place=place,
            time=dated.time,
            spelt_time=dated.spelt,
            reported=dated.reported,
            snapshot=snapshots,
        )
        self._note_negatives(rows)
        self.book.observe(rows.select("place", "time"))
        rows = self._within_bounds(self.table.set_aside(rows, *self._checks()))
        if rows.height:
            self.facts.append(described(rows))
            if "log" not in self.reading.guesses:
                self.reading.guesses["log"] = kind_of_log(rows, by_own_time=self.dating.by_own_time)
        return rows.select(STATUS.names()).cast(STATUS)

    def _checks(self) -> list[tuple[pl.Expr, pl.Expr]]:
        """What rejects a row, and the reason to give."""
        checks = [
            (pl.col("place") == NOWHERE, pl.lit("no station")),
            (pl.col("time").is_null() & (not self.is_undated), quoting("unreadable time", "spelt_time")),
            (pl.col("bad_bikes") | (pl.col("bikes") > MAX_BIKES), quoting("bikes is not a count", "spelt_bikes")),
            (pl.col("bad_docks"), quoting("docks is not a count", "spelt_docks")),
            (pl.col("bikes").is_null(), pl.lit("no number of bikes")),
            (pl.col("bikes") < 0, quoting("a negative number of bikes", "spelt_bikes")),
        ]
        if SNAPSHOT in self.table.header:
            return [(fails, pl.format("{}: {}", pl.col("snapshot"), why)) for fails, why in checks]
        return checks

    def _note_negatives(self, rows: pl.DataFrame) -> None:
        overfull, negative = rows["docks"].is_between(-MAX_OVERFLOW, -1), rows["bikes"] < 0
        self.overfull_rows += int((overfull & ~negative).sum())
        self.negative_rows += int(negative.sum())
        self.negative_places.update(rows["place"].filter(overfull | negative).unique())

    def _within_bounds(self, rows: pl.DataFrame) -> pl.DataFrame:
        def known(role: str, low: int, high: int) -> pl.Expr:
            return pl.when(pl.col(role).is_between(low, high)).then(pl.col(role).clip(0)).alias(role)

        rows = rows.with_columns(
            known("docks", -MAX_OVERFLOW, MAX_DOCKS),
            known("capacity", 1, MAX_DOCKS),
            *(known(role, 0, MAX_BIKES) for role in ("broken_bikes", "broken_docks", "ebikes")),
        )
        if "docks" in self.roles or "capacity" not in self.roles:
            return rows
        self.reading.guesses["docks"] = "capacity less bikes"
        return rows.with_columns(
            docks=(pl.col("capacity") - pl.sum_horizontal("bikes", "broken_bikes", "broken_docks")).clip(0)
        )

    def finished(self, rows: pl.DataFrame) -> Reading:
        reading = self.reading
        if not self.facts:
            if not self.table.rejects:
                raise SkippedFileError("it has a header and no rows")
            line, reason = pl.concat(self.table.rejects).sort("line").row(0)
            raise DockcastError(f"no row of it could be read. Line {line}: {reason}.")
        facts = described(pl.concat(self.facts))
        places = self.book.table().drop(*facts.drop("place", "time", "size").columns, strict=False)
        places = places.join(facts.drop("time"), "place", maintain_order="left").with_columns(
            capacity=pl.coalesce("capacity", "size").cast(pl.Int32), uses=pl.lit(0, pl.Int64)
        )
        reading.rows, reading.places = rows, as_places(places)
        if facts["latitude"].count():
            reading.guesses["stations"] = "listed"
        if reading.clock == "utc" and not self.table.stamp:
            self.table.stamp = int(facts["time"].max() or 0)  # type: ignore[arg-type]
        reading.guesses |= self.dating.guesses
        reading.unused = _unused(self.table.header, self.roles)
        reading.notices += self._notices()
        return reading

    def _notices(self) -> list[Notice]:
        notices = []
        if self.is_undated:
            message = "Nothing in this status says when it was true, so it is taken to be as of when it was saved."
            notices.append(Notice("undated-status", message))
        if self.negative_places:
            named = self.book.table().filter(pl.col("place").is_in(self.negative_places))
            places = named.select(pl.coalesce("name", "id")).to_series()
            faults = [
                f"{self.negative_rows:,} with negative bikes were rejected" * bool(self.negative_rows),
                f"{self.overfull_rows:,} with negative free docks count as full" * bool(self.overfull_rows),
            ]
            message = f"Of the rows of status, {' and '.join(filter(None, faults))}: {some(places)}."
            notices.append(Notice("negative-counts", message))
        if self.unknown_states:
            message = (
                f"Stations are taken to be open where their state is {some(map(repr, sorted(self.unknown_states)))}."
            )
            notices.append(Notice("unknown-state", message))
        if not self.roles.keys() & {"docks", "capacity"}:
            message = "It has no free docks, so no station shows as full. Name them with `columns=` docks=HEADER."
            notices.append(Notice("no-docks", message))
        return notices


def _counts(block: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Each row's `line` and counts. Bikes and docks also come as `spelt_`, with whether that is `bad_`."""
    columns = {"line": block["line"]}
    for role in (*COUNTS, "other_bikes"):
        spelt = column(block, roles, role)
        values = columns[role] = cells.numbers(spelt, whole=True) if role in roles else spelt.cast(pl.Float64)
        if role in ("bikes", "docks"):
            columns[f"spelt_{role}"] = spelt
            columns[f"bad_{role}"] = cells.unreadable(spelt, values) | (values != values.floor())
    if "bikes" not in roles:
        columns["bikes"] = columns["other_bikes"] + columns["ebikes"].fill_null(0)
    return pl.DataFrame(columns)


def _unused(header: list[str], roles: Roles) -> list[str]:
    """The columns without a role, apart from those that every feed has and nothing here needs."""
    return [
        name
        for position, name in enumerate(header)
        if position not in roles.values() and name and name != SNAPSHOT and not ranks(name) and not _EXTRAS.search(name)
    ]
