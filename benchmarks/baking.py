"""Time a bake, and measure how well it agrees with Habitat's bake of the same mesh for the same body."""

import argparse
import time
from pathlib import Path

import numpy as np

from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.meshes.mesh_file import MeshFile

PAIRS = 2000
RUNS = 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mesh", type=Path)
    parser.add_argument("navmesh", type=Path, help="Habitat's bake, which also gives the body")
    parser.add_argument("--up-axis", choices=("y", "z"), default="z")
    arguments = parser.parse_args()
    mesh = MeshFile(arguments.mesh, arguments.up_axis).load(colored=False)
    theirs = NavMesh.load(arguments.navmesh)

    seconds = []
    for _ in range(1 + RUNS):  # The first may compile.
        started = time.process_time()
        data = bake_navmesh(mesh.vertices, mesh.triangles, theirs.settings, str(arguments.mesh))
        seconds.append(time.process_time() - started)
    ours = NavMesh(data)

    starts, goals = theirs.random_points(2 * PAIRS, np.random.default_rng(0)).reshape(2, PAIRS, 3)
    found, expected = (
        np.array([navmesh.geodesic_distance(*pair) for pair in zip(starts, goals)]) for navmesh in (ours, theirs)
    )
    joined = np.isfinite(expected)
    close = np.abs(found[joined] - expected[joined]) <= 0.02 * expected[joined]
    level = np.abs(ours.snap(starts)[:, 1] - theirs.snap(starts)[:, 1]) <= 0.01

    print(f"Bake                  {np.median(seconds[1:]):.3f} s of CPU for {len(mesh.triangles):,} triangles")
    print(f"Polygons              {ours.polygon_count} against {theirs.polygon_count}")
    print(f"Area                  {ours.area:.2f} m² against {theirs.area:.2f} ({ours.area / theirs.area - 1:+.2%})")
    print(f"Same reachability     {np.mean(np.isfinite(found) == joined):.1%} of {PAIRS:,} pairs")
    print(f"Distance within 2%    {close.mean():.1%} of {joined.sum():,} joined pairs")
    print(f"Height within 1 cm    {level.mean():.1%} of {PAIRS:,} points")


if __name__ == "__main__":
    main()
