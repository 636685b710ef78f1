"""From triangles to a `.navmesh` file, in the stages of Habitat's bake and to the same polygons."""

import dataclasses

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.navmesh.baking.detail import build_detail
from navarena_gym.navmesh.baking.diagnosis import checked_mesh, explain_no_floor, explain_too_large
from navarena_gym.navmesh.baking.encoding import encode_navmesh
from navarena_gym.navmesh.baking.floor import MOST_CELLS, STRAIGHT, edge_distances, find_floor
from navarena_gym.navmesh.baking.grid import Grid, LimitError, check_settings
from navarena_gym.navmesh.baking.outlines import trace_outlines
from navarena_gym.navmesh.baking.polygons import build_polygons
from navarena_gym.navmesh.baking.regions import form_regions
from navarena_gym.navmesh.baking.solids import rasterise
from navarena_gym.navmesh.baking.triangulation import bridge_holes
from navarena_gym.navmesh.baking.watershed import find_basins
from navarena_gym.navmesh.settings import BakeSettings

_WIDER_CELLS = (0.1, 0.15, 0.2)


def bake_navmesh(vertices: np.ndarray, triangles: np.ndarray, settings: BakeSettings, name: str) -> bytes:
    """Bake the walkable surface of a mesh, and return the content of its `.navmesh` file.

    Args:
        vertices: (V, 3), in metres with Y up.
        triangles: (T, 3) indices. A triangle can be stood on if its corners run counter-clockwise from above.
        settings: The body and the size of the voxels.
        name: What messages call the mesh.

    Raises:
        FileFormatError: The mesh is too large, or has no floor for this body.

    Examples:
        >>> from navarena_gym.navmesh.navmesh import NavMesh
        >>> corners = np.array([[0, 0, 0], [0, 0, 4], [4, 0, 4], [4, 0, 0]])
        >>> floor = NavMesh(bake_navmesh(corners, np.array([[0, 1, 2], [0, 2, 3]]), BakeSettings(), "floor"))
        >>> round(floor.area, 1)  # The body keeps away from the edge.
        13.7
    """
    return _bake_first_that_fits(vertices, triangles, [settings], name)[0]


def bake_at_any_width(
    vertices: np.ndarray, triangles: np.ndarray, settings: BakeSettings, name: str
) -> tuple[bytes, float]:
    """Bake as `bake_navmesh` does, with wider cells if there are too many. Return the file and the `cell_size` used."""
    choices = [settings]
    for cell_size in (size for size in _WIDER_CELLS if size > settings.cell_size):
        least, merged = (
            side * settings.cell_size / cell_size for side in (settings.least_region, settings.merge_region)
        )
        choices.append(dataclasses.replace(settings, cell_size=cell_size, least_region=least, merge_region=merged))
    return _bake_first_that_fits(vertices, triangles, choices, name)


def _bake_first_that_fits(
    vertices: np.ndarray, triangles: np.ndarray, choices: list[BakeSettings], name: str
) -> tuple[bytes, float]:
    check_settings(choices[0])
    vertices, triangles = checked_mesh(vertices, triangles, name)
    for settings in choices:
        try:
            grid = Grid.around(vertices, settings)
            # Level ground fills every column, so finding that out by baking would only waste time and memory.
            if settings not in (choices[0], choices[-1]) and grid.width * grid.depth > MOST_CELLS:
                continue
            data = _bake(vertices, triangles, grid, settings)
        except LimitError as error:
            excess = str(error)
            continue
        if data is None:
            raise FileFormatError(name, explain_no_floor(vertices, triangles, settings))
        return data, settings.cell_size
    raise FileFormatError(name, explain_too_large(vertices, excess))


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
