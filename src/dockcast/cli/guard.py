"""A command never writes over what it reads, over a city's own files, or twice to one file."""

from collections.abc import Callable, Iterable
from functools import wraps
from inspect import unwrap
from pathlib import Path
from typing import Any, get_args, get_type_hints

from dockcast.cli.common import FLAGS, WRITTEN, flags_of
from dockcast.core.atomic import require_outside_cities
from dockcast.core.errors import DockcastError


def guarded(command: Any) -> Callable[..., Any]:
    """A command's callback, which first checks its paths. Outputs are the options whose metavar is `WRITTEN`."""
    run = command.callback
    written = [parameter.name for parameter in command.params if parameter.metavar == WRITTEN]
    read = [name for name, hint in get_type_hints(unwrap(run)).items() if _holds_paths(hint)]

    @wraps(run)
    def checked(**values: Any) -> Any:
        outputs = [path for path in _paths(values[name] for name in written) if str(path) != "-"]
        check_outputs(outputs, _paths(values[name] for name in read if name not in written))
        FLAGS.update(flags_of(command))
        return run(**values)

    return checked


def _holds_paths(hint: Any) -> bool:
    return hint is Path or any(map(_holds_paths, get_args(hint)))


def _paths(values: Iterable[Any]) -> list[Path]:
    groups = (value if isinstance(value, list | tuple) else [value] for value in values)
    return [Path(path) for group in groups for path in group if path is not None]


def check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    """Refuse, before any work, an output that would destroy something."""
    for position, output in enumerate(outputs):
        require_outside_cities(output)
        if any(output.resolve() == other.resolve() for other in outputs[:position]):
            raise DockcastError(f"Two results would be written to {output}. Give each a file of its own.")
        if output.exists() and any(_is_read_from(output, path) for path in inputs):
            raise DockcastError(f"Cannot write {output}: this command reads it. Name another file for the result.")


def _is_read_from(file: Path, path: Path) -> bool:
    if path.is_dir():  # users may keep results beside a city's own files
        return not (path / "city.json").exists() and file.resolve().is_relative_to(path.resolve())
    return path.exists() and file.samefile(path)
