"""A remote policy's answer, as the environment's actions."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.adapters import named_action
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Action, Protocol
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.actions.continuous import VelocityActions

_MOST_PARTS = 100


@dataclass(frozen=True)
class ActionReader:
    """Reads a remote policy's answers.

    Args:
        y_axis: Whether a waypoint's +y points `left` or `right`.
        waypoints: `shared` if all are in the robot's frame, `chained` if each is in the frame of the one before, or
            `first` to follow only the first.
    """

    y_axis: str = "left"
    waypoints: str = "shared"

    def __post_init__(self) -> None:
        check_choice("y_axis", self.y_axis, ("left", "right"))
        check_choice("way to read waypoints:", self.waypoints, ("shared", "chained", "first"))

    def actions(self, answer: Any, protocol: Protocol) -> list[Any]:
        """Return the actions that `answer` means under `protocol`, or raise `ValueError` if it has none."""
        try:
            actions = [*self._moves(answer, protocol), *[Action.STOP] * bool(answer.get("stop"))]
        except SettingError:
            raise
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
            raise ValueError(f"The policy's answer {answer!r:.200} cannot be read: {error!r}") from error
        if not actions:
            raise ValueError(f"The policy's answer {answer!r:.200} has no action, waypoints, x, v or stop")
        return actions

    def _moves(self, answer: Mapping[str, Any], protocol: Protocol) -> list[Any]:
        if "action" in answer:
            given = answer["action"]
            given = given.tolist() if isinstance(given, np.ndarray) else given
            several = isinstance(given, list) and protocol.actions in ("discrete", "waypoint")
            return [named_action(one) if isinstance(one, str) else one for one in (given if several else [given])]
        if "v" in answer:
            seconds = float(answer.get("dt", protocol.time_step))
            forward, turn = float(answer["v"]) * seconds, float(answer["w"]) * seconds
            if protocol.actions == "velocity":
                return _within_limits([forward / protocol.time_step, turn / protocol.time_step])
            moves = [[forward, 0.0, turn]]
        else:
            legs = list(self._legs(answer.get("waypoints", [answer] if "x" in answer else [])))
            # A path may start where the robot is, or repeat a point, and mean no stop by that.
            moves = (list(filter(any, legs)) or legs[:1])[: 1 if self.waypoints == "first" else None]
        if moves and protocol.actions != "relative":
            raise SettingError(
                f"The policy gives waypoints or velocities, and the environment takes {protocol.actions} actions: "
                "pass --agent-arg action_space=waypoint"
            )
        return moves

    def _legs(self, waypoints: Any) -> Iterator[list[float]]:
        """Each waypoint in the frame of the one before."""
        x0 = y0 = yaw0 = 0.0
        for point in waypoints:
            x, y, yaw = map(float, [point[key] for key in ("x", "y", "yaw")] if isinstance(point, Mapping) else point)
            y = y if self.y_axis == "left" else -y
            sine, cosine = math.sin(yaw0), math.cos(yaw0)
            leg = [cosine * (x - x0) + sine * (y - y0), cosine * (y - y0) - sine * (x - x0)]
            leg.append(math.remainder(yaw - yaw0, math.tau))
            yield leg
            if self.waypoints == "shared":
                x0, y0, yaw0 = x, y, yaw


def _within_limits(speeds: list[float]) -> list[list[float]]:
    """A command that lasts longer than the protocol's step may need several."""
    excess = max(abs(speed) / top for speed, (_, top) in zip(speeds, VelocityActions.ranges.values()))
    count = min(max(math.ceil(excess), 1), _MOST_PARTS)
    return [[speed / count for speed in speeds]] * count
