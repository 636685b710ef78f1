"""Forges a one-million-splat house, generates 1,000 episodes in it, and scores the oracle: a process for each.

The capture is tilted, shifted, jittered and sprinkled with floaters. Run it twice: the first run compiles kernels.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from navarena_gym.scenes.houses.house_scene import SplatHouseScene
from navarena_gym.scenes.maps.ros_map import read_ros_map
from navarena_gym.scenes.splats.files import write_ply

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from captures import disturbed, recovery, true_map

# A child's peak memory starts from its parent's, so a small process stands between.
MEASURE = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
MEASURE += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"


def timed(folder, *arguments):
    start, command = (
        time.perf_counter(),
        [sys.executable, "-c", MEASURE, sys.executable, "-m", "navarena_gym", *arguments],
    )
    megabytes = float(subprocess.check_output(command, cwd=folder, env=os.environ | {"NAVARENA_DATA_DIR": folder}))
    print(f"  {arguments[0]}: {time.perf_counter() - start:.1f} s, {megabytes:,.0f} MB")


def run(house, folder):
    capture = disturbed(SplatHouseScene.named(house).load_splats(1_000_000).to_z_up())
    write_ply(capture.splats, Path(folder, "capture.ply"))
    timed(folder, "forge", "capture.ply")
    timed(folder, "generate", "--scene", "capture", "--num-episodes", "1000")
    flags = "--env NavArena/PointNav-Splat-v0 --dataset navarena_dataset_v1"
    flags += " --agent-class Oracle --track full --output-dir out"
    timed(folder, "eval", *flags.split())
    (scene,) = Path(folder).glob("assets/*/*")
    matrix = (
        np.array(json.loads((scene / "manifest.json").read_text())["processing"]["extrinsic_matrix"]) @ capture.matrix
    )
    degrees, metres, overlap = recovery(
        true_map(house), read_ros_map(scene / "nav_map.yaml", scene / "nav_mask.png"), matrix
    )
    success = json.loads(Path(folder, "out/results.json").read_text())["metrics"]["success"]["mean"]
    print(f"  floor {degrees:.3f} degrees and {metres * 1000:.1f} mm off, IoU {overlap:.3f}, oracle {success:.3f}")


if __name__ == "__main__":
    for house in sys.argv[1:] or ["house-0-0-0", "house-1-0-0", "house-3-0-0"]:
        print(house)
        with tempfile.TemporaryDirectory() as folder:
            run(house, folder)
