"""The environment behind every id."""

from typing import Any

import gymnasium
import numpy as np

from navarena_gym.core.errors import ResetNeededError
from navarena_gym.core.poses import rotation_of
from navarena_gym.core.protocols import Action
from navarena_gym.datasets.order import EpisodeOrder
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.envs.observing import Observing
from navarena_gym.envs.selection import chosen_episode
from navarena_gym.envs.sensors.cameras import CameraRig
from navarena_gym.envs.setup import RENDER_MODES, make_action_space, resolve_setup, shared_action_space

Observation = dict[str, np.ndarray]
_ONLY_SLOT = np.zeros(1, int)


class NavEnv(Observing, gymnasium.Env[Observation, Any]):
    """One agent that navigates indoor scenes. Make it with `gymnasium.make`; `docs/environments.md` has the arguments.

    Stepping draws only the pictures named in `sensors`. The `observe_*` methods pull others, and change nothing.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012

    def __init__(self, task: str, **arguments: Any) -> None:
        setup = resolve_setup(task, arguments)
        self._actions = make_action_space(setup.protocol)
        super().__init__(EpisodeBatch(setup, setup.open_dataset(), 1), CameraRig(setup.protocol), 0)
        self._order: EpisodeOrder | None = None
        self.action_space = self._actions.space
        self.observation_space: Any = gymnasium.spaces.Dict({**self._rig.sensor_spaces, **self._batch.goal_spaces})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the next episode of the shuffle, which a seed restarts, or the one that `options` names."""
        batch, episode = self._batch, None
        if options:
            batch = batch.on_split(options.get("split"))
            episode = chosen_episode(batch.dataset, options)
        super().reset(seed=seed)
        if batch is not self._batch:
            self._batch.close()
            super().__init__(batch, self._rig, 0)
            self._order = None
        if seed is not None or self._order is None:
            self._order = EpisodeOrder(batch.dataset, self.np_random)
        batch.begin(0, episode or next(self._order))
        return self.observe(), {**self._info(0, False), **batch.opening_info(0)}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated, info = self.advance(action)
        return self.observe(), reward, terminated, truncated, info

    def advance(self, action: Any, actions: str | None = None) -> tuple[float, bool, bool, dict[str, Any]]:
        """`step` without the observation. `actions` names another action space, for this action alone."""
        actions = "discrete" if action is Action.STOP else actions
        batch, space = self._batch, self._actions if actions is None else shared_action_space(self.protocol, actions)
        if batch.idle_count:
            ended = "The episode has ended: call reset() to start another"
            raise ResetNeededError(ended if batch.episodes else "Call reset() before step()")
        batch.step(space, space.checked_one(action))
        steps, _, reward, collided, live, terminated, truncated, _ = batch.outcome(0)
        info = self._info(steps, collided)
        if not live:
            info.update(batch.closing_info(0))
        return reward, terminated, truncated, info

    @property
    def backend(self) -> dict[str, str]:
        """The names of the `simulator` and its `renderer`."""
        return self._batch.simulator.description

    def close(self) -> None:
        self._batch.close()

    def observe(self) -> Observation:
        """What `reset` and `step` return."""
        self._begun()
        columns = self._rig.observe(self._viewer.look, self._batch.simulator, _ONLY_SLOT) | self._batch.observe_goals()
        return {key: column[0] for key, column in columns.items()}

    def _info(self, steps: int, collided: bool) -> dict[str, Any]:
        episode = self._batch.episodes[0]
        position, distance, yaw, _, _ = self._batch.agent(0)
        return {
            "episode_id": episode.episode_id,
            "scene_id": episode.scene_id,
            "position": position.copy(),
            "orientation": np.array(rotation_of(yaw), np.float32),
            "distance_to_goal": distance,
            "collided": collided,
            "step_count": steps,
        }
