"""Applies a recipe's wrappers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Dict
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from navarena_agents.policies.sb3.route import Route
from navarena_agents.policies.sb3.surroundings import Surroundings
from navarena_agents.policies.sb3.wrapper import Batch, EpisodeView, Spaces, Wrapper
from navarena_gym import Action, Protocol
from navarena_gym.core.settings import check_choice

_WRAPPERS: dict[str, type[Wrapper]] = {"surroundings": Surroundings, "route": Route}


def track_needed(names: Sequence[str]) -> str:
    """Return the track that the wrappers called `names` need, or raise SettingError for an unknown name."""
    for name in names:
        check_choice("wrapper", name, _WRAPPERS)
    return "full" if any(_WRAPPERS[name].track == "full" for name in names) else "onboard"


class WrapperChain:
    """Some wrappers, applied in turn.

    Args:
        names: The wrappers' names, as in a recipe.
        protocol: The environment's settings.
        count: How many environments the batch has.
        spaces: The space of each of the environment's observations.

    Attributes:
        space: The space of the observations that come out.

    Raises:
        SettingError: A wrapper is unknown, or does not fit the environment.
    """

    def __init__(self, names: Sequence[str], protocol: Protocol, count: int, spaces: Spaces) -> None:
        track_needed(names)
        self._wrappers: list[Wrapper] = []
        for name in names:
            self._wrappers.append(_WRAPPERS[name](protocol, count, spaces))
            spaces = self._wrappers[-1].spaces
        self.space = Dict(dict(spaces))
        self._episodes: list[EpisodeView] = [None] * count

    def begin(self, slot: int, episode: EpisodeView) -> None:
        """Tell every wrapper that `episode` is beginning in `slot`."""
        self._episodes[slot] = episode
        for wrapper in self._wrappers:
            wrapper.begin(slot, episode)

    def observe(self, observations: Batch, actions: np.ndarray) -> Batch:
        """Pass `observations` through the wrappers. `actions` led to them, and are STOP at the start of an episode."""
        for wrapper in self._wrappers:
            observations = wrapper.observe(observations, actions, self._episodes)
        return observations


class _TrainingEpisode:
    def __init__(self, envs: VecEnv, slot: int) -> None:
        self.object_category = envs.reset_infos[slot]["object_category"]
        self.observe_semantic = envs.get_attr("observe_semantic", slot)[0]
        self.observe_privileged = envs.get_attr("observe_privileged", slot)[0]


class WrappedVecEnv(VecEnvWrapper):
    """A Stable-Baselines3 vector environment whose observations pass through a recipe's wrappers.

    Args:
        envs: An environment from `navarena_gym.sb3.make_vec_env`.
        names: The wrappers' names.
    """

    def __init__(self, envs: Any, names: Sequence[str]) -> None:
        self._chain = WrapperChain(names, envs.get_attr("protocol", 0)[0], envs.num_envs, envs.observation_space.spaces)
        super().__init__(envs, self._chain.space)

    def reset(self) -> Batch:
        observations: Any = self.venv.reset()
        self._actions = np.zeros(self.num_envs, int)
        return self._observe(observations, np.ones(self.num_envs, bool))

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        observations: Any
        observations, rewards, dones, infos = self.venv.step_wait()
        for slot in np.flatnonzero(dones):
            # Only the value of a timed-out episode is read from this, for which memory one step old will do.
            final = infos[slot]["terminal_observation"]
            infos[slot]["terminal_observation"] = {
                key: final.get(key, rows[slot]) for key, rows in self._latest.items()
            }
        return self._observe(observations, dones), rewards, dones, infos

    def _observe(self, observations: Batch, starts: np.ndarray) -> Batch:
        for slot in np.flatnonzero(starts).tolist():
            self._chain.begin(slot, _TrainingEpisode(self.venv, slot))
        self._latest = self._chain.observe(observations, np.where(starts, Action.STOP, self._actions))
        return self._latest
