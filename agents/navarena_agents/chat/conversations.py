"""The three modes of the chat agent: what each sends to the model, and how it reads the answer."""

import base64
import collections
import contextlib
import json
import re
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from navarena_agents.chat.journey import Journey, Part, UnreadableError, bearing_in_words, compressed
from navarena_agents.chat.moves import decision_in, moves_in_words, read_moves
from navarena_agents.chat.places import Place, look_for_places
from navarena_agents.chat.tools import EPISODE_OVER, Toolbox, call_in_words
from navarena_gym.benchmark.results.pictures import Picture

Message = dict[str, Any]

_DROPPED = "(An older picture is left out here.)"
_MOVES_RECALLED = 12
# A number that comes first or is named as a place, and has no unit.
_PLACE = re.compile(
    r"(?:.*?\b(?:place|waypoint|number|disc|to) )??\W*(\d{1,6})\b(?!\.\d| ?(?:°|c?m\b|met|cent|deg|step))"
)


class Conversation(ABC):
    """The messages of one `journey`, which begin with the `prompt` and keep at most `max_pictures` views."""

    sensors: ClassVar[tuple[str, ...]] = ("rgb",)
    usual_pictures: ClassVar[int]

    def __init__(self, journey: Journey, prompt: str, max_pictures: int | None, look_around: bool) -> None:
        self._journey, self._max_pictures = journey, self.usual_pictures if max_pictures is None else max_pictures
        self._messages: list[Message] = [{"role": "system", "content": prompt}]
        self._views = collections.deque[Message]()  # The parts of the messages that hold them.
        journey.note("system", [prompt])

    def request(self) -> dict[str, Any]:
        """Return what to send."""
        return {"messages": self._messages}

    @abstractmethod
    def go_on(self) -> list[str]:
        """Tell of the start, or of the last actions. Return any more that the model has already asked for."""

    @abstractmethod
    def read(self, answer: Message) -> list[str]:
        """Return the actions in `answer`, which may be none. If it is an `UnreadableError`, the model is told why."""

    def end(self) -> None:
        """Close the transcript."""
        self._journey.note("user", [EPISODE_OVER])

    def _say(self, parts: list[Part]) -> None:
        content = [self._content(part) for part in parts]
        has_pictures = any(isinstance(part, Picture) for part in parts)
        self._messages.append({"role": "user", "content": content if has_pictures else "\n".join(map(str, parts))})
        while len(self._views) > self._max_pictures:
            (oldest := self._views.popleft()).clear()
            oldest.update(type="text", text=_DROPPED)

    def _content(self, part: Part) -> Message:
        if isinstance(part, str):
            return {"type": "text", "text": f"{part}\n"}  # Some servers join the parts with nothing between.
        url = f"data:image/{part.kind};base64,{base64.b64encode(part.data).decode()}"
        content = {"type": "image_url", "image_url": {"url": url}}
        if part not in self._journey.goal_pictures:
            self._views.append(content)
        return content

    def _tell(self, parts: list[Part]) -> None:
        self._say(parts)
        self._journey.note("user", parts)

    def _hear(self, answer: Message, calls: list[str], **fields: Any) -> str:
        """Add `answer` to the messages and the transcript, and return its text."""
        text = answer.get("content") or answer.get("refusal") or ""
        if isinstance(text, list):
            text = "".join(str(part.get("text", "")) for part in text if isinstance(part, dict))
        # A server that gives the model's reasoning apart may need it back between tool calls.
        reasoning = {key: answer[key] for key in ("reasoning_content", "reasoning") if answer.get(key)}
        self._messages.append({"role": "assistant", "content": str(text)} | (fields and reasoning | fields))
        said = [*list(reasoning.values())[:1], text, *calls]
        self._journey.note("assistant", [str(part) for part in said if part])
        return str(text)


class ToolConversation(Conversation):
    """The model calls tools, and the conversation keeps every turn."""

    usual_pictures = 16

    def __init__(self, journey: Journey, prompt: str, max_pictures: int | None, look_around: bool) -> None:
        super().__init__(journey, prompt, max_pictures, look_around)
        self._toolbox = Toolbox(journey, look_around)
        self._tools = [{"type": "function", "function": tool._asdict()} for tool in self._toolbox.tools]
        self._calls = collections.deque[tuple[str, object, object]]()  # The id, name and arguments of each unanswered.
        self._to_show: list[Part] = []

    def request(self) -> dict[str, Any]:
        return super().request() | {"tools": self._tools}

    def go_on(self) -> list[str]:
        if not self._calls:
            self._tell([*self._journey.new_goal(), self._journey.status()])
            return []
        self._answer_call(result := self._toolbox.step_result())
        if result[1:]:
            self._drop_calls("Not run, because the goal has changed.")
        with contextlib.suppress(UnreadableError):  # The answer has moved the agent, and the model is told the rest.
            return self._run_calls()
        return []

    def read(self, answer: Message) -> list[str]:
        given, calls = answer.get("tool_calls"), list[dict[str, Any]]()
        for call in given if isinstance(given, list) else ():
            if isinstance(call, dict) and isinstance(function := call.get("function"), dict):
                name, arguments = str(function.get("name")), _parsed(function.get("arguments"))
                self._calls.append(
                    (str(call.get("id") or f"call{len(self._messages):03}{len(calls):02}"), name, arguments)
                )
                # A server refuses a conversation in which the model's own arguments are no JSON object.
                function = {"name": name, "arguments": json.dumps(arguments if isinstance(arguments, dict) else {})}
                calls.append(call | {"id": self._calls[-1][0], "type": "function", "function": function})
        self._hear(answer, [call_in_words(*call[1:]) for call in self._calls], **{"tool_calls": calls} if calls else {})
        if not calls:
            self._tell([problem := "That called no tool, so nothing happened. Call observe or step."])
            raise UnreadableError(problem)
        return self._run_calls()

    def end(self) -> None:
        self._journey.note("tool", [EPISODE_OVER])

    def _run_calls(self) -> list[str]:
        try:
            while self._calls:
                result, actions = self._toolbox.call(*self._calls[0][1:])
                if actions:
                    return actions
                self._answer_call(result)
            return []
        except UnreadableError as error:
            self._answer_call([str(error)])
            self._drop_calls("Not run, because an earlier call failed.")
            raise
        finally:
            if self._to_show and not self._calls:
                self._say(self._to_show)
                self._to_show = []

    def _answer_call(self, result: list[Part]) -> None:
        """A tool's message can hold only text, so its pictures follow in the user's name once all are answered."""
        call, name, _ = self._calls.popleft()
        text = "\n".join(part for part in result if isinstance(part, str))
        self._messages.append({"role": "tool", "tool_call_id": call, "content": text})
        if pictures := [part for part in result if isinstance(part, Picture)]:
            self._to_show += ["The goal picture:" if name == "step" else f"From {name}:", *pictures]
        self._journey.note("tool", result)

    def _drop_calls(self, reason: str) -> None:
        while self._calls:
            self._answer_call([reason])


def _parsed(arguments: object) -> object:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments


class _InWords(Conversation):
    def read(self, answer: Message) -> list[str]:
        try:
            return self._actions_in(decision_in(self._hear(answer, [])))
        except UnreadableError as error:
            self._tell([f'That answer could not be read. {error} End with a line that begins with "Action:".'])
            raise

    def _actions_in(self, decision: str) -> list[str]:
        return read_moves(decision, self._journey.protocol, self._journey.actions)


class TextConversation(_InWords):
    """Each question stands alone, with views from evenly across the episode. The answer is moves in words."""

    usual_pictures = 8

    def __init__(self, journey: Journey, prompt: str, max_pictures: int | None, look_around: bool) -> None:
        super().__init__(journey, prompt, max_pictures, look_around)
        self._history: list[list[Part]] = []

    def go_on(self) -> list[str]:
        journey, history = self._journey, self._history
        is_new, now = bool(journey.new_goal()), journey.views()
        cameras = len(journey.protocol.cameras) or 1
        count = max(min(len(history), self._max_pictures // cameras - 1), 0)
        chosen = np.linspace(len(history) - 1, 0, count).round().astype(int)[::-1]
        earlier = [part for turn in chosen for part in history[turn]]
        moves = moves_in_words(journey.taken, journey.protocol)[-_MOVES_RECALLED:]
        question: list[Part] = [
            *[f"Your latest moves: {', '.join(moves)}."] * bool(moves),
            "The present view:",
            *now,
            f"{journey.status()} What do you do next?",
        ]
        heading: list[Part] = [f"{count} of your {len(history)} earlier views:"] * bool(count)
        del self._messages[1:]
        self._views.clear()
        self._say([*journey.goal, *heading, *earlier, *question])
        # The transcript already has the earlier pictures.
        journey.note("user", [*(journey.goal if is_new else journey.goal[:1]), *heading, *question])
        history.append(now)
        return []


class WaypointConversation(_InWords):
    """The model picks one of the numbered places in a panorama, and the conversation keeps every turn."""

    sensors = ()
    usual_pictures = 3

    def go_on(self) -> list[str]:
        journey = self._journey
        self._places, panorama = look_for_places(journey.episode)
        lines = [f"{number}: {self._in_words(place)}" for number, place in enumerate(self._places, 1)]
        offer = "\n".join(["The places:", *lines]) if lines else "No place is in sight, so give a move."
        self._tell([*journey.new_goal(), compressed(panorama), offer, f"{journey.status()} Where do you go next?"])
        return []

    def _in_words(self, place: Place) -> str:
        protocol = self._journey.protocol
        return f"{bearing_in_words(place.turns * protocol.turn_angle)}, {place.steps * protocol.step_size:g} m"

    def _actions_in(self, decision: str) -> list[str]:
        if not (match := _PLACE.match(decision)):
            # The places are found with a level camera.
            level = [name for name in self._journey.actions if not name.startswith("look")]
            return read_moves(decision, self._journey.protocol, level)
        if not 1 <= int(match[1]) <= len(self._places):
            raise UnreadableError(f"There is no place {match[1]}.")
        return self._places[int(match[1]) - 1].actions


MODES: dict[str, type[Conversation]] = {
    "tools": ToolConversation,
    "text": TextConversation,
    "waypoints": WaypointConversation,
}
