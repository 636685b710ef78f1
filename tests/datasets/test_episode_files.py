import gzip
import json

import pytest

import worlds
from navarena_gym.core.errors import FileFormatError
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
