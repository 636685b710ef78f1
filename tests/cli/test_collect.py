import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import worlds

SMALL = ("--env-arg", "rgb_size=[24,32]", "--env-arg", "depth_size=[16,16]")


def records():
    return [json.loads(line) for line in Path("out/episodes.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture
def collect(navarena, data_root):
    source = ("--env", "NavArena/R2R-CE-v0", "--data-root", data_root, *SMALL)
    return lambda *more, **options: navarena("collect", *source, "--output-dir", "out", *more, **options)


def test_frame_t_is_what_was_seen_before_action_t(collect, make_r2r):
    collect("--agent-class", "StoredActions", "--num-episodes", 2)
    record = records()[1]
    folder = Path("out", record["frames"])
    steps = np.load(folder / "steps.npz")
    assert steps["action"].tolist() == record["actions"] == [1, 1, 0]
    assert (record["instruction"], record["frame_count"], record["metrics"]["ndtw"]) == ("Walk ahead.", 3, 1)

    env = make_r2r(sensors=["rgb", "depth"], rgb_size=(24, 32), depth_size=(16, 16), normalize_depth=False)
    observation = env.reset(options={"episode_id": record["episode_id"]})[0]
    for frame, action in enumerate(steps["action"]):
        np.testing.assert_array_equal(Image.open(folder / f"rgb/{frame:04d}.png"), observation["rgb"])
        np.testing.assert_allclose(
            Image.open(folder / f"depth/{frame:04d}.png"), 1000 * observation["depth"][..., 0], atol=0.51
        )
        np.testing.assert_array_equal(steps["instruction"][frame], observation["instruction"])
        observation = env.step(action)[0]


def test_the_reference_expert_takes_the_detour(collect, data_root):
    path = [(1.5, 0, 4.5), (3.5, 0, 4.5), (5.5, 0, 3.5), (1.5, 0, 2.5)]
    worlds.write_split(data_root, "detour", [worlds.episode(1, goal=path[-1], reference_path=path)])
    collect("--split", "detour", "--image-format", "jpg")
    (record,) = records()
    assert record["metrics"]["success"] == 1 and record["metrics"]["spl"] < 0.3
    assert np.linalg.norm(np.subtract(record["positions"], path[1]), axis=1).min() < 0.5
    assert Path("out/frames/000000/rgb/0000.jpg").is_file()


def test_replaying_needs_stored_actions(collect, data_root):
    worlds.write_split(data_root, "bare", [worlds.episode(1)])
    assert "_gt file" in collect("--split", "bare", "--agent-class", "StoredActions", status=1)


def test_every_kind_of_picture_is_written(navarena):
    sensors = ("--env-arg", "sensors=[semantic,panorama]", "--env-arg", "max_steps=2", *SMALL)
    navarena("collect", "--env", "NavArena/ImageNav-v0", *sensors, "--num-episodes", 1, "--output-dir", "out")
    sizes = {path.parent.name: Image.open(path).size for path in Path("out").rglob("0000.png")}
    assert sizes == {"semantic": (32, 24), "panorama": (384, 24), "panorama_depth": (192, 16), "imagegoal": (32, 24)}
    run = json.loads(Path("out/results.json").read_text())["run"]
    assert (run["protocol"], run["protocol_overrides"]) == ("official", ["rgb_size", "depth_size", "max_steps"])


AGENTS = """
import pathlib
import numpy as np
class Clean:
    def __init__(self, config): self.action = np.zeros(1, int)
    def reset(self, episode):
        self.episode, self.plan = episode, [0, 2, 1, 1] + [3] * 4 * pathlib.Path(f"fail-{episode.episode_id}").exists()
    def act(self, observation):
        if self.plan[-1] == 0 and pathlib.Path(f"fail-{self.episode.episode_id}").exists():
            raise {"2": ValueError, "4": KeyboardInterrupt}[self.episode.episode_id]
        return self.plan.pop()
class Messy(Clean):
    def act(self, observation):
        observation["depth"] *= 10
        observation["instruction"][:] = 0
        observation["rgb"] = observation["rgb"][..., ::-1]
        self.action[:] = super().act(observation)
        return self.action
"""


def frames(folder):
    def content(path):
        return (
            {key: rows.tolist() for key, rows in np.load(path).items()} if path.suffix == ".npz" else path.read_bytes()
        )

    return {path.relative_to(folder): content(path) for path in Path(folder, "frames").rglob("*.*")}


def test_what_an_agent_does_to_its_observation_is_not_stored(collect):
    Path("agents.py").write_text(AGENTS)
    for name in ("Clean", "Messy"):
        collect("--agent-class", f"agents.py:{name}", "--num-episodes", 1, "--output-dir", name)
    assert frames("Clean") == frames("Messy") and len(frames("Clean")) == 9


def test_an_interrupted_collection_resumes_to_the_same_frames(collect):
    Path("agents.py").write_text(AGENTS)
    agent = ("--agent-class", "agents.py:Clean")
    collect(*agent, "--output-dir", "whole")
    for number in (2, 4):
        Path(f"fail-{number}").touch()
    collect(*agent, status=1)
    assert [record["status"] for record in records()] == ["ok", "failed"]
    for number in (2, 4):
        Path(f"fail-{number}").unlink()
    assert "image_format" in collect(*agent, "--resume", "--image-format", "jpg", status=1)
    collect(*agent, "--resume", "--retry-failed")
    assert frames("out") == frames("whole")
    assert Path("out/episodes.jsonl").read_text() == Path("whole/episodes.jsonl").read_text()
