"""A line of `episodes.jsonl`: an episode's scores, and all that is needed to compute them again."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from navarena_gym.benchmark.results.outcomes import outcome_of
from navarena_gym.benchmark.results.pictures import Picture
from navarena_gym.core.protocols import DISCRETE_ACTIONS
from navarena_gym.envs.env import NavEnv
from navarena_gym.metrics.metric import finite_scores
from navarena_gym.metrics.navigation import navigation_metrics
from navarena_gym.metrics.trajectory import Trajectory

FORMAT_VERSION = 1
_GOAL_PICTURE_SIDE = 192

Record = dict[str, Any]
Key = tuple[str, str]


def episode_record(
    env: NavEnv,
    error: str | None = None,
    notes: Sequence[Any] = (),
    pulled: Iterable[str] = (),
    warnings: Iterable[str] = (),
) -> Record:
    """Return the record of the present episode so far, with what the agent noted, pulled and warned of."""
    episode, trajectory = env.episode, env.trajectory
    reference = trajectory.reference_locations
    scores, usual = finite_scores(env.evaluate()), navigation_metrics(trajectory)
    record = {
        "format_version": FORMAT_VERSION,
        "episode_id": episode.episode_id,
        "scene_id": episode.scene_id,
        "generated": env.episodes.info.generated,
        "tier": episode.tier,
        "status": "failed" if error else "ok",
        "error": error,
        "metrics": scores.values,
        "metric_errors": scores.errors,
        # What the task added, replaced or left out, which scoring the trajectory again must leave alone.
        "task_metrics": [name for name in scores.values | usual if scores.values.get(name) != usual.get(name)],
        "task_details": as_plain_json(env.task.details(0, trajectory)),
        "warnings": list(dict.fromkeys([*env.warnings, *warnings])),
        "teleported": bool(trajectory.teleported),
        "task_success": as_plain_json(trajectory.success),
        "unreachable": trajectory.unreachable,
        "zero_length": trajectory.zero_length,
        "instruction": episode.instruction,
        "object_category": episode.object_category,
        "extras": {name: value for name, value in episode.extras.items() if isinstance(value, str | int)},
        "notes": list(notes),
        "pulled": sorted(pulled),
        "navmesh": {"source": env.navmesh.name, "sha256": env.navmesh.digest},
        "actions": trajectory.actions.tolist(),
        "positions": trajectory.positions.tolist(),
        "headings": trajectory.headings.tolist(),
        "tilts": trajectory.tilts.tolist(),
        "collisions": trajectory.collisions.tolist(),
        "distances": [distance if math.isfinite(distance) else None for distance in trajectory.distances.tolist()],
        "goals": _nearest_goals(trajectory).tolist(),
        "reference_locations": None if reference is None else reference.tolist(),
        "shortest_path": _path(env, episode.start_position, episode.goals),
        **_given_goals(env, trajectory),
        "max_steps": step_budget(env),
    }
    return record | {"outcome": outcome_of(record, vars(env.protocol))}


def step_budget(env: NavEnv) -> int:
    """Return the most steps that the present episode of `env` may take."""
    return min(env.protocol.max_steps, env.episode.max_steps or env.protocol.max_steps)


def action_name(action: int) -> str:
    """Return one of a record's `actions` in words."""
    return DISCRETE_ACTIONS[action].name.lower().replace("_", " ") if action >= 0 else "move"


def key_of(record: Record) -> Key:
    """Return the scene's id and the episode's id of `record`, which together are unique."""
    return record["scene_id"], record["episode_id"]


def trajectory_of(record: Record, run: Mapping[str, Any]) -> Trajectory:
    """Rebuild the trajectory that `record` stores, with the success rule of the description `run`."""
    reference = record["reference_locations"]
    return Trajectory(
        positions=np.array(record["positions"], np.float32),
        headings=np.array(record["headings"]),
        tilts=np.array(record["tilts"]),
        distances=np.array(
            [math.inf if distance is None else distance for distance in record["distances"]], np.float32
        ),
        actions=np.array(record["actions"], np.int8),
        collisions=np.array(record["collisions"], bool),
        goals=np.array(record["goals"], np.float32).reshape(-1, 3),
        success_distance=run["settings"]["success_distance"],
        success_on_arrival=run["settings"]["success_on_arrival"],
        reference_locations=None if reference is None else np.array(reference),
        success=record["task_success"],
        teleported=record["teleported"],
    )


def to_json(content: Any, indent: int | None = None) -> str:
    """Return strict JSON in which Hindi stays readable. Half a surrogate pair, not being UTF-8, stays escaped."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, default=str, indent=indent)
    return text.encode(errors="backslashreplace").decode()


def as_plain_json(value: Any) -> Any:
    """Return `value`, whatever a user's code gave, in a form that `to_json` takes. NaN and infinity become None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {str(key): as_plain_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_plain_json, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else str(value)


def _path(env: NavEnv, start: Any, goals: np.ndarray) -> list[list[float]]:
    return env.navmesh.path(start, goals).astype(float).round(3).tolist() if len(goals) else []


def _given_goals(env: NavEnv, trajectory: Trajectory) -> Record:
    """The goals as the task describes them. Where it has changed the goal, each also gets its place on the map."""
    described, changes = env.describe_goals(), env.goal_changes
    given: list[Record] = []
    for goal in described:
        given.append({"text": goal.text, "success": None if goal.success is None else bool(goal.success)})
        if goal.picture is not None:
            (image := Image.fromarray(goal.picture)).thumbnail((_GOAL_PICTURE_SIDE,) * 2)
            given[-1]["picture"] = Picture.of(image)
    if len(changes) > 1:
        # Only the present goal can be placed if the task does not describe one for each change.
        placed = len(given) if len(given) == len(changes) else 1
        last_step, positions = len(trajectory.actions), trajectory.positions
        ends = [*(step for step, _ in changes[1:]), last_step]
        for one, (start, goals), end in zip(given[-placed:], changes[-placed:], ends[-placed:]):
            start, end = min(start, last_step), min(end, last_step)
            nearest = _path(env, positions[end], goals)[-1:] or goals[:1].tolist()
            one |= {"steps": [start, end], "goals": nearest, "shortest_path": _path(env, positions[start], goals)}
    return {"given_goals": given, "goal_count": int(described[-1].count) if described else 0}


def _nearest_goals(trajectory: Trajectory) -> np.ndarray:
    """Of ObjectNav's thousands of view points, a metric can depend only on those nearest to some position."""
    goals = trajectory.goals
    if len(goals) <= 1:
        return goals
    return goals[sorted({np.square(goals - position).sum(axis=1).argmin() for position in trajectory.positions})]
