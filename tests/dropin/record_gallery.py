"""Run by Habitat's Python: `record_gallery.py SCENE CONFIG BALLS OUT.npz` draws what `gallery.py` writes.

The recording is from habitat-sim 0.3.3 on Mesa. The tests also run this on the drop-in.
"""

import json
import sys
from pathlib import Path

import habitat_sim
import magnum
import numpy as np

KINDS = {"rgb": "COLOR", "depth": "DEPTH", "semantic": "SEMANTIC"}
LAMPS = [([2, 2.2, 3.2, 1], [2, 1.6, 1.2]), ([4.5, 1, 3, 1], [0.5, 0.8, 1.2]), ([0.3, -1, -0.5, 0], [0.3, 0.3, 0.3])]
IN_LINEAR_LIGHT = dict.fromkeys(("map_mat_txtr_to_linear", "map_ibl_txtr_to_linear", "map_output_to_srgb"), True)


def start(scene, config, balls):
    settings, agent = habitat_sim.SimulatorConfiguration(), habitat_sim.AgentConfiguration()
    settings.scene_id, settings.scene_dataset_config_file, settings.gpu_device_id = scene, config, -1
    agent.sensor_specifications = []
    for lens in ("PINHOLE", "ORTHOGRAPHIC"):
        for name, kind in KINDS.items():
            camera = habitat_sim.CameraSensorSpec()
            camera.uuid, camera.resolution, camera.position = f"{lens.lower()}_{name}", [96, 128], np.zeros(3)
            camera.sensor_type = getattr(habitat_sim.SensorType, kind)
            camera.sensor_subtype = getattr(habitat_sim.SensorSubType, lens)
            if lens == "ORTHOGRAPHIC":
                camera.orientation, camera.ortho_scale, camera.near, camera.far = np.array([-0.3, 0.2, 0]), 0.3, 0.2, 20
            agent.sensor_specifications.append(camera)
    simulator = habitat_sim.Simulator(habitat_sim.Configuration(settings, [agent]))
    simulator.get_agent(0).set_state(habitat_sim.AgentState(np.array([3, 1.3, 3.9], np.float32)))
    templates, objects = simulator.get_object_template_manager(), simulator.get_rigid_object_manager()
    solids = [templates.get_template_handles(f"{name}Solid")[0] for name in ("cube", "cylinder", "uvSphere", "cone")]
    for number, template in enumerate(
        [*templates.load_configs(balls), *map(templates.get_template_id_by_handle, solids)]
    ):
        added = objects.add_object_by_template_id(template)
        added.translation = magnum.Vector3(1.8 + 0.47 * (number % 6), 1.75 - 0.47 * (number // 6), 2.2)
        added.rotate_y(magnum.Deg(10 * number))
        added.semantic_id = added.semantic_id or 200 + number
    return simulator


def pictures(simulator):
    """Under the default lights and under lamps."""
    yield {name: picture.copy() for name, picture in simulator.get_sensor_observations().items()}
    lights = [habitat_sim.gfx.LightInfo(magnum.Vector4(*vector), magnum.Color3(*color)) for vector, color in LAMPS]
    simulator.set_light_setup(lights)
    yield {name: picture.copy() for name, picture in simulator.get_sensor_observations().items()}


def main(scene, config, balls, output):
    frames, pbr_config = [], Path("data/default.pbr_config.json")
    pbr_config.parent.mkdir(exist_ok=True)
    for settings in ({}, IN_LINEAR_LIGHT | {"ibl_envmap_filename": "brown_photostudio_02_1k.hdr"}):
        pbr_config.write_text(json.dumps(settings))
        with start(scene, config, balls) as simulator:
            frames += pictures(simulator)
            objects = simulator.get_rigid_object_manager().get_objects_by_handle_substring()
            facts = {name: [one.object_id, *one.aabb.size()] for name, one in objects.items()}
    pbr_config.unlink()
    colors = [frame["pinhole_rgb"][..., :3] for frame in frames]
    np.savez_compressed(output, **frames[0] | {"pinhole_rgb": colors}, objects=json.dumps(facts))


if __name__ == "__main__":
    main(*sys.argv[1:])
