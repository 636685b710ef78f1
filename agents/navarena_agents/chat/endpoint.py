"""An OpenAI-compatible endpoint: which of its failures are retried, fail an episode, or stop the run."""

import contextlib
import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from navarena_gym.benchmark.results.secrets import find_secrets, mask_secrets
from navarena_gym.core.errors import SettingError, import_extra

KEY_VARIABLE = "OPENAI_API_KEY"

_REFUSED_KEY = f"refused the key in ${KEY_VARIABLE}"
_FATAL = {401: _REFUSED_KEY, 403: _REFUSED_KEY, 402: "wants payment", 404: "has no such model, or no such path"}
_RETRIED = (408, 409, 429)
_LONGEST_ERROR = 600
_SECONDS_TO_CONNECT = 20


class EndpointError(RuntimeError):
    """One call has failed for good. Other episodes may fare better."""


class Completion(NamedTuple):
    """A model's `message`, as the endpoint gave it, and the tokens that it used."""

    message: dict[str, Any]
    usage: dict[str, int]


class Endpoint:
    """Asks the server at `base_url`, with `request` in every body. No text that leaves this class holds the key."""

    def __init__(self, base_url: str, request: Mapping[str, Any], timeout: float, retries: int) -> None:
        self._openai = import_extra("openai", "chat", "The agent Chat")
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise SettingError(f"${KEY_VARIABLE} has a character that no key has")
        self._url, self._request, self._secrets = base_url, request, {key, *find_secrets(base_url)}
        limit = self._openai.Timeout(timeout, connect=_SECONDS_TO_CONNECT)
        # A client for each episode under way: one pool of many connections scans them all at every call.
        self._client = self._openai.AsyncOpenAI(
            base_url=base_url, api_key=key or "none", timeout=limit, max_retries=retries
        )
        self._has_answered = False

    async def complete(self, **request: Any) -> Completion:
        """Return the model's answer. A `SettingError` means that no other episode would get one either."""
        try:
            for _ in range(2):  # A gateway may report a passing fault with status 200.
                text = await self._post({**self._request, **request})
                if completion := self._completion_in(text):
                    self._has_answered = True
                    return completion
            problem, is_fatal = f"gave no chat completion: {text}", not self._has_answered
        except self._openai.APIConnectionError as error:
            is_fatal = _never_connected(error)
            problem = f"{'cannot be reached' if is_fatal else 'gave no answer on any try'}: {error.__cause__!r}"
        except self._openai.APIStatusError as error:
            status = error.status_code
            problem = f"{_FATAL.get(status, 'refused the request')} (status {status}): {error.response.text}"
            # Later, a bad request is more likely one conversation that has outgrown the model's context.
            is_bad_setting = not (self._has_answered or _may_pass(status))
            is_fatal = status in _FATAL or is_bad_setting or error.code == "insufficient_quota"
        message = f"The endpoint {self._url}, asked for the model {self._request['model']!r}, {problem}"
        raise (SettingError if is_fatal else EndpointError)(mask_secrets(message, self._secrets)[:_LONGEST_ERROR])

    async def close(self) -> None:
        """Close its connection."""
        await self._client.close()

    async def _post(self, body: dict[str, Any]) -> str:
        # `chat.completions.create` would walk the whole conversation against its types, which costs more than the call.
        if not self._has_answered:  # A wrong address is not worth the waits between retries.
            try:
                return await self._client.post("/chat/completions", cast_to=str, body=body, options={"max_retries": 0})
            except self._openai.APIConnectionError as error:
                if _never_connected(error) or not self._client.max_retries:
                    raise
            except self._openai.APIStatusError as error:
                if not (_may_pass(error.status_code) and self._client.max_retries):
                    raise
        return await self._client.post("/chat/completions", cast_to=str, body=body)

    def _completion_in(self, text: str) -> Completion | None:
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
            content = json.loads(text)
            # Half a surrogate pair, where a model's text was cut short, could not be sent back.
            clean = json.dumps(content["choices"][0]["message"], ensure_ascii=False).encode(errors="replace")
            usage = content.get("usage") or {}
            tokens = {
                name: usage[name] for name in ("prompt_tokens", "completion_tokens") if type(usage.get(name)) is int
            }
            return Completion({**mask_secrets(json.loads(clean), self._secrets, by_name=False)}, tokens)
        return None


def _may_pass(status: int) -> bool:
    return status in _RETRIED or status >= 500


def _never_connected(error: Exception) -> bool:
    """By name, since which HTTP library the client uses depends on its version."""
    return type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout")
