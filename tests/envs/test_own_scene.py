import dataclasses
import json
import multiprocessing
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym.core.errors import DataNotFoundError, NavArenaError, SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.sampling.sampled import unseen_house
from navarena_gym.scenes.meshes import stored_scene
from navarena_gym.scenes.meshes.file_scene import FileScene
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.storage import disk_cache

FLAT = ("##########", "#....#...#", "#....#...#", "#........#", "#....#...#", "#....#...#", "##########")


def write_obj(path, scale=1, roof=False):
    mesh = worlds.mesh(FLAT)
    vertices, triangles = mesh.vertices, mesh.triangles
    if roof:
        vertices = np.vstack([vertices, [(-1, 3.2, -1), (-1, 3.2, 8), (11, 3.2, 8), (11, 3.2, -1)]])
        triangles = np.vstack([triangles, len(mesh.vertices) + np.array([(0, 1, 2), (0, 2, 3)])])
    lines = [f"v {x} {y} {z}" for x, y, z in vertices * scale] + [f"f {a} {b} {c}" for a, b, c in triangles + 1]
    path.write_text("\n".join(lines))
    return path


def make(scene, **arguments):
    return gymnasium.make("NavArena/PointNav-v0", scene=scene, **{"sensors": ["depth"], **arguments}).unwrapped


def test_episodes_are_sampled_on_the_floor_and_not_on_the_roof(tmp_path):
    env = make(write_obj(tmp_path / "my room.obj", roof=True), up_axis="y")
    assert env.reset(seed=0)[0]["depth"].all()
    assert len(env.episodes) == 100
    for episode in env.episodes:
        assert episode.start_position[1] < 0.5
        assert 1 <= env.navmesh.geodesic_distance(episode.start_position, episode.goals) + 1e-3 < 30


def test_own_episodes_in_an_own_scene(tmp_path):
    episodes = {"episodes": [worlds.episode("a", (2, 0.2, 3.5), (8, 0.2, 3.5), scene="anything")]}
    env = make(write_obj(tmp_path / "room.obj"), dataset_path=worlds.write_json(tmp_path / "mine.json", episodes))
    info = env.reset()[1]
    assert (info["distance_to_goal"], info["generated"]) == (pytest.approx(6, abs=0.05), False)


@pytest.mark.parametrize(("unit", "advice"), [(1000, "scale=0.001"), (100, "scale=0.01")])
def test_a_mesh_in_other_units_says_which_scale_to_pass(tmp_path, unit, advice):
    path = write_obj(tmp_path / "room.obj", scale=unit)
    with pytest.raises(NavArenaError, match=advice):
        make(path)
    assert make(path, scale=1 / unit).reset()[1]["distance_to_goal"] < 15


def test_a_mesh_on_its_side_says_so(tmp_path):
    with pytest.raises(NavArenaError, match=r"up_axis.*check_scene=False"):
        make(write_obj(tmp_path / "room.obj"), up_axis="z")
    assert make(tmp_path / "room.obj", up_axis="z", check_scene=False).reset()


def test_a_navmesh_that_does_not_fit_its_mesh_says_so(data_root):
    scene = data_root / "scene_datasets/demo/one.glb"
    assert make(scene).reset()[0]["depth"].all()
    with pytest.raises(SettingError, match="up_axis='y'"):
        make(scene, up_axis="y").reset()


def test_a_missing_scene_is_named(tmp_path):
    with pytest.raises(DataNotFoundError, match=r"absent\.obj"):
        make(tmp_path / "absent.obj")


def test_the_navmesh_is_baked_for_any_other_body_or_if_there_is_none(data_root, make_r2r):
    def navmesh(scene, **arguments):
        env = make_r2r(scenes=[scene], **arguments)
        env.reset()
        return env.navmesh

    assert navmesh("one").area == 10
    assert navmesh("one", body_radius=0.2).settings.body_radius == 0.2
    assert navmesh("one", body_radius=0.2).area < 7
    (data_root / "scene_datasets/demo/two.navmesh").unlink()
    assert navmesh("two").name.startswith("baked")


@pytest.fixture
def fresh_scene(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path)
    write_glb(worlds.mesh(FLAT), tmp_path / "flat.glb")
    return FileScene(MeshFile(tmp_path / "flat.glb"))


def test_bakes_are_cached_by_content_and_body(fresh_scene, tmp_path, monkeypatch):
    bakes, bake = [], stored_scene.bake_at_any_width
    monkeypatch.setattr(stored_scene, "bake_at_any_width", lambda *arguments: bakes.append(1) or bake(*arguments))
    first = fresh_scene.load_navmesh(Body())
    moved = dataclasses.replace(fresh_scene, mesh_file=MeshFile((tmp_path / "flat.glb").rename(tmp_path / "moved.glb")))
    assert (moved.load_navmesh(Body()).digest, len(bakes)) == (first.digest, 1)
    moved.load_navmesh(Body(0.88, 0.18))
    write_glb(worlds.mesh(), tmp_path / "moved.glb")
    assert moved.load_navmesh(Body()).digest != first.digest
    assert len(bakes) == 3


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_workers_may_bake_one_scene_at_once(fresh_scene, tmp_path):
    with multiprocessing.get_context("fork").Pool(3) as pool:
        assert len({navmesh.digest for navmesh in pool.map(fresh_scene.load_navmesh, [Body()] * 6, 1)}) == 1
    assert len(list(tmp_path.glob("scenes/*"))) == 1


@pytest.mark.parametrize("name", ["cube-room/cube-room.gltf", "home-theater/home-theater.gltf"])
def test_the_sample_rooms(reference, name):
    observation, info = make(reference / "samples/meshes" / name, up_axis="y", sensors=["rgb"]).reset(seed=0)
    assert observation["rgb"].std() > 5 and 1 <= info["distance_to_goal"] <= 30


def test_a_scene_that_is_saved_again_is_loaded_again(tmp_path):
    def look(scale):
        env = make(write_obj(tmp_path / "room.obj", scale), normalize_depth=False, check_scene=False)
        env.reset(seed=0)
        return env.navmesh.area, max(view["depth"].max() for view in env.observe_panorama())

    small, large = look(0.7), look(2.5)
    assert large[0] > 9 * small[0] and large[1] > 2 * small[1]


def test_a_mesh_beside_an_episode_file_is_checked_too(tmp_path):
    write_obj(tmp_path / "room.obj")
    path = worlds.write_json(tmp_path / "mine.json", {"episodes": [worlds.episode(1, scene="room.obj")]})
    with pytest.raises(NavArenaError, match="up_axis"):
        make(None, dataset_path=path).reset()


@pytest.mark.parametrize("number", range(6))
def test_a_house_on_its_side_never_passes_in_silence(tmp_path, number):
    write_glb(unseen_house("val_unseen", number).load_mesh(colored=False), tmp_path / "house.glb")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*the stairs are too steep")
        assert make(tmp_path / "house.glb", up_axis="z").reset()
        with pytest.raises((NavArenaError, UserWarning), match="on its side"):
            make(tmp_path / "house.glb", up_axis="y")


@pytest.mark.parametrize("path", ["", [], ["room.obj", ""]])
def test_a_path_that_is_none_does_not_fall_back_to_houses(path):
    with pytest.raises(SettingError, match="must be a path"):
        make(path)


@pytest.fixture
def scans(tmp_path):
    """As a phone exports them: each in a folder, under the same name, among other files."""
    for name, scale in (("hall", 1), ("flat", 1.5)):
        (tmp_path / "scans" / name).mkdir(parents=True)
        write_obj(tmp_path / "scans" / name / "textured.obj", scale)
    for name in ("hall/._textured.obj", "hall/textured_semantic.ply", "recipe.yaml", "notes.txt"):
        (tmp_path / "scans" / name).write_text("steps: 1")
    return tmp_path / "scans"


def test_a_folder_is_the_list_of_its_scans(scans):
    folder, listed = make(scans), make([scans / "hall/textured.obj", scans / "flat/textured.obj"])
    assert list(folder.episodes.scene_ids) == ["flat/textured.obj", "hall/textured.obj"]
    assert len(folder.episodes) == 200
    for index, widest in ((0, 15), (199, 10)):
        one, other = (env.reset(options={"episode_index": index})[1] for env in (folder, listed))
        assert one["scene_id"] == other["scene_id"] and np.array_equal(one["position"], other["position"])
        assert folder.navmesh.bounds[1][0] == pytest.approx(0.9 * widest, abs=0.5)
    kept = make(scans, scenes=["hall/textured.obj"]).episodes
    assert len(kept) == 100 and kept[0].start_position == folder.episodes[100].start_position


def test_a_run_in_several_scans_is_stored_and_resumed(scans, navarena):
    flags = ("--env", "NavArena/PointNav-v0", "--agent-class", "Oracle", "--track", "full", "--sample", 2)
    for more in ((), ("--resume",)):
        navarena(
            "eval", *flags, "--env-arg", f"scene=[{scans}/hall,{scans}/flat/textured.obj]", "--output-dir", "out", *more
        )
    results = json.loads(Path("out/results.json").read_text())
    assert len(results["run"]["navmeshes"]) == 2 and results["metrics"]["success"]["mean"] == 1


def test_stored_episodes_find_their_scans_by_name(tmp_path):
    paths = [write_obj(tmp_path / "one.obj"), write_obj(tmp_path / "two.obj", 1.5)]
    episode = worlds.episode(0, (3, 0.2, 3), (5, 0.2, 3), scene="theirs/two.glb")
    worlds.write_json(tmp_path / "val.json.gz", {"episodes": [episode]})
    env = make(paths, dataset_path=tmp_path / "val.json.gz")
    assert env.reset() and env.navmesh.bounds[1][0] > 10
    with pytest.raises(SettingError, match="0 of the files of `scene` have that name"):
        make([paths[0], write_obj(tmp_path / "three.obj")], dataset_path=tmp_path / "val.json.gz")


def test_what_suits_one_scan_is_refused_for_several(scans, tmp_path):
    with pytest.raises(SettingError, match="floor_point can suit only one scene"):
        make(scans, floor_point=(1, 0, 1))
    with pytest.raises(DataNotFoundError, match=r"gone\.obj is not a file"):
        make([scans, "gone.obj"])
    (tmp_path / "empty").mkdir()
    with pytest.raises(DataNotFoundError, match="holds none"):
        make(tmp_path / "empty")
