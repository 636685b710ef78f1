"""`habitat_sim.geo`: the directions of Habitat's frame, boxes, rays and splines."""

import itertools
import math
from typing import Any, NoReturn

import attrs
import numpy as np

from navarena_gym.core.errors import SettingError, import_extra
from navarena_gym.core.settings import check_count
from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.quaternions import Quaternion
from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.magnum.transformations import Matrix4
from navarena_gym.dropin.magnum.vectors import Vector3, Vector4
from navarena_gym.dropin.rotations import as_point
from navarena_gym.dropin.sim.points import BoxPoint, PointArray, habitat_point
from navarena_gym.dropin.versions import NEW_GEOMETRY, geometry_version, other_release
from navarena_gym.scenes.annotations import OrientedBox

__all__ = [
    *("BACK", "FRONT", "GRAVITY", "LEFT", "RIGHT", "UP", "OBB", "Ray"),
    *("build_catmull_rom_spline", "compute_gravity_aligned_MOBB", "get_transformed_bb"),
]

# These are made while habitat-lab is still importing, before its version is known.
RIGHT, UP, BACK = (axis.view(PointArray) for axis in np.eye(3, dtype=np.float32))
LEFT, GRAVITY, FRONT = -RIGHT, -UP, -BACK


@attrs.define
class Ray:
    """A half line."""

    origin: Vector3 = attrs.field(factory=Vector3, converter=Vector3)
    direction: Vector3 = attrs.field(factory=Vector3, converter=Vector3)


class BBox:
    """A box along the world's axes, as releases before 0.3.3 give it."""

    def __init__(self, center: Any, sizes: Any) -> None:
        self._center, self._sizes = as_point(center), as_point(sizes)

    @property
    def center(self) -> BoxPoint:
        return BoxPoint.of(self._center)

    @property
    def sizes(self) -> BoxPoint:
        return BoxPoint.of(self._sizes)

    def __repr__(self) -> str:
        return f"BBox(center={self.center}, sizes={self.sizes})"

    def __getattr__(self, name: str) -> NoReturn:
        if not name.startswith("_") and hasattr(Range3D, name):
            raise AttributeError(other_release(f"A box's {name}", "use its center and sizes", NEW_GEOMETRY))
        raise AttributeError(f"BBox has no attribute {name!r}")


def aligned_box(box: OrientedBox, version: str | None) -> Any:
    """Return the box along the world's axes that holds another, in a release's type."""
    lower, upper = box.bounds
    return Range3D(lower, upper) if version in (None, NEW_GEOMETRY) else BBox((lower + upper) / 2, upper - lower)


class OBB:
    """A box that may be turned.

    Args:
        center: Its middle. Or, as the only argument, a box along the world's axes.
        dimensions: The lengths of its sides.
        rotation: A `magnum.Quaternion`, or its four numbers as x, y, z, w.
    """

    def __init__(self, center: Any, dimensions: Any = None, rotation: Any = rotations.IDENTITY) -> None:
        self._version = geometry_version()
        if isinstance(center, BBox):
            center, dimensions, self._version = center.center, center.sizes, "0.2.4"
        elif dimensions is None:
            center, dimensions = Range3D(center).center(), Range3D(center).size()
        self._center, self._sizes = np.array(as_point(center)), np.array(as_point(dimensions))
        self._rotation = rotations.normalized(getattr(rotation, "xyzw", rotation))

    @classmethod
    def of(cls, box: OrientedBox, version: str | None) -> "OBB":
        """Return an annotation's box, which will answer in a release's types."""
        axes = box.axes * [1, 1, -1] if np.linalg.det(box.axes) < 0 else box.axes  # No rotation mirrors.
        made = cls(box.center, box.sizes, rotations.from_rows(axes.tolist()))
        made._version = version
        return made

    def _point(self, values: Any) -> Any:
        return habitat_point(values) if self._version in (None, NEW_GEOMETRY) else BoxPoint.of(values)

    def _matrix(self, linear: np.ndarray, offset: np.ndarray) -> Any:
        matrix = Matrix4.from_(linear, offset)
        return matrix if self._version in (None, NEW_GEOMETRY) else np.array(matrix)

    @property
    def _axes(self) -> np.ndarray:
        return rotations.as_rows(self._rotation)

    @property
    def center(self) -> Any:
        return self._point(self._center)

    @property
    def sizes(self) -> Any:
        return self._point(self._sizes)

    @property
    def half_extents(self) -> Any:
        return self._point(self._sizes / 2)

    @property
    def volume(self) -> float:
        return float(self._sizes.prod())

    @property
    def rotation(self) -> Any:
        """The four numbers x, y, z, w."""
        return Vector4(self._rotation) if self._version == NEW_GEOMETRY else np.array(self._rotation, np.float32)

    @property
    def local_to_world(self) -> Any:
        """The matrix that takes the cube from -1 to 1 onto the box."""
        return self._matrix(self._axes * self._sizes / 2, self._center)

    @property
    def world_to_local(self) -> Any:
        """The inverse of `local_to_world`."""
        with np.errstate(divide="ignore", invalid="ignore"):
            linear = (self._axes / (self._sizes / 2)).T
            return self._matrix(linear, -linear @ self._center)

    def _local(self, point: Any) -> np.ndarray:
        return (as_point(point) - self._center) @ self._axes

    def contains(self, point: Any, epsilon: float = 1e-6) -> bool:
        """Return whether a point is in the box, once that has grown by the fraction `epsilon`."""
        return bool(np.all(np.abs(self._local(point)) <= self._sizes / 2 * (1 + epsilon)))

    def closest_point(self, point: Any) -> Any:
        """Return the point of the solid box that is nearest to a point."""
        return self._point(self._center + self._axes @ self._local(point).clip(-self._sizes / 2, self._sizes / 2))

    def distance(self, point: Any) -> float:
        """Return the distance from a point to the solid box."""
        return 0.0 if self.contains(point) else math.dist(self.closest_point(point), as_point(point))

    def to_aabb(self) -> Any:
        """Return the least box along the world's axes that holds this one."""
        return aligned_box(OrientedBox(self._center, self._sizes, self._axes), self._version)

    def rotate(self, rotation: Quaternion) -> "OBB":
        """Turn the box about its middle, and return it."""
        self._rotation = rotations.normalized(rotations.multiply(rotation.xyzw, self._rotation))
        return self


def compute_gravity_aligned_MOBB(gravity: Any, points: Any) -> OBB:
    """Return the box round some points that has the least footprint, of those whose -Z is along `gravity`."""
    cloud = np.array([as_point(point) for point in points])
    if not len(cloud):
        raise SettingError("compute_gravity_aligned_MOBB needs at least one point")
    upright = rotations.as_rows(rotations.between(as_point(gravity), (0, 0, -1)))
    plan = (cloud @ upright.T)[:, :2]
    hull = import_extra("scipy.spatial", "dropin", "compute_gravity_aligned_MOBB").ConvexHull
    # One side lies along an edge of the hull. QJ lets Qhull take points that are in a line.
    corners = plan[hull(plan, qhull_options="QJ").vertices] if len(plan) > 3 else plan
    edges = (np.roll(corners, -1, axis=0) - corners) @ [1, 1j]
    headings = np.unique(np.angle(edges).round(7) % round(math.pi / 2, 7))
    turned = np.outer(np.exp(-1j * headings), corners @ [1, 1j])
    heading = headings[np.argmin(np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1))]
    axes = upright.T @ rotations.as_rows(rotations.about_axis(heading, rotations.Z_AXIS))
    local = OrientedBox.around(cloud @ axes)
    return OBB(axes @ local.center, local.sizes, rotations.from_rows(axes.tolist()))


def get_transformed_bb(range: Any, xform: Any) -> Range3D:
    """Return the least box along the axes that holds a `Range3D` after a `Matrix4` has moved it."""
    box, matrix = Range3D(range), Matrix4(xform)
    corners = [matrix.transform_point(corner) for corner in itertools.product(*zip(box.min, box.max))]
    return Range3D(np.min(corners, axis=0), np.max(corners, axis=0))


def build_catmull_rom_spline(key_points: Any, num_interpolations: int, alpha: float = 0.5) -> list[Vector3]:
    """Return a smooth curve through some points.

    Args:
        key_points: Two or more, each apart from the one before.
        num_interpolations: How many points to give from each key point to the next, both included.
        alpha: 0 for the uniform spline, 0.5 for the centripetal and 1 for the chordal.
    """
    points = np.array([as_point(point) for point in key_points])
    check_count("num_interpolations", num_interpolations, least=2)
    if len(points) < 2 or not np.diff(points, axis=0).any(axis=1).all():
        raise SettingError("A spline needs two or more key points, each apart from the one before")
    points = np.vstack([2 * points[0] - points[1], points, 2 * points[-1] - points[-2]])
    knots = np.append(0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1) ** np.clip(alpha, 0, 1)))
    curve: list[Vector3] = []
    for first in range(len(points) - 3):
        own_knots, blends = knots[first : first + 4], list(points[first : first + 4])
        times = np.linspace(own_knots[1], own_knots[2], num_interpolations)[:, None]
        # Barry and Goldman's pyramid: each row blends neighbours of the row before, between these pairs of knots.
        for pairs in ([(0, 1), (1, 2), (2, 3)], [(0, 2), (1, 3)], [(1, 2)]):
            shares = [(times - own_knots[start]) / (own_knots[end] - own_knots[start]) for start, end in pairs]
            blends = [a + (b - a) * share for (a, b), share in zip(itertools.pairwise(blends), shares)]
        curve += map(Vector3, blends[0])
    return curve
