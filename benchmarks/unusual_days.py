"""How many planted incidents `days unusual` finds in simulated cities. Usage: unusual_days.py [FIRST_SEED [SEEDS]]"""

import shutil
import sys
import tempfile
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from dockcast import City
from dockcast.core.summary import as_text
from dockcast.graph import station_zones
from dockcast.simulate import Closure, Strike, UnlistedHoliday, World, write_files

STRIKES = [{"factor": 1.5}, {"factor": 0.5}, {"factor": 1.4}, {"factor": 2.0, "hours": (16, 24)}]
EACH = len(STRIKES)
CASES = {  # the world, and the files that the city is not given
    "60 stations, 1,500 trips a day": (World(60, 180, 1_500), []),
    "20 stations, 400 trips a day": (World(20, 126, 400), []),
    "30 stations, status alone": (World(30, 126, 900), ["trips"]),
    "30 stations, no weather": (World(30, 126, 900), ["simulated-weather.csv", "simulated-weather-forecast.csv"]),
}


def planted(world):
    """Incidents on random days, each with its kind and the zones that a reason may name."""
    random, stations = world.random(99), world.station_table["station"]
    zones = station_zones(world.station_table)["zone"]
    days = [world.first_day + timedelta(int(day)) for day in random.permutation(world.days)]
    working = set(world.hours.filter(~world.schedule.day_off).dt.date())
    holidays = [day for day in days if day in working][:EACH]
    others = iter(day for day in days if day not in holidays)
    incidents = [("unlisted holiday", UnlistedHoliday(day), None) for day in holidays]
    incidents += [("strike", Strike(next(others), **how), None) for how in STRIKES]
    for zone in random.choice(zones.unique().sort(), EACH):
        incidents.append(("zone closed", Closure(next(others), stations.filter(zones == zone)), {zone}))
    for centre in random.choice(world.stations, EACH):  # as large as a zone, wherever its borders are
        district = np.argsort(world.metres[centre])[: world.stations // zones.n_unique()]
        incidents.append(("district closed", Closure(next(others), stations[district]), set(zones[district])))
    return incidents


def outcomes(world, withheld):
    incidents = planted(world)
    with tempfile.TemporaryDirectory() as scratch:
        files, city = Path(scratch) / "files", City(Path(scratch) / "city")
        write_files(replace(world, incidents=[each for _, each, _ in incidents]), files, docks="trips" in withheld)
        for name in withheld:
            shutil.rmtree(files / name) if (files / name).is_dir() else (files / name).unlink()
        city.add(files)
        result = city.unusual_days()
    listed = {row["date"]: row for row in result.table.to_dicts()}
    for kind, incident, zones in incidents:
        row = listed.pop(incident.day, None)
        named = row and (row["zones"] or "").split(", ")[0]
        yield kind, int(row is not None and (zones is None or named in zones)), 1
    yield "false alarms", len(listed), result.calendar.height - len(incidents)


if __name__ == "__main__":
    first, count = (int(value) for value in [*sys.argv[1:], *("100", "5")[len(sys.argv) - 1 :]])
    rows = [
        (case, *outcome)
        for case, (world, withheld) in CASES.items()
        for seed in range(first, first + count)
        for outcome in outcomes(replace(world, seed=seed), withheld)
    ]
    totals = pl.DataFrame(rows, ["city", "kind", "found", "of"], orient="row")
    totals = totals.group_by("city", "kind", maintain_order=True).agg(
        share=pl.format("{}/{}", pl.sum("found"), pl.sum("of"))
    )
    print(as_text(totals.pivot("kind", index="city", values="share")))
