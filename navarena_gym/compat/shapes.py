"""NavArena's observations and actions, from and to the native ones."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from navarena_gym.core.poses import rotation_of

_CAMERA = "camera"
RELATIVE_KEYS = ("x", "y", "yaw")


def navarena_observation(
    observation: Mapping[str, np.ndarray], pose: Mapping[str, np.ndarray] | None
) -> dict[str, Any]:
    """Return a native observation in NavArena's shape. Without a true `pose`, odometry gives that since the start."""
    converted: dict[str, Any] = {}
    for key, value in observation.items():
        channel, _, camera = key.partition("_")
        if channel in ("rgb", "depth"):
            converted.setdefault(channel, {})[camera or _CAMERA] = value
        else:
            converted[key] = value
    if pose:
        converted |= {"position": pose["position"], "rotation": pose["orientation"]}
    elif "gps" in observation:
        forward, right = observation["gps"].tolist()
        converted |= {
            "position": np.array([right, 0, -forward]),
            "rotation": np.array(rotation_of(observation["compass"].item())),
        }
    return converted


def native_action(action: Any) -> Any:
    """Return `action` as (x, y, yaw) if it is a dictionary of those, and otherwise as it is."""
    return [action.get(key) for key in RELATIVE_KEYS] if isinstance(action, Mapping) else action


def with_five_values(step: tuple[Any, Any, Any, Any]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
    """Return the four values of `step` as Gymnasium's five. `done` is `terminated`, unless `info` says `truncated`."""
    observation, reward, done, info = step
    info = dict(info or {})
    truncated = bool(done and (info.get("truncated") or info.get("TimeLimit.truncated")))
    return observation, float(reward or 0), bool(done) and not truncated, truncated, info
