"""The environment behind every id."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import Unpack

from navarena_gym.core.errors import ResetNeededError, SettingError
from navarena_gym.core.poses import rotation_of
from navarena_gym.core.protocols import DISCRETE_ACTIONS, Action
from navarena_gym.datasets.order import EpisodeOrder
from navarena_gym.envs.arguments import EnvArguments
from navarena_gym.envs.batch import EpisodeBatch
from navarena_gym.envs.callers import is_called_by_play, time_limit_of_make
from navarena_gym.envs.infos import as_number_array
from navarena_gym.envs.observing import Observing
from navarena_gym.envs.selection import chosen_episode
from navarena_gym.envs.setup import RENDER_MODES, make_action_space, resolve_setup, shared_action_space
from navarena_gym.envs.state import EnvState, restore_state, save_state, teleport

Observation = dict[str, np.ndarray]
_ONLY_SLOT = np.zeros(1, int)
_KEYS = dict(zip(" wadrfe", DISCRETE_ACTIONS))


class NavEnv(Observing, gymnasium.Env[Observation, Any]):
    """One agent that navigates indoor scenes. Make it with `gymnasium.make`.

    Stepping draws only the pictures named in `sensors`. The `observe_*` methods pull others, and change nothing.

    Args:
        task: The name that the task was registered under. Each id supplies it.
        **arguments: Those of `EnvArguments`: which episodes to run, and under which settings.

    Raises:
        NavArenaError: An argument is unknown, out of range or would go unused, or the data is missing.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": 10}  # noqa: RUF012

    def __init__(self, task: str, **arguments: Unpack[EnvArguments]) -> None:
        setup = resolve_setup(task, arguments, time_limit_of_make(type(self)))
        self._actions = make_action_space(setup.protocol)
        batch = EpisodeBatch(setup, setup.open_dataset(), 1)
        super().__init__(batch, 0)
        self._order: EpisodeOrder | None = None
        self._has_keyboard = False
        self.action_space = self._actions.space
        self.observation_space: Any = gymnasium.spaces.Dict({**batch.rig.sensor_spaces, **batch.sensors.spaces})

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the next episode of a shuffle that is grouped by scene, or the one that `options` names.

        Args:
            seed: Restarts the shuffle, and decides the noise and the other random numbers of this and later episodes.
            options: One of `episode_id` (with `scene_id` where ids repeat), `episode_index` and `episode`. `split`
                changes to another split first.

        Returns:
            The first observation, and its `info`.

        Raises:
            NavArenaError: There is no such episode, or its scene cannot be loaded.
        """
        batch, episode = self._batch, None
        if options:
            batch = batch.on_split(options.get("split"))
            episode = chosen_episode(batch.dataset, options)
        super().reset(seed=seed)
        if batch is not self._batch:
            self._batch.close()
            super().__init__(batch, 0)
            self._order = None
        if seed is not None:
            batch.generators.seed(0, seed)
        if seed is not None or self._order is None:
            self._order = EpisodeOrder(batch.dataset, self.np_random, batch.setup.episodes_per_visit)
        batch.begin(0, episode or next(self._order))
        return self.observe(), self._info(0, False, batch.opening_info(0))

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take an action.

        Args:
            action: An element of `action_space`. `Action.STOP` is accepted in every space.

        Returns:
            The observation, the reward, whether the task ended the episode, whether the budget did, and `info`. When
            the episode ends, `info` has its `metrics` and `is_success`.

        Raises:
            InvalidActionError: The action is not in the space. The episode is as it was.
            ResetNeededError: There is no episode, or it has ended.
        """
        # `play` sends a plain 0 whenever no key is down, which must not stop the episode.
        if self._has_keyboard and type(action) is int and action == 0 and is_called_by_play():
            return self.observe(), 0.0, False, False, self._info(self._batch.history.of(0).steps, False, {})
        reward, terminated, truncated, info = self.advance(action)
        return self.observe(), reward, terminated, truncated, info

    def advance(self, action: Any, actions: str | None = None) -> tuple[float, bool, bool, dict[str, Any]]:
        """Take an action as `step` does, but draw nothing.

        Args:
            action: The action.
            actions: The name of another action space, for this action alone.

        Returns:
            What `step` returns, without the observation.
        """
        actions = "discrete" if action is Action.STOP else actions
        batch, space = self._batch, self._actions if actions is None else shared_action_space(self.protocol, actions)
        if batch.idle_count:
            raise self._no_live_episode("step")
        batch.step(space, space.checked_one(action))
        progress = batch.history.of(0)
        info = self._info(progress.steps, progress.collided, {} if progress.live else batch.closing_info(0))
        return progress.reward, progress.terminated, progress.truncated, info

    def observe(self) -> Observation:
        """Return the observation that `reset` and `step` would give for the present state."""
        batch = self._begun()
        columns = batch.sensors.observe()
        if batch.setup.protocol.sensors:
            columns = batch.rig.observe(self._frames.look, batch.simulator, _ONLY_SLOT) | columns
        return {key: column[0] for key, column in columns.items()}

    def get_state(self) -> EnvState:
        """Return the state of the episode: the agent, its path, the task, the sensors and the noise's generator.

        It can be pickled, and does not change as the environment goes on. It leaves out the shuffle's position and the
        state of any wrapper.

        Raises:
            ResetNeededError: There is no episode yet.
        """
        return save_state(self._begun())

    def set_state(self, state: EnvState) -> None:
        """Go back to a state, after which the same actions give the same results. Call `observe` for its observation.

        Args:
            state: From `get_state` of this environment, or of another with the same task, data and settings. Only
                which pictures are in `sensors` may differ.

        Raises:
            SettingError: The state is of another kind of environment.
        """
        restore_state(self._batch, state)

    def teleport(self, position: ArrayLike, orientation: ArrayLike | None = None) -> None:
        """Put the agent somewhere else, without a step or a reward. Call `observe` for what it sees there.

        The episode's trajectory and record then say that it teleported.

        Args:
            position: Of its feet: x, y and z in metres. It is used as given, and must be within 0.5 m of the navmesh.
            orientation: A quaternion x, y, z, w, of which only the heading counts. With None the heading stays.

        Raises:
            SettingError: The position is off the floor, or either value is malformed.
            ResetNeededError: There is no episode, or it has ended.
        """
        if self._batch.idle_count:
            raise self._no_live_episode("teleport")
        teleport(self._batch, position, orientation)

    def get_keys_to_action(self) -> dict[tuple[str, ...], Any]:
        """Return the keys for `gymnasium.utils.play`: W forward, A and D turn, R and F look, and the space bar stops.

        Raises:
            SettingError: The action space is `pose` or `waypoint`, which have no action for a key.
        """
        if self.protocol.actions in ("pose", "waypoint"):
            raise SettingError("No key can give a point to walk to: make the environment with other `actions`")
        self._has_keyboard = True
        if self.protocol.actions == "discrete":
            return {(key,): action for key, action in _KEYS.items() if action < self.protocol.action_count}
        moves = {key: action for key, action in _KEYS.items() if action <= Action.RIGHT}
        return {(key,): self._actions.checked_one(action)[0].astype(np.float32) for key, action in moves.items()}

    @property
    def backend(self) -> dict[str, str]:
        """The names of the `simulator` and its `renderer`."""
        return self._batch.simulator.description

    def close(self) -> None:
        """Let go of the episode and its scene. The environment can still be reset."""
        self._batch.close()

    def _no_live_episode(self, method: str) -> ResetNeededError:
        ended = "The episode has ended: call reset() to start another"
        return ResetNeededError(ended if self._batch.episodes else f"Call reset() before {method}()")

    def _info(self, steps: int, collided: bool, more: dict[str, Any]) -> dict[str, Any]:
        batch = self._batch
        agent: Any = batch.simulator.agents.item(0)  # One call costs less than reading three fields by name.
        (position, distance, yaw, _, _), episode = agent, batch.episodes[0]
        info = {
            "episode_id": episode.episode_id,
            "scene_id": episode.scene_id,
            "position": position.copy(),
            "orientation": np.array(rotation_of(yaw), np.float32),
            "distance_to_goal": distance,
            "collided": collided,
            "step_count": steps,
        }
        if more:
            info |= more
        if not batch.setup.numeric_info:
            return info
        del info["episode_id"], info["scene_id"]
        return {key: as_number_array(value) for key, value in (batch.blank_closing_info | info).items()}
