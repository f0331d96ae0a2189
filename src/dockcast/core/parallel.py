"""The one seam through which independent work is spread over threads or machines."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import polars as pl

from dockcast.core.errors import DockcastError
from dockcast.core.progress import track

T = TypeVar("T")
R = TypeVar("R")


def run_all(work: Callable[[T], R], items: Sequence[T], executor: Executor | None, task: str) -> list[R]:
    """Apply `work` to every item and return the results in order. Without an executor, one after another."""
    if executor is None:
        return list(track(map(work, items), len(items), task))
    futures = [executor.submit(work, item) for item in items]
    try:
        return list(track((future.result() for future in futures), len(items), task))
    except Exception as error:
        if type(error).__module__.startswith("distributed"):
            raise DockcastError(f"The cluster could not finish ({task}): {error}") from error
        raise
    finally:
        for future in futures:
            future.cancel()


def cores() -> int:
    """The cores worth using. Polars counts only those that a container or a job scheduler allows."""
    return min(pl.thread_pool_size(), 8)


def threads() -> ThreadPoolExecutor:
    """For work that releases the interpreter lock. Capped, because each thread holds a file in memory."""
    return ThreadPoolExecutor(min(cores() + 1, 4))


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """An executor on the Dask scheduler at `address`. Work that a dying worker held is run again elsewhere."""
    try:
        from distributed import Client
    except ImportError as error:
        raise DockcastError("--cluster needs Dask: install dockcast with its `cluster` extra.") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DockcastError(f"No Dask scheduler answers at {address!r}. Start one, or drop --cluster.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError as error:
            raise DockcastError(f"The scheduler at {address} has no worker: run `dask worker {address}`.") from error
        yield client.get_executor(pure=False)
