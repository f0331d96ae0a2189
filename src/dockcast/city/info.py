"""What a city holds and what a change did, with every row accounted for."""

from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import polars as pl

from dockcast.city import export
from dockcast.city.catalog import CONFLICT, Folder
from dockcast.city.checks import check_city
from dockcast.city.coverage import coverage
from dockcast.city.files import TALLIES, held_files
from dockcast.city.gaps import runs
from dockcast.city.snapshot import Snapshot
from dockcast.city.status.rhythm import Rhythm, status_rhythm
from dockcast.city.understood import file_notices, layout_lines, layouts
from dockcast.core.clock import hour_grid, moment_at
from dockcast.core.errors import some
from dockcast.core.notices import Notice
from dockcast.core.summary import Block, Summary

FILE_COLUMNS = ("file", "kind", *TALLIES, "read_as")
MOST_SKIPPED = 40


@dataclass(repr=False)
class Info(Summary):
    """What a city holds.

    Attributes:
        headline: Its stations, clock and periods.
        files: A row for each file, whose kept, duplicate and rejected rows add up to its rows.
        gaps: The hours for which trips or counts are missing.
        reject_reasons: How many rows were rejected for each reason.
        notes: What else there is to know, and where to look.
        layouts: How each set of columns was read.
        notices: What looks wrong, in a file or in the files together.
        status: The period, interval and gaps of the status, if there is any.
    """

    headline: str
    files: pl.DataFrame
    gaps: pl.DataFrame
    reject_reasons: pl.DataFrame
    notes: list[str]
    layouts: pl.DataFrame
    notices: list[Notice]
    status: Rhythm | None

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [self.headline, by_kind(self.files), *layout_lines(self.layouts), *self.notes]
        blocks += _lines(self.notices)
        if self.gaps.height:
            blocks += ["Gaps in the trips, which are not learnt as zero demand:", self.gaps]
        if self.status and self.status.gaps.height:
            blocks += ["Gaps in the status, when no station was heard (the longest first):", self.status.longest_gaps]
        if self.reject_reasons.height:
            blocks += ["Rejected rows (`dockcast export CITY rejects` lists them):", self.reject_reasons]
        return blocks


@dataclass(repr=False)
class Change(Summary):
    """What an `add` or a `remove` did.

    Attributes:
        headline: How many files came or went, and the city's clock.
        files: A row for each of them, as in `Info`.
        skipped: Why each file that was not read was left out.
        layouts: How each set of columns was read.
        notices: What looks wrong, in a file or in the files together.
    """

    headline: str
    files: pl.DataFrame
    skipped: list[str]
    layouts: pl.DataFrame = field(default_factory=pl.DataFrame)
    notices: list[Notice] = field(default_factory=list)

    def blocks(self) -> list[Block]:
        skipped = [f"Skipped {line}" for line in self.skipped[:MOST_SKIPPED]]
        if (more := len(self.skipped) - MOST_SKIPPED) > 0:
            skipped.append(f"… and {more:,} more")
        tallies = [by_kind(self.files)] if self.files.height else []
        return [self.headline, *tallies, *layout_lines(self.layouts), *_lines(self.notices), *_lines(skipped)]


def _lines(items: list[Notice] | list[str]) -> list[str]:
    return ["\n".join(map(str, items))] if items else []


def by_kind(files: pl.DataFrame) -> pl.DataFrame:
    """The files' tallies, added up for each kind of table."""
    return (
        files.group_by("kind").agg(pl.len().alias("files"), pl.col(TALLIES).sum()).sort("rows", "kind", descending=True)
    )


def clock_line(city: Snapshot) -> str:
    catalog = city.catalog
    zone = catalog.timezone + (" (from the stations' positions)" if catalog.timezone_guessed_at else "")
    country = (catalog.country or "none") + (
        " (from the time zone)" if catalog.country_guessed and catalog.country else ""
    )
    return f"Time zone {zone}; holidays {country}."


def describe_addition(city: Snapshot, files: pl.DataFrame, known: int, skipped: list[str]) -> Change:
    """What was understood of some `held_files`, and how many others the city held already."""
    already = f"; {known:,} {'was' if known == 1 else 'were'} there already" if known else ""
    headline = f"Added {_files(files.height)} to {city.folder.path}{already}. {clock_line(city)}"
    notices = file_notices(files)
    if not (files.height or known) or not set(files["kind"]) <= {"status"}:  # a poll changes nothing that they check
        notices += check_city(city)
    return Change(headline, files.select(FILE_COLUMNS), skipped, layouts(city, files), notices)


def describe_removal(folder: Folder, files: pl.DataFrame, count: int) -> Change:
    """`count` files went. `files` has those that were listed on their own, and not as snapshots of a bundle."""
    return Change(f"Removed {_files(count)} from {folder.path}.", files.select(FILE_COLUMNS), [])


def _files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"


def describe(city: Snapshot) -> Info:
    """Everything that `info` shows."""
    public = city.stations.filter(~pl.col("service"))
    lines = [
        f"{city.folder.path.resolve().name}{' (simulated)' * city.is_simulated}: {public.height:,} stations, "
        f"{public['latitude'].count():,} with a position "
        f"and {public['capacity'].count():,} with a capacity.",
        clock_line(city),
    ]
    period, gaps = _period_and_gaps(city)
    if period:
        recorded = " and ".join(kind for kind in ("trips", "counts") if city.catalog.of_kind(kind))
        lines.append(f"{recorded.capitalize()} from {period[0]:%Y-%m-%d %H:%M} to {period[1]:%Y-%m-%d %H:%M}.")
    if rhythm := status_rhythm(city):
        lines.append(str(rhythm))
    if weather := city.catalog.of_kind("weather"):
        first, last = min(source.first for source in weather), max(source.last for source in weather)
        lines.append(f"Weather from {moment_at(first, 'UTC'):%Y-%m-%d} to {moment_at(last, 'UTC'):%Y-%m-%d}.")
    files, reasons = held_files(city), _reject_reasons(city)
    return Info(
        headline="\n".join(lines),
        files=files.select(FILE_COLUMNS),
        gaps=gaps,
        reject_reasons=reasons,
        notes=_notes(city, export.overruled(city).height + int(reasons.filter(reason=CONFLICT)["rows"].sum())),
        layouts=layouts(city, files),
        notices=[*file_notices(files, lasting=True), *check_city(city)],
        status=rhythm,
    )


def _reject_reasons(city: Snapshot) -> pl.DataFrame:
    # A reason ends with the value at fault, and in a bundle starts with the snapshot's name.
    unnamed = pl.col("reason").str.replace(r"^\S+\.\w+: ", "")
    counted = (rows.group_by(unnamed.str.split(":").list.first()).len("rows") for rows in export.rejected_rows(city))
    return pl.concat(counted).group_by("reason").agg(pl.sum("rows")).sort("rows", "reason", descending=True)


def _notes(city: Snapshot, conflicts: int) -> list[str]:
    notes = []
    spellings = (
        export.matches(city)
        .group_by("station", maintain_order=True)
        .agg(pl.col("operator_id", "operator_name").drop_nulls().n_unique())
    )
    several = spellings.filter(pl.max_horizontal("operator_id", "operator_name") > 1)
    if (merged := city.stations.join(several, "station", how="semi", maintain_order="left")).height:
        notes.append(f"Stations with several ids or names (`dockcast export CITY matches`): {some(merged['name'])}.")
    if (service := city.stations.filter("service")).height:
        notes.append(f"Depots and test stations, which are not forecast: {some(service['name'])}.")
    if (flagged := city.stations.drop_nulls("flag")).height:
        notes.append(
            f"Flagged stations: {some(f'{name}: {flag}' for name, flag in flagged.select('name', 'flag').rows())}."
        )
    if conflicts:
        notes.append(f"Files disagree in {conflicts:,} places (`dockcast export CITY conflicts`).")
    if city.catalog.of_kind("trips", "counts"):
        notes.append("`dockcast export CITY closures` lists when stations were out of use.")
    return _lines(notes)


def _period_and_gaps(city: Snapshot) -> tuple[tuple[datetime, datetime] | None, pl.DataFrame]:
    hours, observed = hour_grid(0, 0, city.timezone), np.zeros(0, bool)
    if city.catalog.of_kind("trips", "counts"):
        hours, observed = coverage(city, status=False)
    known = np.flatnonzero(observed)
    spans = runs(~observed)
    spans = spans[(spans[:, 0] > known.min(initial=len(hours))) & (spans[:, 1] <= known.max(initial=0))]
    gaps = pl.DataFrame(
        {"from": hours.gather(spans[:, 0]), "to": hours.gather(spans[:, 1]), "hours": spans[:, 1] - spans[:, 0]}
    )
    return ((hours[int(known[0])], hours[int(known[-1]) + 1]) if len(known) else None), gaps
