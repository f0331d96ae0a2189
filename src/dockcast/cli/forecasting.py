"""Commands that forecast demand."""

from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from dockcast.cli.common import (
    CityPath,
    Cluster,
    DayCount,
    FirstDay,
    Output,
    Seed,
    Start,
    numbers,
    open_city,
    show,
    table_option,
)

if TYPE_CHECKING:
    pass

app = Typer()


@app.command()
def forecast(
    city: CityPath,
    start: Start = None,
    hours: Annotated[int, Option(help="From 1 hour to 14 days.")] = 24,
    level: Annotated[str, Option(metavar="station|zone|system")] = "station",
    quantiles: str = "0.1,0.5,0.9",
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Forecast departures and arrivals."""
    with open_city(city) as opened:
        table = opened.forecast(
            start, hours=hours, level=level, quantiles=numbers(quantiles, "--quantiles", "0.1,0.5,0.9"), seed=seed
        )
    from dockcast.forecast.predict import overview

    show(overview(table), table, output)


@app.command()
def backtest(
    city: CityPath,
    start: FirstDay,
    days: DayCount,
    hours: Annotated[int | None, Option(help="How far each forecast looks ahead. By default, one day.")] = None,
    scores: Annotated[str | None, table_option("--scores", help="Write the scores by level.")] = None,
    by_horizon: Annotated[str | None, table_option("--by-horizon", help="Write the scores by hours ahead.")] = None,
    by_station: Annotated[str | None, table_option("--by-station", help="Write the scores by station.")] = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Score past days' forecasts beside baselines. -o writes the forecasts."""
    from dockcast.core.tables import write_table

    with open_city(city, cluster) as opened:
        result = opened.backtest(start, days, hours=hours, seed=seed)
    for table, path in ((result.scores, scores), (result.by_horizon, by_horizon), (result.by_station, by_station)):
        if path:
            write_table(table, path)
    show(result, result.forecasts, output)
