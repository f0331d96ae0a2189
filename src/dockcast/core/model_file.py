"""The envelope of a model file: a zip of a versioned manifest and one payload, with no pickle in either."""

import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from dockcast.core.atomic import replacing
from dockcast.core.errors import DockcastError

FORMAT_VERSION = 1
MAX_BYTES = 4 << 30
SCIKIT_LEARN_PARTS = [
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
]
T = TypeVar("T")


def write_model(path: str | Path, subject: str, manifest: dict[str, Any], payload: bytes) -> None:
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        description = json.dumps({"format": FORMAT_VERSION, "subject": subject} | manifest)
        for name, data in (("manifest.json", description.encode()), ("payload", payload)):
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)


def read_model(path: str | Path, subject: str) -> tuple[dict[str, Any], bytes]:
    if not Path(path).is_file():
        raise DockcastError(f"There is no model file at {path}. Make one with `dockcast {subject} fit`.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise zipfile.BadZipFile
            manifest = json.loads(archive.read("manifest.json"))
            is_newer, holds = manifest["format"] > FORMAT_VERSION, manifest["subject"]
            payload = b"" if is_newer else archive.read("payload")
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError, OSError) as error:
        raise damaged(path) from error
    if is_newer:
        raise DockcastError(
            f"{path} has format {manifest['format']}, and this dockcast reads up to {FORMAT_VERSION}. Upgrade dockcast."
        )
    if holds != subject:
        raise DockcastError(f"{path} is a {holds} model. Use it with `dockcast {holds} predict`.")
    return manifest, payload


def pack(model: object) -> bytes:
    """An object that holds scikit-learn estimators, as data."""
    import skops.io

    return skops.io.dumps(model)


def unpack(payload: bytes, classes: Sequence[type[T]], parts: Sequence[type], path: str | Path) -> T:
    """An object of one of `classes`. Files name these and `parts` by module, so moving one needs a migration."""
    import skops.io

    trusted = [f"{kind.__module__}.{kind.__name__}" for kind in (*classes, *parts)] + SCIKIT_LEARN_PARTS
    try:
        model = skops.io.loads(payload, trusted=trusted)
    except skops.io.exceptions.UntrustedTypesFoundException as error:
        raise DockcastError(f"{path} holds objects that dockcast does not write, so it was not opened.") from error
    except Exception as error:
        raise damaged(path) from error
    if not isinstance(model, tuple(classes)):
        raise damaged(path)
    return cast(T, model)


def damaged(path: str | Path) -> DockcastError:
    return DockcastError(f"{path} is damaged, or is not a dockcast model. Fit the model again.")
