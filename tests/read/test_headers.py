"""Whatever is done to a file's headers, it gives the same tables or a clear error, and never other tables."""

import random
from datetime import datetime, timedelta

import polars as pl
import pytest

from dockcast import DockcastError
from dockcast.read.files import contents
from dockcast.read.raw import ReadOptions
from dockcast.read.recognise import read_file

# English, and then Spanish, German, Polish, Korean and Swahili, of which the reader knows no word.
TRIP_HEADERS = [
    "trip_id|id_viaje|Fahrtnummer|Numer przejazdu|대여번호|safari",
    "bike_id|bicicleta|Radnummer|Numer roweru|자전거번호|baiskeli",
    "start_time|fecha_inicio|Startzeit|Data wynajmu|대여일시|muda_kuanza",
    "end_time|fecha_fin|Endzeit|Data zwrotu|반납일시|muda_kumaliza",
    "duration|duración|Dauer|Czas trwania|이용시간|urefu",
    "start_station_id|id_estación_origen|Startstation Nr|Numer stacji wynajmu|대여 대여소번호|kituo_kuanza",
    "start_station_name|nombre_origen|Startstation|Stacja wynajmu|대여 대여소명|jina_kuanza",
    "start_lat|latitud_origen|Start Breite|Szerokość początkowa|출발 위도|kaskazini_kuanza",
    "start_lon|longitud_origen|Start Länge|Długość początkowa|출발 경도|mashariki_kuanza",
    "end_station_id|id_estación_destino|Zielstation Nr|Numer stacji zwrotu|반납대여소번호|kituo_kumaliza",
    "end_station_name|nombre_destino|Zielstation|Stacja zwrotu|반납대여소명|jina_kumaliza",
    "end_lat|latitud_destino|Ziel Breite|Szerokość końcowa|도착 위도|kaskazini_kumaliza",
    "end_lon|longitud_destino|Ziel Länge|Długość końcowa|도착 경도|mashariki_kumaliza",
    "user_type|tipo_usuario|Kundentyp|Typ użytkownika|회원구분|mteja",
]
STATION_HEADERS = [
    "station_id|código|Nummer|Numer stacji|대여소번호|kituo",
    "name|nombre|Bezeichnung|Nazwa|대여소명|jina",
    "lat|latitud|Breite|Szerokość|위도|kaskazini",
    "lon|longitud|Länge|Długość|경도|mashariki",
    "capacity|capacidad|Kapazität|Liczba stojaków|거치대수|nafasi",
]
COUNT_HEADERS = [
    "station|estación|Standort|Stacja|대여소|kituo",
    "time|hora|Zeit|Czas|일시|muda",
    "departures|salidas|Abfahrten|Wypożyczenia|대여건수|kuondoka",
    "arrivals|llegadas|Ankünfte|Zwroty|반납건수|kufika",
]


SEEDS = 10


def station_rows(chance):
    trees = ["Ash", "Beech", "Cherry", "Elm", "Fir", "Hazel", "Larch", "Oak", "Pine", "Rowan", "Willow", "Yew"]
    return [
        (
            200 + 7 * n,
            f"{tree} Street",
            *(round(at + chance.random() / 20, 5) for at in (52.2, 21)),
            chance.choice([12, 16, 20]),
        )
        for n, tree in enumerate(trees)
    ]


def trip_rows(chance):
    """Each bike's ride starts where its last one ended."""
    stations = [row[:4] for row in station_rows(chance)]
    parked = {9_000 + bike: chance.choice(stations) for bike in range(20)}
    rows, start = [], datetime(2023, 6, 14, 6)
    for n in range(150):
        bike, seconds, destination = 9_000 + n % 20, chance.randint(200, 1_500), chance.choice(stations)
        start += timedelta(seconds=chance.randint(100, 300))
        times = map(str, (start, start + timedelta(seconds=seconds)))
        rows.append(
            (70_000 + n, bike, *times, seconds, *parked[bike], *destination, chance.choice(["Member", "Casual"]))
        )
        parked[bike] = destination
    return rows


def count_rows(chance):
    slots = [(f"S{station}", f"2023-06-14 {hour:02}:00") for hour in range(24) for station in range(6)]
    departures = [chance.randint(0, 9) for _ in slots]
    return [
        (*slot, *counts) for slot, *counts in zip(slots, departures, chance.sample(departures, len(slots)), strict=True)
    ]


TABLES = {
    "trips": (TRIP_HEADERS, trip_rows),
    "stations": (STATION_HEADERS, station_rows),
    "counts": (COUNT_HEADERS, count_rows),
}


def tables(path, header, rows):
    """The rows with their stations spelt out, and the stations."""
    path.write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]), encoding="utf-8")
    reading = read_file(contents(path)[0], ReadOptions(timezone="Europe/Warsaw")).reading
    labels = reading.places.select("place", "id")
    rows = reading.rows.with_columns(pl.col("^.*place$").replace_strict(*labels, default=None))
    return reading.kind, rows.rows(), sorted(reading.places.drop("place").rows(), key=str)


def changed(chance, spellings, rows, change):
    language = chance.randrange(6) if "translate" in change else 0
    header = [spelling.split("|")[language] for spelling in spellings]
    order = chance.sample(range(len(header)), len(header)) if "reorder" in change else range(len(header))
    header, rows = [header[n] for n in order], [[row[n] for n in order] for row in rows]
    if "rename" in change:
        share = 1 if "all" in change else chance.random()
        header = [f"v{n}" if chance.random() < share else name for n, name in enumerate(header)]
    if "shuffle" in change:  # the headers move, and the values stay
        chance.shuffle(header)
    if "swap" in change:
        one, other = chance.sample(range(len(header)), 2)
        header[one], header[other] = header[other], header[one]
    return header, rows


CHANGES = ["reorder", "translate", "translate reorder", "rename reorder", "rename all", "rename all reorder"]


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        *((kind, change) for kind in TABLES for change in CHANGES),
        ("trips", "shuffle"),
        ("trips", "swap"),
        ("stations", "shuffle"),
    ],
)
def test_changed_headers_give_the_same_tables_or_an_error(tmp_path, kind, change):
    spellings, make_rows = TABLES[kind]
    rows, path = make_rows(random.Random(0)), tmp_path / "file.csv"
    expected = tables(path, [spelling.split("|")[0] for spelling in spellings], rows)
    assert expected[0] == kind and len(expected[1]) == len(rows)
    for seed in range(SEEDS):
        header, moved = changed(random.Random(seed), spellings, rows, change)
        try:
            assert tables(path, header, moved) == expected, header
        except DockcastError as error:
            assert "file.csv" in str(error) and "`columns=" in str(error), header
            # Trips and stations need no headers at all, and nothing needs an order.
            assert change in ("shuffle", "swap") or (kind == "counts" and change != "reorder"), (header, error)
