"""What a column's values are like, judged on a sample of rows. Nothing is computed until it is asked for."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from dockcast.read import cells
from dockcast.read.memo import memo
from dockcast.read.raw import SAMPLE_ROWS, RawTable
from dockcast.read.words import Meaning, meaning_of

JUDGED_CELLS = 25  # enough to tell a column's kind
_MISSING = {"NaN", *(spelling for word in cells.MISSING for spelling in (word, word.upper(), word.title()))}
_NUMBER = r"[-+−]?\d{1,3}\.\d+"
_DATE = (
    r"(\w{3,9},? )?(\d{1,4} ?[-/.年년] ?\d{1,2} ?[-/.月월] ?\d{1,4}[.日일]?"
    r"|\d{1,2}(st|nd|rd|th)?\.?[-/ ]?(?!days?\b)[^\W\d]{3,9}[.,]?[-/ ]?\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2}(st|nd|rd|th)?,? \d{4})"
)
_CLOCK = r"([^\W\d]{2} ?)?\d{1,2}[:.h]\d\d"
# The first that fits is a cell's kind.
_KINDS = {
    "clock": r"(1899-12-3\d )?([01]?\d|2[0-4])[:h][0-5]\d(:[0-5]\d([.,]\d+)?)?( ?[AaPp]\.? ?[Mm]\.?)?",
    "date": rf"{_DATE}({cells.MIDNIGHT}Z?)?",
    "time": rf"({_DATE}|\d{{8}})(T|,? +|,? at | - |[_:-]){_CLOCK}.{{0,60}}|\d\d?:\d\d(:\d\d)?,? {_DATE}"
    rf"|\d{{8}}[T ]\d{{6}}Z?|\w{{3}} \w{{3}} +\d+ {_CLOCK}.*\d{{4}}",
    "point": rf"([^\d-]*|.*coordinates[^\d-]*){_NUMBER}([,; ]+|\W+[a-z]+\W+?){_NUMBER}(, ?0(\.0)?)?[^\d]*",
    "number": r"[-+−–(]?(\d[\d.,'’\s]*|[.,]\d+)([Ee][-+]?\d+|[-)°])?",
    "duration": cells.DURATION,
}
_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))


def kind_of(cell: str) -> str:
    """`time`, `date`, `clock`, `duration`, `number`, `point` or `text`.

    >>> [kind_of(cell) for cell in ("5/20/24 1:05 PM", "2024-05-20", "08:15", "6m 47s", "1,5", "POINT (2.1 41.4)")]
    ['time', 'date', 'clock', 'duration', 'number', 'point']
    """
    found = _KIND.fullmatch(cell) if len(cell) < 200 else None
    return (found and found.lastgroup) or "text"


@dataclass(eq=False)
class Profile:
    """One column: what its header suggests, and what a sample of its cells shows."""

    position: int
    header: str
    cells: pl.Series
    is_thinned: bool = False  # the second half of the cells are not neighbours in the file

    def __repr__(self) -> str:
        return repr(self.header[:40])

    @memo
    def meaning(self) -> Meaning:
        return meaning_of(self.header)

    @memo
    def values(self) -> list[str | None]:
        """The cells as trimmed text, None where they are missing."""
        spelt = (self.cells if self.cells.dtype == pl.String else cells.text(self.cells)).to_list()
        return [None if (value := cell and cell.strip()) in _MISSING else value for cell in spelt]

    @memo
    def labels(self) -> np.ndarray:
        """A number for each cell's id or name, equal for `007`, `7` and `7.0`. It is 0 where there is none."""
        if self.kind == "number":
            hashes = [hash(value.lstrip("0").removesuffix(".0")) | 1 if value else 0 for value in self.values]
        else:
            hashes = [hash(value) | 1 if value else 0 for value in self.values]
        return np.array(hashes, np.int64).view(np.uint64)

    @memo
    def _tally(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct labels in order, and how often each occurs."""
        return np.unique(self.labels[self.labels != 0], return_counts=True)

    @property
    def distinct(self) -> int:
        return len(self._tally[0])

    @property
    def filled(self) -> int:
        return int(np.count_nonzero(self.labels))

    @property
    def is_unique(self) -> bool:
        """Whether it could be the table's key. A few repeated rows do not rule that out."""
        return self.distinct >= 0.9 * len(self.cells) > 0

    @memo
    def examples(self) -> list[str]:
        """A few values from all over the sample."""
        step = len(self.cells) // JUDGED_CELLS + 1
        if self.cells.dtype == pl.String:  # a full column needs no look at the rest
            spread = [(cell or "").strip() for cell in self.cells.to_list()[::step]]
            if _MISSING.isdisjoint(spread):
                return spread
        present = list(filter(None, self.values))
        return present[:: len(present) // JUDGED_CELLS + 1]

    @memo
    def kind(self) -> str:
        """The `kind_of` most of its cells, or `empty`."""
        if self.cells.dtype == pl.Duration:
            return "duration"
        kinds = Counter(map(kind_of, self.examples))
        if kinds["time"]:  # midnight looks like a date
            kinds["time"] += kinds.pop("date", 0)
        if kinds["duration"]:  # and a ride within a day like a time of day
            kinds["duration"] += kinds.pop("clock", 0)
        return max(kinds, key=lambda kind: (kinds[kind], kind != "text")) if self.examples else "empty"

    @memo
    def numbers(self) -> np.ndarray:
        """The cells as floats, NaN where they are not numbers."""
        return cells.numbers(self.cells).to_numpy() if self.kind == "number" else np.full(len(self.cells), np.nan)

    @memo
    def known_numbers(self) -> np.ndarray:
        return self.numbers[~np.isnan(self.numbers)]

    @memo
    def median(self) -> float:
        return float(np.median(self.known_numbers)) if len(self.known_numbers) else float("nan")

    @memo
    def is_whole(self) -> bool:
        return bool(len(self.known_numbers)) and not (self.known_numbers % 1).any()

    @memo
    def is_wordy(self) -> bool:
        """Whether it holds names, and not ids."""
        return self.kind == "text" and sum(map(cells.is_wordy, self.examples)) * 2 > len(self.examples)

    @memo
    def is_degrees(self) -> bool:
        """Whether it could be the latitudes, or the longitudes, of one system."""
        spots = self.known_numbers[self.known_numbers != 0]
        if self.is_whole or not len(spots):
            return False
        low, high = np.quantile(spots, [0.2, 0.8], method="nearest")
        return bool(high - low < 1.5 and max(abs(low), abs(high)) <= 180)

    @memo
    def coverage(self) -> float:
        """The chance that one more row would have a label already seen (the Good-Turing estimate)."""
        return 1 - int((self._tally[1] == 1).sum()) / max(self.filled, 1)

    @memo
    def _sizes(self) -> np.ndarray:
        """Its distinct numbers, or the lengths of its distinct labels, in order."""
        if self.kind == "number":
            return np.unique(self.known_numbers)
        return np.sort([len(value) for value in set(self.values) if value])

    def resemblance(self, other: "Profile") -> float:
        """From 0 to 1, how alike two columns' labels are in size: one less the Kolmogorov-Smirnov distance."""
        ours, theirs = self._sizes, other._sizes
        if self.is_wordy != other.is_wordy or not len(ours) or not len(theirs):
            return 0.0
        steps = np.concatenate([ours, theirs])
        below = [np.searchsorted(sizes, steps, side="right") / len(sizes) for sizes in (ours, theirs)]
        return 1 - float(np.abs(below[0] - below[1]).max())

    def differs_from(self, other: "Profile") -> float:
        """The share of rows in which two columns have different labels."""
        return float((self.labels != other.labels).mean())

    def share_that(self, test: Callable[[str], object]) -> float:
        """The share of its `examples` that pass a test, in lower case."""
        return sum(bool(test(value.lower())) for value in self.examples) / max(len(self.examples), 1)

    def share_in(self, other: "Profile") -> float:
        """The share of its filled cells whose label the other column has too."""
        (ours, counts), theirs = self._tally, other._tally[0]
        return int(counts[np.isin(ours, theirs, assume_unique=True)].sum()) / max(self.filled, 1)


def profile_columns(table: RawTable) -> list[Profile]:
    """A profile of each column, in order. The table can still be read afterwards."""
    sample = table.sample()
    is_thinned = sample.height > SAMPLE_ROWS // 2 and sample["line"][-1] - sample["line"][0] > 1.5 * SAMPLE_ROWS
    return [
        Profile(position, header, sample[str(position)], is_thinned) for position, header in enumerate(table.header)
    ]


def fixes(keys: np.ndarray, values: np.ndarray) -> float:
    """How far one column's labels fix another's, as an id fixes a name.

    Of the rows that repeat a key, this is the share with that key's usual value. It is 1 if no key is repeated.

    >>> fixes(np.array([1, 1, 2, 2]), np.array([5, 5, 6, 6])), fixes(np.array([1, 1, 2, 2]), np.array([5, 6, 5, 6]))
    (1.0, 0.0)
    """
    is_known = (keys != 0) & (values != 0)
    # The key in the high half, so that one sort brings each key's values together.
    pairs, counts = np.unique(keys[is_known] << 32 | values[is_known] % (1 << 32), return_counts=True)
    firsts = np.flatnonzero(np.diff(pairs >> 32, prepend=pairs[:1] >> 32 ^ 1))
    repeats = counts.sum() - len(firsts)
    return float((np.maximum.reduceat(counts, firsts).sum() - len(firsts)) / repeats) if repeats else 1.0
