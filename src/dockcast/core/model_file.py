"""Model files: a zip of `manifest.json` and the arrays, texts, tables and estimators that it names.

A model is saved as a *state*: nested dicts and lists of plain data. No class of dockcast is named, so classes can
move, and nothing is pickled, so opening a file runs no code.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from importlib.metadata import version
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

from dockcast.core import model_file_1
from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError
from dockcast.core.estimators import UntrustedError, dump_estimator, is_estimator, load_estimator
from dockcast.core.model_file_1 import MAX_BYTES

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
MEMBER = "$member"  # the key of a value that is kept in a file of its own
LONG_TEXT = 2_000  # characters; longer texts, such as LightGBM's trees, would drown the manifest
BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError, OSError)
T = TypeVar("T")


@dataclass(frozen=True)
class ModelFile:
    """What a model file holds.

    Attributes:
        format: The version of the format.
        state: What was saved, with tuples as lists and dataclasses as dicts. In format 1, the manifest.
        payload: In format 1, the model itself; see `core.model_file_1`.
    """

    format: int
    state: dict[str, Any]
    payload: bytes = b""


def write_model_file(path: str | Path, subject: str, state: Mapping[str, Any], libraries: Sequence[str] = ()) -> None:
    """Save a model's state, replacing the file whole or not at all.

    Args:
        path: The file to write.
        subject: What the model is of: `demand`, `days` or `forecast`.
        state: Everything that the model's answers depend on. Values may be JSON's, NumPy arrays and scalars, Polars
            frames, scikit-learn estimators, and dataclasses, lists, tuples and dicts with text keys of these.
        libraries: Packages whose own formats the state holds as text, such as `lightgbm`. Their versions are recorded,
            so that a failure to open the file can be explained. Those of estimators are recorded anyway.
    """
    members: dict[str, bytes] = {}
    described = _encode(state, "state", members)
    if any(name.endswith(".skops") for name in members):
        libraries = [*libraries, "scikit-learn", "skops"]
    manifest = {
        "format": FORMAT_VERSION,
        "subject": subject,
        "libraries": {name: version(name) for name in libraries},
        "state": described,
    }
    _write_zip(path, {MANIFEST: json.dumps(manifest).encode()} | members)


@contextmanager
def open_model_file(path: str | Path, subject: str) -> Iterator[ModelFile]:
    """Read a model file. Rebuild the model inside the block, so that a failure there is explained too.

    Args:
        path: A file of any format up to `FORMAT_VERSION`.
        subject: What the model must be of.

    Raises:
        DockcastError: The file is missing, damaged, newer, of another subject, or needs another version of a library.
    """
    manifest, members = _read_zip(path, subject)
    libraries = {}
    try:
        if manifest["format"] == 1:
            libraries = model_file_1.libraries(members["payload"])
            yield ModelFile(1, manifest, members["payload"])
        else:
            libraries = dict(manifest["libraries"])
            yield ModelFile(manifest["format"], _decode(manifest["state"], members))
    except DockcastError:
        raise
    except UntrustedError as error:
        raise _other_versions(path, libraries) or DockcastError(
            f"{path} holds objects that dockcast does not write, so it was not opened."
        ) from error
    except Exception as error:  # libraries fail on foreign data in many ways
        raise _other_versions(path, libraries) or damaged(path) from error


def restore(kind: type[T], state: Any) -> T:
    """Rebuild a value from its saved state, by its type's annotations.

    Every field of a dataclass must be in the state. Today's defaults never fill in, as they could change the answers.

    >>> @dataclass
    ... class Span:
    ...     hours: tuple[int, int] = (0, 24)
    >>> restore(list[Span], [{"hours": [7, 20]}])
    [Span(hours=(7, 20))]
    """
    return cast(T, _restore(kind, state))


def _restore(kind: Any, state: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if state is None:
        return None
    if origin is UnionType:
        choices = [choice for choice in arguments if choice is not NoneType]
        return _restore(choices[0], state) if len(choices) == 1 else state
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind)
        return kind(**{f.name: _restore(hints[f.name], state[f.name]) for f in fields(kind) if f.init})
    if origin is dict:
        return {key: _restore(arguments[1], value) for key, value in state.items()}
    if origin is list or (origin is tuple and arguments[-1] is ...):
        return origin(_restore(arguments[0], item) for item in state)
    if origin is tuple:
        return tuple(_restore(argument, item) for argument, item in zip(arguments, state, strict=True))
    return state


def _encode(value: Any, name: str, members: dict[str, bytes]) -> Any:
    """The value as JSON. What JSON cannot hold is added to `members`, named after its place in the state."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        if MEMBER in value or not all(isinstance(key, str) for key in value):
            raise TypeError(f"The keys of {name} must be texts other than {MEMBER}.")
        return {key: _encode(item, key if key.isidentifier() else name, members) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode(item, name, members) for item in value]
    if is_dataclass(value):
        return _encode({f.name: getattr(value, f.name) for f in fields(value) if f.init}, name, members)
    buffer = io.BytesIO()
    if isinstance(value, np.ndarray):
        suffix = "npy"
        np.save(buffer, value, allow_pickle=False)
    elif isinstance(value, pl.DataFrame):
        suffix = "parquet"
        value.write_parquet(buffer)
    elif isinstance(value, str) and len(value) > LONG_TEXT:
        suffix = "txt"
        buffer.write(value.encode())
    elif is_estimator(value):
        suffix = "skops"
        buffer.write(dump_estimator(value))
    else:
        return value
    member = f"{len(members)}-{name}.{suffix}"
    members[member] = buffer.getvalue()
    return {MEMBER: member}


def _decode(value: Any, members: Mapping[str, bytes]) -> Any:
    if isinstance(value, list):
        return [_decode(item, members) for item in value]
    if not isinstance(value, dict):
        return value
    if MEMBER not in value:
        return {key: _decode(item, members) for key, item in value.items()}
    data = members[value[MEMBER]]
    match Path(value[MEMBER]).suffix:
        case ".npy":
            return np.load(io.BytesIO(data), allow_pickle=False)
        case ".parquet":
            return pl.read_parquet(data)
        case ".skops":
            return load_estimator(data)
    return data.decode()


def _write_zip(path: str | Path, members: Mapping[str, bytes]) -> None:
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)  # no date: one model, one file


def _read_zip(path: str | Path, subject: str) -> tuple[dict[str, Any], dict[str, bytes]]:
    if not Path(path).is_file():
        raise DockcastError(f"There is no model file at {path}. Fit a {subject} model and save it there first.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise DockcastError(f"{path} unpacks to more than {MAX_BYTES >> 30} GB, the limit for a model file.")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT_VERSION:
                raise DockcastError(
                    f"{path} has format {manifest['format']}, and this dockcast reads up to {FORMAT_VERSION}. "
                    "Upgrade dockcast."
                )
            if (holds := manifest["subject"]) != subject:
                raise DockcastError(
                    f"{path} is a {holds} model, not a {subject} model. Use it with `dockcast {holds}`."
                )
            return manifest, {name: archive.read(name) for name in archive.namelist()}
    except DockcastError:
        raise
    except BROKEN_ZIP as error:
        raise damaged(path) from error


def _other_versions(path: str | Path, libraries: Mapping[str, str]) -> DockcastError | None:
    """The likely cause, when a file whose checksums hold cannot be understood."""
    changed = {name: saved for name, saved in libraries.items() if version(name) != saved}
    if not changed:
        return None
    then = " and ".join(f"{name} {saved}" for name, saved in changed.items())
    now = " and ".join(f"{name} {version(name)}" for name in changed)
    return DockcastError(
        f"{path} was saved with {then}, and cannot be opened with {now}. Install {then}, or fit the model again."
    )


def damaged(path: str | Path) -> DockcastError:
    """The error for a file that cannot be understood."""
    return DockcastError(f"{path} is damaged, or is not a dockcast model. Fit the model again.")
