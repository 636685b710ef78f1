import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from navarena_gym.core.errors import FileFormatError
from navarena_gym.scenes.meshes.glb_writer import write_glb
from scenes.mesh_builders import PICTURE, TRIANGLE, Gltf, corners, data_uri, encode, load, normals

REPEAT, CLAMP, MIRROR = 10497, 33071, 33648
QUARTER_TURN_ABOUT_Z = [0, 0, math.sqrt(0.5), math.sqrt(0.5)]


@pytest.fixture
def glb(tmp_path):
    return tmp_path / "scene.glb"


def test_transforms_compose_from_child_to_parent(glb):
    file = Gltf()
    file.json["nodes"] = [
        {"children": [1], "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 10, 20, 30, 1]},
        {"mesh": 0, "scale": [2, 3, 1], "rotation": QUARTER_TURN_ABOUT_Z, "translation": [0, 0, 1]},
        {"mesh": 0, "name": "in no scene"},
    ]
    assert_allclose(corners(load(file.save(glb))), [[[10, 20, 31], [10, 22, 31], [7, 20, 31]]])


def test_a_mirrored_copy_keeps_its_front(glb):
    file = Gltf().textured()
    file.json["nodes"] = [{"children": [1, 2]}, {"mesh": 0}, {"mesh": 0, "scale": [-1, 1, 1]}]
    mesh = load(file.save(glb))
    assert normals(mesh).tolist() == [[0, 0, 1], [0, 0, 1]]
    assert_array_equal(mesh.uvs, np.abs(mesh.vertices[:, :2]))
    assert len(mesh.textures) == 1


def test_gpu_instances_are_placed_inside_their_node(glb):
    file = Gltf()
    instances = {"attributes": {"TRANSLATION": file.accessor([[1, 0, 0], [2, 0, 0]])}}
    file.json["nodes"][0] |= {"scale": [10, 10, 10], "extensions": {"EXT_mesh_gpu_instancing": instances}}
    assert corners(load(file.save(glb)))[:, 0].tolist() == [[10, 0, 0], [20, 0, 0]]


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2]), (6, [0, 1, 2, 3])], ids=["strip", "fan"])
def test_strips_and_fans_face_one_way(glb, mode, order):
    file = Gltf([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])
    file.primitive |= {"mode": mode, "indices": file.accessor(order, "u1")}
    file.json["meshes"][0]["primitives"] += [{"attributes": file.attributes, "mode": other} for other in range(4)]
    mesh = load(file.save(glb), colored=False)
    assert normals(mesh).tolist() == [[0, 0, 1], [0, 0, 1]]
    assert set(mesh.triangles.ravel()) == {0, 1, 2, 3}


def test_strided_normalised_and_sparse_accessors(glb):
    file = Gltf()
    rows = np.array([[9, 0, 0, 0], [9, 32767, 0, -32768], [9, 0, 0, 0]], "<i2")
    sparse = {
        "count": 1,
        "indices": {"bufferView": file.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": file.view(np.array([0, 32767, 0], "<i2").tobytes())},
    }
    view = file.view(rows.tobytes(), byteStride=8)
    file.json["accessors"][0].update(bufferView=view, byteOffset=2, componentType=5122, normalized=True, sparse=sparse)
    assert corners(load(file.save(glb))).tolist() == [[[0, 0, 0], [1, 0, -1], [0, 1, 0]]]


def test_double_sided_faces_are_seen_from_behind_in_depth_too(glb):
    file = Gltf()
    file.material["doubleSided"] = True
    file.attributes["_SEMANTIC_ID"] = file.accessor([7, 7, 7])
    for colored in (False, True):
        mesh = load(file.save(glb), colored)
        assert normals(mesh).tolist() == [[0, 0, 1], [0, 0, -1]]
        assert mesh.semantic_ids.tolist() == [7, 7]


def test_a_texture_keeps_its_own_colours(glb):
    mesh = load(Gltf().textured().save(glb))
    assert mesh.colors is None
    assert mesh.uvs.tolist() == [[0, 0], [1, 0], [0, 1]]
    assert mesh.texture_ids.tolist() == [0]
    assert (mesh.textures[0].height, mesh.textures[0].width, mesh.textures[0].repeats) == (2, 3, True)
    assert_array_equal(mesh.textures[0].pixels(), PICTURE)


@pytest.mark.parametrize(("dtype", "full"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_vertex_colours_are_multiplied_by_the_factor(glb, dtype, full):
    file = Gltf()
    file.attributes["COLOR_0"] = file.accessor(np.eye(3, 4) * full, dtype, normalized=dtype != "f4")
    file.material["pbrMetallicRoughness"] = {"baseColorFactor": [1, 0.2, 0.4, 1]}
    assert load(file.save(glb)).colors.tolist() == [[255, 0, 0], [0, 51, 0], [0, 0, 102]]


def test_bare_faces_of_a_room_each_get_a_brightness(glb):
    faces = [np.roll(TRIANGLE, axis, axis=1)[::side] for axis in range(3) for side in (1, -1)]
    file = Gltf(np.concatenate(faces))
    file.material["pbrMetallicRoughness"] = {"baseColorFactor": [1, 0.5, 0, 1]}
    mesh = load(file.save(glb))
    colors = mesh.colors[mesh.triangles].astype(int)
    assert (colors == colors[:, :1]).all()
    assert_allclose(colors[:, 0], colors[:, 0, :1] * [1, 0.5, 0], atol=1)
    assert np.diff(np.sort(colors[:, 0, 0])).min() >= 20
    assert normals(mesh)[colors[:, 0, 0].argmax()].tolist() == [0, 1, 0]


def test_only_the_bare_part_of_a_model_is_shaded(glb):
    file = Gltf().textured()
    file.json["meshes"][0]["primitives"].append({"attributes": file.attributes})
    mesh = load(file.save(glb))
    assert mesh.texture_ids.tolist() == [0, -1]
    assert mesh.colors[mesh.triangles[:, 0], 0].tolist() == [255, 212]


def test_the_chosen_coordinate_set_is_scaled_turned_and_moved(glb):
    transform = {"scale": [2, 3], "rotation": math.pi / 2, "offset": [10, 20]}
    file = Gltf().textured(uvs=np.zeros((3, 2)), texCoord=1, extensions={"KHR_texture_transform": transform})
    file.attributes["TEXCOORD_1"] = file.accessor([[0, 0], [1, 0], [0, 1]])
    assert_allclose(load(file.save(glb)).uvs, [[10, 20], [10, 18], [13, 20]])


@pytest.mark.parametrize(
    ("across", "down", "uv", "row", "column"),
    [
        (REPEAT, REPEAT, (1.1, 1.1), 0, 0),
        (CLAMP, CLAMP, (1.1, 1.1), 1, 2),
        (MIRROR, MIRROR, (1.9, 1.1), 1, 0),
        (MIRROR, REPEAT, (1.1, 1.1), 0, 2),
        (REPEAT, CLAMP, (1.1, 1.1), 1, 0),
        (CLAMP, REPEAT, (1.1, 0.1), 0, 2),
    ],
)
def test_wrap_modes_pick_the_right_texel(glb, across, down, uv, row, column):
    mesh = load(Gltf().textured(uvs=[uv] * 3, sampler={"wrapS": across, "wrapT": down}).save(glb))
    texture = mesh.textures[0]
    size = np.array([texture.width, texture.height])
    texel = np.floor(mesh.uvs[0] * size).astype(int)
    x, y = texel % size if texture.repeats else texel.clip(0, size - 1)
    assert_array_equal(texture.pixels()[y, x], PICTURE[row, column])


@pytest.mark.parametrize(
    "material",
    [
        {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}}}},
        {
            "pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]},
            "emissiveTexture": {"index": 0},
            "emissiveFactor": [1, 1, 1],
        },
    ],
)
def test_other_places_for_a_scans_texture(glb, material):
    file = Gltf().textured()
    file.json["materials"] = [material]
    mesh = load(file.save(glb))
    assert mesh.colors is None
    assert_array_equal(mesh.textures[0].pixels(), PICTURE)


def test_data_uris(tmp_path):
    mesh = load(Gltf().textured(data_uri(encode())).save(tmp_path / "scene.gltf"))
    assert corners(mesh).tolist() == [TRIANGLE]
    assert_array_equal(mesh.textures[0].pixels(), PICTURE)


def test_a_file_saved_on_windows_with_encoded_names(tmp_path):
    file = Gltf().textured("maps\\%E5%A3%81%20one.PNG")
    path = file.save(tmp_path / "мой дом.GLTF", buffer_uri="my%20data.bin")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "my data.bin").write_bytes(file.buffer)
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "壁 one.PNG").write_bytes(encode())
    mesh = load(path)
    assert corners(mesh).tolist() == [TRIANGLE]
    assert_array_equal(mesh.textures[0].pixels(), PICTURE)


def many_copies(file, levels):
    file.json["nodes"] = [{"children": [level + 1] * 10} for level in range(levels)] + [{"mesh": 0}]


def without_data(file):
    return file.add("accessors", {"componentType": 5126, "type": "VEC3", "count": 3_000_000})


def instanced(file, **attributes):
    file.json["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": attributes}}


DAMAGE = {
    "3,000,000 rows but no data": lambda file: file.attributes.update(POSITION=without_data(file)),
    "rows but no data": lambda file: instanced(file, TRANSLATION=without_data(file)),
    "infinite": lambda file: file.json["nodes"][0].update(scale=[1e308] * 3, translation=[1e308] * 3),
    "vertex index 3 is out of range": lambda file: file.primitive.update(indices=file.accessor([0, 1, 3], "u2")),
    "not integers": lambda file: file.primitive.update(indices=file.accessor([0, 1, 2])),
    "NaN": lambda file: file.attributes.update(POSITION=file.accessor([[np.nan, 0, 0]] * 3)),
    "transform is NaN": lambda file: file.json["nodes"][0].update(scale=[1, math.nan, 1]),
    "cycle": lambda file: file.json.update(nodes=[{"children": [1]}, {"mesh": 0, "children": [0]}]),
    "no triangles": lambda file: file.primitive.update(mode=0),
    r"meshes\[-1\]": lambda file: file.json["nodes"][0].update(mesh=-1),
    "truncated": lambda file: file.json["accessors"][0].update(count=6),
    "'componentType' is missing": lambda file: file.json["accessors"][0].pop("componentType"),
    "2 values of COLOR_0": lambda file: file.attributes.update(COLOR_0=file.accessor(np.eye(2, 3))),
    "no TEXCOORD_1": lambda file: file.textured(texCoord=1),
    "not a glTF 2 file": lambda file: file.json["asset"].update(version="1.0"),
    "extension ACME_voxels": lambda file: file.json.update(extensionsRequired=["ACME_voxels"]),
    "triangles are more than the limit": lambda file: file.json["accessors"][0].update(count=3 * 10**12),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cause", DAMAGE)
def test_damage_is_named_with_the_path(glb, cause):
    file = Gltf()
    DAMAGE[cause](file)
    with pytest.raises(FileFormatError, match=rf"scene\.glb: .*{cause}"):
        load(file.save(glb))


def test_an_attribute_without_data_is_zeros(tmp_path):
    file = Gltf(TRIANGLE * 10_000)
    file.attributes["COLOR_0"] = file.add("accessors", {"componentType": 5126, "type": "VEC3", "count": 30_000})
    (tmp_path / "data.bin").write_bytes(file.buffer)
    assert not load(file.save(tmp_path / "scene.gltf", buffer_uri="data.bin")).colors.any()


def test_a_custom_attribute_makes_no_copies(glb):
    file = Gltf()
    instanced(file, _ID=without_data(file))
    assert corners(load(file.save(glb))).tolist() == [TRIANGLE]


def test_copies_count_towards_the_limits(glb, monkeypatch):
    file = Gltf(TRIANGLE * 10_000)
    many_copies(file, levels=4)
    with pytest.raises(FileFormatError, match="100,000,000 triangles are more than the limit"):
        load(file.save(glb))
    monkeypatch.setattr("navarena_gym.scenes.meshes.gltf_nodes.MAX_PLACEMENTS", 5000)
    with pytest.raises(FileFormatError, match="limit of 5,000 nodes"):
        load(glb)


@pytest.mark.parametrize("name", ["scene.glb", "scene.gltf"])
def test_every_truncation_is_refused(tmp_path, name):
    path = Gltf().textured().save(tmp_path / name)
    content = path.read_bytes()
    for size in range(1, len(content), 7):
        path.write_bytes(content[:size])
        with pytest.raises(FileFormatError, match=r"truncated|not a glTF file"):
            load(path, colored=False)


def test_filters_survive_writing(tmp_path):
    path = Gltf().textured(sampler={"magFilter": 9728, "minFilter": 9985}).save(tmp_path / "a.glb")
    write_glb(load(path), tmp_path / "b.glb")
    for name in ("a.glb", "b.glb"):
        assert load(tmp_path / name).textures[0].filters == ("nearest", "linear", "nearest")
