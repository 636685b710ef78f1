"""A planar lidar."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.episode import Episode
from navarena_gym.kernels.packed import PackedArrays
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

    def reset(self, slot: int, episode: Episode) -> None:
        scene = self._context.simulator.scene(slot)
        if scene.has_splats:
            raise SettingError(
                f"The lidar measures against a mesh or a map's walls, and {episode.scene_id} is made of splats, which "
                "have no surface. Use `depth`, or give a forged scene's nav_map.yaml as `scene`"
            )
        self._meshes[slot] = drawable_of(scene, colored=False)

    def observe(self) -> np.ndarray:
        agents, protocol = self._context.simulator.agents, self.protocol
        eyes = np.column_stack([agents["position"], agents["yaw"]])
        eyes[:, 1] += self._context.settings.column("lidar_height")
        meshes: list[PackedArrays] = self._meshes
        return scan(np.array([mesh.address for mesh in meshes]), eyes, protocol.lidar_beams, protocol.lidar_range)

    # A state of another episode is restored by beginning that episode, which finds its mesh again.
    def get_state(self) -> Any:
        return {}
