"""`get_state`, `set_state` and `teleport`."""

import dataclasses
import math
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from navarena_gym import Action, NavArenaError
from navarena_gym.envs.making import environment_ids

SMALL = dict.fromkeys(("rgb_size", "depth_size", "goal_size"), (16, 16))
NOISE = {"rgb_noise": 0.1, "depth_noise": 1.0, "redwood_table": False, "motion_noise": 0.5}
ACTIONS = (1, 2, 1, 1, 3, 1, 0)


def rest_of(env):
    return [env.observe(), *map(env.step, ACTIONS), vars(env.trajectory)]


@pytest.mark.parametrize("env_id", environment_ids())
def test_a_restored_state_gives_the_same_steps_here_and_in_another_environment(env_id):
    split = "demo" if "-CE-" in env_id else "val_unseen"
    env, other = (gymnasium.make(env_id, split=split, **SMALL, **NOISE).unwrapped for _ in range(2))
    env.reset(seed=0, options={"episode_index": 0})
    env.reset(options={"episode_index": 1})
    for action in (1, 1, 2):
        env.step(action)
    state = env.get_state()
    expected = rest_of(env)

    for _ in range(2):
        env.set_state(state)
        assert data_equivalence(rest_of(env), expected, exact=True)
    other.set_state(pickle.loads(pickle.dumps(state)))
    assert data_equivalence(rest_of(other), expected, exact=True)


def test_the_state_of_an_ended_episode_stays_ended(make_r2r):
    env = make_r2r()
    env.reset(seed=0)
    env.step(Action.STOP)
    state, metrics = env.get_state(), env.evaluate()
    env.reset()
    env.set_state(state)
    assert env.evaluate() == metrics
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(1)


def test_a_blind_environment_can_search_for_one_that_sees(make_r2r):
    blind, seeing = make_r2r(), make_r2r(sensors=["depth"])
    blind.reset(seed=0)
    blind.step(1)
    seeing.set_state(blind.get_state())
    assert seeing.step(1)[4]["position"].tolist() == [1.5, 0, 4]


def test_a_state_of_other_settings_is_refused(make_r2r):
    env = make_r2r()
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.get_state()
    env.reset(seed=0)
    with pytest.raises(NavArenaError, match="other settings: turn_angle"):
        make_r2r(turn_angle=30).set_state(env.get_state())
    with pytest.raises(NavArenaError, match="a result of get_state"):
        env.set_state({"position": (0, 0, 0)})


def test_teleporting_costs_no_step_and_earns_no_reward(make_r2r):
    env = make_r2r(gps_compass=True)
    env.reset(seed=0)
    env.step(Action.LEFT)
    assert not env.trajectory.teleported
    env.teleport((3.5, 0, 3.5), (0, 1, 0, 0))

    observation = env.observe()
    assert observation["gps"] == pytest.approx([1, 2]) and abs(observation["compass"]) == pytest.approx([math.pi])
    assert env.observe_privileged()["oracle_action"] == Action.FORWARD
    _, reward, _, _, info = env.step(Action.FORWARD)
    assert (reward, info["distance_to_goal"], info["step_count"]) == pytest.approx((0.24, 0.75, 2))
    assert env.trajectory.teleported
    env.reset()
    assert not env.trajectory.teleported


@pytest.mark.parametrize(
    ("position", "orientation", "message"),
    [
        ((1.5, 1.25, 2.5), None, "from the navmesh"),
        ((40, 0, 40), None, "from the navmesh"),
        ((1.5, np.nan, 2.5), None, "3 finite numbers"),
        ((1.5, 0, 2.5), 1.57, "a quaternion"),
        ((1.5, 0, 2.5), (0, 0, 0, 0), "all zeros"),
        ((1.5, 0, 2.5), (1, 0, 0, 0), "upside down"),
    ],
)
def test_a_bad_teleport_changes_nothing(make_r2r, position, orientation, message):
    env = make_r2r()
    env.reset(seed=0)
    with pytest.raises(NavArenaError, match=message):
        env.teleport(position, orientation)
    assert env.pose["position"].tolist() == [1.5, 0, 4.5] and not env.trajectory.teleported


def test_a_state_brings_back_its_own_edit_of_an_episode(make_r2r):
    env = make_r2r()
    expected = env.reset(seed=0, options={"episode_index": 0})[0]
    state = env.get_state()
    env.reset(seed=0, options={"episode": dataclasses.replace(env.episode, instruction="Ahead")})
    env.set_state(state)
    assert data_equivalence(env.observe(), expected) and env.episode.instruction == "Walk ahead."


@pytest.mark.parametrize("gps_compass", [True, False])
def test_a_teleport_before_the_first_step_is_a_start_there(gps_compass):
    env, other = (gymnasium.make("NavArena/PointNav-v0", sensors=[], gps_compass=gps_compass).unwrapped for _ in "12")
    env.reset(seed=0)
    start = {"start_position": tuple(env.navmesh.random_points(1, env.np_random)[0]), "start_rotation": (0, 1, 0, 0)}
    expected = other.reset(seed=0, options={"episode": dataclasses.replace(env.episode, **start)})[0]
    before = env.observe(), env.get_state()
    env.teleport(*start.values())
    state = env.get_state()
    env.set_state(before[1])
    assert data_equivalence(env.observe(), before[0])
    env.set_state(state)
    assert data_equivalence(env.observe(), expected) and data_equivalence(env.step(1), other.step(1))
