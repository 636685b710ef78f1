"""Wrappers that pull pictures and add them to the observation."""

from abc import abstractmethod
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from navarena_gym.core.errors import SettingError
from navarena_gym.envs.cameras import CameraRig
from navarena_gym.envs.env import NavEnv, Observation


class _PulledObservation(gymnasium.ObservationWrapper[Observation, Any, Observation]):
    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, NavEnv) or not isinstance(env.observation_space, spaces.Dict):
            raise SettingError(f"{type(self).__name__} wraps a NavArena environment whose observation is still a Dict")
        self._navigation: NavEnv = env.unwrapped
        self.observation_space = spaces.Dict({**env.observation_space.spaces, **self._added_spaces()})

    @abstractmethod
    def _added_spaces(self) -> dict[str, spaces.Space[Any]]: ...

    @abstractmethod
    def _pull(self) -> Observation: ...

    def observation(self, observation: Observation) -> Observation:
        return {**observation, **self._pull()}


class EgocentricObservation(_PulledObservation, RecordConstructorArgs):
    """Adds `rgb` and `depth` from `observe_egocentric`."""

    def __init__(self, env: gymnasium.Env[Observation, Any], normalize_depth: bool | None = None) -> None:
        RecordConstructorArgs.__init__(self, normalize_depth=normalize_depth)
        self._normalize_depth = normalize_depth
        super().__init__(env)

    def _added_spaces(self) -> dict[str, spaces.Space[Any]]:
        rig = CameraRig(self._navigation.protocol.override({"normalize_depth": self._normalize_depth}))
        return {"rgb": rig.space("rgb"), "depth": rig.space("depth")}

    def _pull(self) -> dict[str, np.ndarray]:
        view = self._navigation.observe_egocentric(normalize_depth=self._normalize_depth)
        return {"rgb": view["rgb"], "depth": view["depth"]}
