"""Commands that work on a simulated city."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dockcast.cli.common import (
    Seed,
    show,
)

app = Typer()


@app.command()
def demo(folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("dockcast-demo"), seed: Seed = 0) -> None:
    """Take a simulated city through every step, offline."""
    from dockcast.demo import run_demo

    for step in run_demo(folder, seed):
        print("\n" * (isinstance(step, str) and step.startswith("==")), end="")
        show(step)


@app.command()
def simulate(
    folder: Annotated[Path, Argument(metavar="DIR")],
    stations: int = 60,
    days: int = 180,
    trips_per_day: int = 1_500,
    docks: Annotated[
        bool, Option("--docks", help="Let empty and full stations turn riders away, and write their status.")
    ] = False,
    seed: Seed = 0,
) -> None:
    """Write a simulated operator's files."""
    from dockcast.simulate import World, write_files

    trips = write_files(World(stations, days, trips_per_day, seed=seed), folder, docks=docks)
    print(f"Wrote {trips:,} simulated trips to {folder}. Next: dockcast add CITY {folder}")
