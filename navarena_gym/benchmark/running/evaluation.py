"""Runs an agent over a split, and writes the run's folder."""

import contextlib
import functools
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from navarena_gym.benchmark.results.records import Key, Record, to_json
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.scoring import finish_run
from navarena_gym.benchmark.running.demonstrations import FrameWriter
from navarena_gym.benchmark.running.run import Run, RunSettings
from navarena_gym.benchmark.running.workers import (
    Finished,
    ProcessWorker,
    RayWorker,
    connect_to_ray,
    run_on_workers,
    take_seconds,
)
from navarena_gym.core.errors import NavArenaError, SettingError
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.locating import PathArgument

MOST_FAILURES_IN_A_ROW = 5  # For each slot of a batch, since one error fails them all.


class RunStoppedError(NavArenaError, RuntimeError):
    """So many episodes failed in a row that the rest would too."""


@dataclass(frozen=True)
class Execution:
    """How a run is carried out. None of this changes a record."""

    workers: int | None = None
    devices: Sequence[str] = ()
    ray_address: str | None = None
    ray_gpus: float = 0.0
    resume: bool = False
    retry_failed: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_count("workers", self.workers)
        if self.retry_failed and not self.resume:
            raise SettingError("--retry-failed goes with --resume")
        if self.devices and self.ray_address:
            raise SettingError("Ray assigns the devices: pass --ray-gpus in place of --devices")


def split_settings(settings: dict[str, Any]) -> tuple[RunSettings, Execution]:
    how = {field.name for field in fields(Execution)}
    for name in settings:
        check_choice("setting", name, [*how, *(field.name for field in fields(RunSettings))])
    return (
        RunSettings(**{name: value for name, value in settings.items() if name not in how}),
        Execution(**{name: value for name, value in settings.items() if name in how}),
    )


def evaluate(env: str | None, agent_class: str | type, output_dir: PathArgument, **settings: Any) -> dict[str, Any]:
    """What `navarena eval` does. Returns the content of `results.json`; `docs/evaluation.md` has the settings."""
    what, how = split_settings({"env": env, "agent_class": agent_class, **settings})
    return carry_out(Run(what), how, RunFolder(output_dir))


def carry_out(
    run: Run,
    execution: Execution,
    folder: RunFolder,
    on_progress: Callable[[int], None] = lambda done: None,
    frames: FrameWriter | None = None,
) -> dict[str, Any]:
    description, scorer = run.describe(), run.scorer
    try:
        to_json(description)
    except ValueError as error:
        raise SettingError(f"A setting is infinite or NaN, which results.json cannot hold: {run.settings}") from error
    done = folder.begin(description, execution.resume, execution.retry_failed)
    order: list[Key] = []
    clock = {"simulator": 0.0}
    finished = _execute(run, execution, _remaining(run, done, order, clock), frames)
    count, failures, since = len(done), 0, time.perf_counter()
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(run.release)
        cleanup.callback(finished.close)
        for record, seconds in finished:
            since, before = time.perf_counter(), since
            seconds["simulator"] = seconds.get("simulator", 0) + take_seconds(clock)["simulator"]
            folder.add(scorer.with_pack_metrics(record, description), {**seconds, "total": since - before})
            count, failures = count + 1, failures + 1 if record["error"] else 0
            on_progress(count)
            if failures >= MOST_FAILURES_IN_A_ROW * run.batch_size and count < run.episode_count:
                raise RunStoppedError(_why_stopped(record, failures))
    folder.sort_records(order)
    return finish_run(folder, description, folder.seconds(), scorer)


def _remaining(run: Run, done: set[Key], order: list[Key], clock: dict[str, float]) -> Iterator[Episode]:
    """Notes every key in `order`. Reading or sampling episodes counts as the simulator's time."""
    start = time.perf_counter()
    for episode in run.episodes():
        order.append(episode.key)
        if episode.key not in done:
            clock["simulator"] += time.perf_counter() - start
            yield episode
            start = time.perf_counter()


def _execute(
    run: Run, execution: Execution, episodes: Iterator[Episode], frames: FrameWriter | None
) -> Generator[Finished, None, None]:
    count = execution.workers or len(execution.devices) or 1
    if execution.ray_address or execution.devices or count > 1:
        run.release()  # Each worker loads the agent for itself, and may need the memory.
        new_worker: Any = ProcessWorker
        if execution.ray_address:
            room = connect_to_ray(execution.ray_address, execution.ray_gpus)
            new_worker, count = functools.partial(RayWorker, execution.ray_gpus), execution.workers or room
        yield from run_on_workers(run, episodes, new_worker, min(count, run.episode_count) or 1, execution.devices)
        return
    for record in run.runner.run_all(episodes, frames.add_step if frames else None):
        yield record | (frames.finish_episode() if frames else {}), take_seconds(run.runner.seconds)


def _why_stopped(record: Record, failures: int) -> str:
    return (
        f"Stopped after {failures} failures in a row. Mend the cause, then add --resume --retry-failed. "
        f"The last was episode {record['episode_id']}:\n{record['error']}"
    )
