"""The two encodings of the server's requests and replies."""

import base64
import json
import math
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from navarena_gym.server.arrays import WireError, array_from, decoding, import_msgpack

JSON, MSGPACK = "application/json", "application/msgpack"
_ARRAY_EXTENSION = 1
_ARRAY_HEAD = struct.Struct(">BI")  # A tag, and the length of the map that follows.


def encode(content: Any, media_type: str) -> bytes:
    """Return `content`, which may hold arrays, as a body of `media_type`, which is `JSON` or `MSGPACK`."""
    if media_type == MSGPACK:
        return import_msgpack().packb(content, default=_as_extension, unicode_errors="backslashreplace")
    return json.dumps(_as_json(content), allow_nan=False, default=str).encode()


def decode(body: bytes, media_type: str) -> Any:
    """Return the content of a `body` of `media_type`, or raise `WireError`."""
    msgpack = import_msgpack() if media_type == MSGPACK else None
    with decoding():
        if msgpack:
            return msgpack.unpackb(body, ext_hook=_from_extension)
        return json.loads(body, object_hook=_from_json)


def _as_json(value: Any) -> Any:
    """JSON has no infinity, so an unreachable goal's distance is null."""
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.tobytes()).decode()
        return {"__ndarray__": data, "dtype": value.dtype.name, "shape": value.shape}
    if isinstance(value, Mapping):
        return {str(key): _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _from_json(value: dict[str, Any]) -> Any:
    if "__ndarray__" not in value:
        return value
    return array_from(base64.b64decode(value["__ndarray__"]), value["dtype"], value["shape"])


def _as_extension(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value.item() if isinstance(value, np.generic) else str(value)
    form = import_msgpack().packb({"dtype": value.dtype.name, "shape": value.shape})
    return import_msgpack().ExtType(_ARRAY_EXTENSION, _ARRAY_HEAD.pack(0, len(form)) + form + value.tobytes())


def _from_extension(code: int, data: bytes) -> np.ndarray:
    if code != _ARRAY_EXTENSION:
        raise WireError(f"Unknown msgpack extension {code}")
    start = _ARRAY_HEAD.size + _ARRAY_HEAD.unpack_from(data)[1]
    form = import_msgpack().unpackb(data[_ARRAY_HEAD.size : start])
    return array_from(data[start:], form["dtype"], form["shape"])
