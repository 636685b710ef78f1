"""A generated house as a splat scene: what the forge would make of a perfect capture of it."""

from dataclasses import dataclass
from pathlib import Path

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.houses.meshing import house_mesh
from navarena_gym.scenes.labels import write_labels
from navarena_gym.scenes.maps.asset_scene import ASSET_FILES
from navarena_gym.scenes.maps.occupancy import map_of_mesh
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.splats.cloud import Splats
from navarena_gym.scenes.splats.files import write_ply
from navarena_gym.scenes.splats.sampling import splats_from_mesh

GROUP = "generated-splats"
USUAL_SPLAT_COUNT = 300_000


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
