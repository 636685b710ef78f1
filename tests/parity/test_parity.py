"""Replays what the official Habitat stack did in our stand-in scan. README.md says where the recordings come from."""

import gzip
import json
import shutil
from pathlib import Path
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from PIL import Image

from navarena_gym import Action
from navarena_gym.navmesh.navmesh import NavMesh

DATA = Path(__file__).parent / "scan1"
RECORDINGS = DATA / "recordings"
CENTIMETRE = 0.01
DISTANCE_METRICS = {"distance_to_goal", "path_length", "oracle_navigation_error"}
BENCHMARKS = {
    "r2r": ("NavArena/R2R-CE-v0", {"split": "scan"}),
    "rxr": ("NavArena/RxR-CE-v0", {"split": "scan_all", "navmesh_path": RECORDINGS / "scan1_rxr_body.navmesh"}),
}


class Walk(NamedTuple):
    """One episode. `positions` and `distances` start at the reset, and so have one row more than there were steps."""

    positions: np.ndarray
    distances: np.ndarray
    collisions: np.ndarray
    metrics: dict


class Pair(NamedTuple):
    ours: Walk
    habitat: Walk

    @property
    def position_errors(self):
        return np.abs(self.ours.positions - self.habitat.positions)

    def metric_error(self, name):
        return abs(self.ours.metrics[name] - self.habitat.metrics[name])


def read_recording(name):
    return json.loads(gzip.decompress((RECORDINGS / f"{name}.json.gz").read_bytes()))


def walk(env, episode_id, actions):
    infos, endings = [env.reset(options={"episode_id": episode_id})[1]], []
    for action in actions:
        _, _, terminated, truncated, info = env.step(action)
        infos.append(info)
        endings.append("terminated" if terminated else "truncated" if truncated else None)
    assert endings == [None] * (len(actions) - 1) + ["terminated" if actions[-1] == Action.STOP else "truncated"]
    positions, distances = ([info[key] for info in infos] for key in ("position", "distance_to_goal"))
    collisions = [info["collided"] for info in infos[1:]]
    return Walk(np.array(positions), np.array(distances), np.array(collisions), infos[-1]["metrics"])


@pytest.fixture(scope="module", params=BENCHMARKS)
def pairs(request):
    env_id, arguments = BENCHMARKS[request.param]
    found = []
    with gymnasium.make(env_id, data_root=DATA, sensors=[], **arguments) as env:
        for record in read_recording(f"{request.param}_scan"):
            arrays = (np.array(record[key]) for key in ("positions", "distance_to_goal", "collided"))
            found.append(Pair(walk(env, record["episode_id"], record["actions"]), Walk(*arrays, record["metrics"])))
    assert len(found) == 30
    return found


def test_whole_episodes_stay_within_a_centimetre_in_plan_view(pairs):
    assert np.mean([pair.position_errors[:, ::2].max() < CENTIMETRE for pair in pairs]) >= 0.97


def test_steps_agree_in_height_distance_to_goal_and_collision(pairs):
    agreements = [
        (pair.position_errors[1:, 1] < CENTIMETRE)
        & (np.abs(pair.ours.distances - pair.habitat.distances)[1:] < CENTIMETRE)
        & (pair.ours.collisions == pair.habitat.collisions)
        for pair in pairs
    ]
    assert np.concatenate(agreements).mean() >= 0.98


def test_final_metrics_agree(pairs):
    names = pairs[0].habitat.metrics.keys()
    assert names >= {"success", "spl", "ndtw", "path_length"}
    for name in names:
        tolerance = 0.02 if "dtw" in name else CENTIMETRE if name in DISTANCE_METRICS else 0.001
        assert np.mean([pair.metric_error(name) < tolerance for pair in pairs]) >= 0.95, name


def test_dtw_is_exact_where_both_paths_have_the_same_points(pairs):
    # A step adds a point to the path only if it moves the agent at all. Against a wall, the last bit decides that.
    def moves(one):
        return np.any(one.positions[1:] != one.positions[:-1], axis=1)

    close = [pair for pair in pairs if pair.position_errors.max() < CENTIMETRE]
    same = [pair for pair in close if np.array_equal(moves(pair.ours), moves(pair.habitat))]
    assert max(pair.metric_error(name) for pair in same for name in pair.habitat.metrics if "dtw" in name) < 1e-4


def test_geodesic_distances_agree_within_a_millimetre():
    navmesh, queries = NavMesh.load(DATA / "scene_datasets/synthetic/scan1.navmesh"), read_recording("geodesics")
    ours = [navmesh.geodesic_distance(query["start"], [query["end"]]) for query in queries]
    habitat = [np.inf if query["distance"] is None else query["distance"] for query in queries]
    assert np.isclose(ours, habitat, rtol=0, atol=0.001).mean() >= 0.998


def open_scan(folder, recording):
    data_root = shutil.copytree(DATA, folder / "data")
    mesh = gzip.decompress((RECORDINGS / recording / "visible_part.glb.gz").read_bytes())
    (data_root / "scene_datasets/synthetic/scan1.glb").write_bytes(mesh)
    return gymnasium.make("NavArena/R2R-CE-v0", data_root=data_root, split="scan")


def psnr(picture, other):
    return 10 * np.log10(255**2 / np.square(np.subtract(picture, other, dtype=float)).mean())


@pytest.mark.parametrize("frame", json.loads((RECORDINGS / "frames/index.json").read_text()), ids=lambda f: f["frame"])
def test_pictures_agree(frame, tmp_path):
    with open_scan(tmp_path, "frames") as env:
        observation = env.reset(options={"episode_id": frame["episode_id"]})[0]
        for action in frame["actions"]:
            observation = env.step(action)[0]
    rgb, depth = (
        np.array(Image.open(RECORDINGS / f"frames/{frame['frame']}_{sensor}.png"), float) for sensor in ("rgb", "depth")
    )
    assert np.isclose(observation["depth"].squeeze(), depth / 0xFFFF, rtol=0, atol=0.001).mean() >= 0.998
    assert psnr(observation["rgb"], rgb) >= 38


def test_pictures_of_basis_textures_agree(tmp_path):
    pytest.importorskip("opengl_basisu")
    with open_scan(tmp_path, "basis") as env, np.load(RECORDINGS / "basis/frames.npz") as frames:
        assert len(frames) == 8
        for index, recorded in frames.items():
            assert psnr(env.reset(options={"episode_id": int(index) + 1})[0]["rgb"], recorded) >= 45
