import math

import gymnasium
import numpy as np
import pytest

from navarena_gym import SUBTASK_STOP, Action
from navarena_gym.benchmark.agents.briefs import EpisodeHooks, episode_brief


def begun(task, **arguments):
    env = gymnasium.make(f"NavArena/{task}", sensors=[], **arguments).unwrapped
    return env, env.reset(options={"episode_index": 0})[0]


@pytest.mark.parametrize("gps_compass", [True, False])
def test_a_point_is_told_from_the_start_wherever_the_agent_is(gps_compass):
    env, observation = begun("PointNav-v0", gps_compass=gps_compass)
    distance, bearing = observation["pointgoal_with_gps_compass" if gps_compass else "pointgoal"]
    for action in (Action.LEFT, Action.FORWARD):
        env.step(action)
    (goal,) = env.describe_goals()
    assert goal.point == pytest.approx((distance * math.cos(bearing), distance * math.sin(bearing)), abs=1e-4)
    assert ("its left" in goal.text) == (bearing > 0)


def test_no_point_is_told_that_no_sensor_gives(make_r2r):
    env = make_r2r()
    env.reset(seed=0)
    (goal,) = env.describe_goals()
    assert (goal.words, goal.point, goal.picture) == (env.episode.instruction, None, None)


def test_an_object_that_is_shown_is_not_named():
    env, observation = begun("InstanceImageNav-v0", goal_size=(16, 16))
    (goal,) = env.describe_goals()
    assert np.array_equal(goal.picture, observation["imagegoal"])
    assert goal.category is None


def test_goat_tells_each_goal_in_turn_and_results_only_on_the_full_track():
    env, observation = begun("GOAT-v0", goal_size=(16, 16))
    while (action := env.oracle_action()) != SUBTASK_STOP:
        env.step(action)
    subgoals = env.episode.subgoals
    for number, subgoal in enumerate(subgoals, 1):
        *past, goal = env.describe_goals()
        assert (len(past), goal.number, goal.count, goal.success) == (number - 1, number, len(subgoals), None)
        told = {"object": goal.category, "description": goal.words, "image": goal.picture}
        assert [kind for kind, value in told.items() if value is not None] == [subgoal.kind]
        assert subgoal.kind != "image" or np.array_equal(goal.picture, observation["imagegoal"])
        observation, *_, info = env.step(SUBTASK_STOP)
    results = [bool(subtask["success"]) for subtask in info["details"]["subtasks"]]
    assert set(results) == {True, False}
    for track, expected in (("full", results), ("onboard", [None] * len(results))):
        assert [goal.success for goal in episode_brief(env, track, 0, EpisodeHooks()).describe_goals()] == expected
