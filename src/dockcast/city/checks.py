"""Looking over a city's files as an analyst would, for what no single row shows."""

from collections import defaultdict

import numpy as np
import polars as pl

from dockcast.city.catalog import Source
from dockcast.city.snapshot import Snapshot
from dockcast.city.weather_checks import weather_notices
from dockcast.core.clock import DAY, HOUR, moment_at, zoned
from dockcast.core.errors import some
from dockcast.core.notices import Notice

ENOUGH_TRIPS = 100  # with fewer, one night out can be a file's busiest time
NIGHT = slice(1, 5)  # 01:00 to 05:00, when the real systems that we have make under 5% of their trips
BUSY_NIGHT = 0.06  # a share of trips
LATEST_LULL = 3  # hours by which the day's quietest four may miss the night, after a Saturday
SHIFTS = range(-11, 13)  # hours
SAME_DAY_SHAPE = 0.9  # a correlation between two files' trips by the hour
CLEARLY_BETTER = 0.2  # in that correlation; the seasons alone move it by less
FEWEST_HOURS_SHIFTED = 2
FEWEST_HOURS_IN_ONE_DAY = 4  # a weekend's day runs up to three hours later than a weekday
SHARED_STATIONS = 0.2  # of a file's stations, the least that other files have too if they are of one system


def check_city(city: Snapshot) -> list[Notice]:
    """What looks wrong in the city's files, taken together.

    Args:
        city: A city. Only its small tables are read.

    Returns:
        Notices with the codes `night-rush`, `rush-jumps` and `strange-stations`, and those about weather.
    """
    profiles = _daily_profiles(city)
    nocturnal = _night_rush(city, profiles)
    return [*(nocturnal or _jumping_rush(city, profiles)), *_strange_stations(city), *weather_notices(city)]


def _daily_profiles(city: Snapshot) -> list[tuple[Source, np.ndarray]]:
    """Each file's trips by the city's hour of the day."""
    quarters = city.busy_quarters()
    quarters = quarters.with_columns(hour=zoned(quarters["time"], city.timezone).dt.hour())
    parts = quarters.partition_by("source", as_dict=True)
    return [
        (source, np.bincount(part["hour"], part["trips"], 24))
        for source in city.catalog.of_kind("trips")
        if (part := parts.get((source.id,))) is not None
    ]


def _night_share(trips: np.ndarray, later: int = 0) -> float:
    """The share of trips at night, if all were some hours `later`."""
    return float(np.roll(trips, later)[NIGHT].sum() / trips.sum())


def _night_rush(city: Snapshot, profiles: list[tuple[Source, np.ndarray]]) -> list[Notice]:
    """Files that are read alike are judged together, since one of them may hold only a night."""
    alike = defaultdict(list)
    for source, trips in profiles:
        alike[source.layout, source.clock].append((source, trips))
    notices = []
    for files in alike.values():
        source, trips = files[0][0], np.sum([trips for _, trips in files], axis=0)
        night = _night_share(trips)
        lull = min(SHIFTS, key=lambda later: (_night_share(trips, later), abs(later)))
        has_a_quiet_time = abs(lull) >= LATEST_LULL and _night_share(trips, lull) < night / 3
        if trips.sum() >= ENOUGH_TRIPS and night > BUSY_NIGHT and has_a_quiet_time:
            names = some((source.name for source, _ in files), limit=2)
            message = (
                f"{names}: the busy hours fall at night, with {night:.0%} of trips between 01:00 and 05:00. "
                f"If the times are on another clock, add again with `clock={_likely_clock(city, source, trips)}`."
            )
            notices.append(Notice("night-rush", message))
    return notices


def _likely_clock(city: Snapshot, source: Source, trips: np.ndarray) -> str:
    """The commonest slips are local times labelled UTC, and UTC without a label."""
    offset = moment_at(source.first, city.timezone).utcoffset()
    ahead = round(offset.total_seconds() * 1e6 / HOUR) if offset else 0
    later, clock = (-ahead, city.timezone) if source.clock == "utc" else (ahead, "UTC")
    return clock if _night_share(trips, later) < BUSY_NIGHT else "ZONE"


def _jumping_rush(city: Snapshot, profiles: list[tuple[Source, np.ndarray]]) -> list[Notice]:
    """Files whose day has the shape of the others', but hours earlier or later."""
    shapes = [
        (source, np.sqrt(trips / trips.sum()))  # the root lets the quiet night count as much as the peaks
        for source, trips in profiles
        if trips.sum() >= ENOUGH_TRIPS and source.last - source.first >= 0.75 * DAY and trips.std()
    ]
    if len(shapes) < 2:
        return []
    typical = np.median([shape for _, shape in shapes], axis=0)
    # The usual day is a real file's. Of two that disagree, it is the one with the quieter night.
    usual = min(
        (shape for _, shape in shapes), key=lambda shape: (np.abs(shape - typical).sum().round(6), shape[NIGHT].sum())
    )
    by_day = city.table("quarters").group_by("source", pl.col("time") // DAY).agg(pl.sum("trips"))
    brief = set(by_day.filter(pl.max("trips").over("source") * 4 > pl.sum("trips").over("source"))["source"])
    moved = [np.roll(usual, hours) for hours in SHIFTS]
    shifted = defaultdict(list)
    for source, shape in shapes:
        likeness = dict(zip(SHIFTS, np.corrcoef(shape, moved)[0, 1:], strict=True))
        hours = max(likeness, key=likeness.__getitem__)
        fewest = FEWEST_HOURS_IN_ONE_DAY if source.id in brief else FEWEST_HOURS_SHIFTED
        if abs(hours) >= fewest and likeness[hours] >= max(SAME_DAY_SHAPE, likeness[0] + CLEARLY_BETTER):
            shifted[hours].append(source.name)
    return [
        Notice(
            "rush-jumps",
            f"{some(names, limit=2)}: the rush hour is {abs(hours)} hours {'later' if hours > 0 else 'earlier'} "
            "than in the other files. If some are on another clock, add them again with `clock=ZONE`.",
        )
        for hours, names in sorted(shifted.items())
    ]


def _strange_stations(city: Snapshot) -> list[Notice]:
    """Files whose stations no other file knows: garbled names, other ids, or another city."""
    sources = {source.id: source for source in city.catalog.of_kind("trips", "counts", "stations")}
    by_source = city.table("places").filter(pl.col("source").is_in(list(sources))).group_by("source")
    held = by_source.agg(pl.col("station").unique(), pl.sum("uses")).sort("uses", "source", descending=True)
    apart = {key: set(stations) for key, stations, _ in held.rows() if len(stations) >= 3}
    sound = [key for key in apart if "garbled-names" not in str(sources[key].notices)] or list(apart)
    known = apart.pop(sound[0]) if apart else set()
    while joining := [
        key for key, own in apart.items() if len(own & known) >= SHARED_STATIONS * min(len(own), len(known))
    ]:
        known = known.union(*(apart.pop(key) for key in joining))
    if not apart:
        return []
    strangers = sorted(set().union(*apart.values()) - known)
    names = city.stations.filter(pl.col("station").is_in(strangers))["name"]
    message = (
        f"{some((sources[key].name for key in apart), limit=2)}: its stations, such as {some(names, limit=2)}, are not "
        "those of the other files, and count apart. If its names are garbled, add it again with `encoding=`. "
        "If they are the same stations, correct the table of matches."
    )
    return [Notice("strange-stations", message, tuple(strangers))]
