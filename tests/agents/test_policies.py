"""`load_policy`, and the batches in which `eval` runs the same object."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from sb3_contrib import RecurrentPPO

import worlds
from agents.published_files import save_checkpoint
from navarena_agents import load_policy, train
from navarena_agents.policies.agent import PPOAgent
from navarena_gym.benchmark import evaluate
from navarena_gym.benchmark.agents.briefs import episode_seed
from navarena_gym.core.errors import NavArenaError, SettingError
from navarena_gym.scenes.meshes.glb_writer import write_glb

SHORT = {"max_steps": 12}


def recorded_actions(ckpt, count, folder="out", agent_class=None, **settings):
    evaluate(None, agent_class, folder, ckpt_path=ckpt, num_episodes=count, **{"env_args": SHORT, **settings})
    return [json.loads(line)["actions"] for line in Path(folder, "episodes.jsonl").read_text().splitlines()]


def first_observation(policy, index=0):
    return gymnasium.make(policy.env_id, **policy.env_args).reset(options={"episode_index": index})[0]


def play(policy, env, index, seed):
    observation, info = env.reset(options={"episode_index": index})
    policy.reset(seed=seed)
    actions = []
    while "metrics" not in info:
        actions.append(policy.act(observation))
        observation, *_, info = env.step(actions[-1])
    return actions


@pytest.mark.parametrize("name", ["pointnav-gru", "vln-rgbd", "objectnav-onboard", "objectnav-full", "theirs.pth"])
def test_a_users_loop_acts_as_eval_does_singly_and_in_a_batch(name):
    save_checkpoint("0.1.7-forced-blind", path="theirs.pth")
    policy = load_policy(name, env_args=SHORT)
    env = gymnasium.make(policy.env_id, **policy.env_args)
    seeds = [episode_seed(0, episode) for episode in env.unwrapped.episodes[:2]]
    assert [play(policy, env, index, seeds[index]) for index in (0, 1)] == recorded_actions(name, 2)

    singly = [play(policy, env, index, 7 + index) for index in (0, 1)]
    envs = gymnasium.make_vec(policy.env_id, 2, **policy.env_args)
    observations = envs.reset(options={"episode_index": [0, 1]})[0]
    policy.reset(seed=7)
    for expected in zip(*singly):
        actions = policy.act(observations)
        assert tuple(actions) == expected
        observations = envs.step(actions)[0]


@pytest.mark.parametrize("name", ["pointnav-gru", "objectnav-rgbd"])
def test_not_a_bit_of_a_row_depends_on_its_batch(name):
    policy, logits = load_policy(name), []
    policy.network.register_forward_hook(lambda network, inputs, output: logits.append(output.logits[0].numpy()))
    first, other = (first_observation(policy, index) for index in (0, 1))
    for batch in ([first], [other] * 30 + [first, first, other, first]):
        policy.reset()
        policy.act({key: np.stack([row[key] for row in batch]) for key in first})
    assert all(np.array_equal(row, logits[0][0]) for row in np.concatenate(logits[1:])[[30, 31, 33]])


def test_records_are_the_same_at_any_batch_size_and_under_a_subclass():
    class Counting(PPOAgent):
        calls = 0

        def act(self, observation):
            Counting.calls += 1
            return super().act(observation)

    usual = recorded_actions("pointnav-gru", 5)
    assert recorded_actions("pointnav-gru", 5, "pairs", batch_size=2) == usual
    assert recorded_actions("pointnav-gru", 5, "own", Counting) == usual and Counting.calls == sum(map(len, usual))


def test_a_mask_resets_only_its_own_environments():
    policy, memories = load_policy("pointnav-gru", deterministic=True), []
    policy.network.register_forward_hook(lambda network, inputs, output: memories.append(output.state[:2].numpy()))
    pair = {key: np.stack([value] * 2) for key, value in first_observation(policy).items()}
    policy.act(pair)
    policy.reset([True, False])
    policy.act(pair)
    assert np.array_equal(memories[1][0], memories[0][0]) and not np.array_equal(memories[1][1], memories[0][1])


def test_a_plain_zip_with_an_lstm_and_vectors_acts_as_its_model_does():
    settings = {"sensors": [], "actions": "velocity"}
    env = gymnasium.make("NavArena/PointNav-v0", **settings)
    model = RecurrentPPO("MultiInputLstmPolicy", env, seed=0, policy_kwargs={"lstm_hidden_size": 8, "n_lstm_layers": 2})
    model.save("plain")
    with pytest.raises(SettingError, match="Pass env"):
        load_policy("plain.zip")
    policy, memory = load_policy(Path("plain.zip"), "NavArena/PointNav-v0", settings, deterministic=True), None
    for seed in range(3):
        expected, memory = model.predict(observation := env.reset(seed=seed)[0], memory, deterministic=True)
        np.testing.assert_allclose(policy.act(observation), expected, atol=1e-6)


def test_it_loads_where_the_scan_of_its_training_is_absent():
    write_glb(worlds.mesh(["...."] * 4), Path("room.glb"))
    in_a_room = {"scene": "room.glb", "up_axis": "z", "max_steps": 4}
    train("run", init_from="pointnav-gru", env_args=in_a_room, steps=1, num_envs=1, eval_episodes=1)
    Path("room.glb").unlink()
    policy = load_policy("run/best.zip")
    assert policy.act(first_observation(load_policy("pointnav-gru"))) in policy.action_space


def test_bad_input_is_named():
    policy = load_policy("objectnav-rgbd")
    good = first_observation(policy)
    for observation, words in [
        ({"rgb": good["rgb"]}, "lacks .*depth"),
        (good | {"rgb": good["rgb"] / 255}, "as uint8 of shape"),
        (good | {"depth": good["depth"][..., 0]}, r"shape \(48, 48, 1\)"),
        (good | {"depth": good["depth"] * np.nan}, "holds NaN"),
        (good | {"gps": np.zeros((2, 2))}, "different numbers of environments"),
    ]:
        with pytest.raises(SettingError, match=words):
            policy.act(observation)
    with pytest.raises(SettingError, match="mask of booleans"):
        policy.reset([0, 1])
    for name, words in [("pointnav_gru", "Did you mean"), ("segmenter", "run by FrontierAgent")]:
        with pytest.raises(NavArenaError, match=words):
            load_policy(name)
