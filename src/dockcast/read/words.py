"""What the words of a header suggest, by the vocabulary in `words.toml`."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.resources import files

SHORTEST_STEM = 5  # letters; `end` inside `gender` means nothing
UNSPACED = "\u0590"  # scripts from Hebrew onwards join their words, or their articles
_NOT_ASCII_WORD = re.compile("[^a-z0-9]+")
_BREAKS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=\D)|(?<=\D)(?=\d)|[\s!-/:-@\[-`{-~]")
_TWO_PART_WORDS = re.compile(
    r"(?i)(check|drop|pick|travel|trip|ride|usage)(?:p?ed)?[\W_]*(out|in|off|up|time)(?![a-z])|(?<![a-z])(e)[\W_](bike)"
)
_BROADER = {"booking": "trip", "socket": "dock"}


@dataclass(frozen=True)
class Meaning:
    """What a header says.

    Attributes:
        words: The subjects of its known words, such as `station` and `id`. Those that give the side are left out.
        side: `start`, `end` or None.
        unknown: Its words that we do not know.
        shades: `booking` for a `trip`, or `socket` for a `dock`, where its word is that narrow.
    """

    words: frozenset[str]
    side: str | None
    unknown: tuple[str, ...]
    shades: frozenset[str]

    def says(self, *any_of: str) -> bool:
        return not self.words.isdisjoint(any_of)

    def only(self, *allowed: str) -> bool:
        """Whether it speaks of nothing else that we know."""
        return self.words <= set(allowed)


def squash(text: str) -> str:
    """Text without its case, accents, spaces or punctuation.

    >>> squash(" Estación_Retiro ")
    'estacionretiro'
    """
    if text.isascii():
        return _NOT_ASCII_WORD.sub("", text.lower())
    letters = "".join(letter for letter in unicodedata.normalize("NFKD", text.casefold()) if letter.isalnum())
    return unicodedata.normalize("NFC", letters)


def tokens(header: str) -> list[str]:
    """A header's words, squashed.

    >>> tokens("CheckOut_KioskID2")
    ['checkout', 'kiosk', 'id', '2']
    """
    joined = _TWO_PART_WORDS.sub(lambda found: f" {''.join(found.groups('')).lower()} ", header.replace("ı", "i"))
    return [word for word in map(squash, _BREAKS.split(joined)) if word]


@cache
def _vocabulary() -> tuple[dict[str, str], re.Pattern[str]]:
    """Each word's subject, and a pattern for those that are found inside others, the longest first."""
    lists = tomllib.loads(files("dockcast.read").joinpath("words.toml").read_text("utf-8"))
    subjects = {squash(word): subject for subject, words in reversed(lists.items()) for word in words.split()}
    stems = [word for word in subjects if len(word) >= SHORTEST_STEM or word >= UNSPACED]
    return subjects, re.compile(f"({'|'.join(sorted(stems, key=len, reverse=True))})")


def _known_words(text: str) -> list[str] | None:
    """The known words that make up all of `text`, if some do."""
    subjects, _ = _vocabulary()
    if text in subjects:
        return [text]
    if len(text) <= 3 * SHORTEST_STEM:
        for cut in range(len(text) - 2, 1, -1):
            if text[:cut] in subjects and (rest := _known_words(text[cut:])):
                return [text[:cut], *rest]
    return None


@lru_cache(maxsize=20_000)
def meaning_of(header: str) -> Meaning:
    """Read a header word by word.

    >>> meaning = meaning_of("idunplug_station")
    >>> meaning.side, sorted(meaning.words)
    ('start', ['id', 'station'])
    """
    subjects, stems = _vocabulary()
    found, unknown = set(), []
    for token in tokens(header[:200]):
        pieces = [piece for piece in stems.split(token) if piece and not piece.isdigit()]
        for piece in pieces:
            is_short = len(piece) <= 2 and piece < UNSPACED
            if len(pieces) > 1 and is_short and subjects.get(piece) in ("time", "date", "name"):
                continue  # an ending, as in `kapazit-at`
            if words := _known_words(piece):
                found |= {subjects[word] for word in words}
            elif len(pieces) == 1 or len(piece) > 3:  # less is only a stem's ending
                unknown.append(piece)
    if re.fullmatch(r"[XxYy]\W*\d+", header):  # as R and pandas number their columns
        found.clear()
    marks = found & {"start", "end", "rental"}
    is_a_thing = "halt" in found and ("id" in found or found - marks == {"halt"})
    if marks and is_a_thing and "lock" in header.lower().replace("unlock", ""):
        found = found - {"halt"} | {"socket"}  # `rent_lock_no`
    shades = frozenset(found & _BROADER.keys())
    found = {_BROADER.get(subject, subject) for subject in found}
    sides = found & {"start", "end"}
    if not sides:
        sides = {"end"} if "halt" in found else {"start"} if "rental" in found else set()
    if "rental" in found:
        found.add("trip")
    words_left = frozenset(found - {"start", "end", "halt", "rental", "filler"})
    return Meaning(words_left, sides.pop() if len(sides) == 1 else None, tuple(unknown), shades)
