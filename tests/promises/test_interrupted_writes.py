"""A kill or a full disk, at any write, leaves what was stored before whole."""

import contextlib
import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from navarena_agents.policies.checkpoint import Checkpoint
from navarena_gym.generate import ParquetDatasetReader
from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.scenes.maps.asset_scene import AssetScene
from navarena_gym.storage.disk_cache import cached_arrays

STORED = Path(__file__).resolve().parents[1] / "stored"
EVAL = [
    "eval",
    "--env",
    "NavArena/PointNav-v0",
    "--agent-class",
    "Random",
    "--env-arg",
    "max_steps=6",
    "--num-episodes",
    3,
]
FORGE = [
    "forge",
    "room.ply",
    "--param",
    "coordinate_normalize.up=z",
    "--param",
    "coordinate_normalize.ransac.num_iterations=100",
]
GENERATE = ["generate", "--scene", "room", "--dataset-name", "sample", "--num-episodes", 2, "--append"]


@pytest.fixture
def moments(monkeypatch):
    """Copies of a folder as a kill would leave it: before and after each rename or removal in it."""

    @contextlib.contextmanager
    def watching(folder):
        copies = []

        def watched(change):
            def run(path, *arguments, **keywords):
                inside = path.absolute().is_relative_to(Path(folder).absolute()) and path.exists()
                if inside and not path.name.endswith(".navarena-lock"):  # A lock's file goes once its work is done.
                    copies.append(shutil.copytree(folder, f"moment {len(copies)}"))
                return change(path, *arguments, **keywords)

            return run

        with monkeypatch.context() as patch:
            for name in ("replace", "rename", "unlink"):
                patch.setattr(Path, name, watched(getattr(Path, name)))
            yield copies
        assert len(copies) >= 3

    return watching


def actions(folder):
    return [json.loads(line)["actions"] for line in Path(folder, "episodes.jsonl").read_text().splitlines()]


def scene_in(root):
    return next(Path(root).glob("assets/*/[!.]*"))


def dataset_in(root):
    reader = ParquetDatasetReader(next(Path(root).glob("datasets/sample/*/*/pointnav")))
    return [(episode, reader.read_trajectory(episode["episode_id"])) for episode in reader.read_episodes()]


def test_a_killed_run_resumes_to_the_same_result(navarena, moments):
    shutil.copytree(STORED / "unfinished_run_1", "run")
    with moments("run") as copies:
        navarena(*EVAL, "--resume", "--output-dir", "run")
    for copy in copies:
        assert actions(copy)[0] == actions("run")[0]
        navarena(*EVAL, "--resume", "--output-dir", copy)
        assert actions(copy) == actions("run")


def test_a_killed_forge_keeps_the_scene_that_it_was_replacing(navarena, moments):
    shutil.copytree(STORED / "data_1", "data")
    shutil.copyfile(scene_in("data") / "source.ply", "room.ply")
    with moments("data") as copies:
        navarena(*FORGE, "--force")
    for copy in copies:
        assert "already forged" in navarena(*FORGE, "--data-root", copy)
        assert len(AssetScene.at(scene_in(copy)).objects()) == 1


def test_a_killed_generator_keeps_its_episodes_and_resumes(navarena, moments):
    before = dataset_in(shutil.copytree(STORED / "data_1", "data"))
    with moments("data") as copies:
        navarena(*GENERATE)
    for copy in copies:
        assert dataset_in(copy)[:2] == before
        navarena(*GENERATE, "--resume", "--data-root", copy)
        assert dataset_in(copy) == dataset_in("data")


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
def test_killed_training_keeps_its_checkpoints(navarena, moments):
    shutil.copytree(STORED / "training_1", "run")
    with moments("run") as copies:
        navarena("train", "--recipe", "run/recipe.yaml", "--steps", 128, "--resume", "--output-dir", "run")
    for copy, name in itertools.product(copies, ("best.zip", "latest.zip")):
        assert Checkpoint(Path(copy, name)).tensors("policy") and json.loads(Path(copy, "training.json").read_text())


@pytest.mark.parametrize("failing", range(4))
@pytest.mark.parametrize(
    "command", [[*FORGE, "--force"], GENERATE, [*EVAL, "--resume", "--output-dir", "run"]], ids=lambda c: c[0]
)
def test_a_full_disk_is_reported_and_loses_nothing(navarena, monkeypatch, command, failing):
    before = (
        dataset_in(shutil.copytree(STORED / "data_1", "data")),
        actions(shutil.copytree(STORED / "unfinished_run_1", "run")),
    )
    shutil.copyfile(scene_in("data") / "source.ply", "room.ply")
    scene, writes = {file.name: file.read_bytes() for file in scene_in("data").iterdir()}, itertools.count()

    def sync(descriptor):
        if next(writes) >= failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    assert "No space left" in navarena(*command, status=1)
    assert (dataset_in("data")[:2], actions("run")[:1]) == before
    assert {file.name: file.read_bytes() for file in scene_in("data").iterdir()} == scene
    assert not [*Path().rglob("*.partial"), *Path().rglob("*.forging")]


def test_a_full_disk_costs_a_cache_only_time(monkeypatch, tmp_path):
    def refuse(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", refuse)
    entry = cached_arrays("test", str(tmp_path), lambda: PackedArrays.of([np.arange(3)]))
    assert entry.section(0, np.int64).tolist() == [0, 1, 2]
