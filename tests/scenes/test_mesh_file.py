import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from scenes.mesh_builders import PICTURE, Gltf, corners, encode, load, normals

REFERENCE = Path(__file__).resolve().parents[3] / "shared" / "reference"


@pytest.fixture
def scene(tmp_path):
    folder = tmp_path / "house"
    folder.mkdir()
    file = Gltf().textured("wall.png")
    (folder / "wall.png").write_bytes(encode())
    (folder / "scene.bin").write_bytes(file.buffer)
    return file.save(folder / "scene.gltf", buffer_uri="scene.bin")


def test_z_up_is_the_default_and_scale_gives_metres(tmp_path):
    path = Gltf([[100, 200, 300], [0, 0, 0], [100, 0, 0]]).save(tmp_path / "scene.glb")
    mesh = MeshFile(path, scale=0.01).load(colored=False)
    assert_allclose(mesh.vertices[0], [1, 3, -2])
    assert (mesh.vertices.dtype, mesh.triangles.dtype) == (np.float32, np.int32)
    assert load(path).vertices[0].tolist() == [100, 200, 300]


@pytest.mark.parametrize("setting", [{"up_axis": "x"}, {"scale": 0}, {"scale": float("nan")}, {"scale": "2"}])
def test_settings_are_checked_before_anything_is_opened(setting):
    with pytest.raises(SettingError, match=next(iter(setting))):
        MeshFile(Path("absent.glb"), **setting)


def test_importing_loads_no_reader():
    code = "import sys, navarena_gym.scenes.meshes.mesh_file; print({'trimesh', 'PIL.Image'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_missing_file(tmp_path):
    file = MeshFile(tmp_path / "absent.glb")
    for use in (file.digest, lambda: file.load(False)):
        with pytest.raises(DataNotFoundError, match=r"absent\.glb does not exist"):
            use()


@pytest.mark.parametrize("suffix", [".glb", ".gltf", ".obj", ".ply"])
@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"<html>Sign in", "not an? "), (encode(), "not an? ")])
def test_empty_and_foreign_files(tmp_path, suffix, content, cause):
    path = tmp_path / f"scene{suffix}"
    path.write_bytes(content)
    with pytest.raises(FileFormatError, match=rf"scene\{suffix}: .*{cause}"):
        load(path)


def test_another_format_is_told_the_choices(tmp_path):
    (tmp_path / "scene.fbx").write_text("Kaydara")
    with pytest.raises(FileFormatError, match=r"\.glb, \.gltf, \.obj, \.ply"):
        load(tmp_path / "scene.fbx")


def test_the_digest_follows_content_and_settings_but_not_place(scene, tmp_path):
    digests = [MeshFile(scene).digest(), MeshFile(scene, "y").digest(), MeshFile(scene, scale=2).digest()]
    assert MeshFile(shutil.copytree(scene.parent, tmp_path / "copy") / scene.name, scale=1).digest() == digests[0]
    for path in scene.parent.iterdir():
        path.write_bytes(path.read_bytes() + b" ")
        digests.append(MeshFile(scene).digest())
    assert len(set(digests)) == 6


def test_depth_needs_no_texture_but_colour_does(scene):
    complete = MeshFile(scene).digest()
    (scene.parent / "wall.png").unlink()
    mesh = load(scene, colored=False)
    assert (len(mesh.triangles), mesh.uvs, mesh.colors, mesh.textures) == (1, None, None, ())
    assert MeshFile(scene).digest() != complete
    with pytest.raises(DataNotFoundError, match=r"scene\.gltf needs .*wall\.png"):
        load(scene)


@pytest.mark.parametrize(
    "name", ["../wall.png", "a/../../wall.png", "%2E%2E%2Fwall.png", "..\\wall.png", "{}", "file://{}"]
)
def test_files_outside_the_folder_are_not_read(scene, tmp_path, name):
    outside = tmp_path / "wall.png"
    outside.write_bytes(encode())
    Gltf().textured(name.format(outside)).save(scene)
    before = MeshFile(scene).digest()
    outside.write_bytes(encode() + b" ")
    assert MeshFile(scene).digest() == before
    with pytest.raises(FileFormatError, match="outside the scene's folder"):
        load(scene)


def test_web_addresses_are_refused(scene):
    with pytest.raises(FileFormatError, match="outside the scene's folder"):
        load(Gltf().save(scene, buffer_uri="http://example.invalid/scene.bin"), colored=False)


@pytest.mark.parametrize("linked", [["scene.gltf"], ["scene.gltf", "scene.bin", "wall.png"]])
def test_links_that_the_user_made_are_followed(scene, tmp_path, linked):
    for name in linked:
        (tmp_path / name).symlink_to(scene.parent / name)
    assert_array_equal(load(tmp_path / "scene.gltf").textures[0].pixels(), PICTURE)


def test_textures_outlive_pickling_and_a_change_of_directory(scene, monkeypatch):
    monkeypatch.chdir(scene.parent)
    mesh = load(Path(scene.name))
    monkeypatch.chdir(scene.parent.parent)
    assert_array_equal(pickle.loads(pickle.dumps(mesh)).textures[0].pixels(), PICTURE)


@pytest.mark.skipif(not REFERENCE.is_dir(), reason="needs the reference scenes in ../shared")
@pytest.mark.parametrize(
    ("name", "sides", "textures"),
    [
        ("data/scene_datasets/synthetic/scan1.glb", 1, 20),
        ("samples/meshes/cube-room/cube-room.gltf", 1, 1),
        ("samples/meshes/home-theater/home-theater.gltf", 1, 0),
        ("samples/meshes/frl_apartment_sofa.glb", 2, 1),
    ],
)
def test_real_files_agree_with_trimesh(name, sides, textures):
    trimesh = pytest.importorskip("trimesh")
    expected = trimesh.load(REFERENCE / name, force="mesh", process=False, skip_materials=True)
    mesh = load(REFERENCE / name)
    assert (len(mesh.triangles), len(mesh.textures)) == (sides * len(expected.faces), textures)
    assert_allclose([mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)], expected.bounds, atol=1e-5)
    assert np.linalg.norm(normals(mesh), axis=1).sum() / 2 == pytest.approx(sides * expected.area, rel=1e-4)
    assert_array_equal(corners(mesh), corners(load(REFERENCE / name, colored=False)))
