import dataclasses
import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from navarena_agents.depth import DepthCamera
from navarena_agents.scripted.evidence import Evidence
from navarena_agents.scripted.exploration import Explorer
from navarena_agents.scripted.frames import Frame
from navarena_agents.scripted.navigator import Navigator
from navarena_agents.scripted.planner import Planner
from navarena_agents.scripted.voxel_map import VoxelMap
from navarena_agents.scripted.voxels import LEVEL, START_LEVEL
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.tasks.objectnav import OFFICIAL

CHECKPOINTS = Path(__file__).resolve().parents[2] / "checkpoints"


@pytest.fixture
def frontier(navarena):
    def run(*more, episodes=2, status=0):
        flags = ("--agent-class", "Frontier", "--split", "val_seen", "--num-episodes", episodes, "--output-dir", "out")
        output = navarena("eval", *flags, *more, status=status)
        return output if status else json.loads(Path("out/results.json").read_text())

    return run


@pytest.mark.parametrize(("protocol", "size"), [("official", [96, 128]), ("challenge2023", [128, 96])])
def test_with_true_labels_it_finds_objects_through_each_protocols_own_camera(frontier, protocol, size):
    results = frontier("--agent-arg", "detector=semantic", "--env-arg", f"protocol={protocol}", episodes=4)
    assert results["metrics"]["success"]["mean"] == 1
    assert (results["run"]["track"], results["run"]["settings"]["depth_size"]) == ("onboard", size)


def test_the_shipped_segmenter_chooses_its_agent_and_finds_objects(navarena):
    navarena("eval", "--ckpt-path", "segmenter", "--split", "val_seen", "--num-episodes", 3, "--output-dir", "out")
    results = json.loads(Path("out/results.json").read_text())
    assert results["run"]["agent"] == "Frontier" and results["run"]["ckpt_sha256"]
    assert results["metrics"]["success"]["mean"] > 0.6
    assert (CHECKPOINTS / "detectors/segmenter.zip").stat().st_size < 10e6


def test_a_users_detector_is_given_its_settings_and_believed(frontier):
    Path("mine.py").write_text(
        "import numpy as np\n"
        "from navarena_agents.scripted.detectors import SemanticDetector\n"
        "class Mine(SemanticDetector):\n"
        "    exact = False\n"
        "    def detect(self, frame):\n"
        "        return self.config.score * super().detect(frame)[::3, ::3]\n"
    )
    results = frontier("--agent-arg", "detector=mine.py:Mine", "--agent-arg", "score=0.9")
    assert results["metrics"]["success"]["mean"] == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--agent-arg", "detector=semantik"), "semantic"),
        (("--agent-arg", "detecter=semantic"), "detector"),
        (("--agent-arg", "detector=json:JSONDecoder"), "Detector"),
        (("--ckpt-path", CHECKPOINTS / "pointnav-blind.zip"), "is no segmenter"),
        (("--ckpt-path", "segmenter", "--agent-arg", "detector=semantic"), "would go unused"),
        (("--agent-arg", "detector=semantic", "--env", "NavArena/PointNav-v0"), "is for ObjectNav"),
        (("--agent-arg", "detector=semantic", "--env-arg", "actions=velocity"), "discrete actions"),
        (("--agent-arg", "detector=semantic", "--env-arg", "rgb_size=[64,64]"), "of one shape"),
    ],
)
def test_what_cannot_work_is_refused_before_any_episode(frontier, flags, message):
    assert message in frontier(*flags, status=1)


def boxes_mesh(boxes):
    corners = [[(box[x], box[2 + y], box[4 + z]) for x in (0, 1) for y in (0, 1) for z in (0, 1)] for box in boxes]
    quads = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
    triangles = 8 * np.arange(len(boxes))[:, None, None] + quads[:, [0, 1, 2, 0, 2, 3]]
    return Mesh(np.array(corners, np.float32).reshape(-1, 3), triangles.reshape(-1, 3).astype(np.int32))


def house_with_a_switchback():
    """Two rooms of 6 m, one over the other. The stairs turn back at a landing, and are steeper than generated ones."""
    walls = [(-0.1, 0, 0, 6, 0, 6), (6, 6.1, 0, 6, 0, 6), (0, 6, 0, 6, -0.1, 0), (0, 6, 0, 6, 6, 6.1)]
    floors = [(0, 6, -0.1, 0, 0, 6), (0, 6, 2.9, 3.04, 3, 6), (2.4, 6, 2.9, 3.04, 0, 3), (0, 6, 6, 6.1, 0, 6)]
    first = [(0, 1.15, 0, 0.19 * (n + 1), 2.74 - 0.26 * n, 3 - 0.26 * n) for n in range(7)]
    second = [(1.25, 2.4, 0, 1.52 + 0.19 * (n + 1), 1.18 + 0.26 * n, 1.44 + 0.26 * n) for n in range(7)]
    landing, rails = (0, 2.4, 0, 1.52, 0, 1.18), [(1.15, 1.25, 0, 3.9, 1.2, 3), (2.4, 2.45, 3.04, 3.9, 0, 3)]
    return boxes_mesh([*walls, *floors, *first, *second, landing, *rails, (0, 1.15, 3.04, 3.9, 2.95, 3)])


@pytest.mark.parametrize(("start", "end"), [(0, 3.04), (3.04, 0)], ids=["up", "down"])
def test_exploration_takes_stairs_that_turn_and_keeps_track_of_its_height(tmp_path, start, end):
    write_glb(house_with_a_switchback(), tmp_path / "house.glb")
    arguments = {"protocol": OFFICIAL, "longest_side": 128, "sensors": ["depth"], "gps_compass": True}
    env = gymnasium.make("NavArena/PointNav-v0", scene=tmp_path / "house.glb", up_axis="z", **arguments).unwrapped
    place = env.episodes.site(env.episodes[0].scene_id).navmesh.snap((4.5, start, 4.5))
    episode = dataclasses.replace(env.episodes[0], start_position=tuple(place.tolist()))
    observation, info = env.reset(options={"episode": episode})
    navigator = Navigator(env.protocol, VoxelMap(env.protocol), Planner())
    explorer = Explorer(env.protocol, navigator, reach=4.5)
    while abs(info["position"][1] - end) > 0.25 or info["position"][2] < 3.2:
        if frame := navigator.observe(observation):
            explorer.add(frame)
        action = navigator.aim(down=False) or navigator.finish_turn() or explorer.act()
        assert action and navigator.steps < 200
        observation, *_, info = env.step(navigator.take(action))
    navigator.observe(observation)
    assert (navigator.world.feet - START_LEVEL) * LEVEL == pytest.approx(info["position"][1] - start, abs=0.2)


def evidence_after(*scores):
    """The candidates after a wall 2 m ahead was seen several times, each with another score for one patch of it."""
    observation = {"depth": np.full((96, 128, 1), 1.5 / 4.5, np.float32), "gps": np.zeros(2), "compass": np.zeros(1)}
    frame, world = Frame.of(observation, DepthCamera.of(OFFICIAL), 0.0), VoxelMap(OFFICIAL)
    evidence = Evidence(world, size=1.0, exact=False)
    world.add(frame)
    for score in scores:
        probabilities = np.zeros((48, 64))
        probabilities[20:28, 28:36] = score
        evidence.add(frame, probabilities)
    return [(candidate.plausible, candidate.certain) for candidate in evidence.candidates()]


def test_evidence_is_certain_only_once_repeated_and_fades_when_contradicted():
    assert evidence_after(0.95) == [(True, False)]
    assert evidence_after(0.95, 0.95, 0.95) == [(True, True)]
    assert evidence_after(0.5, 0.5, 0.5, 0.5, 0.5) == [(False, False)]
    assert evidence_after(0.95, 0, 0, 0) == []
