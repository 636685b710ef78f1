"""Keeps API keys and passwords out of result files, which people publish."""

import re
import urllib.parse
from collections.abc import Collection, Iterator, Mapping
from typing import Any

MASK = "***"

_PASSWORD_NAME = re.compile(r"(password|passwd|passphrase|secret|(^|_)(pass|pwd))s?(_\d+)?$")
_KEY_NAME = re.compile(r"(api_?keys?|(^|_)(key|token|credentials?|auth|authorization|bearer|cookie|sig))(_\d+)?$")
# Models have settings that end in the same words, and `--resume` must see those change.
_HARMLESS_NAME = re.compile(
    r"(^|_)((eos|bos|pad|unk|sep|cls|mask|stop|start|end|image|video|action)_token"
    r"|(obs|observation|rgb|depth|image|goal|instruction|action|state|input|output|sort|cache|metric|model)_key)$"
)
# These say who is asking, and nothing of what is run. Any other secret's name may well be that of a real setting.
_CREDENTIAL_NAME = re.compile(
    r"(api_?keys?|password|passwd|passphrase|(^|_)(secret|pwd|credential|auth|authorization|bearer|cookie|sig)"
    r"|(^|_)(access|api|auth|bearer|hf|hub|openai|private|refresh|secret|session)_(key|token))s?(_\d+)?$"
)
_KEY_VALUE = re.compile(r"(Bearer|Basic) \S{8,}|(sk-|hf_|AIza)[\w-]{20,}")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://\S+", re.IGNORECASE)
_SHORTEST_IN_TEXT = 6  # A shorter secret would also match ordinary words of a traceback.


def find_secrets(settings: Any, name: str = "") -> set[str]:
    """Return the text of every secret in `settings`, plain values at any depth under the setting `name`."""
    if isinstance(settings, Mapping) and not _is_secret(name, settings):
        return {secret for key, value in settings.items() for secret in find_secrets(value, str(key))}
    if isinstance(settings, Mapping | list | tuple):
        values = settings.values() if isinstance(settings, Mapping) else settings
        return {secret for value in values for secret in find_secrets(value, name)}
    if _is_secret(name, settings):
        return {str(settings), str(settings).removeprefix("Bearer ")}
    return {secret for url in _URL.findall(str(settings)) for secret in _secrets_of_url(url)}


def mask_secrets(content: Any, secrets: Collection[str] | None = None, by_name: bool = True) -> Any:
    """Return a copy of `content` with `MASK` in place of each secret.

    Args:
        content: Plain values, nested to any depth.
        secrets: Texts to hide wherever they occur. By default, those that `find_secrets` finds in `content`.
        by_name: Whether also to hide the values of keys such as `api_key`, and the credentials in a URL.
    """
    hidden = [
        text for text in (find_secrets(content) if secrets is None else secrets) if len(text) >= _SHORTEST_IN_TEXT
    ]
    hidden.sort(key=len, reverse=True)

    def masked(value: Any, name: str) -> Any:
        if by_name and _is_secret(name, value):
            return MASK
        if isinstance(value, Mapping):
            return {key: masked(inner, str(key)) for key, inner in value.items()}
        if isinstance(value, list | tuple):
            return [masked(inner, name) for inner in value]
        if not isinstance(value, str):
            return value
        if by_name:
            value = _URL.sub(lambda url: _masked_url(url[0]), value)
        for secret in hidden:
            value = value.replace(secret, MASK)
        return value

    return masked(content, "") if hidden or by_name else content


def without_credentials(content: Any, name: str = "") -> Any:
    """Return `content` with `MASK` for what is surely a key or a password. Those may change within a run."""
    if isinstance(content, list | tuple):
        return [without_credentials(inner, name) for inner in content]
    if _is_secret(name, content) and (_CREDENTIAL_NAME.search(_words(name)) or _KEY_VALUE.fullmatch(str(content))):
        return MASK
    if isinstance(content, Mapping):
        return {key: without_credentials(inner, str(key)) for key, inner in content.items()}
    return _URL.sub(lambda url: _masked_url(url[0]), content) if isinstance(content, str) else content


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _is_secret(name: str, value: Any) -> bool:
    if value is None or isinstance(value, bool | list | tuple) or value == "":
        return False
    words = _words(name)
    if _PASSWORD_NAME.search(words) or (isinstance(value, str) and _KEY_VALUE.fullmatch(value)):
        return True
    is_small_number = isinstance(value, float) or (isinstance(value, int) and value < 10**6)  # As in `max_token=512`.
    return bool(_KEY_NAME.search(words)) and not _HARMLESS_NAME.search(words) and not is_small_number


def _credentials(url: str) -> Iterator[re.Match[str]]:
    """Yield the user and password of a URL, and its secret parameters, each as a match's group `secret`."""
    yield from re.finditer(r"^[^/]*://(?P<secret>[^/?#]+)@", url)
    parameters = re.finditer(r"[?&#](?P<name>[^=&#?]+)=(?P<secret>[^&#]+)", url)
    yield from (match for match in parameters if _is_secret(match["name"], match["secret"]))


def _secrets_of_url(url: str) -> Iterator[str]:
    for match in _credentials(url):
        password = match["secret"].rpartition(":")[2]
        yield from (match["secret"], password, urllib.parse.unquote(password))


def _masked_url(url: str) -> str:
    for match in reversed(list(_credentials(url))):
        url = url[: match.start("secret")] + MASK + url[match.end("secret") :]
    return url
