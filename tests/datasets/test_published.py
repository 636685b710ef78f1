"""The published episode files. Their scenes are not public, so they are checked in free space."""

import numpy as np

import worlds
from navarena_gym import Action
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.habitat_format import read_episode_file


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


def test_the_minimal_release_loads(reference):
    assert (
        len(read_episode_file(reference / "samples/habitat_episodes/r2r_v1-3_minimal_val_seen.json.gz").episodes) == 778
    )
