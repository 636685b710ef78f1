"""What each action of `actions="waypoint"` means."""

import math

import numpy as np

# Radians to the left of straight ahead, and metres. Action `1 + heading * len(DISTANCES) + distance` has those indices.
HEADINGS = np.arange(24) * math.tau / 24
DISTANCES = np.array([0.25, 0.5, 1.0, 1.75, 2.75])
# The angle and the distance of each action, as `hightolow` takes them. Action 0 stops.
WAYPOINTS = np.array([(0, 0), *((heading, distance) for heading in HEADINGS for distance in DISTANCES)])
WAYPOINTS.flags.writeable = False

# In float32, 0.7 m is not quite seven steps of 0.1 m.
ROUNDING = 1e-4


def whole_steps(distances: np.ndarray, step_size: float) -> np.ndarray:
    """The number of forward steps that fit each distance, and at least one."""
    return np.floor(distances / step_size + ROUNDING).astype(int).clip(min=1)
