"""The categories that supervise the side loss on the colour picture. The policy never sees them."""

import numpy as np
from gymnasium.vector import VectorEnv

from navarena_gym.core.errors import SettingError

_MOST_IDS = 1 << 12
_PIXEL_STRIDE = 2


class CategoryLabels:
    """Turns each environment's semantic ids into categories that mean the same in every scene.

    Object goals keep their ids, and other names get the next free number as they are first met.

    Args:
        envs: The vector environment, with the `semantic` sensor.
        count: The number of categories that the network has. Names beyond it share the last.

    Attributes:
        names: The name of each category so far. A resumed run must restore it.
    """

    def __init__(self, envs: VectorEnv, count: int) -> None:
        self._envs, self._count = envs, count
        self._dataset = envs.episodes  # type: ignore[attr-defined]
        goals = self._dataset.info.categories or {}
        self.names = {**goals, "": max(goals.values(), default=-1) + 1}
        self._tables = np.zeros((envs.num_envs, _MOST_IDS), np.int16)
        self._scenes: list[str | None] = [None] * envs.num_envs

    def of(self, semantic: np.ndarray, scene_ids: np.ndarray) -> np.ndarray:
        """Return the category of every other pixel of a batch of `semantic` pictures, taken in `scene_ids`."""
        for slot in np.flatnonzero(scene_ids != self._scenes).tolist():
            self._read_scene(slot, scene_ids[slot])
        ids = semantic[:, ::_PIXEL_STRIDE, ::_PIXEL_STRIDE, 0].clip(max=_MOST_IDS - 1)
        return self._tables[np.arange(len(ids))[:, None, None], ids]

    def _read_scene(self, slot: int, scene_id: str) -> None:
        labels = self._dataset.scene(scene_id).semantic_labels()
        if not labels:
            raise SettingError(f"The objects of {scene_id} have no names: set side_losses.categories to 0")
        self._scenes[slot], self._tables[slot] = scene_id, self.names[""]
        for semantic_id, name in labels.items():
            if semantic_id < _MOST_IDS - 1:
                self._tables[slot, semantic_id] = min(self.names.setdefault(name, len(self.names)), self._count - 1)
