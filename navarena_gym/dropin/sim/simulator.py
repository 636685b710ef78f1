"""The simulator: a scene, its navmesh and the agents in it."""

import functools
import math
import os
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import quaternion

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.dropin.magnum.ranges import Range3D
from navarena_gym.dropin.sim.agent import Agent, AgentState
from navarena_gym.dropin.sim.configuration import Configuration, NavMeshSettings
from navarena_gym.dropin.sim.controls import ObjectControls
from navarena_gym.dropin.sim.drawing import StageRenderer
from navarena_gym.dropin.sim.editing import EditableScene
from navarena_gym.dropin.sim.errors import refuse
from navarena_gym.dropin.sim.follower import GreedyGeodesicFollower
from navarena_gym.dropin.sim.lights import LightSetups
from navarena_gym.dropin.sim.objects import CLOCK_TICK, RigidObjectManager
from navarena_gym.dropin.sim.pathfinder import PathFinder
from navarena_gym.dropin.sim.scene_graph import SceneGraph
from navarena_gym.dropin.sim.semantic_scene import SemanticScene
from navarena_gym.dropin.sim.sensor_specs import SensorSpec
from navarena_gym.dropin.sim.sensors import Sensor
from navarena_gym.dropin.sim.stage import Stage
from navarena_gym.dropin.sim.templates import ObjectAttributesManager
from navarena_gym.dropin.versions import followed_version, geometry_version
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.meshes.parts import Part

Observations = dict[str, Any]


# Papers reach `__last_state` from their own subclass named Simulator, so neither name may change. habitat-lab's
# subclass overrides `reconfigure`, `reset` and `step` with other arguments, so this class never calls those on itself.
class Simulator(EditableScene):
    """Moves agents through a scene and draws what their sensors see.

    Args:
        config: The scene and the agents. Each agent starts at a random navigable point, facing a random way.

    Attributes:
        agents: The agents, in the order of their settings.
        pathfinder: Holds the scene's navmesh. If there is none, agents pass through walls.

    Raises:
        SettingError: There is no agent, or a setting is out of range.
        DataNotFoundError: The scene is missing.
        FileFormatError: The mesh or the navmesh is damaged.
        UnsupportedError: The settings ask for something beyond navigation in a static scene.
    """

    def __init__(self, config: Configuration) -> None:
        self.agents: list[Agent] = []
        self.navmesh_visualization = False
        self._num_total_frames = 0
        self._previous_step_time = 0.0
        mediator = config.metadata_mediator
        self._object_templates = mediator.object_template_manager if mediator else ObjectAttributesManager()
        self.__configure(config)

    def reconfigure(self, config: Configuration) -> None:
        """Start again with other settings, and without added objects. This also opens a simulator that was closed."""
        self.__configure(config)

    def __configure(self, config: Configuration) -> None:
        settings, version = config.sim_cfg, _version_for(config)
        if not 0 <= settings.default_agent_id < len(config.agents):
            raise SettingError(f"The default agent is {settings.default_agent_id}, of {len(config.agents)} agents")
        if config.enable_batch_renderer:
            refuse("enable_batch_renderer", "the batch renderer")
        scene_id, dataset_config = os.fspath(settings.scene_id), os.fspath(settings.scene_dataset_config_file)
        stage = None if scene_id.lower() == "none" else Stage(scene_id, dataset_config, version)
        pathfinder = _open_pathfinder(stage, config, version)

        self.config, self.pathfinder = config, pathfinder
        self.__furnish(stage)
        self.__semantic_scene: SemanticScene | None = None
        self.__world_time, self.frustum_culling = 0.0, settings.frustum_culling
        # 0.1.7 takes headings from NumPy's global generator, so a seeded script's later draws depend on it.
        self.__headings = np.random if version == "0.1.7" else np.random.RandomState(settings.random_seed)
        self._default_agent_id = settings.default_agent_id
        root, controls = self.__graph.get_root_node(), ObjectControls(self.step_filter)
        self.agents = [Agent(root.create_child(), agent, controls=attrs.evolve(controls)) for agent in config.agents]
        self._stage_renderer.expect(sensor for agent in self.agents for sensor in agent._sensors.values())
        self.__sensors: list[dict[str, Sensor]] = [{} for _ in self.agents]
        self.__last_state: dict[int, AgentState] = {}
        for agent_id, agent in enumerate(self.agents):
            agent._on_new_sensors = functools.partial(self.__take_sensors, agent, self.__sensors[agent_id])
            agent._on_new_sensors()
            self.initialize_agent(agent_id)

    def __furnish(self, stage: Stage | None) -> None:
        scene, version = stage.composition if stage else None, _version_for(self.config)
        self.__stage, self.__graph = stage, SceneGraph(stage.measure if stage else Range3D)
        if stage and stage.config:
            self._object_templates._use_dataset(stage.config)
        lights, root = LightSetups(self.config.sim_cfg, scene, version), self.__graph.get_root_node()
        objects = RigidObjectManager(self._object_templates, scene, root, lights.scene_key, version)
        self._light_setups, self._rigid_objects = lights, objects
        self._stage_renderer = StageRenderer(stage, lights, objects)

    def __take_sensors(self, agent: Agent, handles: dict[str, Sensor]) -> None:
        fresh = {uuid: Sensor(self, agent, uuid) for uuid in agent._sensors}
        handles.clear()
        handles.update(fresh)

    def close(self, destroy: bool = True) -> None:
        """Let go of the scene and the agents."""
        for agent in self.agents:
            agent.close()
        self.agents, self.__sensors, self.__last_state, self.__semantic_scene = [], [], {}, None
        self.pathfinder = PathFinder()
        self.__furnish(None)

    def __enter__(self) -> "Simulator":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def seed(self, new_seed: int) -> None:
        """Seed the path finder's random points and the agents' first headings. Noise follows `np.random.seed`."""
        if self.__headings is not np.random:
            self.__headings.seed(new_seed % 2**32)
        self.pathfinder.seed(new_seed)

    def get_agent(self, agent_id: int) -> Agent:
        return self.agents[agent_id]

    def initialize_agent(self, agent_id: int, initial_state: AgentState | None = None) -> Agent:
        """Put an agent somewhere, make that the state which a reset returns to, and return the agent.

        Args:
            agent_id: Which agent.
            initial_state: By default, a random navigable point and a random heading; with no navmesh, the origin.
        """
        if initial_state is None:
            initial_state = AgentState()
            if self.pathfinder.is_loaded:
                initial_state.position = self.pathfinder.get_random_navigable_point()
                initial_state.rotation = quaternion.from_rotation_vector([0, self.__headings.uniform(0, math.tau), 0])
        agent = self.get_agent(agent_id)
        agent.set_state(initial_state, is_initial=True)
        self.__last_state[agent_id] = agent.get_state()
        return agent

    def reset_agent(self, agent_id: int) -> None:
        """Return an agent to its initial state."""
        self.initialize_agent(agent_id, self.get_agent(agent_id).initial_state)

    def reset(self, agent_ids: int | list[int] | None = None) -> Any:
        """Return every agent to its initial state, and return `get_sensor_observations` for those named."""
        self.__world_time = 0.0
        self._light_setups.reset()
        if _version_for(self.config) == "0.3.3":  # Earlier releases leave objects where they are.
            self._rigid_objects._reset()
        for agent_id in range(len(self.agents)):
            self.reset_agent(agent_id)
        return self.get_sensor_observations(self._default_agent_id if agent_ids is None else agent_ids)

    def step(self, action: Any, dt: float = 1 / 60) -> Any:
        """Take an action and look.

        Args:
            action: A key of the default agent's `action_space`, or a mapping from agents' ids to such keys.
            dt: Seconds to add to `get_world_time`.

        Returns:
            The observations by uuid, with `collided` beside them. For a mapping, those of each agent in it.
        """
        actions = action if isinstance(action, Mapping) else {self._default_agent_id: action}
        collided = {}
        for agent_id, key in actions.items():
            agent = self.get_agent(agent_id)
            collided[agent_id] = agent.act(key)
            self.__last_state[agent_id] = agent.get_state()
        self._num_total_frames += 1
        self.step_world(dt)
        observations = self.get_sensor_observations(list(actions))
        for agent_id, seen in observations.items():
            seen["collided"] = collided[agent_id]
        return observations if isinstance(action, Mapping) else observations[self._default_agent_id]

    def get_sensor_observations(self, agent_ids: int | list[int] = 0) -> Any:
        """Return an agent's pictures by uuid, in fresh arrays. For a list of agents, return those of each by its id."""
        if isinstance(agent_ids, int | np.integer):
            return self.__observe(int(agent_ids))
        return {agent_id: self.__observe(agent_id) for agent_id in agent_ids}

    def __observe(self, agent_id: int) -> Observations:
        sensors = self.__sensors[agent_id]
        if self.navmesh_visualization:
            warnings.warn("navmesh_visualization is on, but NavArena Gym does not draw the navmesh", stacklevel=1)
        pictures = self._stage_renderer.draw([sensor._sensor_object for sensor in sensors.values()])
        return {uuid: sensor._noise_model(picture) for (uuid, sensor), picture in zip(sensors.items(), pictures)}

    def add_sensor(self, sensor_spec: SensorSpec, agent_id: int | None = None) -> None:
        """Give an agent, by default the default one, another sensor."""
        agent_id = self._default_agent_id if agent_id is None else agent_id
        self.get_agent(agent_id)._add_sensor(sensor_spec)
        self._update_simulator_sensors(sensor_spec.uuid, agent_id)

    def _update_simulator_sensors(self, uuid: str, agent_id: int) -> None:
        self.__sensors[agent_id][uuid] = Sensor(self, self.get_agent(agent_id), uuid)

    def step_filter(self, start_pos: Any, end_pos: Any) -> Any:
        """Return where a move from `start_pos` to `end_pos` ends, sliding or not as the settings say."""
        if not self.pathfinder.is_loaded:
            return end_pos
        step = self.pathfinder.try_step if self.config.sim_cfg.allow_sliding else self.pathfinder.try_step_no_sliding
        return step(start_pos, end_pos)

    def make_greedy_follower(
        self, agent_id: int | None = None, goal_radius: float | None = None, **options: Any
    ) -> GreedyGeodesicFollower:
        """Return a `GreedyGeodesicFollower` for an agent, made with these arguments."""
        agent = self.get_agent(self._default_agent_id if agent_id is None else agent_id)
        return GreedyGeodesicFollower(self.pathfinder, agent, goal_radius, **options)

    def recompute_navmesh(
        self, pathfinder: PathFinder, navmesh_settings: NavMeshSettings, include_static_objects: bool = False
    ) -> bool:
        """Bake a navmesh of the scene into a path finder. If that fails, warn of the reason and return False."""
        if self.__stage is None:
            raise SettingError("There is no scene to bake a navmesh from")
        if include_static_objects:  # Up to 0.2.4 this was an argument, and not a setting.
            navmesh_settings = attrs.evolve(navmesh_settings, include_static_objects=True)
        try:
            _bake(self.__stage, pathfinder, navmesh_settings, *self._rigid_objects._obstacles())
        except FileFormatError as error:
            warnings.warn(str(error), stacklevel=2)
            return False
        return True

    def last_state(self, agent_id: int | None = None) -> AgentState:
        """Return an agent's state after its last `step` or reset."""
        return self.__last_state[self._default_agent_id if agent_id is None else agent_id]

    @property
    def _last_state(self) -> AgentState:
        return self.last_state()

    @_last_state.setter
    def _last_state(self, state: AgentState) -> None:
        self.__last_state[self._default_agent_id] = state

    @property
    def _default_agent(self) -> Agent:
        return self.get_agent(self._default_agent_id)

    @property
    def _sensors(self) -> dict[str, Sensor]:
        return self.__sensors[self._default_agent_id]

    def step_world(self, dt: float = 1 / 60) -> float:
        """Advance the clock by whole ticks of 8 ms, and return its new time. Nothing falls."""
        ticks = math.ceil(dt / CLOCK_TICK)
        self.__world_time += ticks * CLOCK_TICK
        self._rigid_objects._step(ticks)
        if self.config.sim_cfg.enable_physics and self._rigid_objects._would_fall():
            warnings.warn(
                "With enable_physics, Habitat lets an added object fall. There is no physics here, and it stays "
                "where it is. Set its motion_type to KINEMATIC or STATIC if that is what you want.",
                stacklevel=1,
            )
        return self.__world_time

    step_physics = step_world

    def get_world_time(self) -> float:
        """Return the seconds that steps have added up to since the last reset."""
        return self.__world_time

    def get_active_scene_graph(self) -> SceneGraph:
        return self.__graph

    @property
    def semantic_scene(self) -> SemanticScene:
        """The scene's annotations, which are read when they are first asked for."""
        if self.__semantic_scene is None:
            annotations = self.__stage.scene().semantics.annotations() if self.__stage else None
            self.__semantic_scene = SemanticScene(annotations, _version_for(self.config, geometry_version))
        return self.__semantic_scene

    @property
    def scene_aabb(self) -> Range3D:
        """The box round the scene's mesh."""
        return self.__stage.measure() if self.__stage else Range3D()

    @property
    def active_dataset(self) -> str:
        return self.config.sim_cfg.scene_dataset_config_file

    @property
    def gpu_device(self) -> int:
        return self.config.sim_cfg.gpu_device_id

    @property
    def curr_scene_name(self) -> str:
        """The name of the scene's file, up to its first dot."""
        return self.__stage.path.name.partition(".")[0] if self.__stage else "NONE"


def _version_for(config: Configuration, otherwise: Callable[[], str | None] = followed_version) -> str | None:
    """No release after 0.1.7 can draw with a plain `SensorSpec`, so code that has one was written for that."""
    is_old = any(type(spec) is SensorSpec for agent in config.agents for spec in agent.sensor_specifications)
    return "0.1.7" if is_old else otherwise()


def _open_pathfinder(stage: Stage | None, config: Configuration, version: str | None) -> PathFinder:
    pathfinder = PathFinder()
    pathfinder.seed(config.sim_cfg.random_seed)
    if stage is None:
        return pathfinder
    if stage.navmesh_path:
        pathfinder.use_navmesh(NavMesh.load(stage.navmesh_path))
    needed = _needed_bake(config, version, pathfinder.is_loaded)
    if needed and not _serves(pathfinder.nav_mesh_settings, needed, stage.has_objects):
        _bake(stage, pathfinder, needed)
    if not pathfinder.is_loaded:
        warnings.warn(
            f"There is no navmesh beside {stage.path}, so agents pass through walls until recompute_navmesh is called",
            stacklevel=1,
        )
    return pathfinder


def _serves(present: NavMeshSettings | None, needed: NavMeshSettings, has_objects: bool) -> bool:
    """On a bare stage, it makes no difference whether objects were included."""
    if present and not has_objects:
        present = attrs.evolve(present, include_static_objects=needed.include_static_objects)
    return present == needed


def _needed_bake(config: Configuration, version: str | None, has_navmesh: bool) -> NavMeshSettings | None:
    """Return the settings that the navmesh must have been baked with, or None if whatever is there will do."""
    if config.sim_cfg.navmesh_settings or version == "0.3.3":
        return config.sim_cfg.navmesh_settings
    agent = config.agents[config.sim_cfg.default_agent_id]
    for_body = NavMeshSettings(agent_height=agent.height, agent_radius=agent.radius)
    if version == "0.2.4":
        has_sensors = any(agent.sensor_specifications for agent in config.agents)
        return for_body if has_navmesh or has_sensors else None
    return for_body if for_body != NavMeshSettings() else None


def _bake(
    stage: Stage,
    pathfinder: PathFinder,
    settings: NavMeshSettings,
    left_out: Collection[int] = (),
    more: Sequence[Part] = (),
) -> None:
    objects = (left_out, more) if settings.include_static_objects else (None, ())
    navmesh = stage.bake(settings.as_bake_settings(), *objects)
    pathfinder.use_navmesh(navmesh, attrs.evolve(settings))
