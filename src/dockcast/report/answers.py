"""The answers at the top of the report, in words and numbers."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from dockcast.forecast.backtest import Backtest
from dockcast.plan.tonight import Plan


@dataclass
class Answer:
    question: str
    figure: str
    unit: str
    words: str


def _rounded(value: float) -> str:
    """Three significant figures: more would claim a precision that a forecast lacks."""
    return f"{float(f'{value:.3g}'):,.0f}"


def demand_answer(system: pl.DataFrame, hourly: pl.DataFrame | None) -> Answer:
    start, total, peak = (
        system["time"][0],
        float(system["departures"].sum()),
        system.sort("departures").row(-1, named=True),
    )
    words = (
        f"The busiest hour starts at {peak['time']:%H:%M}, with {peak['departures_p10']:,} to "
        f"{peak['departures_p90']:,} departures."
    )
    if hourly is not None:
        week_before = hourly.filter(
            pl.col("time").is_in([time.replace(tzinfo=None) - timedelta(7) for time in system["time"]])
        )["departures"]
        if week_before.count() >= 23 and week_before.sum():
            change = total / float(week_before.sum()) - 1
            comparison = (
                "About the same as"
                if abs(change) < 0.02
                else f"{abs(change):.0%} {'more' if change > 0 else 'fewer'} than"
            )
            words = f"{comparison} the {start:%A} before. {words}"
    return Answer(f"Demand on {start:%A} {start.day} {start:%B}", _rounded(total), "trips expected", words)


def stations_at_risk(plan: Plan) -> pl.DataFrame:
    """`lost` is what a station would lose as it stands or, if its stock is unknown, even at its target."""
    return plan.stations.with_columns(lost=pl.col("lost_at_target") + pl.col("lost_trips_saved").fill_null(0)).sort(
        "lost", descending=True, maintain_order=True
    )


def risk_answer(plan: Plan) -> Answer:
    ranked = stations_at_risk(plan)
    risky = ranked.filter(pl.col("lost") >= 1)
    stock = "as stocked now" if ranked["bikes"].count() else "even at their targets"
    worst = "; ".join(f"{name} ({lost:.0f})" for name, lost in risky.head(3).select("name", "lost").rows())
    words = (
        f"Unless refilled during the day, they can expect to turn riders away, {stock}. Most trips lost: {worst}."
        if risky.height
        else f"None is expected to turn a rider away, {stock}."
    )
    if saved := ranked["lost_trips_saved"].sum():
        words += f" The plan saves about {_rounded(float(saved))} trips."
    return Answer("Stations at risk", f"{risky.height:,}", f"of {ranked.height:,} stations", words)


def trust_answer(backtest: Backtest) -> Answer:
    days = backtest.system.drop_nulls("actual").group_by(pl.col("time").dt.date()).agg(pl.sum("departures", "actual"))
    error = days.select((pl.col("departures") - pl.col("actual")).abs().sum() / pl.sum("actual")).item()
    scores = {
        row["model"]: row
        for row in backtest.scores.filter(level="station", direction="departures").iter_rows(named=True)
    }
    words = f"That was the mean miss on the last {days.height} days."
    if scores and scores["last-week"]["mae"]:
        gain = 1 - scores["default"]["mae"] / scores["last-week"]["mae"]
        words += (
            f" Station by station, the error was {abs(gain):.0%} {'smaller' if gain > 0 else 'larger'} than copying "
            f"the week before, and the 80% range held {scores['default']['coverage']:.0%} of the time."
        )
    return Answer("How far to trust it", f"±{error:.0%}", "on a day's total", words)
