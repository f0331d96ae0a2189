from numba.core.caching import CacheImpl

from dockcast.core.compiled import compiled


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    assert compiled(fastmath=True)(lambda number: number + 1)(2) == 3
