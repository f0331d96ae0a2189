"""Commands that measure past service."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from dockcast.cli.common import CityPath, Output, Seed, open_city, show, table_option

app = Typer()


@app.command()
def service(
    city: CityPath,
    start: Annotated[
        str | None, Option("--from", metavar="DATE", help="The first day. By default, the first with status.")
    ] = None,
    days: Annotated[int | None, Option(help="How many days. By default, up to the last with status.")] = None,
    by: Annotated[
        str, Option(metavar="station|zone|day|hour", help="What a row is. Or a place and a time: station,day.")
    ] = "station",
    rule: Annotated[
        Path | None, Option(metavar="NAME|FILE", help="Count outages and penalties: citi-bike, bay-area, or a file.")
    ] = None,
    outages: Annotated[str | None, table_option("--outages", help="Write each outage and its penalty.")] = None,
    spells: Annotated[
        str | None, table_option("--spells", help="Write each spell empty, full or out of service.")
    ] = None,
    van_moves: Annotated[str | None, table_option("--van-moves", help="Write the bikes that vans moved.")] = None,
    seed: Seed = 0,
    output: Output = None,
) -> None:
    """Say how long stations were empty, full or out of service, and what that cost."""
    from dockcast.core.tables import write_table

    with open_city(city) as opened:
        report = opened.service(start, days, by=by, rule=rule, seed=seed)
    for table, path in ((report.outages, outages), (report.spells, spells), (report.van_moves, van_moves)):
        if path is not None:
            write_table(table, path)
    show(report, report.table, output)
