"""What is timed, and how. Habitat's old Python imports this too."""

import json
import resource
import sys
import time
from typing import NamedTuple

import numpy as np

EPISODE_STEPS = 100


class Case(NamedTuple):
    title: str
    pictures: dict  # The (height, width) of each sensor.
    num_envs: int = 1


CASES = {
    "r2r": Case("R2R-CE, one environment", {"rgb": (224, 224), "depth": (256, 256)}),
}


def walking_actions(num_envs):
    """Forward, left and right, about as often as in R2R-CE's paths."""
    return np.random.RandomState(0).choice([1, 2, 3], (4096, num_envs), p=[0.7, 0.15, 0.15])


def report(run_episode, steps_per_episode, seconds):
    """Time whole episodes, after one that is not timed, and print the result as JSON."""
    run_episode()
    start, episodes = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        run_episode()
        episodes += 1
    rate = episodes * steps_per_episode / (time.perf_counter() - start)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"rate": rate, "peak_mb": peak_bytes / 1e6}))
