"""Who rode: a casual rider, a registered one, or the operator's own staff."""

import re
from collections.abc import Callable, Collection

import polars as pl

from dockcast.read import cells

RIDERS = pl.Enum(["casual", "registered"])
CASUAL = re.compile(
    r"casual|customer|walk|guest|visitor|single|day ?pass|24.?h|pay|non.?member|one.?(day|way)|o[ck]+asion|비회원"
    r"|^(0|false|no)$"
)
REGISTERED = re.compile(
    r"member|subscri|regist|ann?ual|month|pass|season|365|dependent|abon|mensu|회원|会员|^(1|true|yes)$"
)
# Words that show a column to be about riders, or about bikes, whatever its header.
PLAINLY = re.compile(r"member|subscriber|customer|casual|registered|\bpass\b|walk.?up")
BIKE_TYPE = re.compile(r"^(classic|electric|docked|standard|mechanical|e.?bike|pbsc_ebike)(.?bike)?$")
# The whole cell must say so: an "Employee Pass" is a customer's.
STAFF = re.compile(
    r"(maint[ea]n(ance|imiento)|manuten[cç][aã]o|wartung|serwis|staff|mechanic|technician|tech|rebalanc(e|er|ing)"
    r"|redistribution|relocation|operations?|operator|operador|admin(istrator)?)([ _-](trip|move|user|key|ride|rfid))?"
)
CAMPUS = re.compile(r"student|faculty")


def kind_of_rider(word: str) -> str | None:
    return "casual" if CASUAL.search(word) else "registered" if REGISTERED.search(word) else None


def is_staff(word: str) -> bool:
    return bool(STAFF.fullmatch(word))


def rider_kinds(spelt: pl.Series) -> pl.Series:
    return _mapped(spelt, lambda words: list(map(kind_of_rider, words)), RIDERS)


def staff_moves(spelt: pl.Series, *, flags: bool = False) -> pl.Series:
    """Where a column of riders' roles names the operator's staff. With `flags`, a yes does too."""

    def judge(words: Collection[str]) -> list[bool]:
        on_campus = any(map(CAMPUS.search, words))  # where staff are riders like the others
        return [
            (is_staff(word) and not (on_campus and word == "staff")) or (flags and word in cells.TRUE) for word in words
        ]

    return _mapped(spelt, judge, pl.Boolean())


def bike_types(spelt: pl.Series) -> pl.Series:
    """Lower-case words. A column of yes and no says whether the bike is electric."""
    by_flag = {"true": "electric", "false": "classic"}
    return _mapped(spelt, lambda words: [by_flag.get(word, word) or None for word in words], pl.String())


def _mapped(spelt: pl.Series, meaning: Callable[[list[str]], list], dtype: pl.DataType) -> pl.Series:
    """Each distinct value is judged once."""
    if not spelt.count():
        return cells.nulls(spelt.name, len(spelt), dtype)
    distinct = spelt.drop_nulls().unique()
    meanings = pl.Series(meaning(cells.words(distinct).fill_null("").to_list()), dtype=dtype)
    return spelt.replace_strict(distinct, meanings, default=None, return_dtype=dtype)
