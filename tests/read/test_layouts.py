"""Operators' layouts, with invented rows. Each is the same six rides among three stations."""

from datetime import datetime, timedelta

import pytest

from dockcast import DockcastError

ROME = {"timezone": "Europe/Rome"}
NAMES = ["Ash Court", "Beech Lane", "Cherry Green"]


def ride(n):
    start, seconds = datetime(2021, 5, 18, 7, 41, 9) + timedelta(seconds=2_713 * n), 431 + 77 * n
    a, b = n % 3, (n + 1) % 3
    return {
        "n": n + 1, "s": start, "e": start + timedelta(seconds=seconds), "bike": 610 + n, "user": 8_800 + 3 * n,
        "booked": start - timedelta(seconds=200),
        "seconds": seconds, "minutes": round(seconds / 60), "clock": f"00:{seconds // 60:02}:{seconds % 60:02}",
        "a": 310 + a, "b": 310 + b, "A": NAMES[a], "B": NAMES[b], "p": 1 + n % 4, "q": 2 + 2 * n % 5,
        "ya": 45.46 + a / 128, "yb": 45.46 + b / 128, "xa": 9.18 + a / 128, "xb": 9.18 + b / 128,
    }  # fmt: skip


RIDES = [ride(n) for n in range(6)]
LAYOUTS = {
    "docks beside stations": (
        "unlock_date,lock_date,dock_unlock,station_unlock,dock_lock,station_lock",
        "{s},{e},{p},{a},{q},{b}",
    ),
    "docks beside names": ("start,end,start_dock_id,end_dock_id,start_station,end_station", "{s},{e},{p},{q},{A},{B}"),
    "a flag beside names": (
        "STARTTIME,ENDTIME,RENTAL_IS_STATION,RENTAL_STATION_NAME,RETURN_IS_STATION,RETURN_STATION_NAME",
        "{s},{e},1,{A},1,{B}",
    ),
    "unknown words for the station": (
        "Bici,CE_retiro,Fecha_retiro,Hora_retiro,CE_arribo,Fecha_arribo,Hora_arribo",
        "{bike},{a},{s:%d/%m/%Y},{s:%T},{b},{e:%d/%m/%Y},{e:%T}",
    ),
    "a repeated header": (
        "Estacion_Retiro,Fecha_Retiro,Hora_Retiro,Estacion_Arribo,Fecha_Arribo,Hora_Retiro",
        "{a},{s:%d/%m/%Y},{s:%T},{b},{e:%d/%m/%Y},{e:%T}",
    ),
    "only one side marked": (
        "대여일시,대여소번호,대여소명,거치대번호,반납일시,반납대여소번호,반납대여소명,반납 거치대번호",
        "{s},{a},{A},{p},{e},{b},{B},{q}",
    ),
    "a language that we lack": ("kituo_kumaliza,muda_kuanza,kituo_kuanza,muda_kumaliza", "{b},{s},{a},{e}"),
    "a prefix for the end": ("SHEDID,RTSHEDID,LEASEDATE,RTDATE", "{a},{b},{s},{e}"),
    "a third time": ("DATE_BOOKING;DATE_FROM;DATE_UNTIL;START_ZONE;END_ZONE", "2021-05-18 07:00:0{n};{s};{e};{A};{B}"),
    "one date for two clocks": (
        "Data,Ora plecare,Statie plecare,Ora sosire,Statie sosire",
        "{s:%d.%m.%Y},{s:%T},{A},{e:%T},{B}",
    ),
    "a clock alone for the end": ("start_time,end_time,from,to", "{s},{e:%T},{a},{b}"),
    "clocks as digits": (
        "LEASEDATE,LEASETIME,LEASESTATION,RETURNDATE,RETURNTIME,RETURNSTATION",
        "{s:%Y%m%d},{s.hour}{s:%M%S},{a},{e:%Y%m%d},{e.hour}{e:%M%S},{b}",
    ),
    "times as digits": (
        "RENT_STATION,RENT_DATE,RETURN_STATION,RETURN_DATE",
        "{a},{s:%Y%m%d%H%M%S},{b},{e:%Y%m%d%H%M%S}",
    ),
    "a time in five parts": (
        "year,month,day,start_hour,start_minute,duration_sec,origin,destination",
        "2021,5,18,{s.hour},{s.minute},{seconds},{a},{b}",
    ),
    "a duration on a clock": ("rent_time,rent_station,return_station,rent", "{s},{A},{B},{clock}"),
    "a duration as pandas writes it": ("start_time,from,to,duration", "{s},{a},{b},0 days {clock}"),
    "the start's clock beside a duration": (
        "Checkout Datetime,Checkout Time,Checkout Kiosk,Return Kiosk,Trip Duration Minutes",
        "{s},{s:%T},{A},{B},{minutes}",
    ),
    "japanese dates": (
        "貸出日時,貸出ポート名,返却日時,返却ポート名",
        "{s:%Y年%m月%d日 %H:%M},{A},{e:%Y年%m月%d日 %H:%M},{B}",
    ),
    "stations that sound like counts": ("Fecha;Hora;Origen;Destino;Minutos", "{s:%d/%m/%Y};{s:%T};{a};{b};{minutes}"),
    "a planned end": ("start_time,end_time,start_station,planned_end_station,end_station", "{s},{e},{a},{a},{b}"),
    "a duration among other words": ("fecha_retiro,bici_tiempo_uso,origen,destino", "{s},0 days {clock},{a},{b}"),
    "single quotes": ("'start_time','end_time','from','to'", "'{s}','{e}','{A}','{B}'"),
    "meaningless headers": ("c1,c2,c3,c4,c5,c6,c7", "{s},{e},{a},{A},{b},{B},{user}"),
    "points as text": (
        "Start Time,End Time,Start Station,End Station,Start Location,End Location",
        "{s},{e},{a},{b},POINT ({xa} {ya}),POINT ({xb} {yb})",
    ),
    "points as people write them": (
        "Start Time,End Time,Start Station,End Station,Start Location,End Location",
        '{s},{e},{a},{b},"{ya},{xa}","{yb},{xb}"',
    ),
    "latitude and longitude mislabelled": (
        "start_time,end_time,start_station,end_station,start_lat,start_lon,end_lat,end_lon",
        "{s},{e},{a},{b},{xa},{ya},{xb},{yb}",
    ),
    "dates padded with midnight": (
        "Checkout Date,Checkout Time,Checkout Kiosk,Return Date,Return Time,Return Kiosk",
        "5/18/21 0:00,{s:%T},{A},5/18/21 0:00,{e:%T},{B}",
    ),
    "the hour beside the time": ("unplug_hourTime,unplug_time,plug_time,from,to", "{s:%F %H}:00:00,{s},{e},{a},{b}"),
    "the clock before the date": ("start,end,from,to", "{s:%H:%M %d/%m/%Y},{e:%H:%M %d/%m/%Y},{a},{b}"),
    "a dash before the clock": ("start,end,from,to", "{s:%d/%m/%Y - %H:%M} Uhr,{e:%d/%m/%Y - %H:%M} Uhr,{a},{b}"),
    "a length beside a duration": ("start_time,length,duration,from,to", "{s},1{n}00,{seconds},{a},{b}"),
    "axes with a letter for the side": (
        "stime,etime,from,to,slon,slat,elon,elat",
        "{s},{e},{a},{b},{xa},{ya},{xb},{yb}",
    ),
    "names left by a join": (
        "start_time,end_time,start_station_id,end_station_id,name_x,name_y",
        "{s},{e},{a},{b},{A},{B}",
    ),
    "one date for two clocks as digits": (
        "fecha,hora_inicio,hora_fin,origen,destino",
        "{s:%F},{s.hour}{s:%M},{e.hour}{e:%M},{a},{b}",
    ),
    "french clocks": (
        "date,heure_debut,heure_fin,station_debut,station_fin",
        "{s:%d/%m/%Y},{s:%Hh%M},{e:%Hh%M},{a},{b}",
    ),
    "french months": (
        "Départ;Arrivée;Station de départ;Station d'arrivée",
        "18 mai 2021 {s:%T};18 mai 2021 {e:%T};{A};{B}",
    ),
    "the half of the day before the clock": (
        "租車時間,租車站,還車時間,還車站",
        "{s:%F %p %I:%M:%S},{A},{e:%F %p %I:%M:%S},{B}",
    ),
    "a loan's number beside bases": (
        "Nº préstamo;Base origen;Candado origen;Fecha préstamo;Base destino;Candado destino;Fecha devolución",
        "{n};{a};{p};{s};{b};{q};{e}",
    ),
    "locks beside racks": ("Start rack,Start lock,Start time,End rack,End lock,End time", "{a},{p},{s},{b},{q},{e}"),
    "a booking before the ride": ("booking_start,ride_start,ride_end,from,to", "{booked},{s},{e},{a},{b}"),
    "a reservation before the pickup": ("reserved_at,picked_up_at,dropped_off_at,from,to", "{booked},{s},{e},{a},{b}"),
    "two starts and a duration": (
        "start_time,unlock_time,end_time,from,to,duration_sec",
        "{booked},{s},{e},{a},{b},{seconds}",
    ),
    "a part of the station": (
        "start_time,end_time,start_station,start_station_dock_id,end_station,end_station_dock_id",
        "{s},{e},{a},{p},{b},{q}",
    ),
    "a property of the station": (
        "start_time,end_time,start_station_cluster,end_station_cluster,start_station,end_station",
        "{s},{e},Zone {p},Zone {q},{A},{B}",
    ),
    "places called at": ("Started at,Start time,Ended at,End time", "{A},{s},{B},{e}"),
    "a second date": ("Date,Signup date,Start time,End time,From,To", "{s:%F},2019-03-1{n},{s:%T},{e:%T},{a},{b}"),
}


def text_of(header, row):
    return header + "\n" + "".join(row.format(**ride) + "\n" for ride in RIDES)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_its_rides(city, write, layout):
    header, row = LAYOUTS[layout]
    city.add(write("t.csv", text_of(header, row)), **ROME)
    trips, stations = city.table("trips"), city.table("stations")
    sides = "ab" if "{a}" in row else "AB"
    assert trips.select("start_station", "end_station").rows() == [tuple(str(r[side]) for side in sides) for r in RIDES]
    for times, key in ((trips["start_time"], "s"), (trips["end_time"], "e")):
        assert all(
            abs(time.replace(tzinfo=None) - r[key]).total_seconds() < 60 for time, r in zip(times, RIDES, strict=True)
        )
    assert trips["bike_id"].to_list() == [str(r["bike"]) if "{bike}" in row else None for r in RIDES]
    assert "{A}" not in row or stations["name"].to_list() == NAMES
    assert "{ya}" not in row or stations["latitude"].to_list() == [45.46 + n / 128 for n in range(3)]


REFUSALS = {
    "nothing tells the direction": ("c1,c2,c3,c4", "{s},{e},{a},{b}", "which of 'c3' and 'c4' is where a ride starts"),
    "times the wrong way round": ("start_time,end_time,from,to", "{e},{s},{a},{b}", "'end_time' comes before"),
    "ids crossed with names": (
        "start_time,start_station_id,start_station_name,end_station_id,end_station_name",
        "{s},{b},{A},{a},{B}",
        "'start_station_.*' goes with 'end_station_",
    ),
    "times under an id": ("start_time,bike_id,from,to", "{s},{e},{a},{b}", "'bike_id' holds values such as"),
    "stations under the bike": ("start_time,bike_id,start_station,end_station", "{s},{b},{a},{bike}", "same stations"),
    "a duration under an unknown header": ("start_time,from,to,xyzzy", "{s},{a},{b},{seconds}", "duration=xyzzy"),
    "several trips a row": ("start_time,start_station,end_station,trips", "{s},{a},{b},{p}", "several trips"),
    "two starts": ("start_time,unlock_time,end_time,from,to", "{booked},{s},{e},{a},{b}", "could be its start time"),
    "two dates": (
        "date,fecha,start_time,end_time,from,to",
        "{s:%F},2019-03-1{n},{s:%T},{e:%T},{a},{b}",
        "the day of its rides",
    ),
    "docks or stations": (
        "start,end,start_dock,end_dock,start_xyz,end_xyz",
        "{s},{e},{a},{b},{p},{q}",
        "could be its stations",
    ),
    "counts or stations": ("station,time,start_xyz,end_xyz", "{a},{s},{p},{q}", "counts of trips at 'station'"),
    "a length alone": ("start_time,length,from,to", "{s},1{n}00,{a},{b}", "duration or its distance"),
    "no time": ("start_station,end_station", "{a},{b}", "no column is the start time"),
}


@pytest.mark.parametrize("fault", REFUSALS)
def test_what_could_be_misread_is_refused(city, write, fault):
    header, row, message = REFUSALS[fault]
    with pytest.raises(DockcastError, match=message):
        city.add(write("t.csv", text_of(header, row)), **ROME)


@pytest.mark.parametrize(
    ("header", "row", "code"),
    [
        ("start_time,start_station,end_station", "{s},{a},{b}", "no-end"),
        ("trip_id,start_time,end_time,start_ward,end_ward", "{n},{s},{e},{a},{b}", "no-stations"),
        ("c1,c2,c3,c4,c5,c6", "{s},{e},{a},{A},{b},{B}", "direction-assumed"),
    ],
)
def test_what_is_missing_or_assumed_is_said(city, write, header, row, code):
    assert [notice.code for notice in city.add(write("t.csv", text_of(header, row)), **ROME).notices] == [code]


def test_unused_columns_that_may_matter_are_listed(city, write):
    text = text_of("start_time,end_time,from_station,to_station,from_dock,to_dock,age", "{s},{e},{a},{b},{p},{q},3{n}")
    assert city.add(write("t.csv", text), **ROME).layouts["unused"].to_list() == [["from_dock", "to_dock"]]


def test_a_column_can_be_left_out(city, write):
    text = text_of("start_time,end_time,from,to,bike_id", "{s},{e},{a},{b},{user}")
    city.add(write("t.csv", text), ignore=["Bike ID"], **ROME)
    assert city.table("trips")["bike_id"].count() == 0


def test_a_file_without_a_header_takes_its_siblings(city, write):
    header, row = "return_station,rent_time,return_time,rent_station", "{B},{s},{e},{A}"
    bare = text_of(header, row).partition("\n")[2].replace("2021-05", "2021-06")
    city.add(write("may.csv", text_of(header, row)), write("june.csv", bare), **ROME)
    assert city.table("trips")["start_station"].to_list() == [r["A"] for r in RIDES] * 2


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("FID,ID,Nimi,Osoite,Kapasiteet,x,y", "{n},{a},{A},Katu {n},1{n},{xa},{ya}"),
        ("Terminal,Station,Latitude,Longitude,Nb docks", "{a},{A},{ya},{xa},1{n}"),
        ("Code station;Nom de la station;Capacité;Coordonnées", "{a};{A};1{n};{ya}, {xa}"),
        ("NUMBER,ADDRESS,LATITUDE,LONGITUDE,DOCKS", "{a},{A},{ya},{xa},{size}"),
        ("id,name,lat,long,nbBikes,nbEmptyDocks", "{a},{A},{ya},{xa},{n},{free}"),
        ("c1,c2,c3,c4,c5", "{xa},{A},{a},{ya},{size}"),
    ],
)
def test_a_station_table_gives_its_stations(city, write, header, row):
    sizes = [12, 12, 20]
    row = row.replace("1{n}", "{size}")
    rows = [row.format(**r, size=size, free=size - r["n"]) for r, size in zip(RIDES, sizes, strict=False)]
    city.add(write("s.csv", "\n".join([header, *rows])), **ROME)
    assert city.table("stations").select("station", "name", "latitude", "longitude", "capacity").rows() == [
        (str(r["a"]), r["A"], r["ya"], r["xa"], size) for r, size in zip(RIDES, sizes, strict=False)
    ]


@pytest.mark.parametrize(
    "header",
    [
        "estación,fecha y hora,salidas,llegadas",
        "x1,x2,departures,x4",
        "Standort,Zeit,Abfahrten,Rückgaben",
        "station_id,hour,bikes_out,bikes_in",
        "station,time,num_pickups,num_dropoffs",
        "站点,时间,借车量,还车量",
    ],
)
def test_counts_are_found_under_other_headers(city, write, header):
    counts = [(f"S{n % 3}", 8 + n // 3, 1 + n % 4, 1 + (n + 2) % 4) for n in range(12)]
    rows = [f"{station},2021-05-18 {hour}:00,{out},{back}" for station, hour, out, back in counts]
    city.add(write("c.csv", "\n".join([header, *rows])), **ROME)
    table = city.table("counts")
    assert sorted(
        zip(table["station"], table["time"].dt.hour(), table["departures"], table["arrivals"], strict=True)
    ) == sorted(counts)


def test_trips_grouped_by_their_start_are_departures(city, write):
    city.add(write("c.csv", "start_station_id,hour,count\n1,2021-05-18 08:00,3\n2,2021-05-18 08:00,5\n"), **ROME)
    assert city.table("counts").select("station", "departures").rows() == [("1", 3), ("2", 5)]


@pytest.mark.parametrize(
    "text",
    [
        "station,start,end,minutes\nA1,2021-05-18 08:00,2021-05-18 08:30,30\n",
        "poi,category,lat,lon\nOld Museum,museum,45.501,9.181\nCity Zoo,zoo,45.521,9.171\n",
        "station_id,time,percent_full,capacity\n" + "".join(f"1,2021-05-18 0{n}:00,{n}0,20\n" for n in range(6)),
        "station_id,time,percent_full,capacity\n"
        + "".join(f"{n % 3},2021-05-18 0{n // 3}:00,{n}0,20\n" for n in range(6)),
        "bike_id,lat,lon\nab1,45.501,9.181\nab2,45.511,9.191\n",
    ],
)
def test_tables_that_only_resemble_ours_are_skipped(city, write, text):
    with pytest.raises(DockcastError, match="no known kind"):
        city.add(write("t.csv", text), **ROME)


@pytest.mark.parametrize(
    ("text", "role"),
    [("foo,bar\n" + "x,1\n" * 3, "latitude"), ("foo,bar\n2021-05-18,1.5\n2021-05-19,2.5\n", "temperature")],
)
def test_advice_fits_the_kind_of_table(city, write, text, role):
    with pytest.raises(DockcastError, match=role) as refusal:
        city.add(write("t.csv", text), **ROME)
    assert "start_station" not in str(refusal.value)


@pytest.mark.parametrize(("end", "minute"), [("0:03", 3), ("0:00", 0)])
def test_a_ride_at_midnight_is_not_taken_for_a_bare_date(city, write, end, minute):
    city.add(write("t.csv", f"Departure,Return,from_station,to_station\n5/18/2021 0:00,5/18/2021 {end},1,2\n"), **ROME)
    trip = city.table("trips").row(0, named=True)
    assert (trip["start_time"].hour, trip["end_time"].minute) == (0, minute)


def test_a_stations_services_are_not_its_status(city, write):
    services = '"services": [{"id": "v", "bikes_availability": "UNLIMITED"}]'
    station = f'{{"station_id": "1", "name": "Ash Court", "lat": 45.46, "lon": 9.18, "capacity": 12, {services}}}'
    city.add(write("s.json", f'{{"last_updated": 1621320000, "data": {{"stations": [{station}]}}}}'), **ROME)
    assert city.table("stations").select("station", "name", "capacity").rows() == [("1", "Ash Court", 12)]
