"""Environments that another process serves."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from navarena_gym.core import errors
from navarena_gym.core.protocols import DiscreteAction
from navarena_gym.core.settings import check_count
from navarena_gym.envs.actions import WAIT
from navarena_gym.envs.slots import as_autoreset_mode, options_by_slot, require_no_endings, reset_mask, seeds_by_slot
from navarena_gym.server import bodies
from navarena_gym.server.arrays import WireError, space_from
from navarena_gym.server.http.sessions import SessionGoneError, TooManySessionsError
from navarena_gym.server.posting import post

_ERRORS = {
    kind.__name__: kind
    for kind in (
        errors.SettingError,
        errors.DataNotFoundError,
        errors.UnknownEpisodeError,
        errors.InvalidActionError,
        errors.ResetNeededError,
        SessionGoneError,
        TooManySessionsError,
    )
}
_USUAL_URL = "http://127.0.0.1:9200"
_CALLS_A_REQUEST = 16  # The pictures of many more would outgrow the blocks that the C library reuses.
_SECONDS_TO_CLOSE = 2.0  # Sessions expire anyway, so a server that is gone must not hold up the program's end.


class ServerError(errors.NavArenaError, RuntimeError):
    """The server refused a request, or failed on it."""


class _OwnSessions:
    """A session for each of `count` slots. A copy of it, or a forked process, opens its own at its first reset."""

    def __init__(self, url: str, token: str | None, timeout: float, count: int) -> None:
        self._url, self._timeout, self._headers = url.rstrip("/"), timeout, {"Content-Type": bodies.MSGPACK}
        if token := token or os.environ.get("NAVARENA_TOKEN"):
            self._headers["Authorization"] = f"Bearer {token}"
        self._owner, self._opened = os.getpid(), dict[int, str]()
        self._open(range(count))

    def spaces(self) -> tuple[Any, Any]:
        described = outputs_of(self.call("gym_spaces", {0: {}})[0])
        return space_from(described["observation"]), space_from(described["action"])

    def call(self, verb: str, inputs: Mapping[int, Any]) -> dict[int, Any]:
        """Call `verb` for each slot that has `inputs`, and return the results for `outputs_of`."""
        results = self._call(verb, inputs)
        gone = [slot for slot, result in results.items() if result.get("error") == SessionGoneError.__name__]
        if gone and verb.endswith("reset"):
            self._open(gone)
            results |= self._call(verb, {slot: inputs[slot] for slot in gone})
        return results

    def close(self) -> None:
        names, self._opened = list(self._names.values()), {}
        if names:
            with contextlib.suppress(OSError, errors.NavArenaError):
                self._post("/sessions/close", {"sessions": names}, _SECONDS_TO_CLOSE)

    def __del__(self) -> None:
        with contextlib.suppress(Exception):  # The interpreter may be half gone.
            self.close()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": {}}

    @property
    def _names(self) -> dict[int, str]:
        if self._owner != os.getpid():
            self._owner, self._opened = os.getpid(), {}
        return self._opened

    def _open(self, slots: Sequence[int]) -> None:
        self._names.update(zip(slots, self._post("/sessions", {"count": len(slots)})["sessions"]))

    def _call(self, verb: str, inputs: Mapping[int, Any]) -> dict[int, Any]:
        names = self._names
        calls = [{"session": names.get(slot, ""), "verb": verb, "inputs": one} for slot, one in inputs.items()]
        waiting = [name for slot, name in names.items() if slot not in inputs]
        requests = [
            {"calls": calls[start : start + _CALLS_A_REQUEST], "keep": [] if start else waiting}
            for start in range(0, len(calls) or 1, _CALLS_A_REQUEST)
        ]
        with ThreadPoolExecutor(2) as threads:  # One reply is read while the server works on the next.
            replies = (threads.map if len(requests) > 1 else map)(
                lambda one: self._post("/sessions/call", one), requests
            )
            return dict(zip(inputs, [result for reply in replies for result in reply["results"]]))

    def _post(self, route: str, content: Any, timeout: float | None = None) -> Any:
        request = bodies.encode(content, bodies.MSGPACK)
        status, body = post(self._url + route, request, self._headers, timeout or self._timeout, reuse=True)
        if status == 200:
            return bodies.decode(body, bodies.MSGPACK)
        try:
            error = _error_of(bodies.decode(body, bodies.JSON))
        except (WireError, LookupError, AttributeError):
            error = ServerError(f"{self._url} answered {status}: {body[:200]!r}")
        raise error


def outputs_of(result: Mapping[str, Any]) -> dict[str, Any]:
    """Return the outputs of one call of a batch, or raise its error."""
    if "outputs" not in result:
        raise _error_of(result)
    return result["outputs"]


def _error_of(problem: Mapping[str, Any]) -> Exception:
    return _ERRORS.get(problem.get("error", ""), ServerError)(problem["detail"])


class RemoteEnv(gymnasium.Env[Any, Any]):
    """The environment of a `navarena serve`, with the same spaces, results and errors.

    It has a session of its own there until it is closed. If that expires, every call but a reset raises
    `ResetNeededError`, and a reset opens another.

    Args:
        url: The server's address.
        token: Its token, or None for `$NAVARENA_TOKEN`.
        timeout: The seconds to wait for each reply.
        render_mode: `rgb_array`, for `render` to give a picture.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self, url: str = _USUAL_URL, token: str | None = None, timeout: float = 600.0, render_mode: str | None = None
    ) -> None:
        self._session, self.render_mode = _OwnSessions(url, token, timeout, 1), render_mode
        self.observation_space, self.action_space = self._session.spaces()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Reset the served environment with `seed` and `options`, and return the observation and `info`."""
        super().reset(seed=seed)
        reply = self.call("gym_reset", seed=seed, options=options)
        return reply["observation"], reply["info"]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take `action` in the served environment, and return Gymnasium's five values."""
        reply = self.call("gym_step", action=action.name if isinstance(action, DiscreteAction) else action)
        return reply["observation"], reply["reward"], reply["terminated"], reply["truncated"], reply["info"]

    def render(self) -> Any:
        """Return what the agent sees, or None without a `render_mode`."""
        return self.call("observe_egocentric", with_raw_obs=False)["rgb"] if self.render_mode else None

    def call(self, verb: str, **inputs: Any) -> dict[str, Any]:
        """Call any function of the server's `/manifest`, and return its outputs.

        Args:
            verb: The function's name.
            **inputs: Its inputs and config.

        Raises:
            NavArenaError: The server's own error where it is a known one, and otherwise a `ServerError`.
        """
        return outputs_of(self._session.call(verb, {0: inputs})[0])

    def close(self) -> None:
        """Give the session back. The environment can still be reset."""
        self._session.close()


class RemoteVectorEnv(VectorEnv[Any, Any, np.ndarray]):
    """Sessions of one `navarena serve` as a vector environment. They are reset and stepped in batches.

    Like the local one, it takes a list in a reset option, and `WAIT`. An environment that waits has no row in `info`.

    Args:
        url: The server's address.
        num_envs: The number of sessions.
        token: The server's token, or None for `$NAVARENA_TOKEN`.
        timeout: The seconds to wait for each reply.
        autoreset_mode: `NextStep`, `SameStep` or `Disabled`, as in Gymnasium.
    """

    def __init__(
        self,
        url: str = _USUAL_URL,
        num_envs: int = 1,
        token: str | None = None,
        timeout: float = 600.0,
        autoreset_mode: AutoresetMode | str = "NextStep",
    ) -> None:
        check_count("num_envs", num_envs)
        self.num_envs, self.autoreset_mode = num_envs, as_autoreset_mode(autoreset_mode)
        self.metadata = {"autoreset_mode": self.autoreset_mode}
        self._sessions = _OwnSessions(url, token, timeout, num_envs)
        self.single_observation_space, self.single_action_space = self._sessions.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._observations: dict[int, Any] = {}
        self._ended = np.zeros(num_envs, bool)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode in each environment. `seed` and `options` are those of `NavVectorEnv.reset`."""
        options, seeds = dict(options or {}), seeds_by_slot(seed, self.num_envs)
        slots = np.flatnonzero(reset_mask(options, self.num_envs)).tolist()
        own = options_by_slot(options, slots, self.num_envs)
        replies = self._advance("gym_reset", {slot: {"seed": seeds[slot], "options": own[slot]} for slot in slots})
        return self._stacked(), self._infos({slot: reply["info"] for slot, reply in replies.items()})

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Take one of `actions` in each environment, and return what `NavVectorEnv.step` does."""
        acting = self._acting(actions)
        ended = [slot for slot in acting if self._ended[slot]]
        require_no_endings(ended, self.autoreset_mode)
        replies = self._advance(
            "gym_step", {slot: {"action": one} for slot, one in acting.items() if slot not in ended}
        )
        columns = np.zeros(self.num_envs), np.zeros(self.num_envs, bool), np.zeros(self.num_envs, bool)
        for slot, reply in replies.items():
            for column, name in zip(columns, ("reward", "terminated", "truncated")):
                column[slot] = reply[name]
        infos, finals = {slot: reply["info"] for slot, reply in replies.items()}, {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP:
            ended = [slot for slot in replies if self._ended[slot]]
            finals = {slot: {"final_obs": self._observations[slot], "final_info": infos[slot]} for slot in ended}
        for slot, reply in self._advance("gym_reset", {slot: {} for slot in ended}).items() if ended else ():
            infos[slot] = reply["info"] | finals.get(slot, {})
        return self._stacked(), *columns, self._infos(infos)

    def call(self, verb: str, **inputs: Any) -> tuple[dict[str, Any], ...]:
        """Return each environment's outputs for a `verb` of the server that only looks, given the same `inputs`."""
        return tuple(map(outputs_of, self._sessions.call(verb, dict.fromkeys(range(self.num_envs), inputs)).values()))

    def close_extras(self, **keywords: Any) -> None:
        """Give the sessions back. Gymnasium's `close` calls this with its `keywords`, which are not used."""
        self._sessions.close()

    def _acting(self, actions: Any) -> dict[int, Any]:
        """The action of each environment that does not wait. They are checked here, so that all move or none."""
        self._require_episodes()
        space, array = self.single_action_space, np.array(None)
        with contextlib.suppress(TypeError, ValueError):
            array = np.asarray(actions)
        if isinstance(space, gymnasium.spaces.Discrete):
            if array.dtype.kind in "iu" and array.size == self.num_envs:
                acting = {slot: action for slot, action in enumerate(array.ravel().tolist()) if action != WAIT}
                if all(0 <= action < space.n for action in acting.values()):
                    return acting
        elif array.dtype.kind in "iuf" and array.shape == self.action_space.shape and np.isfinite(array).all():
            return dict(enumerate(array))
        raise errors.InvalidActionError(
            f"Each of {self.num_envs} environments takes one of {space}, not {actions!r:.200}"
        )

    def _advance(self, verb: str, inputs: Mapping[int, Any]) -> dict[int, Any]:
        """An error is raised only once the environments that did move have been noted."""
        results = self._sessions.call(verb, inputs)
        for slot, result in results.items():
            if outputs := result.get("outputs"):
                self._observations[slot] = outputs["observation"]
                self._ended[slot] = outputs.get("terminated") or outputs.get("truncated") or False
        return {slot: outputs_of(result) for slot, result in results.items()}

    def _require_episodes(self) -> None:
        if len(self._observations) < self.num_envs:
            raise errors.ResetNeededError("Call reset() on every environment first")

    def _stacked(self) -> Any:
        self._require_episodes()
        rows = [self._observations[slot] for slot in range(self.num_envs)]
        return (
            {key: np.stack([row[key] for row in rows]) for key in rows[0]}
            if isinstance(rows[0], dict)
            else np.stack(rows)
        )

    def _infos(self, infos: Mapping[int, Any]) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for slot, info in infos.items():
            columns = self._add_info(columns, info, slot)
        return columns
