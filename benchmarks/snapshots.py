"""`dockcast add` on a folder of simulated GBFS snapshots, against one DuckDB query.

Usage: snapshots.py SCRATCH_FOLDER
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from measure import dockcast_command, python

STATIONS, POLLS, FIRST_POLL = 500, 4_032, 1_709_251_200  # two weeks of polls five minutes apart

scratch = Path(sys.argv[1])
files, city = scratch / "snapshots", scratch / "snapshots-city"
if not files.exists():
    files.mkdir(parents=True)
    steps = np.random.default_rng(0).choice([-1, 0, 1], (POLLS, STATIONS), p=[0.15, 0.7, 0.15])
    for poll, stock in enumerate(np.abs(steps.cumsum(axis=0) % 40 - 20).tolist()):
        time = FIRST_POLL + 300 * poll
        flags = {"is_installed": True, "is_renting": True, "is_returning": True, "last_reported": time - 30}
        stations = [
            {"station_id": str(number), "num_bikes_available": bikes, "num_docks_available": 20 - bikes} | flags
            for number, bikes in enumerate(stock)
        ]
        (files / f"{time}.json").write_text(json.dumps({"last_updated": time, "data": {"stations": stations}}))
print(f"{POLLS:,} files, {sum(path.stat().st_size for path in files.iterdir()) / 1e9:.2f} GB")

query = f"""copy (select distinct on (last_updated, station_id) * from (
select last_updated, unnest(data.stations, recursive := true) from read_json('{files}/*.json')
)) to '{scratch}/out.parquet'"""
peer = min((python("-c", f"import duckdb; duckdb.sql({query!r})") for _ in range(2)), key=lambda run: run.seconds)
shutil.rmtree(city, ignore_errors=True)
ours = dockcast_command("add", city, files, "--timezone", "Europe/Oslo")
print(f"DuckDB: {peer}\ndockcast add: {ours}\nDuckDB took {peer.seconds / ours.seconds:.2f} times as long")
