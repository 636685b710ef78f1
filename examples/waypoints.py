"""Acts in waypoints, as panorama-based agents do: an angle and a distance, then a point of the world."""

import math

import gymnasium

from navarena_gym import Action

# Walk a metre toward the most open view, five times.
env = gymnasium.make("NavArena/VLN-v0", sensors=[], actions="hightolow").unwrapped
env.reset(seed=0)
for _ in range(5):
    view = max(env.observe_panorama(n_views=12), key=lambda view: view["depth"][128, 120:136].min())
    info = env.step([math.radians(view["heading_deg"]), 1.0])[4]
    print(f"{view['direction']}: {info['step_count']} primitive steps so far")

# Visit each point of the reference path by the shortest way.
env = gymnasium.make("NavArena/VLN-v0", sensors=[], actions="pose").unwrapped
env.reset(seed=0)
for waypoint in env.episode.reference_path[1:]:
    env.step(waypoint)
print(env.step(Action.STOP)[4]["metrics"])
