"""A simulated city through every step, by the same calls that a user's files take."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import polars as pl

from dockcast import demand
from dockcast.api import City
from dockcast.core.errors import DockcastError
from dockcast.core.summary import Block, Summary
from dockcast.core.tables import write_table
from dockcast.graph.extra import HOW_TO_GET, has_networks
from dockcast.plan import Vans
from dockcast.simulate import World, write_files
from dockcast.simulate.files import MARKER


def run_demo(folder: Path, seed: int = 0) -> Iterator[Block | Summary]:
    """Yield each step's title and result as it finishes."""
    if folder.exists() and not any(folder.glob(f"*/{MARKER}")) and (folder.is_file() or any(folder.iterdir())):
        raise DockcastError(f"{folder} already holds other files. Name a new or empty folder for the demo.")
    world, city = World(stations=60, days=231, trips_per_day=1_800, seed=seed), City(folder / "city")
    if (city.path / "city.json").exists():
        earlier = [
            source.path for source in city.snapshot().catalog.sources if Path(source.path).name.startswith("simulated-")
        ]
        city.remove(*earlier)
    yield f"== Simulating a city of {world.stations} stations. Every figure below is from simulated data."
    write_files(world, folder / "files")
    yield "== dockcast add"
    yield city.add(folder / "files")
    yield "== dockcast demand compare"
    yield demand.compare(city, ["default", "linear-combination"], seed=seed)
    networks = ["paper-0", "paper-4"] if has_networks() else []
    aside = (
        "the paper's networks get 60 epochs here, not 500" if networks else f"for the paper's networks, {HOW_TO_GET}"
    )
    yield f"== dockcast days compare ({aside})"
    yield city.compare_days(["default", *networks], epochs=60, seed=seed).table.drop("accuracy_sd")
    start, vans = world.first_day + timedelta(world.days - 7), Vans(2, shift_hours=3)
    yield "== dockcast forecast --level system"
    yield city.forecast(level="system", seed=seed)[6:12].select("time", "^departures(_p..)?$", "weather")
    yield "== dockcast backtest"
    yield city.backtest(start, 7, seed=seed).scores.filter(direction="departures", level="station")
    yield (
        "== dockcast replay --vans 2 (the simulated trips are the true demand; the vans start from half-full stations)"
    )
    yield city.replay(start, 7, vans=vans, seed=seed).table
    status = folder / "simulated-status.csv"
    write_table(world.station_table.select("station", bikes=pl.col("capacity") // 2), status)
    report = city.report(status=status, vans=vans, title="Demo city", seed=seed)
    yield "== dockcast plan --vans 2"
    if plan := report.findings.plan:
        yield plan.headline
        yield plan.stations.head(5)
    report.save(folder / "report.html")
    yield f"== dockcast report\nOpen {folder / 'report.html'} in a browser."
