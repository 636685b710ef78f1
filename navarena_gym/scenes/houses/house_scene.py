"""A generated house as a scene."""

import functools
import re
from dataclasses import dataclass

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.houses.house import build_house
from navarena_gym.scenes.houses.meshing import house_mesh, obstacle_mesh
from navarena_gym.scenes.houses.model import House, HouseSeeds, Item
from navarena_gym.scenes.labels import SceneObject
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.scene import Scene, bake_settings

_NAME = re.compile(r"(?:generated/)?house-(\d{1,19})-(\d{1,19})-(\d{1,19})(?:\.glb)?")
_recent_house = functools.lru_cache(maxsize=128)(build_house)


@dataclass(frozen=True)
class HouseScene(Scene):
    """A generated house. Nothing is kept on disk, since making a house again is about as quick as reading it.

    Args:
        seeds: The three seeds that decide the house.
    """

    seeds: HouseSeeds

    @classmethod
    def named(cls, scene_id: str) -> "HouseScene":
        """Return the house whose `scene_id` is `house-PLAN-FURNITURE-OBJECTS`. Its folder and ending are optional."""
        if not (match := _NAME.fullmatch(scene_id)):
            raise SettingError(f"{scene_id!r} is no generated house: those are named house-PLAN-FURNITURE-OBJECTS")
        return cls(HouseSeeds(*map(int, match.groups())))

    @property
    def scene_id(self) -> str:
        """Where `navarena data export` puts it, so that an episode has the same key on disk and off."""
        return "generated/house-{}-{}-{}.glb".format(*self.seeds)

    @property
    def house(self) -> House:
        """Its rooms, furniture and objects."""
        return _recent_house(self.seeds)

    def load_navmesh(self, body: Body) -> NavMesh:
        mesh = obstacle_mesh(self.house)
        data = bake_navmesh(mesh.vertices, mesh.triangles, bake_settings(body), self.scene_id)
        return NavMesh(data, f"baked from {self.scene_id}")

    def load_mesh(self, colored: bool) -> Mesh:
        return house_mesh(self.house, colored)

    def objects(self) -> list[SceneObject]:
        return list(map(_as_object, (*self.house.furniture, *self.house.objects)))

    def semantic_labels(self) -> dict[int, str]:
        return dict(self.house.semantic_labels)


def _as_object(item: Item) -> SceneObject:
    min_x, min_z, max_x, max_z = item.footprint
    box = np.array([(min_x, -max_z, item.bottom), (max_x, -min_z, item.top)])
    notes = {"confidence": 1.0, "source": "ground_truth", "semantic_id": item.semantic_id}
    return SceneObject(
        f"{item.category.replace(' ', '_')}_{item.semantic_id}", item.category, box.mean(axis=0), box, notes
    )
