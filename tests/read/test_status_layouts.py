import pytest
from status_layouts import WITH_STATE, WITHOUT_STATE, history, save, status_of

LAYOUTS = WITH_STATE | WITHOUT_STATE


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_history(layout, tmp_path):
    rows = history()
    expected = [(r.id, r.time, r.bikes, r.docks, r.open or layout not in WITH_STATE) for r in rows]
    read = status_of(save(tmp_path, LAYOUTS[layout](rows)))
    assert read.select("station", "time", "bikes", "docks", "renting").rows() == expected
