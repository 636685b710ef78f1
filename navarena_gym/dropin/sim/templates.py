"""The templates that objects are made from."""

import copy
import os
import random
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.dropin.magnum.vectors import Vector3
from navarena_gym.dropin.sim.errors import refuse
from navarena_gym.scenes.habitat.composition import Placement, rigid_object
from navarena_gym.scenes.habitat.dataset_config import ENDINGS, OBJECTS, DatasetConfig, Template
from navarena_gym.scenes.habitat.frames import FROM_SCAN, FRONT, ORIGIN, UNSCALED, UP
from navarena_gym.scenes.habitat.urdf import Solid
from navarena_gym.storage.file_errors import while_reading

# Habitat's own shapes, in the order of their ids. Those without a `Solid` are wireframes.
_PRIMITIVES = {
    "capsule3DSolid_hemiRings_4_cylRings_1_segments_12_halfLen_0.75_useTexCoords_false_useTangents_false": (
        Solid("capsule", 1, 1.5, rings=4)
    ),
    "capsule3DWireframe_hemiRings_8_cylRings_1_segments_16_halfLen_1": None,
    "coneSolid_segments_12_halfLen_1.25_rings_1_useTexCoords_false_useTangents_false_capEnd_true": Solid(
        "cone", 1, 2.5
    ),
    "coneWireframe_segments_32_halfLen_1.25": None,
    "cubeSolid": Solid("box"),
    "cubeWireframe": None,
    "cylinderSolid_rings_1_segments_12_halfLen_1_useTexCoords_false_useTangents_false_capEnds_true": (
        Solid("cylinder", 1, 2)
    ),
    "cylinderWireframe_rings_1_segments_32_halfLen_1": None,
    "icosphereSolid_subdivs_1": Solid("sphere", 1),
    "icosphereWireframe_subdivs_1": None,
    "uvSphereSolid_rings_8_segments_16_useTexCoords_false_useTangents_false": Solid("sphere", 1, sides=16, rings=4),
    "uvSphereWireframe_rings_16_segments_32": None,
}
_KEYS = {  # Those of a config file, where they are not the names of the attributes.
    "render_asset_handle": "render_asset",
    "collision_asset_handle": "collision_asset",
    "orient_up": "up",
    "orient_front": "front",
    "com": "COM",
    "is_visibile": "is_visible",
    "bounding_box_collisions": "use_bounding_box_for_collision",
}


@attrs.define(slots=False)
class ObjectAttributes:
    """The template of a rigid object. What only physics would use is kept, and has no effect.

    Attributes:
        render_asset_handle: A mesh file, or the name of one of Habitat's shapes.
        collision_asset_handle: The mesh that a navmesh is baked from, if it is another.
        com: The point of the mesh that goes to the object's `translation`, unless `compute_COM_from_shape` makes that
            the middle of its box.
        is_visibile: Whether it is drawn. The spelling is Habitat's.
    """

    handle: str = ""
    template_id: int = -1
    file_directory: str = ""
    render_asset_handle: str = attrs.field(default="", converter=os.fspath)
    collision_asset_handle: str = attrs.field(default="", converter=os.fspath)
    scale: Vector3 = attrs.field(default=Vector3(UNSCALED), converter=Vector3)
    orient_up: Vector3 = attrs.field(default=Vector3(UP), converter=Vector3)
    orient_front: Vector3 = attrs.field(default=Vector3(FRONT), converter=Vector3)
    com: Vector3 = attrs.field(default=Vector3(ORIGIN), converter=Vector3)
    compute_COM_from_shape: bool = True
    semantic_id: int = 0
    is_visibile: bool = True
    shader_type: str = "material"
    force_flat_shading: bool = False
    requires_lighting: bool = True
    is_collidable: bool = True
    bounding_box_collisions: bool = False
    join_collision_meshes: bool = False
    mass: float = 1.0
    margin: float = 0.04
    friction_coefficient: float = 0.5
    restitution_coefficient: float = 0.1

    @property
    def ID(self) -> int:
        """`template_id`, as 0.1.7 calls it."""
        return self.template_id

    @property
    def render_asset_fullpath(self) -> str:
        return self.render_asset_handle if self.render_asset_handle in _PRIMITIVES else str(self._file("render"))

    def _file(self, use: str) -> Path:
        name = getattr(self, f"{use}_asset_handle")
        return Path(name if Path(name).is_file() else Path(self.file_directory, name)).absolute()


def attributes_of(template: Template, handle: str) -> ObjectAttributes:
    """Return a template of a dataset as Habitat hands it out."""
    stated, names = template.attributes, attrs.fields_dict(ObjectAttributes)
    with while_reading(template.source):
        settings = {name: stated[_KEYS.get(name, name)] for name in names if _KEYS.get(name, name) in stated}
        settings |= {"handle": handle, "file_directory": str(template.source.parent)}
        for name in ("render_asset_handle", "collision_asset_handle"):
            if name in settings and settings[name].name in _PRIMITIVES:
                settings[name] = settings[name].name
        return ObjectAttributes(**settings, compute_COM_from_shape="COM" not in stated)


def placement_of(template: ObjectAttributes, number: int) -> Placement:
    """Return an object of this template at the origin, as an obstacle."""
    stated: dict[str, Any] = {
        _KEYS.get(name, name): [float(value) for value in getattr(template, name)]
        for name in ("scale", "orient_up", "orient_front", *["com"] * (not template.compute_COM_from_shape))
    }
    stated |= {"semantic_id": template.semantic_id, "is_visible": bool(template.is_visibile)}
    stated["shader_type"] = template.shader_type if template.requires_lighting else "flat"
    stated |= {"force_flat_shading": template.force_flat_shading, "render_asset": template._file("render")}
    if template.collision_asset_handle and template.collision_asset_handle not in _PRIMITIVES:
        stated["collision_asset"] = template._file("collision")
    placement = rigid_object(Template(Path(template.handle), stated), {"motion_type": "static"}, number)
    if template.render_asset_handle not in _PRIMITIVES:
        if not stated["render_asset"].is_file():
            raise DataNotFoundError(f"The template {template.handle} needs {stated['render_asset']}, which is no file")
        return placement
    if (solid := _PRIMITIVES[template.render_asset_handle]) is None:
        refuse(f"The template {template.handle}", "wireframes")
    size = np.diag([2, 2, 2, 1] if solid.kind == "box" else [1] * 4)
    return replace(placement, shape=solid, obstacle=solid, fitting=placement.fitting @ FROM_SCAN @ size)


def matching(handles: Any, search_str: str = "", contains: bool = True, sorted: bool = True) -> list[str]:
    """Return the `handles` that have `search_str` in them in any case, or unless `contains` those that do not."""
    found = [handle for handle in handles if not search_str or (search_str.lower() in handle.lower()) == contains]
    if sorted:
        found.sort()
    return found


class ObjectAttributesManager:
    """The templates of Habitat's own shapes, of the dataset, and of whatever has been loaded or registered.

    It hands out copies, so a change counts only once it is registered.
    """

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._handles: list[str] = []
        self._templates: dict[str, ObjectAttributes | DatasetConfig] = {}  # A dataset's is read when it is asked for.
        self._unlisted: list[DatasetConfig] = []
        for name in _PRIMITIVES:
            self._put(name, ObjectAttributes(name, render_asset_handle=name, scale=(0.1, 0.1, 0.1)))

    def _use_dataset(self, config: DatasetConfig) -> None:
        self._unlisted = [config]

    @property
    def _library(self) -> dict[str, int]:
        while self._unlisted:
            config = self._unlisted.pop()
            for handle in config.handles(OBJECTS):
                if handle not in self._ids:
                    self._put(handle, config)
        return self._ids

    def _put(self, handle: str, template: ObjectAttributes | DatasetConfig) -> int:
        if handle not in self._library:
            self._ids[handle] = len(self._handles)
            self._handles.append(handle)
        self._templates[handle] = template
        return self._ids[handle]

    def load_configs(self, path: str, save_as_defaults: bool = False) -> list[int]:
        """Register the `.object_config.json` files in a folder, or the one that `path` names, and return their ids."""
        path, ending = os.fspath(path), ENDINGS[OBJECTS]
        if Path(path).is_dir():
            files = [str(file) for file in sorted(Path(path).glob(f"[!.]*{ending}"))]
        else:
            files = [file for file in [_config_name(path)] if Path(file).is_file()]
        if not files:
            warnings.warn(f"There is no {ending} file at {path}", stacklevel=2)
        return [self._put(file, self.create_template(file, register_template=False)) for file in files]

    load_object_configs = load_configs

    def create_template(self, handle: str, register_template: bool = True) -> ObjectAttributes:
        """Return the template of a config file, of a mesh, which may have one beside it, or of a built-in shape."""
        handle = os.fspath(handle)
        if file := next((Path(name) for name in (_config_name(handle), handle) if Path(name).is_file()), None):
            template = attributes_of(DatasetConfig(file, {}).template(OBJECTS, str(file.absolute()), file), handle)
            return self._registered(template) if register_template else template
        return self.create_new_template(handle, register_template)

    def create_new_template(self, handle: str, register_template: bool = False) -> ObjectAttributes:
        """Return a template with the default settings, whose mesh is `handle`."""
        template = ObjectAttributes(handle, render_asset_handle=handle, scale=[0.1 if handle in _PRIMITIVES else 1] * 3)
        return self._registered(template) if register_template else template

    def _registered(self, template: ObjectAttributes) -> ObjectAttributes:
        self.register_template(template)
        return template

    def register_template(
        self, template: ObjectAttributes, specified_handle: str = "", force_registration: bool = False
    ) -> int:
        """Keep a copy of `template`, under its own handle or another, in place of any that has it. Return its id."""
        if not (handle := specified_handle or template.handle):
            raise SettingError("A template needs a handle to be registered under")
        template.handle, template.template_id = handle, self._put(handle, copy.deepcopy(template))
        return template.template_id

    def get_template_by_handle(self, handle: str) -> ObjectAttributes | None:
        """Return a copy of a template, or None if there is none of that handle."""
        if handle not in self._library:
            return None
        if isinstance(kept := self._templates[handle], DatasetConfig):
            kept = attributes_of(kept.template(OBJECTS, handle, kept.path), handle)
        template = copy.deepcopy(kept)
        template.handle, template.template_id = handle, self._ids[handle]
        return template

    def get_template_by_id(self, template_id: int) -> ObjectAttributes | None:
        return self.get_template_by_handle(self.get_template_handle_by_id(template_id))

    def get_template_id_by_handle(self, handle: str) -> int:
        return self._library.get(handle, -1)

    def get_template_handle_by_id(self, template_id: int) -> str:
        return self._handles[template_id] if self.get_library_has_id(template_id) else ""

    def get_library_has_handle(self, handle: str) -> bool:
        return handle in self._library

    def get_library_has_id(self, template_id: int) -> bool:
        ids = self._library
        return 0 <= template_id < len(self._handles) and ids.get(self._handles[template_id]) == template_id

    def get_template_handles(self, *arguments: Any, **keywords: Any) -> list[str]:
        """Return the handles that have `search_str` in them, or with `contains=False` those that do not."""
        return matching(self._library, *arguments, **keywords)

    def get_file_template_handles(self, *arguments: Any, **keywords: Any) -> list[str]:
        return [one for one in self.get_template_handles(*arguments, **keywords) if not self._is_synthetic(one)]

    def get_synth_template_handles(self, *arguments: Any, **keywords: Any) -> list[str]:
        return [one for one in self.get_template_handles(*arguments, **keywords) if self._is_synthetic(one)]

    def _is_synthetic(self, handle: str) -> bool:
        return getattr(self._templates[handle], "render_asset_handle", None) in _PRIMITIVES

    def get_templates_by_handle_substring(self, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        return {one: self.get_template_by_handle(one) for one in self.get_template_handles(*arguments, **keywords)}

    def get_first_matching_template_by_handle(self, handle_substr: str) -> ObjectAttributes | None:
        return self.get_template_by_handle(next(iter(self.get_template_handles(handle_substr)), ""))

    def get_num_templates(self) -> int:
        return len(self._library)

    def get_num_file_templates(self) -> int:
        return len(self.get_file_template_handles())

    def get_num_synth_templates(self) -> int:
        return len(self.get_synth_template_handles())

    def get_random_template_handle(self) -> str:
        return random.choice(self.get_template_handles())

    def get_random_file_template_handle(self) -> str:
        return random.choice(self.get_file_template_handles() or [""])

    def remove_template_by_handle(self, handle: str) -> ObjectAttributes | None:
        """Forget a template and return it. Habitat's own shapes stay."""
        template = None if handle in _PRIMITIVES else self.get_template_by_handle(handle)
        if template:
            del self._ids[handle], self._templates[handle]
        return template

    def remove_template_by_id(self, template_id: int) -> ObjectAttributes | None:
        return self.remove_template_by_handle(self.get_template_handle_by_id(template_id))

    def remove_templates_by_str(self, search_str: str = "", contains: bool = True) -> list[ObjectAttributes]:
        return list(filter(None, map(self.remove_template_by_handle, self.get_template_handles(search_str, contains))))

    remove_all_templates = remove_templates_by_str

    # As 0.1.7 spells them.
    get_template_by_ID, get_template_handle_by_ID = get_template_by_id, get_template_handle_by_id
    get_template_ID_by_handle, remove_template_by_ID = get_template_id_by_handle, remove_template_by_id


def _config_name(path: str) -> str:
    ending = ENDINGS[OBJECTS]
    return path if path.endswith(ending) else path.removesuffix(Path(path).suffix) + ending
