"""`--agent-class Chat`: a language model behind an OpenAI-compatible endpoint."""

import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import numpy as np

from navarena_agents.chat.conversations import MODES
from navarena_agents.chat.endpoint import KEY_VARIABLE, Endpoint
from navarena_agents.chat.journey import Journey, UnreadableError, require_camera
from navarena_agents.chat.prompt import Prompt
from navarena_gym.benchmark import Agent, AgentConfig, AgentNeeds, EnvironmentBrief, EpisodeBrief, GiveUp
from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import between, check_choice, check_settings, must_be, up_to

_MOST_UNREADABLE_IN_A_ROW = 3


@dataclass(frozen=True)
class ModelSettings:
    """The `--agent-arg`s that `Chat` shares with `navarena mcp`."""

    model: str | None = None
    """The model's name, which the results give."""
    prompt: Annotated[str, must_be("a file's path", lambda path: isinstance(path, str | os.PathLike))] | None = None
    """A file with another prompt."""
    look_around: bool = False
    """Whether the model has that tool."""

    def __post_init__(self) -> None:
        check_settings(self, type(self))


@dataclass(frozen=True)
class ChatSettings(ModelSettings):
    """The `--agent-arg`s of `Chat`."""

    base_url: str | None = None
    """The endpoint, up to and without `/chat/completions`."""
    mode: Literal["tools", "text", "waypoints"] = "tools"
    """How the model is asked."""
    max_turns: Annotated[int, up_to(100_000)] = 200
    """The most calls in an episode, for each of its goals."""
    max_pictures: Annotated[int, up_to(10_000, least=0)] | None = None
    """The most views in a request. With None the mode decides."""
    timeout: Annotated[float, between(0, 1e6)] = 300.0
    """The seconds that one try may take."""
    retries: Annotated[int, up_to(1000, least=0)] = 6
    """How often a rate limit, a time-out or a server's error is tried again."""
    temperature: Annotated[float, between(-1e-9, 100)] | None = None
    """Sent if it is given."""
    max_tokens: Annotated[int, up_to(10_000_000)] | None = None
    """Sent if it is given."""
    extra_body: Any = None
    """More fields for each request, as a mapping or as JSON."""

    @property
    def request(self) -> dict[str, Any]:
        """The fields that every request has."""
        extra: Any = self.extra_body or {}
        with contextlib.suppress(TypeError, ValueError):
            extra = json.loads(extra)
        if not isinstance(extra, Mapping) or extra.keys() & {"model", "messages", "tools", "stream"}:
            raise SettingError("extra_body must be a JSON object, without model, messages, tools or stream")
        sampling = {name: value for name in ("temperature", "max_tokens") if (value := getattr(self, name)) is not None}
        return {"model": str(self.model), **sampling, **extra}


Settings = TypeVar("Settings", bound=ModelSettings)


def read_settings(kind: type[Settings], config: AgentConfig) -> Settings:
    """Return the user's settings in `config`, and refuse any that `kind` does not have."""
    if "api_key" in config:
        raise SettingError(f"Put the key in ${KEY_VARIABLE}, where no shell history or config file keeps it")
    for name in config.own_settings():
        check_choice("--agent-arg", name, [field.name for field in dataclasses.fields(kind)])
    return kind(**config.own_settings())


class ChatAgent(Agent):
    """Asks a language model what to do, on any task. Its settings are those of `ChatSettings`.

    Raises:
        NavArenaError: A setting is missing or wrong, or the `chat` extra is not installed.
    """

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        self._settings = settings = read_settings(ChatSettings, config)
        # The client's own default is a paid service, to which a licensed scene's pictures must not go unasked.
        if not re.fullmatch(r"https?://(\S+@)?([\w.-]+|\[[\w:]+\])(:\d{1,5})?(/\S*)?", str(settings.base_url)):
            raise SettingError("Chat needs an endpoint, such as --agent-arg base_url=http://127.0.0.1:8000/v1")
        if settings.model in (None, ""):
            raise SettingError("Chat needs the name of a model of that endpoint: pass --agent-arg model=NAME")
        if settings.look_around and settings.mode != "tools":
            raise SettingError("look_around is a tool, and so goes with mode=tools")
        self._prompt, self.sensors = Prompt(settings.mode, settings.prompt), MODES[settings.mode].sensors
        details = {"model": str(settings.model), "mode": settings.mode, "prompt_sha256": self._prompt.sha256}
        self.needs = AgentNeeds(details=details)
        self._endpoint = Endpoint(str(settings.base_url), settings.request, settings.timeout, settings.retries)

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Check that the prompt, the actions and the sensors fit `environment`."""
        self._prompt.text(environment.protocol)
        if self.sensors:
            require_camera(environment)
        return []

    async def reset(self, episode: EpisodeBrief) -> None:  # type: ignore[override]
        """Begin a new conversation, about `episode`."""
        settings, prompt = self._settings, self._prompt.text(episode.protocol)
        self._journey, self._turns = Journey(episode), 0
        self._conversation = MODES[settings.mode](self._journey, prompt, settings.max_pictures, settings.look_around)
        episode.add_usage(calls=0, unreadable_answers=0)
        episode.on_end(self._end)

    async def act(self, observation: dict[str, np.ndarray]) -> list[str]:
        """Talk with the model about `observation` until it moves."""
        self._journey.observation, misses = observation, 0
        actions = self._conversation.go_on()
        while not actions:
            try:
                actions, misses = self._conversation.read(await self._ask()), 0
            except UnreadableError:
                # The first of each two has been put back to the model, and only a second miss counts.
                misses += 1
                self._journey.episode.add_usage(unreadable_answers=1 - misses % 2)
                if misses == 2 * _MOST_UNREADABLE_IN_A_ROW:
                    raise self._giving_up(f"{misses} answers in a row could not be read") from None
        return self._journey.take(actions)

    async def close(self) -> None:  # type: ignore[override]
        """Close the connection."""
        await self._endpoint.close()

    async def _ask(self) -> dict[str, Any]:
        if self._turns >= self._settings.max_turns * self._journey.goal_count:
            raise self._giving_up(f"the model used up max_turns={self._settings.max_turns}")
        self._turns += 1
        completion = await self._endpoint.complete(**self._conversation.request())
        self._journey.episode.add_usage(calls=1, **completion.usage)
        return completion.message

    def _giving_up(self, reason: str) -> GiveUp:
        self._journey.note("system", [f"The model is not asked again: {reason}."])
        return GiveUp(reason)

    async def _end(self, metrics: dict[str, float]) -> None:
        self._conversation.end()
