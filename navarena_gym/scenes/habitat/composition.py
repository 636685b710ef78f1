"""Works out from Habitat's configs which assets make up a scene, and where each stands. No mesh is opened."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from navarena_gym.core.settings import check_choice
from navarena_gym.scenes.habitat import frames
from navarena_gym.scenes.habitat.dataset_config import (
    ARTICULATED,
    ENDINGS,
    LIGHTS,
    OBJECTS,
    PBR,
    SCENES,
    SEMANTICS,
    STAGES,
    DatasetConfig,
    Template,
)
from navarena_gym.scenes.habitat.frames import Vector, numbers, transform_of
from navarena_gym.scenes.habitat.lights import NO_LIGHTS, Light, PbrSettings, read_lights, read_pbr_settings
from navarena_gym.scenes.habitat.semantic_files import SemanticFiles
from navarena_gym.scenes.habitat.urdf import Solid, read_visuals
from navarena_gym.scenes.meshes.mesh_file import MeshFile
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.file_versions import note_named_files
from navarena_gym.storage.json_files import id_as_number, id_as_text

_WORDS = {  # Habitat's own, with the default first.
    "motion_type": ("undefined", "static", "kinematic", "dynamic"),
    "translation_origin": ("com", "asset_local"),
    "shader_type": ("material", "flat", "phong", "pbr"),
    "link_order": ("tree_traversal", "urdf_order"),
}


@dataclass(frozen=True, eq=False)
class Placement:
    """One copy of one asset.

    Args:
        instance: The number of the object that it is, or is a link of. The stage is 0.
        shape: Its mesh file, or the solid that it is.
        obstacle: What a navmesh is baked from in its place, or None if a body can walk through it.
        pose: The 4 by 4 transform of the object in the world.
        fitting: The transform that comes before that, which stands the file upright and scales it.
        centred: Whether the middle of its box, and not the origin of `fitting`, goes to the place that `pose` gives.
        semantic_id: The value of its pixels in a `semantic` picture.
        visible: Whether it is drawn.
        shader: Its `shader_type`.
        color: A colour in place of its own materials, or None.
    """

    instance: int
    shape: Path | Solid
    obstacle: Path | Solid | None
    pose: np.ndarray
    fitting: np.ndarray
    centred: bool = False
    semantic_id: int = 0
    visible: bool = True
    shader: str = "material"
    color: Vector | None = None


@dataclass(frozen=True)
class Composition:
    """A composed scene.

    Args:
        placements: Its stage first, and then its objects.
        navmesh: The navmesh that the dataset has for it, or None.
        semantics: Its annotations.
        rigid_objects: The template and the record of each rigid object, in the order of their numbers.
        light_key: The name of its lights.
        lights: Those lights, or None for Habitat's default ones.
        pbr: The settings that it names for the PBR shader, or None.
    """

    placements: tuple[Placement, ...]
    navmesh: Path | None
    semantics: SemanticFiles
    rigid_objects: tuple[tuple[Template, Mapping[str, Any]], ...]
    light_key: str
    lights: tuple[Light, ...] | None
    pbr: PbrSettings | None


def read_composition(config: DatasetConfig, section: str, handle: str) -> Composition:
    """Read the scene `handle`. Its `section` is `SCENES`, or `STAGES` for a stage that stands alone."""
    scene: dict[str, Any] = {"stage_instance": {"template_name": handle}}
    source = config.path

    def template_of(kind: str, name: Any) -> Template:
        template = config.template(kind, id_as_text("template_name", name), source)
        note_named_files(Path(handle), template.source)
        return template

    def settings_of(kind: str, name: str, read: Callable[[Mapping[str, Any]], Any]) -> Any:
        """Habitat falls back on its defaults for a name that the dataset does not have."""
        if not (name and (config.handle_of(kind, name) or Path(name).is_file())):
            return None
        template = template_of(kind, config.handle_of(kind, name) or str(Path(name).absolute()))
        with while_reading(template.source):
            return read(template.attributes)

    if section == SCENES:
        source, scene = (template := template_of(SCENES, handle)).source, _without_unknowns(template.attributes)
    with while_reading(source):
        light_key = id_as_text("default_lighting", scene.get("default_lighting", NO_LIGHTS))
        lights = () if light_key == NO_LIGHTS else settings_of(LIGHTS, light_key, read_lights)
        pbr = settings_of(PBR, scene.get("default_pbr_shader_config", ""), read_pbr_settings)
        stage = template_of(STAGES, scene["stage_instance"]["template_name"])
        placements = [_stage(stage, scene["stage_instance"])]
        instances = [(OBJECTS, record) for record in scene.get("object_instances") or ()]
        instances += [(ARTICULATED, record) for record in scene.get("articulated_object_instances") or ()]
    rigid_objects = []
    for number, (kind, record) in enumerate(instances, start=1):
        with while_reading(source, f"object number {number}"):
            record = {"translation_origin": scene.get("translation_origin", "com")} | _without_unknowns(record)
            template = template_of(kind, record["template_name"])
            if kind == OBJECTS:
                placements.append(rigid_object(template, record, number))
                rigid_objects.append((template, record))
            else:
                placements += _articulated_object(template, record, number)
    with while_reading(source):
        navmesh = config.named_file(
            "navmesh_instances", id_as_text("navmesh_instance", scene.get("navmesh_instance", ""))
        )
        semantics = stage_semantics(stage)
        if name := scene.get("semantic_scene_instance"):
            semantics = _with_scene_semantics(semantics, config, id_as_text("semantic_scene_instance", name), source)
    if section == STAGES:
        shape = stage.attributes["render_asset"]
        navmesh = stage.attributes.get("nav_asset") or shape.with_suffix(".navmesh")
    note_named_files(Path(handle), navmesh, *semantics.files)
    return Composition(tuple(placements), navmesh, semantics, tuple(rigid_objects), light_key, lights, pbr)


def stage_frame(stage: Template) -> tuple[Vector, Vector]:
    """Return the `up` and `front` of `stage`. Habitat takes a `.glb` file that nothing describes for a Z-up scan."""
    is_bare_scan = stage.source.suffix == ".glb" and stage.attributes.keys() == {"render_asset"}
    return (frames.SCAN_UP, frames.SCAN_FRONT) if is_bare_scan else _frame(stage.attributes)


def stage_semantics(stage: Template) -> SemanticFiles:
    """Return the annotations that `stage` names. If it is a mesh without a config, they may also lie beside it."""
    with while_reading(stage.source):
        up, front = stage_frame(stage)
        if stage.source.suffix.lower() != ".json" and "semantic_asset" not in stage.attributes:
            return SemanticFiles.beside(MeshFile(stage.source, "z" if up == frames.SCAN_UP else "y"))
        is_ply = stage.attributes.get("semantic_asset", Path()).suffix.lower() == ".ply"
        return _with_attributes(SemanticFiles() if is_ply else SemanticFiles(up=up, front=front), stage.attributes)


def _without_unknowns(record: Mapping[str, Any]) -> dict[str, Any]:
    """Habitat writes these words where an object takes the setting of its scene or template."""
    unset = (None, "unknown", "unspecified")
    return {
        key: value for key, value in record.items() if (value.lower() if isinstance(value, str) else value) not in unset
    }


def _word(record: Mapping[str, Any], key: str) -> str:
    """Return the value of one of the keys in `_WORDS`. A misspelt one must not pass for the default."""
    word = str(_without_unknowns(record).get(key, "")).strip().lower() or _WORDS[key][0]
    check_choice(key, word, _WORDS[key])
    return word


def _frame(attributes: Mapping[str, Any]) -> tuple[Vector, Vector]:
    return numbers("up", attributes.get("up", frames.UP)), numbers("front", attributes.get("front", frames.FRONT))


def _with_attributes(semantics: SemanticFiles, attributes: Mapping[str, Any]) -> SemanticFiles:
    changes = {"descriptor": attributes.get("semantic_descriptor_filename", semantics.descriptor)}
    if "semantic_asset" in attributes:
        changes |= {"mesh": attributes["semantic_asset"], "textured": bool(attributes.get("has_semantic_textures"))}
    if "semantic_up" in attributes or "semantic_front" in attributes:
        changes["up"] = numbers("semantic_up", attributes.get("semantic_up", frames.UP))
        changes["front"] = numbers("semantic_front", attributes.get("semantic_front", frames.FRONT))
        frames.upright(changes["up"], changes["front"])
    return replace(semantics, **changes)


def _with_scene_semantics(semantics: SemanticFiles, config: DatasetConfig, name: str, source: Path) -> SemanticFiles:
    descriptor = config.named_file(SEMANTICS, name)
    if config.handle_of(SEMANTICS, name):
        template = config.template(SEMANTICS, name, source)
        with while_reading(template.source):
            semantics = replace(_with_attributes(semantics, template.attributes), regions=template.source)
    elif descriptor is None:  # It is reported as missing when the annotations are asked for.
        descriptor = config.path.with_name(Path(name).name.removesuffix(ENDINGS[SEMANTICS]) + ENDINGS[SEMANTICS])
    return replace(semantics, descriptor=descriptor) if descriptor else semantics


def shader_of(attributes: Mapping[str, Any], record: Mapping[str, Any]) -> str:
    """Return the `shader_type` of a template with these `attributes`, where a scene's `record` places it."""
    return _word({**attributes, **_without_unknowns(record)}, "shader_type")


def _asset(template: Template, key: str) -> Path:
    if key not in template.attributes:
        raise ValueError(f"it has no {key}")
    return template.attributes[key]


def _semantic_id(attributes: Mapping[str, Any]) -> int:
    semantic_id = id_as_number("semantic_id", attributes.get("semantic_id", 0))
    if not 0 <= semantic_id < 2**31:
        raise ValueError(f"semantic_id must be a whole number of at least 0, not {semantic_id!r:.40}")
    return semantic_id


def _pose(record: Mapping[str, Any]) -> np.ndarray:
    rotation = numbers("rotation", record.get("rotation", frames.NO_TURN), 4)
    if not any(rotation):
        raise ValueError("its rotation is all zeros. No turn at all is [1, 0, 0, 0]")
    return transform_of(numbers("translation", record.get("translation", frames.ORIGIN)), rotation)


def _uniform_scale(record: Mapping[str, Any]) -> float:
    return numbers("uniform_scale", [record.get("uniform_scale", 1)], 1)[0]


def _is_static(record: Mapping[str, Any]) -> bool:
    return _word(record, "motion_type") == "static"


def _stage(template: Template, record: Mapping[str, Any]) -> Placement:
    """Habitat neither moves nor scales a stage, whatever its configs say."""
    with while_reading(template.source):
        shape, fitting = _asset(template, "render_asset"), frames.upright(*stage_frame(template))
        return Placement(0, shape, shape, np.eye(4), fitting, shader=shader_of(template.attributes, record))


def rigid_object(template: Template, record: Mapping[str, Any], number: int) -> Placement:
    """Return the object `number`, of `template`, where `record` puts it."""
    attributes = template.attributes
    scale = _uniform_scale(record) * np.array(numbers("non_uniform_scale", record.get("non_uniform_scale", [1] * 3)))
    pose, from_centre = _pose(record), _word(record, "translation_origin") == "com"
    is_static, shader = _is_static(record), shader_of(attributes, record)
    is_visible = record.get("is_instance_visible", attributes.get("is_visible", True))
    if not isinstance(is_visible, int):
        raise ValueError(f"whether it is visible must be true or false, not {is_visible!r:.40}")
    with while_reading(template.source):
        scale *= numbers("scale", attributes.get("scale", frames.UNSCALED))
        shift = -scale * numbers("COM", attributes.get("COM", frames.ORIGIN)) * from_centre
        shape = _asset(template, "render_asset")
        # Habitat falls back on the visible mesh where the collision mesh is missing, or is one of its solids.
        collision = attributes.get("collision_asset", shape)
        return Placement(
            instance=number,
            shape=shape,
            obstacle=(collision if collision.suffix else shape) if is_static else None,
            pose=pose,
            fitting=transform_of(tuple(shift), scale=tuple(scale)) @ frames.upright(*_frame(attributes)),
            centred=from_centre and "COM" not in attributes,
            semantic_id=_semantic_id(attributes),
            visible=bool(is_visible),
            shader="flat" if attributes.get("force_flat_shading") else shader,
        )


def _articulated_object(template: Template, record: Mapping[str, Any], number: int) -> Iterator[Placement]:
    attributes, joints = template.attributes, record.get("initial_joint_pose") or []
    # Habitat takes a table of positions in the order of its keys, whatever joints those name.
    joints = [joints[key] for key in sorted(joints)] if isinstance(joints, dict) else joints
    positions, pose = numbers("initial_joint_pose", joints, len(joints)), _pose(record)
    with while_reading(template.source):
        scale = _uniform_scale(record) * _uniform_scale(attributes)
        if scale <= 0:
            raise ValueError(f"uniform_scale must be above 0, not {scale:g}")
        urdf, semantic_id = _asset(template, "urdf_filepath"), _semantic_id(attributes)
        visuals = read_visuals(urdf, positions, _word({**attributes, **record}, "link_order") == "urdf_order", scale)
        if not visuals:
            raise ValueError("its links have nothing to draw. A skinned render_asset is not read")
    for shape, fitting, color in visuals:
        obstacle, shader = shape if _is_static(record) else None, shader_of(attributes, record)
        yield Placement(number, shape, obstacle, pose, fitting, semantic_id=semantic_id, shader=shader, color=color)
