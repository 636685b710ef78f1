import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from scenes.mesh_builders import PICTURE, TRIANGLE, corners, encode, load, normals

VERTICES = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
ROOM = f"""mtllib my room.mtl
# mtllib old.mtl
{VERTICES}vt 0 0
vt 1 0
vt 0 0.25
vn 0 0 1
usemtl Wall #1
f 1/1/1 2/2/1 3/3/1
usemtl red
f 1//1 2//1 3//1
"""
LIBRARY = "newmtl Wall #1\nKd 0 0 0\nmap_Kd maps/стена one.png\n\nnewmtl red\nKd 1 0 0\n"


def write(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.fixture
def room(tmp_path):
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "стена one.png").write_bytes(encode())
    write(tmp_path / "my room.mtl", LIBRARY)
    return write(tmp_path / "room.OBJ", ROOM)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: text.replace("maps/", ".\\maps\\").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", " \n\t").replace("f 1", "f\t\\\n1").encode(),
        lambda text: text.replace("\n", "\r").encode() + "# café".encode("latin-1"),
    ],
    ids=["clean", "windows", "spacing", "old editor"],
)
def test_textures_and_colours_however_saved(room, save):
    room.write_bytes(save(ROOM))
    (room.parent / "my room.mtl").write_bytes(save(LIBRARY))
    mesh = load(room)
    assert corners(mesh).tolist() == corners(load(room, colored=False)).tolist() == [TRIANGLE, TRIANGLE]
    assert mesh.texture_ids.tolist() == [0, -1]
    assert mesh.uvs[mesh.triangles[0]].tolist() == [[0, 1], [1, 1], [0, 0.75]]
    assert mesh.colors[mesh.triangles[:, 0]].tolist() == [[255, 255, 255], [212, 0, 0]]
    assert_array_equal(mesh.textures[0].pixels(), PICTURE)


def test_map_options_and_a_second_library_in_a_subfolder(room):
    write(room, ROOM.replace("my room.mtl", "my room.mtl maps/more.mtl"))
    options = "-bm 1 -s 2 4 1 -o 0.5 -1 -clamp on"
    write(room.parent / "maps" / "more.mtl", f"newmtl Wall #1\nmap_Kd {options} стена one.png")
    mesh = load(room)
    assert mesh.uvs[mesh.triangles[0]].tolist() == [[0.5, 2], [2.5, 2], [0.5, 1]]
    assert not mesh.textures[0].repeats


def test_the_digest_covers_the_library_and_its_textures(room):
    digests = {MeshFile(room).digest()}
    for path in (room.parent / "my room.mtl", room.parent / "maps" / "стена one.png"):
        path.write_bytes(path.read_bytes() + b"\n")
        digests.add(MeshFile(room).digest())
    assert len(digests) == 3


@pytest.mark.parametrize("name", ["my room.mtl", "maps/стена one.png"])
def test_only_colour_needs_the_side_files(room, name):
    (room.parent / name).unlink()
    assert len(MeshFile(room).digest()) == 64
    assert len(load(room, colored=False).triangles) == 2
    with pytest.raises(DataNotFoundError, match=name):
        load(room)


def test_vertex_colours_need_no_library(tmp_path):
    (tmp_path / "scan.obj").write_text(
        "mtllib scan.mtl\nusemtl a\nv 0 0 0 1 0 0\nv 1 0 0 1 0 0\nv 0 1 0 1 0 0\nf 1 2 3"
    )
    assert load(tmp_path / "scan.obj").colors.tolist() == [[255, 0, 0]] * 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("maps/", "../", "outside the scene's folder"),
        ("maps/", "C:\\Users\\me\\", "outside the scene's folder"),
        ("Wall #1", "other", "'Wall #1' is not in my room.mtl"),
        ("Kd 1 0 0", "Kd 0,5 0 0", "my room.mtl, line 6: .*0,5"),
    ],
)
def test_bad_libraries(room, old, new, cause):
    write(room.parent / "my room.mtl", LIBRARY.replace(old, new))
    with pytest.raises(FileFormatError, match=cause):
        load(room)


def test_negative_indices_count_back_from_their_own_line(tmp_path):
    text = VERTICES + "f -3 -2 -1\n" + VERTICES.replace("0\n", "5\n") + "f -3 -2 -1 # upstairs\n"
    assert corners(load(write(tmp_path / "a.obj", text)))[:, 0, 2].tolist() == [0, 5]


@pytest.mark.parametrize("color", ["1 0.2 0", "255 51 0"])
def test_vertex_colours(tmp_path, color):
    text = VERTICES.replace("\n", f" {color}\n") + "f 1 2 3"
    assert load(write(tmp_path / "a.obj", text)).colors.tolist() == [[255, 51, 0]] * 3


@pytest.mark.parametrize("start", range(9))
@pytest.mark.parametrize("side", [1, -1])
def test_a_concave_floor_is_covered_exactly(tmp_path, start, side):
    u_shape = [(0, 0), (0, 3), (1, 3), (1, 1), (2, 1), (2, 3), (3, 3), (3, 0), (1.5, 0)]
    text = "".join(f"v {x} 0 {z}\n" for x, z in np.roll(u_shape, start, axis=0)[::side]) + "f 1 2 3 4 5 6 7 8 9"
    areas = side * normals(load(write(tmp_path / "a.obj", text)))[:, 1] / 2
    assert areas.min() >= 0
    assert_allclose(areas.sum(), 7)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("", "no triangles"),
        ("f 1 2", "line 4.*three corners"),
        ("f 1 2 4", "vertex index 4 is out of range"),
        ("f 0 1 2", "line 4.*index 0"),
        ("f -4 1 2", "line 4.*index -4"),
        ("f 1/1 2/1 3/1", "texture coordinate index 1"),
        ("v 1,5 0 0", "line 4.*1,5"),
        ("v nan 0 0\nf 1 2 4", "NaN"),
    ],
)
def test_damage_is_named_with_the_path(tmp_path, ending, cause):
    with pytest.raises(FileFormatError, match=rf"a\.obj: .*{cause}"):
        load(write(tmp_path / "a.obj", VERTICES + ending))


def test_a_statement_may_be_continued_for_any_length_and_to_the_end(tmp_path):
    path = tmp_path / "scene.obj"
    path.write_text(VERTICES + "f 1 2 \\\n" + "\\\n" * 100_000 + "3 \\")
    assert corners(load(path)).tolist() == [TRIANGLE]


def test_a_library_statement_of_only_spaces_names_nothing(tmp_path):
    path = tmp_path / "scene.obj"
    path.write_text("mtllib" + " " * 100_000 + "\n" + VERTICES + "f 1 2 3")
    assert corners(load(path)).tolist() == [TRIANGLE]


def test_a_spiral_face_is_cut_without_overlap(tmp_path):
    angles = np.linspace(0, 30, 200)
    outer, inner = ((angles + start) * np.exp(1j * angles) for start in (2, 1))
    outline = np.concatenate([outer, inner[::-1]])
    path = tmp_path / "scene.obj"
    face = "f " + " ".join(str(corner + 1) for corner in range(len(outline)))
    path.write_text("".join(f"v {point.real} {point.imag} 0\n" for point in outline) + face)
    twice_the_area = (outline.conj() * np.roll(outline, -1)).imag.sum()
    assert np.abs(normals(load(path))[:, 2]).sum() == pytest.approx(twice_the_area, rel=1e-4)


@pytest.mark.parametrize("written", ["../materials/textures/a.png", "model://shelf/materials/textures/a.png", "a.png"])
def test_a_gazebo_model_finds_its_textures_inside_its_own_folder(tmp_path, written):
    for folder in ("meshes", "materials/textures"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "materials/textures/a.png").write_bytes(encode())
    write(tmp_path / "meshes/m.mtl", f"newmtl a\nmap_Kd {written}\n")
    path = write(tmp_path / "meshes/m.obj", f"mtllib m.mtl\n{VERTICES}vt 0 0\nusemtl a\nf 1/1 2/1 3/1\n")
    with pytest.raises((DataNotFoundError, FileFormatError)):
        load(path)
    (tmp_path / "model.config").touch()
    assert (load(path).textures[0].pixels() == PICTURE).all()
