"""Write a small simulated city with status and polls, models of it and their answers, for a new format version.

Usage: make.py FOLDER [demand] [days] [forecast]

A folder that has its city already gains only the models named.
"""

import json
import sys
import tempfile
from datetime import date
from pathlib import Path

import polars as pl

from dockcast import City, days, demand
from dockcast.city.catalog import Folder
from dockcast.city.update import add_files
from dockcast.days.tasks import PROBABILITIES
from dockcast.read.raw import ReadOptions
from dockcast.simulate import World, write_files

WORLD = World(6, 63, 80, date(2024, 1, 1), seed=3)
FIRST_POLL = 1_709_507_400  # 2024-03-03 23:10
DEMAND_MODELS = {
    "default": {"rounds": 10},
    "linear-combination": {"forest_trees": 2, "boosting_trees": 3},
    "poisson": {},
}
DAY_MODELS = ("default", "paper-4", "logistic")
OTHER_KINDS = {
    "holidays.csv": "date,holiday\n2024-02-13,Fair\n",
    "events.csv": "event,start,station\nMatch,2024-02-17 15:00,2\n",
    "counts.csv": "station,time,departures,arrivals\n1,2024-01-02 08:00,3,1\n",
    "status.csv": "station,time,bikes,docks\n" + "".join(f"{n},2024-03-03 23:00,4,8\n" for n in range(1, 7)),
    "log.csv": "station,time,bikes,docks\n1,2024-03-03 22:00,3,9\n1,2024-03-03 22:00,5,7\n2,2024-03-03 22:00,-1,9\n",
    "matches.csv": "station,operator_id\nsix,6\n",
    "more.csv": (
        "start_time,end_time,start_station,end_station\n2024-01-20 08:00,2024-01-20 08:09,1,2\n2024-01-20 "
        "09:00,never,1,2\n"
    ),
}


def feed(seconds, stations):
    return json.dumps({"last_updated": seconds, "data": {"stations": stations}}).encode()


def make_city(city):
    """From a scratch folder, so that the city names no path of this machine."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        write_files(WORLD, scratch / "downloads")
        for name, text in (OTHER_KINDS | {"again.csv": OTHER_KINDS["more.csv"]}).items():
            (scratch / "downloads" / name).write_text(text)
        add_files(Folder(city.path), [scratch / "downloads"], ReadOptions(), scratch=scratch)
    for poll in range(3):
        seconds, stations = FIRST_POLL + 300 * poll, WORLD.station_table.rows(named=True)
        status = [{"station_id": s["station"], "num_bikes_available": 4, "num_docks_available": 8} for s in stations]
        listed = [
            {"station_id": s["station"], "name": s["name"], "lat": s["latitude"], "lon": s["longitude"]}
            | {"capacity": 12 + poll // 2}
            for s in stations
        ]
        city.add_poll(feed(seconds, status), feed(seconds, listed))


def answers_of(city):
    tables = ("trips", "stations", "counts", "status", "weather", "rejects", "conflicts")
    return {
        "tallies": city.info().files.select(pl.sum("kept", "duplicates", "rejected")).row(0),
        "rows": {name: city.table(name).height for name in tables},
        "first trip": [str(value) for value in city.table("trips").row(0)],
    }


def demand_models(city, folder):
    for name, settings in DEMAND_MODELS.items():
        demand.save_model(demand.fit(city, name, settings=settings), path := folder / f"demand-{name}.model")
        yield path.name, demand.predict(path, city)["count"][100:124].to_list()


def day_models(city, folder):
    for name in DAY_MODELS:
        days.save_model(city.fit_days(name, epochs=3), path := folder / f"days-{name}.model")
        yield path.name, city.predict_days(path).select(PROBABILITIES)[10:13].rows()


def forecasters(city, folder):
    city.fit_forecaster("2024-02-26").save(path := folder / "forecast.model")
    yield path.name, city.load_forecaster(path).forecast("2024-02-28T08:00", hours=2)["departures"].to_list()


SUBJECTS = {"demand": demand_models, "days": day_models, "forecast": forecasters}


def make(folder, subjects):
    city, answers = City(folder / "city"), folder / "expected.json"
    if not answers.exists():
        make_city(city)
        (city.path / ".lock").unlink(missing_ok=True)
        answers.write_text(json.dumps(answers_of(city)))
    models = {subject: dict(SUBJECTS[subject](city, folder)) for subject in subjects}
    answers.write_text(json.dumps(json.loads(answers.read_text()) | models))


if __name__ == "__main__":
    make(Path(sys.argv[1]), sys.argv[2:] or SUBJECTS)
