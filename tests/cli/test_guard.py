import os

import pytest
from helpers import TRIPS, contents, dockcast

from dockcast import DockcastError
from dockcast.cli.guard import check_outputs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("add city files/t.csv -o files/t.csv", "this command reads it"),
        ("add city files -o files/t.csv", "this command reads it"),
        ("plan city --status files/t.csv -o ./files/../files/t.csv", "this command reads it"),
        ("demand fit files/t.csv -o files/t.csv", "this command reads it"),
        ("info city -o city/city.json", "part of the city"),
        ("report city -o city/city.json", "part of the city"),
        ("backtest city --from 2024-05-20 --days 1 -o a.csv --scores a.csv", "Two results"),
    ],
)
def test_no_output_destroys_an_input(city, write, tmp_path, arguments, message):
    city.add(write("files/t.csv", TRIPS), timezone="UTC")
    before = contents(tmp_path)
    result = dockcast(*arguments.split(), cwd=tmp_path)
    assert result.returncode == 2 and message in result.stderr
    assert contents(tmp_path) == before


def test_a_link_to_an_input_is_the_input(write, tmp_path):
    (tmp_path / "link.csv").symlink_to(trips := write("t.csv", TRIPS))
    with pytest.raises(DockcastError, match="reads it"):
        check_outputs([tmp_path / "link.csv"], [trips])


def test_results_may_be_kept_and_replaced_in_the_citys_folder(city, write):
    city.add(write("t.csv", TRIPS), timezone="UTC")
    (city.path / "files.csv").write_text("old")
    assert dockcast("info", city.path, "-o", city.path / "files.csv").returncode == 0
    assert "t.csv" in (city.path / "files.csv").read_text()


def test_python_cannot_export_over_a_citys_tables(city, write):
    city.add(write("t.csv", TRIPS), timezone="UTC")
    with pytest.raises(DockcastError, match="part of the city"):
        city.export("trips", next((city.path / "tables").glob("*.parquet")))


def test_standard_output_is_utf8_whatever_the_terminal(city, write):
    city.add(write("t.csv", TRIPS.replace("A1", "Łódź")), timezone="UTC")
    legacy = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "Łódź" in dockcast("export", city.path, "stations", "-o", "-", env=legacy, encoding="utf-8").stdout
