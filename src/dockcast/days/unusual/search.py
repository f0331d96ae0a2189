"""Run the three tests on a city, and put what they found into words."""

from collections import defaultdict
from concurrent.futures import Executor
from datetime import date, datetime, time, timedelta

import numpy as np
import polars as pl

from dockcast.city.calendar import Calendar, city_calendar
from dockcast.city.panel import Panel, build_panel
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather import weather_table
from dockcast.core.errors import some
from dockcast.core.notices import Notice
from dockcast.days.labels import DAY_TYPES, WEATHERS, day_labels, weather_by_day
from dockcast.days.unusual.design import Design
from dockcast.days.unusual.findings import Finding
from dockcast.days.unusual.occasions import Occasions
from dockcast.days.unusual.places import unusual_zones
from dockcast.days.unusual.record import CLOCK_HOURS, Record
from dockcast.days.unusual.result import UnusualDays
from dockcast.days.unusual.rhythm import Rhythm
from dockcast.days.unusual.settings import UnusualSettings
from dockcast.days.unusual.volume import expected_trips, unusual_hours, unusual_totals
from dockcast.graph.zones import UNPLACED, station_zones

ZONES_NAMED = 3
FOUND = pl.Schema(
    {"date": pl.Date, "surprise": pl.Float64, "event": pl.String, "zones": pl.String, "reason": pl.String}
)
EVENTS = pl.Schema({"event": pl.String(), "start": pl.Datetime("us"), "end": pl.Datetime("us"), "station": pl.String()})


def find_unusual_days(
    city: Snapshot,
    settings: UnusualSettings | None = None,
    *,
    zones: int | None = None,
    seed: int = 0,
    panel: Panel | None = None,
    executor: Executor | None = None,
) -> UnusualDays:
    """Find a city's unusual days. See `City.unusual_days`; a `panel` that is already built saves time."""
    settings, panel = settings or UnusualSettings(), panel or build_panel(city)
    years = panel.hours[0].year, panel.hours[-1].year
    calendar, weather = city_calendar(city, *years), weather_table(city).filter(source="observed")
    record = Record.of(panel, calendar, settings)
    design = Design.of(record, calendar, weather, panel.hours, settings)
    zone_of = pl.repeat(UNPLACED, record.stations.height, eager=True)
    if record.stations["latitude"].count() or zones:
        zone_of = station_zones(record.stations, zones, seed=seed)["zone"]

    rhythm = Rhythm.of(record, design)
    findings = list(rhythm.findings(record))
    if has_zones := zone_of.filter(zone_of != UNPLACED).n_unique() > 1:
        # An unlisted holiday empties the offices' zones, which is no news.
        findings += unusual_zones(record, design.with_other_day_type(rhythm.is_other), zone_of, executor)
    design.known_unusual[[finding.day for finding in findings]] = True
    expected = expected_trips(record, design)
    findings += unusual_totals(record, design, expected, rhythm.shares)
    explained = {finding.day for finding in findings if not finding.zone}
    design.known_unusual[list(explained)] = True
    findings += [finding for finding in unusual_hours(record, design, expected) if finding.day not in explained]
    by_day = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: (finding.day, -finding.surprise)):
        by_day[finding.day].append(finding)

    occasions, rain_unknown = Occasions.of(city, *years), np.isnan(design.wetness)
    rows = [_row(record.dates[day], found, occasions, rain_unknown[day]) for day, found in by_day.items()]
    listed = pl.DataFrame(rows, FOUND, orient="row")
    days = _calendar(record, expected.mean, rhythm, weather, calendar).join(
        listed, "date", how="left", maintain_order="left"
    )
    days = days.with_columns(unusual=pl.col("reason").is_not_null())
    events = [row for day, found in by_day.items() for row in _events(record, record.dates[day], found[0], zone_of)]
    return UnusualDays(
        days.filter("unusual").select("date", "trips", "expected", *FOUND.names()[1:]),
        days.select(pl.exclude(FOUND.names()[1:]), "reason"),
        pl.DataFrame(events, EVENTS, orient="row"),
        city.is_simulated,
        _notices(record, int(rain_unknown.sum()), has_zones=has_zones),
    )


def _row(day: date, findings: list[Finding], occasions: Occasions, rain_unknown: bool) -> tuple[object, ...]:
    """A row of `FOUND`, from a day's findings with the most surprising first."""
    in_zones = [finding for finding in findings if finding.zone]
    unnamed = in_zones[ZONES_NAMED:]
    clauses = [finding.reason for finding in findings if finding not in unnamed]
    if unnamed:
        clauses.append(f"{len(unnamed)} more {'zone was' if len(unnamed) == 1 else 'zones were'} unusual")
    if rain_unknown and findings[0].event == "fewer trips":
        clauses.append("the weather is not known")
    if events := occasions.listed_events(day):
        clauses.append(f"events that day: {events}")
    reason = "; ".join(clauses)
    if holiday := occasions.holiday(day):
        reason = f"{holiday}: {reason}"
    zones = ", ".join(str(finding.zone) for finding in in_zones) or None
    return day, round(findings[0].surprise, 1), findings[0].event, zones, f"{reason[0].upper()}{reason[1:]}."


def _events(record: Record, day: date, finding: Finding, zone_of: pl.Series) -> list[tuple[object, ...]]:
    """Rows of `EVENTS`: one for the city, or one for each station of a zone."""
    start, end = (datetime.combine(day, time()) + timedelta(hours=hour) for hour in finding.hours or (0, CLOCK_HOURS))
    if not finding.hours:
        end = start  # in an events table, an end date is included
    stations = record.stations["station"].filter(zone_of == finding.zone).to_list() if finding.zone else [None]
    return [(finding.event, start, end, station) for station in stations]


def _calendar(
    record: Record, expected: np.ndarray, rhythm: Rhythm, weather: pl.DataFrame, calendar: Calendar
) -> pl.DataFrame:
    days = record.dates.to_frame().join(weather_by_day(weather)[0], "date", how="left", maintain_order="left")
    sky = (pl.col("label") % len(WEATHERS)).replace_strict(dict(enumerate(WEATHERS)), return_dtype=pl.String)
    return day_labels(days, calendar.holidays, calendar.weekend).select(
        "date",
        trips=record.trips.round().astype(int),
        expected=expected.round().astype(int),
        estimated=record.estimated,
        weather=pl.coalesce(sky, pl.when(pl.col("precipitation") == 0).then(pl.lit("dry"))),
        calendar_day_type=pl.Series(DAY_TYPES).gather(record.day_off.astype(int)),
        day_type=pl.Series(DAY_TYPES).gather((record.day_off ^ rhythm.is_other).astype(int)),
    )


def _notices(record: Record, without_rain: int, *, has_zones: bool) -> list[Notice]:
    notices = []
    if left_out := len(record.left_out):
        message = (
            f"{left_out:,} days were not judged, as they have a gap in the data or the whole system was shut: "
            f"{_periods(record.left_out)}."
        )
        notices.append(Notice("days-not-judged", message))
    if without_rain:
        message = (
            f"The rain of {without_rain:,} days is not known, so a wet one may be listed, and a real shortfall must be "
            "larger to show. Add their weather."
        )
        notices.append(Notice("no-weather", message))
    if estimated := int(record.estimated.sum()):
        notices.append(Notice("estimated", f"The trips of {estimated:,} days are estimates from status."))
    if not has_zones:
        message = "Zones were not checked: that takes two, and the stations' positions."
        notices.append(Notice("no-zones", message))
    return notices


def _periods(dates: pl.Series) -> str:
    """Consecutive dates as ranges, the longest first."""
    pieces = np.split(dates.to_numpy(), np.flatnonzero(np.diff(dates.cast(pl.Int32)) > 1) + 1)
    pieces.sort(key=len, reverse=True)
    return some(f"{piece[0]} to {piece[-1]}" if len(piece) > 1 else piece[0] for piece in pieces)
