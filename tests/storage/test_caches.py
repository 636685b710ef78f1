import hashlib
import os
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import worlds
from navarena_gym.core.protocols import Body
from navarena_gym.kernels import source_digest, threads
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.cache import SceneCache
from navarena_gym.scenes.meshes.file_scene import FileScene
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.simulators import drawables
from navarena_gym.simulators.habitat import simulator
from navarena_gym.storage import disk_cache, files
from rendering.stages import texture_of, wall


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
        lambda scene: simulator.stage_file(scene, simulator.SHAPE),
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


def test_one_builds_an_entry_while_the_others_wait_for_it(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path)
    builds = []

    def build():
        builds.append(time.sleep(0.1))
        return PackedArrays.of([np.arange(3)])

    with ThreadPoolExecutor(4) as pool:
        entries = list(pool.map(lambda _: disk_cache.cached_arrays("test", "a", build), range(4)))
    assert len(builds) == 1 and all(entry.section(0, int).tolist() == [0, 1, 2] for entry in entries)


def test_a_scene_is_prepared_with_progress_and_without_holding_all_its_textures(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path)
    mesh = replace(wall(2, texture_of([[(0, 0, 0)]])), textures=[texture_of(np.zeros((512, 512, 3)))] * 60)
    monkeypatch.setattr(FileScene, "load_mesh", lambda scene, colored: mesh)
    write_glb(worlds.mesh(), tmp_path / "scan.glb")
    monkeypatch.setattr(threads, "_chosen_count", 2)
    prepare_mesh(wall(2, mesh.textures[0]))  # Compiling takes memory too.
    tracemalloc.start()
    drawable = drawables.drawable_of(FileScene(MeshFile(tmp_path / "scan.glb")), colored=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < drawable.nbytes / 4
    assert np.array_equal(drawable.buffer, prepare_mesh(mesh).buffer)
    assert "Preparing" in capsys.readouterr().err


def test_a_full_cache_goes_on_storing_where_mapped_files_cannot_be_deleted(fetch, tmp_path, monkeypatch):
    monkeypatch.setenv("NAVARENA_DISK_GB", "20e-6")
    fetch("mapped")
    (mapped,), unlink = tmp_path.glob("scenes/*"), Path.unlink

    def as_on_windows(path, missing_ok=False):
        if path == mapped:
            raise PermissionError(13, "The file is in use")
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", as_on_windows)
    assert [fetch(key) for key in "abbcc"] == [True, True, False, True, False]
    assert len(list(tmp_path.glob("scenes/*"))) == 2


def test_a_large_file_is_hashed_once_for_all_processes_until_it_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "cache_root", lambda: tmp_path)
    monkeypatch.setattr(files, "_SECONDS_UNTIL_SETTLED", 0)
    (path := tmp_path / "scan.glb").write_bytes(content := bytes(9_000_000))
    assert files.file_digest(path) == hashlib.sha256(content).hexdigest()
    files._hash_settled_file.cache_clear()
    monkeypatch.setattr(files, "_hash_file", lambda path: "read again")
    assert files.file_digest(path) == hashlib.sha256(content).hexdigest()
    os.utime(path, (1, 1))
    assert files.file_digest(path) == "read again"
