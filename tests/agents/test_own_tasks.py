"""Training and the scripted agents, on tasks that the package does not know."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium import spaces

from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.ppo.features import NavigationFeatures
from navarena_agents.training import run as training
from navarena_agents.training.default_recipe import default_recipe
from navarena_gym.core.errors import SettingError

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/own_task.py"
EXPLORE = ("--import", EXAMPLE, "--env", "Example/Explore-v0", "--env-arg", "max_steps=8")
BRIEFLY = ("--num-envs", 2, "--eval-episodes", 2, "--env-arg", "depth_size=[16,16]", "--output-dir", "run")
TOUR = """
import gymnasium, numpy as np
from navarena_gym import Outcome, Protocol, Sensor, Task, register_task

class Clock(Sensor):
    key, space = "clock", gymnasium.spaces.Box(0, np.inf, (1,))
    def observe(self):
        return self.agents.step_count

@register_task("Test/Tour-v0", sensors=[Clock])
class Tour(Task):
    protocols = (Protocol(success_distance=0.5, max_steps=1500),)

    def __init__(self, context):
        super().__init__(context)
        self.left = [[] for _ in range(self.num_envs)]

    @classmethod
    def sample_episode(cls, site, rng):
        start, *goals = site.random_points(4, rng)
        return {"start_position": start, "goals": goals}

    def reset(self, slot, episode):
        self.left[slot] = list(episode.goals)
        self.set_goals(slot, self.left[slot][0])

    def step(self, step):
        for slot in np.flatnonzero(step.active & (step.distance < 0.5)):
            self.left[slot] = self.left[slot][1:]
            if self.left[slot]:
                self.set_goals(slot, self.left[slot][0])
        return Outcome(0.0, step.stopped)

    def metrics(self, slot, trajectory):
        return {"goals_reached": 3 - len(self.left[slot])}
"""

pytestmark = pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")


def read(path):
    return json.loads(Path(path).read_text())


@pytest.fixture(scope="module")
def tour(tmp_path_factory):
    path = tmp_path_factory.mktemp("task") / "tour.py"
    path.write_text(TOUR)
    return "--import", path, "--env", "Test/Tour-v0"


def test_a_task_without_a_goal_trains_and_its_checkpoint_evaluates(navarena):
    output = navarena("train", *EXPLORE, *BRIEFLY, "--steps", 128)
    (evaluation,) = read("run/training.json")["history"]
    assert "derived from the observations" in output and "coverage" in output and "success" not in evaluation
    assert evaluation["reward"] == evaluation["metrics"]["coverage"] - 1  # The first cell earns nothing.
    agent = ("--agent-class", "PPO", "--ckpt-path", "run/best.zip")
    navarena("eval", "--import", EXAMPLE, *agent, "--num-episodes", 2, "--output-dir", "out")
    results = read("out/results.json")
    assert results["failed_episodes"] == 0 and results["metrics"]["coverage"]["mean"] >= 1


def test_a_sensor_that_the_id_adds_is_there_in_evaluation_too(navarena, tour):
    navarena("train", *tour, "--env-arg", "max_steps=8", *BRIEFLY, "--steps", 128)
    assert Checkpoint(Path("run/best.zip")).shapes == {"clock": (1,)}


@pytest.mark.parametrize(("best_by", "best_steps"), [(None, 256), ("coverage", 128), ("-coverage", 384)])
def test_the_best_checkpoint_is_kept(navarena, monkeypatch, best_by, best_steps):
    scores = iter([(-2.0, 9.0), (-1.0, 8.0), (-3.0, 7.0)])

    def evaluate(self, checkpoint):
        reward, coverage = next(scores)
        return {"reward": reward, "metrics": {"coverage": coverage}}

    monkeypatch.setattr(training.Training, "_evaluate", evaluate)
    options = ["--steps", 384, "--eval-every", 128, "--no-recurrent", *["--best-by", best_by] * bool(best_by)]
    navarena("train", *EXPLORE, *BRIEFLY, *options)
    assert Checkpoint(Path("run/best.zip")).description["steps"] == best_steps


def test_what_cannot_work_is_refused_before_training(navarena):
    assert "Did you mean 'coverage'" in navarena("train", *EXPLORE, *BRIEFLY, "--best-by", "covrage", status=1)
    assert "no oracle to imitate" in navarena("train", *EXPLORE, *BRIEFLY, "--imitation-steps", 64, status=1)
    assert "--import" in navarena("train", "--env", "Example/Other-v0", "--output-dir", "run", status=1)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("PointNav-v0", "pointnav-gru"),
        ("ObjectNav-v0", "objectnav-rgbd"),
        ("VLN-v0", "vln-rgbd"),
        ("VLN-v1", "vln-rgbd"),
        ("VLN-Splat-v0", "vln-splat"),
    ],
)
def test_a_built_in_task_gets_the_best_recipe_that_learns_from_its_own_sensors(task, name):
    recipe, origin = default_recipe(f"NavArena/{task}", {})
    assert origin == f"the recipe {name}" and recipe.env == f"NavArena/{task}"
    assert not recipe.wrappers and "semantic" not in recipe.env_args["sensors"]


def test_a_shipped_recipe_gives_way_where_it_does_not_fit():
    recipe, _ = default_recipe("NavArena/PointNav-v0", {"actions": "pose", "rgb_size": [90, 160]})
    assert recipe.env_args == {"actions": "pose", "rgb_size": [90, 160], "depth_size": [64, 64]}
    assert recipe.recurrent and not (recipe.wrappers or recipe.network)
    assert default_recipe("NavArena/ObjectNav-v0", {"sensors": ["depth", "semantic"]})[0].wrappers == ["surroundings"]
    recipe, _ = default_recipe("NavArena/ObjectNav-v0", {"sensors": ["depth"]})
    assert recipe.network and not (recipe.side_losses.categories or recipe.network_args["categories"])


@pytest.mark.parametrize("shape", [(), (5,), (3, 4), (16, 24), (2, 16, 16), (16, 16, 2), (4, 2, 16, 9)], ids=str)
def test_any_box_gives_finite_features_that_depend_on_it(shape):
    features = NavigationFeatures(spaces.Dict(own=spaces.Box(-np.inf, np.inf, shape)), adapt_unknown=True)
    rows = features({"own": torch.stack([torch.full(shape, value) for value in (-3e4, 0.0, 2.0, np.inf)])})
    assert rows.shape == (4, features.features_dim) and rows.abs().max() < 20 and len(rows.unique(dim=0)) == 4


def test_a_policy_needs_an_observation():
    with pytest.raises(SettingError, match="no observation"):
        NavigationFeatures(spaces.Dict())


@pytest.mark.parametrize(
    ("agent", "problem"),
    [
        ("Random", None),
        ("Handcrafted", None),
        ("Custom", None),
        ("Oracle", "walks to a goal"),
        ("ReferencePath", "walks to a goal"),
        ("StoredActions", "no stored actions"),
        ("GoStraight", "needs the observation pointgoal_with_gps_compass"),
        ("Mapper", "needs the observation pointgoal_with_gps_compass"),
    ],
)
def test_a_scripted_agent_runs_without_a_goal_or_says_why_not(navarena, agent, problem):
    arguments = ("--agent-class", agent, "--track", "full", "--num-episodes", 1, "--output-dir", "out")
    assert (problem or "coverage") in navarena("eval", *EXPLORE, *arguments, status=int(bool(problem)))


def test_the_oracle_visits_goals_in_turn(navarena, tour):
    navarena("eval", *tour, "--agent-class", "Oracle", "--track", "full", "--num-episodes", 4, "--output-dir", "out")
    assert read("out/results.json")["metrics"]["goals_reached"]["mean"] == 3


def test_the_oracle_corrects_for_noisy_motion(navarena):
    noisy = ("--env", "NavArena/PointNav-v0", "--protocol", "challenge2021", "--num-episodes", 10)
    noisy += ("--env-arg", "redwood_table=false")
    navarena("eval", *noisy, "--agent-class", "Oracle", "--track", "full", "--output-dir", "out")
    assert read("out/results.json")["metrics"]["success"]["mean"] >= 0.9


@pytest.mark.parametrize(("step_size", "warned"), [(0.25, 0), (0.75, 1)])
def test_stored_actions_say_when_they_miss_their_walk(navarena, data_root, step_size, warned):
    source = ("--env", "NavArena/R2R-CE-v0", "--data-root", data_root, "--env-arg", f"step_size={step_size}")
    agent = ("--agent-class", "StoredActions", "--track", "full", "--num-episodes", 1, "--output-dir", "out")
    assert navarena("eval", *source, *agent).count("did not lead to the end") == warned
