"""The members of a simulator that change its objects and its lights."""

from collections.abc import Callable
from typing import Any

from navarena_gym.dropin.sim.configuration import MetadataMediator
from navarena_gym.dropin.sim.lights import LightInfo, LightSetups
from navarena_gym.dropin.sim.objects import RigidObjectManager
from navarena_gym.dropin.sim.templates import ObjectAttributesManager
from navarena_gym.dropin.sim.unsupported import SimulatorBackend
from navarena_gym.scenes.habitat.lights import DEFAULT_LIGHTS


def _getter(name: str) -> Callable[..., Any]:
    def get(self: "EditableScene", object_id: int, scene_id: int = 0) -> Any:
        return getattr(self._rigid_objects._existing(object_id), name)

    return get


def _setter(name: str) -> Callable[..., None]:
    def set_(self: "EditableScene", *value: Any, object_id: int = -1, scene_id: int = 0, **named: Any) -> None:
        new, *ids = *value, *named.values(), object_id
        setattr(self._rigid_objects._existing(ids[0]), name, new)

    return set_


class EditableScene(SimulatorBackend):
    """A base of `Simulator`. The methods that take an object's id are those of 0.1.7, which has no object manager."""

    _object_templates: ObjectAttributesManager
    _rigid_objects: RigidObjectManager
    _light_setups: LightSetups

    @property
    def metadata_mediator(self) -> MetadataMediator:
        return MetadataMediator(object_template_manager=self._object_templates)

    def get_object_template_manager(self) -> ObjectAttributesManager:
        return self._object_templates

    def get_rigid_object_manager(self) -> RigidObjectManager:
        return self._rigid_objects

    def get_light_setup(self, key: str = DEFAULT_LIGHTS) -> list[LightInfo]:
        """Return a copy of the lights under `key`."""
        return self._light_setups.get(key)

    def get_current_light_setup(self) -> list[LightInfo]:
        """Return a copy of the lights of the scene."""
        return self._light_setups.get(self._light_setups.scene_key)

    def set_light_setup(self, light_setup: list[LightInfo], key: str = DEFAULT_LIGHTS) -> None:
        """Put lights under `key`. Whatever they fall on is prepared again when its colours are next drawn."""
        self._light_setups.set(key, light_setup)

    def add_object(self, object_lib_id: int, *arguments: Any, scene_id: int = 0, **keywords: Any) -> int:
        added = self._rigid_objects.add_object_by_template_id(object_lib_id, *arguments[:2], **keywords)
        return added.object_id if added else -1

    def add_object_by_handle(self, object_lib_handle: str, *arguments: Any, scene_id: int = 0, **keywords: Any) -> int:
        added = self._rigid_objects.add_object_by_template_handle(object_lib_handle, *arguments[:2], **keywords)
        return added.object_id if added else -1

    def remove_object(self, object_id: int, *arguments: Any, **keywords: Any) -> None:
        self._rigid_objects.remove_object_by_id(object_id)

    def get_existing_object_ids(self, scene_id: int = 0) -> list[int]:
        return sorted(self._rigid_objects._handles)

    def set_object_light_setup(self, object_id: int, light_setup_key: str, scene_id: int = 0) -> None:
        self._rigid_objects._existing(object_id).set_light_setup(light_setup_key)

    get_translation, set_translation = _getter("translation"), _setter("translation")
    get_rotation, set_rotation = _getter("rotation"), _setter("rotation")
    get_transformation, set_transformation = _getter("transformation"), _setter("transformation")
    get_rigid_state, set_rigid_state = _getter("rigid_state"), _setter("rigid_state")
    get_object_motion_type, set_object_motion_type = _getter("motion_type"), _setter("motion_type")
    get_object_is_collidable, set_object_is_collidable = _getter("collidable"), _setter("collidable")
    get_linear_velocity, set_linear_velocity = _getter("linear_velocity"), _setter("linear_velocity")
    get_angular_velocity, set_angular_velocity = _getter("angular_velocity"), _setter("angular_velocity")
    get_object_scene_node, set_object_semantic_id = _getter("root_scene_node"), _setter("semantic_id")
    get_object_visual_scene_nodes = _getter("visual_scene_nodes")
    get_object_velocity_control = _getter("velocity_control")
    get_object_initialization_template = _getter("creation_attributes")
