import dataclasses
import gzip
import json
import math
import shutil

import pytest

import worlds
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.poses import rotation_of
from navarena_gym.datasets.habitat.reader import read_episode_file


def read(tmp_path, *episodes):
    return read_episode_file(worlds.write_json(tmp_path / "split.json.gz", {"episodes": list(episodes)})).episodes


@pytest.mark.parametrize("written", [7, 7.0, "7"])
def test_ids_are_text(tmp_path, written):
    assert read(tmp_path, worlds.episode(written))[0].episode_id == "7"


@pytest.mark.parametrize("prefix", ["", "data/scene_datasets/", "./data/scene_datasets/", "C:\\data\\scene_datasets\\"])
def test_scene_ids_are_relative_to_the_scene_folder(tmp_path, prefix):
    assert read(tmp_path, worlds.episode(1, scene=f"{prefix}mp3d/a/a.glb"))[0].scene_id == "mp3d/a/a.glb"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_editors_save_them(tmp_path, encoding):
    content = {"episodes": [worlds.episode(1, instruction={"instruction_text": "बाएँ मुड़ें"})]}
    path = tmp_path / "Split.JSON"
    path.write_bytes(json.dumps(content, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding))
    assert read_episode_file(path).episodes[0].instruction == "बाएँ मुड़ें"


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"start_position": [0, 1]}, "start_position must be 3 finite numbers"),
        ({"start_position": [0, float("nan"), 0]}, "start_position must be 3 finite numbers"),
        ({"start_rotation": [0, 0, 0, 0]}, "all zeros"),
        ({"goals": [{}]}, "has no 'position'"),
        ({"episode_id": 1}, "used twice"),
    ],
)
def test_a_bad_episode_is_named(tmp_path, fields, problem):
    with pytest.raises(FileFormatError, match=f"split.json.gz: episode number 2.*{problem}"):
        read(tmp_path, worlds.episode(1), worlds.episode(2) | fields)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (gzip.compress(b'{"episodes": []}')[:-9], "truncated"),
        (b'{"episodes": []}', "take .gz off its name"),
        (gzip.compress(b"<html>"), "not valid JSON"),
        (gzip.compress(b'{"rows": []}'), "not an episode file"),
    ],
    ids=["truncated", "unzipped", "html", "other JSON"],
)
def test_a_bad_file_is_named(tmp_path, data, problem):
    (tmp_path / "split.json.gz").write_bytes(data)
    with pytest.raises(FileFormatError, match=f"split.json.gz: .*{problem}"):
        read_episode_file(tmp_path / "split.json.gz")


def test_objectnav_ids_that_repeat_become_places_in_the_file_as_in_habitat(tmp_path):
    def ids_after_reading(*ids):
        fields = {"instruction": None, "goals": [], "object_category": "bed"}
        return [episode.episode_id for episode in read(tmp_path, *(worlds.episode(one) | fields for one in ids))]

    assert ids_after_reading(5, 9, 5) == ["0", "1", "2"]
    assert ids_after_reading(5, 9, 4) == ["5", "9", "4"]


def test_other_ids_that_repeat_are_numbered(tmp_path):
    episodes = read(tmp_path, *(worlds.episode(one) | {"instruction": None} for one in (5, 9, 5, "5-2", 5)))
    assert [episode.episode_id for episode in episodes] == ["5", "9", "5-3", "5-2", "5-4"]


@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 0, 1, 2]])
def test_a_start_rotation_may_have_w_first(tmp_path, order):
    written = [rotation_of(math.radians(205))[axis] for axis in order]
    assert math.degrees(read(tmp_path, worlds.episode(1, start_rotation=written))[0].start_yaw) == pytest.approx(-155)


@pytest.mark.parametrize("rotation", [[0.2, 0, 0, 1], [0, 0, 0.7, 0.7], [0.5, 0.5, 0.5, 0.5]])
def test_a_start_that_is_not_upright_is_refused(tmp_path, make_r2r, rotation):
    with pytest.raises(FileFormatError, match="not upright"):
        read(tmp_path, worlds.episode(1, start_rotation=rotation))
    env = make_r2r()
    with pytest.raises(SettingError, match="not upright"):
        env.reset(options={"episode": dataclasses.replace(env.episodes[0], start_rotation=tuple(rotation))})


@pytest.mark.parametrize("kind", [int, float, str])
def test_the_ids_of_scenes_objects_and_pictures_may_be_numbers_or_text(tmp_path, kind):
    pose = {"position": [0, 0, 0], "rotation": [0, 0, 0, 1]}
    goal = pose | {"object_id": 5, "object_category": "bed", "view_points": [{"agent_state": pose}]}
    goal["image_goals"] = [pose | {"hfov": hfov} for hfov in (60, 70)]
    picture = worlds.episode(1, goal=None, scene=kind(12), goal_object_id=kind(5), goal_image_id=kind(1))
    content = {"episodes": [picture | {"object_category": "bed"}], "goals": {"12_5": goal}}
    content["category_to_task_category_id"] = {"bed": kind(3)}
    file = read_episode_file(worlds.write_json(tmp_path / "pictures.json", content))
    assert (file.episodes[0].scene_id, file.episodes[0].goal_view.hfov, file.categories) == ("12", 70, {"bed": 3})
    in_turn = worlds.episode(1, goal=None, scene=kind(12), tasks=[["bed", "image", kind(5), kind(1)]])
    file = read_episode_file(
        worlds.write_json(tmp_path / "goat.json", {"episodes": [in_turn], "goals": {"12_bed": [goal]}})
    )
    assert file.episodes[0].subgoals[0].goal_view.hfov == 70


@pytest.mark.parametrize(
    ("subset", "walks"),
    [
        ("val/Five_bertidx", ["val_gt", "other_gt"]),
        ("val/few", ["val_guide_gt", "val_follower_gt"]),
        ("val/few_follower", ["val_follower_gt", "val_guide_gt"]),
        ("mine/few", ["val_gt"]),
    ],
)
def test_a_subset_has_its_splits_ground_truth_where_that_fits(tmp_path, subset, walks):
    moved = [worlds.episode(2, start=(1.5, 0, 2)), worlds.episode(3, goal=(9, 0, 9))]
    path = worlds.write_json(tmp_path / f"{subset}.json.gz", {"episodes": [worlds.episode(1), *moved]})
    for action, name in enumerate(walks):
        walk = {"locations": [[1.5, 0, 4.5], [3.5, 0, 4.5]], "actions": [action]}
        worlds.write_json(path.with_name(f"{name}.json.gz"), dict.fromkeys("123", walk))
    found = [episode.ground_truth and episode.ground_truth.actions for episode in read_episode_file(path).episodes]
    assert found == [(0,), None, None]


def test_ids_that_were_floats_find_their_episode_their_scene_and_their_ground_truth(data_root, make_r2r):
    shutil.copyfile(data_root / "scene_datasets/demo/one.navmesh", data_root / "scene_datasets/12.navmesh")
    walks = {7.0: {"locations": [[1.5, 0, 4.5]]}}
    worlds.write_split(data_root, "floats", [worlds.episode(7.0, scene=12.0)], ground_truth=walks)
    env = make_r2r(split="floats", scenes=[12])
    env.reset(options={"episode_id": 7.0, "scene_id": 12})
    assert "ndtw" in env.step(0)[4]["metrics"]
