"""Works out why a mesh will not bake, or will bake wrongly: its unit, its up axis or its winding."""

import warnings
from typing import NamedTuple

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.navmesh.baking.floor import find_floor
from navarena_gym.navmesh.baking.grid import Grid, LimitError
from navarena_gym.navmesh.baking.solids import rasterise
from navarena_gym.navmesh.settings import BakeSettings

# A building's least extent is nearly always its height. Lengths are metres.
_LOWEST_BUILDING, _TALLEST_HOUSE, _SUSPICIOUS_HEIGHT, _ABSURD_HEIGHT = 1.8, 18.0, 50.0, 150.0
_UNITS = {0.001: "millimetres", 0.01: "centimetres"}

_SURVEY = BakeSettings(cell_size=0.1, cell_height=0.1)
_TOO_LOW_CEILING, _LOW_CEILING, _HIGH_CEILING = 1.8, 2.3, 3.6
_LEAST_ROOM = 1.0  # Square metres.
_SUSPICIOUS_GAIN, _DECISIVE_GAIN, _INSIDE_OUT_GAIN = 1.5, 2.0, 10.0

_AXIS_ADVICE = 'Pass the other up_axis: "y" suits most exported models, and "z" suits scenes made for Habitat.'
_WINDING_ADVICE = "Reverse the order of each triangle's corners: a floor's must run counter-clockwise from above."


class _FloorAreas(NamedTuple):
    total: float
    indoors: float  # Weighted by how like a storey the space above is.


def checked_mesh(vertices: np.ndarray, triangles: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Copies that kernels can index without checks, in the one layout for which they are compiled."""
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


def check_scale(vertices: np.ndarray, name: str) -> None:
    """Raise if the mesh is far too large for a building in metres, and warn if it may be."""
    extent = _extent(vertices)
    problem = f"{_describe(extent)}. {_scale_advice(extent)}"
    if extent.min() > _ABSURD_HEIGHT:
        raise FileFormatError(name, problem)
    if extent.min() > _SUSPICIOUS_HEIGHT:
        warnings.warn(f"{name}: {problem}", stacklevel=2)


def check_orientation(vertices: np.ndarray, triangles: np.ndarray, name: str) -> None:
    """Raise if the mesh very probably lies on its side. Warn if it may, or if it seems to be inside out."""
    vertices, triangles = checked_mesh(vertices, triangles, name)
    x, y, z = vertices.T
    try:
        given = _measure_floor(vertices, triangles)
        turns = [_measure_floor(np.column_stack(axes), triangles) for axes in ((x, z, -y), (x, -z, y))]
        reversed_ = _measure_floor(vertices, triangles[:, ::-1].copy())
    except LimitError:
        return  # Baking reports the size, which has to be put right first.
    turned = max(turns, key=lambda areas: areas.indoors)
    if reversed_.indoors > max(_INSIDE_OUT_GAIN * given.indoors, turned.indoors, _LEAST_ROOM):
        warnings.warn(
            f"{name}: the mesh seems to be inside out, with floors that face down. {_WINDING_ADVICE}", stacklevel=2
        )
        return

    _, height, depth = extent = _extent(vertices)
    gain = turned.indoors / max(given.indoors, _LEAST_ROOM)
    evidence = f"{_describe(extent)}, and a quarter turn gives it more floor under a ceiling of usual height"
    # Aisles between tall shelves also look like storeys when turned, but a building is seldom taller than it is deep.
    if gain >= _DECISIVE_GAIN and height > depth:
        raise FileFormatError(name, f"it seems to lie on its side: {evidence}. {_AXIS_ADVICE}")
    if (gain > 1 and height > depth) or (gain >= _SUSPICIOUS_GAIN and turned.total > given.total):
        warnings.warn(f"{name}: it may lie on its side: {evidence}. {_AXIS_ADVICE}", stacklevel=2)


def explain_too_large(vertices: np.ndarray, excess: str) -> str:
    extent = _extent(vertices)
    advice = (
        _scale_advice(extent)
        if extent.min() > _TALLEST_HOUSE
        else "If that size is wrong, set scale to the metres in one unit of the file, such as 0.001 or 0.01. "
        "Otherwise crop or simplify the mesh, and keep it near the origin."
    )
    return f"{_describe(extent)}, and baking it takes {excess}. {advice}"


def explain_no_floor(vertices: np.ndarray, triangles: np.ndarray, settings: BakeSettings) -> str:
    extent = _extent(vertices)
    a, b, c = vertices[triangles].astype(float).transpose(1, 0, 2)
    _, upward, sideways = np.cross(b - a, c - a).T / 2
    facing_up, facing_down = upward[upward > 0].sum(), -upward[upward < 0].sum()
    facing_up_if_turned = max(sideways[sideways > 0].sum(), -sideways[sideways < 0].sum())
    least_side = settings.least_region * settings.cell_size + 2 * settings.body_radius

    if np.median(extent) <= least_side:
        cause = "It is too small: if it is a building, raise scale, the metres in one unit of the file."
    elif facing_down > max(4 * facing_up, facing_up_if_turned):
        cause = f"Its floor faces down. {_WINDING_ADVICE}"
    elif facing_up_if_turned > 2 * facing_up:
        cause = f"It seems to lie on its side. {_AXIS_ADVICE}"
    else:
        cause = "Its floors are too cramped, low or steep: check scale and up_axis, or use a smaller body."
    body = f"{settings.body_height:g} m tall and {settings.body_radius:g} m in radius"
    return f"{_describe(extent)}, and has no walkable floor for a body {body}. {cause}"


def _measure_floor(vertices: np.ndarray, triangles: np.ndarray) -> _FloorAreas:
    grid = Grid.around(vertices, _SURVEY)
    floor = find_floor(rasterise(vertices, triangles, grid, _SURVEY.slope), grid)
    # Under the open sky, the top of the mesh stands in for a ceiling: a roofless room counts, and a roof does not.
    ceilings = np.minimum(floor.ceilings[floor.walkable] * _SURVEY.cell_height, grid.upper[1] - grid.lower[1])
    heights = ceilings - floor.levels[floor.walkable] * _SURVEY.cell_height
    tall_enough = np.clip((heights - _TOO_LOW_CEILING) / (_LOW_CEILING - _TOO_LOW_CEILING), 0, 1)
    likeness = tall_enough * np.square(_HIGH_CEILING / np.maximum(heights, _HIGH_CEILING))
    cell_area = _SURVEY.cell_size * _SURVEY.cell_size
    return _FloorAreas(len(heights) * cell_area, float(likeness.sum()) * cell_area)


def _extent(vertices: np.ndarray) -> np.ndarray:
    return np.ptp(np.asarray(vertices, float), axis=0) if len(vertices) else np.zeros(3)


def _describe(extent: np.ndarray) -> str:
    width, height, depth = (f"{length:,.0f}" if 100 <= length < 1e9 else f"{length:.3g}" for length in extent)
    return f"the mesh is {width} m wide, {depth} m deep and {height} m high"


def _scale_advice(extent: np.ndarray) -> str:
    for scale, unit in _UNITS.items():
        if _LOWEST_BUILDING <= extent.min() * scale < _TALLEST_HOUSE:
            return f"It is probably in {unit}: pass scale={scale}."
    return "Set scale to the metres in one unit: 0.001 for millimetres, 0.01 for centimetres, 0.0254 for inches."
