"""The tools that a model navigates with, whether it is behind a chat endpoint or is an MCP client."""

import json
from typing import Any, NamedTuple

from navarena_agents.chat.journey import Journey, Part, UnreadableError, compressed
from navarena_agents.chat.prompt import action_names
from navarena_gym import Protocol

NO_ARGUMENTS: dict[str, Any] = {"type": "object", "properties": {}}
EPISODE_OVER = "The episode is over."


class Tool(NamedTuple):
    """What a model is told of a tool. `parameters` is a JSON schema."""

    name: str
    description: str
    parameters: dict[str, Any]


def tools_under(protocol: Protocol, look_around: bool) -> list[Tool]:
    """Return `observe` and `step`, and `look_around` if that is switched on."""
    actions = {"type": "array", "items": {"type": "string", "enum": action_names(protocol)}, "minItems": 1}
    tools = [
        Tool("observe", "See the view ahead. It spends no step.", NO_ARGUMENTS),
        Tool(
            "step",
            f"Take actions in order. forward moves {protocol.step_size:g} m, and left and right turn "
            f"{protocol.turn_angle:g} degrees on the spot. It tells how many ran, the steps left, and whether the "
            "episode is over. It shows no picture.",
            {"type": "object", "properties": {"actions": actions}, "required": ["actions"]},
        ),
    ]
    around = Tool("look_around", "See ahead, left, behind and right in one picture. It spends no step.", NO_ARGUMENTS)
    return [*tools, around] if look_around else tools


def call_in_words(name: object, arguments: object) -> str:
    """Return a call as the transcript shows it."""
    return f"{name}({json.dumps(arguments, ensure_ascii=False) if arguments else ''})"


class Toolbox:
    """Carries out the calls of one episode. A `step` is in two halves, since the runner takes its actions."""

    def __init__(self, journey: Journey, look_around: bool) -> None:
        self._journey, self.tools = journey, tools_under(journey.protocol, look_around)
        self._taken_before = 0

    def call(self, name: object, arguments: object) -> tuple[list[Part], list[str]]:
        """Return a tool's result, or else the actions to take before `step_result`, or raise `UnreadableError`."""
        journey, names = self._journey, [tool.name for tool in self.tools]
        if name not in names:
            raise UnreadableError(f"There is no such tool. The tools are {', '.join(names)}.")
        if name == "observe":
            return [journey.status(), *journey.views()], []
        if name == "look_around":
            return [journey.status(), compressed(journey.episode.observe_panorama(4, "composite"))], []
        given = arguments.get("actions") if isinstance(arguments, dict) else None
        actions = [str(action).strip().lower() for action in given] if isinstance(given, list) else []
        if not actions or set(actions) - set(journey.actions):
            raise UnreadableError(f"Nothing was done. `actions` must be a list of: {', '.join(journey.actions)}.")
        self._taken_before = len(journey.taken)
        return [], actions

    def step_result(self) -> list[Part]:
        """Return the result of the last `step`, which did not end the episode."""
        journey = self._journey
        count = len(journey.taken) - self._taken_before
        return [f"Actions run: {count}. The episode goes on. {journey.status()}", *journey.new_goal()]
