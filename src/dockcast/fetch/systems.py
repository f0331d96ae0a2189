"""The systems that can be fetched by name."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from dockcast.core.errors import DockcastError, require_choice


def known_systems(extra: str | Path | None = None) -> dict[str, Any]:
    """`systems.toml`, with the user's own file of the same form laid over it."""
    known = tomllib.loads(files("dockcast.fetch").joinpath("systems.toml").read_text("utf-8"))
    try:
        own = tomllib.loads(Path(extra).read_text("utf-8")) if extra else {}
    except (OSError, ValueError) as error:
        raise DockcastError(f"Cannot read the systems in {extra}: {error}") from error
    return {table: entries | own.get(table, {}) for table, entries in known.items()}


def system_named(system: str, known: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    name = require_choice(re.sub("[ _]", "-", system.lower()), known["systems"], "system")
    return name, known["systems"][name]
