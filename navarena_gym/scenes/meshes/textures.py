"""Textures whose size is read at once and whose pixels are decoded on demand."""

import contextlib
import functools
import io
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TgaImagePlugin, TiffImagePlugin, WebPImagePlugin

from navarena_gym.core.errors import import_extra
from navarena_gym.scenes.meshes.mesh import Texture
from navarena_gym.scenes.meshes.sources import Span, find_side_file
from navarena_gym.storage.file_errors import while_reading

MAX_TEXTURE_SIDE = 16_384

_BASIS_SIGNATURES = (b"sB", b"\xabKTX 20\xbb")
# Named one by one because Image.open refuses the 16K atlases of photogrammetry. TGA has no signature, so it is last.
_IMAGE_FORMATS = (
    JpegImagePlugin.JpegImageFile,
    PngImagePlugin.PngImageFile,
    BmpImagePlugin.BmpImageFile,
    TiffImagePlugin.TiffImageFile,
    WebPImagePlugin.WebPImageFile,
    TgaImagePlugin.TgaImageFile,
)


def open_texture(scene: Path, name: str, encoded: Span) -> Texture:
    """Open the picture whose bytes are `encoded`, and which the file `scene` calls `name`."""
    with while_reading(scene, f"texture {name}"):
        content = encoded.read()
        header = _open_basis(scene, content) if content.startswith(_BASIS_SIGNATURES) else _open_image(content)
        height, width = header.height, header.width
        if not 0 < min(height, width) <= max(height, width) <= MAX_TEXTURE_SIDE:
            raise ValueError(f"it is {width} x {height} pixels, and the limit is {MAX_TEXTURE_SIDE:,} a side")
    return Texture(height, width, functools.partial(_decode, scene, name, encoded, (height, width)))


def open_side_texture(scene: Path, name: str) -> Texture:
    """Open the picture that the file `scene` calls `name`."""
    return open_texture(scene, name, Span.whole(find_side_file(scene, name)))


def read_mask(scene: Path, name: str, encoded: Span, cutoff: float, else_grey: bool = False) -> np.ndarray:
    """Return where a picture is opaque.

    Args:
        scene: The file that uses it, for messages.
        name: What that file calls it.
        encoded: Its bytes.
        cutoff: The least alpha that counts as opaque, from 0 to 1.
        else_grey: Whether the brightness of a picture without alpha stands for it.
    """
    with while_reading(scene, f"texture {name}"):
        content = encoded.read()
        if content.startswith(_BASIS_SIGNATURES):
            alpha = _basis_pixels(_open_basis(scene, content), content)[..., 3]
        elif "A" in (image := _open_image(content)).getbands() or "transparency" in image.info:
            alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        else:
            alpha = np.asarray(image.convert("L")) if else_grey else np.full((1, 1), 255)
    return alpha >= 255 * cutoff


def cut_out(texture: Texture | None, mask: Callable[[], np.ndarray]) -> Texture:
    """Return `texture` with holes where `mask` gives false. With None it is white, for a mesh without colours."""
    if texture is None:
        return Texture(1, 1, functools.partial(np.full, (1, 1, 3), 255, np.uint8), mask=mask)
    return replace(texture, mask=mask)


def mirrored(texture: Texture, across: bool, down: bool) -> Texture:
    """Return `texture` with its mirror image `across` and `down`, so that repeating it mirrors it."""
    return replace(
        texture,
        height=texture.height * (1 + down),
        width=texture.width * (1 + across),
        pixels=functools.partial(_mirror, texture.pixels, across, down),
        mask=texture.mask and functools.partial(_mirror, texture.mask, across, down),
    )


def _mirror(read: Callable[[], np.ndarray], across: bool, down: bool) -> np.ndarray:
    picture = read()
    widths = [(0, picture.shape[0] * down), (0, picture.shape[1] * across), (0, 0)]
    return np.pad(picture, widths[: picture.ndim], "symmetric")


def _decode(scene: Path, name: str, encoded: Span, shape: tuple[int, int]) -> np.ndarray:
    with while_reading(scene, f"texture {name}"):
        content = encoded.read()
        is_basis = content.startswith(_BASIS_SIGNATURES)
        image = _open_basis(scene, content) if is_basis else _open_image(content)
        if (image.height, image.width) != shape:
            raise ValueError("it was changed while in use")
        return np.ascontiguousarray(_basis_pixels(image, content)[..., :3]) if is_basis else _image_pixels(image)


def _open_image(content: bytes) -> Image.Image:
    for image_format in _IMAGE_FORMATS:
        with contextlib.suppress(SyntaxError, OSError):
            return image_format(io.BytesIO(content))
    raise ValueError("it is damaged, or not a JPEG, PNG, WebP, BMP, TIFF, TGA, Basis or KTX2 image")


def _image_pixels(image: Image.Image) -> np.ndarray:
    try:
        image.load()
    except Image.DecompressionBombError:  # Of these formats, only TIFF applies Pillow's own limit.
        raise ValueError("it is too large to be read as TIFF: save it as PNG or JPEG") from None
    if image.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _open_basis(scene: Path, content: bytes) -> Any:
    purpose = f"{scene} has Basis-compressed textures. Depth works as it is, but colour"
    return import_extra("opengl_basisu", "basis", purpose).open(content)


def _basis_pixels(image: Any, content: bytes) -> np.ndarray:
    rows = image.transcode("rgba8").data
    # Habitat's converter stores the bottom row first, for OpenGL, and the file's header says so.
    bottom_first = image.y_flipped or b"KTXorientation\0ru" in content[:4096]
    return rows[::-1] if bottom_first else rows
