"""Generating beside other runs, and after the scene or the release has changed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from navarena_gym.generate import ParquetDatasetReader
from navarena_gym.storage.locks import lock_output

STORED = Path(__file__).resolve().parents[1] / "stored"
SCENE = Path("data/datasets/navarena_dataset_v1/generated/house-0-0-0")
UNTIMED = ["--scene", "house-0-0-0", "--task-config", "trajectory_constraints.require_gt_path=false"]


def test_runs_in_one_task_folder_take_turns_and_another_task_need_not_wait(navarena):
    command = [sys.executable, "-m", "navarena_gym", "generate", *UNTIMED, "--data-root", "data", "--split"]
    with lock_output(SCENE / "pointnav"):
        runs = [subprocess.Popen([*command, split], stderr=subprocess.PIPE, text=True) for split in ("train", "val")]
        waiting = [any("Waiting for another command" in line for line in run.stderr) for run in runs]
        navarena("generate", *UNTIMED, "--task", "vln", "--num-episodes", 2)
        assert all(waiting) and not (SCENE / "pointnav").exists()
    assert [(run.communicate(), run.returncode)[1] for run in runs] == [0, 0]
    reader = ParquetDatasetReader(SCENE / "pointnav")
    assert [len(reader.read_episodes(split)) for split in ("train", "val")] == [100, 100]
    assert json.loads((SCENE / "scene_meta.json").read_text())["task_types"] == ["vln", "pointnav"]


def test_a_run_that_the_first_release_left_unfinished_goes_on(navarena):
    flags = ["generate", *UNTIMED, "--task", "vln", "--num-episodes", 4]
    shutil.copytree(STORED / "unfinished_data_1", "data")
    assert "Wrote 2 episodes" in navarena(*flags, "--resume")
    navarena(*flags, "--data-root", "fresh/data")
    assert (
        ParquetDatasetReader(SCENE / "vln").read_episodes()
        == ParquetDatasetReader("fresh" / SCENE / "vln").read_episodes()
    )


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 2}, "format_version is 2"), ({"settings": 3}, "is malformed")]
)
def test_a_checkpoint_that_cannot_be_read_is_refused_and_kept(navarena, change, message):
    shutil.copytree(STORED / "unfinished_data_1", "data")
    checkpoint = SCENE / "vln/.train_checkpoint.json"
    checkpoint.write_text(json.dumps(json.loads(checkpoint.read_text()) | change))
    assert message in navarena("generate", *UNTIMED, "--task", "vln", "--num-episodes", 4, "--resume", status=1)
    assert checkpoint.exists() and len(ParquetDatasetReader(SCENE / "vln").read_episodes()) == 2


@pytest.mark.parametrize("edited", ["nav_map.pgm", "nav_mask.png", "nav_map.yaml"])
def test_episodes_are_not_added_once_a_forged_scenes_map_has_changed(navarena, edited):
    shutil.copytree(STORED / "data_1/assets", "data/assets")
    (scene,), flags = Path("data/assets").glob("*/*"), ["generate", "--scene", "room", "--num-episodes", 1, "--append"]
    navarena(*flags)
    settings = (scene / "nav_map.yaml").read_text()
    (scene / "nav_map.yaml").write_text(f"# A comment changes nothing.\n{settings}")
    navarena(*flags)
    if edited == "nav_map.yaml":
        (scene / edited).write_text(settings.replace("resolution: 0.05", "resolution: 0.06"))
    else:
        picture = Image.open(scene / edited).copy()
        picture.paste(0, (0, 0, picture.width // 2, picture.height // 2))
        picture.save(scene / edited)
    assert "its map was changed" in navarena(*flags, status=1)
