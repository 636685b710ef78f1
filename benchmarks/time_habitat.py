"""Times one case on habitat-sim 0.1.7, in one process. `speed.py` runs this under $VLNCE_PYTHON.

It steps, draws and finds the geodesic distance. It leaves out habitat-lab's own work, which favours Habitat.
"""

import gzip
import itertools
import json
import sys
from pathlib import Path

import habitat_sim
from habitat_sim.utils.common import quat_from_coeffs

from cases import CASES, EPISODE_STEPS, report, walking_actions

MOVES = {1: ("move_forward", 0.25), 2: ("turn_left", 15), 3: ("turn_right", 15)}


def make_simulator(scene, pictures):
    backend, agent = habitat_sim.SimulatorConfiguration(), habitat_sim.AgentConfiguration()
    backend.scene_id = str(scene)
    agent.action_space = {
        key: habitat_sim.ActionSpec(name, habitat_sim.ActuationSpec(amount)) for key, (name, amount) in MOVES.items()
    }
    agent.sensor_specifications = [make_sensor(name, size) for name, size in pictures.items()]
    return habitat_sim.Simulator(habitat_sim.Configuration(backend, [agent]))


def make_sensor(name, size):
    sensor = habitat_sim.SensorSpec()
    sensor.uuid, sensor.resolution, sensor.position = name, list(size), [0, 1.25, 0]
    sensor.sensor_type = habitat_sim.SensorType.COLOR if name == "rgb" else habitat_sim.SensorType.DEPTH
    return sensor


def main(name, data_root, split, seconds):
    episode_file = next(Path(data_root).glob(f"datasets/R2R_VLNCE_*/{split}/{split}.json.gz"))
    episodes = json.loads(gzip.decompress(episode_file.read_bytes()))["episodes"]
    scene_id = episodes[0]["scene_id"]
    simulator = make_simulator(Path(data_root, "scene_datasets", scene_id), CASES[name].pictures)
    agent, path = simulator.get_agent(0), habitat_sim.ShortestPath()
    waiting = itertools.cycle([episode for episode in episodes if episode["scene_id"] == scene_id])
    actions = itertools.cycle(walking_actions(1)[:, 0].tolist())

    def run_episode():
        episode = next(waiting)
        agent.set_state(habitat_sim.AgentState(episode["start_position"], quat_from_coeffs(episode["start_rotation"])))
        simulator.get_sensor_observations()
        path.requested_end = episode["goals"][0]["position"]
        for action in itertools.islice(actions, EPISODE_STEPS):
            simulator.step(action)
            if action == 1:
                path.requested_start = agent.scene_node.absolute_translation
                simulator.pathfinder.find_path(path)

    report(run_episode, EPISODE_STEPS, float(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
