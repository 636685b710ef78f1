"""Stepping, ending and choosing episodes."""

import math
import random

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym import Action
from navarena_gym.core.errors import InvalidActionError, ResetNeededError, SettingError, UnknownEpisodeError


def test_forward_is_minus_z_and_left_is_minus_x(make_r2r):
    env = make_r2r(turn_angle=90)
    env.reset()
    np.testing.assert_allclose(env.step(Action.FORWARD)[4]["position"], (1.5, 0, 4.25))
    np.testing.assert_allclose(env.step(Action.LEFT)[4]["orientation"], (0, 0.5**0.5, 0, 0.5**0.5))
    infos = [env.step(Action.FORWARD)[4] for _ in range(3)]
    np.testing.assert_allclose([info["position"][0] for info in infos], (1.25, 1, 1), atol=1e-3)
    assert [info["collided"] for info in infos] == [False, False, True]


def test_reward_is_progress_less_a_penalty_plus_a_bonus(make_r2r):
    env = make_r2r(success_distance=6)
    before = env.reset()[1]["distance_to_goal"]
    _, reward, _, _, info = env.step(Action.FORWARD)
    assert reward == pytest.approx(before - info["distance_to_goal"] - 0.01)
    _, reward, terminated, truncated, info = env.step(Action.STOP)
    assert (reward, terminated, truncated, info["is_success"]) == (pytest.approx(2.49), True, False, True)


@pytest.mark.parametrize(("last", "flags"), [(Action.LEFT, (False, True)), (Action.STOP, (True, False))])
def test_the_budget_truncates_with_metrics_unless_the_agent_stopped(make_r2r, last, flags):
    env = make_r2r(max_steps=2)
    env.reset()
    assert "metrics" not in env.step(Action.LEFT)[4]
    _, _, terminated, truncated, info = env.step(last)
    assert (terminated, truncated) == flags
    assert info["metrics"]["steps_taken"] == 2


def test_an_unreachable_goal_gives_finite_rewards(data_root, make_r2r):
    worlds.write_split(data_root, "closet", [worlds.episode(1, goal=(5.5, 0, 3.5))])
    env = make_r2r(split="closet")
    assert env.reset()[1]["distance_to_goal"] == math.inf
    assert env.step(Action.FORWARD)[1] == -0.01
    assert all(map(math.isfinite, env.step(Action.STOP)[4]["metrics"].values()))


def test_reward_fn_replaces_the_reward(make_r2r):
    env = make_r2r(reward_fn=lambda transition: transition.default_reward + 10 * transition.terminated)
    env.reset()
    assert env.step(Action.STOP)[1] == pytest.approx(9.99)
    env = make_r2r(reward_fn=lambda transition: math.nan)
    env.reset()
    with pytest.raises(SettingError, match="finite"):
        env.step(Action.LEFT)


def test_stepping_needs_a_live_episode(make_r2r):
    env = make_r2r()
    with pytest.raises(ResetNeededError, match="before step"):
        env.step(1)
    env.reset()
    env.step(Action.STOP)
    with pytest.raises(ResetNeededError, match="has ended"):
        env.step(1)


@pytest.mark.parametrize("action", [4, -1, 1.5, math.nan, "forward", None, [1, 2], [1, [2]], True])
def test_an_unknown_action_changes_nothing(make_r2r, action):
    env = make_r2r()
    env.reset()
    with pytest.raises(InvalidActionError, match=r"1 \(forward\)"):
        env.step(action)
    assert env.step(np.array(1))[4]["step_count"] == 1


def test_choosing_an_episode(make_r2r):
    env = make_r2r()
    assert env.reset(options={"episode_id": 4})[1]["episode_id"] == "4"
    assert env.reset(options={"episode_index": 3})[1]["episode_id"] == "3"
    for options in ({"episode_id": "9"}, {"episode_index": 6}, {"episode_id": "4", "scene_id": "two"}):
        with pytest.raises(UnknownEpisodeError):
            env.reset(options=options)
    assert env.step(1)[4]["episode_id"] == "3"


def test_a_seed_fixes_a_shuffle_that_is_grouped_by_scene(make_r2r):
    def one_pass(seed):
        return [int(env.reset(seed=seed if index == 0 else None)[1]["episode_id"]) for index in range(6)]

    env, global_states = make_r2r(), (random.getstate(), np.random.get_state()[1].tolist())
    order = one_pass(0)
    assert sorted(order) == list(range(6))
    assert len({number % 2 for number in order[:3]}) == 1
    assert one_pass(0) == order != one_pass(1)
    assert global_states == (random.getstate(), np.random.get_state()[1].tolist())


def test_point_goal_and_odometry(data_root):
    path = data_root / "datasets/R2R_VLNCE_v1-3_preprocessed/val_unseen/val_unseen.json.gz"
    env = gymnasium.make("NavArena/PointNav-v0", dataset_path=path, sensors=[], turn_angle=90)
    np.testing.assert_allclose(env.reset()[0]["pointgoal_with_gps_compass"], (2, -math.pi / 2))
    for action in (Action.FORWARD, Action.FORWARD, Action.RIGHT, Action.FORWARD):
        observation = env.step(action)[0]
    np.testing.assert_allclose(observation["gps"], (0.5, 0.25))
    np.testing.assert_allclose(observation["compass"], [-math.pi / 2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"sensor": []}, "Did you mean 'sensors'"),
        ({"sensors": "rgb"}, "must be a list"),
        ({"sensors": ["RGB"]}, "Did you mean 'rgb'"),
        ({"rgb_size": 64}, r"\(height, width\)"),
        ({"hfov": 180}, "below 180"),
        ({"max_steps": 0}, "whole number"),
        ({"allow_sliding": "no"}, "True or False"),
    ],
)
def test_a_bad_argument_is_explained(make_r2r, arguments, message):
    with pytest.raises(SettingError, match=message):
        make_r2r(**arguments)


def test_a_users_own_instruction_has_its_tokens_and_no_goal(make_r2r):
    env = make_r2r()
    _, usual = env.reset(seed=3)
    observation, info = env.reset(seed=3, options={"instruction": "Ahead walk far."})
    assert (info["episode_id"], info["instruction"]) == (usual["episode_id"], "Ahead walk far.")
    assert observation["instruction"][:5].tolist() == [3, 2, 1, 4, 0]
    assert env.step(1)[1] == pytest.approx(-0.01) and env.step(0)[4]["metrics"] == {}
    assert len(env.episodes.find(info["episode_id"]).goals) == 1
    for text in ("", " ", 5):
        with pytest.raises(SettingError, match="takes some text"):
            env.reset(options={"instruction": text})
    with pytest.raises(SettingError, match="task that has instructions"):
        gymnasium.make("NavArena/PointNav-v0", sensors=[]).reset(options={"instruction": "Go."})
