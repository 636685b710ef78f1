import itertools

import gymnasium
import numpy as np
import pytest

from navarena_gym import WAYPOINTS, Action
from navarena_gym.core.errors import InvalidActionError, SettingError
from navarena_gym.wrappers import PrivilegedObservation


def make(task, **arguments):
    return gymnasium.make(f"NavArena/{task}", **{"actions": "waypoint", "sensors": []} | arguments).unwrapped


def follow_the_oracle(env, episode):
    env.reset(options={"episode": episode})
    while "metrics" not in (info := env.advance(env.oracle_action())[3]):
        pass
    return info["metrics"]


def test_a_waypoint_is_its_hightolow_action_alone_and_in_a_vector():
    actions, options = [1, 33, 77, 120], {"episode_index": 3}
    envs = gymnasium.make_vec("NavArena/PointNav-v0", len(actions), actions="waypoint", sensors=[])
    envs.reset(options=options)
    infos, single = envs.step(actions)[4], make("PointNav-v0")
    for slot, action in enumerate(actions):
        for given, space in ((action, None), (WAYPOINTS[action], "hightolow")):
            single.reset(options=options)
            info = single.advance(given, space)[3]
            for key in ("position", "orientation", "step_count"):
                np.testing.assert_array_equal(info[key], infos[key][slot])
    assert envs.step([0, 1, 0, 1])[2].tolist() == [True, False, True, False]


@pytest.mark.parametrize("action", [121, -1, 1.0, (0, 1), None, Action.LEFT])
def test_what_is_no_waypoint_is_refused(action):
    env = make("PointNav-v0")
    env.reset(seed=0)
    with pytest.raises(InvalidActionError, match="waypoint"):
        env.step(action)
    assert len(env.trajectory.actions) == 0


@pytest.mark.parametrize("task", ["PointNav-v0", "ObjectNav-v0", "VLN-v1", "GOAT-v0"])
def test_the_oracle_succeeds(task):
    env = make(task, goal_size=(8, 8))
    for episode in env.episodes[: 1 if task == "GOAT-v0" else 6]:
        assert follow_the_oracle(env, episode)["success"] == 1


def test_the_oracle_takes_the_detour_that_the_instruction_asks_for():
    env = make("VLN-v1", split="val_seen")
    metrics = follow_the_oracle(env, env.episodes[350])
    in_small_steps = follow_the_oracle(make("VLN-v1", split="val_seen", actions="discrete"), env.episodes[350])
    assert in_small_steps["spl"] < 0.75
    assert metrics["success"] == 1 and metrics["ndtw"] > 0.9
    assert metrics["spl"] == pytest.approx(in_small_steps["spl"], abs=0.1)  # A straight move cuts the corners.


def test_a_cost_is_at_least_the_way_that_is_left_and_asking_changes_nothing():
    env = make("PointNav-v0")
    env.reset(seed=0)
    costs, state = env.oracle_costs(), env.get_state()
    assert costs[0] == np.inf and env.oracle_action() == env.reference_path_action() == costs.argmin()
    for action in range(1, len(WAYPOINTS), 7):
        env.set_state(state)
        np.testing.assert_array_equal(env.oracle_costs(), costs)
        info = env.advance(action)[3]
        assert costs[action] > info["distance_to_goal"] + 0.45 * WAYPOINTS[action, 1] - 1e-3


def test_discrete_actions_have_costs_too_and_the_wrapper_holds_a_waypoint():
    env = make("PointNav-v0", actions="discrete")
    env.reset(seed=0)
    assert np.flatnonzero(np.isfinite(env.oracle_costs())).tolist() == [env.oracle_action()]
    wrapped = PrivilegedObservation(make("PointNav-v0"))
    observation = wrapped.reset(seed=0)[0]
    assert observation["oracle_action"] > 6 and observation in wrapped.observation_space


def test_a_semantic_panorama_begins_with_the_view_ahead():
    env = make("PointNav-v0", sensors=["semantic", "panorama_semantic"], panorama_views=4, rgb_size=(8, 8))
    observation = env.reset(seed=0)[0]
    assert observation in env.observation_space and observation["panorama_semantic"].shape == (4, 8, 8, 1)
    np.testing.assert_array_equal(observation["panorama_semantic"][0], observation["semantic"])


def test_a_visit_to_a_scene_can_be_short():
    env = make("PointNav-v0", split="train", num_houses=3, episodes_per_visit=2)
    scenes = [env.reset(seed=None if number else 0)[1]["scene_id"] for number in range(8)]
    assert [len(list(visit)) for _, visit in itertools.groupby(scenes)] == [2] * 4
    with pytest.raises(SettingError, match="episodes_per_visit"):
        make("PointNav-v0", episodes_per_visit=0)
