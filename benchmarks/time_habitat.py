"""Times one case on habitat-lab and habitat-sim 0.1.7. `speed.py` runs this under $VLNCE_PYTHON.

It is one environment, whatever the case: the software GL driver already uses every core. It measures distance to the
goal, success and SPL, but not nDTW, which would slow it.
"""

import itertools
import sys
from pathlib import Path

import habitat

from cases import CASES, EPISODE_STEPS, rate_of, report, walking_actions


def make(pictures, data_root, split):
    config = habitat.get_config()
    config.defrost()
    config.DATASET.TYPE = "R2RVLN-v1"
    config.DATASET.DATA_PATH = str(next(Path(data_root).glob(f"datasets/R2R_VLNCE_*/{split}/{split}.json.gz")))
    config.DATASET.SCENES_DIR = str(Path(data_root, "scene_datasets"))
    config.ENVIRONMENT.MAX_EPISODE_STEPS = EPISODE_STEPS
    config.TASK.TYPE = "VLN-v0"
    config.TASK.SENSORS, config.TASK.MEASUREMENTS = ["INSTRUCTION_SENSOR"], ["DISTANCE_TO_GOAL", "SUCCESS", "SPL"]
    config.SIMULATOR.TURN_ANGLE = 15
    config.SIMULATOR.AGENT_0.SENSORS = [f"{name.upper()}_SENSOR" for name in pictures]
    for name, size in pictures.items():
        sensor = config.SIMULATOR[f"{name.upper()}_SENSOR"]
        sensor.HEIGHT, sensor.WIDTH = size
    config.freeze()
    return habitat.Env(config)


def main(name, data_root, split, seconds):
    env, actions = make(CASES[name].pictures, data_root, split), walking_actions(1)

    def run_episode():
        env.reset()
        for (action,) in itertools.islice(actions, EPISODE_STEPS):
            env.step(int(action))
            env.get_metrics()

    report(rate_of(run_episode, 1, seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
