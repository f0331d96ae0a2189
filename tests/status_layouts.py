"""One invented day of status, written in the ways that operators publish it and people log it."""

# ruff: noqa: E501 (a header stays on one line, as in its file)

import csv
import gzip
import io
import json
import random
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from dockcast.core.clock import SECOND, readings
from dockcast.read.bundles import bundle
from dockcast.read.files import contents, files_under
from dockcast.read.raw import ReadOptions
from dockcast.read.recognise import read_file

ZONE = "Europe/Paris"
FIRST_POLL = 1_710_831_600  # 2024-03-19 08:00 in Paris


@dataclass
class Row:
    id: str
    time: int
    reported: int
    bikes: int
    docks: int
    ebikes: int
    size: int
    open: bool

    name = property(lambda row: f"Elm Street {row.id}")
    lat = property(lambda row: 48.8 + int(row.id) / 7_919)
    lon = property(lambda row: 2.3 + int(row.id) / 7_907)
    classic = property(lambda row: row.bikes - row.ebikes)

    def local(self, form="%Y-%m-%d %H:%M:%S", time=None):
        return datetime.fromtimestamp(time or self.time, ZoneInfo(ZONE)).strftime(form)

    def utc(self, form="%Y-%m-%dT%H:%M:%SZ", time=None):
        return datetime.fromtimestamp(time or self.time, UTC).strftime(form)

    def gbfs(self):
        return {
            "station_id": self.id,
            "num_bikes_available": self.bikes,
            "num_docks_available": self.docks,
            "is_installed": 1,
            "is_renting": int(self.open),
            "is_returning": int(self.open),
            "last_reported": self.reported,
        }


def history(stations=8, polls=60, seed=0):
    """Polls ten minutes apart. The first station reports at each poll, and the last closes half way."""
    draw, rows = random.Random(seed), []
    sizes = [12 + 3 * (number % 4) for number in range(stations)]
    bikes, reported = [size // 2 for size in sizes], [FIRST_POLL - 100] * stations
    for poll in range(polls):
        time = FIRST_POLL + 600 * poll
        for number, size in enumerate(sizes):
            if draw.random() < 0.5:
                bikes[number] = min(size, max(0, bikes[number] + draw.choice([-2, -1, 1, 2])))
                reported[number] = time - draw.randrange(5, 590)
            reported[0] = time
            is_open = number < stations - 1 or poll < polls // 2
            stock = bikes[number]
            rows.append(Row(str(101 + number), time, reported[number], stock, size - stock, stock // 3, size, is_open))
    return rows


def polls_of(rows):
    return [list(poll) for _, poll in groupby(rows, lambda row: row.time)]


def as_csv(records, separator=",", header=True):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(records[0]), delimiter=separator, lineterminator="\n")
    if header:
        writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


def feed(poll):
    return {"last_updated": poll[0].time, "ttl": 10, "data": {"stations": [row.gbfs() for row in poll]}}


def save(folder, files):
    for name, content in files.items():
        path = Path(folder) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def readings_of(path, **options):
    files = bundle([file for each in files_under([path]) for file in contents(each)])
    return [read_file(file, ReadOptions(**options)) for file in files]


def status_of(path, **options):
    """Every row of status under `path`, with its station's id or name, and its time in seconds UTC."""
    tables = []
    for result in readings_of(path, **options):
        reading = result.reading
        assert reading.kind == "status"
        rows = reading.rows.join(reading.places.select("place", station=pl.coalesce("id", "name")), "place")
        times = rows["time"].to_numpy()
        tables.append(rows.with_columns(time=(times if reading.clock == "utc" else readings(times, ZONE)[0]) // SECOND))
    return pl.concat(tables).drop("line", "place").sort("time", "station")


def log(record, separator=","):
    return lambda rows: {"log.csv": as_csv([record(row) for row in rows], separator)}


def snapshots(name, content):
    return lambda rows: {name(poll[0]): content(poll) for poll in polls_of(rows)}


def json_lines(document):
    return lambda rows: {"log.jsonl": "".join(json.dumps(document(poll)) + "\n" for poll in polls_of(rows))}


def columns(header, values, separator=","):
    return log(lambda row: dict(zip(header.split(","), values(row), strict=True)), separator)


def by_epoch(row):
    return f"{row.time}.json"


def jcdecaux_3(row):
    stands = {"bikes": row.bikes, "stands": row.docks, "mechanicalBikes": row.classic, "electricalBikes": row.ebikes}
    return {
        "number": int(row.id),
        "name": row.name,
        "position": {"latitude": row.lat, "longitude": row.lon},
        "status": "OPEN" if row.open else "CLOSED",
        "lastUpdate": row.utc(time=row.reported),
        "totalStands": {"availabilities": stands, "capacity": row.size},
        "mainStands": {"availabilities": stands, "capacity": row.size},
        "overflowStands": None,
    }


def bike_point(row):
    values = {
        "TerminalName": f"000{row.id}",
        "Installed": "true",
        "Locked": str(not row.open).lower(),
        "InstallDate": "1278947280000",
        "NbBikes": row.bikes,
        "NbEmptyDocks": row.docks,
        "NbDocks": row.size,
        "NbEBikes": row.ebikes,
    }
    modified = row.utc(time=row.reported)
    return {
        "id": f"BikePoints_{row.id}",
        "commonName": row.name,
        "additionalProperties": [{"key": k, "value": str(v), "modified": modified} for k, v in values.items()],
        "lat": row.lat,
        "lon": row.lon,
    }


def station_xml(poll):
    stations = "".join(
        f"<station><id>{r.id}</id><name>{r.name}</name><lastCommWithServer>{r.reported}000</lastCommWithServer>"
        f"<lat>{r.lat}</lat><long>{r.lon}</long><locked>{str(not r.open).lower()}</locked>"
        f"<installDate>1278947280000</installDate><nbBikes>{r.bikes}</nbBikes><nbEmptyDocks>{r.docks}</nbEmptyDocks>"
        "</station>"
        for r in poll
    )
    return f'<?xml version="1.0"?><stations lastUpdate="{poll[0].time}000" version="2.0">{stations}</stations>'


def per_station(rows):
    ids = sorted({row.id for row in rows})
    records = {
        id_: [{"timestamp": r.time, "bikes": r.bikes, "slots": r.docks} for r in rows if r.id == id_] for id_ in ids
    }
    return {f"{id_}.tsv": as_csv(lines, "\t") for id_, lines in records.items()}


def parquet(records):
    file = io.BytesIO()
    pl.DataFrame(records).write_parquet(file)
    return file.getvalue()


# Layouts that say which stations are closed.
WITH_STATE = {
    "gbfs in dated folders": snapshots(
        lambda r: r.utc("%Y/%m/%d/%H%M/station_status.json"), lambda p: json.dumps(feed(p))
    ),
    "gbfs gzipped": snapshots(lambda r: f"{r.time}.json.gz", lambda p: gzip.compress(json.dumps(feed(p)).encode())),
    "gbfs a line": json_lines(feed),
    "gbfs wrapped": json_lines(
        lambda p: {"fetched_at": p[0].utc(), "status": 200, "body": feed(p) | {"last_updated": p[0].time - 7}}
    ),
    "gbfs appended by curl": lambda rows: {"log.json": "".join(json.dumps(feed(p), indent=1) for p in polls_of(rows))},
    "gbfs in one list": lambda rows: {"log.json": json.dumps([feed(p) for p in polls_of(rows)])},
    "gbfs after a time": lambda rows: {
        "log.txt": "".join(f"{p[0].time}\t{json.dumps(feed(p))}\n" for p in polls_of(rows))
    },
    "gbfs by time": lambda rows: {
        "log.json": json.dumps({p[0].local(): [r.gbfs() for r in p] for p in polls_of(rows)})
    },
    "gbfs in a cell": lambda rows: {
        "log.csv": as_csv(
            [{"id": n, "fetched": p[0].utc(), "body": json.dumps(feed(p))} for n, p in enumerate(polls_of(rows))]
        )
    },
    "gbfs rows as lines": lambda rows: {
        "log.jsonl": "".join(json.dumps(r.gbfs() | {"fetched_at": r.utc()}) + "\n" for r in rows)
    },
    "gbfs rows from a server on UTC": log(lambda r: r.gbfs() | {"timestamp": r.utc("%Y-%m-%d %H:%M:%S")}),
    "gbfs rows, R's gbfs package": log(
        lambda r: (
            r.gbfs()
            | {
                "last_updated": r.local(),
                "year": 2024,
                "month": 3,
                "day": 19,
                "hour": r.local("%H"),
                "minute": r.local("%M"),
            }
        )
    ),
    "gbfs rows, header at each poll": lambda rows: {
        "log.csv": "".join(as_csv([r.gbfs() | {"ts": r.time} for r in p]) for p in polls_of(rows))
    },
    "gbfs rows in a file a poll": snapshots(
        lambda r: r.local("status_%Y%m%d_%H%M%S.csv"), lambda p: as_csv([r.gbfs() for r in p])
    ),
    "gbfs rows in Parquet a poll": snapshots(lambda r: f"{r.time}.parquet", lambda p: parquet([r.gbfs() for r in p])),
    "gbfs rows, pandas columns": lambda rows: {
        "log.json": json.dumps(
            {
                k: {str(n): (r.gbfs() | {"time": r.time * 1000})[k] for n, r in enumerate(rows)}
                for k in [*rows[0].gbfs(), "time"]
            }
        )
    },
    "barcelona": log(
        lambda r: (
            r.gbfs()
            | {
                "num_bikes_available_types.mechanical": r.classic,
                "num_bikes_available_types.ebike": r.ebikes,
                "is_charging_station": "TRUE",
                "status": "IN_SERVICE",
                "traffic": "NA",
                "last_updated": r.time,
                "ttl": r.time % 29,
            }
        )
    ),
    "jcdecaux 3": snapshots(by_epoch, lambda p: json.dumps([jcdecaux_3(r) for r in p])),
    "jcdecaux a line": json_lines(lambda p: [jcdecaux_3(r) for r in p]),
    "bikepoint": snapshots(by_epoch, lambda p: json.dumps([bike_point(r) for r in p])),
    "station xml": snapshots(lambda r: f"{r.time}.xml", station_xml),
    "dublin api": columns(
        "id,harvest_time,station_id,available_bike_stands,bike_stands,available_bikes,banking,last_update,status,name",
        lambda r: [
            r.time + int(r.id),
            r.local(),
            r.id,
            r.docks,
            r.size,
            r.bikes,
            False,
            r.local(time=r.reported),
            "OPEN" if r.open else "CLOSED",
            r.name,
        ],
    ),
    "chicago portal": columns(
        "ID,Timestamp,Station Name,Total Docks,Docks in Service,Available Docks,Available Bikes,Percent Full,Status,Location,Record",
        lambda r: [
            r.id,
            r.local("%m/%d/%Y %I:%M:%S %p"),
            r.name,
            r.size,
            r.size,
            r.docks,
            r.bikes,
            100 * r.bikes // r.size,
            "In Service" if r.open else "Not In Service",
            f"POINT ({r.lon} {r.lat})",
            r.id + r.local("%Y%m%d%H%M%S"),
        ],
    ),
    "open bus": columns(
        "dock_id,dock_name,date,hour,minute,pm,avail_bikes,avail_docks,tot_docks,_lat,_long,in_service,status_key",
        lambda r: [
            r.id,
            r.name,
            r.local("%Y-%m-%d"),
            int(r.local("%I")),
            int(r.local("%M")),
            int(r.local("%H") >= "12"),
            r.bikes,
            r.docks,
            r.size,
            r.lat,
            r.lon,
            int(r.open),
            1 if r.open else 3,
        ],
        "\t",
    ),
    "station beans": snapshots(
        by_epoch,
        lambda p: json.dumps(
            {
                "executionTime": p[0].local("%Y-%m-%d %I:%M:%S %p"),
                "stationBeanList": [
                    {
                        "id": int(r.id),
                        "stationName": r.name,
                        "availableDocks": r.docks,
                        "totalDocks": r.size,
                        "statusValue": "In Service" if r.open else "Not In Service",
                        "statusKey": 1,
                        "availableBikes": r.bikes,
                        "testStation": False,
                        "lastCommunicationTime": r.local(time=r.reported),
                    }
                    for r in p
                ],
            }
        ),
    ),
    "bicimad": json_lines(
        lambda p: {
            "_id": p[0].local("%Y-%m-%dT%H:%M:%S.%f"),
            "stations": [
                {
                    "activate": 1,
                    "name": r.name,
                    "light": r.bikes % 3,
                    "total_bases": r.size,
                    "free_bases": r.docks,
                    "number": r.id + "a",
                    "no_available": int(not r.open),
                    "dock_bikes": r.bikes,
                    "id": int(r.id),
                }
                for r in p
            ],
        }
    ),
    "youbike": columns(
        "sno,sna,tot,sbi,sarea,mday,lat,lng,bemp,act,srcUpdateTime,updateTime,infoTime,infoDate",
        lambda r: [
            r.id,
            r.name,
            r.size,
            r.bikes,
            "Daan",
            r.local(time=r.reported),
            r.lat,
            r.lon,
            r.docks,
            int(r.open),
            r.local(),
            r.local(),
            r.local(time=r.reported),
            r.local("%Y-%m-%d"),
        ],
    ),
    "helsinki": snapshots(
        lambda r: r.utc("stations_%Y%m%dT%H%M%SZ"),
        lambda p: json.dumps(
            {
                "result": [
                    {
                        "name": r.id,
                        "coordinates": f"{r.lat},{r.lon}",
                        "total_slots": r.size,
                        "free_slots": r.docks,
                        "avl_bikes": r.bikes,
                        "operative": r.open,
                        "style": "CB",
                    }
                    for r in p
                ]
            }
        ),
    ),
    "velib history": columns(
        "date,capacity,available_mechanical,available_electrical,station_name,station_geo,operative",
        lambda r: [r.utc("%Y-%m-%dT%H:%MZ"), r.size, r.classic, r.ebikes, r.id, f"{r.lat},{r.lon}", r.open],
    ),
    "indego": snapshots(
        by_epoch,
        lambda p: json.dumps(
            {
                "type": "FeatureCollection",
                "features": [
                    {
                        "type": "Feature",
                        "geometry": {"type": "Point", "coordinates": [r.lon, r.lat]},
                        "properties": {
                            "kioskId": int(r.id),
                            "name": r.name,
                            "totalDocks": r.size,
                            "docksAvailable": r.docks,
                            "bikesAvailable": r.bikes,
                            "classicBikesAvailable": r.classic,
                            "electricBikesAvailable": r.ebikes,
                            "kioskStatus": "FullService" if r.open else "Unavailable",
                            "bikes": [{"dockNumber": 1, "isElectric": True}],
                        },
                    }
                    for r in p
                ],
            }
        ),
    ),
    "valencia": columns(
        "Direccion,Numero,Activo,Bicis_disponibles,Espacios_libres,Espacios_totales,ticket,fecha_actualizacion,geo_point_2d",
        lambda r: [
            r.name,
            r.id,
            "T" if r.open else "F",
            r.bikes,
            r.docks,
            r.size,
            "T",
            r.local("%d/%m/%Y %H:%M:%S"),
            f"{r.lat}, {r.lon}",
        ],
        ";",
    ),
    "bordeaux": columns(
        "gid,ident,type,name,state,available_stands,available_bikes,date",
        lambda r: [
            int(r.id) - 90,
            r.id,
            "VLS",
            r.name,
            "CONNECTEE" if r.open else "DECONNECTEE",
            r.docks,
            r.bikes,
            r.local(),
        ],
    ),
    "citybikes dump": columns(
        "tag,id,nuid,name,latitude,longitude,bikes,free,extra,timestamp",
        lambda r: [
            "x",
            r.id,
            r.id,
            r.name,
            r.lat,
            r.lon,
            r.bikes,
            r.docks,
            json.dumps({"renting": int(r.open), "returning": int(r.open)}),
            r.utc(),
        ],
    ),
}

WITHOUT_STATE = {
    "bay area": columns(
        "station_id,bikes_available,docks_available,time",
        lambda r: [r.id, r.bikes, r.docks, r.local("%Y/%m/%d %H:%M:%S")],
    ),
    "hubway": columns(
        "id,station_id,update,nbBikes,nbEmptyDocks,capacity",
        lambda r: [r.time + int(r.id), r.id, r.local("%Y-%m-%d %H:%M:%S+01"), r.bikes, r.docks, r.size],
    ),
    "tfl logger": columns(
        "query_time,place_id,lat,lon,bikes,empty_docks,docks",
        lambda r: [r.utc(), r.id, r.lat, r.lon, r.bikes, r.docks, r.size],
    ),
    "tfl docked": columns(
        "timestamp,bikepoint_id,docked_bikes,empty_docks", lambda r: [r.local(), r.id, r.bikes, r.docks]
    ),
    "two kinds of bike": columns(
        "station_id,timestamp,ebikes_available,classic_bikes_available,docks_available",
        lambda r: [r.id, r.local("%Y/%m/%d %H:%M"), r.ebikes, r.classic, r.docks],
    ),
    "bikes means classic": columns(
        "station,time,bikes,ebikes,free_docks", lambda r: [r.id, r.local(), r.classic, r.ebikes, r.docks]
    ),
    "docks means all": columns("station,time,bikes,docks", lambda r: [r.id, r.local(), r.bikes, r.size]),
    "date and time apart": columns(
        "Date,Time,Station,Bikes,Spaces", lambda r: [r.local("%d/%m/%Y"), r.local("%H:%M"), r.id, r.bikes, r.docks]
    ),
    "german": columns(
        "Zeitpunkt,Stationsnummer,Verfügbare Räder,Freie Stellplätze",
        lambda r: [r.local("%d.%m.%Y %H:%M"), r.id, r.bikes, r.docks],
        ";",
    ),
    "seoul": columns(
        "stationId,stationName,rackTotCnt,parkingBikeTotCnt,shared,stationDt",
        lambda r: [r.id, r.name, r.size, r.bikes, 100 * r.bikes // r.size, r.local("%Y%m%d%H%M%S")],
    ),
    "available and free": columns(
        "number,available,free,total,updated", lambda r: [r.id, r.bikes, r.docks, r.size, r.time]
    ),
    "influx": columns(
        "_time,_measurement,station,bikes,slots", lambda r: [r.time * 10**9, "stock", r.id, r.bikes, r.docks]
    ),
    "pandas index": columns(
        ",station_id,num_bikes_available,num_docks_available,datetime",
        lambda r: [int(r.id) - 101, r.id, f"{r.bikes}.0", f"{r.docks}.0", r.local()],
    ),
    "nextbike": snapshots(
        by_epoch,
        lambda p: json.dumps(
            {
                "countries": [
                    {
                        "name": "X",
                        "available_bikes": 9,
                        "cities": [
                            {
                                "uid": 1,
                                "available_bikes": 9,
                                "places": [
                                    {
                                        "uid": int(r.id),
                                        "lat": r.lat,
                                        "lng": r.lon,
                                        "bike": False,
                                        "name": r.name,
                                        "spot": True,
                                        "number": 4000 + int(r.id),
                                        "booked_bikes": 0,
                                        "bikes": r.bikes,
                                        "bikes_available_to_rent": r.bikes,
                                        "bike_racks": r.size,
                                        "free_racks": r.docks,
                                        "bike_numbers": ["1", "2"],
                                        "place_type": "0",
                                    }
                                    for r in p
                                ],
                            }
                        ],
                    }
                ]
            }
        ),
    ),
    "citybikes": snapshots(
        by_epoch,
        lambda p: json.dumps(
            {
                "network": {
                    "id": "x",
                    "name": "X",
                    "stations": [
                        {
                            "id": r.id,
                            "name": r.name,
                            "latitude": r.lat,
                            "longitude": r.lon,
                            "timestamp": r.utc(time=r.time - int(r.id) + 101),
                            "free_bikes": r.bikes,
                            "empty_slots": r.docks,
                            "extra": {"uid": 9, "slots": r.size, "last_updated": r.reported},
                        }
                        for r in p
                    ],
                }
            }
        ),
    ),
    "by station id": snapshots(
        lambda r: r.local("%Y-%m-%d_%H-%M.json"),
        lambda p: json.dumps({r.id: {"bikes": r.bikes, "docks": r.docks} for r in p}),
    ),
    "history under each station": lambda rows: {
        "log.json": json.dumps(
            [
                {
                    "id": s.id,
                    "name": s.name,
                    "history": [{"t": r.time, "bikes": r.bikes, "docks": r.docks} for r in rows if r.id == s.id],
                }
                for s in polls_of(rows)[0]
            ]
        )
    },
    "the day in the file's name": lambda rows: {
        "2024-03-19.csv": as_csv(
            [{"time": r.local("%H:%M"), "station": r.id, "bikes": r.bikes, "docks": r.docks} for r in rows]
        )
    },
    "the day in the folder's name": snapshots(
        lambda r: r.local("%Y-%m-%d/%H%M.csv"),
        lambda p: as_csv([{"station": r.id, "bikes": r.bikes, "docks": r.docks} for r in p]),
    ),
    "a shell's date": columns(
        "Station,When,Bikes,Empty", lambda r: [r.id, r.local("%a %b %e %H:%M:%S CET %Y"), r.bikes, r.docks]
    ),
    "beside the weather": columns(
        "station,time,bikes,spaces,temp,precip", lambda r: [r.id, r.local(), r.bikes, r.docks, 12.5, 0]
    ),
    "lisbon": columns("desigcomercial,numbicicletas,numdocas,entity_ts", lambda r: [r.id, r.bikes, r.size, r.utc()]),
    "portuguese": columns(
        "data,hora,estacao,bicicletas_disponiveis,vagas_livres",
        lambda r: [r.local("%d/%m/%Y"), r.local("%H:%M"), r.id, r.bikes, r.docks],
    ),
    "spells": columns(
        "station_id,bikes,free_docks,valid_from,valid_to",
        lambda r: [r.id, r.bikes, r.docks, r.utc(), r.utc(time=r.time + 600)],
    ),
    "epochs from a spreadsheet": columns(
        "station,bikes,docks,epoch", lambda r: [r.id, r.bikes, r.docks, f"{r.time:,}"]
    ),
    "a file a station": per_station,
}
