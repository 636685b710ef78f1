"""The environments work with the libraries that people train with."""

import importlib

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from navarena_gym import Action

ID = "NavArena/R2R-CE-v0"


@pytest.fixture
def settings(data_root):
    return {"data_root": str(data_root), "rgb_size": (32, 32), "depth_size": (32, 32)}


def layout(info):
    return {key: layout(value) if isinstance(value, dict) else np.shape(value) for key, value in info.items()}


def test_numeric_info_has_the_same_numbers_at_every_step(settings):
    env = gymnasium.make(ID, numeric_info=True, **settings)
    infos = [env.reset(seed=0)[1], env.step(1)[4], env.step(0)[4], env.reset()[1]]
    assert all(layout(info) == layout(infos[0]) for info in infos)
    assert all(value.dtype.kind in "bif" for info in infos for value in info.values())
    assert [info["metric_path_length"] for info in infos] == [0, 0, 0.25, 0]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_gymnasiums_vector_wrapper_turns_everything_into_tensors(settings, mode):
    import torch

    envs = gymnasium.make_vec(ID, 2, numeric_info=True, autoreset_mode=mode, **settings)
    envs = gymnasium.wrappers.vector.NumpyToTorch(envs)
    first = envs.reset(seed=0)[1]
    steps = [envs.step(torch.tensor(actions)) for actions in ([1, 1], [0, 1], [1, 1])]
    assert all(layout(step[4]) == layout(first) for step in steps)
    observations, _, terminated, _, info = steps[1]
    assert isinstance(observations["rgb"], torch.Tensor) and terminated.tolist() == [True, False]
    assert info.get("final_info", info)["metric_path_length"].tolist() == [0.25, 0]
    if mode == "SameStep":
        assert torch.equal(info["final_obs"]["depth"][0], steps[0][0]["depth"][0])


def test_gymnasiums_single_wrapper_does_too(settings):
    import torch

    env = gymnasium.wrappers.NumpyToTorch(gymnasium.make(ID, numeric_info=True, **settings))
    env.reset(seed=0)
    assert all(isinstance(value, torch.Tensor) for value in env.step(torch.tensor(0))[4].values())


def test_torchrl_accepts_the_specs_and_rolls_out(settings):
    from torchrl.envs import GymEnv, check_env_specs, default_info_dict_reader

    env = GymEnv(ID, categorical_action_encoding=True, numeric_info=True, **settings)
    env.set_info_dict_reader(default_info_dict_reader(["metric_steps_taken"]))
    check_env_specs(env)
    rollout = env.rollout(200)
    assert rollout["next", "done"][-1] and rollout["next", "metric_steps_taken"][-1] == len(rollout)
    assert rollout["rgb"].shape == (len(rollout), 32, 32, 3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_minari_collects_a_dataset_and_loads_it_again(settings, tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    env = minari.DataCollector(gymnasium.make(ID, numeric_info=True, **settings), record_infos=True)
    for seed in range(2):
        seen = [env.reset(seed=seed)[0], *(env.step(action)[0] for action in (1, 2, 0))]
    env.create_dataset("navarena/walks-v0")

    dataset = minari.load_dataset("navarena/walks-v0")
    assert (dataset.total_episodes, dataset[1].actions.tolist()) == (2, [1, 2, 0])
    assert np.array_equal(dataset[1].observations["depth"], [observation["depth"] for observation in seen])
    assert dataset[1].infos["metric_steps_taken"].tolist() == [0, 0, 0, 3]
    assert data_equivalence(dataset.recover_environment().reset(seed=1)[0], seen[0], exact=True)


@pytest.mark.parametrize("actions", ["discrete", "relative"])
def test_play_finds_keys_and_waits_while_none_is_down(settings, monkeypatch, actions):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    pygame, play = importlib.import_module("pygame"), importlib.import_module("gymnasium.utils.play").play
    script = {2: (pygame.KEYDOWN, "w"), 4: (pygame.KEYUP, "w"), 6: (pygame.KEYDOWN, " ")}
    frames = []

    def press_keys(before, after, action, reward, terminated, truncated, info):
        frames.append((info["step_count"], terminated))
        if len(frames) in script:
            kind, key = script[len(frames)]
            pygame.event.post(pygame.event.Event(kind, key=ord(key)))
        if terminated or len(frames) > 20:
            pygame.event.post(pygame.event.Event(pygame.QUIT))

    env = gymnasium.make(ID, render_mode="rgb_array", actions=actions, **settings)
    play(env, fps=1000, callback=press_keys)
    assert frames == [(steps, False) for steps in (0, 0, 1, 2, 2, 2)] + [(3, True)]
    env.reset()
    assert env.step(0 if actions == "discrete" else Action.STOP)[2], "outside `play`, 0 still stops"


@pytest.mark.parametrize("actions", ["discrete", "hightolow"])
def test_max_episode_steps_counts_actions_and_ends_with_the_metrics(settings, actions):
    settings |= {"max_episode_steps": 2, "actions": actions}
    action, length = (1, 0.5) if actions == "discrete" else (np.array([0, 0.5], np.float32), 1)
    env = gymnasium.make(ID, **settings)
    for candidate in (env, gymnasium.make(env.spec)):
        candidate.reset(seed=0)
        first, last = candidate.step(action), candidate.step(action)
        assert (first[3], last[3], last[4]["metrics"]["path_length"]) == (False, True, length)

    native, separate = (gymnasium.make_vec(ID, 2, mode, **settings) for mode in (None, "sync"))
    assert data_equivalence(native.reset(seed=0), separate.reset(seed=0))
    for _ in range(6):
        assert data_equivalence(native.step([action] * 2), separate.step([action] * 2))


def test_stable_baselines3_reads_the_monitors_files(settings, tmp_path):
    from stable_baselines3.common.monitor import load_results

    from navarena_gym.sb3 import make_vec_env

    options = {"monitor_dir": tmp_path / "logs", "monitor_kwargs": {"info_keywords": ("is_success", "path_length")}}
    envs = make_vec_env(ID, 2, seed=0, env_kwargs={"max_episode_steps": 3}, **options, **settings)
    envs.reset()
    for actions in ([1, 1], [0, 1], [2, 1]):
        infos = envs.step(np.array(actions))[3]
    envs.close()
    assert infos[1]["TimeLimit.truncated"]
    assert sorted(path.name for path in (tmp_path / "logs").iterdir()) == ["0.monitor.csv", "1.monitor.csv"]
    assert load_results(tmp_path / "logs")[["l", "path_length"]].values.tolist() == [[2, 0.25], [3, 0.75]]
