"""The payloads of model files of format 1, as plain data.

Such a payload is skops's zip of one of dockcast's objects: `schema.json`, a tree of typed nodes, and the arrays that it
names. The nodes name classes by the modules that they were then in, so those are never imported.
"""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np

from dockcast.core.estimators import load_estimator

CLASS = "class"  # the key of an object's class name; no attribute can be called this
SCHEMA = "schema.json"
MAX_BYTES = 4 << 30
SCIKIT_LEARN_VERSION = re.compile(rb'"_sklearn_version": \{[^{}]*"content": "\\"([\w.+]+)\\""')
KEY_TYPES = {"int": int, "int64": int, "float": float, "float64": float}


def plain_objects(payload: bytes) -> Any:
    """Read a payload. Only scikit-learn's estimators need skops.

    Returns:
        The saved object. Each of dockcast's objects is a dict of its attributes, with its class's name under `CLASS`.
    """
    with _opened(payload) as archive:
        schema = json.loads(archive.read(SCHEMA))
        return _plain(schema, archive, {key: schema[key] for key in ("protocol", "_skops_version")})


def libraries(payload: bytes) -> dict[str, str]:
    """The version of scikit-learn that the payload's estimators were saved with, if it has any."""
    if not zipfile.is_zipfile(io.BytesIO(payload)):
        return {}
    with _opened(payload) as archive:
        found = SCHEMA in archive.namelist() and SCIKIT_LEARN_VERSION.search(archive.read(SCHEMA))
    return {"scikit-learn": found[1].decode()} if found else {}


def _opened(payload: bytes) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(payload))
    if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
        raise zipfile.BadZipFile("The payload is too large.")
    return archive


def _plain(node: dict[str, Any], archive: zipfile.ZipFile, header: dict[str, Any]) -> Any:
    match node["__loader__"]:
        case "JsonNode":
            return json.loads(node["content"])
        case "ListNode" | "TupleNode":
            items = [_plain(item, archive, header) for item in node["content"]]
            return tuple(items) if node["__loader__"] == "TupleNode" else items
        case "DictNode":
            kinds = [KEY_TYPES.get(kind["__class__"], str) for kind in node["key_types"]["content"]]
            entries = zip(kinds, node["content"].items(), strict=True)
            return {kind(key): _plain(value, archive, header) for kind, (key, value) in entries}
        case "NdArrayNode" if node["type"] == "numpy":
            array = np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
            return array if node["__class__"] == "ndarray" else array[()]
        case "ObjectNode" if node["__module__"].startswith("dockcast."):
            return {CLASS: node["__class__"]} | _plain(node["content"], archive, header)
    return load_estimator(_alone(node | header, archive))


def _alone(node: dict[str, Any], archive: zipfile.ZipFile) -> bytes:
    """One node and its arrays, as a zip that skops reads."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as part:
        part.writestr(SCHEMA, json.dumps(node))
        for name in set(_files(node)):
            part.writestr(name, archive.read(name))
    return buffer.getvalue()


def _files(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("file"), str):
        yield node["file"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _files(child)
