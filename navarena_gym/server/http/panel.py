"""The episode panel: task, dataset, split and episode, each choice resetting those after it.

In the routes the task is called `dataset`, as clients of this interface expect, and its dataset is the `release`.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from typing import Any

import gymnasium

from navarena_gym.benchmark.agents.briefs import episode_seed
from navarena_gym.benchmark.results.records import episode_record, step_budget
from navarena_gym.core.errors import NavArenaError, SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode, scene_name
from navarena_gym.server.http.choices import GENERATED, Choices
from navarena_gym.server.http.navigation import NavigationSession

NAME = "env_habitat"  # What clients of this interface look for, whichever simulator runs.
MOST_LISTED_EPISODES = 10_000
_FIELDS = {"dataset": "Task", "release": "Dataset", "split": "Split", "episode_index": "Episode"}
_ACTIONS = {
    "play": ("run_start", "idle"),
    "pause": ("run_pause", "running"),
    "stop": ("run_stop", "running"),
    "reset": ("signal", "idle"),
}
_NO_LIMITS = dict.fromkeys(("options", "min", "max", "step", "placeholder"))
INFO = {
    "name": NAME,
    "display_name": "NavArena Gym",
    "fields": [{"name": name, "kind": "select", "label": label, **_NO_LIMITS} for name, label in _FIELDS.items()],
    "actions": [
        {"name": name, "label": name.title(), "side_effect": effect, "enabled_when": when}
        for name, (effect, when) in _ACTIONS.items()
    ],
}


class Panel:
    """Chooses a session's task, dataset, split and episode, and starts and stops its agents.

    Args:
        session: The session.
        thread: The one that its calls run on.
    """

    def __init__(self, session: NavigationSession, thread: Executor) -> None:
        self._session, self._thread, self._index = session, thread, 0
        info, is_own_data = session.env.episodes.info, {"dataset", "dataset_path", "scene"} & session.arguments.keys()
        self._release = GENERATED if info.generated and not is_own_data else info.name
        self._choices = Choices(session.env_id, session.arguments, self._release)

    def state(self) -> dict[str, Any]:
        """Return the present choices, the episode, and what the agent is doing."""
        session, env, run = self._session, self._session.env, self._session.autopilot.run
        error = run and run.error
        return {
            "available": True,
            "dataset": self._dataset,
            "release": self._release,
            "split": env.episodes.info.split,
            "generated": env.episodes.info.generated,
            "episode_index": self._current_index(),
            "episode_count": len(env.episodes),
            "datasets": list(self._choices.ids),
            "splits": env.splits,
            "step_budget": step_budget(env),
            "current_episode": _describe_episode(env.episode, self._current_index()),
            "has_goal": len(env.trajectory.goals) > 0,
            "step_count": session.info["step_count"],
            "done": not session.live,
            "agents": session.autopilot.names,
            "run": session.autopilot.state,
            "agent": session.autopilot.agent,
            "waiting": bool(run and run.is_waiting),
            "note_count": len(run.hooks.notes) if run else 0,
            # The task's own error ends an agent's run too, and is not the agent's.
            "error": error if error and error["summary"] != (session.task_error or {}).get("summary") else None,
            "task_error": session.task_error,
            "outcome": self._outcome(),
            "attempt": session.attempt,
        }

    def options(self, field: str) -> list[dict[str, Any]]:
        """Return the `value` and `label` of each choice for `field`."""
        env = self._session.env
        if field == "episode_index":
            scenes = itertools.islice(_scenes_in_order(env.episodes), MOST_LISTED_EPISODES)
            return [{"value": index, "label": f"{index}: {scene_name(scene)}"} for index, scene in enumerate(scenes)]
        return [{"value": name, "label": name} for name in self._names_for(field)]

    def choices(self) -> dict[str, list[dict[str, Any]]]:
        """Return the `options` of every field, with each episode labelled by its id and not by its place."""
        episodes = itertools.islice(_ids_in_order(self._session.env.episodes), MOST_LISTED_EPISODES)
        labels = (f"{episode_id} in {scene_name(scene)}" for scene, episode_id in episodes)
        listed = {"episode_index": [{"value": index, "label": label} for index, label in enumerate(labels)]}
        return {field: listed.get(field) or self.options(field) for field in _FIELDS}

    def change(self, field: str, value: Any) -> dict[str, Any]:
        """Set `field` to `value`, begin that episode, and return the new state.

        The field `instruction` gives the present episode a user's own text, or its own again if that is blank.
        """
        session, index, notice = self._session, 0, None
        check_choice("field", field, [*_FIELDS, "instruction"])
        session.autopilot.require_idle()
        if field in ("dataset", "release", "split"):
            check_choice(field, value, self._names_for(field))
        if field == "dataset":
            notice = self._start_first_that_runs(value, self._choices.datasets(value))
        elif field == "release":
            notice = self._start_first_that_runs(self._dataset, [value])
        elif field == "split":
            session.place({"split": value, "episode_index": 0})
        elif field == "instruction":
            index, episode = self._index, session.env.episode
            typed = {"episode": episode, "instruction": value}
            is_blank = isinstance(value, str) and not value.strip()
            session.place({"episode_id": episode.episode_id, "scene_id": episode.scene_id} if is_blank else typed)
        else:
            index = int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 20 else value
            session.place({"episode_index": "" if index is None else index})
        self._index = index
        return self.state() | self._signal() | {"notice": notice}

    def act(self, action: str, parameters: Any) -> dict[str, Any]:
        """Carry out `action`: `play`, `pause`, `stop` or `reset`. `parameters` may name the `agent` to play.

        With `autoplay` among them, the server takes that agent's steps. Otherwise the verb `step_agent` takes each.
        """
        check_choice("action", action, _ACTIONS)
        if not isinstance(parameters, Mapping | None):
            raise SettingError(f"params must be a map, not {parameters!r:.80}")
        run = self._session.autopilot.run
        if action in ("pause", "stop"):
            if run:
                run.pause() if action == "pause" else run.stop()
        elif action == "play" and run and run.state == "paused":
            run.resume()
        else:
            self._restart(parameters or {} if action == "play" else {})
        return {"ok": True, "side_effect": _ACTIONS[action][0]} | (self._signal() if action == "reset" else {})

    @property
    def _dataset(self) -> str:
        return gymnasium.spec(self._session.env_id).kwargs["task"]

    def _names_for(self, field: str) -> Iterable[str]:
        if field == "release":
            return self._choices.datasets(self._dataset)
        return {"dataset": list(self._choices.ids), "split": self._session.env.splits}.get(field, ())

    def _restart(self, parameters: Mapping[str, Any]) -> None:
        session, autopilot, agent = self._session, self._session.autopilot, parameters.get("agent")
        autopilot.require_idle()
        episode = session.env.episode
        if not agent:
            return session.place({"episode": episode})
        check_choice("agent", agent, autopilot.names)
        if session.is_blind and agent in autopilot.own:
            session.env.observe_egocentric()  # It asked for pictures, and this says which file they need.
        # An agent meets the same noise here as in `navarena eval`.
        session.place({"episode": episode}, episode_seed(autopilot.seed, episode))
        return autopilot.start(agent, session.env, session.take, self._thread, bool(parameters.get("autoplay")))

    def _start_first_that_runs(self, task: str, releases: list[str]) -> str | None:
        """A data folder often has the episodes of more scenes than it has. Return why the first choice did not run."""
        session, env_id, errors = self._session, self._choices.ids[task], []
        trained, split = session.autopilot.trained_settings(env_id), session.env.episodes.info.split
        for release in releases:
            for arguments in self._choices.arguments(task, release, split):
                try:
                    session.switch(env_id, trained | arguments, {"episode_index": 0})
                except NavArenaError as error:
                    errors.append(error)
                    continue
                self._release = release
                return f"The usual choice cannot start, so this is another. {errors[0]}" if errors else None
        raise errors[0]

    def _outcome(self) -> str | None:
        if self._session.task_error:
            return "error"
        return None if self._session.live else episode_record(self._session.env)["outcome"]

    def _current_index(self) -> int | None:
        """None if a Gymnasium client has since chosen another episode."""
        env = self._session.env
        return self._index if self._index < len(env.episodes) and env.episodes[self._index] == env.episode else None

    def _signal(self) -> dict[str, Any]:
        split = self._session.env.episodes.info.split
        payload = {"dataset": self._dataset, "split": split, "episode_index": self._current_index()}
        return {"side_effect": "signal", "signal_name": "episode_reset", "signal_payload": payload}


def _describe_episode(episode: Episode, index: int | None) -> dict[str, Any]:
    names = ("episode_id", "scene_id", "instruction", "language", "object_category", "extras")
    return {"index": index, **{name: getattr(episode, name) for name in names}}


def _scenes_in_order(dataset: Dataset) -> Iterator[str]:
    """Without making any episode that is generated on demand."""
    if not dataset.grouped_by_scene:
        return (episode.scene_id for episode in dataset)
    return (scene for index, scene in enumerate(dataset.scene_ids) for _ in range(dataset.count_in(index)))


def _ids_in_order(dataset: Dataset) -> Iterator[tuple[str, str]]:
    if not dataset.grouped_by_scene:
        return (episode.key for episode in dataset)
    return ((scene, name) for index, scene in enumerate(dataset.scene_ids) for name in dataset.ids_in(index))
