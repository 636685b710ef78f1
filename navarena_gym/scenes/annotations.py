"""What a scene's annotators say is in it: objects, regions and levels, in the world's frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class OrientedBox(NamedTuple):
    """A box in metres, with Y up.

    Attributes:
        center: (3,), its middle.
        sizes: (3,), the lengths of its sides along its own axes.
        axes: (3, 3), those axes as columns.
    """

    center: np.ndarray
    sizes: np.ndarray
    axes: np.ndarray

    @classmethod
    def around(cls, points: ArrayLike) -> "OrientedBox":
        """Return the smallest box along the world's axes that holds the (N, 3) `points`."""
        array = np.asarray(points, float)
        lower, upper = array.min(axis=0), array.max(axis=0)
        return cls((lower + upper) / 2, upper - lower, np.eye(3))

    @property
    def bounds(self) -> np.ndarray:
        """The lower and the upper corner of the box along the world's axes that holds this one."""
        reach = np.abs(self.axes) @ self.sizes / 2
        return np.array([self.center - reach, self.center + reach])


class AnnotatedObject(NamedTuple):
    """One object.

    Attributes:
        semantic_id: The value of its pixels in a `semantic` picture.
        category: Its category: in Matterport3D that of mpcat40, and elsewhere the annotators' own word.
        category_id: The dataset's number for that category, or -1.
        region: The `region_id` of the region that it is in, if that is known.
        box: Its box, if that is known.
        raw_category: A finer name, where the dataset has one, and otherwise `category` again.
        raw_category_id: The dataset's number for that name, or -1.
    """

    semantic_id: int
    category: str
    category_id: int
    region: int | None
    box: OrientedBox | None
    raw_category: str
    raw_category_id: int


class Region(NamedTuple):
    """A room, or a part of one.

    Attributes:
        region_id: The dataset's number for it.
        category: Its kind, such as `bedroom`. HM3D gives none.
        category_id: The dataset's number for that kind, or -1.
        level: The `level_id` of its storey, if that is known.
        box: Its box, if that is known.
        name: Its own name, if it has one.
        outline: (N, 3), the corners of its floor, if they are known.
    """

    region_id: int
    category: str = ""
    category_id: int = -1
    level: int | None = None
    box: OrientedBox | None = None
    name: str = ""
    outline: np.ndarray | None = None

    def contains(self, point: ArrayLike) -> bool:
        """Return whether `point` is in the region's box, and within its outline if it has one."""
        place = np.asarray(point, float)
        if self.box is None or (place < self.box.bounds[0]).any() or (place > self.box.bounds[1]).any():
            return False
        if self.outline is None:
            return True
        starts = (self.outline - place)[:, ::2]
        ends = np.roll(starts, -1, axis=0)
        # An odd number of its edges cross the ray from the point along +X.
        rises, areas = ends[:, 1] - starts[:, 1], starts[:, 0] * ends[:, 1] - starts[:, 1] * ends[:, 0]
        return bool(np.count_nonzero(((starts[:, 1] > 0) != (ends[:, 1] > 0)) & (areas * rises > 0)) % 2)


class Level(NamedTuple):
    """A storey.

    Attributes:
        level_id: The dataset's number for it.
        box: Its box.
    """

    level_id: int
    box: OrientedBox


@dataclass(frozen=True)
class Annotations:
    """All that is known of a scene's contents. A scene without annotations has an empty one.

    Args:
        format: `hm3d`, `mp3d`, `replica`, `gibson` or `generated`, or empty.
        objects: The objects. In a composed scene, several may share a `semantic_id`.
        regions: The regions.
        levels: The storeys.
        categories: The name of each `category_id`.
        box: The box of the whole scene, if the annotations give one.
    """

    format: str = ""
    objects: tuple[AnnotatedObject, ...] = ()
    regions: tuple[Region, ...] = ()
    levels: tuple[Level, ...] = ()
    categories: Mapping[int, str] = field(default_factory=dict)
    box: OrientedBox | None = None

    @property
    def labels(self) -> dict[int, str]:
        """The category of each semantic id."""
        return {one.semantic_id: one.category for one in self.objects}
