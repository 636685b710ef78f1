"""What TensorBoard and a user's callback get."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import worlds
from navarena_agents.training.progress import RecentEpisodes
from navarena_gym.scenes.meshes.glb_writer import write_glb


@pytest.mark.parametrize("network", ["gru", None])
def test_both_get_the_same_numbers_at_every_update(navarena, network):
    write_glb(worlds.mesh(["...."] * 4), Path("room.glb"))
    room = {"scene": "room.glb", "up_axis": "z", "sensors": [], "max_steps": 2}
    recipe = {"env": "NavArena/PointNav-v0", "env_args": room, "steps": 512, "imitation_steps": 256, "num_envs": 32}
    recipe |= {"eval_episodes": 1, "ppo": {"n_steps": 4, "batch_size": 128}}
    Path("mine.yaml").write_text(
        yaml.dump(recipe | ({"network": network, "dagger": {"n_steps": 4}} if network else {}))
    )
    Path("log.py").write_text("import json\ndef note(numbers):\n    print(json.dumps(numbers), file=open('seen', 'a'))")
    navarena("train", "--recipe", "mine.yaml", "--callback", "log.py:note", "--output-dir", "run")

    seen = list(map(json.loads, Path("seen").read_text().splitlines()))
    updates, events = [one for one in seen if "eval/spl" not in one], EventAccumulator("run/tensorboard").Reload()
    assert len(seen) - len(updates) == 2 and [one["steps"] for one in updates][-2:] == [384, 512] and len(updates) > 3
    for name in ("return", "success", "entropy", "kl", "steps_per_second"):
        stored = {event.step: event.value for event in events.Scalars(f"train/{name}")}
        assert stored == pytest.approx({one["steps"]: one[f"train/{name}"] for one in updates})
    assert all(0 < one["train/entropy"] < np.log(4) for one in updates)


def test_a_return_is_the_sum_over_one_whole_episode():
    episodes = RecentEpisodes()
    episodes.add(np.array([100.0, 100.0]), np.array([False, False]), [])
    episodes.abandon()
    assert episodes.means() == {}
    episodes.add(np.array([1.0, 2.0]), np.array([True, False]), [True])
    episodes.add(np.array([4.0, 8.0]), np.array([True, True]), [False, False])
    assert episodes.means() == pytest.approx({"return": (1 + 4 + 10) / 3, "success": 1 / 3})
