"""What is timed, and how. Habitat's old Python imports this too."""

import itertools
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
    peer: str = "habitat"
    house_split: str = ""  # The houses of this split, in place of the scan.
    on_gpu: bool = False
    settings: dict = {}  # noqa: RUF012
    asks_oracle: bool = False  # While it is timed, and in ever new episodes. Otherwise recorded routes are replayed.


_R2R = {"rgb": (224, 224), "depth": (256, 256)}
_SMALL = {"rgb": (64, 64), "depth": (64, 64)}
_NOISE = {"rgb_noise": 0.1, "depth_noise": 1.0}
_POOL = {"num_houses": 100}
CASES = {
    "r2r": Case("R2R-CE, one environment", _R2R),
    "r2r-16": Case("R2R-CE, 16 environments", _R2R, 16),
    "r2r-64": Case("R2R-CE, 64 environments", _R2R, 64),
    "vga": Case("640x480 RGB-D, one environment", {"rgb": (480, 640), "depth": (480, 640)}),
    "noise": Case("360x640 RGB-D with noise", dict.fromkeys(_R2R, (360, 640)), peer="", settings=_NOISE),
    "depth-64": Case("64 px depth, 64 environments", {"depth": (64, 64)}, 64),
    "rays-64": Case("64 px depth, 16 environments", {"depth": (64, 64)}, 16, "embree"),
    "rays-256": Case("256 px depth, 16 environments", {"depth": (256, 256)}, 16, "embree"),
    "blind": Case("No camera, one environment", {}),
    "blind-256": Case("No camera, 256 environments", {}, 256),
    "houses-depth": Case(
        "100 houses, 64 px depth, 64 environments", {"depth": (64, 64)}, 64, "", "train", settings=_POOL
    ),
    "houses-rgb": Case(
        "100 houses, 80x60 RGB, 64 environments", {"rgb": (60, 80)}, 64, "miniworld", "train", settings=_POOL
    ),
    "houses-rgbd": Case("`val_seen` houses, 64 px RGB-D, 32 environments", _SMALL, 32, "", "val_seen"),
    "vln-train": Case(
        "VLN-v1's `train` with the oracle, 64 px RGB-D, 64 environments",
        *(_SMALL, 64, "", "train"),
        settings={"id": "NavArena/VLN-v1"},
        asks_oracle=True,
    ),
    "gpu-r2r-64": Case("On the GPU: R2R-CE, 64 environments", _R2R, 64, "", on_gpu=True),
    "gpu-depth-256": Case("On the GPU: 64 px depth, 256 environments", {"depth": (64, 64)}, 256, "", on_gpu=True),
}


def walking_actions(num_envs):
    """Rows of forward, left and right, about as often as in R2R-CE's paths."""
    return itertools.cycle(np.random.RandomState(0).choice([1, 2, 3], (4096, num_envs), p=[0.7, 0.15, 0.15]))


def rate_of(run, seconds):
    """Steps a second over whole calls of `run`, which returns how many it took."""
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < float(seconds):
        steps += run()
    return steps / (time.perf_counter() - start)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def report(rate):
    print(json.dumps({"rate": rate, "peak_mb": peak_megabytes()}), flush=True)
