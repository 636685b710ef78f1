"""The `Remote` agent: a policy that runs in another process, behind one of NavArena's protocols."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.agent import Agent, AgentConfig, AgentNeeds
from navarena_gym.benchmark.agents.briefs import EnvironmentBrief, EpisodeBrief, FullEpisodeBrief
from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice, check_count, check_number
from navarena_gym.envs.env import Observation
from navarena_gym.server.policies.actions import ActionReader
from navarena_gym.server.policies.links import LinkSettings, WebSocketLink, request_over_http
from navarena_gym.server.policies.messages import EXTENSION, extension_message, observation_message, task_message
from navarena_gym.server.policies.wire import IMAGE_FORMATS
from navarena_gym.server.posting import split_url

_DEFAULTS: dict[str, Any] = {
    "url": "ws://127.0.0.1:8000",
    "timeout": 30.0,
    "retries": 3,
    "retry_wait": 1.0,
    "image_format": "raw",
    "action_space": None,
    "y_axis": "left",
    "waypoints": "shared",
    "camera": None,
    "batch_size": 1,
}
# A velocity comes with its own duration, so it is carried out as the move that it amounts to.
_ACTION_SPACES = {"waypoint": "relative", "velocity": "relative", "discrete": "discrete"}


class RemoteAgent(Agent):
    """An agent that asks a policy's server for each action. `docs/remote-policies.md` lists its settings."""

    @classmethod
    def adapted(cls, config: AgentConfig) -> "RemoteAgent":
        """Return the agent that suits the address and the batch size of `config`."""
        if split_url(config.get("url", _DEFAULTS["url"]), "ws", "wss", "http", "https").scheme.startswith("http"):
            return _HttpAgent(config)
        return RemoteAgent(config) if config.get("batch_size", 1) == 1 else _BatchAgent(config)

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        for name in config.own_settings():
            check_choice("setting of Remote:", name, _DEFAULTS)
        self._settings = settings = _DEFAULTS | config.own_settings()
        check_number("timeout", settings["timeout"])
        check_number("retry_wait", settings["retry_wait"], above=-1e-9, below=3600)
        check_count("retries", settings["retries"], least=0, most=20)
        check_choice("image_format", settings["image_format"], IMAGE_FORMATS)
        if space := settings["action_space"]:
            check_choice("action_space", space, _ACTION_SPACES)
            self.needs = AgentNeeds(env_args={"actions": _ACTION_SPACES[space]})
        self.batch_size = settings["batch_size"]
        self._reader = ActionReader(settings["y_axis"], settings["waypoints"])
        self._link_settings = LinkSettings(**{name: settings[name] for name in LinkSettings.__annotations__})

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Keep `environment`, of which the server is told with each episode."""
        self._environment = environment
        return []

    def reset(self, episode: EpisodeBrief) -> None:
        """Connect if need be, and tell the server of `episode`."""
        self._episode = episode
        self._link.connect()
        self._link.send("episode_start", self._start_message(episode))
        episode.on_end(lambda metrics: self._send_if_connected("episode_end", _result(metrics)))

    def act(self, observation: Observation) -> list[Any]:
        """Send `observation`, and return the actions of the answer."""
        answer = self._link.request("observation", self._message(observation, self._episode), "action")
        return self._actions(answer, self._episode)

    def close(self) -> None:
        """Close the connection."""
        if "_link" in vars(self):
            self._link.close()

    @functools.cached_property
    def _link(self) -> WebSocketLink:
        return WebSocketLink(self._link_settings)

    def _start_message(self, episode: EpisodeBrief) -> dict[str, Any]:
        return {"task": self._task(episode) | {EXTENSION: extension_message(episode, self._environment)}}

    def _task(self, episode: EpisodeBrief) -> dict[str, Any]:
        task = task_message(episode, self._environment)
        return task | {"action_space": self._settings["action_space"] or task["action_space"]}

    def _message(self, observation: Observation, episode: EpisodeBrief) -> dict[str, Any]:
        message = observation_message(observation, episode, self._settings["camera"])
        if isinstance(episode, FullEpisodeBrief):
            along_reference = {"reference_path_action": int(episode.reference_path_action())}
            message["privileged"] = episode.observe_privileged() | along_reference
        return message

    def _actions(self, answer: Any, episode: EpisodeBrief) -> list[Any]:
        actions = self._reader.actions(answer, episode.protocol)
        for note in answer.get("notes") or ():
            episode.note(note)
        for warning in answer.get("warnings") or ():
            episode.warn(warning)
        return actions

    def _send_if_connected(self, kind: str, payload: dict[str, Any]) -> None:
        with contextlib.suppress(ConnectionError):  # The episode is over, and its score stands.
            self._link.send(kind, payload)


@dataclass
class _Slot:
    episode: EpisodeBrief
    connection: Any


class _BatchAgent(RemoteAgent):
    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        self._slots: dict[int, _Slot] = {}

    def reset_slot(self, slot: int, episode: EpisodeBrief) -> None:
        self._link.connect()
        self._slots[slot] = _Slot(episode, self._link.connection)
        self._link.send("batch_episode_start", {"episodes": {str(slot): self._start_message(episode)}})
        episode.on_end(
            lambda metrics: self._send_if_connected("batch_episode_end", {"episodes": {str(slot): _result(metrics)}})
        )

    def act_batch(self, observations: dict[str, np.ndarray], slots: Sequence[int]) -> list[Any]:
        if any(self._slots[slot].connection is not self._link.connection for slot in slots):
            raise ConnectionError(f"The connection to {self._link_settings.url} was lost during this episode")
        messages = {
            str(slot): self._message({key: rows[row] for key, rows in observations.items()}, self._slots[slot].episode)
            for row, slot in enumerate(slots)
        }
        answers = self._link.request("batch_observation", {"observations": messages}, "batch_action")["actions"]
        return [self._actions_or_error(answers, slot) for slot in slots]

    def _actions_or_error(self, answers: dict[str, Any], slot: int) -> Any:
        try:
            return self._actions(answers[str(slot)], self._slots[slot].episode)
        except Exception as error:  # An answer that cannot be read fails only its own episode.
            return error


class _HttpAgent(RemoteAgent):
    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        if self.batch_size != 1:
            raise SettingError("The HTTP form takes one observation at a time: use a ws:// address, or --workers")

    def reset(self, episode: EpisodeBrief) -> None:
        self._episode, self._step = episode, 0

    def act(self, observation: Observation) -> list[Any]:
        message = observation_message(observation, self._episode, self._settings["camera"] or "camera")
        message.pop("depth", None)
        request = {"goal": message.pop("goal", {}), "observation": message, "task": self._task(self._episode)}
        answer = request_over_http(self._link_settings, request | {"step": self._step})
        self._step += 1
        return self._actions(answer, self._episode)


def _result(metrics: dict[str, float]) -> dict[str, Any]:
    return {"success": bool(metrics.get("success")), "metrics": metrics}
