"""The clients' own sessions, which a server holds beside the one of its panel."""

import contextlib
import secrets
import time
from collections.abc import Callable, Mapping
from typing import Any

from navarena_gym.core.errors import NavArenaError, ResetNeededError, SettingError
from navarena_gym.core.settings import check_count
from navarena_gym.server.http.session import Session


class TooManySessionsError(NavArenaError, RuntimeError):
    """The server holds as many sessions as it may."""


class SessionGoneError(ResetNeededError):
    """A session has expired or been closed, or its server was restarted."""


class Sessions:
    """Sessions by names that cannot be guessed, so that no client comes upon another's episode.

    Args:
        new_session: Makes one from a seed.
        limit: How many there may be.
        timeout: The seconds after its last use at which one expires.
        clock: Tells the time in seconds.
    """

    def __init__(
        self,
        new_session: Callable[[int], Session],
        limit: int,
        timeout: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._new_session, self.limit, self._timeout, self._clock = new_session, limit, timeout, clock
        self._sessions: dict[str, Session] = {}
        self._used_at: dict[str, float] = {}

    def open(self, count: Any) -> list[str]:
        """Open `count` sessions, or none if there is no room for all, and return their names."""
        check_count("count", count)
        self.expire()
        if len(self._sessions) + count > self.limit:
            raise TooManySessionsError(
                f"The server holds {len(self._sessions):,} of its {self.limit:,} sessions, and has no room for "
                f"{count:,} more: close some, or start it with a higher --max-sessions"
            )
        opened = {secrets.token_hex(16): self._new_session(secrets.randbits(31)) for _ in range(count)}
        self._sessions |= opened
        self.keep(list(opened))
        return list(opened)

    def __getitem__(self, name: Any) -> Session:
        if not isinstance(name, str):
            raise SettingError(f"A call needs the name of its session, not {name!r:.80}")
        if name not in self._sessions:
            raise SessionGoneError(
                f"There is no such session: it was closed or went unused for {self._timeout:g} s, or the server was "
                "restarted. Open another, as RemoteEnv does at its next reset"
            )
        self._used_at[name] = self._clock()
        return self._sessions[name]

    def keep(self, names: Any) -> None:
        """Count those of `names` that are open as used now."""
        self._used_at |= dict.fromkeys(self._open_among(names), self._clock())

    def close(self, names: Any) -> None:
        """Close those of `names` that are open."""
        for name in self._open_among(names):
            del self._used_at[name]
            with contextlib.suppress(Exception):  # One plugin's fault must not keep the others open.
                self._sessions.pop(name).env.close()

    def expire(self) -> None:
        """Close those that have gone unused for too long."""
        oldest = self._clock() - self._timeout
        self.close([name for name, used_at in self._used_at.items() if used_at < oldest])

    def checked_calls(self, calls: Any) -> list[dict[str, Any]]:
        """Return the `calls` of a request. Their number is bounded, and so is the memory for their pictures."""
        if not (isinstance(calls, list) and all(isinstance(call, Mapping) for call in calls)):
            raise SettingError("calls must be a list of maps, each with a session, a verb and its inputs")
        check_count("the number of calls", len(calls), least=0, most=self.limit)
        return calls

    def _open_among(self, names: Any) -> set[str]:
        if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            raise SettingError(f"Sessions are given as a list of their names, not {names!r:.80}")
        return self._sessions.keys() & names
