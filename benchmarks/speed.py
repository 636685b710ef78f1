"""Steps a second and peak memory, beside Habitat if $VLNCE_PYTHON names an interpreter that has it.

Each case runs in a process of its own. Agents take seeded random actions, never stop, and are reset every
100 steps; resets are timed too.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import CASES

HERE = Path(__file__).resolve().parent
FIRST_FRAME = "import gymnasium, navarena_gym; gymnasium.make('NavArena/R2R-CE-v0', **{!r}).reset()"


def measure(python, script, *arguments):
    result = subprocess.run([python, HERE / script, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{script} failed:\n{result.stderr[-2000:]}")
    return json.loads(result.stdout.splitlines()[-1])


def print_start_up(source):
    with tempfile.TemporaryDirectory() as cache:
        for label in ("empty caches", "warm caches"):
            start = time.perf_counter()
            command = [sys.executable, "-c", FIRST_FRAME.format(source)]
            subprocess.run(command, env={**os.environ, "NAVARENA_CACHE_DIR": cache}, check=True)
            print(f"From starting Python to the first frame, {label}: {time.perf_counter() - start:.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; default all")
    parser.add_argument("--data-root", required=True, help="a VLN-CE data folder")
    parser.add_argument("--split", default="scan", help="an R2R-CE split in it")
    parser.add_argument("--seconds", type=float, default=5, help="of timing, for each figure")
    parser.add_argument("--start-up", action="store_true", help="also time the first frame")
    options = parser.parse_args()
    habitat = os.environ.get("VLNCE_PYTHON")

    print("| Case | Steps/s | Peak MB | Habitat steps/s | Habitat peak MB | Times Habitat |\n" + "|---" * 6 + "|")
    for name in options.cases or CASES:
        arguments = name, options.data_root, options.split, options.seconds
        ours = measure(sys.executable, "time_navarena.py", *arguments)
        cells = [CASES[name].title, f"{ours['rate']:,.0f}", f"{ours['peak_mb']:,.0f}", "", "", ""]
        if habitat:
            theirs = measure(habitat, "time_habitat.py", *arguments)
            cells[3:] = f"{theirs['rate']:,.1f}", f"{theirs['peak_mb']:,.0f}", f"{ours['rate'] / theirs['rate']:.1f}"
        print(f"| {' | '.join(cells)} |", flush=True)
    if options.start_up:
        print_start_up({"data_root": options.data_root, "split": options.split})


if __name__ == "__main__":
    main()
