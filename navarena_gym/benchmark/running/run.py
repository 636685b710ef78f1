"""An agent, its environments and its episodes, made and checked before anything is written."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from navarena_gym.benchmark.agents.adapters import AdaptedAgent
from navarena_gym.benchmark.agents.briefs import environment_brief
from navarena_gym.benchmark.agents.calling import TimeLimit, exit_is_an_error
from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.benchmark.collecting.collection import Collection, SinkRecorder
from navarena_gym.benchmark.loop import Loop, Slot
from navarena_gym.benchmark.results.records import Record, key_of
from navarena_gym.benchmark.running.choosing import ChosenEpisodes, EpisodeSettings
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_count, check_number
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.metrics.metric import MetricFunction

_LONGEST_TIMEOUT = 1e7  # Seconds. The system's timers overflow not far above this.
_MOST_SLOTS = 4096


@dataclass(frozen=True)
class RunSettings(EpisodeSettings, AgentSettings):
    """What to run: the `AgentSettings` and the `EpisodeSettings`, and these.

    Args:
        packs: Metric packs, as modules or `.py` files.
        metrics: More metrics, as functions of a trajectory or by name.
        agent_timeout: The seconds that one call to the agent may take before its episode fails.
        concurrency: How many episodes one process plays at once, each with its own instance of the agent.
    """

    packs: Sequence[str] = ()
    metrics: Sequence[str | MetricFunction] = ()
    agent_timeout: float | None = None
    concurrency: int | None = None


class Run:
    """Plays the episodes of some `settings` in this process.

    Args:
        settings: What to run.
        stored_protocol: The protocol that an earlier part of this run had. It takes the place of a named one, whose
            values a later release may have corrected.
        collection: For `collect`, what to keep of each episode. Its pictures are then drawn for any agent.
        in_worker: Whether this process may be ended to get rid of a stuck agent.

    Attributes:
        loaded: The agent.
        env: The first slot's environment.
        episodes: This shard's episodes.
        warnings: Those of the agent about its environment.
        loop: What plays them.
    """

    @exit_is_an_error()
    def __init__(
        self,
        settings: RunSettings,
        stored_protocol: Protocol | None = None,
        collection: Collection | None = None,
        in_worker: bool = False,
    ) -> None:
        self.settings = settings = settings.with_agent_class()
        self.stored_protocol, self.collection, self._time_limit = stored_protocol, collection, None
        if settings.agent_timeout is not None:
            check_number("agent_timeout", settings.agent_timeout, below=_LONGEST_TIMEOUT)
            self._time_limit = TimeLimit(settings.agent_timeout, exit_if_stuck=in_worker)
        self.loaded = loaded = LoadedAgent(settings)
        if not loaded.env_id:
            raise SettingError(f"Pass --env: {settings.agent_class} does not say which environment it is for")
        sensors = loaded.sensors
        if collection and sensors is not None:
            sensors = list(dict.fromkeys([*collection.sink_class.sensors, *sensors]))
        # The loop reads `info["metrics"]`, which a numeric `info` lacks.
        self.env_arguments: dict[str, Any] = loaded.environment_arguments(sensors, stored_protocol) | {
            "numeric_info": False
        }
        if self.env_arguments.get("distance_range"):
            raise SettingError("distance_range would go unused: it limits training, and a run plays its whole split")
        self.env = self._new_env()
        if collection:
            SinkRecorder(collection, self.env)  # A format may refuse the environment.
        self.warnings = loaded.instances[0].prepare(environment_brief(self.env))
        self.episodes = ChosenEpisodes(self.env.episodes, settings)
        self._slots: list[Slot] = []
        self.loop = Loop(self._new_slot, _slot_count(settings, loaded.instances[0], self.env))

    def records(self, episodes: Iterable[Episode]) -> list[Record]:
        """Play any `episodes` of the split, and return their records in the same order."""
        episodes = list(episodes)
        by_key = {key_of(record): record for record, _ in self.loop.play(enumerate(episodes))}
        return [by_key[episode.key] for episode in episodes]

    def release(self) -> None:
        """Let go of the agent and the scenes. The episodes can still be listed, and `env` can still be reset."""
        self.loop.close()
        for slot in self._slots:
            slot.player.caller.close()
            slot.env.close()
        self._slots.clear()
        self.env.close()
        self.loaded.close()

    def _new_env(self) -> NavEnv:
        return make_unwrapped(str(self.loaded.env_id), **self.env_arguments)

    @exit_is_an_error()
    def _new_slot(self) -> Slot:
        env, agent = self._new_env() if self._slots else self.env, self.loaded.instances[0]
        if self._slots and not agent.batch_size:
            agent = self.loaded.new_instance()
            agent.prepare(environment_brief(env))
        player = agent.player(self._time_limit, on_thread=self.loop.slot_count > 1)
        recorder = SinkRecorder(self.collection, env) if self.collection else None
        self._slots.append(Slot(env, player, self.loaded.track, self.settings.seed, recorder))
        return self._slots[-1]


def _slot_count(settings: RunSettings, agent: AdaptedAgent, env: NavEnv) -> int:
    if settings.concurrency is not None:
        check_count("concurrency", settings.concurrency, most=_MOST_SLOTS)
    if agent.batch_size is None:
        return settings.concurrency or 1
    if settings.concurrency and settings.batch_size not in (None, settings.concurrency):
        raise SettingError("For an agent with act_batch, --concurrency is the --batch-size: pass only one of them")
    # Many environments are cheap only on the CPU's renderer. Each of Habitat's, for one, is a process.
    is_costly = getattr(agent.agent, "batches_for_speed", False) and env.backend["renderer"] != "cpu"
    count = settings.batch_size or settings.concurrency or (1 if is_costly else agent.batch_size)
    check_count("the batch size", count, most=_MOST_SLOTS)
    return count
