"""Routes as crews and maps need them."""

import html
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from dockcast.core.atomic import replacing
from dockcast.core.clock import MINUTE, zoned
from dockcast.core.errors import DockcastError
from dockcast.core.summary import Block
from dockcast.plan.travel import DEPOT

SHEET_FORMATS = (".html", ".xlsx")
WIDTHS = {"Stop": 5, "Time": 7, "Station": 10, "Name": 38, "Where": 34}  # in characters
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>Crew sheets</title><style>
body {{ font: 12pt sans-serif }} section + section {{ break-before: page }} tr {{ break-inside: avoid }}
table {{ border-collapse: collapse; width: 100% }} th, td {{ border: 1px solid #777; padding: 5pt; text-align: left }}
</style>{}</html>"""


@dataclass
class Routes:
    """The vans' routes, with every leg.

    Attributes:
        legs: A row for each place that a van is at, from its start to the depot if it has one: `van`, `time`,
            `station`, `name`, `address`, `latitude`, `longitude`, `move`, `broken_bikes`, `load`, `arrive_minute`,
            `leave_minute`, `lost_trips_saved`, and `is_stop`, which is false where a van only sets out or ends.
    """

    legs: pl.DataFrame

    @classmethod
    def of(cls, timetable: pl.DataFrame, places: pl.DataFrame, vans: pl.Series, start: int, timezone: str) -> "Routes":
        """From a `timetable`, its places, its vans' names, and the instant of its minute 0."""
        seconds = (timetable["arrive_minute"] * 60).round().cast(pl.Int64)
        where = places[timetable["place"]].select("station", "name", "address", "latitude", "longitude")
        is_first = pl.col("crew").is_first_distinct()
        return cls(
            timetable.hstack(where).select(
                vans.gather(timetable["crew"]).alias("van"),
                zoned(start + seconds * (MINUTE // 60), timezone),
                *where.columns,
                "move",
                "broken_bikes",
                "load",
                pl.col("arrive_minute", "leave_minute").round(2),
                pl.col("lost_trips_saved").round(4),
                is_stop=(pl.col("move") != 0)
                | (pl.col("broken_bikes") > 0)
                | pl.when(is_first).then(pl.col("arrive_minute") > 0).otherwise(~pl.col("crew").is_last_distinct()),
            )
        )

    @property
    def stops(self) -> pl.DataFrame:
        """The legs that are stops, numbered for each van."""
        stops = self.legs.filter("is_stop").with_columns(stop=pl.int_range(1, pl.len() + 1).over("van"))
        first = "van", "stop", "station", "name", "latitude", "longitude", "move", "load"
        return stops.select(
            *first, "arrive_minute", "leave_minute", "lost_trips_saved", "time", "broken_bikes", "address"
        )

    def sheets(self) -> dict[str, pl.DataFrame]:
        """For each van that has somewhere to go: a title, and a table of text for its crew."""

        def count(bikes: pl.Expr) -> pl.Expr:
            return pl.when(bikes > 0).then(bikes)

        sheets = {}
        for legs in self.legs.partition_by("van"):
            if legs.height > 1 or legs["is_stop"].any():
                position = pl.format("{}, {}", pl.col("latitude").round(5), pl.col("longitude").round(5))
                edge = pl.when(pl.int_range(pl.len()) == 0).then(pl.lit("Start")).otherwise(pl.lit("End"))
                sheet = legs.select(
                    Stop=pl.when("is_stop").then(pl.col("is_stop").cum_sum().cast(pl.String)).otherwise(edge),
                    Time=pl.col("time").dt.round("1m").dt.to_string("%H:%M"),
                    Station="station",
                    Name="name",
                    Where=pl.coalesce("address", position),
                    Take=count(-pl.col("move")),
                    Leave=count(pl.col("move")),
                    Broken=count(pl.col("broken_bikes")),
                    Aboard="load",
                )
                title = f"Van {legs['van'][0]}, {legs['time'][0]:%Y-%m-%d}"
                sheets[title] = sheet if self.legs["broken_bikes"].sum() else sheet.drop("Broken")
        return sheets

    def blocks(self) -> list[Block]:
        """The sheets, for a summary."""
        return [block for title, sheet in self.sheets().items() for block in (f"{title}:", sheet.drop("Where"))]

    def write_sheets(self, path: str | Path) -> None:
        """A page to print for each van, as `.html` or `.xlsx`."""
        from xlsxwriter import Workbook

        check_sheets_path(path)
        with replacing(path) as scratch:
            if Path(path).suffix.lower() == ".html":
                sections = "".join(_section(title, sheet) for title, sheet in self.sheets().items())
                scratch.write_text(PAGE.format(sections or "<p>No van has a stop to make.</p>"), encoding="utf-8")
            else:
                with scratch.open("wb") as file, Workbook(file, {"in_memory": True}) as book:
                    self.add_worksheets(book)

    def add_worksheets(self, book: Any) -> None:
        """Add a sheet for each van to an XlsxWriter workbook, set up to print one page wide."""
        heading, header = book.add_format({"bold": True, "font_size": 14}), book.add_format({"bold": True, "border": 1})
        boxed = book.add_format({"border": 1, "text_wrap": True, "valign": "top"})
        for number, (title, table) in enumerate(self.sheets().items(), start=1):
            name = re.sub(r"[\[\]:*?/\\']", " ", title.rpartition(",")[0])[:25].strip()
            is_taken = name.lower() in (sheet.name.lower() for sheet in book.worksheets())
            sheet = book.add_worksheet(f"{name} ({number})" if is_taken else name)
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula or a link
            sheet.write(0, 0, title, heading)
            sheet.write_row(1, 0, [*table.columns, "Done"], header)
            for row, values in enumerate(table.rows(), start=2):
                sheet.write_row(row, 0, [*values, None], boxed)
            for position, column in enumerate(table.columns):
                sheet.set_column(position, position, WIDTHS.get(column, 8))
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
            sheet.repeat_rows(0, 1)

    def write_geojson(self, path: str | Path) -> None:
        """A line for each van, with its depot's legs, and a point for each stop."""

        def feature(kind: str, coordinates: Any, properties: dict[str, Any]) -> dict[str, Any]:
            return {"type": "Feature", "geometry": {"type": kind, "coordinates": coordinates}, "properties": properties}

        lines = [
            feature(
                "LineString",
                legs.select("longitude", "latitude").to_numpy().tolist(),
                {"van": legs["van"][0], "lost_trips_saved": legs["lost_trips_saved"].sum()},
            )
            for legs in self.legs.partition_by("van")
            if legs.height > 1
        ]
        stops = self.stops.with_columns(pl.col("time").dt.to_string("%Y-%m-%dT%H:%M:%S%:z")).to_dicts()
        points = [feature("Point", [stop.pop("longitude"), stop.pop("latitude")], stop) for stop in stops]
        with replacing(path) as scratch:
            scratch.write_text(json.dumps({"type": "FeatureCollection", "features": lines + points}), encoding="utf-8")

    def totals(self) -> str:
        """How many bikes the vans move, in how many stops, and to what end."""
        stops = self.stops.filter(pl.col("station") != DEPOT)
        moved = max(stops["move"].clip(0).sum(), (-stops["move"]).clip(0).sum())
        vans, broken = stops["van"].n_unique(), stops["broken_bikes"].sum()
        return (
            f"{vans} van{'s' * (vans != 1)} can move {moved:,} bikes in {stops.height:,} stops, "
            f"{f'bring back {broken:,} broken ones, ' if broken else ''}"
            f"and save about {stops['lost_trips_saved'].sum():,.0f} lost trips."
        )


def check_sheets_path(path: str | Path) -> None:
    """Fail before the work, not after it."""
    if Path(path).suffix.lower() not in SHEET_FORMATS:
        raise DockcastError(f"Cannot write sheets to {path}: end the name with {' or '.join(SHEET_FORMATS)}.")


def _section(title: str, sheet: pl.DataFrame) -> str:
    def row(tag: str, values: Any) -> str:
        texts = ("" if value is None else html.escape(str(value)) for value in values)
        return "<tr>" + "".join(f"<{tag}>{text}</{tag}>" for text in texts) + "</tr>"

    body = "".join(row("td", [*values, None]) for values in sheet.rows())
    header = row("th", [*sheet.columns, "Done"])
    return f"<section><h2>{html.escape(title)}</h2><table><thead>{header}</thead>{body}</table></section>"
