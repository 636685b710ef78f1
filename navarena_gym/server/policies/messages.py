"""What a remote policy is told. `docs/remote-policies.md` has the keys. Poses are in NavArena's frame, with Z up."""

import dataclasses
import math
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.briefs import EnvironmentBrief, EpisodeBrief, FullEpisodeBrief
from navarena_gym.core.poses import from_z_up, to_z_up, yaw_of, z_up_rotation_of
from navarena_gym.envs.env import Observation
from navarena_gym.server.arrays import describe_space

EXTENSION, EXTENSION_VERSION = "navarena_gym", 1
_TASK_TYPES = {"objectgoal": "objectnav", "imagegoal": "imagenav", "instruction": "vln"}


def task_message(episode: EpisodeBrief, environment: EnvironmentBrief) -> dict[str, Any]:
    """Return the `task` of an `episode_start`, from the briefs of the `episode` and the `environment`."""
    keys, actions = environment.observation_space.spaces, episode.protocol.actions
    return {
        "episode_id": episode.episode_id,
        "scene_id": episode.scene_id,
        "task_type": next((name for key, name in _TASK_TYPES.items() if key in keys), "pointnav"),
        "action_space": "waypoint" if actions == "relative" else actions,
        "instruction": episode.instruction,
        "language": episode.language,
        "goal_category": episode.object_category,
        "seed": episode.seed,
        "intrinsics": episode.intrinsics,
        "depth_intrinsics": episode.depth_intrinsics,
        "protocol": dataclasses.asdict(episode.protocol),
    }


def extension_message(episode: EpisodeBrief, environment: EnvironmentBrief) -> dict[str, Any]:
    """Return the rest of the briefs `episode` and `environment`, from which `serve_agent` makes them again."""
    message = {
        "version": EXTENSION_VERSION,
        "observation_space": describe_space(environment.observation_space),
        "dataset": {**vars(environment.dataset), "files": []},
    }
    if "semantic" in environment.observation_space.spaces:
        message["labels"] = list(episode.observe_semantic()["labels"].items())
    if isinstance(episode, FullEpisodeBrief):
        truth = episode.ground_truth and dataclasses.asdict(episode.ground_truth)
        known = {"goals": episode.goals, "reference_path": episode.reference_path, "ground_truth": truth}
        message["full"] = known | {"navmesh": episode.navmesh.data}
    return message


def observation_message(observation: Observation, episode: EpisodeBrief, camera: str | None) -> dict[str, Any]:
    """Return the payload of an `observation`. With a `camera`'s name or several cameras, pictures are in maps."""
    message: dict[str, Any] = {"sensors": {}}
    for key, value in observation.items():
        channel, _, name = key.partition("_")
        if channel not in ("rgb", "depth"):
            message["sensors"][key] = value
            continue
        picture = value if channel == "rgb" else value[..., 0]
        message[channel] = {**message.get(channel, {}), name or camera: picture} if name or camera else picture
    goals = {"instruction": episode.instruction, "goal_category": episode.object_category}
    goals["goal_image"] = message["sensors"].pop("imagegoal", None)
    return (
        message
        | _pose_and_goal(observation, episode)
        | {key: value for key, value in goals.items() if value is not None}
    )


def observation_from(message: dict[str, Any], keys: list[str]) -> Observation:
    """Return the observation, with these `keys`, from which `observation_message` made `message`."""
    observation = {}
    for key in keys:
        channel, _, name = key.partition("_")
        if channel in ("rgb", "depth"):
            pictures = message[channel]
            picture = pictures[name or next(iter(pictures))] if isinstance(pictures, dict) else pictures
            observation[key] = np.atleast_3d(picture)
        else:
            observation[key] = message["goal_image"] if key == "imagegoal" else message["sensors"][key]
    return observation


def _pose_and_goal(observation: Observation, episode: EpisodeBrief) -> dict[str, Any]:
    """In the world on the full track. Otherwise from the start, which faces +X, and only as far as sensors tell."""
    goal = None
    if isinstance(episode, FullEpisodeBrief):
        pose = episode.pose()
        position, yaw = pose["position"], yaw_of(pose["orientation"].tolist())
        if len(episode.goals):
            goal = episode.goals[np.square(episode.goals - position).sum(axis=1).argmin()]
    elif "gps" in observation:
        forward, right = observation["gps"].tolist()
        position, yaw = from_z_up([forward, -right, 0]), observation["compass"].item() - math.pi / 2
        if "pointgoal_with_gps_compass" in observation:
            distance, bearing = observation["pointgoal_with_gps_compass"].tolist()
            goal = position - distance * np.array([math.sin(yaw + bearing), 0, math.cos(yaw + bearing)])
    else:
        return {}
    placed = {"position": to_z_up(position).tolist(), "rotation": z_up_rotation_of(yaw)}
    return {"pose": placed, **placed} | ({} if goal is None else {"goal": {"position": to_z_up(goal).tolist()}})
