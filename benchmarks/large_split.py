"""Steps a second along the stored walks of an R2R-CE split, and the memory that is not mapped from files. Linux only.

python benchmarks/large_split.py DATA --split train --num-envs 64 [--scene NAME] [--size 480 640]
"""

import argparse
import re
import time
from pathlib import Path

import gymnasium
import numpy as np

import navarena_gym  # noqa: F401

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data_root")
parser.add_argument("--split", default="train")
parser.add_argument("--scene", action="append", help="keep only this scene")
parser.add_argument("--num-envs", type=int, default=64)
parser.add_argument("--size", type=int, nargs=2, help="the height and width of both pictures")
parser.add_argument("--seconds", type=float, default=60)
options = parser.parse_args()

sizes = {f"{sensor}_size": tuple(options.size) for sensor in ("rgb", "depth") if options.size}
source = {"data_root": options.data_root, "split": options.split, "scenes": options.scene}
envs = gymnasium.make_vec("NavArena/R2R-CE-v0", options.num_envs, autoreset_mode="SameStep", **source, **sizes)
walks = {episode.key: (*episode.ground_truth.actions, 0) for episode in envs.episodes}

_, info = envs.reset(seed=0)
start, cpu_start, steps = time.perf_counter(), time.process_time(), 0
while time.perf_counter() - start < options.seconds:
    places = zip(info["scene_id"], info["episode_id"], info["step_count"])
    info = envs.step(np.array([walks[scene, episode][step] for scene, episode, step in places]))[4]
    steps += options.num_envs
own_kilobytes = int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1])
print(
    f"{steps / (time.perf_counter() - start):,.0f} steps/s, {steps / (time.process_time() - cpu_start):,.0f} a "
    f"CPU-second, {own_kilobytes / 1e3:,.0f} MB besides mapped files"
)
