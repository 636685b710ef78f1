import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from navarena_gym import SUBTASK_STOP, WAIT, Action, Outcome, Task, register_task
from navarena_gym.core.errors import InvalidActionError, ResetNeededError, SettingError, UnknownEpisodeError
from navarena_gym.envs import registration


class Dice(Task):
    """Its state is a sum of random numbers, beside a table that happens to be as long as the batch."""

    def __init__(self, context):
        super().__init__(context)
        self.worth, self.sums = [1, 10, 100], {}

    def reset(self, slot, episode):
        self.sums[slot] = 0.0

    def step(self, step):
        for slot in np.flatnonzero(step.active).tolist():
            self.sums[slot] += self.worth[step.step_count[slot] % 3] * self.rng(slot).random() + step.position[slot, 0]
        return Outcome([self.sums[slot] for slot in range(self.num_envs)], step.stopped)


@pytest.fixture
def dice(monkeypatch):
    monkeypatch.setattr(registration, "_TASKS", dict(registration._TASKS))
    register_task("Test/Dice-v0", Dice)
    yield
    del gymnasium.registry["Test/Dice-v0"], registration.TASK_IDS["Test/Dice-v0"]


@pytest.fixture
def make_vec(data_root):
    return lambda count=3, **more: gymnasium.make_vec(
        "NavArena/R2R-CE-v0", count, **{"data_root": data_root, "sensors": [], **more}
    )


def row(results, slot):
    observations, *columns, info = results
    return (
        {key: column[slot] for key, column in observations.items()},
        [one[slot] for one in columns],
        info["position"][slot],
    )


def test_each_slot_takes_its_own_episode(make_vec):
    envs = make_vec()
    ids = [episode.episode_id for episode in envs.episodes]
    assert envs.reset(options={"episode_index": np.array([2, 2, 0])})[1]["episode_id"].tolist() == [
        ids[2],
        ids[2],
        ids[0],
    ]
    envs.reset(options={"episode": [None, envs.episodes[1], None], "reset_mask": np.array([False, True, False])})
    for bad, error in (([0, 1], SettingError), ([0, 1, 99], UnknownEpisodeError), ([0, 1, 1.5], SettingError)):
        with pytest.raises(error):
            envs.reset(options={"episode_index": bad})
    assert [episode.episode_id for episode in envs.call("episode")] == [ids[2], ids[1], ids[0]]


@pytest.mark.parametrize("more", [{"motion_noise": 1.0}, {"actions": "waypoint"}, {"max_episode_steps": 3}], ids=str)
def test_waiting_changes_nothing_of_an_episode(make_vec, more):
    envs, results = make_vec(2, gps_compass=True, **more), [[], []]
    envs.reset(seed=[5, 5], options={"episode_index": [0, 0]})
    for actions in ([1, WAIT], [2, 1], [WAIT, WAIT], [1, WAIT], [WAIT, 2], [WAIT, 1]):
        result = envs.step(actions)
        for slot, action in enumerate(actions):
            if action == WAIT:
                assert row(result, slot)[1] == [0, False, False]
            else:
                results[slot].append(row(result, slot))
    assert data_equivalence(*results, exact=True)


@pytest.mark.parametrize("mode", ["NextStep", "Disabled"])
def test_an_ended_environment_waits_and_is_reported_once(make_vec, mode):
    envs = make_vec(2, autoreset_mode=mode)
    envs.reset(options={"episode_index": [0, 0]})
    assert envs.step([0, 1])[4]["_metrics"].tolist() == [True, False]
    assert "metrics" not in envs.step([WAIT, 1])[4]
    *_, terminated, _, info = envs.step([WAIT, 0])
    assert terminated.tolist() == info["_metrics"].tolist() == [False, True] and info["step_count"].tolist() == [1, 3]
    if mode == "Disabled":
        with pytest.raises(ResetNeededError):
            envs.step([WAIT, 1])
    else:
        assert envs.step([WAIT, 1])[4]["step_count"].tolist() == [1, 0]


def test_wait_lets_no_other_bad_action_in(make_vec):
    for more, actions in (({}, [WAIT, -1]), ({}, [WAIT, 1.0]), ({}, [WAIT]), ({"actions": "velocity"}, [WAIT, WAIT])):
        (envs := make_vec(2, **more)).reset()
        with pytest.raises(InvalidActionError):
            envs.step(actions)


@pytest.mark.parametrize(
    ("env_id", "more", "opening"),
    [
        ("NavArena/PointNav-v0", {"motion_noise": 1.0}, [1, 2, 1]),
        ("NavArena/GOAT-v0", {"goal_size": (8, 8)}, [1, SUBTASK_STOP, 2, 1]),
        ("Test/Dice-v0", {"actions": "waypoint", "gps_compass": True}, [14, 3]),
    ],
)
def test_a_state_goes_to_other_slots_and_leaves_the_rest_alone(dice, env_id, more, opening):
    envs, twin = (gymnasium.make_vec(env_id, 3, sensors=[], **more) for _ in range(2))
    single = gymnasium.make(env_id, sensors=[], **more).unwrapped
    for one in (envs, twin):
        one.reset(seed=0, options={"episode_index": [0, 1, 2]})
        for action in opening:
            one.step([action, 3, 1])
    (state,) = pickle.loads(pickle.dumps(envs.get_state([0])))
    envs.step([0, WAIT, WAIT])
    envs.set_state(state, [0, 1])
    single.set_state(state)
    assert all(np.array_equal(column[1], twin.observe()[key][0]) for key, column in envs.observe().items())
    for action in (1, 2, 0):
        got, expected = envs.step([action] * 3), twin.step([action] * 3)
        assert data_equivalence(
            [row(got, slot) for slot in range(3)], [row(expected, slot) for slot in (0, 0, 2)], exact=True
        )
        assert single.step(action)[1] == expected[1][0]
    assert envs.call("evaluate")[1] == twin.call("evaluate")[0] == single.evaluate()


def test_a_single_environments_teleported_start_goes_to_a_group(make_vec, make_r2r):
    envs, env = make_vec(2, gps_compass=True), make_r2r(gps_compass=True)
    env.reset(seed=0)
    env.teleport((3.5, 0, 2.5))
    env.step(Action.FORWARD)
    envs.set_state(env.get_state())
    np.testing.assert_array_equal(envs.step([1, 1])[0]["gps"], [env.step(1)[0]["gps"]] * 2)


def test_a_bad_state_or_slot_changes_nothing(make_vec):
    (envs := make_vec()).reset(seed=0)
    states = envs.get_state()
    envs.step([1, 1, 1])
    for arguments in ((states[:2],), (states[0], [3]), ([states[0], None], [0, 1]), (states[:2], [1, 1])):
        with pytest.raises(SettingError):
            envs.set_state(*arguments)
    assert [len(one.actions) for one in envs.call("trajectory")] == [1, 1, 1]


def test_a_reward_reads_the_metrics_of_an_ended_episode(make_vec):
    envs = make_vec(2, reward_fn=lambda step: step.metrics["success"] + step.metrics["ndtw"])
    envs.reset(options={"episode_index": [1, 1]})
    assert not any(envs.step(actions)[1].any() for actions in ([1, 1], [1, 2]))
    _, rewards, *_, info = envs.step([0, 1])
    assert rewards.tolist() == [info["metrics"]["success"][0] + info["metrics"]["ndtw"][0], 0] and rewards[0] > 0
    assert not envs.step([WAIT, 1])[1].any()
    (envs := make_vec(1, reward_fn=lambda step: step.metrics["ndwt"])).reset()
    with pytest.raises(SettingError, match="ndtw"):
        envs.step([0])
