"""The parts of habitat-sim that navigation code imports and never calls. Calling one raises `UnsupportedError`."""

from typing import Any, NoReturn

from navarena_gym.dropin.sim.errors import refuse, stand_in

_PHYSICS, _ARTICULATED, _AUDIO = "physics", "articulated objects", "audio"
_OBJECTS, _REPLAY = "other templates than those of rigid objects", "replays or the batch renderer"
_GL, _MESHES = "OpenGL", "Magnum's mesh and image tools"

# By module and then by feature.
_CLASSES = {
    "habitat_sim.physics": {
        _PHYSICS: "CollisionGroupHelper CollisionGroups ContactPointData PhysicsSimulationLibrary RayHitInfo "
        "RaycastResults RigidConstraintSettings RigidConstraintType",
        _ARTICULATED: "ArticulatedObjectManager JointMotorSettings JointMotorType JointType ManagedArticulatedObject "
        "ManagedBulletArticulatedObject",
    },
    "habitat_sim.sensor": {_AUDIO: "AudioSensor AudioSensorSpec RLRAudioPropagationChannelLayoutType"},
    "habitat_sim.gfx": {
        _GL: "Camera DebugLineRender Renderer RenderTarget",
        _REPLAY: "Player ReplayManager",
    },
    "habitat_sim.sim": {_REPLAY: "ReplayRenderer ReplayRendererConfiguration"},
    "habitat_sim.attributes": {
        _OBJECTS: "ArticulatedObjectAttributes MarkerSets PhysicsManagerAttributes StageAttributes",
    },
    "habitat_sim.attributes_managers": {
        _OBJECTS: "AOAttributesManager AssetAttributesManager PhysicsAttributesManager StageAttributesManager",
    },
    "habitat_sim.utils.datasets_download": {"Habitat's downloader": "main"},
    "magnum": {_MESHES: "ImageView2D MeshPrimitive MutableImageView2D PixelFormat PixelStorage"},
    "magnum.meshtools": {_MESHES: "InterleaveFlags filter_only_attributes generate_indices interleave transform3d"},
    "magnum.scenetools": {_MESHES: "absolute_field_transformations3d"},
    "magnum.trade": {_MESHES: "MeshAttribute MeshData SceneField"},
    "corrade.containers": {_MESHES: "StridedArrayView1D StridedArrayView2D"},
}
_SIMULATOR_METHODS = {
    _PHYSICS: "apply_force apply_torque cast_ray contact_test create_rigid_constraint get_gravity "
    "get_physics_contact_points get_physics_simulation_library perform_discrete_collision_detection set_gravity",
    _OBJECTS: "add_trajectory_object get_lighting_template_manager get_stage_initialization_template",
    _GL: "get_debug_line_render start_async_render start_async_render_and_step_physics "
    "get_sensor_observations_async_finish",
}


def stand_ins() -> dict[str, dict[str, Any]]:
    """Return the stand-in classes by module, and then by name."""
    classes = {
        module: {name: stand_in(f"{module}.{name}", feature) for feature in names for name in names[feature].split()}
        for module, names in _CLASSES.items()
    }
    classes["magnum.trade"]["ImporterManager"] = lambda: _Manager("magnum.trade.ImporterManager()", _MESHES)
    return classes


class _Manager:
    """habitat-lab asks for a manager as it starts, whether or not it has anything to load. Only using one raises."""

    def __init__(self, name: str, feature: str) -> None:
        self._name, self._feature = name, feature

    def __getattr__(self, member: str) -> NoReturn:
        if member.startswith("_"):
            raise AttributeError(member)
        refuse(f"{self._name}.{member}", self._feature)


class SimulatorBackend:
    """The base of `Simulator`, with the members that navigation does not use."""

    gfx_replay_manager = _Manager("gfx_replay_manager", _REPLAY)
    renderer = _Manager("renderer", _GL)

    def get_articulated_object_manager(self) -> Any:
        return _Manager("get_articulated_object_manager()", _ARTICULATED)

    def get_physics_template_manager(self) -> Any:
        return _Manager("get_physics_template_manager()", _PHYSICS)

    def get_asset_template_manager(self) -> Any:
        return _Manager("get_asset_template_manager()", _OBJECTS)

    def get_stage_template_manager(self) -> Any:
        return _Manager("get_stage_template_manager()", _OBJECTS)


for _feature, _names in _SIMULATOR_METHODS.items():
    for _name in _names.split():
        setattr(SimulatorBackend, _name, stand_in(f"Simulator.{_name}", _feature))
