"""The goals of Habitat's episodes. Object goals are stored once a file, and episodes refer to them."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from navarena_gym.datasets import fields
from navarena_gym.datasets.episode import GoalObject


def category_key(scene_id: str, category: str) -> str:
    return f"{PurePosixPath(scene_id).name}_{category}"


class GoalTable:
    def __init__(self, content: Mapping[str, Any]) -> None:
        self._by_category = content.get("goals_by_category") or {}
        self._parsed: dict[str, dict[str, Any]] = {}

    def fields_for(self, record: Mapping[str, Any], scene_id: str) -> dict[str, Any]:
        """The fields of an `Episode` that say where it ends."""
        own_goals = record.get("goals") or ()
        category = record.get("object_category") or (own_goals and own_goals[0].get("object_category"))
        if not category:
            return {"goals": fields.points("a goal's position", [goal["position"] for goal in own_goals])}
        named = {"object_category": fields.text("object_category", category)}
        if own_goals or not self._by_category:
            return named | _object_fields(own_goals)
        key = category_key(scene_id, category)
        if key not in self._parsed:
            if key not in self._by_category:
                raise ValueError(f"goals_by_category has no {key!r}")
            self._parsed[key] = _object_fields(self._by_category[key])
        return named | self._parsed[key]


def _object_fields(records: Any) -> dict[str, Any]:
    objects = tuple(
        GoalObject(
            fields.identifier("object_id", record.get("object_id", "")),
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
