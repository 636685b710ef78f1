"""Which requests the server refuses before looking at them."""

import hmac
import ipaddress
import urllib.parse
from collections.abc import Mapping

from navarena_gym.core.errors import SettingError

MOST_BODY_BYTES = 1 << 20
_SHORTEST_TOKEN = 16


def is_loopback(host: str | None) -> bool:
    """Return whether `host`, a name or an address, can be reached only from this machine."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def check_exposure(host: str, token: str | None) -> None:
    """Raise `SettingError` if others could reach `host` and there is no `token`, or if the token is weak."""
    if not token and not is_loopback(host):
        raise SettingError(f"Anyone who can reach {host!r} could drive the server: set NAVARENA_TOKEN or pass --token")
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii() and token.isprintable()):
        raise SettingError(f"A token needs at least {_SHORTEST_TOKEN} characters, all of them printable ASCII")


def refusal(headers: Mapping[str, str], token: str | None, is_page: bool) -> tuple[int, str] | None:
    """Return the status and the reason with which to refuse a request, or None to let it in.

    Args:
        headers: The request's headers.
        token: The server's token, if it has one.
        is_page: Whether it is for the page's own files. They hold no data, and a browser sends no token for them.
    """
    host = headers.get("host", "")
    # Another site can point a name of its own at this machine. With a token that gains it nothing.
    if not token and not is_loopback(_hostname(host)):
        return 403, "Without a token, the server answers only to localhost or a loopback address"
    if is_page:
        return None
    foreign = headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}")
    if foreign or headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        return 403, "Requests from other sites are refused"
    if token and not hmac.compare_digest(headers.get("authorization", "").encode(), f"Bearer {token}".encode()):
        return 401, "This server needs its token, as the header Authorization: Bearer TOKEN"
    return None


def _hostname(host: str) -> str | None:
    try:
        return urllib.parse.urlsplit(f"//{host}").hostname
    except ValueError:
        return None
