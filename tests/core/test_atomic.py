from helpers import LONDON, TRIPS

from dockcast.core.atomic import replacing


def test_a_change_to_a_city_spares_a_result_being_written_in_its_folder(city, write):
    city.add(write("t.csv", TRIPS), **LONDON)
    with replacing(city.path / "forecast.csv") as scratch:
        scratch.write_text("whole")
        city.add(write("later.csv", TRIPS.replace("2024-05", "2024-06")))
    assert (city.path / "forecast.csv").read_text() == "whole"
