import base64
import struct
import sys
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from navarena_gym.core.errors import FileFormatError, MissingExtraError
from scenes.mesh_builders import PICTURE, TRIANGLE, Gltf, corners, encode, load

FLAG = np.full((8, 12, 3), 30, np.uint8)
FLAG[:4, :4, 1] = FLAG[:4, 4:, 0] = FLAG[4:, :, 2] = 220

# FLAG as basisu 1.16.4 encodes it with these options.
ENCODED_FLAG = {
    "": (
        "c0ITAE0APQV2AAAAWCIBAAABAAAAEQAAAAAAAAAAAAAAAAAAAAAAAwBkAAAALAAAAQCQAAAABQAAlQAAAC0AAABNAAAAAAAAAAAAAAAAAAAA"
        "AAwACAADAAIAwgAAAAEAAAC0uBjARAAAAAAAAOJCBTAlAAAAAACADFApADMAAAAAAABICwAmAAAAAAAAEEwIrKqqqgLNwEQAAQAAAACEtn89"
        "AEwACAAAAAAgFAImAgAAAAAAkDYEwAwAAAAAAAASgAAg"
    ),
    "-y_flip": (
        "c0ITAE0AeBV2AAAAMEQBAAABAAAAEwAAAAAAAAAAAAAAAAAAAAAAAwBkAAAALAAAAQCQAAAABQAAlQAAAC0AAABNAAAAAAAAAAAAAAAAAAAA"
        "AAwACAADAAIAwgAAAAEAAADudxjARAAAAAAAAOJCBTAlAAAAAACADFApADMAAAAAAABICwAmAAAAAAAAEIwErKqqqgL0wEQAAAAAAADy/+aG"
        "ADABAAAAAACAIARMBAAAAAAAIG0IgBkAAAAAAAAkAAFh"
    ),
    "-ktx2": (
        "q0tUWCAyMLsNChoKAAAAAAEAAAAMAAAACAAAAAAAAAAAAAAAAQAAAAEAAAABAAAAaAAAACwAAACUAAAAJAAAALgAAAAAAAAAhgAAAAAAAAA+"
        "AQAAAAAAAAEAAAAAAAAAAAAAAAAAAAAsAAAAAAAAAAIAKACjAQIAAwMAAAAAAAAAAAAAAAA/AAAAAAAAAAAA/////x8AAABLVFh3cml0ZXIA"
        "QmFzaXMgVW5pdmVyc2FsIDEuMTYAAAMAAQAsAAAABQAAAC0AAAAAAAAAAAAAAAAAAAABAAAAAAAAAAAAAAAYwEQAAAAAAADiQgUwJQAAAAAA"
        "gAxQKQAzAAAAAAAASAsAJgAAAAAAABBMCKyqqqoCzcBEAAEAAAAAhLZ/PQBMAAgAAAAAIBQCJgIAAAAAAJA2BMAMAAAAAAAAEoAAIA=="
    ),
    "-ktx2 -uastc": (
        "q0tUWCAyMLsNChoKAAAAAAEAAAAMAAAACAAAAAAAAAAAAAAAAQAAAAEAAAACAAAAaAAAACwAAACUAAAAJAAAAAAAAAAAAAAAAAAAAAAAAAC4"
        "AAAAAAAAACoAAAAAAAAAYAAAAAAAAAAsAAAAAAAAAAIAKACmAQIAAwMAAAAAAAAAAAAAAAB/AAAAAAAAAAAA/////x8AAABLVFh3cml0ZXIA"
        "QmFzaXMgVW5pdmVyc2FsIDEuMTYAACi1L/0gYA0BALjXg9vjPyKbAJfbw+M/2oTXw4P7PyJkAwMAQclnLkMALg=="
    ),
}


def save_basis(path, options, size=None):
    file = Gltf().textured(base64.b64decode(ENCODED_FLAG[options])[:size])
    extension = "KHR_texture_basisu" if "ktx2" in options else "GOOGLE_texture_basis"
    file.json |= {"textures": [{"extensions": {extension: {"source": 0}}}], "extensionsRequired": [extension]}
    return file.save(path)


def png_claiming(width, height):
    content = encode()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


@pytest.mark.parametrize("options", ENCODED_FLAG)
def test_basis_textures_come_out_the_right_way_up(tmp_path, options):
    pytest.importorskip("opengl_basisu")
    texture = load(save_basis(tmp_path / "scan.basis.glb", options)).textures[0]
    assert (texture.height, texture.width) == (8, 12)
    assert_allclose(texture.pixels().astype(int), FLAG, atol=12)


def test_a_truncated_basis_texture(tmp_path):
    pytest.importorskip("opengl_basisu")
    with pytest.raises(FileFormatError, match=r"scan\.basis\.glb: texture 0"):
        load(save_basis(tmp_path / "scan.basis.glb", "", size=150)).textures[0].pixels()


def test_without_the_transcoder_depth_works_and_colour_gets_advice(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    path = save_basis(tmp_path / "scan.basis.glb", "-y_flip")
    assert corners(load(path, colored=False)).tolist() == [TRIANGLE]
    with pytest.raises(MissingExtraError, match=r"scan\.basis\.glb.*\[basis\]"):
        load(path)


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "BMP", "TIFF", "TGA"])
def test_image_formats(tmp_path, kind):
    mesh = load(Gltf().textured(encode(PICTURE, kind)).save(tmp_path / "scene.glb"))
    assert_array_equal(mesh.textures[0].pixels(), PICTURE)


@pytest.mark.parametrize(
    ("pixel", "dtype", "expected"),
    [(90, np.uint8, [90] * 3), (90 * 257, np.uint16, [90] * 3), ([1, 2, 3, 0], np.uint8, [1, 2, 3])],
)
def test_grey_and_transparent_images_become_rgb(tmp_path, pixel, dtype, expected):
    mesh = load(Gltf().textured(encode(np.array([[pixel]], dtype))).save(tmp_path / "scene.glb"))
    assert mesh.textures[0].pixels().tolist() == [[expected]]


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_damage_that_only_decoding_finds_names_the_scene(tmp_path, kind):
    content = encode(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8), kind)
    mesh = load(Gltf().textured(content[: len(content) // 2]).save(tmp_path / "scene.glb"))
    with pytest.raises(FileFormatError, match=r"scene\.glb: texture 0: .*truncated"):
        mesh.textures[0].pixels()


def test_a_texture_that_is_no_image(tmp_path):
    with pytest.raises(FileFormatError, match=r"scene\.glb: texture 0: .*not a JPEG"):
        load(Gltf().textured(b"version 1 of some large file pointer").save(tmp_path / "scene.glb"))


def test_the_size_limit_is_judged_from_the_header(tmp_path):
    assert load(Gltf().textured(png_claiming(16384, 16384)).save(tmp_path / "scene.glb")).textures[0].width == 16384
    with pytest.raises(FileFormatError, match="100000 x 2 pixels, and the limit is 16,384"):
        load(Gltf().textured(png_claiming(100_000, 2)).save(tmp_path / "scene.glb"))


def test_a_tiff_too_large_for_pillow_is_refused(tmp_path):
    tiff = encode(kind="TIFF")
    for tag, side in ((256, PICTURE.shape[1]), (257, PICTURE.shape[0])):
        tiff = tiff.replace(struct.pack("<2H2I", tag, 4, 1, side), struct.pack("<2H2I", tag, 4, 1, 16_384))
    with pytest.raises(FileFormatError, match=r"scene\.glb: texture 0.*too large"):
        load(Gltf().textured(tiff).save(tmp_path / "scene.glb")).textures[0].pixels()
