"""From triangles to a `.navmesh` file, in the stages of Habitat's bake and to the same polygons."""

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.navmesh.baking.detail import build_detail
from navarena_gym.navmesh.baking.diagnosis import explain_no_floor, explain_too_large
from navarena_gym.navmesh.baking.encoding import encode_navmesh
from navarena_gym.navmesh.baking.floor import STRAIGHT, edge_distances, find_floor
from navarena_gym.navmesh.baking.grid import Grid, LimitError, check_settings
from navarena_gym.navmesh.baking.outlines import trace_outlines
from navarena_gym.navmesh.baking.polygons import build_polygons
from navarena_gym.navmesh.baking.regions import form_regions
from navarena_gym.navmesh.baking.solids import rasterise
from navarena_gym.navmesh.baking.watershed import find_basins
from navarena_gym.navmesh.settings import BakeSettings

# Beyond this, single precision is coarser than a centimetre.
_FARTHEST_VERTEX = 100_000


def bake_navmesh(vertices: np.ndarray, triangles: np.ndarray, settings: BakeSettings, name: str) -> bytes:
    """The content of a `.navmesh` file. `name` is what messages call the mesh.

    Vertices are in metres with Y up. A triangle can be stood on if its corners run counter-clockwise from above.
    """
    check_settings(settings)
    vertices, triangles = _checked_arrays(vertices, triangles, name)
    try:
        data = _bake(vertices, triangles, _grid_around(vertices, settings, name), settings)
    except LimitError as excess:
        raise FileFormatError(name, explain_too_large(vertices, str(excess))) from None
    if data is None:
        raise FileFormatError(name, explain_no_floor(vertices, triangles, settings))
    return data


def _bake(vertices: np.ndarray, triangles: np.ndarray, grid: Grid, settings: BakeSettings) -> bytes | None:
    if not grid.width or not grid.depth:
        return None
    floor = find_floor(rasterise(vertices, triangles, grid, settings.slope), grid)
    clear_of_walls = floor.walkable & (edge_distances(floor, floor.walkable) >= min(STRAIGHT * grid.radius, 0xFFFF))
    least_island, merge_size = (int(side * side) for side in (settings.least_region, settings.merge_region))
    regions = form_regions(floor, find_basins(floor, clear_of_walls), grid.headroom, least_island, merge_size)
    longest_edge = int(np.float32(settings.longest_edge) / grid.cell_size)
    outlines = trace_outlines(floor, regions, grid.stride, settings.edge_error, longest_edge)
    polygons = build_polygons(outlines, int(settings.corners_per_polygon))
    if not len(polygons.corners):
        return None
    return encode_navmesh(polygons, build_detail(polygons, floor, regions, grid, settings), grid, settings)


def _checked_arrays(vertices: np.ndarray, triangles: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Writable copies of one layout, so that the kernels are compiled once."""
    vertices, triangles = np.asarray(vertices), np.asarray(triangles)
    if not triangles.size:
        raise FileFormatError(name, "the mesh has no triangles")
    if vertices.shape[1:] != (3,) or triangles.shape[1:] != (3,) or triangles.dtype.kind not in "iu":
        raise FileFormatError(name, "vertices must be rows of three numbers, and triangles rows of three integers")
    if triangles.min() < 0 or triangles.max() >= len(vertices):
        raise FileFormatError(name, "a triangle names a vertex that does not exist")
    with np.errstate(over="ignore"):
        vertices = np.array(vertices, np.float32, order="C")
    if not np.isfinite(vertices).all():
        raise FileFormatError(name, "a vertex is not finite")
    return vertices, np.array(triangles, np.uint32, order="C")


def _grid_around(vertices: np.ndarray, settings: BakeSettings, name: str) -> Grid:
    # Adding zero gives -0.0, whose sign a minimum keeps on some processors only, one spelling.
    lower, upper = (np.array([extreme(axis) for axis in vertices.T]) + np.float32(0) for extreme in (np.min, np.max))
    grid = Grid.around(lower, upper, settings)
    if (farthest := max(-lower.min(), upper.max())) > _FARTHEST_VERTEX:
        raise FileFormatError(name, f"the mesh lies {farthest:,.0f} m from the origin: move it there, or check scale")
    return grid
