"""Splits that are kept in the cache folder must behave as those that are read whole."""

import dataclasses
import pickle

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym.core.errors import SettingError, UnknownEpisodeError
from navarena_gym.datasets import file_datasets
from navarena_gym.datasets.stored_episodes import LargeSplit, StoredEpisodes
from navarena_gym.scenes.cache import SceneCache
from navarena_gym.storage import disk_cache

SCENES = ["two", "one", "two", "one", "one"]


@pytest.fixture
def as_if_large(monkeypatch, tmp_path):
    """Makes every split count as large, in a process that has not read any yet."""

    def switch():
        monkeypatch.setattr(file_datasets, "_LARGE_SPLIT_BYTES", 0)
        monkeypatch.setattr(file_datasets, "_LARGE_SCENE_EPISODES", 0)
        monkeypatch.setattr(file_datasets, "EPISODE_CACHE", SceneCache())
        monkeypatch.setattr(disk_cache, "cache_root", lambda: tmp_path)

    return switch


@pytest.fixture
def path(tmp_path):
    episodes = [worlds.episode(number // 2, scene=f"demo/{name}.glb") for number, name in enumerate(SCENES)]
    for episode, language in zip(episodes, ["en-US", "hi-IN", "hi-IN", "en-IN", "hi-IN"]):
        episode["instruction"] = {"instruction_text": f"Go in {language}", "language": language}
    worlds.write_json(tmp_path / "all/all.json.gz", {"episodes": episodes})
    return tmp_path / "all/all.json.gz"


def opened(path, **arguments):
    return file_datasets.open_episode_files("name", "split", [path], str, **arguments)


def assert_same(dataset, expected):
    assert (dataset.info, dataset.scene_ids, len(dataset)) == (expected.info, expected.scene_ids, len(expected))
    np.testing.assert_equal(
        [dataclasses.asdict(each) for each in dataset], [dataclasses.asdict(each) for each in expected]
    )
    assert (dataset[-1], dataset[1:3]) == (expected[-1], expected[1:3])
    for scene in range(len(expected.scene_ids)):
        assert list(dataset.episodes_in(scene)) == list(expected.episodes_in(scene))
    assert all(dataset.find(each.episode_id, each.scene_id) == each for each in expected[:20])


@pytest.mark.parametrize("arguments", [{}, {"scenes": ["one"]}, {"language": "hi"}, {"language": "en"}], ids=str)
def test_a_large_file_gives_the_episodes_that_a_small_one_would(path, arguments, as_if_large):
    expected = opened(path, **arguments)
    as_if_large()
    large = opened(path, **arguments)
    assert isinstance(large, LargeSplit)
    assert_same(large, expected)
    assert_same(pickle.loads(pickle.dumps(large)), expected)


def test_it_is_parsed_once_on_a_machine_and_again_when_it_changes(path, as_if_large, monkeypatch):
    as_if_large()
    opened(path)
    as_if_large()
    with monkeypatch.context() as patch:
        patch.delattr(file_datasets, "read_episode_file")
        assert len(opened(path)) == 5
    worlds.write_json(path, {"episodes": [worlds.episode(9)]})
    assert [episode.episode_id for episode in opened(path)] == ["9"]


def test_what_it_lacks_is_an_error(path, as_if_large):
    as_if_large()
    with pytest.raises(SettingError, match="no episodes in language 'te'"):
        opened(path, language="te")
    with pytest.raises(UnknownEpisodeError, match="several scenes"):
        opened(path).find(0)
    with pytest.raises(UnknownEpisodeError, match="no episode '2'"):
        opened(path, scenes=["two"]).find(2)


def test_stored_episodes_share_their_view_points(as_if_large):
    source = gymnasium.make("NavArena/ObjectNav-v0", split="val_seen", sensors=[]).unwrapped.episodes.episodes_in(0)[0]
    as_if_large()
    first, second = StoredEpisodes("key", lambda: ([source, dataclasses.replace(source, episode_id="other")], None))
    np.testing.assert_equal(dataclasses.asdict(first), dataclasses.asdict(source))
    assert first.goals is second.goals and first.goal_objects[0] is second.goal_objects[0]


def test_a_content_folder_gives_the_same_episodes_when_its_scenes_are_large(path, as_if_large):
    worlds.write_json(path.parent / "content/three.json.gz", {"episodes": [worlds.episode(7, scene="demo/three.glb")]})
    expected = opened(path)
    episodes = list(expected)
    as_if_large()
    large = opened(path)
    assert isinstance(large.episodes_in(2), StoredEpisodes)
    assert list(large) == episodes and len(episodes) == 6


def test_a_published_split_is_still_recognised(reference, as_if_large):
    (path,) = reference.parent.rglob("R2R_VLNCE_v1-3_preprocessed/val_unseen/val_unseen.json.gz")
    expected = opened(path)
    as_if_large()
    assert_same(opened(path), expected)
    assert expected.info.release
