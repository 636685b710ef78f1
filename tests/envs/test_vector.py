import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import navarena_gym
from navarena_gym.core.errors import InvalidActionError, ResetNeededError, SettingError
from navarena_gym.datasets.dataset import EpisodeOrder
from navarena_gym.envs.making import environment_ids
from navarena_gym.envs.vector import NavVectorEnv

SMALL = dict.fromkeys(("rgb_size", "depth_size", "goal_size"), (12, 16))


def in_two_houses(env_id):
    scenes = ["house-1000000000-0-0", "house-1000000001-0-0"]
    return {**SMALL, "split": "demo" if "-CE-" in env_id else "val_unseen", "scenes": scenes, "max_steps": 6}


def transitions(envs, steps=30):
    envs.action_space.seed(0)
    yield envs.reset(seed=5)
    for _ in range(steps):
        _, _, terminated, truncated, _ = transition = envs.step(envs.action_space.sample())
        yield transition
        if envs.metadata["autoreset_mode"] == AutoresetMode.DISABLED and (terminated | truncated).any():
            yield envs.reset(options={"reset_mask": terminated | truncated})
    yield envs.reset(seed=[1, None, 3], options={"episode_index": 2})
    yield envs.reset()


def assert_matches_sync(env_id, mode, **arguments):
    native = gymnasium.make_vec(env_id, 3, autoreset_mode=mode, **arguments)
    sync = gymnasium.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **arguments)
    assert isinstance(native, NavVectorEnv)
    assert (native.observation_space, native.action_space) == (sync.observation_space, sync.action_space)
    # Collected first, so that an array which a later step overwrote would show.
    for ours, theirs in zip(list(transitions(native)), list(transitions(sync)), strict=True):
        assert data_equivalence(ours, theirs, exact=True)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", environment_ids())
def test_it_matches_a_sync_vector(env_id, mode):
    assert_matches_sync(env_id, mode, **in_two_houses(env_id))


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_randomized_robot_matches_a_sync_vector(mode):
    ranges = {"camera_height": (0.3, 1.5), "hfov": (60, 100), "hue": (-30, 30), "rgb_noise": (0, 0.1)}
    ranges |= {"latency": (0, 0.6), "velocity_noise": (0, 0.2), "max_linear_accel": (1, 4), "lidar_height": (0.1, 1)}
    robot = {"actions": "velocity", "sensors": ["rgb", "depth", "lidar", "velocity"], "distance_range": (2, 9)}
    assert_matches_sync("NavArena/PointNav-v0", mode, randomize=ranges, **robot, **in_two_houses("PointNav"))


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("actions", ["hightolow", "pose", "relative", "velocity"])
def test_it_matches_in_every_action_space(data_root, actions, mode):
    assert_matches_sync("NavArena/R2R-CE-v0", mode, data_root=data_root, sensors=[], actions=actions, max_steps=40)


def test_it_matches_with_every_sensor_and_a_reward_function():
    arguments = {"sensors": ["rgb", "depth", "semantic", "panorama"], "panorama_views": 3}
    arguments["reward_fn"] = lambda transition: transition.distance + transition.terminated
    assert_matches_sync("NavArena/VLN-v0", AutoresetMode.NEXT_STEP, **in_two_houses("VLN"), **arguments)


def test_each_environment_walks_to_its_own_pose(data_root):
    envs = gymnasium.make_vec("NavArena/R2R-CE-v0", 3, data_root=data_root, sensors=[], actions="pose")
    envs.reset()
    _, _, terminated, _, info = envs.step([(3.5, 0, 4.5, 1), (1.5, 0, 3.4, 1), (0, 0, 0, 0)])
    np.testing.assert_allclose(info["position"], [(3.5, 0, 4.5), (1.5, 0, 3.4), (1.5, 0, 4.5)], atol=0.25)
    assert (terminated.tolist(), info["step_count"][1:].tolist()) == ([False, False, True], [4, 1])


@pytest.fixture
def envs(data_root):
    return gymnasium.make_vec(
        "NavArena/R2R-CE-v0", 2, data_root=data_root, autoreset_mode="Disabled", render_mode="rgb_array", **SMALL
    )


def test_mistakes_are_explained_and_change_nothing(envs):
    with pytest.raises(ResetNeededError, match="first"):
        envs.step([1, 1])
    envs.reset()
    for actions in ([1], [1, 9], [1.0, np.nan]):
        with pytest.raises(InvalidActionError):
            envs.step(actions)
    with pytest.raises(SettingError, match="reset_mask"):
        envs.reset(options={"reset_mask": [0, 1]})
    assert envs.step([1, 0])[4]["step_count"].tolist() == [1, 1]
    with pytest.raises(ResetNeededError, match=r"\[1\] have ended"):
        envs.step([1, 1])


def test_pulling_from_each_environment(envs):
    envs.reset()
    observations = envs.step([2, 3])[0]
    np.testing.assert_array_equal(envs.render(), observations["rgb"])
    np.testing.assert_array_equal(
        [views[0]["depth"] for views in envs.call("observe_panorama", 2)], observations["depth"]
    )


def test_a_copy_goes_on_alike(envs):
    envs.reset()
    twin = pickle.loads(pickle.dumps(envs))
    assert data_equivalence(twin.step([1, 2]), envs.step([1, 2]), exact=True)


def test_environments_share_a_scene(envs):
    envs.reset(options={"episode_id": 1})
    first, second = envs.get_attr("navmesh")
    assert first is second
    assert envs.get_attr("action_space") == (envs.single_action_space,) * 2


def walk_on_threads(count):
    """Enough agents and pixels for both stepping and drawing to be shared out."""
    before = navarena_gym.get_num_threads()
    navarena_gym.set_num_threads(count)
    try:
        arguments = {**in_two_houses("PointNav"), "depth_size": (40, 40), "rgb_size": (30, 50)}
        envs = gymnasium.make_vec("NavArena/PointNav-v0", 50, **arguments)
        return [envs.reset(seed=0)] + [envs.step(1 + (np.arange(50) + step) % 3) for step in range(8)]
    finally:
        navarena_gym.set_num_threads(before)


def test_results_do_not_depend_on_the_number_of_threads():
    assert data_equivalence(walk_on_threads(1), walk_on_threads(3), exact=True)


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_workers_of_a_process_that_has_used_its_threads(method):
    walk_on_threads(3)
    arguments = {**in_two_houses("PointNav"), "rgb_size": (300, 300)}
    workers = gymnasium.make_vec("NavArena/PointNav-v0", 2, "async", {"context": method}, **arguments)
    workers.reset_async(seed=0)
    observations = workers.reset_wait(timeout=300)[0]
    workers.close()
    assert data_equivalence(
        observations, gymnasium.make_vec("NavArena/PointNav-v0", 2, **arguments).reset(seed=0)[0], exact=True
    )


def test_episodes_that_are_sampled_while_other_threads_draw_are_the_same(use_threads, monkeypatch):
    use_threads(2)
    prepared, prepare = [], EpisodeOrder.prepare
    monkeypatch.setattr(EpisodeOrder, "prepare", lambda order: prepared.append(prepare(order)))
    arguments = in_two_houses("VLN") | {"rgb_size": (80, 80), "episodes_per_visit": 3}
    assert_matches_sync("NavArena/VLN-v1", AutoresetMode.SAME_STEP, **arguments)
    assert len(prepared) > 10
