"""PointNav in your own glTF, OBJ or PLY file: python own_scene.py room.obj [y|z]. Writes own_scene.png."""

import sys

import gymnasium
import numpy as np
from PIL import Image

import navarena_gym  # noqa: F401

if len(sys.argv) < 2:
    sys.exit(__doc__)
env = gymnasium.make("NavArena/PointNav-v0", scene=sys.argv[1], up_axis=sys.argv[2] if sys.argv[2:] else None).unwrapped
first_observation, info = env.reset(seed=0)
print(f"{env.navmesh.area:.1f} square metres can be walked on")

while "metrics" not in info:
    info = env.step(env.observe_privileged()["oracle_action"])[4]
print(info["metrics"])
Image.fromarray(np.hstack([first_observation["rgb"], env.observe_top_down_map(256, show_goal=True)])).save(
    "own_scene.png"
)
