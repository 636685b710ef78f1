"""Times Embree casting a depth picture's rays along the same walks. `speed.py` runs this. Only the casting is timed.

The `embreex` package casts one ray at a time, on one core.
"""

import sys
import time

import numpy as np
from embreex import mesh_construction, rtcore_scene

from cases import CASES, EPISODE_STEPS, report
from navarena_gym.core.poses import yaw_of
from navarena_gym.rendering.camera import Camera
from time_navarena import make, recorded_routes


def main(name, data_root, split, seconds):
    case = CASES[name]
    envs = make(case._replace(pictures={}), data_root, split)
    dataset, protocol, scene = envs.episodes, envs.get_attr("protocol")[0], rtcore_scene.EmbreeScene()
    mesh = dataset.scene(dataset.scene_ids[0]).load_mesh(colored=False)
    mesh_construction.TriangleMesh(scene, mesh.vertices.astype(np.float32), mesh.triangles.astype(np.int32))
    camera = Camera(*case.pictures["depth"], protocol.hfov)
    rows, columns = np.indices(case.pictures["depth"]).reshape(2, -1) + 0.5
    slopes = np.column_stack([columns - camera.width / 2, rows - camera.height / 2]) / camera.focal_length
    envs.reset(seed=0)
    durations = []
    # Every tenth step, so that a few seconds cover whole episodes.
    for step, actions in enumerate(recorded_routes(make(case._replace(pictures={}), data_root, split), 1000)):
        info = envs.step(actions)[-1]
        for position, rotation in zip(info["position"], info["orientation"]) if step % 10 == 0 else ():
            eye = np.array([*(position + np.array([0, protocol.camera_height, 0])), yaw_of(rotation), 0])
            right, down, forward = camera.axes(eye[None])[0]
            rays = (slopes @ [right, down] + forward).astype(np.float32)
            origins = np.tile(eye[:3].astype(np.float32), (len(rays), 1))
            start = time.perf_counter()
            scene.run(origins, rays, query="DISTANCE")
            durations.append(time.perf_counter() - start)
        if (step + 1) % EPISODE_STEPS == 0 and sum(durations[1:]) > float(seconds):
            break
    report(1 / np.mean(durations[1:]))  # The first call also builds Embree's tree.


if __name__ == "__main__":
    main(*sys.argv[1:])
