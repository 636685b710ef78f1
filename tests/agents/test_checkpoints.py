import base64
import json
import pickle
import shutil
import zipfile
from pathlib import Path

import gymnasium
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO

from navarena_agents.policies.checkpoint import Checkpoint, find_checkpoint
from navarena_agents.training.recipe import Recipe, load_recipe
from navarena_gym.storage.settings_files import parse_settings

ENV = "NavArena/PointNav-v0"
SMALL = {"rgb_size": (40, 48), "depth_size": (8, 12), "max_steps": 6}
SHIPPED = sorted(Path(__file__).resolve().parents[2].glob("checkpoints/*.zip"))


class OwnActivation(torch.nn.ReLU):
    pass


class Tripwire:
    def __reduce__(self):
        return Path.touch, (Path("unpickled").absolute(),)


@pytest.fixture
def evaluate(navarena):
    def run(checkpoint, *more, status=0):
        shutil.rmtree("out", ignore_errors=True)
        arguments = ("--agent-class", "PPO", "--ckpt-path", checkpoint, "--num-episodes", 1, "--output-dir", "out")
        return navarena("eval", *arguments, *more, status=status)

    return run


def train_plainly(algorithm=PPO, policy="MultiInputPolicy", **policy_kwargs):
    env = gymnasium.make(ENV, **SMALL)
    model = algorithm(policy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0, policy_kwargs=policy_kwargs).learn(8)
    model.save("plain")
    return model, env


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"net_arch": {"pi": [8], "vf": [4]}, "activation_fn": torch.nn.ELU, "optimizer_class": torch.optim.SGD},
        {"algorithm": RecurrentPPO, "policy": "MultiInputLstmPolicy", "lstm_hidden_size": 8},
    ],
    ids=["default", "own network", "recurrent"],
)
def test_a_plain_zip_acts_as_its_model_does(evaluate, how):
    model, env = train_plainly(**how)
    evaluate("plain", "--env", ENV, "--env-arg", "max_steps=6", "--agent-arg", "deterministic=true")
    observation, memory = env.reset(options={"episode_index": 0})[0], None
    for recorded in json.loads(Path("out/episodes.jsonl").read_text())["actions"]:
        action, memory = model.predict(observation, memory, deterministic=True)
        assert action == recorded
        observation = env.step(action)[0]


def test_a_plain_zip_needs_its_environment_named(evaluate):
    train_plainly()
    assert "Pass --env" in evaluate("plain.zip", status=1)


def test_nothing_is_unpickled(evaluate):
    train_plainly()
    with zipfile.ZipFile("plain.zip") as plain, zipfile.ZipFile("rigged.zip", "w") as rigged:
        data = json.loads(plain.read("data"))
        for value in data.values():
            if isinstance(value, dict) and ":serialized:" in value:
                value[":serialized:"] = base64.b64encode(pickle.dumps(Tripwire())).decode()
        for name in plain.namelist():
            rigged.writestr(name, json.dumps(data) if name == "data" else plain.read(name))
    evaluate("rigged.zip", "--env", ENV, "--env-arg", "max_steps=2")
    assert not Path("unpickled").exists()


def test_a_class_of_the_users_needs_trust(evaluate):
    train_plainly(activation_fn=OwnActivation)
    arguments = ("plain.zip", "--env", ENV, "--env-arg", "max_steps=2")
    assert "--trust-checkpoint" in evaluate(*arguments, status=1)
    assert "spl" in evaluate(*arguments, "--trust-checkpoint")


def test_a_misfit_shows_both_sides(evaluate, data_root):
    output = evaluate("pointnav-depth", "--env-arg", "depth_size=[20,20]", status=1)
    assert "'depth': (32, 32, 1)" in output and "'depth': (20, 20, 1)" in output
    path = next(data_root.rglob("val_unseen.json.gz"))
    output = evaluate("vln-rgbd", "--env", "NavArena/VLN-v0", "--dataset-path", path, status=1)
    assert "The checkpoint:  {'vocabulary'" in output and "The environment: {'vocabulary': '5 entries" in output


def test_bad_files_are_named(evaluate):
    Path("torn.zip").write_bytes(find_checkpoint("pointnav-blind").read_bytes()[:5000])
    assert "torn.zip: not a whole zip" in evaluate("torn.zip", status=1)
    zipfile.ZipFile("other.zip", "w").close()
    assert "other.zip: not a Stable-Baselines3 checkpoint" in evaluate("other.zip", status=1)
    assert "Did you mean 'pointnav-depth'" in evaluate("pointnav_depth", status=1)


def test_a_folder_becomes_a_table(evaluate):
    Path("saved").mkdir()
    for name in ("model_1000", "model_900"):
        shutil.copy(find_checkpoint("pointnav-blind"), f"saved/{name}.zip")
    table = evaluate("saved").rpartition("checkpoint ")[2]
    assert table.index("model_900.zip") < table.index("model_1000.zip")
    assert Path("out/model_900/results.json").is_file()


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_checkpoint_scores_what_its_card_says(navarena, path):
    assert path.stat().st_size < 10e6
    navarena("eval", "--agent-class", "PPO", "--ckpt-path", path.stem, "--num-episodes", 60, "--output-dir", "out")
    results = json.loads(Path("out/results.json").read_text())
    row = next(
        line for line in path.with_suffix(".md").read_text("utf-8").splitlines() if line.startswith(f"| `{path.stem}`")
    )
    low, high = results["metrics"]["success"]["ci95"]
    assert results["run"]["split"] == "val_unseen" and results["run"]["ckpt_sha256"]
    assert low - 0.05 < float(row.split("|")[2].split()[0]) < high + 0.05


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_checkpoint_was_trained_by_the_recipe_of_its_name(path):
    description = Checkpoint(path).description
    recipe = load_recipe(path.stem)  # Whether `bfloat16` takes effect is up to the machine in any case.
    assert parse_settings(Recipe, description["recipe"] | {"bfloat16": recipe.bfloat16}) == recipe
    assert description["trained_on"]["split"] == "train" and description["recipe"]["eval_split"] != "val_unseen"
