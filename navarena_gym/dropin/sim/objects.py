"""The rigid objects in a simulator: those that came with its scene, and those that were added."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.errors import SettingError
from navarena_gym.dropin import rotations
from navarena_gym.dropin.sim.rigid_object import ManagedRigidObject, MotionType
from navarena_gym.dropin.sim.scene_graph import SceneNode
from navarena_gym.dropin.sim.templates import (
    ObjectAttributes,
    ObjectAttributesManager,
    attributes_of,
    matching,
    placement_of,
)
from navarena_gym.scenes.habitat.assets import Assets
from navarena_gym.scenes.habitat.composition import Composition, Placement
from navarena_gym.scenes.habitat.lights import DEFAULT_LIGHTS
from navarena_gym.scenes.meshes.gltf_nodes import moved_bounds
from navarena_gym.scenes.meshes.parts import Part

CLOCK_TICK = 0.008  # Seconds.
_ADDED = -1  # In place of an object's number in its scene.


class RigidObjectManager:
    """Adds, finds and removes rigid objects. A handle is the template's short name and a count, as `chair_:0001`."""

    def __init__(
        self,
        templates: ObjectAttributesManager,
        scene: Composition | None,
        root: SceneNode,
        scene_light_key: str,
        version: str | None,
    ) -> None:
        self._templates, self._scene, self._root, self._scene_light_key = templates, scene, root, scene_light_key
        self._assets = Assets(colored=False)
        self._first_id = self._next_id = int(version not in ("0.1.7", "0.2.4"))  # Later the stage is 0.
        self._free_ids: list[int] = []
        self._handles: dict[int, str] = {}
        self._counts: dict[str, set[int]] = {}
        # A scene's own object is made only when it is asked for, and drawn apart from the scene only once it changes.
        self._objects: dict[int, ManagedRigidObject] = {}
        self._scenes_own: dict[int, tuple[ManagedRigidObject, tuple[Any, ...]]] = {}  # By number, with its first looks.
        self._changed: set[int] = set()
        for template, _ in scene.rigid_objects if scene else ():
            self._enrol(str(template.source))

    def add_object_by_template_handle(
        self, object_lib_handle: str, attachment_node: SceneNode | None = None, light_setup_key: str = DEFAULT_LIGHTS
    ) -> ManagedRigidObject | None:
        """Add an object at the origin, or on a node such as an agent's. With no such template, warn and return None."""
        if (template := self._templates.get_template_by_handle(object_lib_handle)) is None:
            warnings.warn(f"There is no object template {object_lib_handle!r}, so nothing was added", stacklevel=2)
            return None
        return self._add(template, attachment_node, light_setup_key)

    def add_object_by_template_id(
        self, object_lib_id: int, attachment_node: SceneNode | None = None, light_setup_key: str = DEFAULT_LIGHTS
    ) -> ManagedRigidObject | None:
        handle = self._templates.get_template_handle_by_id(object_lib_id) or f"number {object_lib_id}"
        return self.add_object_by_template_handle(handle, attachment_node, light_setup_key)

    def duplicate_object_by_id(self, object_id: int) -> ManagedRigidObject:
        """Add another object like this one, in the same place."""
        original = self._existing(object_id)
        twin = self._add(original.creation_attributes, None, self._scene_light_key)
        twin.rigid_state, twin.motion_type = original.rigid_state, original.motion_type
        return twin

    def get_object_by_id(self, object_id: int) -> ManagedRigidObject | None:
        """Return an object, or None if there is none with that id."""
        if object_id in self._handles and object_id not in self._objects:
            self._objects[object_id] = self._take_from_scene(object_id)
        return self._objects.get(object_id)

    def get_object_by_handle(self, handle: str) -> ManagedRigidObject | None:
        return self.get_object_by_id(self.get_object_id_by_handle(handle))

    def get_objects_by_handle_substring(self, search_str: str = "", contains: bool = True) -> dict[str, Any]:
        found = set(self.get_object_handles(search_str, contains))
        return {handle: self.get_object_by_id(number) for number, handle in self._handles.items() if handle in found}

    def get_object_handles(self, *arguments: Any, **keywords: Any) -> list[str]:
        """Return the handles that have `search_str` in them, or with `contains=False` those that do not."""
        return matching(self._handles.values(), *arguments, **keywords)

    def get_object_id_by_handle(self, handle: str) -> int:
        return next((object_id for object_id, own in self._handles.items() if own == handle), -1)

    def get_object_handle_by_id(self, object_id: int) -> str:
        return self._handles.get(object_id, "")

    def get_library_has_handle(self, handle: str) -> bool:
        return handle in self._handles.values()

    def get_library_has_id(self, object_id: int) -> bool:
        return object_id in self._handles

    def get_num_objects(self) -> int:
        return len(self._handles)

    def remove_object_by_id(
        self, object_id: int, delete_object_node: bool = True, delete_visual_node: bool = True
    ) -> ManagedRigidObject | None:
        """Take an object out of the scene and return it, or None if there is none with that id."""
        if removed := self.get_object_by_id(object_id):
            name, _, count = self._handles.pop(object_id).rpartition("_:")
            self._counts[name].remove(int(count))
            self._objects.pop(object_id).is_alive = False
            self._free_ids.append(object_id)
        return removed

    def remove_object_by_handle(self, handle: str, *arguments: bool, **keywords: bool) -> ManagedRigidObject | None:
        return self.remove_object_by_id(self.get_object_id_by_handle(handle), *arguments, **keywords)

    def remove_objects_by_str(self, search_str: str = "", contains: bool = True) -> list[Any]:
        found = self.get_objects_by_handle_substring(search_str, contains)
        return [self.remove_object_by_id(one.object_id) for one in found.values()]

    remove_all_objects = remove_objects_by_str

    def _existing(self, object_id: int) -> ManagedRigidObject:
        if (found := self.get_object_by_id(object_id)) is None:
            raise SettingError(f"There is no object with the id {object_id}")
        return found

    def _enrol(self, template_handle: str) -> int:
        if not self._free_ids:
            self._free_ids, self._next_id = [self._next_id], self._next_id + 1
        object_id, name = self._free_ids.pop(), Path(template_handle).name.partition(".")[0]
        counts = self._counts.setdefault(name, set())
        counts.add(count := max(counts, default=-1) + 1)
        self._handles[object_id] = f"{name}_:{count:04}"
        return object_id

    def _make(
        self, template: ObjectAttributes, number: int, node: SceneNode | None, light_key: str
    ) -> ManagedRigidObject:
        placement = placement_of(template, number)
        placement = replace(placement, fitting=self._assets.fitting(placement), centred=False)
        bounds = moved_bounds(self._assets.bounds(placement.shape), placement.fitting)
        return ManagedRigidObject(template, placement, bounds, node or self._root.create_child(), light_key)

    def _add(self, template: ObjectAttributes, node: SceneNode | None, light_key: str) -> ManagedRigidObject:
        added = self._make(template, _ADDED, node, light_key)
        added.object_id = self._enrol(template.handle)
        added.handle, self._objects[added.object_id] = self._handles[added.object_id], added
        return added

    def _take_from_scene(self, object_id: int) -> ManagedRigidObject:
        assert self._scene
        number = object_id - self._first_id + 1
        (template, record), placed = self._scene.rigid_objects[number - 1], self._scene.placements[number]
        attributes = attributes_of(template, str(template.source))
        scale = record.get("uniform_scale", 1) * np.multiply(attributes.scale, record.get("non_uniform_scale", 1))
        attributes.scale, attributes.shader_type, attributes.is_visibile = scale, placed.shader, placed.visible
        own = self._make(attributes, number, None, self._scene_light_key)
        own.object_id, own.handle = object_id, self._handles[object_id]
        # Its record may give the place of its file's origin, where its node is at its centre of mass.
        off_centre = (self._assets.fitting(placed) - own._at_origin.fitting)[:3, 3]
        position = rotations.as_point(placed.pose[:3, 3] + placed.pose[:3, :3] @ off_centre)
        kind = MotionType.KINEMATIC if placed.obstacle is None else MotionType.STATIC
        own._start = position, rotations.from_rows(placed.pose[:3, :3].tolist()), kind
        own._reset()
        self._scenes_own[number] = own, own._looks()
        return own

    def _apart(self) -> tuple[set[int], list[ManagedRigidObject]]:
        """The numbers of the scene's objects that have changed, and the objects to draw on their own."""
        for number, (own, looks) in self._scenes_own.items():
            if not own.is_alive or own._looks() != looks:
                self._changed.add(number)
        numbers = {_ADDED, *self._changed}
        return self._changed, [one for one in self._objects.values() if one._at_origin.instance in numbers]

    def _obstacles(self) -> tuple[set[int], list[Part]]:
        """The numbers of the scene's objects to leave out of a bake, and the triangles to add to it."""
        left_out, apart = self._apart()
        for number, (own, _) in self._scenes_own.items():
            if own.motion_type != own._start[2] and number not in left_out:
                left_out, apart = left_out | {number}, [*apart, own]
        placements: list[Placement] = [one._placement() for one in apart if one.motion_type == MotionType.STATIC]
        return left_out, [part for placement in placements for part in self._assets.obstacles(placement)]

    def _step(self, ticks: int) -> None:
        for one in self._objects.values():
            control = one.velocity_control
            for _ in range(ticks * (control.controlling_lin_vel or control.controlling_ang_vel)):
                one.rigid_state = control.integrate_transform(CLOCK_TICK, one.rigid_state)

    def _would_fall(self) -> list[str]:
        """The added objects that Habitat's physics would take hold of."""
        added = (one for one in self._objects.values() if one._at_origin.instance == _ADDED)
        return [one.handle for one in added if one._motion_type is None]

    def _reset(self) -> None:
        for one in self._objects.values():
            one._reset()
