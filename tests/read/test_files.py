import bz2
import gzip
import io
import json
import lzma
import tarfile
import zipfile

import pytest
from helpers import LONDON, TRIPS
from status_layouts import feed, history, polls_of, save, status_of

from dockcast.core.errors import DockcastError
from dockcast.read import bundles, files
from dockcast.read.bundles import bundle
from dockcast.read.files import contents, files_under
from dockcast.read.formats import open_table
from dockcast.read.packing import drain, zstd

COMPRESSORS = {"none": bytes, "gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members:
            archive.writestr(name, data)
    return file.getvalue()


def tarred(members):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, data in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


def unpacked(path):
    found = {}
    for file in reversed(contents(path)):
        with file.open() as stream:
            found["/".join(file.members)] = stream.read()
    return found


def snapshots():
    return [(f"./{poll[0].time}.json", json.dumps(feed(poll)).encode()) for poll in polls_of(history())]


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_tar_opens_under_any_compression_with_archives_inside(write, compression):
    pack = COMPRESSORS[compression]
    members = [("b.csv", b"two"), ("a.csv.x", pack(b"one")), ("c.zip", zipped([("d.tar", tarred([("e", b"three")]))]))]
    assert unpacked(write("x.bin", pack(tarred(members)))) == {
        "a.csv.x": b"one",
        "b.csv": b"two",
        "c.zip/d.tar/e": b"three",
    }


@pytest.mark.parametrize("compression", list(COMPRESSORS)[1:])
def test_streams_appended_to_one_file_are_all_read(write, compression):
    pack = COMPRESSORS[compression]
    assert unpacked(write("x.bin", pack(b"one\n") + pack(b"two\n"))) == {"": b"one\ntwo\n"}


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_a_tar_that_was_cut_short_is_refused(write, compression):
    data = COMPRESSORS[compression](tarred(snapshots()))
    with pytest.raises(DockcastError, match=r"Cannot open x\.bin"):
        contents(write("x.bin", data[: len(data) // 2]))


def test_a_zip_that_was_cut_short_is_refused(write):
    with pytest.raises(DockcastError, match=r"Cannot open x\.zip"):
        contents(write("x.zip", zipped([("a.csv", TRIPS)])[:60]))


def test_a_name_appended_to_a_tar_again_and_again_keeps_every_copy(write):
    path = write("x.tar", tarred([("station_status.json", data) for _, data in snapshots()]))
    assert status_of(path).height == 480


def test_archives_nest_to_the_stated_depth_and_no_further(write):
    data = b"rows"
    for _ in range(files.MAX_NESTING):
        data = zipped([("inner", data)])
    assert list(unpacked(write("a.zip", data)).values()) == [b"rows"]
    with pytest.raises(DockcastError, match="limit of 4"):
        contents(write("b.zip", zipped([("inner", data)])))


@pytest.mark.parametrize(
    "pack",
    [
        *list(COMPRESSORS.values())[1:],
        lambda data: zipped([("a.csv", data)]),
        lambda data: gzip.compress(tarred([("a.csv", data)])),
        lambda data: zipped([(f"{n}.gz", gzip.compress(data[: len(data) // 4])) for n in range(4)]),
    ],
)
def test_too_much_unpacked_is_refused_before_any_is_parsed(write, monkeypatch, pack):
    monkeypatch.setattr(files, "ALWAYS_ALLOWED", 1 << 20)
    monkeypatch.setattr(files, "MAX_EXPANSION", 10)
    assert contents(write("small.bin", pack(b"1,2\n" * 200_000)))
    with pytest.raises(DockcastError, match="which is the limit"):
        contents(write("large.bin", pack(b"1,2\n" * 300_000)))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_too_many_files_are_refused(write, monkeypatch, pack):
    monkeypatch.setattr(files, "MAX_MEMBERS", 59)
    with pytest.raises(DockcastError, match="limit of 59 files"):
        contents(write("x.bin", pack(snapshots())))


def test_stray_files_in_an_operators_zip_are_skipped(city, write):
    strays = [
        ("readme.docx", zipped([("[Content_Types].xml", "<Types/>"), ("word/document.xml", "<w/>")])),
        ("cut short.docx", zipped([("word/document.xml", "<w/>")])[:60]),
        ("notes.odt", zipped([("mimetype", "application/vnd.oasis.opendocument.text")])),
        ("old.doc", b"\xd0\xcf\x11\xe0" + "WordDocument".encode("utf-16-le")),
        ("licence.pdf", b"%PDF-1.4\n1 0 obj"),
        ("logo.png", b"\x89PNG\r\n\x1a\n\0\0"),
        ("terms.html", b"<!DOCTYPE html><html><p>Find a <station> near you"),
        ("README.md", b'["Home"](home.html) is our site.\n\nTrips, by month.\n'),
        ("datapackage.json", b'{"name": "trips", "keywords": ["bikes"], "licenses": [{"name": "CC0"}]}'),
        ("schema.json", b'{"$schema": "x", "$id": "y", "properties": {"last_updated": {"minimum": 1450155600}}}'),
        ("more.7z", b"7z\xbc\xaf\x27\x1c"),
    ]
    added = city.add(write("a.zip", zipped([("trips.csv", TRIPS), *strays])), **LONDON)
    assert city.table("trips").height == 2
    assert len(added.skipped) == len(strays)


def listed(folder):
    return bundle([file for path in files_under([folder]) for file in contents(path)])


def test_snapshots_are_bundled_in_bounded_pieces_and_other_files_are_not(tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "BUNDLE_FILES", 25)
    found = listed(save(tmp_path, dict(snapshots()) | {"trips.csv": TRIPS}))
    assert [len(getattr(file, "parts", ())) for file in found] == [0, 20, 20, 20]


def test_a_list_of_stations_that_changes_keeps_the_date_of_each_version(tmp_path):
    def information(time):
        station = {"station_id": "1", "lat": 48.8, "lon": 2.3, "capacity": 20 if time < 1_700_000_040 else 30}
        return json.dumps({"last_updated": time, "data": {"stations": [station]}})

    stamps = []
    for file in listed(save(tmp_path, {f"{t}.json": information(t) for t in range(1_700_000_000, 1_700_000_060)})):
        with open_table(file, len) as table:
            stamps.append(table.stamp // 1_000_000)
    assert stamps == [1_700_000_000, 1_700_000_040]


def test_an_id_past_64_bits_keeps_its_digits(write):
    with open_table(contents(write("a.json", json.dumps([{"id": 1}, {"id": 2**70}])))[0], len) as table:
        assert table.whole()["0"].to_list() == ["1", str(2**70)]


TRIP = {"id": {"$oid": "a"}, "at": {"$date": "2019-06-14"}, "from": [2.3, 48.8], "route": [{"x": 1, "y": 2}]}
FLAT = {"id.$oid": "a", "at.$date": "2019-06-14", "from.0": "2.3", "from.1": "48.8", "route": None}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([TRIP] * 2),
        json.dumps({"version": 1, "links": [{"next": None}], "data": {"trips": [TRIP] * 2}}, indent=1),
        (json.dumps(TRIP) + "\r\n") * 2,
        json.dumps(TRIP, indent=1) * 2,
        json.dumps({"features": [{"properties": TRIP, "geometry": None}] * 2}),
        json.dumps({key: [value] * 2 for key, value in TRIP.items() if key in ("from", "route")}),
    ],
)
def test_nested_records_are_flattened_however_they_are_wrapped(write, text):
    with open_table(contents(write("a.json", text))[0], len) as table:
        rows = [dict(zip(table.header, row, strict=True)) for row in table.whole().drop("line").rows()]
    assert rows == [{key: value for key, value in FLAT.items() if key.split(".")[0] + '"' in text}] * 2


def test_a_week_of_gzipped_polls_of_a_quiet_system_is_within_the_limit(write):
    poll = json.dumps(feed(history(stations=80, polls=1))).encode() + b"\n"
    path = write("week.jsonl.gz", gzip.compress(poll * 1_440) * 7)
    (file,) = contents(path)
    with file.open() as stream:
        assert drain(stream) > max(100 << 20, 100 * path.stat().st_size)
