"""Which column of a status table is which, by its header and by its values."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import polars as pl

from dockcast.read.columns import Roles, squash
from dockcast.read.documents import SNAPSHOT, snapshot_names
from dockcast.read.raw import RawTable, ReadOptions, without_blank_rows
from dockcast.read.status.added import add_from_names, station_in_name, unpack_json_cells
from dockcast.read.status.headers import BY_WORDS, given_roles, ranks, suggested_roles
from dockcast.read.status.labels import moments, settle_station
from dockcast.read.status.sample import SAMPLE_ROWS, Sample, as_counts
from dockcast.read.status.states import settle_state
from dockcast.read.status.stock import settle_counts
from dockcast.read.status.time_columns import settle_times
from dockcast.read.status.times import date_in_name, looks_like_times, time_in_name
from dockcast.read.times import is_time_of_day

_OTHER_KINDS = re.compile("^(start|end|stop|from|to)(ed)?(at|date|time|station)|duration|^trip|^ride|departure|precip")


def recognise(table: RawTable, options: ReadOptions, file_name: str = "", *, insist: bool = False) -> Roles | None:
    """Find the roles of a table's columns, if it holds station status.

    Args:
        table: Any table. Its rows can still be read afterwards.
        options: The user's word on columns wins over headers and values.
        file_name: Dates a snapshot that has no time within it.
        insist: Take any table with stations and bikes for status, even an undated list of stations.

    Returns:
        Each role's column, or None if the table is of another kind.

    Raises:
        DockcastError: It holds status, and a column that matters cannot be told.
    """
    if not insist and "bikes" not in options.columns and _is_of_another_kind(table.header):
        return None
    unpack_json_cells(table)
    ignored = {squash(name) for name in options.ignore}
    left_out = {n for n, name in enumerate(table.header) if name == SNAPSHOT or squash(name) in ignored}
    given = given_roles(table.header, options.columns)
    roles = suggested_roles(table.header, given, left_out)
    roles = _without_false_counts(table, roles, given)
    is_named = bool(roles.keys() & {"bikes", "docks", "other_bikes"})
    if not is_named and not _could_be_unnamed_status(table, roles):
        return None
    block = _first_block(table)
    sample = Sample(table.header, block.head(SAMPLE_ROWS), roles, given, left_out)

    def with_role_from_name(role: str, find: Callable[[str], str | None]) -> Roles | None:
        header = f"({role} in the file's name)"
        if not add_from_names(table, file_name, header, find):
            return None
        return recognise(
            table, replace(options, columns={**options.columns, role: (header,)}), file_name, insist=insist
        )

    if not settle_station(sample):
        return with_role_from_name("station", station_in_name) if _is_one_stations_log(sample) else None
    if not settle_counts(sample):
        return None
    settle_state(sample)
    if _has_only_times_of_day(sample) and (dated := with_role_from_name("date", date_in_name)):
        return dated
    settle_times(sample, block, options.date_order)
    if insist or roles.keys() & {"time", "reported", "date", "day"} or block.is_empty():
        return roles
    # Without a time, a list of stations with their positions is no more than that.
    is_dated = time_in_name(snapshot_names(table.header, block.head(1), file_name)[0])
    is_list = roles.keys() & {"latitude", "position"} and not sample.station.is_duplicated().any()
    return None if is_list and not is_dated else roles


def _without_false_counts(table: RawTable, roles: Roles, given: Roles) -> Roles:
    """A header that is known only by its words must stand over counts to be believed."""
    worded = [
        role
        for role in roles.keys() & {"bikes", "docks", "some_docks"} - given.keys()
        if ranks(table.header[roles[role]]).get(role) == BY_WORDS
    ]
    false = [role for role in worded if as_counts(table.sample()[str(roles[role])]) is None]
    return {role: position for role, position in roles.items() if role not in false}


def _has_only_times_of_day(sample: Sample) -> bool:
    clock = sample.roles.get("time", sample.roles.get("hour"))
    return clock is not None and not sample.roles.keys() & {"date", "day"} and is_time_of_day(sample.cells(clock))


def _is_one_stations_log(sample: Sample) -> bool:
    if "bikes" not in sample.roles or not sample.roles.keys() & {"docks", "some_docks"}:
        return False
    moment = moments(sample)
    return moment is not None and moment.n_unique() >= 0.9 * len(moment)


def _is_of_another_kind(header: list[str]) -> bool:
    """Whether headers speak of trips or weather, and not plainly of bikes and free docks too."""
    suggested = {role for name in header for role in ranks(name)}
    is_plain = "bikes" in suggested and bool(suggested & {"docks", "some_docks"} or "avail" in squash("".join(header)))
    return not is_plain and any(_OTHER_KINDS.search(squash(name)) for name in header)


def _could_be_unnamed_status(table: RawTable, roles: Roles) -> bool:
    """A quick look, since other kinds of table come this way: two columns of small counts, and times that recur."""
    rows = table.sample().drop("line")
    if sum(as_counts(column) is not None for column in rows) < 2:
        return False
    times = [column for column in rows if looks_like_times(column)]
    return bool(times and roles.keys() & {"station", "name"}) or any(
        column.n_unique() <= 0.75 * len(column) for column in times
    )


def _first_block(table: RawTable) -> pl.DataFrame:
    """The first block with rows, which stays to be read."""
    empty = table.sample()
    if empty.is_empty():
        return empty
    blocks = filter(len, map(without_blank_rows, table.blocks))
    held = [next(blocks)]
    table.blocks = chain((held.pop() for _ in range(1)), blocks)
    return held[0]
