"""What both reproductions share: their result, and saving a figure."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from dockcast.core.atomic import replacing
from dockcast.core.summary import Block, Summary


@dataclass(repr=False)
class Reproduction(Summary):
    table: pl.DataFrame
    shown: list[Block]
    folder: Path

    def blocks(self) -> list[Block]:
        return [
            *self.shown,
            f"Figures in {self.folder}: {', '.join(sorted(path.name for path in self.folder.glob('*.png')))}.",
        ]


@contextmanager
def figure(path: Path, title: str, columns: int = 1, size: tuple[float, float] = (7, 5)) -> Iterator[Any]:
    """Yield the axes to draw on, and then save them."""
    drawing = Figure(size, layout="constrained")
    drawing.suptitle(title, parse_math=False)
    yield drawing.subplots(1, columns)
    with replacing(path) as scratch:
        drawing.savefig(scratch, format="png", dpi=130)
