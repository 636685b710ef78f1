from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from navarena_gym.core.errors import SettingError
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh import Mesh, Texture
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from scenes.mesh_builders import PICTURE, corners


@pytest.fixture
def mesh():
    random = np.random.default_rng(0)
    return Mesh(
        vertices=random.normal(size=(256, 3)).astype(np.float32),
        triangles=random.integers(256, size=(900, 3), dtype=np.int32),
        uvs=random.normal(size=(256, 2)).astype(np.float32),
        colors=np.column_stack([random.permutation(256) for _ in range(3)]).astype(np.uint8),
        texture_ids=random.integers(-1, 2, size=900, dtype=np.int32),
        textures=[Texture(2, 3, lambda: PICTURE), Texture(1, 3, lambda: PICTURE[1:], repeats=False)],
        semantic_ids=random.choice([0, 3, 70_000], size=900).astype(np.int32),
    )


def test_a_round_trip_changes_nothing_but_the_order(mesh, tmp_path):
    write_glb(mesh, tmp_path / "house.glb")
    back = MeshFile(tmp_path / "house.glb").load(colored=True)
    order = np.argsort(mesh.texture_ids, kind="stable")
    textured = back.texture_ids >= 0
    assert_array_equal(corners(back), corners(mesh)[order])
    assert_array_equal(back.colors[back.triangles], mesh.colors[mesh.triangles[order]])
    assert_array_equal(back.uvs[back.triangles[textured]], mesh.uvs[mesh.triangles[order][textured]])
    assert_array_equal(back.texture_ids, mesh.texture_ids[order])
    assert_array_equal(back.semantic_ids, mesh.semantic_ids[order])
    assert [(texture.pixels().tolist(), texture.repeats) for texture in back.textures] == [
        (texture.pixels().tolist(), texture.repeats) for texture in mesh.textures
    ]


def test_a_bare_mesh_stays_white(mesh, tmp_path):
    write_glb(Mesh(mesh.vertices, mesh.triangles), tmp_path / "house.glb")
    back = MeshFile(tmp_path / "house.glb").load(colored=True)
    assert (back.colors == 255).all()
    assert (back.textures, back.semantic_ids) == ((), None)


def test_another_reader_sees_a_z_up_model(mesh, tmp_path):
    trimesh = pytest.importorskip("trimesh")
    write_glb(replace(mesh, texture_ids=np.zeros(900, np.int32)), tmp_path / "house.glb")
    (read,) = trimesh.load(tmp_path / "house.glb", process=False).geometry.values()
    assert_array_equal(read.triangles, corners(mesh)[..., [0, 2, 1]] * (1, -1, 1))
    assert_array_equal(read.visual.material.baseColorTexture, PICTURE)


def test_a_refusal_leaves_the_old_file(mesh, tmp_path):
    (tmp_path / "house.glb").write_text("old")
    with pytest.raises(SettingError, match="semantic ids"):
        write_glb(replace(mesh, semantic_ids=np.full(900, 2**24 + 1)), tmp_path / "house.glb")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
