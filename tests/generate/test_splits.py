import hashlib
import json
import warnings

import gymnasium
import numpy as np
import pytest

from navarena_gym.benchmark.running.run import Run, RunSettings
from navarena_gym.core.errors import SettingError, UnknownEpisodeError
from navarena_gym.datasets.dataset import Computed
from navarena_gym.envs import episode_source
from navarena_gym.envs.registration import built_in_id
from navarena_gym.sampling import sampled
from navarena_gym.scenes.houses import house_scene
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.tasks.objectnav import ObjectNav
from navarena_gym.tasks.r2r_ce import R2RCE

# Scores on these splits are comparable only while the digests hold. A deliberate change needs new -v1 ids.
DIGESTS = {
    ("R2R-CE", "demo"): "3229dde337b53bdb",
    ("RxR-CE", "demo"): "75f581d1c50d4f43",
    ("VLN", "val_seen"): "2f85bd436a7d1a74",
    ("VLN", "val_unseen"): "7c47a0781717db21",
    ("VLN-v1", "val_seen"): "6207d0fa8f5a0790",
    ("VLN-v1", "val_unseen"): "53986cebce315977",
    ("ImageNav", "val_seen"): "ddf2b70338a0317b",
    ("ImageNav", "val_unseen"): "f5da2c6ddc2eb2a9",
    ("InstanceImageNav", "val_seen"): "c1f16b60d2601512",
    ("InstanceImageNav", "val_unseen"): "b0e187dacf300e04",
    ("PointNav", "val_seen"): "fab96317f174b239",
    ("PointNav", "val_unseen"): "0fcd6666d390d821",
    ("ObjectNav", "val_seen"): "55a406873aef2832",
    ("ObjectNav", "val_unseen"): "33b158fe19839fcb",
    ("ObjectNav", "dev"): "e7b2c9b3ea565991",
    ("ObjectNav", "test"): "410221bf845f8db3",
}
VOCABULARY_DIGEST = "55fb8f240b4b205d"


def make(task, **arguments):
    return gymnasium.make(built_in_id(task), sensors=[], **arguments).unwrapped


def digest(content):
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def essentials(episode):
    walk = episode.ground_truth and episode.ground_truth.actions
    start = episode.start_position, episode.start_rotation
    goal = episode.goals.tolist(), episode.instruction, episode.object_category, repr(episode.goal_view)
    return episode.key, episode.tier, episode.max_steps, start, goal, walk


def success_rate(agent, task, split, episodes):
    run = Run(RunSettings(built_in_id(task), agent, {"split": split, "goal_size": (1, 1)}, track="full"))
    return np.mean([record["metrics"]["success"] for record in run.records(episodes)])


@pytest.mark.parametrize(("task", "split"), DIGESTS)
def test_a_fixed_split_is_unchanged_solvable_and_not_trivial(task, split):
    episodes = list(make(task, split=split).episodes)
    assert len(episodes) >= (500 if split.startswith("val") else 100)
    assert success_rate("Oracle", task, split, episodes) == 1
    assert success_rate("Random", task, split, episodes) < 0.1
    assert digest(list(map(essentials, episodes))) == DIGESTS[task, split]


def test_token_and_category_ids_are_unchanged():
    assert digest([R2RCE.splits.vocabulary, ObjectNav.splits.categories]) == VOCABULARY_DIGEST


def test_unseen_floor_plans_are_not_those_of_training():
    def plan(scene):
        return tuple(room.area for room in scene.house.rooms)

    unseen = list(map(HouseScene.named, make("PointNav", split="val_unseen").episodes.scene_ids))
    assert all(scene.seeds.plan >= sampled.TRAINING_HOUSES for scene in unseen)
    assert not set(map(plan, unseen)) & {plan(sampled.training_house(number)) for number in range(300)}


def test_training_is_endless_and_comes_back_to_the_seen_houses():
    train, rng = make("PointNav", split="train").episodes, np.random.default_rng(0)
    visited = {train.scene_ids[train.draw_scene(rng)] for _ in range(1000)}
    assert train.endless and len(visited) > 700
    assert visited >= set(make("PointNav", split="val_seen").episodes.scene_ids)


def test_seen_houses_have_new_episodes():
    train, seen = (make("PointNav", split=split).episodes.episodes_in(0) for split in ("train", "val_seen"))
    assert seen.index(seen[3]) == 3 and train[3] not in seen
    assert train[0].scene_id == seen[0].scene_id
    assert not {episode.start_position for episode in train} & {episode.start_position for episode in seen}


def test_an_episode_is_the_same_however_the_split_is_narrowed():
    whole = make("PointNav", split="train").episodes.find(300)
    for narrowing in ({"num_houses": 3}, {"scenes": ["house-2-0-0"]}):
        assert essentials(make("PointNav", split="train", **narrowing).episodes.find(300)) == essentials(whole)
    with pytest.raises(UnknownEpisodeError):
        make("PointNav", split="train", num_houses=2).episodes.find(300)


def test_without_data_r2r_runs_the_demo_and_warns_once():
    episode_source._warn_of_demo.cache_clear()
    with pytest.warns(UserWarning, match="generated houses.*navarena data fetch"):
        info = make("R2R-CE").reset()[1]
    assert info["generated"] and info["scene_id"].startswith("generated/")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        make("R2R-CE")


def test_with_data_r2r_runs_val_unseen(data_root, monkeypatch):
    monkeypatch.setenv("NAVARENA_DATA_DIR", str(data_root))
    assert not make("R2R-CE").reset()[1]["generated"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data_root": "."}, "data_root would go unused"),
        ({"num_houses": 3}, "num_houses would go unused"),
        ({"split": "val_unsen"}, "Did you mean 'val_unseen'"),
        ({"split": "train", "scenes": ["house-1-2-3"]}, "has no scene"),
    ],
)
def test_arguments_that_do_not_fit_generated_houses(arguments, message):
    with pytest.raises(SettingError, match=message):
        make("PointNav", **arguments)


@pytest.mark.parametrize("task", ["VLN", "VLN-v1"])
def test_an_episode_is_the_same_after_its_house_has_left_the_cache(task):
    episodes = make(task, split="val_unseen").episodes
    before = list(map(essentials, episodes[:5]))
    house_scene._recent_house.cache_clear()
    assert list(map(essentials, episodes[:5])) == before


def test_a_samplers_index_error_does_not_end_the_split_early():
    with pytest.raises(IndexError):
        list(Computed(["first"].__getitem__, range(2)))
