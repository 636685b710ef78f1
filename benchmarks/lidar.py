"""Times a vector environment with a lidar and no camera, and compares its ranges with a brute-force ray cast."""

import argparse
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np

import navarena_gym
from navarena_gym.core.poses import yaw_of

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/envs"))
from test_lidar import brute_force


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scene", help="a mesh, in place of generated houses")
    parser.add_argument("--steps", type=int, default=400)
    options = parser.parse_args()
    envs = gymnasium.make_vec("NavArena/PointNav-v0", 64, sensors=["lidar"], split="train", scene=options.scene)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).choice([1, 2, 3], (options.steps, 64), p=[0.6, 0.2, 0.2])
    envs.step(actions[0])
    wall, processor = time.perf_counter(), time.process_time()
    for row in actions:
        observations, _, _, _, info = envs.step(row)
    wall, processor = time.perf_counter() - wall, time.process_time() - processor
    threads = navarena_gym.get_num_threads()
    print(
        f"{actions.size / wall:,.0f} steps/s on {threads} threads, {actions.size / processor:,.0f} a processor second"
    )

    protocol, worst = envs.protocol, 0
    for scene, ranges, feet, rotation in zip(
        info["scene_id"], observations["lidar"], info["position"], info["orientation"]
    ):
        mesh, eye = envs.episodes.scene(scene).load_mesh(False), feet + np.array([0, protocol.lidar_height, 0])
        expected = brute_force(mesh.vertices[mesh.triangles], eye, yaw_of(rotation), len(ranges), protocol.lidar_range)
        worst = max(worst, abs(ranges - expected).max())
    print(f"{observations['lidar'].size:,} beams, all within {1000 * worst:.3f} mm of a brute-force cast")


if __name__ == "__main__":
    main()
