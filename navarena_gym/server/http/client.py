"""An environment that another process serves."""

import os
from typing import Any

import gymnasium

from navarena_gym.core import errors
from navarena_gym.core.protocols import DiscreteAction
from navarena_gym.server import bodies
from navarena_gym.server.arrays import WireError, space_from
from navarena_gym.server.posting import post

_ERRORS = {
    kind.__name__: kind
    for kind in (
        errors.SettingError,
        errors.DataNotFoundError,
        errors.UnknownEpisodeError,
        errors.InvalidActionError,
        errors.ResetNeededError,
    )
}


class ServerError(errors.NavArenaError, RuntimeError):
    """The server refused a request, or failed on it."""


class RemoteEnv(gymnasium.Env[Any, Any]):
    """The environment of a `navarena serve`, with the same spaces, results and errors.

    A server has one episode. If another client resets or steps it after this one has, every call but a reset raises
    `ResetNeededError`.

    Args:
        url: The server's address.
        token: Its token, or None for `$NAVARENA_TOKEN`.
        timeout: The seconds to wait for each reply.
        render_mode: `rgb_array`, for `render` to give a picture.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        url: str = "http://127.0.0.1:9200",
        token: str | None = None,
        timeout: float = 600.0,
        render_mode: str | None = None,
    ) -> None:
        self._url, self._timeout, self.render_mode = url.rstrip("/"), timeout, render_mode
        self._revision: str | None = None  # Of the server's episode, as this client left it.
        self._headers = {"Content-Type": bodies.MSGPACK}
        if token := token or os.environ.get("NAVARENA_TOKEN"):
            self._headers["Authorization"] = f"Bearer {token}"
        described = self.call("gym_spaces")
        self.observation_space, self.action_space = (space_from(described[name]) for name in ("observation", "action"))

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
        is_reset = verb.endswith("reset")
        request = bodies.encode({"inputs": inputs, "revision": None if is_reset else self._revision}, bodies.MSGPACK)
        status, body = post(f"{self._url}/call/{verb}", request, self._headers, self._timeout)
        if status == 200:
            reply = bodies.decode(body, bodies.MSGPACK)
            if is_reset or "step" in verb:  # A client that only watches may follow any episode.
                self._revision = reply.get("revision")
            return reply["outputs"]
        try:
            problem = bodies.decode(body, bodies.JSON)
            error = _ERRORS.get(problem.get("error"), ServerError)(problem["detail"])
        except (WireError, LookupError, AttributeError):
            error = ServerError(f"{self._url} answered {status}: {body[:200]!r}")
        raise error
