"""The goals of Habitat's episodes. Object goals are stored once a file, and episodes refer to them."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from navarena_gym.core.poses import tilt_of, yaw_of
from navarena_gym.core.settings import check_number
from navarena_gym.datasets import fields
from navarena_gym.datasets.episode import GoalObject, GoalView, scene_name
from navarena_gym.storage.json_files import id_as_number, id_as_text


def category_key(scene_id: str, category: str) -> str:
    """Return the key of an ObjectNav goal in a file's `goals_by_category`.

    Args:
        scene_id: The episode's scene.
        category: The category to find.
    """
    return f"{PurePosixPath(id_as_text('scene_id', scene_id)).name}_{category}"


def instance_key(scene_id: str, object_id: str) -> str:
    """Return the key of an InstanceImageNav goal in a file's `goals`.

    Args:
        scene_id: The episode's scene.
        object_id: The object to find.
    """
    return f"{scene_name(scene_id)}_{object_id}"


class GoalTable:
    """The goals of one episode file. Each is parsed once, and shared by the episodes that refer to it.

    Args:
        content: The file's JSON.
    """

    def __init__(self, content: Mapping[str, Any]) -> None:
        self._by_category = content.get("goals_by_category") or {}
        self._by_instance = content.get("goals") or {}
        self._parsed: dict[str, dict[str, Any]] = {}

    def fields_for(self, record: Mapping[str, Any], scene_id: str) -> dict[str, Any]:
        """Return the arguments of `Episode` that say where it ends.

        Args:
            record: The episode's JSON.
            scene_id: Its scene.

        Raises:
            ValueError: Its goal is not in the file, or has no view points.
        """
        own_goals = record.get("goals") or ()
        category = record.get("object_category") or (own_goals and own_goals[0].get("object_category"))
        if not category:
            return {"goals": fields.points("a goal's position", [goal["position"] for goal in own_goals])}
        named = {"object_category": fields.text("object_category", category)}
        if "goal_object_id" in record:
            key = instance_key(scene_id, id_as_text("goal_object_id", record["goal_object_id"]))
            goal = _look_up(self._by_instance, "goals", key)
            return named | self._shared(key, [goal]) | {"goal_view": read_goal_view(goal, record["goal_image_id"])}
        if own_goals or not self._by_category:
            return named | read_goal_objects(own_goals)
        key = category_key(scene_id, category)
        records = _look_up(self._by_category, "goals_by_category", key)
        # In OVON, the objects of narrower categories are goals too, where the scene has any.
        children = record.get("children_object_categories") or ()
        if not isinstance(children, list | tuple):
            raise ValueError(f"children_object_categories must be a list, not {children!r:.80}")
        keys = [key, *(category_key(scene_id, child) for child in children if child != category)]
        if (name := repr(keys)) not in self._parsed:
            records = [*records, *(goal for child in keys[1:] for goal in self._by_category.get(child, ()))]
        return named | self._shared(name, records)

    def _shared(self, key: str, records: Any) -> dict[str, Any]:
        if key not in self._parsed:
            self._parsed[key] = read_goal_objects(records)
        return self._parsed[key]


def _look_up(table: Mapping[str, Any], name: str, key: str) -> Any:
    if key not in table:
        raise ValueError(f"the file's {name} has no {key!r}")
    return table[key]


def read_goal_view(goal: Mapping[str, Any], picture: Any) -> GoalView:
    """Return the camera of the entry number `picture` in the `image_goals` of `goal`."""
    record = goal["image_goals"][id_as_number("the goal's picture", picture)]
    rotation = fields.rotation("a goal picture's rotation", record["rotation"])
    check_number("a goal picture's hfov", record["hfov"], below=180)
    position = fields.vector("a goal picture's position", record["position"], 3)
    return GoalView(position, yaw_of(rotation), tilt_of(rotation), float(record["hfov"]))


def read_goal_objects(records: Any) -> dict[str, Any]:
    """Return the `goal_objects` and `goals` of an `Episode` that looks for any of the objects in `records`."""
    objects = tuple(
        GoalObject(
            id_as_text("object_id", record.get("object_id", "")),
            fields.vector("a goal's position", record["position"], 3),
            fields.points("a view point", [point["agent_state"]["position"] for point in record["view_points"]]),
        )
        for record in records
    )
    if not objects:
        return {}
    goals = np.concatenate([goal.view_points for goal in objects])
    if not len(goals):
        raise ValueError("its goal objects have no view points")
    goals.flags.writeable = False
    return {"goal_objects": objects, "goals": goals}
