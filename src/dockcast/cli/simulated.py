"""Commands that work on a simulated city."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from dockcast.cli.common import (
    Seed,
    show,
)
from dockcast.cli.reporting import Host, Port, Token, keep_serving

app = Typer()


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("dockcast-demo"),
    live: Annotated[bool, Option("--live", help="Serve the live page on a simulated feed instead.")] = False,
    host: Host = "127.0.0.1",
    port: Port = 8000,
    token: Token = None,
    seed: Seed = 0,
) -> None:
    """Take a simulated city through every step, offline."""
    if live:
        from dockcast.demo.live import SPEED, live_demo

        print(f"Simulating a city and its feed, whose clock runs {SPEED} times as fast as yours.", flush=True)
        with live_demo(folder / "live", host, port, token, seed) as server:
            keep_serving(server)
        return
    from dockcast.demo.steps import run_demo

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
