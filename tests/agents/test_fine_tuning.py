"""`navarena train --init-from`."""

import json
from pathlib import Path

import pytest
import torch
import yaml
from stable_baselines3 import PPO

import worlds
from navarena_agents import load_policy
from navarena_agents.policies.checkpoint import Checkpoint, find_checkpoint
from navarena_agents.training.recipe import shipped_recipes
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.scenes.meshes.glb_writer import write_glb

RECIPE = shipped_recipes()["pointnav-gru"]
IN_A_ROOM = ("--env-arg", "scene=room.glb", "--env-arg", "up_axis=z")


@pytest.fixture
def fine_tune(navarena):
    write_glb(worlds.mesh(["...."] * 4), Path("room.glb"))

    def run(checkpoint, *more, status=0):
        briefly = ("--steps", 64, "--num-envs", 2, "--eval-episodes", 1, "--env-arg", "max_steps=6")
        return navarena("train", "--init-from", checkpoint, *briefly, "--output-dir", "run", *more, status=status)

    return run


def drift(name, folder="run"):
    """The largest change in each tensor that has kept its shape."""
    before, after = (Checkpoint(path).tensors("policy") for path in (find_checkpoint(name), Path(folder, "latest.zip")))
    return {key: (after[key] - old).abs().max() for key, old in before.items() if after[key].shape == old.shape}


@pytest.mark.parametrize("name", ["pointnav-gru", "pointnav-blind"])
def test_it_goes_on_from_the_weights_in_a_users_scan(fine_tune, name):
    assert "afresh" not in fine_tune(name, *IN_A_ROOM, "--env-arg", "camera_height=0.4")
    assert 0 < max(drift(name).values()) < 0.01
    stored = json.loads(Path("run/training.json").read_text())
    assert stored["recipe"]["init_from"] == name and stored["protocol"]["settings"]["camera_height"] == 0.4


def test_a_resumed_run_needs_its_starting_point_no_more(fine_tune, navarena):
    Path("start.zip").write_bytes(find_checkpoint("pointnav-gru").read_bytes())
    fine_tune("start.zip", *IN_A_ROOM)
    Path("start.zip").unlink()
    navarena("train", "--resume", "--steps", 128, "--output-dir", "run")
    assert Checkpoint(Path("run/latest.zip")).description["steps"] == 128


def test_layers_that_no_longer_fit_are_named(fine_tune):
    output = fine_tune("pointnav-gru", *IN_A_ROOM, "--env-arg", "depth_size=[24,24]")
    assert "start afresh: pictures.0.output.weight\n" in output
    assert max(drift("pointnav-gru").values()) < 0.01


def test_a_new_sensor_changes_no_action_at_first(fine_tune):
    Path("frozen.yaml").write_text(yaml.dump(yaml.safe_load(RECIPE.read_text()) | {"ppo": {"learning_rate": 0}}))
    more = ("--env-arg", "sensors=[depth,rgb,lidar]", "--env-arg", "rgb_size=[32,32]")
    assert "afresh: lidar.weight, lidar.bias\n" in fine_tune(
        "pointnav-gru", "--recipe", "frozen.yaml", *IN_A_ROOM, *more
    )
    policies, logits = [load_policy(name) for name in ("pointnav-gru", "run/best.zip")], []
    observation = make_unwrapped(policies[1].env_id, **policies[1].env_args).reset(seed=0)[0]
    for policy in policies:
        policy.network.register_forward_hook(lambda network, inputs, output: logits.append(output.logits))
        policy.act(observation)
    torch.testing.assert_close(*logits, atol=1e-4, rtol=0)


def test_words_keep_their_vectors_under_another_vocabulary(fine_tune, data_root):
    data = ("--env", "NavArena/R2R-CE-v0", "--dataset-path", next(data_root.rglob("val_unseen.json.gz")))
    fine_tune("vln-rgbd", *data)
    tables = [Checkpoint(path).tensors("policy") for path in (find_checkpoint("vln-rgbd"), Path("run/latest.zip"))]
    before = make_unwrapped("NavArena/VLN-v1").episodes.info.vocabulary
    after = make_unwrapped(data[1], dataset_path=data[3]).episodes.info.vocabulary
    moved = [word for word in after if word in before and before.index(word) != after.index(word)]
    assert moved
    for word in moved:
        old, new = (table["reader.words.weight"][words.index(word)] for table, words in zip(tables, (before, after)))
        torch.testing.assert_close(new, old, atol=0.01, rtol=0)


def test_what_cannot_be_fine_tuned_is_refused(fine_tune):
    output = fine_tune("pointnav-blind", *IN_A_ROOM, "--recipe", "pointnav-gru", status=1)
    assert "holds a policy of Stable-Baselines3, and this run would train the network gru" in output
    Path("wide.yaml").write_text("{env: NavArena/PointNav-v0, steps: 1, network: gru, network_args: {hidden: 8}}")
    assert "'hidden': 128" in fine_tune("pointnav-gru", *IN_A_ROOM, "--recipe", "wide.yaml", status=1)
    PPO("MultiInputPolicy", make_unwrapped("NavArena/PointNav-v0", sensors=[])).save("plain")
    assert "a checkpoint of `navarena train`" in fine_tune("plain.zip", status=1)
    assert "Did you mean 'pointnav-gru'" in fine_tune("pointnav_gru", status=1)
    assert not Path("run/latest.zip").exists()
