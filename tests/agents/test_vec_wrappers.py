"""Zips that plain Stable-Baselines3 trained under VecNormalize and VecFrameStack."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize, VecTransposeImage

from navarena_agents.policies.agent import PPOAgent
from navarena_agents.policies.sb3.normalization import read_normalizers
from navarena_gym.benchmark import AgentConfig, EnvironmentBrief
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.sb3 import make_vec_env

ENV = "NavArena/PointNav-v0"
SMALL = {"rgb_size": (36, 42), "depth_size": (8, 12), "max_steps": 6}
BLIND = {"sensors": [], "max_steps": 6}
WRAPPERS = {
    "stack": lambda envs: VecFrameStack(envs, 3),
    "stack-first": lambda envs: VecFrameStack(envs, 3, channels_order="first"),
    "normalize": lambda envs: VecNormalize(envs, clip_obs=np.float32(2), epsilon=1e-3),
    "normalize-some": lambda envs: VecNormalize(envs, norm_obs_keys=["depth", "gps"]),
    "normalize-rewards": lambda envs: VecNormalize(envs, norm_obs=False),
    "transpose": VecTransposeImage,
}


def train(wrappers, arguments=BLIND, callback=None):
    envs = make_vec_env(ENV, 1, seed=0, **arguments)
    for name in wrappers:
        envs = WRAPPERS[name](envs)
    model = PPO("MultiInputPolicy", envs, n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(16, callback)
    model.save("plain")
    if normalize := model.get_vec_normalize_env():
        normalize.training = False
        normalize.save("statistics.pkl")
    return model


def prepared_agent(**settings):
    agent = PPOAgent(AgentConfig(ckpt_path="plain.zip", **settings))
    env = make_unwrapped(ENV, max_steps=6, **agent.needs.env_args)
    agent.prepare(EnvironmentBrief(env.observation_space, env.action_space, env.protocol, env.episodes.info))
    return agent, env


@pytest.mark.parametrize(
    "wrappers",
    [
        "stack",
        "transpose stack",
        "normalize",
        "normalize-some",
        "normalize-rewards",
        "normalize stack",
        "stack normalize",
        "stack normalize-some",
        "transpose normalize",
        "transpose stack normalize",
    ],
)
def test_the_policy_gets_the_inputs_that_it_was_trained_on(wrappers, monkeypatch):
    model = train(wrappers.split(), SMALL)
    agent, env = prepared_agent(vec_normalize="statistics.pkl" if "normalize" in wrappers else None)
    loaded, seen = agent.policy.network, []
    distribution = loaded.get_distribution

    def watched(inputs):
        seen.append({key: rows[:1].numpy() for key, rows in inputs.items()})
        return distribution(inputs)

    monkeypatch.setattr(loaded, "get_distribution", watched)

    def values(policy, inputs):
        return policy.predict_values(policy.obs_to_tensor(inputs)[0]).item()

    envs = model.get_env()
    for index in (0, 1):
        envs.set_options({"episode_index": index})
        expected, observation = envs.reset(), env.reset(options={"episode_index": index})[0]
        agent.policy.begin(0, seed=0)
        for action in (1, 2, 1, 3):
            agent.act(observation)
            for key, rows in expected.items():
                np.testing.assert_array_equal(seen[-1][key], rows, err_msg=key)
            assert values(loaded, seen[-1]) == pytest.approx(values(model.policy, expected), abs=1e-5)
            expected, observation = envs.step(np.array([action]))[0], env.step(action)[0]


def test_eval_refuses_a_normalised_policy_until_it_has_the_statistics(navarena):
    normalize = train(["normalize", "stack"]).get_vec_normalize_env()
    command = ("eval", "--agent-class", "PPO", "--ckpt-path", "plain.zip", "--env", ENV, "--env-arg", "max_steps=4")
    command += ("--num-episodes", 1, "--output-dir", "out")
    for trust in ((), ("--trust-checkpoint",)):
        assert "--agent-arg vec_normalize=FILE" in navarena(*command, *trust, status=1)
    assert "Did you mean 'deterministic'" in navarena(*command, "--agent-arg", "determinstic=true", status=1)
    navarena(*command, "--agent-arg", "vec_normalize=statistics.pkl")
    results = json.loads(Path("out/results.json").read_text())
    (stacked,) = results["run"]["warnings"]
    assert results["failed_episodes"] == 0
    assert "3 frames" in stacked

    normalize.obs_rms["gps"].mean += 1
    normalize.save("statistics.pkl")
    again = ("--agent-arg", "vec_normalize=statistics.pkl", "--resume")
    assert "ckpt_sha256" in navarena(*command, *again, status=1)


def test_statistics_saved_by_the_checkpoint_callback_are_found():
    train(["normalize"], callback=CheckpointCallback(8, "saved", "my_model", save_vecnormalize=True))
    for steps in (8, 16):
        agent = PPOAgent(AgentConfig(ckpt_path=f"saved/my_model_{steps}_steps.zip"))
        saved = pickle.loads(Path(f"saved/my_model_vecnormalize_{steps}_steps.pkl").read_bytes())
        np.testing.assert_array_equal(agent._normalizers["gps"].mean, saved.obs_rms["gps"].mean)


def test_statistics_of_another_policy_are_refused():
    train(["stack", "normalize"])
    Path("statistics.pkl").rename("stacked.pkl")
    train(["normalize"])
    with pytest.raises(SettingError, match=r"have the shape \(3,\), but the checkpoint takes \(1,\)"):
        prepared_agent(vec_normalize="stacked.pkl")
    train([])
    with pytest.raises(SettingError, match="was not trained under VecNormalize"):
        prepared_agent(vec_normalize="stacked.pkl")


def test_the_user_may_say_that_only_rewards_were_normalised():
    train(["normalize-rewards"])
    assert prepared_agent(vec_normalize=False)[0]._normalizers == {}
    train(["normalize"], SMALL)
    with pytest.raises(SettingError, match="takes 'rgb' as float32, but would get uint8"):
        prepared_agent(vec_normalize=False)


def test_a_stack_along_the_rows_is_refused():
    train(["stack-first"], SMALL)
    with pytest.raises(SettingError, match="does not fit"):
        prepared_agent()


class Tripwire:
    def __reduce__(self):
        return Path.touch, (Path("unpickled").absolute(),)


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_statistics_are_read_without_running_their_code(protocol):
    normalize = train(["normalize"]).get_vec_normalize_env()
    normalize.extra = Tripwire()
    Path("rigged.pkl").write_bytes(pickle.dumps(normalize, protocol))
    gps = read_normalizers(Path("rigged.pkl"))["gps"]
    np.testing.assert_array_equal(gps.deviation, np.sqrt(normalize.obs_rms["gps"].var + 1e-3))
    assert gps.clip == 2 and not Path("unpickled").exists()


def test_other_files_are_not_statistics():
    train(["normalize"])
    whole = Path("statistics.pkl").read_bytes()
    cases = {b"": "not a whole", whole[:900]: "not a whole", Path("plain.zip").read_bytes(): "not a whole"}
    for content, problem in (cases | {pickle.dumps({}): "holds a dict", pickle.dumps(Tripwire()): "holds a"}).items():
        Path("bad.pkl").write_bytes(content)
        with pytest.raises(FileFormatError, match=problem):
            read_normalizers(Path("bad.pkl"))
    assert not Path("unpickled").exists()
