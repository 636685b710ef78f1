"""The goals of GOAT-Bench's episodes, each of which lists several `tasks`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from navarena_gym.core.settings import check_choice
from navarena_gym.datasets import fields
from navarena_gym.datasets.episode import SUBGOAL_KINDS, Subgoal
from navarena_gym.datasets.habitat.goals import category_key, read_goal_objects, read_goal_view
from navarena_gym.storage.json_files import id_as_text

# GOAT-Bench's loader drops a longer description from the episode, and its metrics then count that subtask as failed.
MOST_DESCRIPTION_WORDS = 55
DROPPED_SUBTASKS = "dropped_subtasks"

Record = Mapping[str, Any]


class SubgoalTable:
    """The goals of one file. `widen` must have seen all of its episodes before `fields_for` is asked about any.

    Args:
        content: The file's JSON.
    """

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
