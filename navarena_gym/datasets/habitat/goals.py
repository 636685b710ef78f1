"""The goals of Habitat's episodes, and GOAT-Bench's `tasks`. Objects are stored once a file, and episodes name them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from navarena_gym.core.poses import tilt_of, yaw_of
from navarena_gym.core.settings import check_choice, check_number
from navarena_gym.datasets import fields
from navarena_gym.datasets.episode import SUBGOAL_KINDS, GoalObject, GoalView, Subgoal, scene_name
from navarena_gym.storage.json_files import id_as_number, id_as_text

# GOAT-Bench's loader drops a longer description from the episode, and its metrics then count that subtask as failed.
MOST_DESCRIPTION_WORDS = 55
DROPPED_SUBTASKS = "dropped_subtasks"

Record = Mapping[str, Any]


def category_key(scene_id: str, category: str) -> str:
    """Return the key of an ObjectNav goal in a file's `goals_by_category`."""
    return f"{PurePosixPath(id_as_text('scene_id', scene_id)).name}_{category}"


def instance_key(scene_id: str, object_id: str) -> str:
    """Return the key of an InstanceImageNav goal in a file's `goals`."""
    return f"{scene_name(scene_id)}_{object_id}"


class GoalTable:
    """The goals of one episode file. Each is parsed once, and shared by the episodes that refer to it."""

    def __init__(self, content: Mapping[str, Any]) -> None:
        self._by_category = content.get("goals_by_category") or {}
        self._by_instance = content.get("goals") or {}
        self._parsed: dict[str, dict[str, Any]] = {}

    def fields_for(self, record: Mapping[str, Any], scene_id: str) -> dict[str, Any]:
        """Return the arguments of `Episode` that say where it ends."""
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


class SubgoalTable:
    """The goals of one file. `widen` must have seen all of its episodes before `fields_for` is asked about any."""

    def __init__(self, content: Record) -> None:
        self._records: Mapping[str, Sequence[Record]] = content.get("goals") or {}
        self._keys = {records[0]["object_category"]: key for key, records in self._records.items() if records}
        # For each key of the table, the keys whose objects count for it. A dictionary keeps their order.
        self._members = {key: {key: None} for key in self._records}
        self._parsed: dict[tuple[str, str | None], dict[str, Any]] = {}

    def widen(self, episode: Record) -> None:
        """Let each category that `episode` asks for take in its narrower ones.

        In GOAT-Bench's loader this adds up over a file: a category also gains whatever its children have gained so far.
        """
        for category, *_ in self._kept_tasks(episode):
            key = self._key_of(episode, category)
            for child in self._records[key][0].get("children_object_categories") or ():
                self._members[key] |= self._members.get(category_key(episode["scene_id"], child), {})

    def fields_for(self, episode: Record) -> dict[str, Any]:
        """Return the `subgoals` and the first `goals` of `episode`, and any `details` about them."""
        subgoals = tuple(self._subgoal(episode, *task) for task in self._kept_tasks(episode))
        if not subgoals:
            raise ValueError("it has no tasks")
        dropped = len(episode["tasks"]) - len(subgoals)
        details = {DROPPED_SUBTASKS: dropped} if dropped else {}
        return {"subgoals": subgoals, "goals": subgoals[0].goals, "details": details}

    def _kept_tasks(self, episode: Record) -> Iterator[Sequence[Any]]:
        for task in episode["tasks"]:
            category, kind, *named = task
            check_choice("kind of task", kind, SUBGOAL_KINDS)
            if kind != "description":
                yield task
                continue
            text = fields.text("lang_desc", self._instance(self._key_of(episode, category), named[0])["lang_desc"])
            if len(text.split(" ")) <= MOST_DESCRIPTION_WORDS:
                yield task

    def _key_of(self, episode: Record, category: str) -> str:
        key = category_key(episode["scene_id"], category)
        if not self._records.get(key) and category not in self._keys:
            raise ValueError(f"the file's goals has no {key!r}")
        return key if self._records.get(key) else self._keys[category]

    def _objects(self, key: str) -> list[Record]:
        return [record for member in self._members[key] for record in self._records[member]]

    def _instance(self, key: str, object_id: Any) -> Record:
        for record in self._objects(key):
            if id_as_text("object_id", record["object_id"]) == id_as_text("a task's object", object_id):
                return record
        raise ValueError(f"the file's goals has no object {object_id!r} under {key!r}")

    def _subgoal(
        self, episode: Record, category: str, kind: str, object_id: str | None = None, picture: int | None = None
    ) -> Subgoal:
        key, wanted = self._key_of(episode, category), None if kind == "object" else object_id
        records = self._objects(key) if kind == "object" else [self._instance(key, wanted)]
        if (key, wanted) not in self._parsed:
            self._parsed[key, wanted] = read_goal_objects(records)
        description = records[0]["lang_desc"] if kind == "description" else None
        view = read_goal_view(records[0], picture) if kind == "image" else None
        return Subgoal(kind, category, **self._parsed[key, wanted], description=description, goal_view=view)
