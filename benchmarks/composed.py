"""Opening and drawing a composed scene of 2 million triangles, beside a scan.

A generated house is the stage. It gets 500 copies of 100 textured meshes, spread over its floor. Rates are medians of
five alternating rounds of the oracle's walks, with 640x480 RGB-D.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

from navarena_gym.core.protocols import Body
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.meshes.mesh import Mesh, Texture

MESHES, COPIES, RINGS, TEXTURE_SIDE = 100, 5, 45, 512
PICTURES = {"rgb_size": (480, 640), "depth_size": (480, 640)}
ROUNDS, EPISODES = 5, 4
OPEN = """
import sys, time, gymnasium, navarena_gym
gymnasium.make("NavArena/PointNav-v0").reset()  # Loads the kernels.
start = time.perf_counter()
gymnasium.make("NavArena/PointNav-v0", scene=sys.argv[1]).reset(seed=0)
print(time.perf_counter() - start)
"""


def lumpy_ball(rng):
    u, v = np.meshgrid(*[np.linspace(0, 1, RINGS + 1)] * 2)
    radii = rng.uniform(0.1, 0.25) * (1 + 0.15 * np.sin(2 * np.pi * rng.integers(2, 7) * u) * np.sin(3 * np.pi * v))
    across = radii * np.sin(np.pi * v)
    points = np.stack([across * np.cos(2 * np.pi * u), radii * np.cos(np.pi * v), across * np.sin(2 * np.pi * u)], 2)
    corners = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1)
    triangles = (corners + np.array([0, 1, RINGS + 2, 0, RINGS + 2, RINGS + 1])).reshape(-1, 3).astype(np.int32)
    pixels = rng.integers(0, 256, (16, 16, 3), np.uint8).repeat(TEXTURE_SIDE // 16, 0).repeat(TEXTURE_SIDE // 16, 1)
    uvs, texture = np.stack([u, v], 2).reshape(-1, 2).astype(np.float32), Texture(*pixels.shape[:2], lambda: pixels)
    return Mesh(
        points.reshape(-1, 3).astype(np.float32), triangles, uvs, None, np.zeros(len(triangles), np.int32), [texture]
    )


def write_scene(folder):
    rng, house = np.random.default_rng(0), HouseScene.named("house-19-19-19")
    write_glb(house.load_mesh(colored=True), folder / "stages/house.glb")
    for number in range(MESHES):
        write_glb(lumpy_ball(rng), folder / f"objects/{number:03}.glb")
        config = {"render_asset": f"{number:03}.glb", "semantic_id": 1000 + number}
        (folder / f"objects/{number:03}.object_config.json").write_text(json.dumps(config))
    navmesh = house.load_navmesh(Body())
    places = navmesh.random_points(MESHES * COPIES, rng, int(navmesh.island_areas.argmax()))
    places[:, 1] += rng.uniform(0, 2, len(places))
    objects = [{"template_name": f"{n % MESHES:03}", "translation": place} for n, place in enumerate(places.tolist())]
    scene = folder / "house.scene_instance.json"
    scene.write_text(json.dumps({"stage_instance": {"template_name": "house"}, "object_instances": objects}))
    config = {"stages": {"paths": {".glb": ["stages"]}}, "objects": {"paths": {".json": ["objects"]}}}
    (folder / "house.scene_dataset_config.json").write_text(json.dumps(config))
    return scene


def walk_timer(scene, *more_sensors):
    env = gymnasium.make("NavArena/PointNav-v0", scene=scene, sensors=["rgb", "depth", *more_sensors], **PICTURES)

    def steps_a_second():
        start, steps = time.perf_counter(), 0
        for index in range(EPISODES):
            env.reset(options={"episode_index": index})
            while not any(env.step(env.unwrapped.oracle_action())[2:4]):
                steps += 1
        return steps / (time.perf_counter() - start)

    steps_a_second()
    return steps_a_second


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path, help="a scan's .glb, with its .navmesh beside it")
    scan = parser.parse_args().scan
    with tempfile.TemporaryDirectory() as folder:
        scene = write_scene(Path(folder))
        timers = {"The scan": walk_timer(scan), "Composed": walk_timer(scene)}
        timers["Composed, with semantic ids"] = walk_timer(scene, "semantic")
        rounds = [[timer() for timer in timers.values()] for _ in range(ROUNDS)]
        for name, rates in zip(timers, zip(*rounds)):
            print(f"{name}: {statistics.median(rates):,.0f} steps/s")
        seconds = float(subprocess.check_output([sys.executable, "-c", OPEN, scene]))
        print(f"From make to the first frame, with a warm cache: {seconds:.2f} s")


if __name__ == "__main__":
    main()
