"""The episode panel: task, dataset, split and episode, each choice resetting those after it.

In the routes the task is called `dataset`, as clients of this interface expect, and its dataset is the `release`.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import gymnasium

from navarena_gym.benchmark.agents.briefs import episode_seed
from navarena_gym.benchmark.results.records import episode_record, step_budget
from navarena_gym.core.errors import DataNotFoundError, SettingError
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
    """

    def __init__(self, session: NavigationSession) -> None:
        self._session, self._index = session, 0
        info, is_own_data = session.env.episodes.info, {"dataset", "dataset_path", "scene"} & session.arguments.keys()
        self._release = GENERATED if info.generated and not is_own_data else info.name
        self._choices = Choices(session.env_id, session.arguments, self._release)

    def state(self) -> dict[str, Any]:
        """Return the present choices, the episode, and what the agent is doing."""
        session, env = self._session, self._session.env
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
            "error": session.autopilot.error,
            "outcome": None if session.live else episode_record(env)["outcome"],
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
        """Set `field` to `value`, begin that episode, and return the new state."""
        session, index = self._session, 0
        check_choice("field", field, _FIELDS)
        session.autopilot.require_idle()
        if field != "episode_index":
            check_choice(field, value, self._names_for(field))
        if field in ("dataset", "release"):
            task, release = (value, self._choices.datasets(value)[0]) if field == "dataset" else (self._dataset, value)
            env_id = self._choices.ids[task]
            arguments = self._session.autopilot.trained_settings(env_id) | self._choices.arguments(task, release)
            self._begin({"episode_index": 0}, env_id, arguments)
            self._release = release
        elif field == "split":
            self._begin({"split": value, "episode_index": 0})
        else:
            index = int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 20 else value
            self._begin({"split": session.env.episodes.info.split, "episode_index": "" if index is None else index})
        self._index = index
        return self.state() | self._signal()

    def act(self, action: str, parameters: Any) -> dict[str, Any]:
        """Carry out `action`: `play`, `pause`, `stop` or `reset`. `parameters` may name the `agent` to play.

        With `autoplay` among them, the server takes that agent's steps. Otherwise the verb `step_agent` takes each.
        """
        check_choice("action", action, _ACTIONS)
        if not isinstance(parameters, Mapping | None):
            raise SettingError(f"params must be a map, not {parameters!r:.80}")
        session, autopilot = self._session, self._session.autopilot
        if action == "pause":
            autopilot.pause()
        elif action == "stop":
            autopilot.stop()
        elif action == "play" and autopilot.state == "paused":
            autopilot.resume()
        else:
            autopilot.require_idle()
            episode, agent = session.env.episode, (parameters or {}).get("agent") if action == "play" else None
            if agent:
                check_choice("agent", agent, autopilot.names)
            # An agent meets the same noise here as in `navarena eval`.
            session.place({"episode": episode}, episode_seed(autopilot.seed, episode) if agent else None)
            if parameters and agent:
                autopilot.start(agent, session.env, bool(parameters.get("autoplay")))
        return {"ok": True, "side_effect": _ACTIONS[action][0]} | (self._signal() if action == "reset" else {})

    @property
    def _dataset(self) -> str:
        return gymnasium.spec(self._session.env_id).kwargs["task"]

    def _names_for(self, field: str) -> Iterable[str]:
        if field == "release":
            return self._choices.datasets(self._dataset)
        return {"dataset": list(self._choices.ids), "split": self._session.env.splits}.get(field, ())

    def _begin(self, options: dict[str, Any], env_id: str | None = None, arguments: Any = None) -> None:
        """Begin an episode, in another environment if there is an `env_id`."""
        session = self._session
        try:
            if env_id:
                session.switch(env_id, arguments, options)
            else:
                session.place(options)
        except DataNotFoundError:
            if session.autopilot.has_own_agent:
                raise
            # A scene with only a navmesh can still be played on the map. If more is missing, this raises too.
            blind: dict[str, Any] = (arguments if env_id else session.arguments) | {"sensors": []}
            session.switch(env_id or session.env_id, blind, options)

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
