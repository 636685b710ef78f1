"""Finds the floor of a capture, whichever way up it lies.

RANSAC finds the large planes. A floor is one with little beneath it, which leaves the ceiling and the outer
walls as rivals; it is told from those by the clutter that stands on it.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.core.errors import SettingError, import_extra
from navarena_gym.forge import mapping
from navarena_gym.scenes.splats.cloud import Splats

_MOST_POINTS, _NEIGHBOURS, _MOST_PLANES = 30_000, 48, 24
_BENEATH, _MOST_BENEATH = 0.2, 0.2  # Metres, and a share that leaves room for a glossy floor's reflections.
_BACKGROUND = 5  # What is this many times farther out than the median point.
_FLATNESS, _MOST_POINTS_A_PATCH = 0.25, 64  # A plain floor is captured as a few large, flat splats.
_LOWEST_CEILING = 2.0
_LEAST_CLUTTER = 0.03  # Of all points. Less is no more than floaters.
_CLUTTER_BAND = (0.1, 1.0)
_LEAST_SHARE = 0.02  # Of all points, in a plane.
_LEAST_OF_THE_LARGEST = 0.35
_LEAST_SHARPNESS = 3.0  # How many times fuller a plane is than the layers beside it.
_LEAST_SPREAD = 0.15  # Metres, as a standard deviation across its narrower way.
_MOST_OFF_THE_HINT = math.radians(45)


class Plane(NamedTuple):
    """The points whose dot product with the unit vector `normal` is `offset`."""

    normal: np.ndarray
    offset: float

    def heights(self, points: np.ndarray) -> np.ndarray:
        """Return how far each of `points` is from the plane, on the side of its normal."""
        return points @ self.normal - self.offset

    def flipped(self) -> "Plane":
        """Return the same plane with its normal reversed."""
        return Plane(-self.normal, -self.offset)


class _Candidate(NamedTuple):
    """One side of a plane. Only what is straight above or beneath the plane counts."""

    plane: Plane
    size: int
    beneath: float  # A share of the points.
    top: float
    near_clutter: float  # The share of the clutter that is just above it,
    far_clutter: float  # and that which is just below the top.

    @classmethod
    def of(cls, plane: Plane, size: int, points: np.ndarray, is_clutter: np.ndarray) -> "_Candidate":
        heights, (low, high) = plane.heights(points), _CLUTTER_BAND
        top, clutter = float(np.percentile(heights, 99)), heights[is_clutter & (heights > -_BENEATH)]
        total = max(len(clutter), _LEAST_CLUTTER * len(points))
        near, far = (np.count_nonzero((low < gap) & (gap < high)) / total for gap in (clutter, top - clutter))
        return cls(plane, size, float(np.mean(heights < -_BENEATH)), top, near, far)

    @property
    def is_ceiling(self) -> bool:
        return self.near_clutter + 0.05 < self.far_clutter / 2

    @property
    def score(self) -> float:
        """In a bare room, the capture's own Z decides."""
        return math.sqrt(self.size) * (self.near_clutter + 0.1 + 0.1 * max(self.plane.normal[2], 0))


@dataclass(frozen=True)
class Ransac:
    """The settings of the search for planes.

    Args:
        distance_threshold: How far from a plane its points may be, in metres.
        ransac_n: The number of points that each guess is fitted to.
        num_iterations: The number of guesses.
    """

    distance_threshold: float
    ransac_n: int
    num_iterations: int


def surface_points(splats: Splats, voxel: float) -> np.ndarray:
    """Return one point in each voxel that has surface, so that a plane's count of points measures its area.

    The capture's far background is left out.
    """
    points = _one_a_voxel(splats.positions, voxel)
    if not len(points):
        return points
    middle = np.median(points, axis=0)
    reach = _BACKGROUND * np.median(np.linalg.norm(points - middle, axis=1))
    counts, scales = mapping.disc_areas(splats) / voxel**2, np.sort(splats.scales, axis=1)
    is_patch = (counts >= 2) & (scales[:, 0] < _FLATNESS * scales[:, 1])
    patches = mapping.disc_points(splats.take(is_patch), counts[is_patch].clip(max=_MOST_POINTS_A_PATCH).astype(int))
    points = _one_a_voxel(np.concatenate([points, *(spread for spread, _ in patches)]), voxel)
    return points[np.linalg.norm(points - middle, axis=1) <= reach]


def find_floor(points: np.ndarray, ransac: Ransac, up: np.ndarray | None) -> Plane:
    """Return the floor's plane among the result of `surface_points`. It roughly faces `up`, if that is known."""
    rng = np.random.default_rng(0)
    sample = points[rng.permutation(len(points))[:_MOST_POINTS]].astype(float)
    planes = _large_planes(sample, ransac, rng) if len(sample) > _NEIGHBOURS else []
    gaps = np.abs([plane.heights(sample) for plane in planes]).reshape(len(planes), len(sample))
    members = gaps < ransac.distance_threshold
    is_clutter = gaps.min(axis=0, initial=np.inf) > _CLUTTER_BAND[0] / 2
    sides = []
    for plane, on_it in zip(planes, members):
        over = _is_over(sample[on_it], sample)
        sides += [_Candidate.of(side, on_it.sum(), sample[over], is_clutter[over]) for side in (plane, plane.flipped())]
    candidates = [one for one in sides if one.beneath <= _MOST_BENEATH]
    if up is None:
        scored = [
            (one.score, one.plane)
            for one in candidates
            if one.size >= _LEAST_OF_THE_LARGEST * max(side.size for side in sides)
            and not one.is_ceiling
            and not any(_shows_to_be_a_wall(other, one) for other in candidates)
        ]
    else:
        scored = [(one.size, one.plane) for one in candidates if one.plane.normal @ up > math.cos(_MOST_OFF_THE_HINT)]
    if not scored:
        raise SettingError(
            "no floor was found: no large plane has the rest of the capture standing on it. If there is one, give "
            "coordinate_normalize its `up` axis or, if the capture is not in metres, its `scale`"
        )
    return _refitted(max(scored, key=lambda candidate: candidate[0])[1], points, ransac.distance_threshold)


def _refitted(plane: Plane, points: np.ndarray, threshold: float) -> Plane:
    for _ in range(4):
        near = points[np.abs(plane.heights(points)) < threshold]
        if len(near) < 3:
            break
        normal, centre, _ = _fitted(near.astype(float))
        normal = normal if normal @ plane.normal > 0 else -normal
        plane = Plane(normal, normal @ centre)
    return plane


def _large_planes(points: np.ndarray, ransac: Ransac, rng: np.random.Generator) -> list[Plane]:
    """Each guess is drawn from one neighbourhood: three points of a whole house would hardly ever share a plane."""
    tree = import_extra("scipy.spatial", "forge", "The forge").cKDTree(points)
    neighbours = tree.query(points[rng.integers(len(points), size=ransac.num_iterations)], _NEIGHBOURS)[1]
    normals, centres, _ = _fitted(points[rng.permuted(neighbours, axis=1)[:, : ransac.ransac_n]])
    guesses, threshold = list(map(Plane, normals, (normals * centres).sum(axis=1))), ransac.distance_threshold
    members = np.array([np.abs(guess.heights(points)) < threshold for guess in guesses])
    planes, unclaimed = [], np.ones(len(points), bool)
    for _ in range(_MOST_PLANES):
        best = np.count_nonzero(members & unclaimed, axis=1).argmax()
        plane = _refitted(_refitted(guesses[best], points, 2 * threshold), points, threshold)
        gaps, members[best] = np.abs(plane.heights(points)), False
        on_it = gaps < threshold
        is_sharp = on_it.sum() > _LEAST_SHARPNESS * np.count_nonzero((gaps > 4 * threshold) & (gaps < 5 * threshold))
        is_new = np.mean(on_it & unclaimed) > _LEAST_SHARE
        if is_sharp and is_new and _fitted(points[on_it])[2] > _LEAST_SPREAD:
            planes.append(plane)
        unclaimed &= gaps > 2 * threshold
    return planes


def _fitted(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
    """For one or more sets of points: the normal, the centre, and the narrower spread within the plane."""
    centre = points.mean(axis=-2)
    offsets = points - centre[..., None, :]
    variances, axes = np.linalg.eigh(offsets.swapaxes(-1, -2) @ offsets / points.shape[-2])
    return axes[..., 0], centre, np.sqrt(np.abs(variances[..., 1]))


def _shows_to_be_a_wall(other: _Candidate, one: _Candidate) -> bool:
    if other.plane.normal @ one.plane.normal > -0.9:  # Under a far larger ceiling, even if no floor outdoes it.
        return other.is_ceiling and other.size > 1.5 * one.size
    is_across_a_corridor = -other.plane.offset - one.plane.offset > 2 * _BENEATH and one.top < _LOWEST_CEILING
    return is_across_a_corridor and other.size > one.size / 2


def _is_over(patch: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which points lie straight above or beneath the rectangle round a flat patch, or just beside that."""
    along = np.linalg.eigh(np.cov(patch.T))[1][:, 1:]
    lower, upper = np.percentile(patch @ along, [1, 99], axis=0)
    return ((lower - _BENEATH <= points @ along) & (points @ along <= upper + _BENEATH)).all(axis=1)


def _one_a_voxel(points: np.ndarray, size: float) -> np.ndarray:
    voxels = np.floor(points / size).clip(-(2**40), 2**40).astype(np.int64)
    return points[np.unique(voxels @ (1, 1 << 21, 1 << 42), return_index=True)[1]]
