import gzip
import json

import gymnasium
import pytest

import worlds
from navarena_gym.core.errors import FileFormatError, UnknownEpisodeError
from navarena_gym.datasets import file_datasets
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


@pytest.fixture
def content_split(data_root):
    folder = worlds.write_split(data_root, "train", [], release="pointnav/demo/v1").parent / "content"
    for name in ("one", "two"):
        episodes = [worlds.episode(number, scene=f"demo/{name}.glb") for number in range(3)]
        worlds.write_json(folder / f"{name}.json.gz", {"episodes": episodes})
    return {"data_root": data_root, "dataset": "demo/v1", "split": "train", "sensors": []}


def test_a_content_folder_is_read_a_scene_at_a_time(content_split, monkeypatch):
    read_files = []
    monkeypatch.setattr(
        file_datasets, "read_episode_file", lambda path: read_files.append(path.name) or read_episode_file(path)
    )
    env = gymnasium.make("NavArena/PointNav-v0", **content_split)
    env.reset(options={"episode_id": 2, "scene_id": "one"})
    assert read_files == ["train.json.gz", "one.json.gz"]
    assert len(env.unwrapped.episodes) == 6


def test_an_id_that_repeats_needs_its_scene(content_split):
    env = gymnasium.make("NavArena/PointNav-v0", **content_split)
    with pytest.raises(UnknownEpisodeError, match="pass a scene_id"):
        env.reset(options={"episode_id": 0})
    assert env.reset(options={"episode_id": 0, "scene_id": "demo/two.glb"})[1]["scene_id"] == "demo/two.glb"
