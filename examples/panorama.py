"""Pulls a panorama from an environment that draws nothing by itself. Writes panorama.png."""

import gymnasium
from PIL import Image

import navarena_gym  # noqa: F401

env = gymnasium.make("NavArena/VLN-v0", sensors=[]).unwrapped
print(env.reset(seed=0)[1]["instruction"])

for view in env.observe_panorama(n_views=4, normalize_depth=False):
    print(f"{view['direction']}: {view['depth'][128, 128, 0]:.1f} m to the nearest surface")
Image.fromarray(env.observe_panorama(n_views=12, representation="composite")).save("panorama.png")
