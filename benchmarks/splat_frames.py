"""Time the splat renderer in a generated house, from eyes above random points of its navmesh."""

import argparse
import time

import numpy as np

from navarena_gym.core.protocols import Body
from navarena_gym.kernels.threads import get_num_threads
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.splats.cpu import draw
from navarena_gym.rendering.splats.prepare import prepare_splats
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.splats.sampling import splats_from_mesh

EYE_HEIGHT = 1.25
RUNS = 3


def timed(function):
    """Its result and the median of its times."""
    seconds = []
    for _ in range(1 + RUNS):  # The first may compile.
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return result, np.median(seconds[1:])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--house", default="house-1-1-1")
    parser.add_argument("--splats", type=int, default=1_000_000)
    parser.add_argument("--size", type=int, default=256, help="a picture's side in pixels")
    parser.add_argument("--views", type=int, default=64)
    arguments = parser.parse_args()
    scene, views, side = HouseScene.named(arguments.house), arguments.views, arguments.size
    mesh, rng = scene.load_mesh(colored=True), np.random.default_rng(0)
    places = scene.load_navmesh(Body()).random_points(views, rng) + (0, EYE_HEIGHT, 0)
    eyes = np.column_stack([places, rng.uniform(-np.pi, np.pi, views), np.zeros(views)])

    splats, sampling = timed(lambda: splats_from_mesh(mesh, arguments.splats))
    prepared, preparing = timed(lambda: prepare_splats(splats))
    print(f"{len(splats):,} splats, {side} by {side} pixels, 90 degrees, {get_num_threads()} threads")
    print(f"Sampling the mesh            {sampling:.2f} s")
    print(f"Preparing                    {preparing:.2f} s, {prepared.nbytes / 1e6:.0f} MB")

    def frame_rate(camera, calls):
        batches = np.array_split(eyes, calls)
        return views / timed(lambda: [draw([prepared.address] * len(batch), batch, [camera]) for batch in batches])[1]

    both, depth = Camera(side, side, 90, rgb=True, depth=True), Camera(side, side, 90, depth=True)
    print(f"RGB and depth, one a call    {frame_rate(both, views):.0f} frames/s")
    print(f"RGB and depth, all in one    {frame_rate(both, 1):.0f} frames/s")
    print(f"Depth alone, all in one      {frame_rate(depth, 1):.0f} frames/s")


if __name__ == "__main__":
    main()
