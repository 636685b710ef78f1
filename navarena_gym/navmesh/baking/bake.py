"""From triangles to a `.navmesh` file, in the stages of Habitat's bake and to the same polygons."""

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.navmesh.baking.detail import build_detail
from navarena_gym.navmesh.baking.diagnosis import checked_mesh, explain_no_floor, explain_too_large
from navarena_gym.navmesh.baking.encoding import encode_navmesh
from navarena_gym.navmesh.baking.floor import STRAIGHT, edge_distances, find_floor
from navarena_gym.navmesh.baking.grid import Grid, LimitError, check_settings
from navarena_gym.navmesh.baking.outlines import trace_outlines
from navarena_gym.navmesh.baking.polygons import build_polygons
from navarena_gym.navmesh.baking.regions import form_regions
from navarena_gym.navmesh.baking.solids import rasterise
from navarena_gym.navmesh.baking.triangulation import bridge_holes
from navarena_gym.navmesh.baking.watershed import find_basins
from navarena_gym.navmesh.settings import BakeSettings


def bake_navmesh(vertices: np.ndarray, triangles: np.ndarray, settings: BakeSettings, name: str) -> bytes:
    """Bake the walkable surface of a mesh, and return the content of its `.navmesh` file.

    Args:
        vertices: (V, 3), in metres with Y up.
        triangles: (T, 3) indices. A triangle can be stood on if its corners run counter-clockwise from above.
        settings: The body and the size of the voxels.
        name: What messages call the mesh.

    Raises:
        FileFormatError: The mesh is too large, or has no floor for this body.
    """
    check_settings(settings)
    vertices, triangles = checked_mesh(vertices, triangles, name)
    try:
        data = _bake(vertices, triangles, Grid.around(vertices, settings), settings)
    except LimitError as excess:
        raise FileFormatError(name, explain_too_large(vertices, str(excess))) from None
    if data is None:
        raise FileFormatError(name, explain_no_floor(vertices, triangles, settings))
    return data


def _bake(vertices: np.ndarray, triangles: np.ndarray, grid: Grid, settings: BakeSettings) -> bytes | None:
    floor = find_floor(rasterise(vertices, triangles, grid, settings.slope), grid)
    clear_of_walls = floor.walkable & (edge_distances(floor, floor.walkable) >= min(STRAIGHT * grid.radius, 0xFFFF))
    least_island, merge_size = (int(side * side) for side in (settings.least_region, settings.merge_region))
    regions = form_regions(floor, find_basins(floor, clear_of_walls), grid.headroom, least_island, merge_size)
    longest_edge = int(np.float32(settings.longest_edge) / grid.cell_size)
    outlines = bridge_holes(trace_outlines(floor, regions, grid.stride, settings.edge_error, longest_edge))
    if not outlines:
        return None
    polygons = build_polygons(outlines, int(settings.corners_per_polygon))
    if not len(polygons.corners):
        return None
    return encode_navmesh(polygons, build_detail(polygons, floor, regions, grid, settings), grid, settings)
