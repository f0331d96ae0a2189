"""The report's tables, with headings for people. What matters most comes first, as a phone shows few columns."""

from dataclasses import dataclass

import polars as pl

from dockcast.availability import Availability
from dockcast.city.info import Info, by_kind
from dockcast.invest.docks import Docks
from dockcast.plan.tonight import Plan
from dockcast.service import ServiceReport


@dataclass(frozen=True)
class Table:
    """`kinds` gives each row's choices in the table's filter, joined by a bar."""

    frame: pl.DataFrame
    kinds: pl.Series | None = None

    @property
    def choices(self) -> list[str]:
        return [] if self.kinds is None else sorted(set(self.kinds.str.split("|").explode().drop_nulls()) - {""})


def _headed(table: pl.DataFrame, stations: pl.DataFrame, headings: dict[str, str]) -> pl.DataFrame:
    """The station's label, those of the columns that have any value, and its id."""
    table = table.join(stations.select("station", "label"), "station", how="left", maintain_order="left")
    shown = {name: heading for name, heading in headings.items() if name in table.columns and table[name].count()}
    return table.select(pl.coalesce("label", "station").alias("Station"), *shown, Id="station").rename(shown)


def plan_table(plan: Plan, stations: pl.DataFrame) -> Table:
    move = pl.col("move")
    good = pl.when(pl.col("low") < pl.col("high")).then(pl.format("{} to {}", "low", "high"))
    table = plan.stations.with_columns(range=good.otherwise(pl.col("low").cast(pl.String)))
    headings = {
        "move": "Ideal move",
        "van_move": "Vans' move",
        "lost_trips_saved": "Saved at target",
        "target": "Target",
        "range": "Good range",
        "bikes": "Bikes now",
        "capacity": "Docks",
        "lost_at_target": "Still lost",
    }
    kinds = {"Needs bikes": move > 0, "Has too many": move < 0, "Needs nothing": move == 0}
    if "van_move" in table.columns:
        kinds |= {
            "Visited by a van": pl.col("van_move") != 0,
            "Missed by the vans": (pl.col("van_move") == 0) & (move != 0),
        }
    named = pl.concat_str(
        (pl.when(is_so).then(pl.lit(kind)) for kind, is_so in kinds.items()), separator="|", ignore_nulls=True
    )
    return Table(_headed(table, stations, headings), table.select(named).to_series())


def service_table(service: ServiceReport, stations: pl.DataFrame) -> Table:
    hours = {
        f"minutes_{state}": f"Hours {state.replace('_', ' ')}"
        for state in ("empty", "full", "out_of_service", "unobserved")
    }
    table = service.table.sort("trips_turned_away", descending=True, nulls_last=True, maintain_order=True)
    table = table.with_columns(pl.col(list(hours)) / 60, pl.col("trips_turned_away").round().cast(int))
    return Table(_headed(table, stations, {"trips_turned_away": "Turned away"} | hours))


def availability_table(availability: Availability, stations: pl.DataFrame) -> Table:
    """The stations that are more likely than not to be empty or full, the soonest first."""
    last = availability.table.filter(pl.col("minutes") == pl.max("minutes")).select("station", ahead="bikes")
    table = availability.stations.drop_nulls("failure").join(last, "station", maintain_order="left")
    failure = pl.col("failure").cast(pl.String)
    is_so_now = pl.when(failure == "empty").then("bikes").otherwise("docks") == 0
    table = table.with_columns(
        failure.str.to_titlecase(),
        fails_at=pl.when(is_so_now).then(pl.lit("Already")).otherwise(pl.col("fails_at").dt.to_string("%H:%M")),
    )
    headings = {
        "failure": "Likely to be",
        "fails_at": "By",
        "bikes": "Bikes",
        "docks": "Free docks",
        "ahead": "Bikes in 3 hours",
    }
    return Table(_headed(table, stations, headings), table["failure"])


def docks_table(docks: Docks, stations: pl.DataFrame) -> Table:
    changed = docks.stations.filter(pl.col("change") != 0)
    headings = {
        "change": "Change",
        "lost_trips_saved": "Trips saved a day",
        "capacity": "Docks",
        "proposed": "Proposed",
    }
    kinds = changed.select(pl.when(pl.col("change") > 0).then(pl.lit("Gains docks")).otherwise(pl.lit("Gives docks")))
    return Table(_headed(changed, stations, headings), kinds.to_series())


def unusual_table(days: pl.DataFrame) -> Table:
    days = days.sort(pl.col("surprise").abs(), descending=True, maintain_order=True)
    trips = pl.col("trips", "expected").round().cast(int).name.map(str.capitalize)
    return Table(days.select(pl.col("date").dt.to_string("%Y-%m-%d %a").alias("Day"), trips, Reason="reason"))


def data_tables(info: Info) -> dict[str, Table]:
    tables = {"files": by_kind(info.files), "gaps": info.gaps, "rejects": info.reject_reasons}
    if info.status:
        tables["status-gaps"] = info.status.gaps
    return {
        name: Table(table.rename(lambda column: column.capitalize())) for name, table in tables.items() if table.height
    }
