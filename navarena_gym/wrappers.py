"""Wrappers that pull observations and add them to the environment's own."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.core.waypoints import WAYPOINTS
from navarena_gym.envs.cameras import PANORAMA_KEYS, REPRESENTATIONS, CameraRig, composite_shape
from navarena_gym.envs.env import NavEnv, Observation
from navarena_gym.navmesh.file_format import FARTHEST_COORDINATE
from navarena_gym.rendering.top_down import LARGEST_MAP_SIDE

__all__ = [
    "EgocentricObservation",
    "PanoramaObservation",
    "PrivilegedObservation",
    "SemanticObservation",
    "TopDownMapObservation",
]


class _PulledObservation(gymnasium.ObservationWrapper[Observation, Any, Observation]):
    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        super().__init__(env)
        if not isinstance(env.unwrapped, NavEnv) or not isinstance(env.observation_space, spaces.Dict):
            raise SettingError(f"{type(self).__name__} wraps a NavArena environment whose observation is still a Dict")
        self._navigation: NavEnv = env.unwrapped
        self.observation_space = spaces.Dict({**env.observation_space.spaces, **self._added_spaces()})

    @abstractmethod
    def _added_spaces(self) -> Mapping[str, spaces.Space[Any]]: ...

    @abstractmethod
    def _pull(self) -> Observation: ...

    def observation(self, observation: Observation) -> Observation:
        return {**observation, **self._pull()}


class EgocentricObservation(_PulledObservation, RecordConstructorArgs):
    """Adds `rgb` and `depth` from `observe_egocentric`.

    Args:
        env: A NavArena environment whose observation is still a `Dict`.
        normalize_depth: Whether depth runs from 0 to 1, or is in metres. By default the protocol decides.
    """

    def __init__(self, env: gymnasium.Env[Observation, Any], normalize_depth: bool | None = None) -> None:
        RecordConstructorArgs.__init__(self, normalize_depth=normalize_depth)
        self._normalize_depth = normalize_depth
        super().__init__(env)

    def _added_spaces(self) -> Mapping[str, spaces.Space[Any]]:
        rig = CameraRig(self._navigation.protocol.override({"normalize_depth": self._normalize_depth}))
        return {"rgb": rig.space("rgb"), "depth": rig.space("depth")}

    def _pull(self) -> dict[str, np.ndarray]:
        view = self._navigation.observe_egocentric(normalize_depth=self._normalize_depth)
        return {"rgb": view["rgb"], "depth": view["depth"]}


class PanoramaObservation(_PulledObservation, RecordConstructorArgs):
    """Adds `panorama` and `panorama_depth`, with a row for each view; or, as a `composite`, `panorama` alone.

    Args:
        env: A NavArena environment whose observation is still a `Dict`.
        n_views: The number of views, at equal angles around the agent.
        representation: `views_rgbd` or `composite`, as for `observe_panorama`.

    Examples:
        >>> env = PanoramaObservation(gymnasium.make("NavArena/PointNav-v0", sensors=[], rgb_size=(32, 32)), n_views=4)
        >>> env.reset(seed=0)[0]["panorama"].shape
        (4, 32, 32, 3)
    """

    def __init__(
        self, env: gymnasium.Env[Observation, Any], n_views: int = 12, representation: str = "views_rgbd"
    ) -> None:
        RecordConstructorArgs.__init__(self, n_views=n_views, representation=representation)
        check_choice("representation", representation, REPRESENTATIONS)
        self._n_views, self._representation = n_views, representation
        super().__init__(env)

    def _added_spaces(self) -> Mapping[str, spaces.Space[Any]]:
        protocol = self._navigation.protocol.override({"sensors": ["panorama"], "panorama_views": self._n_views})
        if self._representation == "composite":
            return {"panorama": spaces.Box(0, 255, composite_shape(self._n_views, *protocol.rgb_size), np.uint8)}
        return CameraRig(protocol).sensor_spaces

    def _pull(self) -> Observation:
        views = self._navigation.observe_panorama(self._n_views, self._representation)
        if self._representation == "composite":
            return {"panorama": views}
        return {key: np.array([view[channel] for view in views]) for channel, key in PANORAMA_KEYS.items()}


class SemanticObservation(_PulledObservation, RecordConstructorArgs):
    """Adds `semantic` from `observe_semantic` to the observation of `env`."""

    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def _added_spaces(self) -> Mapping[str, spaces.Space[Any]]:
        return {"semantic": CameraRig(self._navigation.protocol).space("semantic")}

    def _pull(self) -> Observation:
        return {"semantic": self._navigation.observe_semantic()["semantic"]}


class TopDownMapObservation(_PulledObservation, RecordConstructorArgs):
    """Adds `top_down_map` from `observe_top_down_map`.

    Args:
        env: A NavArena environment whose observation is still a `Dict`.
        size: The side of the map, in pixels.
        show_goal: Whether to draw the goal on it.
    """

    def __init__(self, env: gymnasium.Env[Observation, Any], size: int = 512, show_goal: bool = False) -> None:
        RecordConstructorArgs.__init__(self, size=size, show_goal=show_goal)
        check_count("size", size, most=LARGEST_MAP_SIDE)
        self._size, self._show_goal = size, show_goal
        super().__init__(env)

    def _added_spaces(self) -> Mapping[str, spaces.Space[Any]]:
        return {"top_down_map": spaces.Box(0, 255, (self._size, self._size, 3), np.uint8)}

    def _pull(self) -> Observation:
        return {"top_down_map": self._navigation.observe_top_down_map(self._size, show_goal=self._show_goal)}


class OrthographicObservation(_PulledObservation, RecordConstructorArgs):
    """Adds `orthographic` and `orthographic_depth` from `observe_orthographic`.

    Args:
        env: A NavArena environment whose observation is still a `Dict`.
        size: The side of the pictures, in pixels.
        extent: The same in metres, with the agent in the middle. With None they show the whole navmesh.
        height: How far above the agent's feet the camera is.
    """

    def __init__(
        self, env: gymnasium.Env[Observation, Any], size: int = 512, extent: float | None = None, height: float = 2.0
    ) -> None:
        RecordConstructorArgs.__init__(self, size=size, extent=extent, height=height)
        check_count("size", size, most=LARGEST_MAP_SIDE)
        self._size, self._extent, self._height = size, extent, height
        super().__init__(env)

    def _added_spaces(self) -> Mapping[str, spaces.Space[Any]]:
        return {
            "orthographic": spaces.Box(0, 255, (self._size, self._size, 3), np.uint8),
            "orthographic_depth": spaces.Box(0, np.finfo(np.float32).max, (self._size, self._size, 1), np.float32),
        }

    def _pull(self) -> Observation:
        seen = self._navigation.observe_orthographic(self._size, self._extent, height=self._height)
        return {"orthographic": seen["rgb"], "orthographic_depth": seen["depth"]}


class PrivilegedObservation(_PulledObservation, RecordConstructorArgs):
    """Adds `position`, `orientation`, `goal_position`, `distance_to_goal` and `oracle_action` to `env`'s observation.

    They stay finite: without a way to a goal the distance is -1, and without a goal its position is the agent's.
    """

    def __init__(self, env: gymnasium.Env[Observation, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def _added_spaces(self) -> Mapping[str, spaces.Space[Any]]:
        protocol = self._navigation.protocol
        actions = len(WAYPOINTS) if protocol.actions == "waypoint" else protocol.action_count
        return {
            "position": spaces.Box(-FARTHEST_COORDINATE, FARTHEST_COORDINATE, (3,)),
            "orientation": spaces.Box(-1, 1, (4,)),
            "goal_position": spaces.Box(-FARTHEST_COORDINATE, FARTHEST_COORDINATE, (3,)),
            "distance_to_goal": spaces.Box(-1, FARTHEST_COORDINATE, (1,)),
            "oracle_action": spaces.Box(0, actions - 1, (1,), np.int64),
        }

    def _pull(self) -> Observation:
        state = self._navigation.observe_privileged()
        distance = state["distance_to_goal"]
        return {
            **state["pose"],
            "goal_position": state["pose"]["position"].copy() if state["goal"] is None else state["goal"],
            "distance_to_goal": np.array([distance if np.isfinite(distance) else -1], np.float32),
            "oracle_action": np.array([state["oracle_action"]], np.int64),
        }
