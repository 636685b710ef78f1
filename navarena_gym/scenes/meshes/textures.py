"""Textures whose size is read at once and whose pixels are decoded on demand."""

import contextlib
import functools
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, TgaImagePlugin, TiffImagePlugin, WebPImagePlugin

from navarena_gym.scenes.meshes.basis import SIGNATURES, BasisImage, flip_blocks
from navarena_gym.scenes.meshes.mesh import Mipmaps, Texture
from navarena_gym.scenes.meshes.sources import Span, find_side_file
from navarena_gym.storage.file_errors import while_reading

MAX_TEXTURE_SIDE = 16_384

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
        image = _open(scene, encoded)
        height, width = image.height, image.width
        if not 0 < min(height, width) <= max(height, width) <= MAX_TEXTURE_SIDE:
            raise ValueError(f"it is {width} x {height} pixels, and the limit is {MAX_TEXTURE_SIDE:,} a side")
    source, mipmaps = (scene, name, encoded, (height, width)), None
    if isinstance(image, BasisImage):
        mipmaps = Mipmaps(image.sizes, image.block_levels, functools.partial(_read_levels, *source))
    return Texture(height, width, functools.partial(_decode, *source), mipmaps=mipmaps)


def open_side_texture(scene: Path, name: str) -> Texture:
    """Open the picture that the file `scene` calls `name`."""
    return open_texture(scene, name, Span.whole(find_side_file(scene, name)))


def read_mask(scene: Path, name: str, encoded: Span, cutoff: float, else_grey: bool = False) -> np.ndarray:
    """Return where a picture's alpha is at least `cutoff`. With `else_grey`, brightness serves if it has none."""
    with while_reading(scene, f"texture {name}"):
        if isinstance(image := _open(scene, encoded), BasisImage):
            alpha = image.rgba()[..., 3]
        elif "A" in image.getbands() or "transparency" in image.info:
            alpha = np.asarray(image.convert("RGBA").getchannel("A"))
        else:
            alpha = np.asarray(image.convert("L")) if else_grey else np.full((1, 1), 255)
    return alpha >= 255 * cutoff


def read_thumbnail(scene: Path, name: str, encoded: Span, side: int) -> np.ndarray:
    """Return a picture shrunk to (side, side, 3) levels in 0..1, decoding no more of it than its format needs."""
    with while_reading(scene, f"texture {name}"):
        if isinstance(image := _open(scene, encoded), BasisImage):
            pixels = image.rgba(max(sum(min(size) >= side for size in image.sizes) - 1, 0))[..., :3]
        else:
            image.draft("RGB", (side, side))
            pixels = _image_pixels(image)
    return np.asarray(Image.fromarray(pixels).resize((side, side), Image.Resampling.BOX)) / 255


def cut_out(texture: Texture | None, mask: Callable[[], np.ndarray]) -> Texture:
    """Return `texture` with holes where `mask` gives false. With None it is white, for a mesh without colours."""
    if texture is None:
        return Texture(1, 1, functools.partial(np.full, (1, 1, 3), 255, np.uint8), mask=mask)
    return replace(texture, mask=mask)


def mirrored(texture: Texture, across: bool, down: bool) -> Texture:
    """Return `texture` with its mirror image `across` and `down`, so that repeating it mirrors it."""
    if mipmaps := texture.mipmaps:
        sizes = tuple((height * (1 + down), width * (1 + across)) for height, width in mipmaps.sizes)
        mipmaps = mipmaps._replace(sizes=sizes, read=functools.partial(_mirror_levels, mipmaps, across, down))
    return replace(
        texture,
        height=texture.height * (1 + down),
        width=texture.width * (1 + across),
        pixels=functools.partial(_mirror, texture.pixels, across, down),
        mask=texture.mask and functools.partial(_mirror, texture.mask, across, down),
        mipmaps=mipmaps,
    )


def _mirror(
    read: Callable[[], np.ndarray], across: bool, down: bool, flip: Callable[..., np.ndarray] = np.flip
) -> np.ndarray:
    picture = read()
    for axis in np.flatnonzero([down, across]).tolist():
        picture = np.concatenate([picture, flip(picture, axis)], axis)
    return picture


def _mirror_levels(mipmaps: Mipmaps, across: bool, down: bool) -> Iterator[np.ndarray]:
    for number, level in enumerate(mipmaps.read()):
        yield _mirror(level.view, across, down, flip_blocks if number < mipmaps.block_levels else np.flip)


def _decode(scene: Path, name: str, encoded: Span, shape: tuple[int, int]) -> np.ndarray:
    with while_reading(scene, f"texture {name}"):
        image = _open_again(scene, encoded, shape)
        return np.ascontiguousarray(image.rgba()[..., :3]) if isinstance(image, BasisImage) else _image_pixels(image)


def _read_levels(scene: Path, name: str, encoded: Span, shape: tuple[int, int]) -> Iterator[np.ndarray]:
    with while_reading(scene, f"texture {name}"):
        image = _open_again(scene, encoded, shape)
        assert isinstance(image, BasisImage)
        yield from image.levels()


def _open_again(scene: Path, encoded: Span, shape: tuple[int, int]) -> Image.Image | BasisImage:
    image = _open(scene, encoded)
    if (image.height, image.width) != shape:
        raise ValueError("it was changed while in use")
    return image


def _open(scene: Path, encoded: Span) -> Image.Image | BasisImage:
    content = encoded.read()
    if content.startswith(SIGNATURES):
        return BasisImage(scene, content)
    for image_format in _IMAGE_FORMATS:
        with _within_pillows_limit(), contextlib.suppress(SyntaxError, OSError):
            return image_format(io.BytesIO(content))
    raise ValueError("it is damaged, or not a JPEG, PNG, WebP, BMP, TIFF, TGA, Basis or KTX2 image")


@contextlib.contextmanager
def _within_pillows_limit() -> Iterator[None]:
    """Of these formats only TIFF applies it: on opening or on loading, depending on Pillow's release."""
    try:
        yield
    except Image.DecompressionBombError:
        raise ValueError("it is too large to be read as TIFF: save it as PNG or JPEG") from None


def _image_pixels(image: Image.Image) -> np.ndarray:
    with _within_pillows_limit():
        image.load()
    if image.mode.startswith("I"):  # Pillow clips 16-bit grey instead of scaling it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))
