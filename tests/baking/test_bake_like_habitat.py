import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from baking.shapes import bake, hills, house, plane, spiral
from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.file_format import decode_tile
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.meshes.mesh_file import MeshFile

HABITAT = os.environ.get("VLNCE_PYTHON")
SCAN = "data/scene_datasets/synthetic/scan1"


@pytest.mark.parametrize("recording", [f"{SCAN}.navmesh", "recordings/scan1_rxr_body.navmesh"])
def test_scan1_bakes_to_habitats_polygons_and_heights(reference, recording):
    mesh = MeshFile(reference / f"{SCAN}.glb").load(colored=False)
    recorded = (reference / recording).read_bytes()
    theirs = decode_tile(recorded, recording)
    data = bake_navmesh(mesh.vertices, mesh.triangles, theirs.settings, "scan1")
    ours = decode_tile(data, "scan1")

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
