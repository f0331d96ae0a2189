"""Warnings as data, so that a program can act on them and a person can read them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """Something that whoever uses a result should know.

    Attributes:
        code: A stable name for the kind of warning, such as `stale-status`.
        message: One or two sentences for a person. They call stations by their names.
        stations: The ids of all the stations concerned, if it concerns some.
    """

    code: str
    message: str
    stations: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.message
