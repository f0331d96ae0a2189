"""Finding and downloading a system's trip files."""

import re
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from dockcast.core.errors import DockcastError
from dockcast.core.progress import log, track
from dockcast.fetch.web import Downloads, NotFoundError

Month = tuple[int, int]
MONTHS = ["jan", "fe", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]  # TfL once wrote 16Fe16
MAX_PAGES = 1_000


def months_of(key: str) -> tuple[Month, Month] | None:
    """The first and last month that a file's name says that it covers.

    >>> months_of("usage-stats/246JourneyDataExtract30Dec2020-05Jan2021.csv")
    ((2020, 12), (2021, 1))
    >>> months_of("Divvy_Trips_2017_Q3Q4.zip")
    ((2017, 7), (2017, 12))
    """
    name = PurePosixPath(key).name.lower()
    if days := re.findall(rf"\d ?({'|'.join(MONTHS)})[a-z]* ?((?:20)?\d\d)(?!\d)", name):
        first, *_, last = [(2000 + int(year) % 100, MONTHS.index(month) + 1) for month, year in days] * 2
        return first, last
    if month := re.search(r"(?<!\d)(20\d\d)(0[1-9]|1[0-2])(?!\d)", name):
        return (int(month[1]), int(month[2])), (int(month[1]), int(month[2]))
    if year := re.search(r"(?<!\d)20\d\d(?!\d)", name):
        quarters = [int(quarter) for quarter in re.findall(r"q([1-4])", name)] or [1, 4]
        return (int(year[0]), 3 * min(quarters) - 2), (int(year[0]), 3 * max(quarters))
    return None


def trip_files(web: Downloads, name: str, system: Mapping[str, Any], first: Month, last: Month) -> list[Path]:
    if "monthly" in system:
        return list(_monthly(web, name, system["monthly"], first, last))
    wanted = [
        (key, size)
        for key, size in _listing(web, name, system["bucket"], system.get("prefix", ""))
        if key.lower().endswith((".zip", ".csv", ".xlsx", ".gz"))
        and (covers := months_of(key))
        and covers[0] <= last
        and covers[1] >= first
    ]
    files = []
    for key, size in track(wanted, len(wanted), "Downloading trips"):
        path = web.path(name, PurePosixPath(key).name)
        files.append(
            web.get(
                system.get("files_at", system["bucket"]) + quote(key),
                path,
                reuse=path.is_file() and path.stat().st_size == size,
            )
        )
    return files


def _listing(web: Downloads, name: str, bucket: str, prefix: str) -> Iterator[tuple[str, int]]:
    """S3's ListObjectsV2, which gives 1,000 keys a page."""
    query = {"list-type": "2", "prefix": prefix}
    for _ in range(MAX_PAGES):
        try:
            page = ElementTree.fromstring(web.get(bucket, web.path(name, "listing.xml"), query).read_bytes())
        except ElementTree.ParseError as error:
            raise DockcastError(
                f"{bucket} did not answer with a bucket listing. Download the files yourself, and `add` them."
            ) from error
        for entry in page.iterfind("{*}Contents"):
            yield entry.findtext("{*}Key", ""), int(entry.findtext("{*}Size", "0"))
        if not (token := page.findtext("{*}NextContinuationToken")):
            return
        query["continuation-token"] = token
    raise DockcastError(f"The listing of {bucket} runs past the limit of {MAX_PAGES:,} pages.")


def _monthly(web: Downloads, name: str, address: str, first: Month, last: Month) -> Iterator[Path]:
    months = [
        (year, month)
        for year in range(first[0], last[0] + 1)
        for month in range(1, 13)
        if first <= (year, month) <= last
    ]
    for year, month in track(months, len(months), "Downloading trips"):
        path = web.path(name, f"{name}-{year}-{month:02}.csv")
        # A month's file grows until the month is over.
        is_whole = path.is_file() and date.fromtimestamp(path.stat().st_mtime) > date(
            year + month // 12, month % 12 + 1, 1
        )
        try:
            yield web.get(address.format(year=year, month=month), path, reuse=is_whole)
        except NotFoundError:
            log.warning("%s has published nothing for %d-%02d.", name, year, month)
