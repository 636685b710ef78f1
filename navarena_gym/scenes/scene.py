"""A place to navigate: something to walk on and something to look at, each loaded only when asked for."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.core.protocols import Body
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.mesh import Mesh
from navarena_gym.scenes.mesh_file import MeshFile


class Scene(ABC):
    """Scenes are small hashable descriptions. Equal ones share whatever has been loaded for them."""

    @abstractmethod
    def load_navmesh(self, body: Body) -> NavMesh: ...

    @abstractmethod
    def load_mesh(self, colored: bool) -> Mesh:
        """Without `colored`, only the shape and labels, which may be far quicker to make."""

    def content_digest(self) -> str | None:
        """A name for the mesh's content, under which work on it is kept on disk; None if that is not worthwhile."""
        return None

    def missing_file(self, body: Body, pictures: bool) -> Path | None:
        """A file that is needed to walk, and with `pictures` to see, but is absent."""
        return None


@dataclass(frozen=True)
class FileScene(Scene):
    """A mesh file and, as Habitat lays them out, a `.navmesh` of the same name beside it."""

    mesh_file: MeshFile
    chosen_navmesh: Path | None = None

    @property
    def navmesh_file(self) -> Path:
        return self.chosen_navmesh or self.mesh_file.path.with_suffix(".navmesh")

    def load_navmesh(self, body: Body) -> NavMesh:
        return NavMesh.load(self.navmesh_file)

    def load_mesh(self, colored: bool) -> Mesh:
        return self._present_mesh_file().load(colored)

    def content_digest(self) -> str:
        return self._present_mesh_file().digest()

    def missing_file(self, body: Body, pictures: bool) -> Path | None:
        needed = [self.mesh_file.path] * pictures + [self.navmesh_file]
        return next((path for path in needed if not path.is_file()), None)

    def _present_mesh_file(self) -> MeshFile:
        if not self.mesh_file.path.is_file():
            raise DataNotFoundError(f"Drawing needs the scene's mesh, and there is none at {self.mesh_file.path}")
        return self.mesh_file
