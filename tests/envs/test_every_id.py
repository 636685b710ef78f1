"""What holds for every registered id."""

import copy
import itertools
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from navarena_gym.envs.making import environment_ids

ACTIONS = (1, 2, 1, 1, 3, 3, 1, 0, 1, 1)

pytestmark = pytest.mark.parametrize("env_id", environment_ids())


def settings(env_id):
    small = dict.fromkeys(("rgb_size", "depth_size", "goal_size"), (24, 32))
    return {**small, "split": "demo" if "-CE-" in env_id else "val_unseen", "scenes": ["house-1000000000-0-0"]}


def make(env_id):
    return gymnasium.make(env_id, **settings(env_id))


def rollout(env):
    transitions = []
    for action in ACTIONS:
        transitions.append(env.step(action))
        if transitions[-1][2]:
            transitions.append(env.reset())
    return transitions


@pytest.mark.filterwarnings("ignore:No .* data was found")
def test_gymnasiums_checker_has_nothing_to_say_of_the_defaults(env_id):
    env = gymnasium.make(env_id).unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)


def test_equal_seeds_give_equal_rollouts(env_id):
    first, second, other = ([env.reset(seed=seed), *rollout(env)] for seed in (0, 0, 1) for env in [make(env_id)])
    assert data_equivalence(first, second, exact=True)
    assert not data_equivalence(first, other)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))], ids=["copy", "pickle"]
)
def test_a_copy_goes_on_as_the_original_does(env_id, duplicate):
    env = make(env_id)
    env.reset(seed=0)
    env.step(1)
    twin = duplicate(env)
    expected = rollout(env)
    env.close()
    assert data_equivalence(rollout(twin), expected, exact=True)


def test_worker_processes_give_what_one_process_does(env_id):
    def run(mode):
        envs = gymnasium.make_vec(env_id, 2, vectorization_mode=mode, **settings(env_id))
        transitions = [envs.reset(seed=0)] + [envs.step(np.array([action, 1])) for action in ACTIONS]
        envs.close()
        return transitions

    assert data_equivalence(run("async"), run("sync"), exact=True)


def test_observations_and_infos_share_no_memory(env_id):
    env = make(env_id)
    results = [env.reset(seed=0), *rollout(env)]
    assert all(result[0] in env.observation_space for result in results)
    arrays = [value for result in results for value in (*result[0].values(), *result[-1].values())]
    for first, second in itertools.combinations([value for value in arrays if isinstance(value, np.ndarray)], 2):
        assert not np.shares_memory(first, second)


def test_the_spec_survives_json(env_id):
    env = gymnasium.make(env_id, split=settings(env_id)["split"], sensors=[])
    again = gymnasium.make(gymnasium.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    assert again.observation_space == env.observation_space
