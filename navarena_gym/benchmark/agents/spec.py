"""An agent, loaded, with the environment and the track that it and the user have asked for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from navarena_gym.benchmark.agents.agent import TRACKS, AgentConfig, AgentNeeds, EnvironmentBrief
from navarena_gym.benchmark.agents.loading import make_agent
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.episode_source import SOURCE_ARGUMENTS


@dataclass(frozen=True)
class AgentSettings:
    env: str | None
    agent_class: str | type
    env_args: Mapping[str, Any] = field(default_factory=dict)
    agent_args: Mapping[str, Any] = field(default_factory=dict)
    ckpt_path: str | None = None
    trust_checkpoint: bool = False
    track: str | None = None
    seed: int = 0
    batch_size: int | None = None
    imports: Sequence[str] = ()


class Entrant:
    def __init__(self, settings: AgentSettings) -> None:
        check_choice("track", settings.track or "onboard", TRACKS)
        for source in settings.imports:
            import_users_code(source)
        config = AgentConfig(settings.agent_args, track=settings.track or "onboard", ckpt_path=settings.ckpt_path)
        config["trust_checkpoint"] = settings.trust_checkpoint
        if settings.batch_size:
            config.setdefault("batch_size", settings.batch_size)
        self.agent = make_agent(settings.agent_class, config)
        self.needs = needs = getattr(self.agent, "needs", AgentNeeds())
        self.track, self.env_id = settings.track or needs.track, settings.env or needs.env
        if needs.track == "full" and self.track != "full":
            raise SettingError(f"{settings.agent_class} needs the full track here: pass --track full")
        self.env_args = _merged(needs.env_args, settings.env_args)
        self.sensors: Sequence[str] | None = getattr(self.agent, "sensors", None)
        self._prepared_for: EnvironmentBrief | None = None

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        return (self.agent.prepare(environment) if hasattr(self.agent, "prepare") else None) or []

    def prepare_once(self, environment: EnvironmentBrief) -> None:
        """For an agent that outlives its environments: again only when the environment is of another kind."""
        if environment != self._prepared_for:
            self.prepare(environment)
            self._prepared_for = environment

    def close(self) -> None:
        if hasattr(self.agent, "close"):
            self.agent.close()


def brief_of(env: NavEnv) -> EnvironmentBrief:
    return EnvironmentBrief(env.observation_space, env.action_space, env.protocol, env.episodes.info)


def _merged(agents: Mapping[str, Any], users: Mapping[str, Any]) -> dict[str, Any]:
    """If the user names other episodes, what the agent says about where its own came from no longer applies."""
    stale: Iterable[str] = ()
    if users.keys() & {"dataset", "dataset_path", "scene"}:
        stale = set(SOURCE_ARGUMENTS) - ({"data_root"} if "scene" not in users else set())
    elif users.get("split") not in (None, agents.get("split")):
        stale = ("scenes", "num_houses", "dataset_path")
    return {**{name: value for name, value in agents.items() if name not in stale}, **users}
