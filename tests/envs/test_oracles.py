"""The oracle's next action, by the shortest way and along a route."""

import dataclasses
import pickle

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym import Action
from navarena_gym.benchmark import evaluate
from navarena_gym.core.errors import ResetNeededError
from navarena_gym.core.poses import lengths_along
from navarena_gym.sampling.oracle import oracle_actions

HOUSES = {"scenes": ["house-1000000001-0-0", "house-1000000002-0-0"], "sensors": []}


def make(task="VLN-v1", **arguments):
    split = "demo" if "-CE-" in task else "val_unseen"
    return gymnasium.make(f"NavArena/{task}", split=split, **HOUSES, **arguments).unwrapped


def finish(env, teacher, mistakes=0.0):
    rng, info = np.random.default_rng(0), {}
    while "metrics" not in info:
        action = teacher()
        info = env.advance(action if rng.random() >= mistakes else rng.integers(1, 4))[3]
    return info["metrics"]


def farthest_miss(env):
    """The farthest that any waypoint lies from the agent's path."""
    offsets = env.episode.reference_path[:, None] - env.trajectory.positions
    return np.linalg.norm(offsets, axis=2).min(axis=1).max()


@pytest.fixture(scope="module")
def detours():
    env, found = make(), []
    for episode in env.episodes:
        shortest = env.reset(options={"episode": episode})[1]["distance_to_goal"]
        if lengths_along(episode.ground_truth.locations)[-1] > shortest + 5:
            found.append(episode)
    assert len(found) >= 3
    return found


@pytest.mark.parametrize("task", ["PointNav-v0", "ObjectNav-v0", "VLN-v0"])
def test_an_agent_that_obeys_walks_the_plan_made_at_the_start(task):
    env = make(task)
    for episode in env.episodes[::8]:
        env.reset(options={"episode": episode})
        finish(env, env.oracle_action)
        plan = oracle_actions(env.navmesh, env.protocol, episode.start_position, episode.start_yaw, episode.goals)
        assert env.trajectory.actions.tolist() == plan


@pytest.mark.parametrize("task", ["VLN-v1", "VLN-v0", "R2R-CE-v0"])
@pytest.mark.parametrize(("mistakes", "arguments"), [(0, {}), (0.25, {}), (0, {"motion_noise": 1.0})])
def test_any_reference_path_is_followed_to_success(task, mistakes, arguments):
    env = make(task, **arguments)
    for episode in env.episodes[::2]:
        env.reset(seed=0, options={"episode": episode})
        metrics = finish(env, env.reference_path_action, mistakes)
        assert metrics["success"] and metrics["ndtw"] > 0.85 and farthest_miss(env) < 1.25


def test_the_oracle_of_vln_v1_takes_the_detour_and_stops_well_inside_the_goal(detours):
    env = make()
    for episode in detours:
        env.reset(options={"episode": episode})
        assert finish(env, lambda: env.observe_privileged()["oracle_action"])["success"]
        assert farthest_miss(env) < 0.75


def test_an_agent_that_cuts_to_the_goal_is_sent_back_for_the_detour(detours):
    env = make()
    for episode in detours:
        env.reset(options={"episode": episode})
        *shortcut, _ = oracle_actions(
            env.navmesh, env.protocol, episode.start_position, episode.start_yaw, episode.goals
        )
        for action in shortcut:
            env.step(action)
        assert env.evaluate()["oracle_success"] and farthest_miss(env) > 1
        assert env.oracle_action() != Action.STOP
        assert finish(env, env.oracle_action)["success"] and farthest_miss(env) < 0.75


def test_a_detour_counts_even_if_the_oracle_was_never_asked(detours):
    env = make()
    env.reset(options={"episode": detours[0]})
    for action in detours[0].ground_truth.actions[:-1]:
        env.step(action)
    assert env.oracle_action() == Action.STOP


def test_the_route_is_taken_up_again_after_a_teleport(detours):
    env, rng = make(), np.random.default_rng(0)
    for episode in detours:
        env.reset(options={"episode": episode})
        env.step(env.oracle_action())
        env.teleport(env.navmesh.random_points(1, rng, int(env.navmesh.island(episode.start_position)))[0])
        assert finish(env, env.oracle_action)["success"]


def test_a_restored_state_gets_the_same_advice(detours):
    env, other = make(), make()
    env.reset(options={"episode": detours[0]})
    for step in range(40):
        env.step(env.oracle_action() if step % 7 else Action.LEFT)
    state = env.get_state()
    expected = finish(env, env.oracle_action, 0.1)
    for restored, saved in ((env, state), (env, state), (other, pickle.loads(pickle.dumps(state)))):
        restored.set_state(saved)
        assert finish(restored, restored.oracle_action, 0.1) == expected


def test_with_other_goals_or_no_route_the_shortest_way_is_taken(detours):
    env, episode = make(), detours[0]
    env.reset(options={"episode": dataclasses.replace(episode, reference_path=None)})
    assert finish(env, env.oracle_action)["spl"] > 0.9
    env.reset(options={"episode": episode})
    env.step(env.oracle_action())
    env.task.set_goals(0, episode.reference_path[2])
    assert finish(env, env.oracle_action)["path_length"] < 5 and env.trajectory.success


def test_waypoints_off_the_floor_are_left_out(detours):
    env, path = make(), np.insert(detours[0].reference_path, 2, (100, 0, 100), axis=0)
    env.reset(options={"episode": dataclasses.replace(detours[0], reference_path=path)})
    assert finish(env, env.oracle_action)["ndtw"] > 0.9


def test_a_vector_gives_each_environments_own_action():
    envs = gymnasium.make_vec("NavArena/VLN-v1", 3, **HOUSES)
    with pytest.raises(ResetNeededError):
        envs.call("oracle_action")
    envs.reset(seed=0)
    successes = 0
    for _ in range(250):
        _, _, terminated, _, info = envs.step(envs.call("oracle_action"))
        assert not terminated.any() or info["is_success"][terminated].all()
        successes += terminated.sum()
    assert successes >= 3


@pytest.mark.parametrize("height", [0.099, 0.15, 0.4])
def test_the_oracles_pass_over_a_goal_that_is_off_the_floor(data_root, make_r2r, height):
    goals = [{"position": point} for point in ([1.5, height, 3.5], [5.5, 0, 3.5], [3.5, 0, 4.5])]
    route = [[1.5, 0, 4.5], [1.5, 0, 3.5]]
    worlds.write_split(data_root, "mine", [worlds.episode(0, goals=goals, reference_path=route)])
    arguments = {"split": "mine", "success_distance": 0.1}
    env = make_r2r(**arguments)
    for teacher in (env.oracle_action, env.reference_path_action):
        env.reset()
        assert finish(env, teacher)["success"] == 1
    results = evaluate(
        "NavArena/R2R-CE-v0", "Oracle", "run", env_args={"data_root": data_root, **arguments}, track="full"
    )
    assert results["metrics"]["success"]["mean"] == 1
