"""Any habitat-lab config as a Gymnasium environment. Episodes, sensors, actions and metrics are Habitat's own."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from navarena_gym.core.errors import InvalidActionError, ResetNeededError, SettingError
from navarena_gym.core.registry import split_reference
from navarena_gym.datasets.dataset import DatasetInfo, EpisodeList, EpisodeOrder
from navarena_gym.datasets.episode import Episode, relative_scene_id
from navarena_gym.datasets.locating import PathArgument
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.envs.env import Observation
from navarena_gym.envs.episode_source import chosen_episode
from navarena_gym.simulators.habitat.hosts import start_host
from navarena_gym.tasks.goal_task import STEP_PENALTY, SUCCESS_BONUS

_USUAL_REWARDING: dict[str, Any] = {
    "reward_measure": None,
    "success_measure": "success",
    "slack_reward": -STEP_PENALTY,
    "success_reward": SUCCESS_BONUS,
    "end_on_success": False,
}


class HabitatLabEnv(gymnasium.Env[Observation, Any]):
    """`docs/habitat.md` has the arguments."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(
        self,
        exp_config: PathArgument | None = None,
        overrides: Mapping[str, Any] | None = None,
        config_loader: str | None = None,
        imports: Sequence[str] = (),
        gpu_id: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if not exp_config:
            raise SettingError("NavArena/HabitatLab-v0 needs exp_config: the YAML file of a habitat-lab task")
        self.render_mode, self._host = render_mode, start_host("lab")
        path = os.path.expanduser(exp_config)  # noqa: PTH111  It may be a name that only Habitat can find.
        loader = config_loader and split_reference(config_loader)
        lab = self._host.call("open", path, dict(overrides or {}), loader, list(imports), gpu_id)
        self._simulator = "dropin" if self._host.call("uses_dropin") else "habitat"
        self._rewarding = lab["rewarding"] if lab["rewarding"].get("reward_measure") else _USUAL_REWARDING
        self._action_arguments = {name: _as_space(boxes) for name, boxes in lab["actions"]}
        self.action_names = list(self._action_arguments)
        arguments = {key: box for boxes in self._action_arguments.values() for key, box in boxes.items()}
        choice = spaces.Discrete(len(self.action_names))
        self.action_space = spaces.Dict({"action": choice, **arguments}) if arguments else choice
        episodes = (
            Episode(episode_id, relative_scene_id(scene_id), (), (), details={"index": index})
            for index, (scene_id, episode_id) in enumerate(lab["episodes"])
        )
        self._episodes = EpisodeList(DatasetInfo(path, path), episodes, SceneFiles([]))
        self._order: EpisodeOrder | None = None
        self._live = False
        # Habitat's declared spaces are often not those of what its sensors give.
        first = self._host.call("reset", 0, 0)["observations"]
        boxes = {key: _box_for(value, lab["observations"].get(key)) for key, value in first.items()}
        self._boxes = {key: box for key, box in boxes.items() if box}
        self.observation_space: Any = spaces.Dict(dict(self._boxes))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if options and "split" in options:
            raise SettingError("The split is the config's: make another environment, with `overrides`")
        episode = chosen_episode(self._episodes, options or {})
        super().reset(seed=seed)
        if seed is not None or self._order is None:
            self._order = EpisodeOrder(self._episodes, self.np_random)
        self._episode, self._steps = episode or next(self._order), 0
        self._latest = self._host.call("reset", self._episode.extras["index"], int(self.np_random.integers(2**31)))
        self._live = True
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._live:
            raise ResetNeededError("There is no episode under way: call reset()")
        before, self._latest = self._latest["metrics"], self._host.call("step", *self._named(action))
        metrics, rules = self._latest["metrics"], self._rewarding
        succeeded = bool(metrics.get(rules["success_measure"]))
        terminated = not self._latest["active"] or (succeeded and rules["end_on_success"])
        truncated = self._latest["over"] and not terminated
        self._live, self._steps = not (terminated or truncated), self._steps + 1
        if rules["reward_measure"]:
            gain = metrics[rules["reward_measure"]]
        else:
            gain = before.get("distance_to_goal", 0) - metrics.get("distance_to_goal", 0)
        reward = (gain if math.isfinite(gain) else 0) + rules["slack_reward"] + rules["success_reward"] * succeeded
        info = self._info() | ({} if self._live else {"is_success": succeeded})
        return self._observation(), float(reward), terminated, truncated, info

    def render(self) -> Any:
        return next((value for key, value in self._observation().items() if "rgb" in key), None)

    def close(self) -> None:
        self._host.close()

    def _named(self, action: Any) -> tuple[str, dict[str, Any]]:
        given: Any = action if isinstance(action, Mapping) else {"action": action}
        choice, names = given.get("action"), self.action_names
        name = names[choice] if choice in spaces.Discrete(len(names)) else choice
        if not isinstance(name, str) or name not in names:
            raise InvalidActionError(f"Unknown action {action!r:.200}: give the number or name of one of {names}")
        arguments = {key: np.asarray(given[key]) for key in self._action_arguments[name] if key in given}
        return name, {key: value.item() if value.size == 1 else value for key, value in arguments.items()}

    def _observation(self) -> Observation:
        seen = self._latest["observations"]
        return {key: np.array(seen[key], box.dtype).reshape(box.shape) for key, box in self._boxes.items()}

    def _info(self) -> dict[str, Any]:
        others = {key: value for key, value in self._latest["observations"].items() if key not in self._boxes}
        episode = {"episode_id": self._episode.episode_id, "scene_id": self._episode.scene_id}
        progress = {"step_count": self._steps, "metrics": self._latest["metrics"]}
        return {**others, **episode, **progress, "simulator": self._simulator}


def _as_space(bounds: Mapping[str, Sequence[np.ndarray]]) -> dict[str, spaces.Box]:
    return {name: spaces.Box(low, high, dtype=low.dtype.type) for name, (low, high) in bounds.items()}


def _box_for(value: Any, bounds: Sequence[np.ndarray] | None) -> spaces.Box | None:
    """None for an observation that is no array of numbers, such as an instruction."""
    if bounds is None or not isinstance(value, np.ndarray | int | float):
        return None
    array, (low, high) = np.atleast_1d(value), bounds
    dtype: Any = np.float32 if array.dtype.kind == "f" else low.dtype.type
    low, high = (low, high) if low.shape == array.shape else (low.min(), high.max())
    return spaces.Box(np.full(array.shape, low, dtype), np.full(array.shape, high, dtype), dtype=dtype)
