"""A scene's annotations, in the classes and with the ids that Habitat gives them."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from navarena_gym.core.settings import check_choice
from navarena_gym.dropin import rotations
from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.sim.geo import OBB, BBox
from navarena_gym.dropin.sim.points import habitat_point
from navarena_gym.scenes.annotations import AnnotatedObject, Annotations, OrientedBox, Region

_NO_BOX = OrientedBox(np.zeros(3), np.zeros(3), np.eye(3))
_INDEXED_FORMATS = ("gibson", "replica")  # Their lists have each object at its id, and None in the gaps.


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

    Before `version` 0.3 an `aabb` was a `BBox`, and not a `magnum.Range3D`.
    """

    def __init__(self, annotations: Annotations | None = None, version: str | None = None) -> None:
        annotations = annotations or Annotations()
        self._format, self._has_old_boxes = annotations.format, version in ("0.1.7", "0.2.4")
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
        category = SemanticCategory(mappings) if one.category or self._format == "mp3d" else None
        boxes = self._aligned(one.box), OBB(one.box or _NO_BOX)
        made = SemanticObject(f"{prefix}_{one.semantic_id}", one.semantic_id, *boxes, region, category)
        if region:
            region.objects.append(made)
        return made

    def _aligned(self, box: OrientedBox | None) -> Any:
        lower, upper = (box or _NO_BOX).bounds
        if self._has_old_boxes:
            return BBox(habitat_point((lower + upper) / 2), habitat_point(upper - lower))
        return Range3D(lower, upper)


def _listed(by_id: Mapping[int, Any], with_gaps: bool) -> list[Any]:
    return list(map(by_id.get, range(max(by_id, default=-1) + 1))) if with_gaps else list(by_id.values())
