"""A place to navigate: something to walk on and something to look at, each loaded only when asked for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.scenes.annotations import Annotations, SceneObject
from navarena_gym.scenes.habitat.dataset_config import DatasetConfig
from navarena_gym.scenes.meshes.mesh import Mesh
from navarena_gym.scenes.splats.cloud import Splats
from navarena_gym.storage.files import file_digest


@dataclass(frozen=True)
class SceneRequest:
    """What is known of a scene before its kind is. `kinds.open_scene` turns it into one.

    Args:
        scene_id: What its episodes call it.
        path: Where that leads. There need be nothing there.
        is_own: Whether the user named `path`, as `scene`. Otherwise it is in a data folder.
        navmesh: A navmesh to use in place of the scene's own.
        up_axis: Which axis of a mesh points up, if the user has said.
        scale: Metres to one unit of a mesh.
        checked: Whether to refuse a mesh that seems to lie on its side or not to be in metres.
        materials: The rules of `MeshFile` for a mesh in a data folder.
        config: The dataset config that its episodes name, if that was found.
        config_name: What they call that config, if they name one.
        folders: Where scenes were looked for.
    """

    scene_id: str
    path: Path
    is_own: bool
    navmesh: Path | None
    up_axis: str | None
    scale: float
    checked: bool
    materials: str
    config: DatasetConfig | None
    config_name: str | None
    folders: Sequence[Path]


class Scene(ABC):
    """Scenes are small hashable descriptions. Equal ones share whatever has been loaded for them."""

    @abstractmethod
    def load_navmesh(self, body: Body) -> NavMesh:
        """Return the floor on which a body can walk."""

    @abstractmethod
    def load_mesh(self, colored: bool) -> Mesh:
        """Return the scene's triangles in the world's frame. Unless `colored`, they may be far quicker to make."""

    @property
    def has_splats(self) -> bool:
        """Whether it is drawn from splats and not from a mesh."""
        return False

    def load_splats(self) -> Splats:
        """Return the splats of a scene that `has_splats`, in the world's frame."""
        raise NotImplementedError

    def objects(self) -> list[SceneObject]:
        """Return the annotated objects that have a box, in the form of a `labels.json`."""
        return [SceneObject.of(one) for one in self.annotations().objects if one.box and one.category]

    def annotations(self) -> Annotations:
        """Return its objects, regions and levels, as far as they are known."""
        return Annotations()

    def annotation_files(self) -> list[Path]:
        """Return the files that its annotations are read from, whether or not they are all there."""
        return []

    def label_digest(self) -> str | None:
        """Return a cache key for `load_label_mesh`, or None if any semantic ids are those of `load_mesh`."""
        return None

    def load_label_mesh(self) -> Mesh:
        """Return the second mesh from which a scene that has a `label_digest` takes its semantic ids.

        If it has no `semantic_ids`, its textures spell them: red is an id's low byte and green its high one.
        """
        raise NotImplementedError

    def content_digest(self) -> str | None:
        """Return the key under which work on the mesh is cached on disk, or None if that is not worthwhile."""
        return None

    def light_digest(self) -> str:
        """Return what its colours depend on, besides `content_digest`."""
        return ""

    def floor_digest(self) -> str | None:
        """Return a hash of the stored floor that is walked on, or None if that is only ever baked."""
        return file_digest(path) if (path := self.navmesh_file(Body())) else None

    def habitat_file(self) -> Path | None:
        """Return the mesh's file if Habitat can open it as it is, and otherwise None."""
        return None

    def navmesh_file(self, body: Body) -> Path | None:
        """Return the file that holds the navmesh for `body`, or None if that must be baked."""
        return None

    def missing_file(self, body: Body, pictures: bool) -> Path | None:
        """Return a file that the scene lacks and needs for `body`, or for `pictures`. None means that it has all."""
        return None

    def check_mesh_header(self, colored: bool) -> None:  # noqa: B027
        """Raise for a mesh that is plainly cut short, or that `load_mesh(colored)` cannot read, without loading it."""

    def semantic_labels(self) -> dict[int, str]:
        """Return the name of each semantic id, where the scene knows them."""
        return self.annotations().labels


def require_semantic_ids(present: bool) -> None:
    """Raise SettingError unless semantic ids are `present` in a scene that is asked for them."""
    if not present:
        raise SettingError(
            "This scene has no semantic ids. They come from NAME.semantic.glb and NAME.semantic.txt beside a scan of "
            "HM3D, from NAME_semantic.ply beside one of Matterport3D or Gibson, and from Replica's mesh_semantic.ply. "
            "Composed scenes, generated houses and their exports have their own."
        )


def bake_settings(body: Body) -> BakeSettings:
    """Return Habitat's settings for baking a navmesh for `body`."""
    return BakeSettings(
        body_height=float(body.height),
        body_radius=float(body.radius),
        climb=float(body.max_climb),
        slope=float(body.max_slope),
        cell_size=float(body.cell_size),
        cell_height=float(body.cell_height),
    )
