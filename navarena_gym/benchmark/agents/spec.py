"""Loads an agent, and settles which environment and track it runs on."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from typing_extensions import Self

from navarena_gym.benchmark.agents.adapters import AdaptedAgent
from navarena_gym.benchmark.agents.agent import TRACKS, AgentConfig
from navarena_gym.benchmark.agents.calling import exit_is_an_error
from navarena_gym.benchmark.agents.checkpoints import agent_for_checkpoint
from navarena_gym.benchmark.agents.loading import find_agent_class, find_agent_file, make_agent
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, SENSORS, Protocol
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.episode_source import SOURCE_ARGUMENTS
from navarena_gym.envs.registration import TASK_IDS

# What an agent takes along to another task. The success rule, the budget and the noise are that task's to set.
_EMBODIMENT = (
    *("body_height", "body_radius", "actions", "step_size", "turn_angle", "tilt_angle", "time_step", "allow_sliding"),
    *("rgb_size", "depth_size", "goal_size", "panorama_views", "cameras", "hfov", "depth_hfov"),
    *("camera_height", "camera_tilt", "depth_range", "normalize_depth", "lidar_beams", "lidar_range", "lidar_height"),
    *("stop_linear_speed", "stop_angular_speed", "max_linear_speed", "max_angular_speed"),
    *("max_linear_accel", "max_angular_accel", "latency"),
)


@dataclass(frozen=True)
class AgentSettings:
    """Which agent the user asked for, and in which environment.

    Args:
        env: An environment's id, or None for the one that the agent names.
        agent_class: A class, a registered name, `module:Class` or `file.py:Class`. With None, the checkpoint decides.
        env_args: Arguments of the environment.
        agent_args: Settings for the agent's config.
        ckpt_path: A checkpoint's file, folder or name.
        trust_checkpoint: Whether the checkpoint may be unpickled, which runs any code in it.
        track: `onboard` or `full`, or None for the one that the agent needs.
        seed: With an episode's key, it decides that episode's randomness.
        batch_size: How many episodes a batch agent plays at once.
        imports: Modules or `.py` files to import first, which register tasks and other extensions.
    """

    env: str | None
    agent_class: str | type | None
    env_args: Mapping[str, Any] = field(default_factory=dict)
    agent_args: Mapping[str, Any] = field(default_factory=dict)
    ckpt_path: str | None = None
    trust_checkpoint: bool = False
    track: str | None = None
    seed: int = 0
    batch_size: int | None = None
    imports: Sequence[str] = ()

    def with_agent_class(self) -> Self:
        """Return these settings with the agent that recognises the checkpoint, unless they name one already.

        Raises:
            NavArenaError: If there is neither an agent nor a checkpoint that exactly one agent recognises.
        """
        if self.agent_class:
            return self
        if not self.ckpt_path:
            raise SettingError("Pass --agent-class, or --ckpt-path with a checkpoint that decides the agent")
        for source in self.imports:  # They may register the agent.
            import_users_code(source)
        return replace(self, agent_class=agent_for_checkpoint(os.fspath(self.ckpt_path)))


class LoadedAgent:
    """An agent, with the environment and the track that it and the user have asked for.

    Args:
        settings: What the user asked for, which takes precedence over the agent's `needs`.

    Attributes:
        instances: Those that have been made. The first is made at once, and says what the agent needs.
        source: Its class, or its file if it runs under Habitat's Python, or None if neither is at hand.
        needs: What the agent asked for.
        env_id: The environment's id, or None if neither named one.
        env_args: The environment's arguments.
        track: The track that it runs on.
        sensors: The pictures that it wants, or None for those of the protocol.

    Raises:
        SettingError: If there is no such agent, or it needs the full track and the user asked for another.
    """

    @exit_is_an_error()
    def __init__(self, settings: AgentSettings) -> None:
        check_choice("track", settings.track or "onboard", TRACKS)
        for source in settings.imports:
            import_users_code(source)
        settings = settings.with_agent_class()
        assert settings.agent_class
        agent_class = find_agent_class(settings.agent_class)
        self.source = agent_class or find_agent_file(str(settings.agent_class))

        # The class may declare its track, and the constructor may then change it.
        track = settings.track or getattr(getattr(agent_class, "needs", None), "track", "onboard")
        self._name, self._class, self.instances = settings.agent_class, agent_class, list[AdaptedAgent]()
        self._config = AgentConfig(
            settings.agent_args, track=track, ckpt_path=settings.ckpt_path, trust_checkpoint=settings.trust_checkpoint
        )
        if settings.batch_size:
            self._config.setdefault("batch_size", settings.batch_size)
        config = AgentConfig(self._config)
        self.instances.append(first := make_agent(self._name, self._class, config))
        self.needs = needs = first.needs
        self.track = config["track"] = self._config["track"] = settings.track or needs.track
        check_choice("track", self.track, TRACKS)
        if needs.track == "full" and self.track != "full":
            raise SettingError(f"{settings.agent_class} needs the full track here: pass --track full")

        self.env_id = settings.env or needs.env
        self.env_args = merged_env_args(needs.env_args, settings.env_args)
        self._users_args = settings.env_args
        self.sensors = sensors_for(self.env_id, first.sensors)

    @exit_is_an_error()
    def new_instance(self) -> AdaptedAgent:
        """Make one more instance of the agent."""
        self.instances.append(make_agent(self._name, self._class, AgentConfig(self._config)))
        return self.instances[-1]

    def environment_arguments(
        self, sensors: Sequence[str] | None = None, stored: Protocol | None = None
    ) -> dict[str, Any]:
        """Return the environment's arguments, perhaps with other `sensors` or a resumed run's `stored` protocol."""
        sensors = self.sensors if sensors is None else sensors
        trained = self.trained_settings(self.env_id or "")
        # A None would take the place of the sensors that the id was registered with.
        arguments = trained | ({} if sensors is None else {"sensors": sensors}) | self.env_args
        if isinstance(self.env_args.get("protocol"), Protocol):
            return arguments
        protocol = stored or trained.get("protocol")
        return arguments | ({"protocol": protocol} if protocol else {})

    def trained_settings(self, env_id: str) -> dict[str, Any]:
        """Return the arguments that give `env_id` the agent's own protocol, or none if the user has named another."""
        trained, registered = self.needs.protocol, TASK_IDS.get(env_id)
        if not trained or not registered or self._users_args.get("protocol"):
            return {}
        if TASK_IDS.get(self.needs.env or env_id, {}).get("task") != registered["task"]:
            return {name: getattr(trained, name) for name in _EMBODIMENT}
        # An id's own defaults would come before those of a protocol.
        names = registered.keys() & set(PROTOCOL_SETTINGS) - {"sensors"}
        return {"protocol": trained} | {name: getattr(trained, name) for name in names}

    def close(self) -> None:
        """Let every instance release what it holds, and let go of it."""
        while self.instances:
            self.instances.pop().close()


def sensors_for(env_id: str | None, pictures: Sequence[str] | None) -> Sequence[Any] | None:
    """Return the `pictures` that an agent wants, with any sensors of a user's own that `env_id` was registered with."""
    registered = TASK_IDS.get(env_id or "", {}).get("sensors")
    if pictures is None or not registered:
        return registered if pictures is None else pictures
    return [*pictures, *(sensor for sensor in registered if sensor not in SENSORS)]


def merged_env_args(agents: Mapping[str, Any], users: Mapping[str, Any]) -> dict[str, Any]:
    """If the user names other episodes, what the agent says about where its own came from no longer applies."""
    stale: Iterable[str] = ()
    if users.keys() & {"dataset", "dataset_path", "scene"}:
        stale = set(SOURCE_ARGUMENTS) - ({"data_root"} if "scene" not in users else set())
    elif users.get("split") not in (None, agents.get("split")):
        stale = ("scenes", "num_houses", "dataset_path")
    return {**{name: value for name, value in agents.items() if name not in stale}, **users}
