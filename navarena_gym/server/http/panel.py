"""The episode panel: dataset, split and episode, each choice resetting those after it."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium

from navarena_gym.benchmark.agents.briefs import episode_seed
from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode, scene_name
from navarena_gym.envs.registration import TASK_IDS, find_task
from navarena_gym.server.http.navigation import NavigationSession

NAME = "env_habitat"  # What clients of this interface look for, whichever simulator runs.
MOST_LISTED_EPISODES = 10_000
_FIELDS = {"dataset": "Dataset", "split": "Split", "episode_index": "Episode"}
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
    """Chooses a session's dataset, split and episode, and starts and stops its agents.

    Args:
        session: The session.
    """

    def __init__(self, session: NavigationSession) -> None:
        self._session, self._index = session, 0
        # The other datasets are those of the ids that differ from the served one only in their task.
        variant = TASK_IDS[session.env_id] | {"task": None}
        self._ids = {
            kwargs["task"]: env_id for env_id, kwargs in TASK_IDS.items() if kwargs | {"task": None} == variant
        }
        self._served = self._dataset, session.arguments

    def state(self) -> dict[str, Any]:
        """Return the present choices, the episode, and what the agent is doing."""
        session, env = self._session, self._session.env
        return {
            "available": True,
            "dataset": self._dataset,
            "split": env.episodes.info.split,
            "generated": env.episodes.info.generated,
            "episode_index": self._current_index(),
            "episode_count": len(env.episodes),
            "datasets": list(self._ids),
            "splits": env.splits,
            "step_budget": env.protocol.max_steps,
            "current_episode": _describe_episode(env.episode, self._current_index()),
            "has_goal": len(env.trajectory.goals) > 0,
            "step_count": session.info["step_count"],
            "done": not session.live,
            "agents": session.autopilot.names,
            "run": session.autopilot.state,
        }

    def options(self, field: str) -> list[dict[str, Any]]:
        """Return the `value` and `label` of each choice for `field`."""
        env = self._session.env
        if field == "episode_index":
            scenes = itertools.islice(_scenes_in_order(env.episodes), MOST_LISTED_EPISODES)
            return [{"value": index, "label": f"{index}: {scene_name(scene)}"} for index, scene in enumerate(scenes)]
        return [{"value": name, "label": name} for name in {"dataset": self._ids, "split": env.splits}.get(field, ())]

    def change(self, field: str, value: Any) -> dict[str, Any]:
        """Set `field` to `value`, begin that episode, and return the new state."""
        session, index = self._session, 0
        check_choice("field", field, _FIELDS)
        session.autopilot.require_idle()
        if field == "dataset":
            check_choice("dataset", value, self._ids)
            session.switch(self._ids[value], self._arguments_for(value), {"episode_index": 0})
        elif field == "split":
            check_choice("split", value, session.env.splits)
            session.place({"split": value, "episode_index": 0})
        else:
            index = int(value) if isinstance(value, str) and value.isdecimal() and len(value) < 20 else value
            session.place({"episode_index": "" if index is None else index})
        self._index = index
        return self.state() | self._signal()

    def act(self, action: str, parameters: Any) -> dict[str, Any]:
        """Carry out `action`: `play`, `pause`, `stop` or `reset`. `parameters` may name the `agent` to play."""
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
            # An agent meets the same noise here as in `navarena eval`.
            session.place({"episode": episode}, episode_seed(autopilot.seed, episode) if agent else None)
            if agent:
                autopilot.start(agent, session.env)
        return {"ok": True, "side_effect": _ACTIONS[action][0]} | (self._signal() if action == "reset" else {})

    @property
    def _dataset(self) -> str:
        return gymnasium.spec(self._session.env_id).kwargs["task"]

    def _arguments_for(self, dataset: str) -> dict[str, Any]:
        served, arguments = self._served
        kept = ("simulator", "gpu_id", *["data_root"] * bool(find_task(dataset).family.usual_releases))
        return arguments if dataset == served else {name: arguments[name] for name in kept if name in arguments}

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
