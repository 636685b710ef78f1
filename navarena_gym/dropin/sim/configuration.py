"""The settings of a simulator."""

from typing import Any

import attrs

from navarena_gym.dropin.sim.agent import AgentConfiguration
from navarena_gym.dropin.sim.navmesh_settings import NavMeshSettings

NO_LIGHT_KEY, DEFAULT_LIGHTING_KEY = "no_lights", ""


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
    scene_light_setup: str = NO_LIGHT_KEY
    use_semantic_textures: bool = True


@attrs.define
class MetadataMediator:
    """Can be made and passed to a `Configuration`. It holds no templates, since there are no objects to make."""

    sim_cfg: SimulatorConfiguration | None = None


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
