"""Runs several episodes side by side for an agent that has `act_batch`."""

from collections.abc import Iterable, Iterator, Sequence

from navarena_gym.benchmark.agents.driver import AgentError, ask_batch
from navarena_gym.benchmark.loop import AGENT_FAULTS, EpisodeRunner
from navarena_gym.benchmark.results.records import Record
from navarena_gym.datasets.episode import Episode
from navarena_gym.envs.env import Observation


def run_in_batches(runners: Sequence[EpisodeRunner], episodes: Iterable[Episode]) -> Iterator[Record]:
    """Ask the agent once for all the episodes under way, carry out its answers, and repeat.

    Args:
        runners: One for each slot of the batch, each with an environment of its own.
        episodes: The episodes to play. A slot that falls free takes the next.

    Yields:
        Each episode's record, as the episode ends.
    """
    waiting = iter(episodes)
    playing: dict[EpisodeRunner, Observation] = {}
    while True:
        for runner in runners:
            while runner not in playing and (episode := next(waiting, None)) is not None:
                try:
                    playing[runner] = runner.reset(episode)
                except AGENT_FAULTS as error:
                    yield runner.record(error)
        if not playing:
            return
        batch = {runner: playing.pop(runner) for runner in runners if runner in playing}
        try:
            ask_batch({runner.driver: observation for runner, observation in batch.items()})
        except AgentError as error:
            yield from [runner.record(error) for runner in batch]
            continue
        for runner, observation in batch.items():
            try:
                latest = _take_queued_actions(runner, observation)
            except AGENT_FAULTS as error:
                yield runner.record(error)
                continue
            if latest is None:
                yield runner.record()
            else:
                playing[runner] = latest


def _take_queued_actions(runner: EpisodeRunner, observation: Observation) -> Observation | None:
    """Return the observation after the agent's answer has been carried out, or None if the episode has ended."""
    while runner.driver.has_queued_actions:
        observation, _, terminated, truncated, info = runner.env.step(runner.driver.act(observation))
        if terminated or truncated:
            runner.driver.end(info["metrics"])
            return None
    return observation
