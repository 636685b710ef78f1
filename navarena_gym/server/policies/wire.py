"""The envelope and the arrays of NavArena's WebSocket protocol."""

import time
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.benchmark.results.pictures import Picture
from navarena_gym.server.arrays import WireError, array_from, decoding, import_msgpack, picture_bytes, picture_from

IMAGE_FORMATS = ("raw", "png", "jpeg")


class Message(NamedTuple):
    """One message. A reply repeats its `seq`."""

    type: str
    payload: dict[str, Any]
    seq: int


def pack(message: Message, image_format: str = "raw") -> bytes:
    """Return the bytes of `message`, with RGB pictures in `image_format`."""

    def plain(value: Any) -> Any:
        if isinstance(value, Picture):
            return {"__picture__": True, "data": value.data}
        if not isinstance(value, np.ndarray):
            return value.item() if isinstance(value, np.generic) else str(value)
        if image_format != "raw" and value.dtype == np.uint8 and value.shape[2:] == (3,):
            data = picture_bytes(value, image_format)
            return {"__image__": True, "format": image_format, "data": data, "shape": value.shape}
        return {"__ndarray__": True, "data": value.tobytes(), "dtype": value.dtype.str, "shape": value.shape}

    envelope = {**message._asdict(), "timestamp": time.time()}
    return import_msgpack().packb(envelope, default=plain, unicode_errors="backslashreplace")


def unpack(data: bytes | str) -> Message:
    """Return the message in `data`, or raise `WireError`."""
    msgpack = import_msgpack()
    with decoding():
        envelope = msgpack.unpackb(data, object_hook=_restored)
        message = Message(*(envelope[name] for name in Message._fields))
    if not all(map(isinstance, message, (str, dict, int))):
        raise WireError("A message needs a text type, a map as its payload and a whole number as its seq")
    return message


def _restored(value: dict[str, Any]) -> Any:
    if "__picture__" in value:  # One in a note. Its bytes are stored as they are, once they prove to be a picture.
        picture_from(value["data"])
        return Picture(value["data"])
    if "__image__" in value and value["format"] != "raw":
        return picture_from(value["data"])
    if "__image__" in value or "__ndarray__" in value:
        return array_from(value["data"], value.get("dtype", "uint8"), value["shape"])
    return value
