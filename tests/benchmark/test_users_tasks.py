"""A task of one's own, through every command."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import worlds
from navarena_gym import Sensor
from navarena_gym.benchmark.agents.spec import sensors_for
from navarena_gym.envs.registration import _TASKS, TASK_IDS

TASKS = """
import gymnasium
from navarena_gym import Outcome, Protocol, Sensor, Task, register_task
from navarena_gym.benchmark import Agent
from navarena_gym.tasks.goal_task import GoalTask

class Dither(Sensor):
    key, space = "depth_dither", gymnasium.spaces.Box(0, 1, (1,))
    def reset(self, slot, episode): self.value = self.rng(slot).random()
    def observe(self): return [self.value]

@register_task("Commands/Errand-v0", sensors=[Dither], numeric_info=True)
class Errand(GoalTask):
    '''It succeeds after two steps wherever the agent is, has its own path length, and has no SPL.'''
    protocols = (Protocol(motion_noise=1.0),)
    def step(self, step): return Outcome(0.0, step.step_count >= 2, step.step_count >= 2)
    def metrics(self, slot, trajectory):
        usual = dict(super().metrics(slot, trajectory))
        del usual["spl"]
        return usual | {"path_length": 7, "<b>errands</b>": 250}

class Noting(Agent):
    def reset(self, episode): self.episode = episode
    def act(self, observation):
        self.episode.note(observation["depth_dither"])
        return 1

class Jumping(Agent):
    sensors = ()
    def reset(self, episode):
        if episode.episode_id == "2":
            episode.observe_privileged.__self__.teleport(episode.goals[0])
    def act(self, observation): return 0
"""


@pytest.fixture(autouse=True)
def no_ids_left_behind():
    """Each test imports its own copy of the file, and other tests go through every id."""
    yield
    for registry in (TASK_IDS, _TASKS, gymnasium.registry):
        registry.pop("Commands/Errand-v0", None)


@pytest.fixture
def errand(data_root):
    Path("tasks.py").write_text(TASKS)
    source = ["--dataset-path", worlds.write_split(data_root, "few", list(map(worlds.episode, range(4))))]
    return ["--import", "tasks.py", "--env", "Commands/Errand-v0", "--agent-class", "tasks.py:Noting", *source]


def test_an_agent_that_lists_its_cameras_keeps_the_ids_own_sensors(monkeypatch):
    monkeypatch.setitem(TASK_IDS, "Commands/Errand-v0", {"sensors": ["rgb", "tasks.py:Dither", Sensor]})
    assert sensors_for("Commands/Errand-v0", ["depth"]) == ["depth", "tasks.py:Dither", Sensor]


def in_a_new_process(*arguments):
    command = [sys.executable, "-m", "navarena_gym", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_example_runs_on_two_workers_and_its_metric_reaches_every_output(navarena, explore, outcome):
    command = ["eval", *explore, "--agent-class", "Random", "--num-episodes", 4]
    assert "coverage" in navarena(*command, "--workers", 2, "--output-dir", "out")
    results, records = outcome("out")
    assert results["metrics"].keys() == {"coverage", "path_length", "steps_taken"}
    assert results["metrics"]["coverage"]["mean"] == np.mean([one["metrics"]["coverage"] for one in records]) > 1
    report = Path("out/report.html").read_text()
    assert 'aria-label="coverage"' in report and ">coverage</dt>" in report and "spl</" not in report

    for shard in (0, 1):
        navarena(*command, "--shard", f"{shard}/2", "--output-dir", shard)
    # These need no import: they make no environment.
    assert "coverage" in in_a_new_process("merge", 0, 1, "--output-dir", "merged").stdout
    navarena("score", "merged", "--output-dir", "scored")
    assert outcome("merged") == outcome("scored") == (results, records)
    assert "coverage" in navarena("compare", "out", "scored")


def test_the_example_is_collected_and_replayed(navarena, explore, outcome):
    short = ("--agent-class", "Custom", "--agent-arg", "steps=4", "--num-episodes", 1)
    navarena("collect", *explore, *short, "--output-dir", "out")
    steps = np.load("out/frames/000000/steps.npz")
    assert steps["new_ground"].shape == (4, 1) and Path("out/frames/000000/depth/0003.png").is_file()
    assert "--import" in in_a_new_process("replay", "out", "--output", "a.gif").stderr
    assert in_a_new_process("replay", "out", *explore[:2], "--output", "a.gif").returncode == 0
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 5


def test_scoring_again_keeps_a_tasks_own_rules(navarena, errand, outcome):
    navarena("eval", *errand, "--output-dir", "out")
    means = {name: estimate["mean"] for name, estimate in outcome("out")[0]["metrics"].items()}
    assert (means["success"], means["path_length"], means["<b>errands</b>"]) == (1, 7, 250) and "spl" not in means
    assert "<b>errands" not in Path("out/report.html").read_text()
    navarena("score", "out", "--output-dir", "again")
    assert outcome("again") == outcome("out")
    Path("clash.py").write_text("def errands(trajectory): return {'<b>errands</b>': 0}")
    assert "of the task's" in navarena("score", "out", "--metric", "clash.py:errands", status=1)


def test_noise_and_sensors_follow_the_runs_seed_and_the_episode(navarena, errand, outcome):
    navarena("eval", *errand, "--output-dir", "all")
    navarena("eval", *errand, "--episode-id", 3, "--output-dir", "last")
    navarena("eval", *errand, "--episode-id", 3, "--seed", 1, "--output-dir", "other")
    everything, (last,), (other,) = (outcome(name)[1] for name in ("all", "last", "other"))
    assert everything[3] == last
    for key in ("positions", "notes"):
        assert len({json.dumps(record[key]) for record in (*everything, other)}) == 5


def test_a_sensor_named_like_a_picture_is_collected_as_numbers(navarena, errand):
    navarena("collect", *errand, "--num-episodes", 1, "--output-dir", "out")
    assert np.load("out/frames/000000/steps.npz")["depth_dither"].shape == (2, 1)


def test_a_teleport_is_recorded_counted_and_not_exported(navarena, command, outcome):
    Path("tasks.py").write_text(TASKS)
    output = navarena(*command, "--agent-class", "tasks.py:Jumping", "--track", "full", "--output-dir", "out")
    results, records = outcome("out")
    assert [record["episode_id"] for record in records if record["teleported"]] == ["2"]
    assert results["teleported_episodes"] == 1 and "1 episode had the agent teleported" in output
    assert "teleported in 1 episodes" in navarena("export", "out", "--output", "a.json", status=1)


@pytest.mark.filterwarnings("ignore")
def test_an_episodes_warnings_reach_the_record_the_table_and_the_report(navarena, command, outcome, data_root):
    afloat = [worlds.episode(number, goal=(1.5, 5, 2.5)) for number in (1, 2)]
    worlds.write_split(data_root, "odd", [worlds.episode(0), *afloat])
    output = navarena(*command, "--split", "odd", "--env-arg", "success_distance=0.2", "--output-dir", "out")
    results, records = outcome("out")
    (warning,) = records[1]["warnings"]
    assert (records[0]["warnings"], results["warned_episodes"], results["episode_warnings"]) == ([], 2, {warning: 2})
    assert f"Warning, in 2 episodes: {warning}" in output
    assert "Warning, in 2 episodes" in Path("out/report.html").read_text()
    navarena("score", "out", "--output-dir", "again")
    assert outcome("again") == (results, records)
