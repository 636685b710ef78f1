"""Tasks and sensors that are written outside the package."""

import dataclasses
import pickle
import subprocess
import sys
from typing import ClassVar

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import check_env, data_equivalence

import worlds
from navarena_gym import Action, GoalTask, NavArenaError, Outcome, Protocol, Sensor, Task, register_task
from navarena_gym.benchmark import evaluate
from navarena_gym.datasets.episode import GoalView
from navarena_gym.envs import registration
from navarena_gym.tasks.pointnav import PointNav

HOUSE = {"split": "val_unseen", "scenes": ["house-1000000000-0-0"]}


class NoisyRange(Sensor):
    key, space = "range", Box(-10, 1000, (2,))

    def observe(self):
        errors = [self.rng(slot).normal(0, 0.1) for slot in range(self.num_envs)]
        return np.column_stack([self.agents.distance + errors, self.task.reached])


class Tour(Task):
    """Visit three points in turn."""

    protocols = (Protocol(sensors=(), success_distance=0.5, max_steps=1000),)
    sensors = (NoisyRange,)

    def __init__(self, context):
        super().__init__(context)
        self.reached, self.stops = np.zeros(self.num_envs, int), np.zeros((self.num_envs, 3, 3))

    @classmethod
    def sample_episode(cls, site, rng):
        start, *stops = site.random_points(4, rng)
        return {"start_position": start, "goals": stops}

    def reset(self, slot, episode):
        self.reached[slot], self.stops[slot] = 0, episode.goals
        self.set_goals(slot, episode.goals[0])

    def step(self, step):
        progress = step.previous_distance - step.distance
        arrived = step.active & (step.distance < self.protocol.success_distance)
        self.reached += arrived
        for slot in np.flatnonzero(arrived & (self.reached < 3)):
            self.set_goals(slot, self.stops[slot, self.reached[slot]])
        done = self.reached == 3
        return Outcome(progress + 10 * arrived, terminated=done | step.stopped, success=done)

    def metrics(self, slot, trajectory):
        return {"success": trajectory.success, "goals_reached": self.reached[slot]}


@pytest.fixture
def register(monkeypatch):
    """Registers a task for the length of one test, and returns its id."""
    monkeypatch.setattr(registration, "_TASKS", dict(registration._TASKS))
    ids = []

    def add(task, **defaults):
        ids.append(f"Test/Task{len(ids)}-v0")
        register_task(ids[-1], task, **defaults)
        return ids[-1]

    yield add
    for env_id in ids:
        gymnasium.registry.pop(env_id, None)
        registration.TASK_IDS.pop(env_id, None)


def follow_the_oracle(env):
    rewards, done = [], False
    while not done:
        observation, reward, terminated, truncated, info = env.step(env.observe_privileged()["oracle_action"])
        rewards.append(reward)
        done = terminated or truncated
    return observation, rewards, info


def test_three_goals_are_reached_in_turn(register):
    env = gymnasium.make(register(Tour), **HOUSE).unwrapped
    observation, info = env.reset(seed=0)
    start, stops = env.episode.start_position, env.episode.goals
    assert info["distance_to_goal"] == pytest.approx(env.navmesh.geodesic_distance(start, stops[0]))
    assert observation["range"][0] == pytest.approx(info["distance_to_goal"], abs=0.5)

    observation, rewards, info = follow_the_oracle(env)
    assert info["metrics"] == {"success": 1.0, "goals_reached": 3.0}
    assert info["is_success"] and observation["range"][1] == 3
    arrivals = env.trajectory.positions[1:][np.array(rewards) > 5]
    assert np.linalg.norm(arrivals - stops, axis=1).max() < 0.5
    assert min(rewards) > -0.3, "a change of goal is not a step backwards"


def test_a_users_task_passes_gymnasiums_checker_and_can_be_pickled(register):
    env = gymnasium.make(register(Tour), **HOUSE).unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=1)
    assert data_equivalence(pickle.loads(pickle.dumps(env)).step(1), env.step(1), exact=True)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_of_a_users_task_equals_single_ones(register, mode):
    env_id, settings = register(Tour), {**HOUSE, "max_steps": 7, "success_distance": 4.0}
    native = gymnasium.make_vec(env_id, 3, autoreset_mode=mode, **settings)
    separate = gymnasium.make_vec(env_id, 3, "sync", vector_kwargs={"autoreset_mode": mode}, **settings)
    assert data_equivalence(native.reset(seed=4)[0], separate.reset(seed=4)[0], exact=True)
    for actions in np.random.default_rng(0).choice(4, (30, 3), p=[0.05, 0.65, 0.15, 0.15]):
        assert data_equivalence(native.step(actions)[:4], separate.step(actions)[:4], exact=True)


def test_the_runner_records_a_tasks_own_metrics(register, tmp_path):
    results = evaluate(register(Tour, **HOUSE), "Oracle", tmp_path / "run", num_episodes=3, track="full")
    assert {name: row["mean"] for name, row in results["metrics"].items()} == {"success": 1, "goals_reached": 3}


def test_a_restored_state_brings_back_the_tasks_own(register):
    env = gymnasium.make(register(Tour), **HOUSE).unwrapped
    env.reset(seed=0)
    while not env.task.reached[0]:
        env.step(env.observe_privileged()["oracle_action"])
    state = pickle.dumps(env.get_state())
    first = follow_the_oracle(env)
    env.reset(seed=9)
    env.set_state(pickle.loads(state))
    assert data_equivalence(follow_the_oracle(env), first, exact=True)


def test_a_task_with_no_goal_runs_in_a_users_own_scene(register, data_root):
    class Wander(Task):
        pass

    env = gymnasium.make(register(Wander), scene=data_root / "scene_datasets/demo/one.glb", sensors=["depth"])
    assert set(env.reset(seed=0)[0]) == {"depth"}
    env.step(Action.LEFT)
    _, reward, terminated, _, info = env.step(Action.STOP)
    assert (reward, terminated, info["metrics"]) == (0, True, {"path_length": 0, "steps_taken": 2})


def test_a_subclass_keeps_the_episodes_and_its_own_success_rule_reaches_the_metrics(register):
    class Careful(PointNav):
        def step(self, step):
            return super().step(step)._replace(success=False)

    ours, theirs = (gymnasium.make(name, sensors=[]).unwrapped for name in (register(Careful), "NavArena/PointNav-v0"))
    assert ours.episodes[3] == theirs.episodes[3]
    ours.reset(seed=0)
    metrics = follow_the_oracle(ours)[2]["metrics"]
    assert (metrics["oracle_success"], metrics["success"], metrics["spl"]) == (1, 0, 0)


class Coin(Sensor):
    key, space = "coin", Box(0, 1, (1,))

    def observe(self):
        return [self.rng(slot).random() for slot in range(self.num_envs)]


def test_a_sensor_joins_any_environment_and_follows_the_seed(make_r2r):
    def tosses(seed, looks):
        env = make_r2r(sensors=["depth", Coin], depth_size=(8, 8))
        observations = [env.reset(seed=seed)[0]]
        for action in (1, 2):
            assert all(env.observe()["coin"] == observations[-1]["coin"] for _ in range(looks))
            observations.append(env.step(action)[0])
        observations.append(env.reset()[0])
        assert all(observation in env.observation_space for observation in observations)
        return [observation["coin"].item() for observation in observations]

    assert tosses(0, looks=0) == tosses(0, looks=2)
    assert len({*tosses(0, looks=0), *tosses(1, looks=0)}) == 8


def test_a_sensor_can_be_named_by_its_file(make_r2r, tmp_path):
    (tmp_path / "clock.py").write_text(
        "import gymnasium, navarena_gym\n"
        "class Clock(navarena_gym.Sensor):\n"
        "    key, space = 'clock', gymnasium.spaces.Box(0, 500, (1,))\n"
        "    def observe(self): return self.agents.step_count\n"
    )
    env = make_r2r(sensors=[f"{tmp_path}/clock.py:Clock"])
    env.reset()
    assert env.step(2)[0]["clock"].tolist() == [1]


class Transposed(Sensor):
    key, space = "wrong", Box(-99, 99, (3,))

    def observe(self):
        return self.agents.position.T


class Clashing(Coin):
    key = "rgb"


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"step": lambda self, step: None}, "step must return an Outcome"),
        ({"step": lambda self, step: Outcome(np.zeros(5), False)}, "one row for each of 2"),
        ({"step": lambda self, step: Outcome(np.nan, False)}, "reward that is not finite"),
        ({"metrics": lambda self, slot, trajectory: {"score": np.inf}}, "must return finite numbers"),
        ({"sample_episode": classmethod(lambda cls, site, rng: {})}, "with a start_position"),
        ({"sample_episode": classmethod(lambda cls, site, rng: {"start_position": (1, 2)})}, "3 finite numbers"),
        ({"sample_episode": classmethod(lambda cls, site, rng: {"start_position": (1, 0, 1), "goal": 1})}, "'goals'"),
        ({"sensors": (Transposed,)}, r"of shape \(2, 3\) in all, not \(3, 2\)"),
        ({"sensors": (Clashing,)}, "already has it"),
    ],
)
def test_a_mistake_in_a_task_is_named(register, members, message):
    with pytest.raises(NavArenaError, match=message):
        envs = gymnasium.make_vec(
            register(type("Faulty", (Task,), members)), 2, **HOUSE, sensors=["rgb"], rgb_size=(8, 8)
        )
        envs.reset(seed=0)
        envs.step([0, 0])


def test_an_id_belongs_to_one_task(register):
    class Other(GoalTask):
        protocols: ClassVar = (Protocol(),)

    env_id = register(Tour)
    register_task(env_id, Tour)
    for taken in (env_id, "NavArena/PointNav-v0", "PointNav", "CartPole-v1"):
        with pytest.raises(NavArenaError, match="is taken"):
            register_task(taken, Other)
    with pytest.raises(NavArenaError, match=r"subclass of navarena_gym\.Task"):
        register_task("Test/Nothing-v0", dict)
    with pytest.raises(NavArenaError, match="an id such as"):
        register_task("two words", Other)


def test_a_task_can_have_its_own_oracle(register):
    class LookAroundFirst(PointNav):
        def oracle_action(self, slot):
            return Action.LEFT if self.agents.step_count[slot] < 36 else super().oracle_action(slot)

    env = gymnasium.make(register(LookAroundFirst), sensors=[], **HOUSE).unwrapped
    env.reset(seed=0)
    follow_the_oracle(env)
    assert env.trajectory.success and (env.trajectory.actions[:36] == Action.LEFT).all()


def test_an_installed_package_declares_its_task(tmp_path):
    (tmp_path / "their_tasks.py").write_text("import navarena_gym\nclass Idle(navarena_gym.Task): pass\n")
    info = tmp_path / "their_tasks-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: their-tasks\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[navarena.tasks]\nTheirs/Idle-v0 = their_tasks:Idle\n")
    scene = worlds.write_data_folder(tmp_path / "data") / "scene_datasets/demo/one.glb"
    program = (
        "import sys, gymnasium, navarena_gym; assert 'their_tasks' not in sys.modules and 'numba' not in sys.modules;"
        f"print(gymnasium.make('Theirs/Idle-v0', scene={str(scene)!r}).unwrapped.task.name)"
    )
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.strip() == "Idle", result.stderr


class Hoard(Task):
    """Keeps its state in every awkward way."""

    __slots__ = ("turns",)
    moves = 0

    def __init__(self, context):
        super().__init__(context)
        self.counts, self.space, self.turns = np.zeros(1), [], 0
        self.live, self.goal = self.agents, np.float32([1.5, 0, 1.5])

    def reset(self, slot, episode):
        self.set_goals(slot, self.goal)

    def step(self, step):
        self.counts += 1
        self.moves, self.turns, self.goal[0] = self.moves + 1, self.turns + 1, self.goal[0] + 0.1
        self.space.append(self.live.position[0, 2])
        self.has_moved, had_moved = True, hasattr(self, "has_moved")
        return Outcome(self.moves + self.turns + sum(self.space) + had_moved + step.distance, False)


class Peek(Sensor):
    key, space = "peek", Box(0, 100, (1,))

    def __init__(self, context):
        super().__init__(context)
        self.counts = self.task.counts

    def observe(self):
        return self.counts


def test_a_state_restores_all_of_a_task_and_what_its_sensors_share(register, data_root):
    env_id = register(Hoard, dataset_path=worlds.write_split(data_root, "mine", [worlds.episode(0)]), sensors=[Peek])
    env, other = (gymnasium.make(env_id).unwrapped for _ in range(2))
    env.reset(seed=0)
    state = env.get_state()
    expected = [env.step(1) for _ in range(3)]
    for restored, saved in ((env, state), (env, state), (other, pickle.loads(pickle.dumps(state)))):
        restored.set_state(saved)
        assert data_equivalence([restored.step(1) for _ in range(3)], expected, exact=True)


@pytest.mark.parametrize(
    ("dtype", "reading"),
    [
        *((np.float32, value) for value in (None, np.nan, np.float32(np.inf), 1e39, "high", {})),
        *((np.uint8, value) for value in (np.nan, 256, -1)),
    ],
)
def test_a_reading_that_its_type_cannot_hold_is_refused(make_r2r, dtype, reading):
    class Broken(Sensor):
        key, space = "broken", Box(0, 1, (1,), dtype)

        def observe(self):
            return [reading]

    with pytest.raises(NavArenaError, match=r"Broken\.observe must return finite numbers"):
        make_r2r(sensors=[Broken]).reset()


@pytest.mark.parametrize("outcome", [(None, False), (0, np.nan), (0, True, [np.nan]), ("high", False)])
def test_an_outcome_that_is_no_number_is_refused(register, outcome):
    env = gymnasium.make(
        register(type("Odd", (Task,), {"step": lambda *_: Outcome(*outcome)})), sensors=[], gps_compass=True, **HOUSE
    )
    env.reset()
    with pytest.raises(NavArenaError, match=r"Odd\.step"):
        env.step(1)


@pytest.mark.parametrize(
    "fields",
    [
        {"start_position": (np.nan, 0, 0)},
        {"start_position": (1e39, 0, 0)},
        {"start_rotation": (0, np.nan, 0, 1)},
        {"goals": np.float32([[np.nan, 0, 0]])},
        {"goal_view": GoalView((0, 0, 0), 0, 0, np.nan)},
        {"goal_yaw": np.inf},
        {"max_steps": -1},
        {"reference_path": np.full((2, 3), np.nan)},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_an_episode_with_a_bad_number_is_refused(make_r2r, fields):
    env = make_r2r(gps_compass=True)
    with pytest.raises(NavArenaError, match=f"(?i){next(iter(fields))}"):
        env.reset(options={"episode": dataclasses.replace(env.episodes[0], **fields)})


def test_none_stands_for_the_ids_own_default(register):
    env_id = register(Tour, split="val_seen", max_steps=7, max_moves=5)
    for env in (
        make(env_id, split=None, max_steps=None, max_moves=None) for make in (gymnasium.make, gymnasium.make_vec)
    ):
        protocol = env.unwrapped.protocol
        assert (env.unwrapped.episodes.info.split, protocol.max_steps, protocol.max_moves) == ("val_seen", 7, None)
