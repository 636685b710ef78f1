"""The settings of a simulator and of a bake, under Habitat's names."""

import dataclasses
from pathlib import Path
from typing import Any, NoReturn

import attrs
import numpy as np

from navarena_gym.dropin.sim.agent import AgentConfiguration
from navarena_gym.dropin.sim.errors import refuse
from navarena_gym.dropin.sim.templates import ObjectAttributesManager
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.scenes.habitat.lights import NO_LIGHTS
from navarena_gym.storage.json_files import read_json, write_json

_DEFAULTS = BakeSettings()
_FILTERS = ("filter_low_hanging_obstacles", "filter_ledge_spans", "filter_walkable_low_height_spans")


def _number(default: float) -> float:
    return attrs.field(default=default, converter=float, eq=np.float32)


@attrs.define
class NavMeshSettings:
    """How to bake a navmesh. The numbers are those of `BakeSettings`, in the same order."""

    cell_size: float = _number(_DEFAULTS.cell_size)
    cell_height: float = _number(_DEFAULTS.cell_height)
    agent_height: float = _number(_DEFAULTS.body_height)
    agent_radius: float = _number(_DEFAULTS.body_radius)
    agent_max_climb: float = _number(_DEFAULTS.climb)
    agent_max_slope: float = _number(_DEFAULTS.slope)
    region_min_size: float = _number(_DEFAULTS.least_region)
    region_merge_size: float = _number(_DEFAULTS.merge_region)
    edge_max_len: float = _number(_DEFAULTS.longest_edge)
    edge_max_error: float = _number(_DEFAULTS.edge_error)
    verts_per_poly: float = _number(_DEFAULTS.corners_per_polygon)
    detail_sample_dist: float = _number(_DEFAULTS.detail_spacing)
    detail_sample_max_error: float = _number(_DEFAULTS.detail_error)
    filter_low_hanging_obstacles: bool = True
    filter_ledge_spans: bool = True
    filter_walkable_low_height_spans: bool = True
    include_static_objects: bool = False

    def set_defaults(self) -> None:
        """Return every setting to Habitat's default."""
        for field in attrs.fields(NavMeshSettings):
            setattr(self, field.name, field.default)

    def read_from_json(self, path: str) -> None:
        """Take the settings in a file that `write_to_json` wrote. Those that it lacks stay as they are."""
        stored = read_json(Path(path))
        for field in attrs.fields(NavMeshSettings):
            setattr(self, field.name, stored.get(_camel_case(field.name), getattr(self, field.name)))

    def write_to_json(self, path: str) -> None:
        """Write the settings as Habitat does, with keys such as `agentRadius`."""
        write_json(Path(path), {_camel_case(name): value for name, value in attrs.asdict(self).items()})

    def as_bake_settings(self) -> BakeSettings:
        """Return the settings as the baker takes them. Its filters cannot be switched off."""
        for name in _FILTERS:
            if not getattr(self, name):
                refuse(f"NavMeshSettings.{name} = False", "a bake without that filter")
        # A number that went through float32 and one that did not must share a cached bake.
        numbers = attrs.astuple(self)[: len(dataclasses.fields(BakeSettings))]
        return BakeSettings(*(float(str(np.float32(number))) for number in numbers))


class _Scene:
    """`SimulatorConfiguration.scene`."""

    def __init__(self, settings: "SimulatorConfiguration") -> None:
        self._settings = settings

    @property
    def id(self) -> str:
        return self._settings.scene_id

    @id.setter
    def id(self, scene_id: str) -> None:
        self._settings.scene_id = scene_id


@attrs.define(slots=False)
class SimulatorConfiguration:
    """The settings of the scene. Those that are not described here are accepted and have no effect.

    Attributes:
        scene_id: The path of a mesh, the path or name of a composed scene, or `"NONE"` for empty space.
        scene_dataset_config_file: The dataset, which gives the scene's frame, objects and annotations.
        default_agent_id: The agent that is meant when none is named.
        random_seed: Seeds the path finder's random points.
        allow_sliding: Whether an agent that meets a wall slides along it.
        navmesh_settings: If given, a navmesh is baked unless the scene's own was baked with these.
        scene_light_setup: The key of the scene's lights, if `override_scene_light_defaults` is set.
    """

    scene_id: str = "NONE"
    scene_dataset_config_file: str = "default"
    default_agent_id: int = 0
    random_seed: int = 0
    allow_sliding: bool = True
    navmesh_settings: NavMeshSettings | None = None
    create_renderer: bool = True
    default_camera_uuid: str = "rgba_camera"
    enable_gfx_replay_save: bool = False
    enable_hbao: bool = False
    enable_physics: bool = False
    force_separate_semantic_scene_graph: bool = False
    frustum_culling: bool = True
    gpu_device_id: int = 0
    leave_context_with_background_renderer: bool = False
    load_semantic_mesh: bool = True
    override_scene_light_defaults: bool = False
    pbr_image_based_lighting: bool = False
    physics_config_file: str = "data/default.physics_config.json"
    requires_textures: bool = True
    scene_light_setup: str = NO_LIGHTS
    use_semantic_textures: bool = True

    @property
    def scene(self) -> _Scene:
        """Before 0.1.7, `scene_id` was `scene.id`."""
        return _Scene(self)


@attrs.define
class MetadataMediator:
    """Can be made and passed to a `Configuration`. Of Habitat's templates, it holds those of rigid objects."""

    sim_cfg: SimulatorConfiguration | None = None
    object_template_manager: ObjectAttributesManager = attrs.field(factory=ObjectAttributesManager)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        refuse(f"MetadataMediator.{name}", "other templates than those of rigid objects")


@attrs.define
class Configuration:
    """Everything that a simulator is made from.

    Args:
        sim_cfg: The settings of the scene.
        agents: The settings of each agent.
    """

    sim_cfg: SimulatorConfiguration
    agents: list[AgentConfiguration]
    metadata_mediator: Any = None
    enable_batch_renderer: bool = False


def _camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(map(str.title, others))
