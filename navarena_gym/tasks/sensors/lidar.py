"""A planar lidar."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.episode import Episode
from navarena_gym.rendering.meshes.scanning import scan
from navarena_gym.simulators.drawables import drawable_of
from navarena_gym.tasks.context import Context
from navarena_gym.tasks.sensors.sensor import Sensor


class Lidar(Sensor):
    """The metres to the mesh along level beams. The first points ahead, and the rest go round to the left."""

    key = "lidar"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.space = Box(0, self.protocol.lidar_range, (self.protocol.lidar_beams,))
        self._meshes: list[Any] = [None] * self.num_envs
        # The latest scans and where they were taken, since a vector observes again whenever one episode ends.
        self._eyes = np.full((self.num_envs, 4), np.nan)
        self._ranges = np.zeros((self.num_envs, self.protocol.lidar_beams), np.float32)
        self._require_surface(context.dataset.scene_ids[0])

    def reset(self, slot: int, episode: Episode) -> None:
        self._require_surface(episode.scene_id)
        self._meshes[slot], self._eyes[slot] = drawable_of(self._context.simulator.scene(slot), colored=False), np.nan

    def observe(self) -> np.ndarray:
        agents, protocol = self._context.simulator.agents, self.protocol
        eyes = np.column_stack([agents["position"], agents["yaw"]])
        eyes[:, 1] += self._context.settings.column("lidar_height")
        moved = np.flatnonzero((eyes != self._eyes).any(axis=1))
        meshes = np.array([self._meshes[slot].address for slot in moved.tolist()], np.int64)
        self._ranges[moved], self._eyes = scan(meshes, eyes[moved], protocol.lidar_beams, protocol.lidar_range), eyes
        return self._ranges

    # A state of another episode is restored by beginning that episode, which finds its mesh again.
    def get_state(self) -> Any:
        return {}

    def _require_surface(self, scene_id: str) -> None:
        if self._context.dataset.scene(scene_id).has_splats:
            raise SettingError(
                f"The lidar measures against a mesh or a map's walls, and {scene_id} is made of splats, which have no "
                "surface. Use `depth`, or give a forged scene's nav_map.yaml as `scene`"
            )
