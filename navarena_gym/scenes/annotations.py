"""What a scene's annotators say is in it: objects, regions and levels, and NavArena's `labels.json`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.core.poses import to_z_up
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.json_files import id_as_number, id_as_text, read_json, write_json

SCHEMA_VERSION = "1.0"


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


class SceneObject(NamedTuple):
    """As in the file, with Z up."""

    instance_id: str
    category: str
    position: np.ndarray
    box: np.ndarray | None  # The lower and the upper corner.
    notes: dict[str, Any]  # Its other keys.

    @classmethod
    def of(cls, annotated: AnnotatedObject) -> "SceneObject":
        """Return `annotated`, which must have a box, in this form."""
        assert annotated.box
        box, name = np.sort(to_z_up(annotated.box.bounds), axis=0), annotated.category.replace(" ", "_")
        notes = {"confidence": 1.0, "source": "ground_truth", "semantic_id": annotated.semantic_id}
        return cls(f"{name}_{annotated.semantic_id}", annotated.category, box.mean(axis=0), box, notes)

    def transformed(self, matrix: np.ndarray) -> "SceneObject":
        """By a 4 by 4 matrix. The new box holds the old one."""
        linear, shift = matrix[:3, :3], matrix[:3, 3]
        box = self.box
        if box is not None:
            half = np.abs(linear) @ (box[1] - box[0]) / 2
            box = linear @ box.mean(axis=0) + shift + [-half, half]
        return self._replace(position=linear @ self.position + shift, box=box)

    def as_json(self) -> dict[str, Any]:
        box = None if self.box is None else dict(zip(("min", "max"), self.box.round(4).tolist()))
        named = {"instance_id": self.instance_id, "category": self.category}
        return named | {"position": self.position.round(4).tolist(), "bounding_box": box} | self.notes


def read_labels(path: Path) -> list[SceneObject]:
    with while_reading(path):
        return list(map(_object, read_json(path)["labels"]))


def write_labels(objects: Iterable[SceneObject], path: Path) -> None:
    write_json(path, {"schema_version": SCHEMA_VERSION, "labels": [one.as_json() for one in objects]})


def _object(label: dict[str, Any]) -> SceneObject:
    notes = dict(label)
    instance_id, category, box = (
        id_as_text("instance_id", notes.pop("instance_id")),
        notes.pop("category"),
        notes.pop("bounding_box", None),
    )
    if (semantic_id := notes.pop("semantic_id", None)) is not None:
        notes["semantic_id"] = id_as_number("semantic_id", semantic_id)
    if not isinstance(category, str) or not category.strip():
        raise ValueError(f"the category of {instance_id} must be a name, not {category!r}")
    points = np.array([notes.pop("position"), *([box["min"], box["max"]] if box else [])], float)
    if points.shape[1:] != (3,) or not np.isfinite(points).all():
        raise ValueError(f"the position and box of {instance_id} must be three finite numbers each")
    return SceneObject(instance_id, category.strip(), points[0], np.sort(points[1:], axis=0) if box else None, notes)
