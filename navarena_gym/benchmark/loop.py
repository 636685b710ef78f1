"""The agent loop: reset, act, step, record."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import gymnasium

from navarena_gym.benchmark.agents.briefs import EpisodeHooks, episode_brief, episode_seed
from navarena_gym.benchmark.agents.driver import AgentDriver, AgentError, describe_failure
from navarena_gym.benchmark.results.records import Record, episode_record
from navarena_gym.core.errors import InvalidActionError
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.env import Observation

# These fail one episode. Any other error is in the data or the settings, and stops the run.
AGENT_FAULTS = (AgentError, InvalidActionError)


class Policy(Protocol):
    """Anything that chooses one action for each observation."""

    def act(self, observation: Any) -> Any:
        """Return the action to take after `observation`."""


def play_episode(env: gymnasium.Env[Any, Any], policy: Policy, observation: Any) -> dict[str, Any]:
    """Act and step until the episode ends.

    Args:
        env: An environment that has just been reset.
        policy: What chooses the actions.
        observation: The observation that the reset gave.

    Returns:
        The `info` of the last step.
    """
    while True:
        action = policy.act(observation)
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            return info


class EpisodeRunner:
    """Runs episodes one after another, and gives a record of each.

    Args:
        env: A `NavEnv`, or a wrapper around one.
        driver: The agent.
        track: `onboard` or `full`, which decides what the agent is told.
        seed: The run's seed.
    """

    def __init__(self, env: gymnasium.Env[Any, Any], driver: AgentDriver, track: str, seed: int) -> None:
        self.env, self.driver = env, driver
        self._unwrapped: Any = env.unwrapped
        self._track, self._seed = track, seed

    def run(self, episode: Episode) -> Record:
        """Play `episode` and return its record. If the agent fails, the episode is scored as far as it went."""
        try:
            observation = self.reset(episode)
            info = play_episode(self.env, self.driver, observation)
            self.driver.end(info["metrics"])
        except AGENT_FAULTS as error:
            return self.record(error)
        return self.record()

    def run_all(self, episodes: Iterable[Episode]) -> Iterator[Record]:
        """Yield the record of each of `episodes` as it ends."""
        return map(self.run, episodes)

    def reset(self, episode: Episode) -> Observation:
        """Reset the environment and the agent for `episode`, and return the first observation."""
        seed, self._hooks = episode_seed(self._seed, episode), EpisodeHooks()
        observation, _ = self.env.reset(seed=seed, options={"episode": episode})
        self.driver.reset(episode_brief(self._unwrapped, self._track, seed, self._hooks), self._hooks)
        return observation

    def record(self, error: Exception | None = None) -> Record:
        """Return the record of the present episode, which failed if there is an `error`."""
        failure = describe_failure(error) if error else None
        record = episode_record(self._unwrapped, failure, self._hooks.notes, self._hooks.pulled)
        return record | {"warnings": list(dict.fromkeys([*record["warnings"], *self._hooks.warnings]))}
