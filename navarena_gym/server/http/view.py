"""What the page shows of an episode, all from one moment, and what a key does there."""

import base64
import contextlib
from collections.abc import Callable
from typing import Any

from navarena_gym.benchmark.results.notes import shown_note, with_pictures_named
from navarena_gym.benchmark.results.pictures import Picture
from navarena_gym.core.errors import InvalidActionError, NavArenaError, SettingError
from navarena_gym.core.protocols import SUBTASK_STOP, Action
from navarena_gym.server.arrays import picture_text
from navarena_gym.server.http.autopilot import described_error
from navarena_gym.server.http.navigation import NavigationSession

_NO_TILT = "The camera cannot look up or down in this task."
_UNAVAILABLE: dict[int, str] = {
    Action.LOOK_UP: _NO_TILT,
    Action.LOOK_DOWN: _NO_TILT,
    SUBTASK_STOP: "This task has only one goal.",
}


def view_of(session: NavigationSession, n_views: Any, show_goal: Any) -> dict[str, Any]:
    """Return the goals, the metrics and the pictures of the session's episode. A scene with no mesh has only its map.

    Args:
        session: The session.
        n_views: The views of the panorama, or 0 for none.
        show_goal: Whether the map marks the goal.
    """
    errors = []

    def from_the_task(method: Callable[[], Any], otherwise: Any) -> Any:
        try:
            return method()
        except (Exception, SystemExit) as error:  # The rest of the page is still true, and helps to find the cause.
            errors.append(described_error(error))
            return otherwise

    goals = from_the_task(session.env.describe_goals, [])
    goal = goals[-1].picture if goals else None
    view = {
        "goals": [{"text": one.text, "success": None if one.success is None else bool(one.success)} for one in goals],
        "metrics": from_the_task(session.env.evaluate, {}),
        "task_errors": errors,
        "map": picture_text(session.observe_top_down_map(show_goal=show_goal)["map"]),
        "goal": None if goal is None else picture_text(goal),
    }
    try:
        seen = session.observe_egocentric(normalize_depth=False, with_raw_obs=False)
    except NavArenaError as error:
        return view | {"no_pictures": str(error)}
    panorama = session.observe_panorama(n_views=n_views)["views"] if n_views else []
    return view | {
        "rgb": picture_text(seen["rgb"]),
        "depth": seen["depth"],
        "depth_range": seen["depth_range"],
        "panorama": [{name: one[name] for name in ("direction", "heading_deg", "rgb_base64")} for one in panorama],
    }


def notes_from(session: NavigationSession, first: int) -> dict[str, Any]:
    """Return the notes that the agent has made in this episode, from the one numbered `first`."""
    run = session.autopilot.run
    entries = run.hooks.notes[first:] if run else []
    notes = [{"step": one["step"], **shown_note(with_pictures_named(one, _address))._asdict()} for one in entries]
    return {"attempt": session.attempt, "notes": notes}


def _address(picture: Picture) -> str:
    return f"data:image/{picture.kind};base64,{base64.b64encode(picture.data).decode()}"


def drive(session: NavigationSession, action: Any, attempt: Any) -> str | None:
    """Take a discrete action for the person at the page. Return why not, in words for them, if it is not taken.

    Args:
        session: The session.
        action: The action's number.
        attempt: The `attempt` of the state that their page shows.
    """
    if type(action) is not int:
        raise SettingError(f"action must be a whole number, not {action!r:.40}")
    if attempt != session.attempt:
        return "The episode had changed, so that key did nothing. This is the new one."
    if session.autopilot.state != "idle":
        return "An agent is at the controls. Press Stop to drive."
    if not session.live:
        return "This episode has ended. Press Reset, or choose another."
    with contextlib.suppress(InvalidActionError):
        session.step_discrete(action)
        return None
    return _UNAVAILABLE.get(action, "That key does nothing in this task.")
