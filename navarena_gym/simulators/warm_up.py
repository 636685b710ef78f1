"""Calls the native simulator's kernels on a scene of one triangle, so that they are compiled."""

import numpy as np

from navarena_gym.navmesh import file_format
from navarena_gym.navmesh.follower import Gait, plan_strides
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.meshes.cpu import draw
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.meshes.mesh import Mesh, Texture
from navarena_gym.simulators.motion import SURROUNDINGS, move_agents
from navarena_gym.simulators.simulator import AGENT, MOTION

_CORNERS = np.array([(0, 0, 0), (0, 0, 4), (4, 0, 0)], np.float32)


def find_paths() -> None:
    """Ask a navmesh what episodes, the oracle and a step ask, in the order in which they do."""
    navmesh, start, goal = NavMesh(_navmesh_file()), (0.5, 0, 0.5), (2, 0, 1)
    navmesh.snap(start)
    navmesh.path(start, goal)
    plan_strides(navmesh, Gait(0.25, 0.25, True), start, 0, navmesh.locate(goal), 0.5)
    move_agents(0, 1, np.zeros(0, AGENT), np.zeros(0, MOTION), np.zeros(0, SURROUNDINGS), True)


def draw_meshes() -> None:
    """Prepare and draw a textured mesh."""
    texture = Texture(2, 2, lambda: np.zeros((2, 2, 3), np.uint8))
    mesh = Mesh(_CORNERS, np.array([(0, 1, 2)]), _CORNERS[:, ::2], None, np.zeros(1, int), [texture])
    prepared = prepare_mesh(mesh)
    draw(np.array([prepared.address]), np.zeros((1, 5)), [Camera(8, 8, 90, rgb=True)])


def _navmesh_file() -> bytes:
    """It is not baked, since baking is what the process that waits is compiling meanwhile."""

    def record(dtype: np.dtype, **fields: object) -> bytes:
        values = np.zeros((), dtype)
        for name, value in fields.items():
            values[name] = value
        return values.tobytes()

    counts = {"polygons": 1, "vertices": 3, "detail_meshes": 1, "detail_triangles": 1}
    parts = (
        record(file_format.SET_HEADER, magic=b"TESM", version=1, tile_count=1),
        record(file_format.TILE_ENTRY),
        record(file_format.TILE_HEADER, magic=b"VAND", version=7, body_height=1, body_radius=0.1, climb=0.2, **counts),
        _CORNERS.tobytes(),
        record(file_format.FILE_POLYGON, vertices=(0, 1, 2, 0, 0, 0), flags=1, corner_count=3),
        record(file_format.DETAIL_MESH, triangle_count=1),
        record(file_format.DETAIL_TRIANGLE, corners=(0, 1, 2)),
    )
    return b"".join(parts)
