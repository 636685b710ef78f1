"""The published episode files. Their scenes are not public, so they are checked in free space."""

import dataclasses
import math

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym import Action
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.file_datasets import open_episode_files
from navarena_gym.datasets.habitat.reader import read_episode_file
from navarena_gym.scenes.meshes.glb_writer import write_glb


def read_r2r(reference, split):
    return read_episode_file(reference / f"data/datasets/R2R_VLNCE_v1-3_preprocessed/{split}/{split}.json.gz").episodes


def test_the_first_stored_step_of_val_unseen_is_reproduced(reference, data_root, make_r2r):
    episodes = read_r2r(reference, "val_unseen")
    assert len(episodes) == 1839
    (data_root / "scene_datasets/demo/one.navmesh").write_bytes(worlds.navmesh_bytes(["..", ".."]))
    env, centre, matches = make_r2r(), (1, 0, 1), 0
    for episode in episodes:
        actions, locations = episode.ground_truth.actions, episode.ground_truth.locations
        env.reset(options={"episode": Episode("free", "demo/one.glb", centre, episode.start_rotation)})
        for action in actions[: actions.index(Action.FORWARD) + 1]:
            position = env.step(action)[4]["position"]
        matches += np.linalg.norm((position - centre + episode.start_position - locations[1])[::2]) < 0.01
    assert matches >= 1830


def test_the_test_split_has_instructions_and_no_goals(reference):
    episodes = read_r2r(reference, "test")
    assert len(episodes) == 3408
    assert all(episode.instruction and not len(episode.goals) for episode in episodes)


def test_every_episode_file_loads(reference):
    paths = [*reference.glob("data/datasets/**/*.json.gz"), *reference.glob("samples/habitat_episodes/*")]
    for path in paths:
        if not path.name.endswith("_gt.json.gz"):
            dataset = open_episode_files("published", "any", [path], find_scene=None)
            assert all(len(episode.goals) or path.name == "test.json.gz" for episode in dataset), path
    assert len(paths) > 20


@pytest.mark.parametrize(
    ("task", "dataset", "key"),
    [
        ("ObjectNav", "hm3d/v2", "objectgoal"),
        ("InstanceImageNav", "hm3d/v3", "imagegoal"),
        ("ImageNav", "gibson/v2", "imagegoal"),
    ],
)
def test_published_episodes_run_in_a_stand_in_scene(reference, tmp_path, task, dataset, key):
    hall = worlds.mesh(["." * 4] * 4)
    write_glb(
        dataclasses.replace(hall, vertices=(hall.vertices - (2, 0, 2)) * np.float32([8, 3, 8])), tmp_path / "hall.glb"
    )
    source = {"data_root": reference / "data", "dataset": dataset, "split": "val_mini", "scene": tmp_path / "hall.glb"}
    env = gymnasium.make(f"NavArena/{task}-v0", **source, up_axis="z", sensors=[])
    observation, info = env.reset(options={"episode_index": 0})
    assert observation[key].any() and math.isfinite(info["distance_to_goal"])


def test_the_minimal_release_loads(reference):
    assert (
        len(read_episode_file(reference / "samples/habitat_episodes/r2r_v1-3_minimal_val_seen.json.gz").episodes) == 778
    )
