import json
from pathlib import Path

import pytest

# It walks at random, from the global generator. Files in its folder make it misbehave in one episode.
AGENTS = """
import os, pathlib, random, signal, time
from navarena_gym.benchmark import Agent

class Wanderer(Agent):
    sensors = ()

    def reset(self, episode):
        self.episode = episode
        with open("started", "a") as log:
            print(episode.episode_id, os.environ.get("CUDA_VISIBLE_DEVICES"), file=log)

    def act(self, observation):
        for mishap in pathlib.Path().glob(f"*-{self.episode.episode_id}"):
            if mishap.name.startswith("raise"):
                raise RuntimeError("<b>out of cheese</b>")
            if mishap.name.startswith("die"):
                os.kill(os.getpid(), signal.SIGKILL)
            mishap.write_text(str(os.getpid()))
            while mishap.exists():
                time.sleep(0.05)
        return random.choices(range(4), [1, 12, 3, 3])[0]
"""


@pytest.fixture
def command(data_root):
    Path("agents.py").write_text(AGENTS)
    return ["eval", "--env", "NavArena/R2R-CE-v0", "--data-root", str(data_root), "--agent-class", "agents.py:Wanderer"]


@pytest.fixture
def outcome():
    """All of a run that must not depend on how it was carried out."""

    def read(folder):
        results = json.loads(Path(folder, "results.json").read_text("utf-8"))
        assert results.pop("seconds")["simulator"] > 0
        return results, [json.loads(line) for line in Path(folder, "episodes.jsonl").read_text("utf-8").splitlines()]

    return read
