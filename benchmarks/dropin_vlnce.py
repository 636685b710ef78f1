"""VLN-CE's own environment on the drop-in and on the real habitat-sim 0.1.7, which take turns in one run.

python benchmarks/dropin_vlnce.py --checkout VLN-CE --split scan --real-python /path/to/python

This Python needs habitat-lab 0.1.7, as docs/drop-in.md installs it. The other may be as old as 3.6. Each side walks
the start of each episode as VLN-CE's teacher says to, and resets are timed with the steps.
"""

import argparse
import json
import os
import subprocess
import sys
import time

WITHOUT_NDTW = "DISTANCE_TO_GOAL,SUCCESS,SPL,PATH_LENGTH,ORACLE_SUCCESS,STEPS_TAKEN"


def make_env(split, ndtw):
    sys.path.insert(0, "")
    import habitat_extensions  # noqa: F401
    from vlnce_baselines.common.environments import VLNCEDaggerEnv
    from vlnce_baselines.config.default import get_config

    changes = {"DATASET.SPLIT": split, "TASK.NDTW.SPLIT": split, "ENVIRONMENT.ITERATOR_OPTIONS.SHUFFLE": False}
    if not ndtw:
        changes["TASK.MEASUREMENTS"] = WITHOUT_NDTW.split(",")
    options = [part for key, value in changes.items() for part in ("TASK_CONFIG." + key, value)]
    return VLNCEDaggerEnv(get_config("vlnce_baselines/config/r2r_baselines/cma.yaml", options))


def walk(env, most_steps):
    """Returns the actions of one episode, with the seconds on the clock and of the CPU, in all threads."""
    wall, cpu, actions = time.perf_counter(), time.process_time(), []
    observation, done = env.reset(), False
    while not done and len(actions) < most_steps:
        actions.append(int(observation["shortest_path_sensor"][0]))
        observation, _, done, _ = env.step(actions[-1])
    return {"actions": actions, "wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def serve(options):
    """Walks an episode for each line of input. Habitat prints too, so the answers have a pipe of their own."""
    env = make_env(options.split, not options.no_ndtw)
    with os.fdopen(options.answer_to, "w") as answers:
        for _ in sys.stdin:
            print(json.dumps(walk(env, options.steps)), file=answers, flush=True)


class Side:
    def __init__(self, python, checkout):
        reading, writing = os.pipe()
        command = [*python, os.path.abspath(__file__), *sys.argv[1:], "--answer-to", str(writing)]  # noqa: PTH100
        self.process = subprocess.Popen(command, cwd=checkout, stdin=subprocess.PIPE, pass_fds=[writing], bufsize=0)
        os.close(writing)
        self.answers = os.fdopen(reading)

    def walk(self):
        self.process.stdin.write(b"\n")
        return json.loads(self.answers.readline() or sys.exit(f"{self.process.args[0]} failed"))


def compare(options):
    pythons = {"habitat-sim": [options.real_python], "drop-in": [sys.executable, "-m", "navarena_gym", "run"]}
    sides = [Side(python, options.checkout) for python in pythons.values()]
    # The first episode loads the scene and the kernels, and is left out.
    _, *rounds = [[side.walk() for side in sides] for _ in range(options.episodes + 1)]
    for side in sides:
        side.process.communicate()
    for clock in ("wall", "cpu"):
        real, ours = (
            sum(len(one["actions"]) for one in side) / sum(one[clock] for one in side) for side in zip(*rounds)
        )
        print(f"Steps a second, {clock}: habitat-sim {real:.1f}, drop-in {ours:.1f}, {ours / real:.1f} times")
    same = sum(real["actions"] == ours["actions"] for real, ours in rounds)
    print(f"The teacher's actions are the same in {same} of {len(rounds)} episodes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--checkout", required=True, help="VLN-CE's, with its data folder")
    parser.add_argument("--split", required=True)
    parser.add_argument("--real-python", required=True)
    parser.add_argument("--episodes", type=int, default=29)
    parser.add_argument("--steps", type=int, default=40, help="the most in an episode")
    parser.add_argument("--no-ndtw", action="store_true", help="leave out VLN-CE's nDTW measure")
    parser.add_argument("--answer-to", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    (serve if arguments.answer_to else compare)(arguments)
