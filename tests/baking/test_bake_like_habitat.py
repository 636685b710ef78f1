import math
import os
import subprocess
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import worlds
from baking.shapes import bake, hills, house, plane, spiral
from navarena_gym.benchmark import evaluate
from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.file_format import decode_tile
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.meshes.mesh_file import MeshFile

HABITAT = os.environ.get("VLNCE_PYTHON")
SCAN = "data/scene_datasets/synthetic/scan1"
CHALLENGE_BAKE = Path(__file__).parents[1] / "parity/scan1/recordings/scan1_challenge2023.navmesh"


@pytest.mark.parametrize("recording", [f"{SCAN}.navmesh", "recordings/scan1_rxr_body.navmesh"])
def test_scan1_bakes_to_habitats_polygons_and_heights(reference, recording):
    mesh = MeshFile(reference / f"{SCAN}.glb").load(colored=False)
    recorded = (reference / recording).read_bytes()
    settings = decode_tile(recorded, recording).settings
    assert_same_navmesh(bake_navmesh(mesh.vertices, mesh.triangles, settings, "scan1"), recorded)


def test_hm3d_v2_runs_on_habitats_own_bake_and_the_oracle_solves_it(reference, tmp_path):
    """The view points lie on the navmesh that habitat-sim 0.3.3 baked with the 2023 challenge's settings."""
    habitats, rng = NavMesh.load(CHALLENGE_BAKE), np.random.default_rng(0)
    scene = tmp_path / "scene_datasets/hm3d_v0.2/val/scan1.glb"
    scene.parent.mkdir(parents=True)
    for suffix in (".glb", ".navmesh"):  # HM3D, too, comes with a navmesh for the default body.
        scene.with_suffix(suffix).symlink_to(reference / f"{SCAN}{suffix}")
    episodes, goals = [], {}
    for number in range(20):
        start, centre = habitats.random_points(2, rng, int(habitats.island_areas.argmax())).tolist()
        grid = centre + np.mgrid[-0.5:0.51:0.1, 0:1, -0.5:0.51:0.1].reshape(3, -1).T
        points = [point for point, near in zip(habitats.snap(grid).tolist(), grid) if math.dist(point, near) < 0.01]
        views = [{"agent_state": {"position": point, "rotation": [0, 0, 0, 1]}} for point in points]
        goals[f"scan1.glb_thing{number}"] = [{"object_id": number, "position": centre, "view_points": views}]
        episodes.append(worlds.episode(number, start, [], "hm3d_v0.2/val/scan1.glb", object_category=f"thing{number}"))
    categories = {f"thing{number}": number for number in range(20)}
    content = {"episodes": episodes, "goals_by_category": goals, "category_to_task_category_id": categories}
    worlds.write_json(tmp_path / "datasets/objectnav/hm3d/v2/val/val.json.gz", content)

    arguments = {"data_root": tmp_path, "dataset": "hm3d/v2"}
    results = evaluate("NavArena/ObjectNav-v0", "Oracle", tmp_path / "run", env_args=arguments, track="full")
    assert results["metrics"]["success"]["mean"] == 1
    env = gymnasium.make("NavArena/ObjectNav-v0", sensors=[], **arguments).unwrapped
    env.reset(seed=0)
    assert_same_navmesh(env.navmesh.data, habitats.data)


def assert_same_navmesh(data, recorded):
    ours, theirs = decode_tile(data, "ours"), decode_tile(recorded, "Habitat's")
    for field in ("vertices", "neighbours", "corner_count"):
        np.testing.assert_array_equal(ours.polygons[field], theirs.polygons[field])
    np.testing.assert_allclose(ours.vertices, theirs.vertices, atol=1e-5)
    points = NavMesh(recorded).random_points(5000, np.random.default_rng(0))
    np.testing.assert_allclose(NavMesh(data).snap(points), points, atol=1e-3)


@pytest.mark.skipif(not HABITAT, reason="$VLNCE_PYTHON does not name an interpreter with habitat-sim")
@pytest.mark.parametrize(
    "scene", [plane(0, 0, 4, 4), house(), hills(), spiral(3)], ids=["floor", "house", "hills", "spiral"]
)
def test_habitat_loads_our_files_and_answers_as_we_do(scene, tmp_path):
    navmesh, rng = bake(scene), np.random.default_rng(0)
    starts, goals = navmesh.random_points(400, rng).reshape(2, -1, 3)
    targets = starts + (rng.normal(size=starts.shape) * (0.25, 0, 0.25)).astype(np.float32)
    files = [tmp_path / name for name in ("scene.navmesh", "questions.npz", "answers.npz")]
    navmesh.save(files[0])
    np.savez(files[1], starts=starts, goals=goals, targets=targets)
    subprocess.run([HABITAT, Path(__file__).with_name("ask_habitat.py"), *files], check=True)

    with np.load(files[2]) as answers:
        assert answers["area"] == pytest.approx(navmesh.area, rel=1e-4)
        np.testing.assert_allclose(navmesh.snap(targets), answers["snaps"], atol=1e-3)
        distances = [navmesh.geodesic_distance(*pair) for pair in zip(starts, goals)]
        np.testing.assert_allclose(distances, answers["distances"], atol=1e-3)
        # On an outline, rounding makes Habitat keep now the detail's height and now the straight edge's.
        steps = navmesh.step(starts, targets)
        np.testing.assert_allclose(steps[:, ::2], answers["steps"][:, ::2], atol=1e-3)
        assert np.mean(np.abs(steps - answers["steps"])[:, 1] < 1e-3) > 0.9
