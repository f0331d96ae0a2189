"""The status of a city of format 1, which kept a table for each file."""

import shutil
import tempfile
import weakref
from dataclasses import replace
from pathlib import Path

import polars as pl

from dockcast.city.catalog import Catalog, Folder, Source
from dockcast.city.status.change import StatusChange
from dockcast.city.status.history import StatusHistory
from dockcast.city.status.spool import Spool, StatusFile
from dockcast.city.status.spots import SPOTS
from dockcast.read.raw import REJECTS


def old_status_files(catalog: Catalog) -> list[Source]:
    """The status files that are still kept in the way of format 1, the oldest first."""
    return [source for source in reversed(catalog.of_kind("status")) if not source.is_log]


def read_again(folder: Folder, scratch: Folder, catalog: Catalog) -> list[StatusFile]:
    """Those files, as if they had just been read."""
    places, rejects = (
        folder.get(catalog.tables[name]).partition_by("source", as_dict=True) for name in ("places", "rejects")
    )
    files = []
    for source in map(replace, old_status_files(catalog)):
        spool = Spool(scratch, undated_at=0)
        for block in folder.get(source.table).iter_slices(1_000_000):
            spool.take(block)
        runs = spool.finish(source, rejects.get((source.id,), REJECTS.to_frame()))
        files.append(StatusFile(source, places.get((source.id,), pl.DataFrame(schema=SPOTS)), runs))
    return files


def temporary_history(folder: Folder, catalog: Catalog) -> StatusHistory:
    """The status as format 2 would keep it, in a folder that lasts as long as the result. The city is not touched."""
    scratch = Folder(Path(tempfile.mkdtemp(prefix="dockcast-")))
    change = StatusChange(scratch, Catalog(catalog.timezone), pl.DataFrame(schema=SPOTS))
    history = StatusHistory(scratch, change.catalog, change.spots)
    weakref.finalize(history, shutil.rmtree, scratch.path, ignore_errors=True)
    files = read_again(folder, scratch, catalog)
    lookups = change.enlist(files)
    places = pl.concat(
        file.places.select("station", place=spots[file.places["place"].to_numpy()])
        for file, spots in zip(files, lookups, strict=True)
    )
    numbers = folder.get(catalog.tables["stations"], ["station"]).with_row_index("number")
    change.assign(
        places.unique("place").join(numbers, "station").select("place", station=pl.col("number").cast(pl.Int32))
    )
    change.store()
    change.survey()
    history.spots = change.spots
    return history
