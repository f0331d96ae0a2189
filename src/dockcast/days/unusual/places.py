"""Did the day's trips move between zones?"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import astuple
from functools import partial

import numpy as np
import polars as pl

from dockcast.core.parallel import run_all
from dockcast.days.unusual.design import Design
from dockcast.days.unusual.findings import Finding, change_in_words
from dockcast.days.unusual.record import Record
from dockcast.days.unusual.regression import TINY, Expectation, expect
from dockcast.days.unusual.settings import UnusualSettings
from dockcast.graph.zones import UNPLACED, membership

KNOCK_ON = 0.5  # a zone with less than this share of the day's greatest surprise only felt that one's effects
CLOSED_BELOW = 0.1  # of its expected trips
STATIONS_NAMED = 2


def unusual_zones(record: Record, design: Design, zones: pl.Series, executor: Executor | None) -> Iterator[Finding]:
    """Zones whose share of a day's pickups and returns was far from what its calendar and weather explain.

    Args:
        record: The days.
        design: Their regressors.
        zones: The zone of each of the record's stations.
        executor: Where the zones' regressions run.
    """
    names = zones.filter(zones != UNPLACED).unique(maintain_order=True)
    members = membership(zones.replace_strict(names, range(len(names)), default=-1).to_numpy(), len(names))
    counts, presence = record.activity @ members, record.presence @ members
    exposure = presence * (counts.sum(axis=1) / np.maximum(presence.sum(axis=1), TINY))[:, None]
    work = partial(_expect_zone, design)
    by_zone = run_all(work, list(zip(counts.T, exposure.T, strict=True)), executor, "Zones")
    by_day = np.array([astuple(expected) for expected in by_zone]).T  # day, field, zone
    for day, fields in enumerate(by_day):
        for zone, surprise, mean in _odd_zones(counts[day], Expectation(*fields), design.settings):
            seen, is_member = counts[day, zone], (zones == names[zone]).to_numpy()
            difference = (record.activity[day] - record.presence[day] * mean / presence[day, zone]) * is_member
            landmarks = np.argsort(np.where(is_member, -difference * np.sign(seen - mean), np.inf))
            around = " and ".join(record.stations["name"].gather(landmarks[: min(STATIONS_NAMED, is_member.sum())]))
            change = "closed" if seen < CLOSED_BELOW * mean else "busy" if seen > mean else "quiet"
            reason = f"zone {names[zone]} (around {around}) had {change_in_words(seen, mean, 'trips')}"
            yield Finding(day, f"zone {names[zone]} {change}", surprise, reason, zone=names[zone])


def _expect_zone(design: Design, counts_and_exposure: tuple[np.ndarray, np.ndarray]) -> Expectation:
    return expect(*counts_and_exposure, design, design.settings.zone_knot_days)


def _odd_zones(counts: np.ndarray, expected: Expectation, settings: UnusualSettings) -> list[tuple[int, float, float]]:
    """One day's odd zones, each with its surprise and its expected count.

    When one zone shuts, every other's share rises. So the oddest is set aside, and the rest are judged afresh.
    """
    is_usual, found = expected.mean > 0, {}
    while is_usual.sum() > 1:
        surprise, ratio = np.abs(expected.surprise(counts)), counts / np.maximum(expected.mean, TINY)
        matters = is_usual & ((ratio >= settings.least_zone_ratio) | (ratio <= 1 / settings.least_zone_ratio))
        zone = int((surprise * matters).argmax())
        if not matters[zone] or surprise[zone] < settings.strict_threshold:
            break
        found[zone], is_usual[zone] = float(surprise[zone]), False
        expected = expected.scaled(max(counts[is_usual].sum(), 1) / expected.mean[is_usual].sum())
    least = KNOCK_ON * max(found.values(), default=0)
    return [(zone, surprise, expected.mean[zone]) for zone, surprise in found.items() if surprise >= least]
