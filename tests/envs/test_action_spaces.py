import math

import gymnasium
import numpy as np
import pytest

from navarena_gym import Action
from navarena_gym.core.errors import InvalidActionError
from navarena_gym.core.poses import yaw_of

START = (1.5, 0, 4.5)
STOPS = {"hightolow": (0, 0), "pose": (0, 0, 0, 0), "relative": (0, 0, 0), "velocity": (0, 0)}


def after(env, action):
    """The offset in plan, the yaw and the primitives spent."""
    env.reset()
    info = env.step(action)[4]
    return (*(info["position"] - START)[::2], yaw_of(info["orientation"]), info["step_count"])


@pytest.mark.parametrize(
    ("actions", "action", "expected"),
    [
        ("hightolow", (0, 1.1), (0, -1, 0, 4)),
        ("hightolow", (math.pi / 2, 0.1), (-0.25, 0, math.pi / 2, 1)),
        ("hightolow", (1.5 * math.pi, 0), (0, 0, -math.pi / 2, 1)),
        ("relative", (0.8, 0.3, -1), (-0.3, -0.8, -1, 4)),
        ("relative", (0, 0, 2), (0, 0, 2, 1)),
        ("velocity", (2, 1), (0, -0.5, 0.25, 2)),
        ("velocity", (-0.4, 0), (0, 0.1, 0, 1)),
    ],
)
def test_where_an_action_ends(make_r2r, actions, action, expected):
    assert after(make_r2r(actions=actions), action) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("target", [(3.5, 0, 4.5, 1), [3.5, 0, 4.5], {"position": np.array([3.5, 0, 4.5])}])
def test_a_pose_is_reached_round_the_wall(make_r2r, target):
    env = make_r2r(actions="pose")
    env.reset()
    _, reward, terminated, _, info = env.step(target)
    assert info["distance_to_goal"] < 0.25 and not terminated
    assert info["step_count"] == len(env.trajectory.actions) > 24
    assert reward == pytest.approx(env.trajectory.distances[0] - info["distance_to_goal"] - 0.01 * info["step_count"])


def test_a_pose_out_of_reach_costs_one_step(make_r2r):
    assert after(make_r2r(actions="pose"), (5.5, 0, 3.5)) == (0, 0, 0, 1)


def test_the_budget_ends_an_action_part_way(make_r2r):
    env = make_r2r(actions="hightolow", max_steps=3)
    env.reset()
    _, _, terminated, truncated, info = env.step((0, 2))
    assert (terminated, truncated, info["metrics"]["path_length"]) == (False, True, 0.75)


def test_a_collision_on_the_way_is_reported(make_r2r):
    env = make_r2r(actions="relative")
    env.reset()
    assert env.step((0, 3, 0))[4]["collided"]
    assert not env.step((0, -0.5, 0))[4]["collided"]


@pytest.mark.parametrize("actions", STOPS)
def test_zeros_and_the_stop_action_both_stop(make_r2r, actions):
    env = make_r2r(actions=actions)
    for stop in (STOPS[actions], Action.STOP):
        env.reset()
        assert env.step(stop)[2]


@pytest.mark.parametrize("actions", STOPS)
def test_a_bad_action_changes_nothing_and_a_sampled_one_is_good(make_r2r, actions):
    env = make_r2r(actions=actions)
    env.reset()
    rest = STOPS[actions][1:]
    for action in ((math.nan, *rest), (math.inf, *rest), (1e7, *rest), (1,) * 5, "left", None, {}, 1):
        with pytest.raises(InvalidActionError):
            env.step(action)
    assert len(env.trajectory.actions) == 0
    env.action_space.seed(0)
    assert math.isfinite(env.step(env.action_space.sample())[1])


def test_looking_tilts_the_camera_and_not_the_body(make_r2r):
    env = make_r2r(tilt_angle=30, sensors=["depth"], depth_size=(9, 9), normalize_depth=False)
    env.reset()
    observation, _, _, _, info = env.step(Action.LOOK_DOWN)
    assert observation["depth"][4, 4, 0] == pytest.approx(1.25 / math.sin(math.radians(30)))
    assert info["orientation"].tolist() == [0, 0, 0, 1]
    np.testing.assert_allclose(env.step(Action.FORWARD)[4]["position"], (1.5, 0, 4.25))


def test_going_to_the_goal_and_stopping_succeeds():
    env = gymnasium.make("NavArena/ObjectNav-v0", actions="pose", sensors=[]).unwrapped
    for episode in env.episodes[:10]:
        env.reset(options={"episode": episode})
        env.step(env.observe_privileged()["goal"])
        assert env.step(Action.STOP)[4]["is_success"]
