"""The parts of the waypoint network, what teaches them, and the recipes that use them."""

import dataclasses
import json
import math
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
import yaml
from stable_baselines3.common.logger import Logger

import worlds
from navarena_agents.networks import Output
from navarena_agents.networks.building import build_network
from navarena_agents.networks.grounding import COLORS
from navarena_agents.networks.panoramas import COLUMNS, Strip
from navarena_agents.networks.trails import Trail
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.training import sequence_learner
from navarena_agents.training.labels import Labels
from navarena_agents.training.processes import Processes
from navarena_agents.training.recipe import DaggerSettings, SideLosses, load_recipe
from navarena_agents.training.teacher import Teacher
from navarena_gym import WAYPOINTS, NavArenaError
from navarena_gym.scenes.meshes.glb_writer import write_glb

SMALL = {"hidden": 16, "width": 32, "cell_width": 8, "layers": 1, "categories": 80}
CAMERAS = {"sensors": ["panorama"], "panorama_views": 4, "rgb_size": [16, 16], "depth_size": [16, 16]}


def small_recipe(name, env_args, **network_args):
    recipe = load_recipe(name)
    return dataclasses.replace(
        recipe,
        env_args=recipe.env_args | CAMERAS | env_args,
        network_args=SMALL | network_args,
        num_envs=2,
        steps=16,
        training_max_steps=20,
        eval_episodes=1,
        dagger=dataclasses.replace(recipe.dagger, n_steps=4, teacher_forcing_steps=0),
    )


def house_envs(**arguments):
    envs = gymnasium.make_vec("NavArena/VLN-v1", 1, split="val_seen", actions="waypoint", **CAMERAS | arguments)
    return envs, build_network("waypoint", SMALL, envs.single_observation_space, envs.single_action_space)


@pytest.mark.parametrize("views", [4, 6, 12])
def test_a_column_shows_what_lies_along_its_heading(views):
    across = 1 - (np.arange(90) + 0.5) / 45
    turns = np.arange(views)[:, None] * math.tau / views + np.arctan(across)
    panorama = torch.tensor(np.stack([np.cos(turns), np.sin(turns)], axis=2))[None, :, None]
    cosines, sines = Strip(views, 1, 90, cell=1)(panorama)[0, 0].T
    expected = (COLUMNS // 2 - np.arange(COLUMNS)) * math.tau / COLUMNS
    np.testing.assert_allclose([cosines, sines], [np.cos(expected), np.sin(expected)], atol=0.02)


def test_a_panorama_with_gaps_is_refused():
    with pytest.raises(NavArenaError, match="panorama_views"):
        Strip(3, 1, 90, cell=1)


def test_the_trail_knows_the_way_back():
    ahead, left = 3, 33  # One metre each.
    starts = torch.tensor([[True], [False], [False]])
    reckoning = Trail()(torch.tensor([[0], [ahead], [left]]), starts, torch.ones(1, Trail.state_size))
    nearness = reckoning.by_heading[:, :, :5].flatten(1)
    assert nearness[0].max() == 0
    assert WAYPOINTS[1 + nearness[2].argmax()].tolist() == [math.pi, 1.0]
    assert nearness[2].reshape(24, 5)[9, 3] == pytest.approx(2 * math.exp(2**0.5 - 1.75), abs=1e-4)


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [([], 63), ([3], 100), ([1] * 40, 0)],
    ids=["the likeliest heading, though a stop is the likeliest action", "not straight back", "lost"],
)
def test_the_best_action(earlier, expected):
    network, chances = house_envs()[1], torch.full((1, 1, len(WAYPOINTS)), 1e-6)
    chances[..., [0, 58, 63, 64, 100]] = torch.tensor([0.3, 0.15, 0.15, 0.1, 0.2])
    actions = torch.tensor([0, *earlier])[:, None]
    trail = network.trail(actions, actions == 0, torch.zeros(1, Trail.state_size)).state
    assert network.best_actions(Output(chances.log(), None, trail)) == expected


def test_labels_follow_the_instruction():
    envs, network = house_envs(sensors=["panorama", "panorama_semantic"])
    labels = Labels(envs, network, SideLosses(categories=1, colors=1, rooms=1, goal=1), 80)
    observations, info = envs.reset(options={"episode_index": 35})
    assert info["instruction"][0].endswith("the white washbasin.")
    steps, ended = [], False
    while not ended:
        steps.append(labels.of(observations, info["position"], np.array([not steps])))
        observations, _, (ended,), _, info = envs.step(envs.call("oracle_action"))
    names = list(labels.names)
    announced = dict.fromkeys(names[step["next_room"][0]] for step in steps)
    assert list(announced) == ["living room", "kitchen", "hallway", "bathroom", "washbasin"]
    first, last = steps[0], steps[-1]
    assert [names[first["room"][0]], names[last["room"][0]]] == ["bedroom", "bathroom"]
    assert first["progress"] < 0.05 and last["progress"] > 0.9
    shows_goal = last["categories"] == first["goal"]
    assert COLORS[first["goal_color"][0]] == "white" and set(last["colors"][shows_goal]) == {COLORS.index("white")}


def test_a_policy_plays_whole_episodes_and_its_wrong_stops_are_overruled():
    teacher = Teacher(DaggerSettings(whole_episodes=True), 100, True, np.random.default_rng(0))
    teacher.oracle_share = 0.5
    called = teacher.call_on_policy(np.ones(100, bool))
    assert 30 < len(called) < 70 and np.array_equal(teacher.call_on_policy(np.zeros(100, bool)), called)
    advice = teacher.advice(np.tile([np.inf, 1, 9, 9, 9, 9, 9], (100, 1)))
    assert np.array_equal(np.flatnonzero(teacher.choose(advice, 99 * np.eye(7)[[6] * 100]) == 6), called)
    assert set(teacher.choose(advice, 99 * np.eye(7)[[0] * 100])) == {1}


@pytest.mark.parametrize("has_bfloat16", [False, True])
def test_every_loss_is_learned_and_ppo_goes_on_from_there(monkeypatch, has_bfloat16):
    monkeypatch.setattr(sequence_learner, "has_bfloat16", lambda device: has_bfloat16)
    recipe = small_recipe("vln-waypoint", {"num_houses": 1})
    recipe = dataclasses.replace(recipe, imitation_steps=8, ppo={"n_steps": 4, "n_epochs": 1})
    learner, logger = sequence_learner.SequenceLearner(recipe, torch.device("cpu"), Processes()), Logger(None, [])
    before = {name: weight.clone() for name, weight in learner.network.named_parameters()}
    learner.imitate(8, lambda steps: None, logger)
    learner.reinforce(16, lambda steps: None, logger)
    assert not [name for name, weight in learner.network.named_parameters() if torch.equal(weight, before[name])]
    labelled = "imitation progress categories colors room next_room goal goal_color"
    assert all(0 < logger.name_to_value[f"loss/{name}"] < 20 for name in labelled.split())


def test_r2r_ce_trains_on_a_scan_without_annotations_and_with_pretrained_encoders(navarena):
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    transformers.ViTModel(transformers.ViTConfig(image_size=16, patch_size=4, **sizes)).save_pretrained("vit")
    Path("vit/preprocessor_config.json").write_text(json.dumps({"size": 16}))
    transformers.BertModel(transformers.BertConfig(vocab_size=8, **sizes)).save_pretrained("bert")
    Path("bert/vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nwalk\nstop\nthe\n")
    shutil.copytree(Path(__file__).parents[1] / "parity/scan1", "data")
    write_glb(worlds.mesh(["...."] * 4), Path("data/scene_datasets/synthetic/scan1.glb"))
    encoders = {"panorama": "transformers:vit", "instruction": "transformers:bert"}
    recipe = small_recipe("r2r-ce", {"data_root": "data", "split": "scan", "max_steps": 20}, encoders=encoders)
    Path("recipe.yaml").write_text(yaml.dump(dataclasses.asdict(recipe)))
    assert "has no annotations" in navarena("train", "--recipe", "recipe.yaml", "--output-dir", "run")

    navarena("eval", "--ckpt-path", "run/best.zip", "--num-episodes", 1, "--output-dir", "out")
    assert "more than the official camera" in Path("out/results.json").read_text()

    checkpoint = Checkpoint(Path("run/best.zip"))
    assert not any(".pretrained." in name for name in checkpoint.tensors("policy"))
    stored = checkpoint.description["network"]
    space = gymnasium.make("NavArena/R2R-CE-v0", **recipe.env_args).observation_space
    actions = gymnasium.spaces.Discrete(len(WAYPOINTS))
    network = build_network("waypoint", stored["arguments"], space, actions, stored["vocabulary"])
    ids = [stored["vocabulary"].index(word) for word in ("walk", "stop")]
    assert network.words.pretrained.own_tokens(torch.tensor([[*ids, 0]])).tolist() == [[3, 6, 7, 4]]
    assert network.panorama.pretrained(torch.zeros(2, 16, 16, 3, dtype=torch.uint8)).shape == (2, 4, 4, 8)


def test_the_oracle_agent_answers_in_waypoints(navarena):
    settings = ("--env", "NavArena/PointNav-v0", "--env-arg", "actions=waypoint", "--track", "full")
    navarena("eval", *settings, "--agent-class", "Oracle", "--num-episodes", 2, "--output-dir", "out")
    assert json.loads(Path("out/results.json").read_text())["metrics"]["success"]["mean"] == 1


def test_stable_baselines3_imitates_and_reinforces_in_waypoints(navarena):
    env_args = {"actions": "waypoint", "sensors": [], "num_houses": 1, "max_steps": 20}
    recipe = {"env": "NavArena/PointNav-v0", "env_args": env_args, "steps": 128, "imitation_steps": 96, "width": 8}
    recipe |= {"num_envs": 2, "eval_episodes": 1, "ppo": {"n_steps": 16, "batch_size": 32}}
    Path("recipe.yaml").write_text(yaml.dump(recipe))
    navarena("train", "--recipe", "recipe.yaml", "--output-dir", "run")
    assert Checkpoint(Path("run/latest.zip")).tensors("policy")["action_net.bias"].shape == (len(WAYPOINTS),)
