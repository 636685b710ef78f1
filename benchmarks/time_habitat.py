"""Times one case on habitat-sim 0.1.7 or 0.3.3, along the stored walks. `speed.py` runs this under $VLNCE_PYTHON.

It is one environment, whatever the case: the software GL driver already uses every core. Each step moves, draws and
measures the distance to the goal. habitat-lab and its other metrics are left out, which favours Habitat.
"""

import gzip
import itertools
import json
import sys
from pathlib import Path

import habitat_sim
import numpy as np

from cases import CASES, rate_of, report

MOVES = {1: ("move_forward", 0.25), 2: ("turn_left", 15), 3: ("turn_right", 15)}


def make(pictures, scene):
    settings, body = habitat_sim.SimulatorConfiguration(), habitat_sim.AgentConfiguration()
    settings.scene_id, body.sensor_specifications = str(scene), []
    settings.gpu_device_id = -1  # Any EGL device, and not only a CUDA one.
    for name, size in pictures.items():
        sensor = getattr(habitat_sim, "CameraSensorSpec", habitat_sim.SensorSpec)()
        sensor.uuid, sensor.resolution, sensor.position = name, list(size), np.array([0, 1.25, 0])
        sensor.sensor_type = habitat_sim.SensorType.COLOR if name == "rgb" else habitat_sim.SensorType.DEPTH
        body.sensor_specifications.append(sensor)
    body.action_space = {
        number: habitat_sim.ActionSpec(name, habitat_sim.ActuationSpec(amount))
        for number, (name, amount) in MOVES.items()
    }
    return habitat_sim.Simulator(habitat_sim.Configuration(settings, [body]))


def episode_runner(name, data_root, split):
    folder = next(Path(data_root).glob(f"datasets/R2R_VLNCE_*/{split}"))
    content, walks = (
        json.loads(gzip.decompress((folder / f"{split}{end}.json.gz").read_bytes())) for end in ("", "_gt")
    )
    simulator = make(CASES[name].pictures, Path(data_root, "scene_datasets", content["episodes"][0]["scene_id"]))
    agent, episodes, path = simulator.get_agent(0), itertools.cycle(content["episodes"]), habitat_sim.ShortestPath()

    def run_episode():
        episode, start = next(episodes), habitat_sim.AgentState()
        start.position, start.rotation = np.array(episode["start_position"]), episode["start_rotation"]
        path.requested_end = np.array(episode["goals"][0]["position"])
        agent.set_state(start)
        simulator.get_sensor_observations()
        actions = [action for action in walks[str(episode["episode_id"])]["actions"] if action]
        for action in actions:
            simulator.step(action)
            path.requested_start = agent.get_state().position
            simulator.pathfinder.find_path(path)
        return len(actions) + 1

    return run_episode


def main(name, data_root, split, seconds):
    run_episode = episode_runner(name, data_root, split)
    run_episode()
    report(rate_of(run_episode, seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
