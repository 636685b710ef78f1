"""Arrays, pictures and spaces as plain values. What arrives is checked before memory is spent on it."""

import base64
import contextlib
import io
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import Image

from navarena_gym.core.errors import NavArenaError, SettingError, import_extra

MOST_MESSAGE_BYTES = 1 << 30
MOST_PICTURE_PIXELS = 1 << 26
_JPEG_QUALITY = 95


class WireError(NavArenaError, ValueError):
    """A message is not in the form that its protocol has."""


def import_msgpack() -> Any:
    """Return the msgpack module, or say how to install it."""
    return import_extra("msgpack", "remote", "Speaking to a server or a remote policy")


@contextlib.contextmanager
def decoding() -> Iterator[None]:
    """Turn any error that a decoder raises within the block into a `WireError`."""
    try:
        yield
    except WireError:
        raise
    except Exception as error:  # Decoders have no common error, and each kind means the same here.
        raise WireError(f"The message cannot be decoded: {error!r:.200}") from error


def array_from(data: bytes, dtype: str, shape: list[int]) -> np.ndarray:
    """Return the array that a message holds.

    Args:
        data: Its bytes.
        dtype: The name of its type.
        shape: Its sides.

    Raises:
        WireError: If the type is not numeric, or the three do not agree.
    """
    kind = np.dtype(dtype) if isinstance(dtype, str) and len(dtype) < 16 and "," not in dtype else None
    if kind is None or kind.kind not in "biuf":
        raise WireError(f"An array holds booleans or numbers, not {dtype!r:.40}")
    if not all(type(side) is int and side >= 0 for side in shape) or math.prod(shape) * kind.itemsize != len(data):
        raise WireError(f"An array of {kind} with shape {shape!r:.80} does not have {len(data):,} bytes")
    return np.frombuffer(data, kind).reshape(shape).copy()


def picture_bytes(pixels: np.ndarray, kind: str = "png") -> bytes:
    """Return `pixels` as the bytes of a file of `kind`, which is `png` or `jpeg`."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, quality=_JPEG_QUALITY, compress_level=1)
    return file.getvalue()


def picture_text(pixels: np.ndarray, kind: str = "png") -> str:
    """Return `pixels` as a file of `kind`, which is `png` or `jpeg`, in base64."""
    return base64.b64encode(picture_bytes(pixels, kind)).decode()


def picture_from(data: bytes) -> np.ndarray:
    """Return the pixels of `data`, a PNG or JPEG file, as an array of height, width and channels."""
    with Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as image:
        if image.width * image.height > MOST_PICTURE_PIXELS:
            raise WireError(f"A picture may have {MOST_PICTURE_PIXELS:,} pixels, not {image.width} by {image.height}")
        return np.atleast_3d(np.array(image))


def describe_space(space: spaces.Space[Any]) -> dict[str, Any]:
    """Return `space`, which is a `Dict`, `Box` or `Discrete`, as values that a message can hold."""
    if isinstance(space, spaces.Dict):
        return {"spaces": {key: describe_space(inner) for key, inner in space.items()}}
    if isinstance(space, spaces.Discrete):
        return {"n": int(space.n)}
    if not isinstance(space, spaces.Box):
        raise SettingError(f"Only Dict, Box and Discrete spaces can be sent, not {space}")
    low, high = (ends if np.ptp(ends.astype(float)) else np.array(ends.flat[0]) for ends in (space.low, space.high))
    return {"low": low, "high": high, "shape": list(space.shape)}


def space_from(description: dict[str, Any]) -> Any:
    """Return the space of which `describe_space` gave `description`."""
    if "spaces" in description:
        return spaces.Dict({key: space_from(inner) for key, inner in description["spaces"].items()})
    if "n" in description:
        return spaces.Discrete(description["n"])
    if math.prod(description["shape"]) > MOST_MESSAGE_BYTES:
        raise WireError(f"A space of shape {description['shape']} is over the limit")
    low, high = (np.broadcast_to(description[name], description["shape"]) for name in ("low", "high"))
    return spaces.Box(low, high, dtype=low.dtype.type)
