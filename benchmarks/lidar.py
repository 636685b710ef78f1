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

# A beam that grazes an edge may hit it or pass it, which makes a difference of metres.
NUDGES = 2e-5 * np.array([[0, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 0, 1], [0, 0, -1]])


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

    protocol, errors = envs.protocol, []
    for scene, ranges, feet, rotation in zip(
        info["scene_id"], observations["lidar"], info["position"], info["orientation"]
    ):
        mesh, eye = envs.episodes.scene(scene).load_mesh(False), feet + np.array([0, protocol.lidar_height, 0])
        corners, fan = mesh.vertices[mesh.triangles], (yaw_of(rotation), len(ranges), protocol.lidar_range)
        errors.append([abs(ranges - brute_force(corners, eye + nudge, *fan)) for nudge in NUDGES])
    exact, nudged = np.array(errors)[:, 0], np.min(errors, axis=1)
    print(
        f"{exact.size:,} beams, of which {(exact > 1e-3).sum()} are more than 1 mm from a brute-force cast, and "
        f"{(nudged > 1e-3).sum()} also from every cast that starts 0.02 mm away"
    )


if __name__ == "__main__":
    main()
