"""The prompt: a template that the protocol fills in."""

import hashlib
import string
from pathlib import Path

from navarena_gym import Protocol
from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.storage.file_errors import while_reading


def action_names(protocol: Protocol) -> list[str]:
    """Return the actions that a model may name under `protocol`, or raise an error if it has no steps and turns."""
    if protocol.actions in ("pose", "waypoint"):
        raise SettingError(f"A language model moves in steps and turns, which actions={protocol.actions!r} lacks")
    tilts = ["look_up", "look_down"] if protocol.tilt_angle and protocol.actions == "discrete" else []
    return ["forward", "left", "right", *tilts, *["subtask_stop"] * protocol.subtask_stop, "stop"]


class Prompt:
    """The template in `file`, or else the built-in one of `mode`."""

    def __init__(self, mode: str, file: PathArgument | None = None) -> None:
        self._path = user_path(file) if file else Path(__file__).with_name("prompts") / f"{mode}.txt"
        with while_reading(self._path):
            self._template = self._path.read_text("utf-8-sig").strip()
            if not self._template:
                raise ValueError("the prompt is empty")
        self.sha256 = hashlib.sha256(self._template.encode()).hexdigest()

    def text(self, protocol: Protocol) -> str:
        """Return the prompt for `protocol`."""
        values = {
            "rules": _rules(protocol),
            "actions": ", ".join(action_names(protocol)),
            "arrived": "subtask_stop" if protocol.subtask_stop else "stop",
            "step_size": f"{protocol.step_size:g}",
            "turn_angle": f"{protocol.turn_angle:g}",
            "success_distance": f"{protocol.success_distance:g}",
            "max_steps": protocol.max_steps,
            "example_turn": f"{2 * protocol.turn_angle:g}",
            "example_walk": f"{300 * protocol.step_size:g}",
        }
        try:
            return string.Template(self._template).substitute(values)
        except (KeyError, ValueError) as error:
            raise SettingError(
                f"{self._path} has a $ that names nothing ({error}). Write $$ for a dollar sign, or one of: "
                + ", ".join(f"${name}" for name in values)
            ) from None


def _rules(protocol: Protocol) -> str:
    lines = [
        f"A step forward is {protocol.step_size:g} m, and a turn left or right is {protocol.turn_angle:g} degrees."
    ]
    if "look_up" in action_names(protocol):
        lines.append(f"A look up or down tilts the camera by {protocol.tilt_angle:g} degrees.")
    lines += [
        f"Each of these spends one of your {protocol.max_moves or protocol.max_steps} steps.",
        f"The camera is {protocol.camera_height:g} m above the floor, and sees {protocol.hfov:g} degrees across.",
        f"You have arrived within {protocol.success_distance:g} m of the goal. "
        "If the goal is an object, get as close to it as you can.",
    ]
    if protocol.success_on_arrival:
        lines.append("Arriving is noticed by itself.")
    if protocol.subtask_stop:
        lines.append("There are several goals in turn. subtask_stop ends the present one, and brings the next.")
        lines.append("stop gives up all that are left.")
    elif protocol.success_on_arrival:
        lines.append("stop gives up.")
    else:
        lines.append("You succeed only if you stop there. Stopping ends the episode, wherever you are.")
    return " ".join(lines)
