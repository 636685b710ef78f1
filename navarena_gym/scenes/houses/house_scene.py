"""A generated house as a scene: of triangles, or of splats, as the forge would make it from a perfect capture."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.annotations import AnnotatedObject, Annotations, OrientedBox, Region, SceneObject, write_labels
from navarena_gym.scenes.houses.categories import FURNITURE_CATEGORIES, OBJECT_CATEGORIES, goal_category
from navarena_gym.scenes.houses.house import build_house
from navarena_gym.scenes.houses.meshing import house_mesh, obstacle_mesh
from navarena_gym.scenes.houses.model import CEILING_HEIGHT, House, HouseSeeds, Item, Rectangle
from navarena_gym.scenes.maps.asset_scene import ASSET_FILES
from navarena_gym.scenes.maps.occupancy import map_of_mesh
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.scene import Scene, SceneRequest, bake_settings
from navarena_gym.scenes.splats.cloud import Splats
from navarena_gym.scenes.splats.files import write_ply
from navarena_gym.scenes.splats.sampling import splats_from_mesh

_NAME = re.compile(r"(?:generated/)?house-(\d{1,19})-(\d{1,19})-(\d{1,19})(?:\.glb)?")
_CATEGORIES = (*FURNITURE_CATEGORIES, *OBJECT_CATEGORIES)
_recent_house = functools.lru_cache(maxsize=128)(build_house)

GROUP = "generated-splats"
USUAL_SPLAT_COUNT = 300_000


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

    def annotations(self) -> Annotations:
        house, ids = self.house, {name: number for number, name in enumerate(_CATEGORIES)}
        objects = []
        for item in (*house.furniture, *house.objects):
            category, place = goal_category(item.category), house.rooms[item.room].semantic_id
            box, raw = _box(item.footprint, item.bottom, item.top), (item.category, ids[item.category])
            objects.append(AnnotatedObject(item.semantic_id, category, ids[category], place, box, *raw))
        regions = tuple(
            Region(room.semantic_id, room.kind, -1, room.storey, _box(room.area, floor, floor + CEILING_HEIGHT))
            for room in house.rooms
            for floor in [room.floor_height]
        )
        return Annotations("generated", tuple(objects), regions, categories=dict(enumerate(_CATEGORIES)))

    def semantic_labels(self) -> dict[int, str]:
        return dict(self.house.semantic_labels)


def _box(area: Rectangle, bottom: float, top: float) -> OrientedBox:
    return OrientedBox.around([(area.min_x, bottom, area.min_z), (area.max_x, top, area.max_z)])


def _as_object(item: Item) -> SceneObject:
    min_x, min_z, max_x, max_z = item.footprint
    box = np.array([(min_x, -max_z, item.bottom), (max_x, -min_z, item.top)])
    notes = {"confidence": 1.0, "source": "ground_truth", "semantic_id": item.semantic_id}
    return SceneObject(
        f"{item.category.replace(' ', '_')}_{item.semantic_id}", item.category, box.mean(axis=0), box, notes
    )


@dataclass(frozen=True)
class SplatHouseScene(HouseScene):
    """Only its ground floor is walked, since a map has one storey."""

    @classmethod
    def named(cls, scene_id: str) -> HouseScene:
        return super().named(scene_id.removeprefix(f"{GROUP}/"))

    @property
    def scene_id(self) -> str:
        return "{}/house-{}-{}-{}".format(GROUP, *self.seeds)

    @property
    def has_splats(self) -> bool:
        return True

    def load_navmesh(self, body: Body) -> NavMesh:
        return map_of_mesh(house_mesh(self.house, colored=False)).navmesh(body.radius, self.scene_id)

    def load_splats(self, count: int = USUAL_SPLAT_COUNT) -> Splats:
        return splats_from_mesh(house_mesh(self.house, colored=True), count)

    def load_mesh(self, colored: bool) -> Mesh:
        raise SettingError(f"{self.scene_id} is made of splats, which only the native simulator draws")

    def write_capture(self, folder: Path, count: int) -> None:
        """As the forge takes one: the splats and their labels, with Z up."""
        write_ply(self.load_splats(count).to_z_up(), folder / ASSET_FILES["source_ply"])
        write_labels(self.objects(), folder / ASSET_FILES["labels"])


def house_named(name: str) -> HouseScene | None:
    """Of either kind, or None if the name is of no generated house."""
    try:
        return (SplatHouseScene if name.startswith(f"{GROUP}/") else HouseScene).named(name)
    except SettingError:
        return None


def open_house(request: SceneRequest) -> Scene | None:
    """The kind of scene that is made by code from its name. An exported house has an ending, and is a mesh."""
    return None if request.is_own or PurePosixPath(request.scene_id).suffix else house_named(request.scene_id)
