import json
import math
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from navarena_gym.core.errors import SettingError

LIMITS = {"max_linear_speed": 0.7, "max_angular_speed": 60, "max_linear_accel": 1, "max_angular_accel": 120}
ROBOT = LIMITS | {"latency": 0.3, "velocity_noise": 0.1}


@pytest.fixture
def make(make_r2r):
    return lambda **arguments: make_r2r(**{"actions": "velocity", "sensors": ["velocity"], **arguments})


def speeds(env, commands, seed=0):
    assert env.reset(seed=seed)[0]["velocity"].tolist() == [0, 0]
    return np.array([env.step(command)[0]["velocity"] for command in commands])


@pytest.mark.parametrize("more", [{"sensors": []}, ROBOT])
@pytest.mark.parametrize(
    ("linear", "degrees", "stops"), [(0.024, 0.9, True), (-0.024, -0.9, True), (0.026, 0, False), (0, -1.1, False)]
)
def test_a_command_below_habitats_thresholds_stops_where_it_is(make, more, linear, degrees, stops):
    env = make(**more)
    env.reset()
    before = env.step((1, 0))[4]["position"]
    _, _, terminated, _, info = env.step((linear, math.radians(degrees)))
    assert terminated == stops
    assert not stops or (info["position"] == before).all()


@pytest.mark.parametrize("more", [{"success_on_arrival": True}, {"stop_linear_speed": 0}])
def test_a_slow_command_moves_where_nothing_stops_it(make, more):
    np.testing.assert_allclose(speeds(make(**more), [(0.02, 0.01)] * 2), [(0.02, 0.01)] * 2, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, [1, 1, 1, -1]),
        ({"max_linear_speed": 0.5, "max_angular_speed": math.degrees(0.05)}, [0.5, 0.5, 0.5, -0.5]),
        ({"max_linear_accel": 1.6, "max_angular_accel": math.degrees(0.16)}, [0.4, 0.8, 1, 0.6]),
        ({"latency": 0.5}, [0, 0, 1, 1]),
        ({"latency": 0.3}, [0, 0.8, 1, 1]),
    ],
)
def test_limits_and_latency_shape_the_speeds(make, settings, shares):
    command = np.array([1, 0.1])
    observed = speeds(make(**settings), [command, command, command, -command])
    np.testing.assert_allclose(observed, np.outer(shares, command), atol=1e-4)


def test_a_wall_shows_in_the_observed_speed(make):
    assert speeds(make(), [(-1.5, 0)] * 3)[:, 0] == pytest.approx([-1.5, -0.5, 0], abs=0.05)


def test_the_slip_has_its_deviation_and_follows_the_seed(make):
    env, commands = make(velocity_noise=0.1), [(0.2, 1), (-0.2, 1)] * 150
    observed = speeds(env, commands)
    assert (observed / commands).mean(axis=0) == pytest.approx([1, 1], abs=0.02)
    assert (observed / commands).std(axis=0) == pytest.approx([0.1, 0.1], abs=0.015)
    assert len(np.unique(observed[:, 1])) > 290
    assert (speeds(env, commands[:5]) == observed[:5]).all() and (speeds(env, commands[:5], 1) != observed[:5]).all()


def test_a_state_holds_the_speeds_and_the_commands_on_their_way():
    arguments = {"actions": "velocity", "sensors": ["velocity"], **ROBOT}
    env, envs = (
        gymnasium.make("NavArena/PointNav-v0", **arguments),
        gymnasium.make_vec("NavArena/PointNav-v0", 2, **arguments),
    )
    before, state = speeds(env, [(1, 1), (1, -1), (0.3, 0)])[-1], env.unwrapped.get_state()
    envs.reset(seed=9)
    envs.set_state(state)
    assert (envs.observe()["velocity"] == before).all()
    for _ in range(70):
        assert (envs.step([(0.2, 0.5)] * 2)[0]["velocity"] == env.step((0.2, 0.5))[0]["velocity"]).all()


def test_a_teleport_brings_the_base_to_rest(make):
    env = make(max_linear_accel=1)
    speeds(env, [(1, 0)] * 3)
    env.teleport((3.5, 0, 3.5))
    assert env.observe()["velocity"].tolist() == [0, 0]
    assert env.step((1, 0))[0]["velocity"][0] == pytest.approx(0.25, abs=1e-4)


@pytest.mark.parametrize(
    "arguments",
    [
        {"actions": "velocity", "allow_sliding": False, **ROBOT},
        {"actions": "velocity", "time_step": 0.1},
        {"actions": "relative"},
        {"actions": "hightolow"},
    ],
)
def test_the_oracles_vectors_reach_the_goal(arguments):
    env = gymnasium.make("NavArena/PointNav-v0", sensors=[], **arguments).unwrapped
    for episode in env.episodes[:4]:
        info = env.reset(seed=0, options={"episode": episode})[1]
        while "metrics" not in info:
            action = env.oracle_vector()
            assert action in env.action_space
            info = env.step(action)[4]
        assert info["metrics"]["spl"] > 0.75


def test_the_oracle_agent_drives_such_a_base(navarena):
    settings = [f"--env-arg={name}={value}" for name, value in (ROBOT | {"actions": "velocity"}).items()]
    flags = "--env NavArena/PointNav-v0 --agent-class Oracle --track full --num-episodes 2 --output-dir out"
    navarena("eval", *flags.split(), *settings)
    assert [json.loads(line)["metrics"]["success"] for line in Path("out/episodes.jsonl").read_text().splitlines()] == [
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"actions": "discrete"}, "sensor velocity would go unused"),
        ({"actions": "relative", "latency": 0.1}, "latency would go unused"),
        ({"latency": 300}, "at most 1,000 times"),
        ({"max_linear_speed": 0}, "max_linear_speed must be"),
    ],
)
def test_settings_that_cannot_hold_are_refused(make, arguments, message):
    with pytest.raises(SettingError, match=message):
        make(**arguments)
