import shutil
import subprocess
import sys

from dockcast import City

LONDON = {"timezone": "Europe/London"}
HEADER = "trip_id,bike_id,start_time,end_time,start_station,end_station\n"
TRIPS = (
    HEADER + "1,7,2024-05-20 08:00:00,2024-05-20 08:10:00,A1,B2\n2,8,2024-05-21 17:30:00,2024-05-21 17:55:00,B2,A1\n"
)


def tallies(city):
    """Kept, duplicate and rejected rows over all files."""
    files = city.info().files
    assert (files["kept"] + files["duplicates"] + files["rejected"] == files["rows"]).all()
    return files.select("kept", "duplicates", "rejected").sum().row(0)


def iso(times):
    return [time and time.isoformat() for time in times]


def copy_of(city, folder):
    shutil.copytree(city.path, folder / "copy")
    return City(folder / "copy")


def contents(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }


def dockcast(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "dockcast", *map(str, arguments)], capture_output=True, text=True, **options
    )
