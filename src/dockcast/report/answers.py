"""The answers at the top of the report, in words and numbers."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from dockcast.forecast.backtest import Backtest
from dockcast.plan.tonight import Plan
from dockcast.service import ServiceReport

SAME = 0.02  # a smaller change on the week before is not worth a figure


@dataclass
class Answer:
    question: str
    figure: str
    unit: str
    words: str


def rounded(value: float) -> str:
    """Three significant figures: more would claim a precision that a forecast lacks."""
    return f"{float(f'{value:.3g}'):,.0f}"


def demand_answer(system: pl.DataFrame, hourly: pl.DataFrame | None, *, is_wanted: bool) -> Answer:
    """`is_wanted` says that the forecast includes the riders whom stations turn away."""
    start, total = system["time"][0], float(system["departures"].sum())
    peak = system.sort("departures").row(-1, named=True)
    words = [
        f"The busiest hour starts at {peak['time']:%H:%M}, "
        f"with {peak['departures_p10']:,} to {peak['departures_p90']:,} departures."
    ]
    if is_wanted:
        words.append("Riders who will be turned away are included.")
    elif hourly is not None:
        before = hourly.filter(
            pl.col("time").is_in(system["time"].dt.replace_time_zone(None).dt.offset_by("-7d").implode())
        )["departures"]
        if before.count() >= 23 and before.sum():
            change = total / float(before.sum()) - 1
            more = f"{abs(change):.0%} {'more' if change > 0 else 'fewer'} than"
            words.insert(0, f"{'About the same as' if abs(change) < SAME else more} a week before.")
    when = f"on {start:%A} {start.day} {start:%B}" if start.hour == 0 else f"for a day from {start:%A %H:%M}"
    return Answer(f"Demand {when}", rounded(total), "trips wanted" if is_wanted else "trips expected", " ".join(words))


def stations_at_risk(plan: Plan) -> pl.DataFrame:
    """`lost` is what a station would lose as it stands or, if its stock is unknown, even at its target."""
    lost = pl.col("lost_at_target") + pl.col("lost_trips_saved").fill_null(0)
    return plan.stations.with_columns(lost=lost).sort("lost", descending=True, maintain_order=True)


def savings(plan: Plan) -> str:
    """What the ideal moves and the vans save, in the same words wherever the page says it."""
    if not (ideal := plan.stations["lost_trips_saved"].sum()):
        return ""
    lost = float(stations_at_risk(plan)["lost"].sum())
    words = (
        f"Of about {rounded(lost)} trips lost, starting every station at its target would save {rounded(float(ideal))}."
    )
    if plan.stops is not None:
        by_vans = float(plan.stops["lost_trips_saved"].sum())
        why = ", as their later stops also undo what riders have done by then" if by_vans > float(ideal) else ""
        words += f" The vans' routes save {rounded(by_vans)}{why}."
    return words


def risk_answer(plan: Plan) -> Answer:
    ranked = stations_at_risk(plan)
    risky = ranked.filter(pl.col("lost") >= 1)
    stock = "as stocked now" if ranked["bikes"].count() else "even at their targets"
    words = f"None is expected to refuse a pickup or a return, {stock}."
    if risky.height:
        words = f"Each can expect to refuse a pickup or a return, {stock}; {risky['name'][0]} the most."
    return Answer(
        "Stations at risk", f"{risky.height:,}", f"of {ranked.height:,} stations", f"{words} {savings(plan)}".strip()
    )


def service_answer(service: ServiceReport) -> Answer:
    total, last = service.totals, service.first_day + timedelta(service.days - 1)
    in_service = max(total["minutes_observed"] - total["minutes_out_of_service"], 1)
    empty, full = total["minutes_empty"] / in_service, total["minutes_full"] / in_service
    words = (
        f"Open stations were empty for {empty:.1%} of it, and full for {full:.1%}. "
        f"An estimated {rounded(total['trips_turned_away'])} pickups and returns were turned away."
    )
    return Answer(
        f"Service, {service.days} days to {last.day} {last:%b}",
        f"{1 - empty - full:.0%}",
        "of the time with a bike and a dock",
        words,
    )


def trust_answer(backtest: Backtest) -> Answer:
    days = backtest.system.drop_nulls("actual").group_by(pl.col("time").dt.date()).agg(pl.sum("departures", "actual"))
    miss = days.select((pl.col("departures") - pl.col("actual")).abs().sum() / pl.sum("actual")).item()
    words = f"That is over the last {days.height} days."
    if any(notice.code == "observed-weather" for notice in backtest.notices):
        words = f"That is over the last {days.height} days, with their weather known; a real forecast misses by more."
    errors = dict(backtest.scores.filter(level="station", direction="departures").select("model", "mae").rows())
    if errors.get("last-week"):
        gain = 1 - errors["default"] / errors["last-week"]
        change = f"{abs(gain):.0%} {'smaller' if gain > 0 else 'larger'}"
        words += f" By station, errors were {change} than from copying the week before."
    return Answer("How far to trust it", f"{miss:.0%}", "mean miss on a day's total", words)
