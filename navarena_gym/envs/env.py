"""The environment behind every id."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.errors import ResetNeededError, SettingError
from navarena_gym.core.protocols import DISCRETE_ACTIONS, SUBTASK_STOP, Action
from navarena_gym.envs.batch import EpisodeBatch, Observation
from navarena_gym.envs.callers import id_being_made, is_called_by_play, time_limit_of_make
from navarena_gym.envs.observing import EnvView
from navarena_gym.envs.setup import resolve_setup, shared_action_space
from navarena_gym.envs.state import EnvState, restore_states, save_state, teleport

_ONLY_SLOT = np.zeros(1, int)
_KEYS = dict(zip(" wadrfe", DISCRETE_ACTIONS))


class NavEnv(EnvView, gymnasium.Env[Observation, Any]):
    """One agent that navigates indoor scenes. Make it with `gymnasium.make`.

    Stepping draws only the images named in `sensors`. The `observe_*` methods pull others, and change nothing.

    Args:
        task: The name that the task was registered under. Each id supplies it.
        **arguments: Those of `EnvArguments`: which episodes to run, and under which settings.

    Raises:
        NavArenaError: An argument is unknown, out of range or would go unused, or the data is missing.

    Examples:
        >>> env = gymnasium.make("NavArena/PointNav-v0", sensors=["depth"], depth_size=(64, 64)).unwrapped
        >>> observation, info = env.reset(seed=0)
        >>> observation["depth"].shape
        (64, 64, 1)
        >>> while "metrics" not in info:
        ...     observation, reward, terminated, truncated, info = env.step(env.oracle_action())
        >>> info["metrics"]["success"]
        1.0
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012

    def __init__(self, task: str, **arguments: Any) -> None:
        batch = EpisodeBatch(resolve_setup(task, arguments, time_limit_of_make(type(self)), id_being_made(task)), 1)
        super().__init__(batch, 0)
        self.action_space = batch.actions.space
        self.observation_space: Any = batch.observation_space
        self._has_keyboard = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the next episode of a shuffle that is grouped by scene, or the one that `options` names.

        Args:
            seed: Restarts the shuffle, and decides the noise and the other random numbers of this and later episodes.
            options: One of `episode_id` (with `scene_id` where ids repeat), `episode_index` and `episode`. `split`
                changes to another split first. `instruction` gives the episode that text and its tokens, and takes
                away its goal, so that it has no scores.

        Returns:
            The first observation, and its `info`.

        Raises:
            NavArenaError: There is no such episode, or its scene cannot be loaded.
        """
        super().reset(seed=seed)
        self._batch.reset({0: seed}, options or {}, self.np_random)
        return self.observe(), self._batch.info(0, self._batch.opening_info(0))

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take an action.

        Args:
            action: An element of `action_space`. `Action.STOP` and `SUBTASK_STOP` are accepted in every space.

        Returns:
            The observation, the reward, whether the task ended the episode, whether the budget did, and `info`. When
            the episode ends, `info` has its `metrics` and `is_success`.

        Raises:
            InvalidActionError: The action is not in the space. The episode is as it was.
            ResetNeededError: There is no episode, or it has ended.
        """
        # `play` sends a plain 0 whenever no key is down, which must not stop the episode.
        if self._has_keyboard and type(action) is int and action == 0 and is_called_by_play():
            return self.observe(), 0.0, False, False, self._batch.info(0)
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
        actions = "discrete" if action is Action.STOP or action is SUBTASK_STOP else actions
        batch = self._batch
        space = batch.actions if actions is None else shared_action_space(self.protocol, actions)
        if batch.idle_count:
            raise self._no_live_episode("step")
        batch.step(space, space.checked_one(action))
        progress = batch.history.of(0)
        info = batch.info(0, None if progress.live else batch.closing_info(0), progress)
        return progress.reward, progress.terminated, progress.truncated, info

    def observe(self) -> Observation:
        """Return the observation that `reset` and `step` would give for the present state."""
        batch = self._begun()
        columns = batch.sensors.observe()
        if batch.has_pictures:
            columns = batch.rig.observe(batch.frames[0].look, batch.simulator, _ONLY_SLOT) | columns
        return {key: column[0] for key, column in columns.items()}

    def get_state(self) -> EnvState:
        """Return the state of the episode: the agent, its path, the task, the sensors and the noise's generator.

        It can be pickled, and does not change as the environment goes on. It leaves out the shuffle's position and the
        state of any wrapper.

        Raises:
            ResetNeededError: There is no episode yet.

        Examples:
            >>> env = gymnasium.make("NavArena/PointNav-v0", sensors=[]).unwrapped
            >>> _ = env.reset(seed=0)
            >>> state = env.get_state()
            >>> reward = env.step(Action.FORWARD)[1]
            >>> env.set_state(state)
            >>> env.step(Action.FORWARD)[1] == reward
            True
        """
        return save_state(self._batch, 0)

    def set_state(self, state: EnvState) -> None:
        """Go back to a state, after which the same actions give the same results. Call `observe` for its observation.

        Args:
            state: From `get_state` of this environment, or of another with the same task, data and settings. Only
                which images are in `sensors` may differ.

        Raises:
            SettingError: The state is of another kind of environment.
        """
        restore_states(self._batch, {0: state})

    def teleport(self, position: ArrayLike, orientation: ArrayLike | None = None) -> None:
        """Put the agent somewhere else, without a step or a reward. Call `observe` for what it sees there.

        Before the first step this moves the start, so the task and the sensors are reset there. The episode's
        trajectory and record say that it teleported.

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

    def set_distance_range(self, distance_range: tuple[float, float] | None) -> None:
        """Change the argument `distance_range`, for the episodes that begin from now on.

        Raises:
            SettingError: It is neither None nor a (shortest, longest) in metres.
        """
        self._batch.set_distance_range(distance_range)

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
        return {(key,): self._batch.actions.checked_one(action)[0].astype(np.float32) for key, action in moves.items()}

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
