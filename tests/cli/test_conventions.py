import signal
import subprocess
import sys

import polars as pl
import pytest
from helpers import TRIPS, contents, dockcast


def test_help_imports_nothing_heavy():
    loaded = subprocess.run(
        [sys.executable, "-c", "import sys, dockcast.cli; print(*sys.modules)"], capture_output=True, text=True
    ).stdout.split()
    assert "typer" in loaded and not {"polars", "numpy", "torch", "sklearn"} & set(loaded)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("add CITY nowhere.csv", "nowhere.csv does not exist"),
        ("add CITY t.csv --timezone Europe/Londn", "Europe/London"),
        ("add CITY t.csv --country Atlantis", "Unknown country"),
        ("add CITY t.csv --column start", "equals sign"),
        ("remove CITY other.csv", "no file called"),
        ("info nowhere", "no city"),
        ("export CITY bikes", "Choose from"),
        ("export CITY trips -o trips.doc", ".parquet"),
        ("zones CITY", "positions"),
        ("demand fit CITY --model magic -o m", "Unknown demand model"),
        ("demand predict t.csv t.csv", "not a dockcast model"),
        ("days compare CITY", "rainfall"),
        ("forecast CITY", "Too little history"),
        ("plan CITY", "capacity"),
        ("fetch CITY atlantis --from 2024-01", "Unknown system"),
    ],
)
def test_a_mistake_gets_status_2_and_changes_nothing(city, write, tmp_path, arguments, message):
    city.add(write("t.csv", TRIPS), timezone="UTC")
    before = contents(city.path)
    result = dockcast(*arguments.replace("CITY", "city").split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr and "Traceback" not in result.stderr and contents(city.path) == before


def test_a_dash_writes_only_csv_to_standard_output(town):
    table = pl.read_csv(dockcast("info", town.path, "-o", "-").stdout.encode())
    assert table.columns[:6] == ["file", "kind", "rows", "kept", "duplicates", "rejected"] and table.height == 21


def test_ctrl_c_stops_without_a_traceback(town):
    command = [sys.executable, "-m", "dockcast", "demand", "compare", town.path]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while "Training on" not in process.stderr.readline():
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read() and process.wait() == 130
