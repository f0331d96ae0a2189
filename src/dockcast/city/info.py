"""What a city holds, with every row accounted for."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from dockcast.city import export
from dockcast.city.catalog import Source
from dockcast.city.coverage import coverage
from dockcast.city.gaps import runs
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import hour_grid, moment_at
from dockcast.core.errors import some
from dockcast.core.summary import Block, Summary

TALLIES = ("rows", "kept", "duplicates", "rejected")


@dataclass(repr=False)
class Info(Summary):
    """`files` has a row for each file, whose kept, duplicate and rejected rows add up to its rows."""

    headline: str
    files: pl.DataFrame
    gaps: pl.DataFrame
    reject_reasons: pl.DataFrame
    notes: list[str]

    def blocks(self) -> list[Block]:
        blocks: list[Block] = [self.headline, by_kind(self.files), *self.notes]
        if self.gaps.height:
            blocks += ["Gaps, which are not learnt as zero demand:", self.gaps]
        if self.reject_reasons.height:
            blocks += ["Rejected rows (`dockcast export CITY rejects` lists them):", self.reject_reasons]
        return blocks


@dataclass(repr=False)
class Change(Summary):
    """What an `add` or a `remove` did."""

    headline: str
    files: pl.DataFrame
    skipped: list[str]

    def blocks(self) -> list[Block]:
        lines = [f"Skipped {line}" for line in self.skipped[:40]]
        lines += [f"… and {len(self.skipped) - 40:,} more"] if len(self.skipped) > 40 else []
        return [
            self.headline,
            *([by_kind(self.files)] if self.files.height else []),
            *(["\n".join(lines)] if lines else []),
        ]


def by_kind(files: pl.DataFrame) -> pl.DataFrame:
    return (
        files.group_by("kind").agg(pl.len().alias("files"), pl.col(TALLIES).sum()).sort("rows", "kind", descending=True)
    )


def file_table(city: Snapshot, sources: list[Source]) -> pl.DataFrame:
    dropped = (
        city.table("dropped").group_by("source").agg(pl.col("reason").null_count(), rejected=pl.col("reason").count())
    )
    later = {source: (duplicates, rejected) for source, duplicates, rejected in dropped.rows()}
    names = export.file_names(city)
    rows = []
    for source in sources:
        more_duplicates, more_rejected = later.get(source.id, (0, 0))
        duplicates, rejected = source.duplicates + more_duplicates, source.rejected + more_rejected
        guessed = "; ".join(f"{what}: {guess}" for what, guess in source.guesses.items())
        rows.append(
            (
                names[source.id],
                source.kind,
                source.rows,
                source.rows - duplicates - rejected,
                duplicates,
                rejected,
                guessed,
            )
        )
    schema = {"file": pl.String, "kind": pl.String} | dict.fromkeys(TALLIES, pl.Int64) | {"read_as": pl.String}
    return pl.DataFrame(rows, schema, orient="row")


def clock_line(city: Snapshot) -> str:
    catalog = city.catalog
    zone = catalog.timezone + (" (from the stations' positions)" if catalog.timezone_guessed_at else "")
    country = (catalog.country or "none") + (
        " (from the time zone)" if catalog.country_guessed and catalog.country else ""
    )
    return f"Time zone {zone}; holidays {country}."


def describe(city: Snapshot) -> Info:
    stations = city.stations
    public = stations.filter(~pl.col("service"))
    lines = [
        f"{city.folder.path.resolve().name}{' (simulated)' * city.is_simulated}: {public.height:,} stations, "
        f"{public['latitude'].count():,} with a position "
        f"and {public['capacity'].count():,} with a capacity.",
        clock_line(city),
    ]
    period, gaps = _period_and_gaps(city)
    if period:
        lines.append(f"Demand from {period[0]:%Y-%m-%d %H:%M} to {period[1]:%Y-%m-%d %H:%M}.")
    if weather := city.catalog.of_kind("weather"):
        first, last = min(source.first for source in weather), max(source.last for source in weather)
        lines.append(f"Weather from {moment_at(first, 'UTC'):%Y-%m-%d} to {moment_at(last, 'UTC'):%Y-%m-%d}.")
    reasons = export.rejects(city).group_by(reason=pl.col("reason").str.split(":").list.first()).agg(rows=pl.len())
    return Info(
        "\n".join(lines),
        file_table(city, city.catalog.sources),
        gaps,
        reasons.sort("rows", "reason", descending=True),
        _notes(city),
    )


def _notes(city: Snapshot) -> list[str]:
    notes = []
    for kind in sorted({source.kind for source in city.catalog.sources}):
        guesses = {
            f"{what}: {guess}"
            for source in city.catalog.of_kind(kind)
            for what, guess in source.guesses.items()
            if what != "columns"
        }
        if guesses:
            notes.append(f"Read {kind} as: {'; '.join(sorted(guesses))}.")
    spellings = (
        export.matches(city)
        .group_by("station", maintain_order=True)
        .agg(pl.col("operator_id", "operator_name").drop_nulls().n_unique())
    )
    if (merged := spellings.filter(pl.max_horizontal("operator_id", "operator_name") > 1)).height:
        notes.append(f"Stations with several ids or names (`dockcast export CITY matches`): {some(merged['station'])}.")
    if (service := city.stations.filter("service")).height:
        notes.append(f"Depots and test stations, which are not forecast: {some(service['name'])}.")
    if (flagged := city.stations.drop_nulls("flag")).height:
        notes.append(
            "Flagged stations: "
            f"{some(f'{station}: {flag}' for station, flag in flagged.select('station', 'flag').rows())}."
        )
    if conflicts := export.conflicts(city).height:
        notes.append(f"Files disagree in {conflicts:,} places (`dockcast export CITY conflicts`).")
    if city.catalog.of_kind("trips", "counts"):
        notes.append("`dockcast export CITY closures` lists when stations were out of use.")
    return ["\n".join(notes)] if notes else []


def _period_and_gaps(city: Snapshot) -> tuple[tuple[datetime, datetime] | None, pl.DataFrame]:
    hours, observed = hour_grid(0, 0, city.timezone), np.zeros(0, bool)
    if city.catalog.of_kind("trips", "counts"):
        hours, observed = coverage(city)
    known = np.flatnonzero(observed)
    spans = runs(~observed)
    spans = spans[(spans[:, 0] > known.min(initial=len(hours))) & (spans[:, 1] <= known.max(initial=0))]
    gaps = pl.DataFrame(
        {"from": hours.gather(spans[:, 0]), "to": hours.gather(spans[:, 1]), "hours": spans[:, 1] - spans[:, 0]}
    )
    return ((hours[int(known[0])], hours[int(known[-1]) + 1]) if len(known) else None), gaps
