"""Replays episodes through habitat-lab's own `Env`, under R2R-CE's settings, and writes how each one ended.

Usage: navarena run replay_in_habitat_lab.py DATA_ROOT RECORDING OUTPUT. It has cameras if the scene's mesh is there.
"""

import gzip
import json
import sys
from pathlib import Path

import habitat
from habitat.tasks.nav.nav import NavigationEpisode, NavigationGoal

ACTIONS = ("stop", "move_forward", "turn_left", "turn_right")


def yacs_config(scene, with_cameras):
    config = habitat.get_config()
    config.defrost()
    config.SIMULATOR.SCENE, config.SIMULATOR.TURN_ANGLE = scene, 15
    config.SIMULATOR.AGENT_0.SENSORS = ["RGB_SENSOR", "DEPTH_SENSOR"] * with_cameras
    config.TASK.SENSORS = ["POINTGOAL_WITH_GPS_COMPASS_SENSOR"]
    config.TASK.MEASUREMENTS = ["DISTANCE_TO_GOAL", "SUCCESS", "SPL", "COLLISIONS"]
    config.TASK.SUCCESS.SUCCESS_DISTANCE = 3.0
    config.freeze()
    return config


def hydra_config(with_cameras):
    overrides = [
        "habitat.simulator.turn_angle=15",
        "habitat.task.measurements.success.success_distance=3.0",
        "+habitat/task/measurements@habitat.task.measurements.collisions=collisions",
    ]
    config = habitat.get_config("benchmark/nav/pointnav/pointnav_habitat_test.yaml", overrides)
    if not with_cameras:
        with habitat.config.read_write(config):
            config.habitat.simulator.agents.main_agent.sim_sensors = {}
    return config


def read(path):
    return json.loads(gzip.decompress(Path(path).read_bytes()))


def main(data_root, recording, output):
    scene = f"{data_root}/scene_datasets/synthetic/scan1.glb"
    actions = {episode["episode_id"]: episode["actions"] for episode in read(recording)}
    dataset = habitat.make_dataset("PointNav-v1")
    dataset.episodes = [
        NavigationEpisode(
            episode_id=str(episode["episode_id"]),
            scene_id=scene,
            start_position=episode["start_position"],
            start_rotation=episode["start_rotation"],
            goals=[NavigationGoal(position=episode["goals"][0]["position"])],
        )
        for episode in read(f"{data_root}/datasets/R2R_VLNCE_v1-3_preprocessed/scan/scan.json.gz")["episodes"]
    ]
    is_yacs, with_cameras, endings = hasattr(habitat, "Config"), Path(scene).is_file(), {}
    with habitat.Env(yacs_config(scene, with_cameras) if is_yacs else hydra_config(with_cameras), dataset) as env:
        for _ in actions:
            observations = env.reset()
            for action in actions[env.current_episode.episode_id]:
                observations = env.step(ACTIONS[action].upper() if is_yacs else ACTIONS[action])
            metrics = env.get_metrics()
            endings[env.current_episode.episode_id] = {
                "end": env.sim.get_agent_state().position.tolist(),
                "collisions": metrics["collisions"]["count"],
                "shapes": {name: seen.shape for name, seen in observations.items()},
                **{name: metrics[name] for name in ("distance_to_goal", "success", "spl")},
            }
    Path(output).write_text(json.dumps(endings))


if __name__ == "__main__":
    main(*sys.argv[1:])
