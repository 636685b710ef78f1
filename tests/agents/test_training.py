import dataclasses
import json
import re
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from stable_baselines3 import PPO

import worlds
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.training import recipe
from navarena_agents.training import run as training
from navarena_gym.core.errors import FileFormatError
from navarena_gym.envs.registration import NATIVE_IDS, SPLAT_IDS
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.storage.locks import lock_output

STORED = Path(__file__).resolve().parents[1] / "stored"
BRIEFLY = ("--steps", 128, "--num-envs", 2, "--eval-episodes", 1, "--env-arg", "max_steps=8", "--device", "cpu")

pytestmark = pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")


def history(folder="run"):
    return json.loads(Path(folder, "training.json").read_text())["history"]


def write_recipe(**fields):
    small = {"num_envs": 4, "width": 16, "eval_episodes": 1, "ppo": {"n_steps": 8, "batch_size": 32, "n_epochs": 1}}
    arguments = {"sensors": [], "max_steps": 8, "num_houses": 1}
    Path("mine.yaml").write_text(
        yaml.dump({"env": "NavArena/PointNav-v0", "steps": 96, "env_args": arguments, **small, **fields})
    )
    return "--recipe", "mine.yaml", "--output-dir", "run"


def train_and_evaluate(navarena, *arguments):
    navarena("train", *arguments, *BRIEFLY, "--output-dir", "run")
    assert {path.name for path in Path("run").iterdir()} == {
        "best.zip",
        "latest.zip",
        "curve.png",
        "training.json",
        "tensorboard",
    }
    navarena("eval", "--agent-class", "PPO", "--ckpt-path", "run/best.zip", "--num-episodes", 2, "--output-dir", "out")
    results = json.loads(Path("out/results.json").read_text())
    assert (results["episodes"], results["failed_episodes"]) == (2, 0)
    return results["run"]


@pytest.mark.parametrize("env_id", [*NATIVE_IDS, *SPLAT_IDS])
def test_every_id_trains_and_its_checkpoint_evaluates(navarena, env_id):
    only_demo = "-CE-" in env_id
    run = train_and_evaluate(navarena, "--env", env_id, *["--split", "demo"] * only_demo)
    assert (run["env"], run["split"]) == (env_id, "demo" if only_demo else "val_unseen")
    assert bool(run["warnings"]) == only_demo


def test_r2r_trains_on_the_scan(navarena, reference):
    run = train_and_evaluate(
        navarena, "--env", "NavArena/R2R-CE-v0", "--data-root", reference / "data", "--split", "scan"
    )
    assert "trained on this split" in run["warnings"][0]


def test_r2r_trains_on_train_and_chooses_on_val_seen(navarena, data_root):
    for split in ("train", "val_seen"):
        worlds.write_split(data_root, split, [worlds.episode(1)])
    run = train_and_evaluate(navarena, "--env", "NavArena/R2R-CE-v0", "--data-root", data_root)
    assert (run["split"], run["warnings"]) == ("val_unseen", [])


def test_continuous_actions_and_panoramas_train(navarena):
    sensors = ("sensors=[panorama]", "panorama_views=2", "rgb_size=[16,16]", "depth_size=[16,16]", "actions=velocity")
    train_and_evaluate(
        navarena, "--env", "NavArena/ImageNav-v0", *(word for one in sensors for word in ("--env-arg", one))
    )


def test_a_full_track_checkpoint_is_refused_on_the_onboard_track(navarena):
    assert train_and_evaluate(navarena, "--recipe", "objectnav-full")["track"] == "full"
    onboard = ("--ckpt-path", "run/best.zip", "--track", "onboard", "--output-dir", "other")
    assert "--track full" in navarena("eval", "--agent-class", "PPO", *onboard, status=1)


def test_ppo_learns_an_empty_room(navarena):
    write_glb(worlds.mesh(["...."] * 4), Path("room.glb"))
    arguments = {
        "scene": "room.glb",
        "up_axis": "z",
        "sensors": [],
        "success_distance": 0.5,
        "turn_angle": 30,
        "max_steps": 50,
    }
    ppo = {"n_steps": 32, "batch_size": 256, "n_epochs": 4, "learning_rate": 3e-3, "gamma": 0.95, "ent_coef": 0.01}
    settings = {"steps": 61_440, "eval_every": 2048 * 15, "eval_episodes": 50, "num_envs": 32, "width": 64}
    navarena("train", *write_recipe(env_args=arguments, ppo=ppo, **settings), "--device", "cpu")
    assert history()[-1]["success"] > 0.8


def test_an_interrupted_run_resumes_from_its_last_interval(navarena, monkeypatch):
    arguments, evaluate = write_recipe(eval_every=32, imitation_steps=32), training.Training._evaluate

    def interrupt_the_third(self, checkpoint):
        if len(self.history) == 2:
            raise KeyboardInterrupt
        return evaluate(self, checkpoint)

    with monkeypatch.context() as patch:
        patch.setattr(training.Training, "_evaluate", interrupt_the_third)
        assert "--resume" in navarena("train", *arguments, status=1)
    before, saved = history(), Checkpoint(Path("run/latest.zip"))
    resumed = training.Training(recipe.load_recipe("mine.yaml"), Path("run"), True, "cpu", training.Processes())
    resumed = resumed.learner.model.policy
    torch.testing.assert_close(resumed.state_dict(), saved.tensors("policy"))
    assert resumed.optimizer.state

    assert "already holds a run" in navarena("train", *arguments, status=1)
    assert "has seed 0, not 1" in navarena("train", *arguments, "--resume", "--seed", 1, status=1)
    navarena("train", *arguments, "--resume")
    assert history()[:2] == before and [point["steps"] for point in history()] == [32, 64, 96]


@pytest.mark.parametrize("flags", [(), ("--resume",)])
def test_a_run_without_its_latest_checkpoint_is_not_written_over(navarena, flags):
    shutil.copytree(STORED / "training_1", "run", ignore=shutil.ignore_patterns("latest.zip"))
    assert "already holds a run's best.zip" in navarena("train", *write_recipe(), *flags, status=1)
    assert Path("run/best.zip").read_bytes() == (STORED / "training_1/best.zip").read_bytes()


def test_a_run_that_was_stopped_just_after_latest_makes_up_the_rest_from_its_own_recipe(navarena, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(training.Training, "_publish", interrupt)
        navarena("train", *write_recipe(steps=32), status=1)
    assert "the recipe that it began with" in navarena("train", "--resume", "--output-dir", "run")
    assert Checkpoint(Path("run/best.zip")).description["steps"] == history()[-1]["steps"] == 32


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"steps": 32},
        {"env_args": {"sensors": [], "max_steps": 8, "num_houses": 1, "actions": "velocity"}},
        {"network": "gru"},
        {"network": "gru", "steps": 64, "imitation_steps": 64, "dagger": {"learning_rate": 1e30}},
    ],
    ids=["ppo", "in the last update", "continuous", "network", "dagger"],
)
def test_a_run_that_diverges_says_so_and_keeps_no_broken_checkpoint(navarena, fields):
    ppo = {"n_steps": 8, "batch_size": 32, "n_epochs": 1, "learning_rate": 1e30}
    output = navarena("train", *write_recipe(ppo=ppo, **fields), status=1)
    assert "Training diverged" in output and "learning_rate" in output and "Traceback" not in output
    assert not Path("run/best.zip").exists() and not Path("run/latest.zip").exists()


def test_a_second_run_is_kept_out_of_the_folder(navarena):
    with lock_output("run"):
        assert "run is in use" in navarena("train", *write_recipe(), "--resume", status=1)
    assert not Path("run").exists()
    navarena("train", *write_recipe())
    with lock_output("run"):
        assert history()


def test_a_checkpoint_is_an_ordinary_zip(navarena):
    navarena("train", *write_recipe())
    assert PPO.load("run/best.zip", device="cpu").num_timesteps == 96


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_recipe_as_editors_save_it(encoding):
    Path("a.yaml").write_bytes("env: x\r\nsteps: 1e6 # ein Million\r\nppo: {learning_rate: 1e-4}\r\n".encode(encoding))
    assert recipe.load_recipe("a.yaml") == recipe.Recipe("x", 1_000_000, ppo={"learning_rate": 0.0001})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "mapping of settings"),
        ("env: [x", "expected"),
        ("env: x\nsteps: 5\nnum_env: 2", "Did you mean 'num_envs'"),
        ("env: x\nsteps: 5\nppo: {lr: 1}", "In ppo: Unknown key 'lr'"),
        ("env: x\nsteps: many", "whole number"),
    ],
)
def test_a_bad_recipe_is_explained(text, problem):
    Path("a.yaml").write_text(text)
    with pytest.raises(FileFormatError, match=problem):
        recipe.load_recipe("a.yaml")


def test_the_reference_has_every_key_and_every_shipped_recipe():
    named = set(re.findall(r"`([\w-]+)`", (STORED.parents[1] / "docs/recipes.md").read_text("utf-8")))
    keys = dataclasses.asdict(recipe.Recipe("x", 1))
    inner = [key for value in keys.values() if isinstance(value, dict) for key in value]
    assert {*keys, *inner, *vars(recipe.PpoSettings()), *recipe.shipped_recipes()} - named == set()
