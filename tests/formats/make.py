"""Write a small simulated city, models of it and their answers, for a new format version. Usage: make.py FOLDER"""

import json
import sys
import tempfile
from datetime import date
from pathlib import Path

import polars as pl

from dockcast import City, days, demand
from dockcast.city.catalog import Folder
from dockcast.days.tasks import PROBABILITIES
from dockcast.simulate import World, write_files

OTHER_KINDS = {
    "holidays.csv": "date,holiday\n2024-02-13,Fair\n",
    "events.csv": "event,start,station\nMatch,2024-02-17 15:00,2\n",
    "counts.csv": "station,time,departures,arrivals\n1,2024-01-02 08:00,3,1\n",
    "status.csv": "station,time,bikes,docks\n" + "".join(f"{n},2024-03-03 23:00,4,8\n" for n in range(1, 7)),
    "matches.csv": "station,operator_id\nsix,6\n",
    "more.csv": (
        "start_time,end_time,start_station,end_station\n2024-01-20 08:00,2024-01-20 08:09,1,2\n2024-01-20 "
        "09:00,never,1,2\n"
    ),
}


def make(folder):
    city = City(folder / "city")
    with tempfile.TemporaryDirectory() as scratch:
        write_files(World(6, 63, 80, date(2024, 1, 1), seed=3), Path(scratch))
        for name, text in (OTHER_KINDS | {"again.csv": OTHER_KINDS["more.csv"]}).items():
            (Path(scratch) / name).write_text(text)
        city.add(scratch)
    catalog = Folder(city.path).load()
    for source in catalog.sources:
        source.path = f"/downloads/{source.name}"
    Folder(city.path).commit(catalog)

    expected = {
        "tallies": city.info().files.select(pl.sum("kept", "duplicates", "rejected")).row(0),
        "rows": {name: city.table(name).height for name in ("trips", "stations", "counts", "weather", "rejects")},
        "first trip": [str(value) for value in city.table("trips").row(0)],
        "demand": {},
        "days": {},
    }
    for name, settings in (
        ("default", {}),
        ("linear-combination", {"forest_trees": 2, "boosting_trees": 3}),
        ("poisson", {}),
    ):
        demand.save_model(demand.fit(city, name, settings=settings), path := folder / f"demand-{name}.model")
        expected["demand"][path.name] = demand.predict(path, city)["count"][100:124].to_list()
    for name in ("default", "paper-4", "logistic"):
        days.save_model(city.fit_days(name, epochs=3), path := folder / f"days-{name}.model")
        expected["days"][path.name] = city.predict_days(path).select(PROBABILITIES)[10:13].rows()
    (folder / "expected.json").write_text(json.dumps(expected))
    (city.path / ".lock").unlink(missing_ok=True)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
