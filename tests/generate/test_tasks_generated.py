"""`navarena generate` stores what any task's `sample_episode` gives, and the task runs what was stored."""

import dataclasses
import shlex
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.envs.registration import task_of
from navarena_gym.generate import ParquetDatasetReader
from navarena_gym.sampling.sampled import draw_episode
from navarena_gym.sampling.site import site_of
from navarena_gym.scenes.houses.house_scene import HouseScene

HOUSE = "house-0-0-0"
TASK = """
import numpy as np
from navarena_gym import GoalTask, register_task
@register_task("Generated/Patrol-v0", body_radius=0.2)
class Patrol(GoalTask):
    @classmethod
    def sample_episode(cls, site, rng):
        start, *stops = site.random_points(3, rng)
        details = {"stops": np.array(stops), "radius": site.body.radius, 1: ("a", None)}
        return {"start_position": start, "goals": stops[0], "max_steps": 9, "details": details}
"""


def as_plain(episode):
    return dataclasses.asdict(episode) | {
        "episode_id": "",
        "scene_id": "",
        "start_rotation": round(episode.start_yaw, 9),
    }


@pytest.mark.parametrize("name", ["ObjectNav-v0", "VLN-v1", "GOAT-v0"])
def test_the_stored_episode_is_the_one_that_was_sampled(navarena, name):
    env_id = f"NavArena/{name}"
    navarena("generate", "--scene", HOUSE, "--task", env_id, "--num-episodes", 1)
    task, stored = task_of(env_id), gymnasium.make(env_id, dataset="navarena_dataset_v1", sensors=[]).unwrapped.episodes
    rng = PortableRandom(0, f"generated/{HOUSE}", f"task-{task.name}", "train", 0)
    site = site_of(HouseScene.named(HOUSE), task.protocols[0].navmesh_body)
    np.testing.assert_equal(as_plain(stored[0]), as_plain(draw_episode(task.sample_episode, "", site, rng, "", "")))
    assert (stored.info.vocabulary, stored.info.categories) == (task.splits.vocabulary, task.splits.categories)


def test_a_task_without_goals_runs_under_the_flags_that_are_printed(navarena, explore):
    output = navarena("generate", *explore, "--scene", HOUSE, "--num-episodes", 2, "--habitat")
    flags = shlex.split(output.splitlines()[-1])
    assert "coverage" in navarena("eval", *flags, "--agent-class", "Random", "--output-dir", "out")


def test_a_users_task_keeps_its_body_and_its_details_and_gets_a_trajectory(navarena, tmp_path):
    (tmp_path / "patrol.py").write_text(TASK)
    flags = "generate", "--import", tmp_path / "patrol.py", "--task", "Generated/Patrol-v0", "--scene", HOUSE
    assert "Unknown key 'language'" in navarena(*flags, "--task-config", "language=zh-CN", status=1)
    navarena(*flags, "--num-episodes", 2)
    reader = ParquetDatasetReader(next(Path("data").rglob("task-Patrol")))
    episode = reader.episodes("train")[1]
    assert (episode.max_steps, episode.details["radius"], episode.details[1]) == (9, 0.2, ("a", None))
    np.testing.assert_array_equal(episode.details["stops"][:1], episode.goals)
    assert reader.read_trajectory("train_000001")[-1]["position_x"] == pytest.approx(episode.goals[0, 0], abs=1e-3)
