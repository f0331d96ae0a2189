from datetime import UTC, datetime

import pytest
from status_layouts import readings_of


@pytest.mark.parametrize(
    ("name", "rows", "first_day"),
    [("boston/status", 1_200_876, "2020-11-01"), ("new-york/status.parquet", 1_810_340, "2024-03-12")],
)
def test_a_real_history_keeps_every_row_at_its_own_time(real, name, rows, first_day):
    results = readings_of(real / name)
    assert sum(result.reading.rows.height for result in results) == rows
    first = min(result.reading.rows["time"].min() for result in results)
    assert datetime.fromtimestamp(first / 1e6, UTC).date().isoformat() == first_day
