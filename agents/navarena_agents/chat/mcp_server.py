"""An MCP client as an agent. The runner plays on the main thread, and waits there for the client's calls."""

import asyncio
import base64
import contextlib
import queue
import threading
from concurrent import futures
from typing import Any, NamedTuple, TextIO

import numpy as np

from navarena_agents.chat.agent import ModelSettings, read_settings
from navarena_agents.chat.journey import Journey, Part, UnreadableError, require_camera
from navarena_agents.chat.prompt import Prompt
from navarena_agents.chat.tools import EPISODE_OVER, NO_ARGUMENTS, Tool, Toolbox, call_in_words, tools_under
from navarena_gym import __version__
from navarena_gym.benchmark import Agent, AgentConfig, AgentNeeds, EnvironmentBrief, EpisodeBrief, GiveUp
from navarena_gym.benchmark.running.evaluation import Evaluation

_NEXT_EPISODE = Tool(
    "next_episode", "Begin the next episode, and get its rules and goal. This gives up one under way.", NO_ARGUMENTS
)
_INSTRUCTIONS = (
    "A navigation benchmark. Call next_episode, reach its goal with observe and step, and repeat until none is left."
)
_NONE_LEFT = "No episodes are left. The run is complete."


class _Call(NamedTuple):
    name: str
    arguments: dict[str, Any]
    result: futures.Future[tuple[list[Part], bool]]

    def answer(self, parts: list[Part], is_error: bool = False) -> None:
        with contextlib.suppress(futures.InvalidStateError):  # The client has stopped waiting.
            self.result.set_result((parts, is_error))


class _Line:
    """Between the server's thread and the runner. A process has one standard input, and so one of these.

    Attributes:
        calls: Those that the client has made, and None once it has left.
        held: The call that has been taken and is not yet answered.
        tools: What the client is offered.
    """

    def __init__(self) -> None:
        self.calls = queue.SimpleQueue[_Call | None]()
        self.held: _Call | None = None
        self.tools: list[Tool] = []

    def take(self) -> _Call:
        """Wait for a call, unless one is held. If the client leaves, the run stops as it does for Ctrl-C."""
        if not (call := self.held or self.calls.get()):
            raise KeyboardInterrupt
        self.held = call
        return call

    def answer(self, parts: list[Part], is_error: bool = False) -> None:
        self.take().answer(parts, is_error)
        self.held = None

    def close_episode(self, news: str) -> None:
        """Answer the call that ended an episode. If that was `next_episode`, the next one answers it."""
        if self.held and self.held.name != _NEXT_EPISODE.name:
            self.answer([f"{EPISODE_OVER} {news}"])


_LINE = _Line()


class McpClient(Agent):
    """Does what the client of `navarena mcp` says."""

    sensors = ("rgb",)

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        self._settings = settings = read_settings(ModelSettings, config)
        self._prompt = Prompt("tools", settings.prompt)
        self.needs = AgentNeeds(details={"model": settings.model, "mode": "mcp", "prompt_sha256": self._prompt.sha256})

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Describe the tools and the rules of `environment`."""
        require_camera(environment)
        self._rules = self._prompt.text(environment.protocol)
        _LINE.tools = [_NEXT_EPISODE, *tools_under(environment.protocol, self._settings.look_around)]
        return []

    def reset(self, episode: EpisodeBrief) -> None:
        """Wait until the client asks for `episode`."""
        while _LINE.take().name != _NEXT_EPISODE.name:
            _LINE.answer(["No episode is under way. Call next_episode."], is_error=True)
        self._journey = journey = Journey(episode)
        self._toolbox = Toolbox(journey, self._settings.look_around)
        episode.add_usage(calls=0, unreadable_answers=0)
        episode.on_end(lambda metrics: journey.note("tool", [EPISODE_OVER]))

    def act(self, observation: dict[str, np.ndarray]) -> list[str]:
        """Answer the held call from `observation`, and then the client's next calls, until one moves."""
        journey = self._journey
        journey.observation = observation
        opening = not journey.taken
        self._answer([self._rules, *journey.new_goal(), journey.status()] if opening else self._toolbox.step_result())
        while True:
            name, arguments, _ = _LINE.take()
            journey.note("assistant", [call_in_words(name, arguments)])
            if name == _NEXT_EPISODE.name:
                raise GiveUp("the client asked for the next episode")
            journey.episode.add_usage(calls=1)
            try:
                result, actions = self._toolbox.call(name, arguments)
            except UnreadableError as error:
                journey.episode.add_usage(unreadable_answers=1)
                self._answer([str(error)], is_error=True)
                continue
            if actions:
                return journey.take(actions)
            self._answer(result)

    def _answer(self, parts: list[Part], is_error: bool = False) -> None:
        self._journey.note("tool", parts)
        _LINE.answer(parts, is_error)


def serve(evaluation: Evaluation, output: TextIO) -> dict[str, Any] | None:
    """Let the client play `evaluation`, and wait until it leaves. Return the results, or None if it left early."""
    threading.Thread(target=asyncio.run, args=(_listen(output),), name="navarena-mcp", daemon=True).start()

    # A client may end this process as soon as it hears that an episode is over, so it hears that once all is written.
    def on_progress(done: int) -> None:
        if left := evaluation.episode_count - done:
            _LINE.close_episode(f"Episodes left: {left}. Call next_episode.")

    results = None
    with contextlib.suppress(KeyboardInterrupt):
        results = evaluation.run(on_progress)
        _LINE.close_episode(_NONE_LEFT)
        while True:
            _LINE.answer([_NONE_LEFT], is_error=_LINE.take().name != _NEXT_EPISODE.name)
    return results


async def _listen(output: TextIO) -> None:
    import anyio
    from mcp import types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

    def content(part: Part) -> types.ContentBlock:
        if isinstance(part, str):
            return types.TextContent(text=part)
        return types.ImageContent(data=base64.b64encode(part.data).decode(), mime_type=f"image/{part.kind}")

    async def list_tools(context: object, request: object) -> types.ListToolsResult:
        tools = [types.Tool(name=name, description=text, input_schema=schema) for name, text, schema in _LINE.tools]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: object, request: types.CallToolRequestParams) -> types.CallToolResult:
        _LINE.calls.put(call := _Call(request.name, request.arguments or {}, futures.Future()))
        parts, is_error = await asyncio.wrap_future(call.result)
        return types.CallToolResult(content=list(map(content, parts)), is_error=is_error)

    try:
        server = Server(
            "navarena",
            version=__version__,
            instructions=_INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server(stdout=anyio.wrap_file(output)) as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        _LINE.calls.put(None)
