"""Connections to a policy's server. Any failure is a ConnectionError, which costs only the episodes under way."""

import contextlib
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from navarena_gym.core.errors import import_extra
from navarena_gym.server.arrays import MOST_MESSAGE_BYTES, WireError, decoding, picture_text
from navarena_gym.server.policies.wire import Message, pack, unpack
from navarena_gym.server.posting import post

Result = TypeVar("Result")


@dataclass(frozen=True)
class LinkSettings:
    """How to reach a policy's server. Each retry waits twice as long as the one before."""

    url: str
    timeout: float
    retries: int
    retry_wait: float
    image_format: str

    def with_retries(self, attempt: Callable[[], Result]) -> Result:
        """Return what `attempt` does, calling it again after each `ConnectionError` until the retries are used up."""
        for failures in range(self.retries):
            with contextlib.suppress(ConnectionError):
                return attempt()
            time.sleep(self.retry_wait * 2**failures)
        return attempt()


class WebSocketLink:
    """A connection to a policy's server.

    Only connecting is tried again. The server forgets an episode with its connection, so no message can be.
    """

    def __init__(self, settings: LinkSettings) -> None:
        self._client = import_extra("websockets.sync.client", "remote", "A remote policy")
        self._failures = (
            OSError,
            WireError,
            import_extra("websockets", "remote", "A remote policy").WebSocketException,
        )
        self._settings, self._exits, self._sent = settings, contextlib.ExitStack(), 0
        self.connection: Any = None

    def connect(self) -> None:
        """Open the connection, unless it is open."""
        if self.connection and self.connection.state.name != "OPEN":  # The server went away between episodes.
            self.close()
        self.connection = self.connection or self._settings.with_retries(self._open)

    def send(self, kind: str, payload: dict[str, Any]) -> None:
        """Send a message of type `kind` with `payload`, to which there is no reply."""
        self._exchange(kind, payload, None)

    def request(self, kind: str, payload: dict[str, Any], reply_kind: str) -> dict[str, Any]:
        """Send a message of type `kind` with `payload`, and return the payload of its reply of type `reply_kind`."""
        return self._exchange(kind, payload, reply_kind)

    def close(self) -> None:
        """Close the connection. `connect` opens another."""
        self.connection = None
        self._exits.close()

    def _open(self) -> Any:
        url, timeout = self._settings.url, self._settings.timeout
        # No pings: a model that blocks its server's loop could not answer them.
        options = {"compression": None, "ping_interval": None, "proxy": None, "max_size": MOST_MESSAGE_BYTES}
        try:
            self._sent = 0
            return self._exits.enter_context(
                self._client.connect(url, open_timeout=timeout, close_timeout=1, **options)
            )
        except self._failures as error:
            raise ConnectionError(f"No policy server answers at {url}: {error!r}") from error

    def _exchange(self, kind: str, payload: dict[str, Any], reply_kind: str | None) -> dict[str, Any]:
        url, timeout = self._settings.url, self._settings.timeout
        if not self.connection:
            raise ConnectionError(f"The connection to {url} was lost during this episode")
        self._sent += 1
        try:
            self.connection.send(pack(Message(kind, payload, self._sent), self._settings.image_format))
            if not reply_kind:
                return {}
            reply = unpack(self.connection.recv(timeout))
            if (reply.type, reply.seq) == (reply_kind, self._sent):
                return reply.payload
            problem = f"answered {kind} {self._sent} with {reply.type} {reply.seq}"
            if reply.type == "error":
                problem = f"reports an error: {reply.payload.get('error')}"
        except TimeoutError:
            problem = f"did not answer in {timeout:g} s"
        except self._failures as error:
            problem = f"was lost: {error}"
        except BaseException:  # After the run's time limit, the reply that comes late would answer the next request.
            self.close()
            raise
        self.close()  # Other replies may be on their way, and a new connection is the one sure way past them.
        raise ConnectionError(f"The policy server at {url} {problem}")


def request_over_http(settings: LinkSettings, request: dict[str, Any]) -> dict[str, Any]:
    """Post `request` to the server of `settings`, and return its answer. This form has no episodes, so it can retry."""

    def as_json(value: np.ndarray) -> Any:
        if value.dtype == np.uint8 and value.ndim == 3:
            return picture_text(value, "jpeg" if settings.image_format == "jpeg" else "png")
        return value.tolist()

    def attempt() -> tuple[int, bytes]:
        status, reply = post(settings.url, body, {"Content-Type": "application/json"}, settings.timeout)
        if status >= 500:
            raise ConnectionError(f"{settings.url} answered {status}: {reply[:200]!r}")
        return status, reply

    body = json.dumps(request, default=as_json).encode()
    status, reply = settings.with_retries(attempt)
    with contextlib.suppress(WireError), decoding():
        if status == 200 and isinstance(content := json.loads(reply), dict):
            return dict(content["action"]) if isinstance(content.get("action"), Mapping) else content
    raise ConnectionError(f"{settings.url} answered {status}, with no action: {reply[:200]!r}")
