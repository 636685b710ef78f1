"""Time all that the OpenGL renderer does for a batch except run its shaders. No GPU can draw faster than this allows.

Every call is made, but each dispatch is of no work groups. The pictures are still read back, and the scenes' size
does not matter. Without a GPU, set NAVARENA_SOFTWARE_GL=1; the transfer is then a plain copy in memory.
"""

import argparse
import time
from unittest import mock

import moderngl
import numpy as np

from navarena_gym.kernels.threads import get_num_threads
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.gl.renderer import gl_renderer
from navarena_gym.rendering.gl.target import Target
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.meshes.mesh import Mesh

R2R_CE = "224 px RGB, 256 px depth", [Camera(224, 224, 90, rgb=True), Camera(256, 256, 90, depth=True)]
SMALL_DEPTH = "64 px depth", [Camera(64, 64, 90, depth=True)]
# Pictures, views and scenes.
CASES = (R2R_CE, 1, 1), (R2R_CE, 64, 1), (R2R_CE, 64, 64), (SMALL_DEPTH, 256, 1), (SMALL_DEPTH, 256, 256)
TRIANGLE = Mesh(np.eye(3, dtype=np.float32), np.int32([(0, 1, 2)]))


def timed(function, seconds):
    def timed_function(*arguments):
        started = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - started)
        return result

    return timed_function


def median_seconds(renderer, cameras, views, scene_count, batches):
    """Of the host's own work, and of the transfer from the device."""
    scenes = [prepare_mesh(TRIANGLE) for _ in range(scene_count)]
    which, eyes = np.arange(views) % scene_count, np.random.default_rng(0).normal(size=(views, 5))
    renderer.draw_meshes(scenes, which, eyes, cameras)  # Uploads.
    wholes, transfers = [], []
    with mock.patch.object(Target, "read", timed(Target.read, transfers)):
        for _ in range(batches):
            timed(renderer.draw_meshes, wholes)(scenes, which, eyes, cameras)
    return np.median(np.subtract(wholes, transfers)), np.median(transfers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu-id", type=int, default=0)
    parser.add_argument("--batches", type=int, default=100)
    arguments = parser.parse_args()
    renderer, run = gl_renderer(arguments.gpu_id), moderngl.ComputeShader.run
    print(f"{renderer.name}, {get_num_threads()} threads\n")
    print("| Pictures | Views | Scenes | Host, ms | Transfer, ms | Views/s that the host allows |")
    print("|---|---|---|---|---|---|")
    with mock.patch.object(moderngl.ComputeShader, "run", lambda program, *groups: run(program, 0, 0, 0)):
        for (name, cameras), views, scenes in CASES:
            host, transfer = median_seconds(renderer, cameras, views, scenes, arguments.batches)
            print(f"| {name} | {views} | {scenes} | {1000 * host:.1f} | {1000 * transfer:.1f} | {views / host:,.0f} |")


if __name__ == "__main__":
    main()
