"""Runs an agent over a split, and writes the run's folder."""

import contextlib
import functools
import os
import re
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

from navarena_gym.benchmark.agents.calling import exit_is_an_error
from navarena_gym.benchmark.collecting.collection import Collection
from navarena_gym.benchmark.loop import Finished, Numbered
from navarena_gym.benchmark.results.floors import floor_triangles
from navarena_gym.benchmark.results.records import Key, Record, key_of, to_json
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.scoring import Scorer, finish_run, report_stopped_run
from navarena_gym.benchmark.results.secrets import find_secrets, mask_secrets
from navarena_gym.benchmark.results.settings import CODE_HASHES, masked_run, protocol_of, require_same_run
from navarena_gym.benchmark.running.provenance import describe_run
from navarena_gym.benchmark.running.run import Run, RunSettings
from navarena_gym.benchmark.running.workers import ProcessWorker, RayWorker, connect_to_ray, run_on_workers
from navarena_gym.core.errors import NavArenaError, SettingError
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import check_choice, check_count
from navarena_gym.datasets.locating import PathArgument

MOST_FAILURES_IN_A_ROW = 5  # For each slot, since one cause may fail all the episodes under way.
_KEYS_WITH_AGENTS_TEXT = ("error", "notes", "warnings")


class RunStoppedError(NavArenaError, RuntimeError):
    """So many episodes failed in a row that the rest would too."""


# Mending an agent changes its code, which `--resume` alone refuses.
HOW_TO_RETRY = (
    "Mend the cause, then run the same command with --resume --retry-failed --allow-changed-code. "
    "If a setting has to change, choose another output folder instead."
)
_HOW_TO_GO_ON = "To go on, run it again with --resume."
_CAUSES = {
    KeyboardInterrupt: f"It was interrupted. {_HOW_TO_GO_ON}",
    RunStoppedError: f"Too many episodes failed in a row. {HOW_TO_RETRY}",
}


@dataclass(frozen=True)
class Execution:
    """How a run is carried out. None of this changes a record.

    Args:
        workers: How many processes play episodes, each with its own copy of the agent.
        devices: CUDA devices to deal out to those processes. Numbers count within `CUDA_VISIBLE_DEVICES`.
        ray_address: A Ray cluster to run them on.
        ray_gpus: The GPUs for each of Ray's workers.
        isolate: Whether even a single worker is a process of its own, which can be killed if it is stuck.
        resume: Whether to go on with the run that the folder holds.
        retry_failed: With `resume`, whether to run its failed episodes again.
        allow_changed_code: With `resume`, whether to go on although the agent's or an extension's code has changed.
        may_differ: With `resume`, arguments of the agent or the environment that may have changed, such as an address.
    """

    workers: int | None = None
    devices: Sequence[str] = ()
    ray_address: str | None = None
    ray_gpus: float = 0.0
    isolate: bool = False
    resume: bool = False
    retry_failed: bool = False
    allow_changed_code: bool = False
    may_differ: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_count("workers", self.workers)
        for name in ("retry_failed", "allow_changed_code", "may_differ"):
            if getattr(self, name) and not self.resume:
                raise SettingError(f"--{name.replace('_', '-')} goes with --resume")
        if self.devices and self.ray_address:
            raise SettingError("Ray assigns the devices: pass --ray-gpus in place of --devices")
        self.cuda_devices  # noqa: B018  A device that is not there is refused before anything is written.

    @property
    def cuda_devices(self) -> list[str]:
        """Each of `devices` under the machine's own name, which is what a worker's `CUDA_VISIBLE_DEVICES` takes."""
        devices, visible = list(map(str, self.devices)), os.environ.get("CUDA_VISIBLE_DEVICES")
        if visible is None:
            return devices
        # CUDA ignores -1 and all that follows it.
        names = re.findall(r"[^,\s]+", re.split(r"(?:^|,)\s*-1", visible)[0])
        known = {name: name for name in names if not name.isdigit()} | {str(n): name for n, name in enumerate(names)}
        if missing := [device for device in devices if device not in known]:
            raise SettingError(
                f"There is no device {missing[0]}: CUDA_VISIBLE_DEVICES is {visible!r}, which leaves {len(names)}, "
                "and --devices counts those from 0"
            )
        return [known[device] for device in devices]


def evaluate(
    env: str | None = None,
    agent_class: str | type | None = None,
    output_dir: PathArgument | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Score an agent on a split, as `navarena eval` does.

    Args:
        env: An environment's id, or None for the one that the agent or its checkpoint names.
        agent_class: A class, a registered name, `module:Class` or `file.py:Class`. With None, `ckpt_path` decides.
        output_dir: The folder for `results.json`, `episodes.jsonl` and `report.html`. It is required.
        **settings: The command's flags as keywords, such as `env_args`, `agent_args`, `ckpt_path`, `num_episodes`,
            `workers` and `resume`. They are the fields of `RunSettings` and of `Execution`.

    Returns:
        The content of `results.json`.

    Raises:
        NavArenaError: If a setting or the data is at fault, the folder is in use or holds another run, or too many
            episodes fail in a row.

    Examples:
        >>> results = evaluate("NavArena/PointNav-v0", "Oracle", "scored", track="full", sample=3)
        >>> results["metrics"]["success"]["mean"]
        1.0
    """
    if output_dir is None:
        raise SettingError("evaluate needs an output_dir")
    run_settings, execution = split_settings({"env": env, "agent_class": agent_class, **settings})
    return Evaluation(run_settings, execution, RunFolder(output_dir)).run()


def split_settings(settings: dict[str, Any]) -> tuple[RunSettings, Execution]:
    """Sort the keywords `settings` into what to run and how to run it, and refuse any that is neither."""
    how = {field.name for field in fields(Execution)}
    for name in settings:
        check_choice("setting", name, [*how, *(field.name for field in fields(RunSettings))])
    return (
        RunSettings(**{name: value for name, value in settings.items() if name not in how}),
        Execution(**{name: value for name, value in settings.items() if name in how}),
    )


class Evaluation:
    """A run that is written to a `folder`. Making it loads and checks everything, and writes nothing.

    With a `collection`, whose root is that folder, a dataset is written too.
    """

    @exit_is_an_error()
    def __init__(
        self, settings: RunSettings, execution: Execution, folder: RunFolder, collection: Collection | None = None
    ) -> None:
        self._execution, self._folder = execution, folder
        for source in settings.imports:  # They may register a metric.
            import_users_code(source)
        self._scorer = Scorer(settings.packs, settings.metrics)  # Before the agent, which may take minutes to load.
        stored = folder.stored_run() if execution.resume else None
        protocol = protocol_of(stored["protocol"], stored["settings"]) if stored else None
        self._run = Run(settings, protocol, collection and collection.resolved())
        self.split, self.episode_count = self._run.env.episodes.info.split, len(self._run.episodes)

    @exit_is_an_error()
    def run(self, on_progress: Callable[[int], None] = lambda done: None) -> dict[str, Any]:
        """Play the episodes that the folder does not hold yet, and return the content of `results.json`."""
        run, folder = self._run, self._folder
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(run.release)
            own = {"metrics_sha256": self._scorer.digest, "collection": run.collection and run.collection.description()}
            description = _storable(describe_run(run) | own)
            secrets = find_secrets(description)
            cleanup.enter_context(folder.lock())
            description, done = self._begin(masked_run(description))

            order: dict[Key, int] = {}
            finished = cleanup.enter_context(contextlib.closing(self._play(_remaining(run, done, order))))
            count, failures, since, mapped = len(done), 0, time.perf_counter(), set(folder.floors())
            with _reporting_a_stop(folder, description, run.collection):
                for record, seconds in finished:
                    since, before = time.perf_counter(), since
                    record |= {key: mask_secrets(record[key], secrets, by_name=False) for key in _KEYS_WITH_AGENTS_TEXT}
                    record = folder.with_pictures_stored(self._scorer.score(record, description))
                    folder.add(record, {**seconds, "total": since - before})
                    if record["scene_id"] not in mapped:
                        mapped.add(record["scene_id"])
                        folder.add_floor(record["scene_id"], floor_triangles(run.env, record))
                    count, failures = count + 1, failures + 1 if record["error"] else 0
                    on_progress(count)
                    if failures >= MOST_FAILURES_IN_A_ROW * run.loop.slot_count and count < self.episode_count:
                        raise RunStoppedError(_why_stopped(record, failures))
            folder.sort_records(order)
            if run.collection:
                run.collection.write_index()
            return finish_run(folder, description, folder.seconds(), self._scorer.run_metric_names)

    def _begin(self, description: dict[str, Any]) -> tuple[dict[str, Any], set[Key]]:
        """Mark the folder as unfinished. Return the run's description and the episodes that need not be played."""
        folder, retry = self._folder, self._execution.retry_failed
        if not self._execution.resume:
            folder.require_empty()
        done: set[Key] = set()
        if stored := folder.stored_run():
            done = {key_of(record) for record in folder.records() if not (retry and record["status"] == "failed")}
            warnings = [*stored["warnings"], *description["warnings"], *self._changes(stored, description, len(done))]
            description = description | {"warnings": list(dict.fromkeys(warnings))}
        folder.begin(description, done)
        return description, done

    def _changes(self, stored: dict[str, Any], present: dict[str, Any], kept: int) -> list[str]:
        """Refuse to blend two runs, and return what the results must say of the changes that the user has allowed."""
        path, execution = self._folder.path, self._execution
        refusal = f"The run in {path} has other settings:"
        warnings = require_same_run(stored, present, refusal, CODE_HASHES, execution.may_differ)
        changed = [what for key, what in CODE_HASHES.items() if stored.get(key, present[key]) != present[key]]
        if kept and changed:
            problem = f"The code of {' and of '.join(changed)} changed after {kept:,} episodes had been run"
            if not execution.allow_changed_code:
                raise SettingError(
                    f"{problem}, so the results in {path} would blend two versions. Choose another output folder, or "
                    "pass --allow-changed-code if the change cannot have altered those episodes."
                )
            warnings.append(f"{problem}.")
        return warnings if kept else []

    def _play(self, episodes: Iterator[Numbered]) -> Generator[Finished, None, None]:
        run, execution = self._run, self._execution
        count = execution.workers or len(execution.devices) or 1
        if not (execution.ray_address or execution.devices or execution.isolate or count > 1):
            yield from run.loop.play(episodes)
            return
        run.release()  # Each worker loads the agent for itself, and may need the memory.
        new_worker: Any = ProcessWorker
        if execution.ray_address:
            room = connect_to_ray(execution.ray_address, execution.ray_gpus)
            new_worker, count = functools.partial(RayWorker, execution.ray_gpus), execution.workers or room
        count = min(count, self.episode_count) or 1
        yield from run_on_workers(run, episodes, new_worker, count, execution.cuda_devices)


@contextlib.contextmanager
def _reporting_a_stop(folder: RunFolder, description: dict[str, Any], collection: Collection | None) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # The error's own message could hold a secret, and a second error must not hide this one.
        with contextlib.suppress(NavArenaError, OSError):
            cause = _CAUSES.get(type(error), f"It met an error ({type(error).__name__}). {_HOW_TO_GO_ON}")
            report_stopped_run(folder, description, cause)
            if collection:
                collection.write_index()
        raise


def _storable(description: dict[str, Any]) -> dict[str, Any]:
    for name, value in description.items():
        try:
            to_json(value)
        except ValueError as error:
            problem = f"A value in {name} is infinite or NaN, which results.json cannot hold: {mask_secrets(value)}"
            raise SettingError(problem) from error
    return description


def _remaining(run: Run, done: set[Key], order: dict[Key, int]) -> Iterator[Numbered]:
    """Yield the episodes that are not `done`, and note every episode in `order`."""
    for number, episode in run.episodes.numbered():
        order[episode.key] = number
        if episode.key not in done:
            yield number, episode


def _why_stopped(record: Record, failures: int) -> str:
    return (
        f"Stopped after {failures} failures in a row. {HOW_TO_RETRY} "
        f"The last was episode {record['episode_id']}:\n{record['error']}"
    )
