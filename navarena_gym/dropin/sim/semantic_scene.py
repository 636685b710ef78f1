"""A scene's annotations, in the classes and with the ids that Habitat gives them."""

import collections
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from navarena_gym.core.settings import check_choice
from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.vectors import Vector2
from navarena_gym.dropin.sim.geo import OBB, aligned_box
from navarena_gym.scenes.annotations import AnnotatedObject, Annotations, OrientedBox, Region

_NO_BOX = OrientedBox(np.zeros(3), np.zeros(3), np.eye(3))
_INDEXED_FORMATS = ("gibson", "replica")  # Their lists have each object at its id, and None in the gaps.
_CATEGORIZED_FORMATS = ("gibson", "hm3d", "mp3d")  # Each object has a category, even one whose name is empty.


class SemanticCategory:
    """The kind of an object or of a region: a number and a name under each of `mappings`. The default is `""`."""

    def __init__(self, mappings: Mapping[str, tuple[int, str]]) -> None:
        self._mappings = mappings

    def index(self, mapping: str = "") -> int:
        """Return its number. Matterport3D's objects also have the mappings `"mpcat40"` and `"raw"`."""
        return self._under(mapping)[0]

    def name(self, mapping: str = "") -> str:
        """Return its name, under a mapping as for `index`."""
        return self._under(mapping)[1]

    def _under(self, mapping: str) -> tuple[int, str]:
        if len(self._mappings) == 1:
            return self._mappings[""]
        check_choice("mapping", mapping, self._mappings)
        return self._mappings[mapping]


@attrs.define(eq=False, repr=False)
class SemanticLevel:
    """A storey. As in Habitat, its objects are listed only under its regions."""

    id: str
    aabb: Any
    regions: list["SemanticRegion"] = attrs.field(factory=list)
    objects: list["SemanticObject"] = attrs.field(factory=list)


@attrs.define(eq=False, repr=False)
class SemanticRegion:
    """A room, or a part of one."""

    id: str
    aabb: Any
    level: SemanticLevel | None
    category: SemanticCategory | None
    _region: Region
    objects: list["SemanticObject"] = attrs.field(factory=list)

    def contains(self, point: Any) -> bool:
        """Return whether a point is inside."""
        return self._region.contains(rotations.as_point(point))

    @property
    def poly_loop_points(self) -> list[Vector2]:
        """The x and z of its outline's corners, if it has an outline."""
        return [] if self._region.outline is None else list(map(Vector2, self._region.outline[:, ::2]))

    @property
    def floor_height(self) -> float:
        return float((self._region.box or _NO_BOX).bounds[0, 1])

    @property
    def extrusion_height(self) -> float:
        return float((self._region.box or _NO_BOX).sizes[1])

    @property
    def _area(self) -> float:
        if self._region.outline is None:
            return float((self._region.box or _NO_BOX).sizes[::2].prod())
        x, _, z = self._region.outline.T
        return abs(float(x @ np.roll(z, 1) - z @ np.roll(x, 1))) / 2


@attrs.define(eq=False, repr=False)
class SemanticObject:
    """An object, whose `semantic_id` is the value of its pixels."""

    id: str
    semantic_id: int
    aabb: Any
    obb: OBB
    region: SemanticRegion | None
    category: SemanticCategory | None


class SemanticScene:
    """The `levels`, `regions`, `objects` and `categories` of a scene. Without annotations each list is empty.

    Before `version` 0.3.3 an `aabb` was a `BBox`, and not a `magnum.Range3D`.
    """

    def __init__(self, annotations: Annotations | None = None, version: str | None = None) -> None:
        annotations = annotations or Annotations()
        self._format, self._version = annotations.format, version
        self.aabb = self._aligned(annotations.box)
        self._levels = {
            level.level_id: SemanticLevel(str(level.level_id), self._aligned(level.box)) for level in annotations.levels
        }
        self._regions = {region.region_id: self._add_region(region) for region in annotations.regions}
        objects = {one.semantic_id: self._add_object(one) for one in annotations.objects}
        categories = {number: SemanticCategory({"": (number, name)}) for number, name in annotations.categories.items()}
        self.levels, self.regions = list(self._levels.values()), list(self._regions.values())
        self.objects = _listed(objects, self._format in _INDEXED_FORMATS)
        self.categories = _listed(categories, self._format == "replica")

    def get_regions_for_point(self, point: Any) -> list[int]:
        """Return the places in `regions` of those that hold a point."""
        return [index for index, region in enumerate(self.regions) if region.contains(point)]

    def get_weighted_regions_for_point(self, point: Any) -> list[tuple[int, float]]:
        """Return the same, smallest first, each with 1 less its share of their area. A lone one has 1."""
        areas = {index: self.regions[index]._area for index in self.get_regions_for_point(point)}
        total = sum(areas.values()) if len(areas) > 1 else 0
        return [(index, 1 - areas[index] / total if total else 1.0) for index in sorted(areas, key=areas.__getitem__)]

    def get_regions_for_points(self, points: Any) -> list[tuple[int, float]]:
        """Return each region that holds any of some points, with its share of them, greatest first."""
        counts = collections.Counter(index for point in points for index in self.get_regions_for_point(point))
        return [(index, count / len(points)) for index, count in counts.most_common()]

    def _add_region(self, region: Region) -> SemanticRegion:
        level = None if region.level is None else self._levels.get(region.level)
        name = region.name or f"{level.id if level else ''}_{region.region_id}"
        category = SemanticCategory({"": (region.category_id, region.category)}) if region.category else None
        made = SemanticRegion(name, self._aligned(region.box), level, category, region)
        if level:
            level.regions.append(made)
        return made

    def _add_object(self, one: AnnotatedObject) -> SemanticObject:
        region = None if one.region is None else self._regions.get(one.region)
        prefix = one.category if self._format == "hm3d" else region.id if region else ""
        mappings = {"": (one.category_id, one.category)}
        if self._format == "mp3d":
            mappings |= {"mpcat40": mappings[""], "raw": (one.raw_category_id, one.raw_category)}
        category = SemanticCategory(mappings) if one.category or self._format in _CATEGORIZED_FORMATS else None
        boxes = self._aligned(one.box), OBB.of(one.box or _NO_BOX, self._version)
        made = SemanticObject(f"{prefix}_{one.semantic_id}", one.semantic_id, *boxes, region, category)
        if region:
            region.objects.append(made)
        return made

    def _aligned(self, box: OrientedBox | None) -> Any:
        return aligned_box(box or _NO_BOX, self._version)


def _listed(by_id: Mapping[int, Any], with_gaps: bool) -> list[Any]:
    return list(map(by_id.get, range(max(by_id, default=-1) + 1))) if with_gaps else list(by_id.values())
