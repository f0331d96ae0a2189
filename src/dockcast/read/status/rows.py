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
from dockcast.read.status.headers import COUNTS, ranks
from dockcast.read.status.logs import kind_of_log
from dockcast.read.status.states import service_flags
from dockcast.read.status.stations import described, station_facts
from dockcast.read.status.times import TimeParser, logged_in_utc, snapshot_times, spelt_time, time_in_name
from dockcast.read.times import Times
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
        self.table, self.roles, self.options, self.file_name = table, roles, options, file_name
        self.reading = Reading("status", STATUS.to_frame())
        self.book = PlaceBook()
        self.facts: list[pl.DataFrame] = []
        self.parsers = {
            role: TimeParser(options.date_order, table.header[roles[role]] if role in roles else "")
            for role in ("time", "reported")
        }
        self.has_poll_time = bool(roles.keys() & {"time", "date", "day"})
        self.blocks_read = self.overfull_rows = self.negative_rows = 0
        self.negative_places: set[int] = set()
        self.unknown_states: set[str] = set()

    def read(self, block: pl.DataFrame) -> pl.DataFrame:
        roles = self.roles
        snapshots = snapshot_names(self.table.header, block, self.file_name)
        place = self.book.encode(column(block, roles, "station"), column(block, roles, "name"))
        rows = pl.DataFrame({"line": block["line"], "place": place})
        rows = rows.with_columns(
            *self._times(block, place, snapshots), *service_flags(block, roles, self.unknown_states)
        )
        checks = [(pl.col("place") == NOWHERE, pl.lit("no station"))]
        if "spelt_time" in rows.columns:
            checks.append((pl.col("time").is_null(), quoting("unreadable time", "spelt_time")))
        for role in (*COUNTS, "other_bikes"):
            spelt = column(block, roles, role)
            values = cells.numbers(spelt, whole=True) if role in roles else spelt.cast(pl.Float64)
            rows = rows.with_columns(values.alias(role))
            if role in ("bikes", "docks") and role in roles:
                bad = cells.unreadable(spelt, values) | (values != values.floor())
                rows = rows.with_columns(spelt.alias(f"spelt_{role}"), bad.alias(f"bad_{role}"))
                checks.append((pl.col(f"bad_{role}"), quoting(f"{role} is not a count", f"spelt_{role}")))
        if "bikes" not in roles:
            rows = rows.with_columns(bikes=pl.col("other_bikes") + pl.col("ebikes").fill_null(0))
        self._note_negatives(rows)
        checks += [
            (pl.col("bikes").is_null(), pl.lit("no number of bikes")),
            (
                pl.col("bikes") < 0,
                pl.format("a negative number of bikes: {}", pl.col("bikes").cast(pl.Int32, strict=False)),
            ),
            (pl.col("bikes") > MAX_BIKES, quoting("bikes is not a count", "bikes")),
        ]
        rows = rows.with_columns(*station_facts(block, roles), snapshot=snapshots)
        if SNAPSHOT in self.table.header:
            checks = [(fails, pl.format("{}: {}", pl.col("snapshot"), why)) for fails, why in checks]
        self.book.observe(rows.select("place", "time"))
        rows = self._with_counts(self.table.set_aside(rows, *checks))
        if rows.height:
            self.facts.append(described(rows))
            if "log" not in self.reading.guesses:
                by_own_time = not self.has_poll_time and "reported" in roles
                self.reading.guesses["log"] = kind_of_log(rows, by_own_time=by_own_time)
        self.blocks_read += 1
        return rows.select(STATUS.names()).cast(STATUS)

    def _times(self, block: pl.DataFrame, place: pl.Series, snapshots: pl.Series) -> list[pl.Series]:
        """`time` and `reported`; and `spelt_time`, unless the table is undated."""
        nulls = pl.repeat(None, block.height, dtype=pl.Int64, eager=True)
        own = Times(nulls)
        if "reported" in self.roles:
            spelt = column(block, self.roles, "reported")
            own = self.parsers["reported"].parse(spelt)
        reported = (own.values if own.absolute else nulls).alias("reported")
        if self.has_poll_time:
            spelt = spelt_time(block, self.roles)
            times = self.parsers["time"].parse(spelt)
            if not times.absolute and own.absolute and not self.options.clock:
                times.absolute = self._is_logged_in_utc(times.values, reported)
        elif "reported" in self.roles:
            is_whole = SNAPSHOT in self.table.header or not self.blocks_read
            values = snapshot_times(own.values, snapshots, place) if is_whole else own.values
            times = Times(values, own.absolute)
        else:
            spelt = snapshots
            if (named := self._times_in_names(spelt, place)) is None:
                return [nulls.alias("time"), reported]
            times = named
        if times.values.count():
            self._settle_clock(times.absolute)
        return [times.values.alias("time"), reported, spelt.alias("spelt_time")]

    def _is_logged_in_utc(self, wall: pl.Series, reported: pl.Series) -> bool:
        if self.facts and "clock" not in self.reading.guesses:
            return False
        if is_utc := logged_in_utc(wall, reported):
            self.reading.guesses["clock"] = "UTC, as the stations' own times show"
        return is_utc

    def _times_in_names(self, snapshots: pl.Series, place: pl.Series) -> Times | None:
        """None for a single table of stock that nothing dates."""
        found = {name: time for name in snapshots.unique() if (time := time_in_name(name))}
        repeats = pl.DataFrame({"snapshot": snapshots, "place": place}).filter(place != NOWHERE).is_duplicated()
        is_history = repeats.sum() > len(repeats) / 2
        if is_history or (not found and snapshots.n_unique() > 1):
            raise DockcastError(
                "it holds a history of station status, and nothing says when each row was true. Name its time with "
                "`columns=` time=HEADER, or put each snapshot's time in its file's name, like status_2024-05-31T1745."
            )
        if not found:
            message = "Nothing in this status says when it was true, so it is taken to be as of when it was saved."
            self.reading.notices.append(Notice("undated-status", message))
            return None
        self.reading.guesses["time"] = "from the file's name"
        values = snapshots.replace_strict({name: time for name, (time, _) in found.items()}, default=None)
        return Times(values.cast(pl.Int64), all(absolute for _, absolute in found.values()))

    def _settle_clock(self, absolute: bool) -> None:
        clock = "utc" if absolute else self.options.clock or "local"
        if self.facts and clock != self.reading.clock:
            raise DockcastError(
                "some of its times are in UTC and others are not. Write them all one way, or say which clock they "
                "are on, as in `clock=Europe/London`."
            )
        self.reading.clock = clock

    def _note_negatives(self, rows: pl.DataFrame) -> None:
        overfull, negative = rows["docks"].is_between(-MAX_OVERFLOW, -1), rows["bikes"] < 0
        self.overfull_rows += int((overfull & ~negative).sum())
        self.negative_rows += int(negative.sum())
        self.negative_places.update(rows["place"].filter(overfull | negative).unique())

    def _with_counts(self, rows: pl.DataFrame) -> pl.DataFrame:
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
        if order := self.parsers["time" if self.has_poll_time else "reported"].shown_order:
            reading.guesses["date order"] = order
        reading.unused = _unused(self.table.header, self.roles)
        reading.notices += self._notices()
        return reading

    def _notices(self) -> list[Notice]:
        notices = []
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


def _unused(header: list[str], roles: Roles) -> list[str]:
    """The columns without a role, apart from those that every feed has and nothing here needs."""
    return [
        name
        for position, name in enumerate(header)
        if position not in roles.values() and name and name != SNAPSHOT and not ranks(name) and not _EXTRAS.search(name)
    ]
