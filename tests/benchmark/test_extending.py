import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym.compat import (
    Agent,
    AgentCfg,
    BaseReplayer,
    Env,
    EnvCfg,
    EvalCfg,
    Evaluator,
    Metric,
    ReplayLoader,
    TaskCfg,
)
from navarena_gym.core.errors import SettingError

CHECKOUT = Path(__file__).resolve().parents[2]


@Env.register("treadmill")
class Treadmill(Env):
    def __init__(self, env_config: EnvCfg, task_config: TaskCfg):
        super().__init__(env_config, task_config)
        self.length = env_config.env_settings.get("length", 1)

    def reset(self, episode=None):
        self.at = [0, 0, 0]
        return self.look()

    def look(self):
        return {"rgb": {"camera": np.zeros((4, 4, 3), np.uint8)}, "position": list(self.at), "rotation": [1, 0, 0, 0]}

    def step(self, action):
        self.at[0] += action["x"]
        return self.look(), 0.0, self.at[0] >= self.length, {"position": self.at[:], **self.get_info()}

    def get_info(self):
        return {"success": self.at[0] >= self.length}


@Agent.register("plodder")
class Plodder(Agent):
    def reset(self, episode=None):
        self.steps_left = self.config.model_settings.get("steps", 100)

    def act(self, observation):
        assert observation["rgb"]["camera"].shape[2] == 3
        self.steps_left -= 1
        return {"x": 0.5 * (self.steps_left >= 0), "y": 0.0, "yaw": 0.0}


@Evaluator.register("tally")
class Tally(Evaluator):
    def eval_episode(self, episode):
        observation, done, places = self.env.reset(episode), False, []
        self.agent.reset(episode)
        while not done:
            observation, _, done, info = self.env.step(self.agent.act(observation))
            places.append(info["position"])
        return {"episode_id": episode["episode_id"], "success": info["success"], "moves": len(places)}


@Metric.register("total")
class Total(Metric):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.key, self.values = kwargs.get("key", "success"), []

    def update(self, episode_result):
        self.values.append(episode_result[self.key])

    def compute(self):
        return sum(self.values)


@BaseReplayer.register("count")
class Count(BaseReplayer):
    def replay(self, output_path):
        Path(output_path).write_text(str(len(self.loader.load()["trajectory"])))


def test_a_registered_environment_has_a_gymnasium_id():
    assert Env.init(EnvCfg("treadmill", {"length": 3}), TaskCfg()).length == 3
    env = gymnasium.make("NavArena/treadmill-v0", length=0.7)
    assert env.reset()[0] in env.observation_space
    assert [env.step(np.float32([0.5, 0, 0]))[2:4] for _ in range(2)] == [(False, False), (True, False)]


def test_a_registered_evaluator_environment_agent_and_metric_together():
    sections = {"env": {"env_type": "treadmill"}, "agent": {"agent_type": "plodder"}}
    config = EvalCfg("tally", **sections, eval_settings={"num_episodes": 3, "metrics": ["total"]})
    results = Evaluator.init(config).eval()
    assert (results["metrics"]["moves"]["mean"], results["run_metrics"]) == (2, {"total": 3})
    assert json.loads(Path("eval_results/results.json").read_text())["episodes"] == 3


@pytest.mark.parametrize(("eval_type", "name"), [("tally", "moves"), ("pointnav", "path_length")])
def test_an_old_agent_walks_a_built_in_task(data_root, eval_type, name):
    path = worlds.write_split(data_root, "one", [worlds.episode(1, goal=(1.5, 0, 2.5))])
    agent = AgentCfg("plodder", model_settings={"steps": 4})
    metrics = Evaluator.init(EvalCfg(eval_type, agent=agent, dataset={"dataset_path": path})).eval()["metrics"]
    assert (metrics["success"]["mean"], metrics[name]["mean"]) == (1, {"moves": 5, "path_length": 2}[name])


def test_a_registered_metric_and_replayer_on_a_run(navarena, command, outcome):
    assert Metric.init("total", key="spl").key == "spl"
    navarena(*command, "--metric", "total", "--env-arg", "success_distance=9", "--output-dir", "out")
    results, records = outcome("out")
    assert results["run_metrics"] == {"total": 6} and ">total</td>" in Path("out/report.html").read_text()
    BaseReplayer.init("count", ReplayLoader("out", 3)).replay("count.txt")
    assert int(Path("count.txt").read_text()) == len(
        next(one for one in records if one["episode_id"] == "3")["positions"]
    )


def test_a_name_cannot_be_taken_twice():
    with pytest.raises(SettingError, match="taken by"):
        Metric.register("total")(Count)


def test_an_installed_plugin_works_beside_a_broken_one(data_root):
    shutil.copytree(CHECKOUT / "examples/plugin", "plugin")
    install = ["pip", "install", "--quiet", "--no-index", "--no-build-isolation", "--target", "site", "./plugin"]
    subprocess.run([sys.executable, "-m", *install], check=True)
    Path("site/faulty-1.dist-info").mkdir()
    Path("site/faulty-1.dist-info/METADATA").write_text("Name: faulty\nVersion: 1\n")
    groups = "".join(
        f"[navarena.{kind}s]\nfaulty = absent_module:Thing\n" for kind in ("agent", "env", "metric", "command")
    )
    Path("site/faulty-1.dist-info/entry_points.txt").write_text(groups)

    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(["site", *sys.path[1:]]), "COLUMNS": "200"}
        result = subprocess.run([sys.executable, *map(str, arguments)], env=variables, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout + result.stderr

    listing = run("-m", "navarena_gym", "list")
    assert all(name in listing for name in ("NavArena/corridor-v0", "homing", "counting", "plugin 'faulty'", "Random"))
    assert "eval" in run("-m", "navarena_gym", "--help")
    run("-c", "import gymnasium, navarena_gym; gymnasium.make('NavArena/corridor-v0').reset()")

    path = worlds.write_split(data_root, "one", [worlds.episode(1, goal=(1.5, 0, 2.5))])
    extras = ("--pack", "navarena_example", "--metric", "longest_episode", "--output-dir", "out")
    run(
        "-m",
        "navarena_gym",
        "eval",
        "--env",
        "NavArena/PointNav-v0",
        "--dataset-path",
        path,
        "--agent-class",
        "homing",
        *extras,
    )
    results = json.loads(Path("out/results.json").read_text())
    assert (results["metrics"]["success"]["mean"], results["metrics"]["climb"]["mean"]) == (1, 0)
    assert results["run_metrics"] == {"longest_episode": 9}

    Path("own.yaml").write_text("{eval_type: counting, env: {env_type: corridor}, agent: {agent_type: homing}}")
    run("-m", "navarena_gym", "eval", "--config", "own.yaml", "--num-episodes", 2, "--output-dir", "own")
    assert json.loads(Path("own/results.json").read_text())["metrics"]["steps_taken"]["mean"] == 8


def test_import_registers_a_files_extensions(navarena, command):
    Path("more.py").write_text(
        "from navarena_gym.compat import Metric\n"
        "@Metric.register('seven')\n"
        "class Seven(Metric):\n"
        "    update, compute = lambda *_: None, lambda _: 7\n"
    )
    navarena(*command, "--output-dir", "out")
    assert "7.000" in navarena("score", "out", "--import", "more.py", "--metric", "seven")


@Env.register("plank")
class Plank(Treadmill):
    def reset(self, episode=None):
        if episode["episode_id"] == "2":
            raise OSError("The plank is missing")
        return super().reset()

    def get_info(self):
        return {"success": self.at[0] >= 0.5, "distance_to_goal": 1 - self.at[0]}


@Agent.register("quitter")
class Quitter(Plodder):
    def reset(self, episode=None):
        self.steps_left = 1 if episode["episode_id"] == "1" else 100

    def act(self, observation):
        return super().act(observation) if self.steps_left else sys.exit(self.config.model_settings["api_key"])


def test_a_failed_episode_is_no_success_and_keeps_its_distance():
    agent = AgentCfg("quitter", model_settings={"api_key": "hush-hush"})
    config = EvalCfg(env=EnvCfg("plank"), agent=agent, eval_settings={"num_episodes": 3, "metrics": ["total"]})
    results = Evaluator.init(config).eval()
    success, distance = results["metrics"]["success"], results["metrics"]["distance_to_goal"]
    # Episode 0 arrives, episode 1 fails half way, and episode 2 never begins.
    assert (results["failed_episodes"], success["mean"], results["run_metrics"]) == (2, 1 / 3, {"total": 1})
    assert (distance["mean"], distance["episodes"]) == (0.25, 2)
    assert not any("hush" in path.read_text() for path in Path("eval_results").iterdir())
