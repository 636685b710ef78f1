"""Run by Habitat's Python: `record.py SCENE CONFIG EYES_AS_JSON OUT.npz` notes what habitat-sim makes of a scene.

The recordings are from habitat-sim 0.3.3 with Bullet, on Mesa. The tests also run this on the drop-in.
"""

import json
import math
import sys

import habitat_sim
import numpy as np
import quaternion

SIZE = 96, 128
KINDS = {"rgb": "COLOR", "depth": "DEPTH", "semantic": "SEMANTIC"}


def start(scene, config):
    settings, agent = habitat_sim.SimulatorConfiguration(), habitat_sim.AgentConfiguration()
    settings.scene_id, settings.scene_dataset_config_file, settings.enable_physics = scene, config, True
    settings.gpu_device_id = -1  # Any EGL device, and not only a CUDA one.
    agent.sensor_specifications = []
    for name, kind in KINDS.items():
        camera = habitat_sim.CameraSensorSpec()
        camera.uuid, camera.resolution, camera.position = name, list(SIZE), np.zeros(3)
        camera.sensor_type = getattr(habitat_sim.SensorType, kind)
        agent.sensor_specifications.append(camera)
    return habitat_sim.Simulator(habitat_sim.Configuration(settings, [agent]))


def pictures(simulator, eyes):
    for *position, yaw, tilt in eyes:
        rotation = quaternion.from_rotation_vector([0, yaw, 0]) * quaternion.from_rotation_vector([tilt, 0, 0])
        simulator.get_agent(0).set_state(habitat_sim.AgentState(np.array(position, np.float32), rotation))
        yield {name: picture.copy() for name, picture in simulator.get_sensor_observations().items()}


def corners(box):
    return [list(box.min), list(box.max)]


def contents(scene):
    objects = [
        {
            "id": one.id,
            "semantic_id": one.semantic_id,
            "category": one.category.name() if one.category else "",
            "category_id": one.category.index() if one.category else -1,
            "region": one.region.id if one.region else None,
            "center": list(one.obb.center),
            "sizes": list(one.obb.sizes),
            "bounds": corners(one.aabb),
        }
        for one in scene.objects
        if one
    ]
    regions = [
        {
            "id": one.id,
            "category": one.category.name() if one.category else "",
            "bounds": corners(one.aabb),
            "objects": [inner.id for inner in one.objects],
        }
        for one in scene.regions
    ]
    levels = [{"id": one.id, "bounds": corners(one.aabb)} for one in scene.levels]
    categories = sorted([one.index(), one.name()] for one in scene.categories if one)
    return {"objects": objects, "regions": regions, "levels": levels, "categories": categories}


def navigable_area(simulator):
    settings = habitat_sim.NavMeshSettings()
    settings.set_defaults()
    settings.agent_height, settings.agent_radius, settings.include_static_objects = 0.88, 0.18, True
    return (
        simulator.pathfinder.navigable_area if simulator.recompute_navmesh(simulator.pathfinder, settings) else math.nan
    )


def main(scene, config, eyes, output):
    simulator = start(scene, config)
    frames = list(pictures(simulator, json.loads(eyes)))
    np.savez_compressed(
        output,
        rgb=[frame["rgb"][..., :3] for frame in frames],
        depth_in_mm=np.rint([1000 * frame["depth"] for frame in frames]).astype(np.uint16),
        semantic=np.array([frame["semantic"] for frame in frames], np.uint16),
        contents=json.dumps(simulator.semantic_scene and contents(simulator.semantic_scene)),
        area=navigable_area(simulator),
    )
    simulator.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
