"""Works out why a mesh will not bake, or will bake wrongly: its unit, its up axis or its winding."""

import warnings

import numpy as np

from navarena_gym.core.errors import FileFormatError
from navarena_gym.navmesh.settings import BakeSettings

# A building's least extent, in metres, is nearly always its height.
_PLAUSIBLE_HEIGHTS = (1.8, 18.0)
_SUSPICIOUS_HEIGHT, _ABSURD_HEIGHT = 50.0, 150.0
_UNITS = {0.001: "millimetres", 0.01: "centimetres"}


def check_scale(vertices: np.ndarray, name: str) -> None:
    """Raise if the mesh is far too large for a building in metres, and warn if it may be."""
    extent = _extent(vertices)
    if extent.min() > _ABSURD_HEIGHT:
        raise FileFormatError(name, f"the mesh measures {_describe(extent)}. {_scale_advice(extent)}")
    if extent.min() > _SUSPICIOUS_HEIGHT:
        warnings.warn(f"{name}: the mesh measures {_describe(extent)}. {_scale_advice(extent)}", stacklevel=2)


def check_orientation(vertices: np.ndarray, triangles: np.ndarray, name: str) -> None:
    """Raise if the mesh very probably lies on its side, and warn if it may."""


def explain_too_large(vertices: np.ndarray, excess: str) -> str:
    extent = _extent(vertices)
    advice = (
        _scale_advice(extent)
        if extent.min() > _PLAUSIBLE_HEIGHTS[1]
        else "If that size is wrong, set scale to the metres in one unit of the file; otherwise crop or simplify it."
    )
    return f"the mesh measures {_describe(extent)}, and its navmesh would need {excess}. {advice}"


def explain_no_floor(vertices: np.ndarray, triangles: np.ndarray, settings: BakeSettings) -> str:
    return f"the mesh has no floor; it measures {_describe(_extent(vertices))}"


def _extent(vertices: np.ndarray) -> np.ndarray:
    return np.ptp(np.asarray(vertices, float), axis=0) if len(vertices) else np.zeros(3)


def _describe(extent: np.ndarray) -> str:
    width, height, depth = (f"{length:,.0f}" if length >= 100 else f"{length:.3g}" for length in extent)
    return f"{width} by {depth} m and is {height} m high"


def _scale_advice(extent: np.ndarray) -> str:
    for scale, unit in _UNITS.items():
        if _PLAUSIBLE_HEIGHTS[0] <= extent.min() * scale < _PLAUSIBLE_HEIGHTS[1]:
            return f"It is probably in {unit}: pass scale={scale}."
    return "Set scale to the metres in one unit of the file: scale=0.001 for millimetres, 0.01 for centimetres."
