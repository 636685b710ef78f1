"""Annotations as an environment gives them, and files that are saved otherwise, damaged or missing."""

import codecs
import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from annotations import annotated_scenes as scenes
from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.scenes.habitat.descriptors import read_descriptor

pytestmark = pytest.mark.filterwarnings("error")

ROOT = Path("data/scene_datasets")
SMALL = {"sensors": ["semantic"], "rgb_size": (24, 32)}
DESCRIPTORS = {"hm3d": "*.semantic.txt", "mp3d": "*.house", "gibson": "*.scn", "replica": "info_semantic.json"}


def write_episodes(*scenes_and_configs, category="chair", object_id=scenes.IDS["armchair"]):
    point = {"agent_state": {"position": [4, 0.1, 2.2], "rotation": [0, 0, 0, 1]}}
    goal = {"object_id": object_id, "object_category": category, "position": [5, 0.4, 0.8], "view_points": [point]}
    start = {"start_position": [3, 0.1, 2.6], "start_rotation": [0, 0, 0, 1], "goals": [goal]}
    episodes = [
        start | {"episode_id": number, "scene_id": str(scene), "scene_dataset_config": str(config)}
        for number, (scene, config) in enumerate(scenes_and_configs)
    ]
    content = {"episodes": episodes, "category_to_task_category_id": {category: 0, "bed": 1}}
    scenes.write_json(Path("data/datasets/objectnav/mine/val/val.json"), content)


def make(**arguments):
    return gymnasium.make("NavArena/ObjectNav-v0", data_root="data", dataset="mine", **SMALL | arguments).unwrapped


def find(pattern):
    (path,) = ROOT.rglob(pattern)
    return path


def test_hm3d_gives_ids_names_boxes_and_the_tasks_categories():
    write_episodes(scenes.hm3d(ROOT))
    env = make()
    observation, _ = env.reset()
    seen = env.observe_semantic()
    assert np.array_equal(seen["semantic"], observation["semantic"])
    assert {"poster", "wall", "floor"} <= {seen["labels"][number] for number in np.unique(seen["semantic"])}
    assert env.goal_categories() == {scenes.IDS["bed"]: "bed", scenes.IDS["armchair"]: "chair"}
    (bed,) = (one for one in env.observe_annotations().objects if one.category == "bed")
    np.testing.assert_allclose(bed.box.bounds.ravel(), scenes.BOXES["bed"], atol=1e-5)


def test_scenes_of_every_kind_share_a_batch_and_survive_pickling():
    write_episodes(*(scenes.FORMATS[name](ROOT) for name in ("hm3d", "mp3d", "composed")))
    alone = make()
    expected = {}
    for index in range(3):
        observation, info = alone.reset(options={"episode_index": index})
        expected[info["scene_id"]] = observation["semantic"]
        assert np.array_equal(pickle.loads(pickle.dumps(alone)).observe_semantic()["semantic"], observation["semantic"])
    envs = gymnasium.make_vec("NavArena/ObjectNav-v0", 8, data_root="data", dataset="mine", **SMALL)
    observations, info = envs.reset(seed=0)
    assert set(info["scene_id"]) == set(expected)
    assert np.array_equal(observations["semantic"], [expected[scene_id] for scene_id in info["scene_id"]])


@pytest.mark.parametrize("scene", ["mesh.ply", "habitat/mesh_semantic.ply", "habitat/room.stage_config.json"])
def test_replica_opens_by_any_of_its_files(scene):
    scenes.replica(ROOT)
    write_episodes((f"replica/room/{scene}", "default"))
    env = make()
    assert scenes.IDS["wall"] in env.reset()[0]["semantic"]
    assert env.observe_semantic()["labels"][scenes.IDS["armchair"]] == "chair"


def test_a_generated_house_has_annotations_too():
    env = gymnasium.make("NavArena/ObjectNav-v0", **SMALL).unwrapped
    env.reset(seed=0)
    annotations, categories = env.observe_annotations(), env.goal_categories()
    regions = {region.region_id: region for region in annotations.regions}
    assert all(regions[one.region].contains(one.box.center) for one in annotations.objects)
    assert {categories[int(goal.object_id)] for goal in env.episode.goal_objects} == {env.episode.object_category}


@pytest.mark.parametrize("name", DESCRIPTORS)
@pytest.mark.parametrize(
    "save",
    [lambda text: codecs.BOM_UTF8 + text, lambda text: text.replace(b"\n", b"\r\n"), lambda text: text + b"\n \n"],
    ids=["with a byte order mark", "on Windows", "with blank lines"],
)
def test_a_descriptor_reads_the_same_however_it_is_saved(name, save):
    scenes.FORMATS[name](ROOT)
    path = find(DESCRIPTORS[name])
    clean = repr(read_descriptor(path))
    path.write_bytes(save(path.read_bytes()))
    assert repr(read_descriptor(path)) == clean


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_descriptor_that_is_cut_short_is_named(name):
    scenes.FORMATS[name](ROOT)
    path = find(DESCRIPTORS[name])
    text = path.read_text()
    path.write_text(text[: text.rindex("O  ")] if name == "mp3d" else text[:-8])
    with pytest.raises(FileFormatError, match=path.name):
        read_descriptor(path)


@pytest.mark.parametrize("with_config", [True, False])
@pytest.mark.parametrize(
    ("name", "pattern"),
    [("hm3d", "*.semantic.txt"), ("hm3d", "*.semantic.glb"), ("mp3d", "*.house"), ("mp3d", "*_semantic.ply")],
)
def test_a_missing_annotation_is_named_and_stops_only_the_semantic_sensor(navarena, name, pattern, with_config):
    scene, config = scenes.FORMATS[name](ROOT)
    write_episodes((scene, config if with_config else "default"))
    (path := find(pattern)).unlink()
    assert make(sensors=["depth"], depth_size=(8, 8)).reset()[0]["depth"].any()
    env = make(sensors=[])
    env.reset()
    with pytest.raises(DataNotFoundError, match=path.name):
        env.observe_semantic()
    assert path.name in navarena("data", "check", "--data-root", "data", status=1)


def test_a_scan_without_annotations_says_where_they_would_be():
    write_episodes((scenes.write_scan(ROOT / "plain/room.glb"), "default"))
    with pytest.raises(SettingError, match=r"NAME\.semantic\.glb"):
        make().reset()


def test_a_config_decides_which_way_is_up_in_a_mesh():
    upright = [(scenes.corners(box), None, (9, 9, 9)) for box in scenes.BOXES.values()]
    scene = scenes.write_glb(ROOT / "mine/room.glb", upright)
    config = scenes.write_config(
        ROOT / "mine/mine.scene_dataset_config.json", ["*.glb"], up=[0, 1, 0], front=[0, 0, -1]
    )
    write_episodes((scene, config), (scenes.write_scan(ROOT / "plain/room.glb"), "default"))
    env = make(sensors=["depth"], depth_size=(24, 32))
    configured, scanned = (env.reset(options={"episode_index": index})[0]["depth"] for index in range(2))
    np.testing.assert_allclose(configured, scanned, atol=1e-5)


def test_the_index_of_a_content_folder_keeps_each_scenes_config():
    scene, config = scenes.composed(ROOT)
    write_episodes(("flat", config))
    split = Path("data/datasets/objectnav/mine/val/val.json")
    scenes.write_json(split.with_name("content") / "flat.json", json.loads(split.read_text()))
    split.write_text('{"episodes": []}')
    assert make().episodes.scene("flat").name == str(scene.absolute())
    assert make().episodes.scene_configs == {"flat": "flats/flats.scene_dataset_config.json"}
