"""Finding and downloading a system's trip files."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from dockcast.core.errors import DockcastError
from dockcast.core.progress import log, track
from dockcast.fetch.web import Downloads, NotFoundError, TransientError

Month = tuple[int, int]
MONTHS = ["jan", "fe", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]  # TfL once wrote 16Fe16
MAX_PAGES = 1_000
LARGE_BYTES = 20 << 20
ERROR_PAGE = re.compile(
    rb'\s*(<!doctype html|<html|(<\?xml[^>]*>\s*)?<error|\{\s*"(error|message)|[^,;\t\n]*error[^,;\t\n]*\s*$)',
    re.IGNORECASE,
)


def months_of(key: str) -> tuple[Month, Month] | None:
    """The first and last month that a file's name says that it covers.

    >>> months_of("usage-stats/246JourneyDataExtract30Dec2020-05Jan2021.csv")
    ((2020, 12), (2021, 1))
    >>> months_of("Divvy_Trips_2017_Q3Q4.zip")
    ((2017, 7), (2017, 12))
    >>> months_of("Hubway_Stations_2011_2016.csv")
    ((2011, 1), (2016, 12))
    """
    name = PurePosixPath(key).name.lower()
    if days := re.findall(rf"\d ?({'|'.join(MONTHS)})[a-z]* ?((?:20)?\d\d)(?!\d)", name):
        first, *_, last = [(2000 + int(year) % 100, MONTHS.index(month) + 1) for month, year in days] * 2
        return first, last
    if month := re.search(r"(?<!\d)(20\d\d)-?(0[1-9]|1[0-2])(?!\d)", name):
        return (int(month[1]), int(month[2])), (int(month[1]), int(month[2]))
    if years := [int(year) for year in re.findall(r"(?<!\d)20\d\d(?!\d)", name)]:
        quarters = [int(quarter) for quarter in re.findall(r"q([1-4])", name)] or [1, 4]
        return (min(years), 3 * min(quarters) - 2), (max(years), 3 * max(quarters))
    return None


def month_of(text: str | None, parameter: str) -> Month:
    if found := re.fullmatch(r"(20\d\d)-(0?[1-9]|1[0-2])(-\d\d)?", text or ""):
        return int(found[1]), int(found[2])
    raise DockcastError(f"`{parameter}=` is {text or 'missing'}. Give a month, such as `{parameter}=2022-06`.")


def days_of(files: Sequence[Path], first: Month, last: Month) -> tuple[date, date]:
    """The first and last day of the months asked for, and of any others that came in the same files."""
    spans = [span for file in files if not _lists_stations(file.name) and (span := months_of(file.name))]
    months = [first, last, *(month for span in spans for month in span)]
    return date(*min(months), 1), _day_after(max(months)) - timedelta(1)


def is_renumbered(system: Mapping[str, Any], month: Month) -> bool:
    """Whether the stations' ids of that month now belong to other stations."""
    return bool(_era(system, month).get("renumbered"))


def trip_files(web: Downloads, name: str, system: Mapping[str, Any], first: Month, last: Month) -> list[Path]:
    """The files that overlap the months, with any tables of stations for those years; none if there are no trips."""
    if is_renumbered(system, first) and not is_renumbered(system, last):
        until = system["earlier"]["until"]
        raise DockcastError(
            f"{name} numbered its stations anew after {until}, so one id would stand for two stations. "
            f"Fetch the months up to `end={until}` into one city, and the later ones into another."
        )
    if "monthly" in system:
        return list(_monthly(web, name, system, first, last))
    wanted = [
        (key, size)
        for key, size in _listing(web, system["bucket"], system.get("prefix", ""))
        if key.lower().endswith((".zip", ".csv", ".xlsx", ".gz"))
        and (covers := months_of(key))
        and covers[0] <= last
        and covers[1] >= first
    ]
    if all(_lists_stations(key) for key, _ in wanted):
        return []
    files = []
    for key, size in track(wanted, len(wanted), "Downloading trips"):
        path = web.path(name, PurePosixPath(key).name)
        is_whole = path.is_file() and path.stat().st_size == size
        if size > LARGE_BYTES and not is_whole:
            log.info("Downloading %s (%d MB)", path.name, size >> 20)
        files.append(web.file(system.get("files_at", system["bucket"]) + quote(key), path, check_table, reuse=is_whole))
    return files


def check_table(path: Path) -> None:
    """Raise if a download is an error page, or an archive cut short, though its status was that of a success."""
    with path.open("rb") as file:
        start = file.read(4_096)
    if not start.strip() or ERROR_PAGE.match(start):
        raise TransientError("it sent an error page, or nothing, in place of the file")
    if start.startswith(b"PK\x03\x04") and not zipfile.is_zipfile(path):
        raise TransientError("its archive is cut short")


def _lists_stations(key: str) -> bool:
    return "station" in key.lower() and "trip" not in key.lower()


def _day_after(month: Month) -> date:
    return date(month[0] + month[1] // 12, month[1] % 12 + 1, 1)


def _era(system: Mapping[str, Any], month: Month) -> Mapping[str, Any]:
    earlier = system.get("earlier")
    return earlier if earlier and month <= month_of(earlier.get("until"), "until") else system


def _listing(web: Downloads, bucket: str, prefix: str) -> Iterator[tuple[str, int]]:
    """S3's ListObjectsV2, which gives 1,000 keys a page."""
    query = {"list-type": "2", "prefix": prefix}
    for _ in range(MAX_PAGES):
        page = web.document(bucket, _page, query)
        for entry in page.iterfind("{*}Contents"):
            yield entry.findtext("{*}Key", ""), int(entry.findtext("{*}Size") or 0)
        if not (token := page.findtext("{*}NextContinuationToken")):
            return
        query["continuation-token"] = token
    raise DockcastError(f"The listing of {bucket} runs past the limit of {MAX_PAGES:,} pages.")


def _page(body: bytes) -> ElementTree.Element:
    with suppress(ElementTree.ParseError):
        if (page := ElementTree.fromstring(body)).tag.endswith("ListBucketResult"):
            return page
    raise TransientError("it did not answer with a bucket listing")


def _monthly(web: Downloads, name: str, system: Mapping[str, Any], first: Month, last: Month) -> Iterator[Path]:
    years, last = range(first[0], last[0] + 1), min(last, (date.today().year, date.today().month))
    months = [(year, month) for year in years for month in range(1, 13) if first <= (year, month) <= last]
    for year, month in track(months, len(months), "Downloading trips"):
        address = _era(system, (year, month))["monthly"].format(year=year, month=month)
        path = web.path(name, f"{name}-{year}-{month:02}.csv" + (".zip" if address.endswith(".zip") else ""))
        # A month's file grows until the month is over.
        is_whole = path.is_file() and date.fromtimestamp(path.stat().st_mtime) > _day_after((year, month))
        try:
            yield web.file(address, path, check_table, reuse=is_whole)
        except NotFoundError:
            log.warning("%s has published nothing for %d-%02d.", name, year, month)
