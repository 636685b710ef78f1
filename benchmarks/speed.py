"""Steps a second and peak memory, beside Miniworld and Embree if installed, and Habitat if $VLNCE_PYTHON has it.

Each figure comes from a process of its own. Agents follow the episodes' stored walks, or in houses the oracle's
routes. Resets and metrics are timed too.
"""

import argparse
import contextlib
import functools
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cases import CASES
from navarena_gym import NavArenaError
from navarena_gym.rendering.gl.renderer import gl_renderer

HERE = Path(__file__).resolve().parent
ROUNDS, COLD_ROUNDS = 5, 3
IMPORTS = "import navarena_gym.envs.env, numba; numba.njit(lambda: 0)()"
FIRST_FRAME = "import gymnasium, navarena_gym; gymnasium.make('NavArena/R2R-CE-v0', **{!r}).reset()"


def interpreters():
    """The command that starts Python for each simulator at hand."""
    found = {"navarena": [sys.executable]}
    if habitat := os.environ.get("VLNCE_PYTHON"):
        found["habitat"] = [habitat]
    if importlib.util.find_spec("miniworld"):
        needs_display = shutil.which("xvfb-run") and not os.environ.get("DISPLAY")
        found["miniworld"] = ["xvfb-run", "-a", sys.executable] if needs_display else [sys.executable]
    if importlib.util.find_spec("embreex"):
        found["embree"] = [sys.executable]
    return found


@functools.cache
def gpu_name():
    """None without one. A software driver's figures would say nothing of a GPU."""
    try:
        renderer = gl_renderer(0)
    except NavArenaError:
        return None
    return None if renderer.is_software else renderer.name


def measure(simulator, *arguments):
    command = [*interpreters()[simulator], HERE / f"time_{simulator}.py", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"Timing {simulator} failed:\n{(result.stderr or result.stdout)[-2000:]}")
    return json.loads(result.stdout.splitlines()[-1])


def print_table(names, data_root, split, seconds):
    print("| Case | Steps/s | Peak MB | Peer | Its steps/s | Its peak MB | Times the peer |\n" + "|---" * 7 + "|")
    for name in names:
        case, arguments = CASES[name], (name, data_root, split)
        if case.on_gpu and not gpu_name():
            print(f"| {case.title} | no GPU |" + " |" * 5)
            continue
        measure("navarena", *arguments, 0.01)  # Fills the caches on disk.
        ours = measure("navarena", *arguments, seconds)
        title = f"{case.title} ({gpu_name()})" if case.on_gpu else case.title
        cells = [title, f"{ours['rate']:,.0f}", f"{ours['peak_mb']:,.0f}", "", "", "", ""]
        if case.peer in interpreters():
            theirs = measure(case.peer, *arguments, seconds)
            ratio = ours["rate"] / theirs["rate"]
            cells[3:] = case.peer.title(), f"{theirs['rate']:,.0f}", f"{theirs['peak_mb']:,.0f}", f"{ratio:.1f}"
        elif case.peer:
            cells[3] = f"{case.peer.title()} is absent"
        print(f"| {' | '.join(cells)} |", flush=True)


def print_comparison(names, data_root, split, seconds, other_checkout, round_count):
    """Both processes stay up and take turns, so that a change in the machine's speed falls on both."""
    print("| Case | Steps/s | In the other checkout | Ratio |\n" + "|---" * 4 + "|")
    for name in (name for name in names if not CASES[name].on_gpu or gpu_name()):
        command = [sys.executable, HERE / "time_navarena.py", name, data_root, split, "-"]
        with contextlib.ExitStack() as stack:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
            sides = [
                stack.enter_context(subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(checkout)}, **pipes))
                for checkout in (HERE.parent, other_checkout.resolve())
            ]
            rounds = [[rate_in(side, duration) for side in sides] for duration in (0.01, *[seconds] * round_count)][1:]
        ours, theirs = map(statistics.median, zip(*rounds))
        print(f"| {CASES[name].title} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.2f} |", flush=True)


def rate_in(process, seconds):
    print(seconds, file=process.stdin)
    return json.loads(process.stdout.readline() or sys.exit("A timing failed."))["rate"]


def print_start_up(source, checkouts):
    """Medians of runs that alternate between the checkouts. Python's own bytecode is cached, as pip leaves it."""
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | {"PYTHONPYCACHEPREFIX": f"{folder}/bytecode", "PYTHONDONTWRITEBYTECODE": ""}

        def seconds(checkout, cache, program):
            own = {"NAVARENA_CACHE_DIR": f"{folder}/{checkouts.index(checkout)}-{cache}", "PYTHONPATH": str(checkout)}
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, "-c", program], env=variables | own, cwd=folder, check=True, stderr=subprocess.DEVNULL
            )
            return time.perf_counter() - start

        for checkout in checkouts:
            seconds(checkout, "unused", IMPORTS)
        for label, caches in ("empty", range(COLD_ROUNDS)), ("warm", [0] * ROUNDS):
            rounds = [
                [seconds(checkout, cache, FIRST_FRAME.format(source)) for checkout in checkouts] for cache in caches
            ]
            medians = ", and in the other checkout ".join(f"{statistics.median(side):.2f} s" for side in zip(*rounds))
            print(f"First frame of {source['split']}, {label} caches: {medians}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; default all, unless --start-up is given"
    )
    parser.add_argument("--data-root", required=True, help="a VLN-CE data folder")
    parser.add_argument("--split", default="scan", help="an R2R-CE split in it")
    parser.add_argument("--seconds", type=float, default=10, help="of timing, for each figure")
    parser.add_argument("--start-up", nargs="+", default=[], choices=["scan", "house"], help="time the first frame")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT", help="compare with it, and not with the peers")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="how many times --against alternates")
    options = parser.parse_args()
    names = options.cases or ([] if options.start_up else CASES)
    arguments = names, options.data_root, options.split, options.seconds
    if names and options.against:
        print_comparison(*arguments, options.against, options.rounds)
    elif names:
        print_table(*arguments)
    checkouts = [HERE.parent, *([options.against.resolve()] if options.against else [])]
    if "scan" in options.start_up:
        print_start_up({"data_root": str(Path(options.data_root).resolve()), "split": options.split}, checkouts)
    if "house" in options.start_up:
        print_start_up({"split": "demo"}, checkouts)


if __name__ == "__main__":
    main()
