"""Saying how files were understood: each layout's roles, period and unused columns, and what looked wrong."""

import polars as pl

from dockcast.city.files import REPLACED, held_files, notices_in
from dockcast.city.snapshot import Snapshot
from dockcast.core.clock import moment_at
from dockcast.core.errors import some
from dockcast.core.notices import Notice

LAYOUTS = pl.Schema(
    {"kind": pl.String, "files": pl.Int64, "example": pl.String, "from": pl.Date, "to": pl.Date}
    | {"roles": pl.String, "guesses": pl.String, "unused": pl.List(pl.String)}
)
MOST_LAYOUTS = 12
MOST_NOTICES_ALIKE = 3
OF_THE_MOMENT = (REPLACED, "earlier-version-kept")  # notices about an `add`, and not about the city


def layouts(city: Snapshot, files: pl.DataFrame) -> pl.DataFrame:
    """A row of `LAYOUTS` for each way in which these `held_files` were read."""
    sources = {source.id: source for source in city.catalog.sources}
    by_source = files.group_by("source", maintain_order=True).agg(
        pl.len(), pl.first("file"), pl.min("first"), pl.max("last")
    )
    rows = []
    for key, count, example, *period in by_source.rows():
        source = sources[key]
        guesses = dict(source.guesses)
        roles = guesses.pop("columns", "")
        dates = [None if time is None else moment_at(time, city.timezone).date() for time in period]
        guessed = "; ".join(f"{what}: {guess}" for what, guess in guesses.items())
        rows.append((source.kind, count, example, *dates, roles, guessed, source.unused))
    return (
        pl.DataFrame(rows, LAYOUTS, orient="row")
        .group_by("kind", "roles", maintain_order=True)
        .agg(
            pl.sum("files"),
            pl.first("example"),
            pl.min("from"),
            pl.max("to"),
            pl.col("guesses")
            .str.split("; ")
            .list.explode()
            .unique(maintain_order=True)
            .replace("", None)
            .str.join("; "),
            pl.col("unused").list.explode().drop_nulls().unique(maintain_order=True),
        )
        .select(LAYOUTS.names())
        .sort("files", "kind", descending=True, maintain_order=True)
    )


def layout_lines(table: pl.DataFrame) -> list[str]:
    """A few lines for each of the `layouts`, as one block of a summary."""
    lines = []
    for layout in table.head(MOST_LAYOUTS).iter_rows(named=True):
        others = f" and {layout['files'] - 1:,} more" if layout["files"] > 1 else ""
        period = f", {layout['from']} to {layout['to']}" if layout["from"] else ""
        lines += [f"Read {layout['example']}{others} as {layout['kind']}{period}", f"  columns: {layout['roles']}"]
        if layout["guesses"]:
            lines.append(f"  {layout['guesses']}")
        if layout["unused"]:
            lines.append(f"  not used: {some(layout['unused'], limit=12)}")
    if table.height > MOST_LAYOUTS:
        lines.append(f"… and {table.height - MOST_LAYOUTS:,} more layouts")
    return ["\n".join(lines)] if lines else []


def status_notices(city: Snapshot, period: tuple[int, int]) -> list[Notice]:
    """What was noticed, such as negative counts, in the status files that have rows in `[start, end)`."""
    parts = [part for part in city.catalog.status if part.first < period[1] and part.last >= period[0]]
    files = held_files(city, parts=parts)
    return file_notices(files.filter(pl.col("first") < period[1], pl.col("last") >= period[0], kind="status"))


def file_notices(files: pl.DataFrame, *, lasting: bool = False) -> list[Notice]:
    """What was noticed in these `held_files`, each said once with the files' names. `lasting` leaves out the news."""
    by_code: dict[str, dict[Notice, list[str]]] = {}
    noticed = files.filter(pl.col("notices") != "").group_by("notices", maintain_order=True).agg("file")
    for text, names in noticed.rows():
        for notice in notices_in(text):
            if not (lasting and notice.code in OF_THE_MOMENT):
                by_code.setdefault(notice.code, {}).setdefault(notice, []).extend(names)
    notices = []
    for code, alike in by_code.items():
        told, untold = list(alike)[:MOST_NOTICES_ALIKE], list(alike)[MOST_NOTICES_ALIKE:]
        notices += [Notice(code, f"{some(alike[notice], limit=2)}: {notice}", notice.stations) for notice in told]
        if untold:
            names = some((name for notice in untold for name in alike[notice]), limit=2)
            stations = dict.fromkeys(station for notice in untold for station in notice.stations)
            notices.append(Notice(code, f"The like was found in {names}.", tuple(stations)))
    return notices
