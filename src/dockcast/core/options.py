"""How a message names an option, so that it suits both Python and the command line.

The library writes a parameter as `start=`, or with a value as `timezone=Europe/London`, in backticks.
The command line shows the same message with its own flags.
"""

import re
from collections.abc import Mapping

MENTION = re.compile(r"`(\w+)=([^`]*)`")


def with_flags(message: str, flags: Mapping[str, str]) -> str:
    """Put each parameter that `message` mentions as its flag.

    >>> with_flags("Give a later `start=`, or `days=7`.", {"start": "--from", "days": "--days"})
    'Give a later --from, or --days 7.'
    """
    return MENTION.sub(
        lambda found: f"{flags[found[1]]} {found[2]}".strip() if found[1] in flags else found[0], message
    )
