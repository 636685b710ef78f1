"""POST requests to one address. No proxy is used and no redirect is followed."""

import contextlib
import http.client
import urllib.parse

from navarena_gym.core.errors import SettingError
from navarena_gym.server.arrays import MOST_MESSAGE_BYTES


def split_url(url: str, *schemes: str) -> urllib.parse.SplitResult:
    """Return the parts of `url`, or raise `SettingError` unless it has a host and one of the `schemes`."""
    with contextlib.suppress(ValueError):
        parts = urllib.parse.urlsplit(str(url))
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    raise SettingError(f"{url!r} is not of the form {' or '.join(f'{scheme}://HOST:PORT' for scheme in schemes)}")


def post(url: str, body: bytes, headers: dict[str, str], timeout: float) -> tuple[int, bytes]:
    """Send a POST request, and return the reply's status and body.

    Args:
        url: Where to send it.
        body: Its body.
        headers: Its headers.
        timeout: The seconds to wait.

    Raises:
        ConnectionError: If no whole reply comes.
    """
    parts = split_url(url, "http", "https")
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    with contextlib.closing(kind(str(parts.hostname), parts.port, timeout=timeout)) as connection:
        try:
            connection.request("POST", parts._replace(scheme="", netloc="", fragment="").geturl(), body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read(MOST_MESSAGE_BYTES)
        except (OSError, http.client.HTTPException) as error:
            raise ConnectionError(f"{url} gave no answer: {error!r}") from error
