"""Every command, and the Python call behind it, on simulated cities of three sizes.

Usage: scale.py SCRATCH_FOLDER [SIZE...]
The largest size needs 16 GB of disk. A call's time is the command's, less starting Python and importing libraries.
"""

import shutil
import sys
from pathlib import Path

from measure import dockcast_command, python

SIZES = {"tiny": (20, 91, 300), "london": (800, 364, 37_100), "tenfold": (3_000, 364, 371_000)}
# Imports are timed apart from the rest by counting the time spent inside the import statement.
TIMED = """
import atexit, builtins, sys, time
plain, depth, importing, started = builtins.__import__, 0, 0.0, time.perf_counter()
def timed(*arguments, **options):
    global depth, importing
    depth, begun = depth + 1, time.perf_counter()
    try:
        return plain(*arguments, **options)
    finally:
        depth -= 1
        importing += 0 if depth else time.perf_counter() - begun
builtins.__import__ = timed
atexit.register(lambda: print("call", time.perf_counter() - started - importing))
from dockcast.cli import main
main()"""

scratch = Path(sys.argv[1])
for size in sys.argv[2:] or SIZES:
    (stations, days, trips), files, city = SIZES[size], scratch / f"{size}-files", scratch / size
    if not files.exists():
        print(
            size,
            "simulate:",
            dockcast_command("simulate", files, "--stations", stations, "--days", days, "--trips-per-day", trips),
        )
    shutil.rmtree(city, ignore_errors=True)
    month = ["--from", "2024-03-01" if size == "tiny" else "2024-11-04", "--days", 28]
    commands = {
        "add": ["add", city, files],
        "info": ["info", city],
        "export counts": ["export", city, "counts", "-o", scratch / "out.parquet"],
        "zones": ["zones", city],
        "demand fit": ["demand", "fit", city, "-o", scratch / "demand.model"],
        "demand predict": ["demand", "predict", scratch / "demand.model", city],
        "days fit": ["days", "fit", city, "-o", scratch / "days.model"],
        "days predict": ["days", "predict", scratch / "days.model", city],
        "days unusual": ["days", "unusual", city],
        "forecast": ["forecast", city],
        "explain": ["explain", city],
        "backtest": ["backtest", city, *month],
        "plan": ["plan", city],
        "replay": ["replay", city, *month],
        "docks": ["docks", city],
        "report": ["report", city, "-o", scratch / f"{size}.html"],
    }
    for name, arguments in commands.items():
        run = python("-c", TIMED, *arguments)
        call = next(line for line in reversed(run.output.splitlines()) if line.startswith("call "))
        print(f"{size} {name}: {run}; call {float(call.split()[1]):.1f} s", flush=True)
