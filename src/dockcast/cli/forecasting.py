"""Commands that forecast demand."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from dockcast.cli.common import (
    CityPath,
    Cluster,
    DayCount,
    FirstDay,
    ModelOutput,
    Output,
    Seed,
    Start,
    numbers,
    open_city,
    show,
    table_option,
)
from dockcast.core.errors import DockcastError

app = Typer()
forecaster = Typer(help="Fit a station forecaster once, and keep it up to date.", no_args_is_help=True)
app.add_typer(forecaster, name="forecaster")

Hours = Annotated[int, Option(help="From 1 hour to 14 days.")]
Level = Annotated[str, Option(metavar="station|zone|system", help="What to add up to.")]
Trips = Annotated[str, Option(metavar="wanted|made", help="With or without those that stations will turn away.")]
Weather = Annotated[Path | None, Option(metavar="FILE", help="What if the weather is this? The city is not changed.")]
Events = Annotated[Path | None, Option(metavar="FILE", help="What if these events are held? The city is not changed.")]
Model = Annotated[Path | None, Option(metavar="FILE", help="From `forecaster fit`. By default, one is fitted now.")]
Until = Annotated[str | None, Option(metavar="TIME", help="Learn from what came before this. By default, everything.")]
ObservedWeather = Annotated[bool, Option(help="Let observed weather stand in where the city has no earlier forecast.")]


@app.command()
def forecast(
    city: CityPath,
    start: Start = None,
    hours: Hours = 24,
    level: Level = "station",
    quantiles: Annotated[str, Option(metavar="A,B", help="Each between 0 and 1.")] = "0.1,0.5,0.9",
    by: Annotated[str | None, Option(metavar="rider|bike_type", help="Give each type rows of its own.")] = None,
    trips: Trips = "wanted",
    weather: Weather = None,
    events: Events = None,
    max_age_hours: Annotated[
        float | None, Option(help="Fail if the data ends longer than this before --from or, without it, before now.")
    ] = None,
    observed_weather: ObservedWeather = True,
    model: Model = None,
    notices: Annotated[str | None, table_option("--notices", help="Write the warnings as a table.")] = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Forecast departures and arrivals."""
    from dockcast.core.progress import log
    from dockcast.core.tables import write_table
    from dockcast.forecast.fitted import check_table, forecaster_for
    from dockcast.forecast.notices import notice_table
    from dockcast.forecast.origins import check_hours
    from dockcast.forecast.result import overview

    levels = numbers(quantiles, "--quantiles", "0.1,0.5,0.9")
    check_hours(hours)
    check_table(level, levels, by)
    with open_city(city) as opened:
        result, table = forecaster_for(opened.snapshot(), model, start, seed).tabled(
            start,
            hours,
            level,
            levels,
            by,
            trips=trips,
            weather=weather,
            events=events,
            max_age_hours=max_age_hours,
            observed_weather=observed_weather,
        )
    log.info(result.headline)
    result.log_notices()
    if notices:
        write_table(notice_table(result.notices), notices)
    show(overview(table, result.history.panel.stations), table, output)


@app.command()
def explain(
    city: CityPath,
    start: Start = None,
    hours: Hours = 24,
    level: Level = "system",
    station: Annotated[str | None, Option(metavar="ID|NAME", help="Explain this station alone.")] = None,
    trips: Trips = "wanted",
    weather: Weather = None,
    events: Events = None,
    model: Model = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Split a forecast into the usual level, calendar, weather, events and recent days."""
    from dockcast.forecast.explanation import by_day

    with open_city(city) as opened:
        table = opened.explain(
            start,
            hours=hours,
            level=level,
            station=station,
            trips=trips,
            weather=weather,
            events=events,
            model=model,
            seed=seed,
        )
    show(by_day(table), table, output)


@app.command()
def backtest(
    city: CityPath,
    start: FirstDay,
    days: DayCount,
    hours: Annotated[int | None, Option(help="How far each forecast looks ahead. By default, one day.")] = None,
    every_hours: Annotated[int, Option(help="The hours from one forecast to the next.")] = 24,
    observed_weather: ObservedWeather = True,
    availability: Annotated[
        bool, Option("--availability", help="Score forecasts of empty and full stations instead.")
    ] = False,
    minutes: Annotated[
        str | None, Option(metavar="A,B", help="With --availability: how far ahead. By default 30,60,120,180.")
    ] = None,
    calibration: Annotated[
        str | None, table_option("--calibration", help="With --availability: write chances beside outcomes.")
    ] = None,
    scores: Annotated[str | None, table_option("--scores", help="Write the scores by level.")] = None,
    by_horizon: Annotated[str | None, table_option("--by-horizon", help="Write the scores by hours ahead.")] = None,
    by_station: Annotated[str | None, table_option("--by-station", help="Write the scores by station.")] = None,
    seed: Seed = 0,
    cluster: Cluster = None,
    output: Output = None,
) -> None:
    """Score past days' forecasts beside baselines. -o writes the forecasts."""
    from dockcast.core.tables import write_table

    if availability and (hours is not None or every_hours != 24):
        raise DockcastError("--availability takes --minutes, and neither --hours nor --every-hours.")
    if not availability and (minutes or calibration):
        raise DockcastError("--minutes and --calibration are for --availability. Add that, or leave them out.")
    result: Any
    with open_city(city, cluster) as opened:
        if availability:
            ahead: Any = numbers(minutes or "30,60,120,180", "--minutes", "30,60")
            result = opened.backtest_availability(
                start, days, minutes=ahead, observed_weather=observed_weather, seed=seed
            )
        else:
            result = opened.backtest(
                start, days, hours=hours, every_hours=every_hours, observed_weather=observed_weather, seed=seed
            )
    paths = {"scores": scores, "by_horizon": by_horizon, "by_station": by_station, "calibration": calibration}
    for name, path in paths.items():
        if path:
            write_table(getattr(result, name), path)
    show(result, result.forecasts, output)


@forecaster.command()
def fit(city: CityPath, output: ModelOutput, until: Until = None, seed: Seed = 0) -> None:
    """Fit a forecaster and save it, for the --model of other commands."""
    with open_city(city) as opened:
        fitted = opened.fit_forecaster(until, seed=seed)
    fitted.save(output)
    show(repr(fitted))


@forecaster.command()
def update(
    city: CityPath,
    model: Annotated[Path, Argument(metavar="MODEL", help="The model file, which is replaced.")],
    until: Until = None,
) -> None:
    """Let a saved forecaster learn the days since, so that each forecast need not."""
    with open_city(city) as opened:
        updated = opened.load_forecaster(model).update(until)
    updated.save(model)
    show(repr(updated))
