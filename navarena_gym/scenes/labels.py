"""The objects of a scene, and NavArena's `labels.json`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.core.poses import to_z_up
from navarena_gym.scenes.annotations import AnnotatedObject
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.json_files import id_as_number, id_as_text, read_json, write_json

SCHEMA_VERSION = "1.0"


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
