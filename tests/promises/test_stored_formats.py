"""What users have stored opens in every later release. Add to `tests/stored`, and never change what is there."""

import json
import shutil
from pathlib import Path

import gymnasium
import pytest

from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.generate import ParquetDatasetReader
from navarena_gym.scenes.splats.files import read_splats

STORED = Path(__file__).resolve().parents[1] / "stored"
TASKS = ("PointNav", "ObjectNav", "ImageNav", "VLN")


def copy_of(name):
    return Path(shutil.copytree(STORED / name, name))


def records(folder):
    return [json.loads(line) for line in Path(folder, "episodes.jsonl").read_text("utf-8").splitlines()]


def test_a_run_is_scored_compared_and_replayed(navarena):
    navarena("score", STORED / "run_1", "--output-dir", "again")
    assert records("again")[0]["metrics"] == pytest.approx(records(STORED / "run_1")[0]["metrics"])
    assert "settings" not in navarena("compare", STORED / "run_1", "again").replace("No settings", "")
    navarena("replay", STORED / "run_1", "--output", "a.gif")


def test_an_unfinished_run_goes_on(navarena):
    flags = [
        "--env",
        "NavArena/PointNav-v0",
        "--agent-class",
        "Random",
        "--env-arg",
        "max_steps=6",
        "--num-episodes",
        3,
    ]
    navarena("eval", *flags, "--resume", "--output-dir", copy_of("unfinished_run_1"))
    navarena("eval", *flags, "--output-dir", "fresh")
    assert [one["actions"] for one in records("unfinished_run_1")] == [one["actions"] for one in records("fresh")]


@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
def test_a_checkpoint_is_evaluated_and_its_training_goes_on(navarena):
    folder = copy_of("training_1")
    navarena(
        "eval", "--agent-class", "PPO", "--ckpt-path", folder / "best.zip", "--num-episodes", 1, "--output-dir", "out"
    )
    assert records("out")[0]["status"] == "ok"
    navarena("train", "--recipe", folder / "recipe.yaml", "--steps", 128, "--resume", "--output-dir", folder)
    assert [entry["steps"] for entry in json.loads((folder / "training.json").read_text())["history"]][-2:] == [64, 128]


def test_a_networks_checkpoint_is_evaluated_and_its_training_goes_on(navarena):
    folder = copy_of("network_training_1")
    navarena("eval", "--ckpt-path", folder / "best.zip", "--num-episodes", 1, "--output-dir", "out")
    assert records("out")[0]["status"] == "ok"
    navarena("train", "--recipe", folder / "recipe.yaml", "--steps", 64, "--resume", "--output-dir", folder)
    assert [entry["steps"] for entry in json.loads((folder / "training.json").read_text())["history"]] == [32, 64]


@pytest.mark.parametrize("task", TASKS)
def test_a_forged_scene_and_its_parquet_dataset_are_run(navarena, task):
    flags = ["--data-root", STORED / "data_1", "--dataset", "sample", "--agent-class", "Oracle", "--track", "full"]
    navarena("eval", "--env", f"NavArena/{task}-Splat-v0", *flags, "--output-dir", "out")
    assert [(one["episode_id"], one["metrics"]["success"]) for one in records("out")] == [
        ("train_000000", 1),
        ("train_000001", 1),
    ]


def test_a_forged_scene_is_seen_and_its_dataset_added_to(navarena):
    root = copy_of("data_1")
    (scene,), (exported,) = root.glob("assets/*/*"), root.glob("datasets/sample/*/*/vln/habitat/*/train.json.gz")
    assert len(read_splats(scene / "compressed.splat")) == len(read_splats(scene / "source.ply")) == 1000
    observation, info = gymnasium.make("NavArena/VLN-Splat-v0", dataset_path=exported, depth_size=(8, 8)).reset(seed=0)
    assert info["instruction"].endswith(".") and 0.3 < observation["depth"][4, 4, 0] < 6
    navarena(
        "generate", "--data-root", root, "--scene", "room", "--dataset-name", "sample", "--append", "--num-episodes", 1
    )
    reader = ParquetDatasetReader(next(root.glob("datasets/sample/*/*/pointnav")))
    for episode in reader.read_episodes():
        assert len(reader.read_trajectory(episode["episode_id"])) == episode["gt_path"]["stats"]["num_steps"]
    assert reader.info["num_episodes"] == 3


def test_a_run_with_outcomes_and_floors_keeps_them(navarena):
    stored = STORED / "run_with_floors_1"
    navarena("score", stored, "--output-dir", "again")
    assert [one["outcome"] for one in records("again")] == [one["outcome"] for one in records(stored)]
    assert RunFolder(stored).floors() and RunFolder("again").floors().keys() == RunFolder(stored).floors().keys()


def test_a_run_with_a_transcript_keeps_its_notes_goals_and_pictures(navarena):
    stored = STORED / "run_with_transcript_1"
    navarena("score", stored, "--output-dir", "again")
    for key in ("notes", "given_goals", "usage"):
        assert records("again")[0][key] == records(stored)[0][key]
    pictures = [path.relative_to(stored) for path in stored.glob("pictures/*/*")]
    assert pictures and all(Path("again", path).read_bytes() == (stored / path).read_bytes() for path in pictures)


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_a_kept_copy_of_the_vln_checkpoint_acts_as_it_did(navarena):
    """It is the zip of release 0.1.0, with a short repeating pattern for its weights so that it packs small."""
    flags = ["--env-arg", "max_steps=24", "--num-episodes", 1, "--output-dir", "out"]
    navarena("eval", "--ckpt-path", STORED / "vln_1/vln.zip", *flags)
    assert records("out")[0]["actions"] == [2, 2, 2, 3, 3, 1, 2, 2, 1, 1, 1, 1, 1, 0]


def test_a_checkpoint_with_a_protocol_runs_under_it(navarena):
    navarena(
        "eval",
        "--ckpt-path",
        STORED / "checkpoint_with_protocol_1/best.zip",
        "--num-episodes",
        1,
        "--output-dir",
        "out",
    )
    run = json.loads(Path("out/results.json").read_text())["run"]
    assert (run["settings"]["turn_angle"], run["warnings"], records("out")[0]["status"]) == (20, [], "ok")


def test_a_run_whose_masked_setting_has_no_hash_goes_on_and_says_so(navarena):
    flags = [
        "--env",
        "NavArena/PointNav-v0",
        "--agent-class",
        "Random",
        "--env-arg",
        "max_steps=6",
        "--num-episodes",
        2,
    ]
    folder = copy_of("run_with_masked_setting_1")
    output = navarena("eval", *flags, "--agent-arg", "prompt_key=first", "--resume", "--output-dir", folder)
    assert "no hash of masked settings" in " ".join(output.split())
    assert records(folder)[1]["positions"] == records(STORED / folder.name)[1]["positions"]
