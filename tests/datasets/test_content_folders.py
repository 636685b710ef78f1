"""Splits with a `content/` folder, and what it costs to open a split."""

import gc
import json
import os
import weakref

import gymnasium
import pytest

import worlds
from navarena_gym.benchmark import evaluate
from navarena_gym.core.errors import FileFormatError, UnknownEpisodeError
from navarena_gym.datasets import file_datasets
from navarena_gym.datasets.dataset import EPISODE_CACHE
from navarena_gym.datasets.habitat.reader import read_episode_file

POINTNAV = "NavArena/PointNav-v0"
ONE, TWO = ([worlds.episode(number, scene=f"demo/{name}.glb") for number in range(3)] for name in ("one", "two"))
KEYS = [(episode["scene_id"].rpartition("scene_datasets/")[2], str(episode["episode_id"])) for episode in ONE + TWO]
USUAL = {"train": [], "content/one": ONE, "content/two": TWO}


@pytest.fixture
def folder(data_root):
    return data_root / "datasets/pointnav/demo/v1/train"


@pytest.fixture
def split(data_root, folder):
    """Writes files of episodes into the split's folder, and returns the arguments that run it."""

    def write(files):
        for name, episodes in files.items():
            worlds.write_json(folder / f"{name}.json.gz", {"episodes": episodes})
        return {"data_root": data_root, "dataset": "demo/v1", "split": "train", "sensors": []}

    return write


@pytest.fixture
def parsed(monkeypatch):
    names = []
    monkeypatch.setattr(
        file_datasets, "read_episode_file", lambda path: names.append(path.name) or read_episode_file(path)
    )
    return names


def episodes_of(arguments, **more):
    return gymnasium.make(POINTNAV, **arguments, **more).unwrapped.episodes


@pytest.mark.parametrize(
    "files",
    [
        USUAL | {"content/empty": []},
        {"train": [], "content/a0": ONE[:1], "content/a1": ONE[1:], "content/b": TWO},
        {"train": [], "content/part0": ONE[:2] + TWO[:1], "content/part1": TWO[1:] + ONE[2:]},
        {"train": ONE + TWO[:1], "content/two": TWO[1:]},
        {"train": [], "Content/one": ONE, "Content/two": TWO},
        USUAL | {"content/one": [episode | {"info": {"scene_id": "demo/two.glb"}} for episode in ONE]},
        USUAL | {"content/one": [episode | {"info": {"made_from": TWO[0]}} for episode in ONE]},
    ],
    ids=["usual", "two files a scene", "mixed scenes", "both places", "capital", "a note", "a nested episode"],
)
def test_no_layout_loses_an_episode(split, files):
    episodes = episodes_of(split(files))
    assert [episode.key for episode in episodes] == [episode.key for episode in episodes[:]] == KEYS
    assert [episode.key for episode in episodes_of(split({}), scenes=["two"])] == KEYS[3:]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_counted_as_an_editor_saves_it(split, folder, encoding):
    arguments = split({"train": [], "content/one": ONE})
    text = json.dumps({"episodes": TWO}, indent=2).replace("/", "\\/").replace("\n", "\r\n")
    (folder / "content/two.JSON").write_bytes(text.encode(encoding))
    assert len(episodes_of(arguments)) == 6


def test_the_splits_file_may_name_another_folder_inside_its_own(split, folder):
    arguments = split({"scenes/one": ONE})
    pattern = "{data_path}/scenes/{scene}.json.gz"
    worlds.write_json(folder / "train.json.gz", {"episodes": [], "content_scenes_path": pattern})
    assert len(episodes_of(arguments)) == 3
    worlds.write_json(
        folder / "train.json.gz", {"episodes": [], "content_scenes_path": pattern.replace("sce", "../", 1)}
    )
    with pytest.raises(FileFormatError, match="outside the folder"):
        episodes_of(arguments)


def test_a_subset_beside_the_splits_file_stays_a_subset(split, folder):
    split(USUAL | {"hardest": TWO[:1]})
    assert len(episodes_of({"dataset_path": folder / "hardest.json.gz", "sensors": []})) == 1


def test_files_of_one_scene_may_repeat_ids(split):
    episodes = episodes_of(split({"train": ONE[:1], "content/a": ONE, "content/b": ONE[:2]}))
    assert [episode.episode_id for episode in episodes] == ["0", "0-3", "1-2", "2", "0-2", "1"]


def test_an_id_that_repeats_needs_its_scene(split):
    env = gymnasium.make(POINTNAV, **split(USUAL))
    with pytest.raises(UnknownEpisodeError, match="pass a scene_id"):
        env.reset(options={"episode_id": 0})
    assert env.reset(options={"episode_id": 0, "scene_id": "demo/two.glb"})[1]["scene_id"] == "demo/two.glb"


def test_one_episode_is_evaluated_without_parsing_other_scenes(split, parsed):
    results = evaluate(POINTNAV, "GoStraight", "out", env_args=split(USUAL) | {"max_steps": 2}, num_episodes=1)
    assert results["run"]["split_episodes"] == 6
    assert parsed == ["train.json.gz", "one.json.gz"]


def test_a_shard_does_not_parse_the_scenes_between_the_first_and_its_own(split, parsed):
    arguments = split(USUAL | {"content/x": [episode | {"scene_id": "demo/x.glb"} for episode in ONE]}) | {
        "max_steps": 2
    }
    scene = arguments["data_root"] / "scene_datasets/demo/one.glb"
    evaluate(POINTNAV, "GoStraight", "out", env_args=arguments | {"scene": scene}, shard=(2, 3))
    assert parsed == ["train.json.gz", "one.json.gz", "x.json.gz"]


def test_the_slots_of_a_vector_share_each_file(split, parsed):
    gymnasium.make_vec(POINTNAV, 32, **split(USUAL)).reset(seed=0)
    assert sorted(parsed) == ["one.json.gz", "train.json.gz", "two.json.gz"]


def test_files_beyond_the_limit_stay_only_while_they_are_in_use(make_r2r, parsed):
    limit = EPISODE_CACHE.limit
    EPISODE_CACHE.set_limit(0)
    try:
        envs = [make_r2r(), make_r2r()]
        assert parsed == ["val_unseen.json.gz"]
        goals = weakref.ref(envs[0].episodes[0].goals)
        del envs
        gc.collect()
        assert goals() is None
    finally:
        EPISODE_CACHE.set_limit(limit)


def test_a_file_that_is_saved_again_is_read_again_even_with_its_old_size_and_time(split, folder):
    arguments, path = split({"train": [], "content/one": ONE}), folder / "content/two.json"
    for number in (7, 8):
        path.write_text(json.dumps({"episodes": [TWO[0] | {"episode_id": number}]}))
        os.utime(path, (1e9, 1e9))
        episodes = episodes_of(arguments)
        assert episodes[3].episode_id == str(number)
    path.write_text(json.dumps({"episodes": TWO}))
    assert len(episodes_of(arguments)) == 6
    with pytest.raises(FileFormatError, match=r"two\.json: there were 1 .* are 3 now"):
        episodes[3]


def test_ground_truth_that_is_saved_again_is_read_again(data_root, make_r2r):
    for end in (1, 2):
        truth = {"1": {"locations": [[0, 0, end]]}}
        worlds.write_split(data_root, "mine", [worlds.episode(1)], ground_truth=truth)
        assert make_r2r(split="mine").episodes[0].ground_truth.locations[0, 2] == end
