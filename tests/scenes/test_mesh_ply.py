import struct

import pytest
from numpy.testing import assert_array_equal

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from scenes.mesh_builders import PICTURE, corners, encode, load

SQUARE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
XYZ = ["float x", "float y", "float z"]
RGB = ["uchar red", "uchar green", "uchar blue"]
INDICES = ["list uchar int vertex_indices"]
CODES = {"float": "f", "uchar": "B", "int": "i"}


def pack(properties, row, encoding):
    codes, numbers = "", []
    for words, value in zip(map(str.split, properties), row):
        is_list = words[0] == "list"
        codes += CODES[words[1]] + CODES[words[2]] * len(value) if is_list else CODES[words[0]]
        numbers += [len(value), *value] if is_list else [value]
    if encoding == "ascii":
        return " ".join(map(str, numbers)).encode() + b"\n"
    return struct.pack((">" if "big" in encoding else "<") + codes, *numbers)


@pytest.fixture(params=["ascii", "binary_little_endian", "binary_big_endian"])
def save(request, tmp_path):
    def save(vertex=(XYZ, SQUARE), face=(INDICES, [([0, 1, 2, 3],)]), comments=()):
        header, body = ["ply", f"format {request.param} 1.0", *(f"comment {text}" for text in comments)], b""
        for name, (properties, rows) in {"vertex": vertex, "face": face}.items():
            header += [f"element {name} {len(rows)}", *(f"property {text}" for text in properties)]
            body += b"".join(pack(properties, row, request.param) for row in rows)
        (tmp_path / "a.ply").write_bytes("\n".join([*header, "end_header\n"]).encode() + body)
        return tmp_path / "a.ply"

    return save


@pytest.mark.parametrize("full", [255, 1])
def test_a_quad_with_vertex_colours(save, full):
    colors = RGB if full == 255 else [text.replace("uchar", "float") for text in RGB]
    mesh = load(save(vertex=(XYZ + colors, [(x, y, z, full * x, full * y, 0) for x, y, z in SQUARE])))
    assert mesh.triangles.tolist() == [[0, 1, 2], [0, 2, 3]]
    assert_array_equal(mesh.vertices, SQUARE)
    assert_array_equal(mesh.colors, mesh.vertices * 255)


def test_mixed_faces_keep_their_colours_and_labels(save):
    path = save(face=(INDICES + RGB + ["int object_id"], [([3, 2, 1], 1, 2, 3, 40), ([0, 1, 2, 3], 4, 5, 6, 50)]))
    mesh = load(path)
    assert corners(mesh)[:, 0].tolist() == [[0, 1, 0], [0, 0, 0], [0, 0, 0]]
    assert mesh.colors[mesh.triangles].tolist() == [[[1, 2, 3]] * 3, [[4, 5, 6]] * 3, [[4, 5, 6]] * 3]
    assert mesh.semantic_ids.tolist() == load(path, colored=False).semantic_ids.tolist() == [40, 50, 50]


def test_a_bare_mesh_is_shaded(save):
    assert load(save()).colors.tolist() == [[212] * 3] * 6


@pytest.mark.parametrize(
    "elements",
    [
        {"vertex": (XYZ + ["float s", "float t"], [(x, y, z, x, y) for x, y, z in SQUARE])},
        {"face": (INDICES + ["list uchar float texcoord"], [([1, 2, 3], [1, 0, 1, 1, 0, 1])])},
    ],
)
def test_a_texture_named_in_the_header(save, tmp_path, elements):
    path = save(comments=["TextureFile my wall.png"], **elements)
    geometry = load(path, colored=False)
    with pytest.raises(DataNotFoundError, match=r"my wall\.png"):
        load(path)
    (tmp_path / "my wall.png").write_bytes(encode())
    mesh = load(path)
    assert_array_equal(corners(mesh), corners(geometry))
    assert_array_equal(mesh.uvs, mesh.vertices[:, :2] * (1, -1) + (0, 1))
    assert_array_equal(mesh.textures[0].pixels(), PICTURE)


def test_a_header_saved_on_windows(save):
    path = save(comments=["größe"])
    header, end, body = path.read_bytes().partition(b"end_header\n")
    path.write_bytes(b"\xef\xbb\xbf" + (header + end).replace(b"\n", b"\r\n") + body)
    assert_array_equal(load(path, colored=False).vertices, SQUARE)


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ({"face": (INDICES, [])}, "point cloud"),
        ({"vertex": (XYZ + ["float f_dc_0"], [(0, 0, 0, 1)]), "face": ([], [])}, "Gaussian splats"),
        ({"face": (INDICES, [([0, 1, 4],)])}, "vertex index 4 is out of range"),
        ({"face": (INDICES, [([0, 1, -1],)])}, "vertex index -1 is out of range"),
        ({"face": (INDICES, [([0, 1],)])}, "no triangles"),
        ({"vertex": (XYZ, [(float("nan"), 0, 0)] * 4)}, "NaN"),
        ({"comments": ["TextureFile wall.png"]}, "texture coordinates"),
    ],
)
def test_what_is_no_mesh_is_named(save, elements, cause):
    with pytest.raises(FileFormatError, match=rf"a\.ply: .*{cause}"):
        load(save(**elements))


def test_every_truncation_is_refused(save):
    path = save(face=(INDICES, [([0, 1, 2],), ([0, 2, 3],)]))
    content = path.read_bytes()
    for size in range(4, len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(FileFormatError, match="truncated"):
            load(path)


def test_counts_are_judged_before_reading(save):
    path = save()
    path.write_bytes(path.read_bytes().replace(b"face 1", b"face 9000000000"))
    with pytest.raises(FileFormatError, match="more than the limit"):
        load(path)
