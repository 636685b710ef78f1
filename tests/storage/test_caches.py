import numpy as np
import pytest

import worlds
from navarena_gym.core.protocols import Body
from navarena_gym.kernels import source_digest
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.scenes.cache import SceneCache
from navarena_gym.scenes.meshes.file_scene import FileScene
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.simulators import drawables
from navarena_gym.simulators.habitat import stages
from navarena_gym.storage import disk_cache


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    """Reads an entry of the disk cache, and says whether it had to be built."""
    monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path)

    def fetch(key):
        built = []
        entry = disk_cache.cached_arrays("test", key, lambda: built.append(1) or PackedArrays.of([np.arange(1000)]))
        assert entry.section(0, int).tolist() == list(range(1000))
        return bool(built)

    return fetch


@pytest.mark.parametrize("damage", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-99] + b"x" * 99])
def test_a_damaged_entry_is_rebuilt(fetch, tmp_path, damage):
    assert [fetch("a"), fetch("a")] == [True, False]
    (entry,) = tmp_path.glob("scenes/*")
    entry.write_bytes(damage(entry.read_bytes()))
    assert [fetch("a"), fetch("a")] == [True, False]


def test_the_disk_cache_drops_what_was_used_longest_ago(fetch, monkeypatch):
    monkeypatch.setenv("NAVARENA_DISK_GB", "20e-6")
    assert [fetch(key) for key in "abacab"] == [True, True, False, True, False, True]


def test_the_scene_cache_keeps_its_limit_and_shares_what_is_in_use():
    cache = SceneCache()
    cache.set_limit(250)
    in_use = cache.get("first", lambda: np.zeros(100, np.uint8))
    for key in range(5):
        cache.get(key, lambda: np.zeros(100, np.uint8))
    assert cache.nbytes == 200
    assert cache.get("first", lambda: 1 / 0) is in_use


def test_entries_of_a_read_only_cache_are_used_and_others_go_elsewhere(fetch, tmp_path, monkeypatch):
    assert fetch("stored")
    monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path / "own")
    monkeypatch.setattr(disk_cache, "read_only_roots", lambda: (tmp_path,))
    (tmp_path / "own").mkdir()
    assert [fetch("stored"), fetch("new"), fetch("new")] == [False, True, False]
    assert len(list(tmp_path.glob("scenes/*"))) == len(list(tmp_path.glob("own/scenes/*"))) == 1


@pytest.mark.parametrize(
    "derive",
    [
        lambda scene: scene.load_navmesh(Body()),
        lambda scene: drawables.drawable_of(scene, colored=False),
        lambda scene: stages.stage_file(scene, stages.SHAPE),
    ],
    ids=["navmesh", "drawable", "stage"],
)
def test_what_is_made_from_a_mesh_is_made_again_when_its_reader_changes(derive, tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path)
    monkeypatch.setattr(drawables.SCENE_CACHE, "get", lambda key, build: build())
    write_glb(worlds.mesh(["...."] * 4), tmp_path / "room.glb")
    scene, read_module = FileScene(MeshFile(tmp_path / "room.glb", "z")), source_digest._read_module

    def entries_after_deriving():
        derive(scene)
        return len(list((tmp_path / "scenes").iterdir()))

    assert entries_after_deriving() == entries_after_deriving() == 1
    monkeypatch.setattr(
        source_digest,
        "_read_module",
        lambda name: (b"mended", []) if name.endswith(".gltf") else read_module(name),
    )
    assert entries_after_deriving() == 2
