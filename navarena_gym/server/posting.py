"""POST requests to one address. No proxy is used and no redirect is followed."""

import atexit
import contextlib
import http.client
import os
import selectors
import time
import urllib.parse
from collections import defaultdict

from navarena_gym.core.errors import SettingError
from navarena_gym.server.arrays import MOST_MESSAGE_BYTES

# A busy client would run out of ports without reuse. Servers close an idle connection after 5 s or so, and a step that
# met that moment could not safely be sent again.
_SECONDS_OF_REUSE = 1.0
_IDLE: dict[tuple[int, str, str], list[tuple[float, http.client.HTTPConnection]]] = defaultdict(list)


@atexit.register
def _close_idle() -> None:
    for idle in _IDLE.values():
        while idle:
            idle.pop()[1].close()


def split_url(url: str, *schemes: str) -> urllib.parse.SplitResult:
    """Return the parts of `url`, or raise `SettingError` unless it has a host and one of the `schemes`."""
    with contextlib.suppress(ValueError):
        parts = urllib.parse.urlsplit(str(url))
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    raise SettingError(f"{url!r} is not of the form {' or '.join(f'{scheme}://HOST:PORT' for scheme in schemes)}")


def post(url: str, body: bytes, headers: dict[str, str], timeout: float, reuse: bool = False) -> tuple[int, bytes]:
    """Send a POST request, and return the reply's status and body.

    Args:
        url: Where to send it.
        body: Its body.
        headers: Its headers.
        timeout: The seconds to wait.
        reuse: Whether to keep the connection for a request that follows soon.

    Raises:
        ConnectionError: If no whole reply comes.
    """
    parts = split_url(url, "http", "https")
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    idle = _IDLE[os.getpid(), parts.scheme, parts.netloc] if reuse else []
    connection = _still_open(idle, timeout) or kind(str(parts.hostname), parts.port, timeout=timeout)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(connection.close)
        try:
            connection.request("POST", parts._replace(scheme="", netloc="", fragment="").geturl(), body, headers)
            reply = connection.getresponse()
            content = reply.read(MOST_MESSAGE_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise ConnectionError(f"{url} gave no answer: {error!r}") from error
        if reuse and reply.isclosed() and connection.sock:
            cleanup.pop_all()
            idle.append((time.monotonic(), connection))
    return reply.status, content


def _still_open(
    idle: list[tuple[float, http.client.HTTPConnection]], timeout: float
) -> http.client.HTTPConnection | None:
    """Take a connection out of `idle`, which threads share. One that has something to read has been hung up on."""
    with contextlib.suppress(IndexError):
        while True:
            since, connection = idle.pop()
            with selectors.DefaultSelector() as selector:
                selector.register(connection.sock, selectors.EVENT_READ)
                if time.monotonic() - since < _SECONDS_OF_REUSE and not selector.select(0):
                    connection.sock.settimeout(timeout)
                    return connection
            connection.close()
    return None
