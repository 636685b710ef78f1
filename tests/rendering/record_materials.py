"""Run by Habitat's Python: `record_materials.py SQUARES.glb COUNT OUT.png` photographs `material_scenes`' squares."""

import sys

import habitat_sim
import numpy as np
from PIL import Image

SIDE, SPACING = 64, 25


def main(scene, count, output):
    camera = getattr(habitat_sim, "CameraSensorSpec", habitat_sim.SensorSpec)()
    camera.uuid, camera.resolution, camera.position = "rgb", [SIDE, SIDE], np.zeros(3, np.float32)
    settings, agent = habitat_sim.SimulatorConfiguration(), habitat_sim.AgentConfiguration()
    settings.scene_id, agent.sensor_specifications = scene, [camera]
    simulator = habitat_sim.Simulator(habitat_sim.Configuration(settings, [agent]))
    pictures = []
    for number in range(int(count)):
        simulator.get_agent(0).set_state(habitat_sim.AgentState(np.array([SPACING * number, 0, 0], np.float32)))
        pictures.append(simulator.get_sensor_observations()["rgb"][..., :3].copy())
    simulator.close()
    Image.fromarray(np.concatenate(pictures, axis=1)).save(output, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
