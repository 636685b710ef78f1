"""Serves any agent over NavArena's WebSocket protocol, to `--agent-class Remote`."""

import contextlib
import functools
import traceback
from collections.abc import Callable
from typing import Any

from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.core.errors import import_extra
from navarena_gym.server.arrays import MOST_MESSAGE_BYTES, WireError
from navarena_gym.server.policies.served_episode import ServedEpisode
from navarena_gym.server.policies.wire import Message, pack, unpack

_SINGLE = ""  # The slot of an episode that is in no batch.


def serve_agent(
    agent_class: str | type | None = None, host: str = "127.0.0.1", port: int = 8000, **settings: Any
) -> Any:
    """Serve an agent over NavArena's WebSocket protocol.

    The protocol has no credentials, so serve only on a network that you trust. Browsers are refused.

    Args:
        agent_class: A class, a registered name, `module:Class` or `file.py:Class`. With None, `ckpt_path` decides.
        host: The address to listen on.
        port: The port, or 0 for a free one.
        **settings: `agent_args`, `ckpt_path`, `trust_checkpoint`, `track` and `imports`, as for `evaluate`.

    Returns:
        A server that is listening. Call its `serve_forever`.
    """
    server = import_extra("websockets.sync.server", "remote", "Serving an agent")
    load = functools.partial(LoadedAgent, AgentSettings(None, agent_class, **settings))
    handler = functools.partial(_handle_connection, _AgentPool(load))
    return server.serve(
        handler, host, port, origins=[None], compression=None, ping_interval=None, max_size=MOST_MESSAGE_BYTES
    )


class _AgentPool:
    """Each episode under way has a copy of the agent to itself. Copies are kept for later ones."""

    def __init__(self, load: Callable[[], LoadedAgent]) -> None:
        self._load, self.idle = load, [load()]

    def take(self) -> LoadedAgent:
        try:
            return self.idle.pop()
        except IndexError:
            return self._load()


class _Connection:
    def __init__(self, agents: _AgentPool) -> None:
        self._agents = agents
        self._episodes: dict[str, ServedEpisode] = {}

    def reply(self, kind: str, payload: dict[str, Any]) -> tuple[str, dict[str, Any]] | None:
        batched = kind.startswith("batch_")
        kind = kind.removeprefix("batch_")
        parts = payload["observations" if kind == "observation" else "episodes"] if batched else {_SINGLE: payload}
        if kind == "observation":
            if not parts.keys() <= self._episodes.keys():
                return "error", {"error": "An observation came outside an episode", "fatal": False}
            actions = {slot: self._episodes[slot].answer(observation) for slot, observation in parts.items()}
            return ("batch_action", {"actions": actions}) if batched else ("action", actions[_SINGLE])
        for slot, part in parts.items():
            if kind == "episode_start":
                self.end(slot, {})
                self._episodes[slot] = ServedEpisode(self._agents.take(), part["task"])
            elif kind == "episode_end":
                self.end(slot, part)
        return None

    def end(self, slot: str, result: dict[str, Any]) -> None:
        if episode := self._episodes.pop(slot, None):
            episode.end(result)
            self._agents.idle.append(episode.loaded)

    def close(self) -> None:
        for slot in list(self._episodes):
            self.end(slot, {})


def _handle_connection(agents: _AgentPool, connection: Any) -> None:
    closed = import_extra("websockets", "remote", "Serving an agent").ConnectionClosed
    with contextlib.closing(_Connection(agents)) as state, contextlib.suppress(WireError, closed):
        for message in map(unpack, connection):
            try:
                reply = state.reply(message.type, message.payload)
            except Exception:
                reply = "error", {"error": traceback.format_exc(), "fatal": True}
            if reply:
                connection.send(pack(Message(*reply, message.seq)))
