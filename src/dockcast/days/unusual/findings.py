"""One thing that was unusual about one day."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """What one of the tests found.

    Attributes:
        day: A position in the record.
        event: The kind of thing, such as `fewer trips`. Days of one kind share it, so a forecaster can pool them.
        surprise: In standard deviations, without a sign.
        reason: A clause for a person.
        zone: The zone concerned, if it is one.
        hours: From and to which clock hour, if the rest of the day was usual.
    """

    day: int
    event: str
    surprise: float
    reason: str
    zone: str | None = None
    hours: tuple[int, int] | None = None


def change_in_words(seen: float, expected: float, what: str) -> str:
    """Say how a count differs from its expectation.

    >>> [change_in_words(seen, 100, "trips") for seen in (0, 45, 420)]
    ['no trips', '55% fewer trips than expected', '4.2 times the expected trips']
    """
    ratio = seen / expected
    if not round(seen):
        return f"no {what}"
    if ratio >= 2:
        return f"{ratio:.1f} times the expected {what}"
    return f"{min(abs(ratio - 1), 0.99):.0%} {'more' if ratio > 1 else 'fewer'} {what} than expected"
