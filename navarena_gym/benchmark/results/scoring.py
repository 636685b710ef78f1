"""From records to results: extra metrics, the summary and the report; scoring a run again; merging shards."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from navarena_gym.benchmark.collecting.collection import merged_collection
from navarena_gym.benchmark.results.hashes import code_digest
from navarena_gym.benchmark.results.records import FORMAT_VERSION, Record, key_of, to_json, trajectory_of
from navarena_gym.benchmark.results.report.run_report import render_report
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.settings import qualified_name, require_same_run
from navarena_gym.benchmark.results.summary import Summary
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import METRICS, import_reference, import_users_code
from navarena_gym.core.settings import check_choice
from navarena_gym.metrics.metric import MetricFunction, PackMetric, RunMetrics, compute_metrics
from navarena_gym.metrics.navigation import ALWAYS_RECORDED, navigation_metrics
from navarena_gym.metrics.packs import create_default_registry, load_pack, normalized

_CHOOSE_ANOTHER = "Choose another output folder."


class Scorer:
    """Adds the metrics that the user asked for to each record.

    Args:
        packs: Modules or `.py` files with a `METRIC_PACK`. All their metrics are computed.
        metrics: Each is a function of a trajectory, `module:function` or `file.py:function` for one, or the name of
            a pack's metric or of a registered `compat.Metric`.

    Attributes:
        run_metric_names: Those of `metrics` that give one value for the whole run.
        digest: A hash of the users' code behind the others.
    """

    def __init__(self, packs: Sequence[str], metrics: Sequence[str | MetricFunction]) -> None:
        registry = create_default_registry()
        self._definitions = {one.name: one for pack in packs for one in load_pack(pack, registry)}
        _require_new_names(self._definitions, ALWAYS_RECORDED)
        self._functions: dict[str, MetricFunction] = {}
        self.run_metric_names: list[str] = []
        for metric in metrics:
            if not isinstance(metric, str):
                name = qualified_name(metric)  # Two lambdas have one name.
                self._functions[f"{name} #{len(self._functions)}" if name in self._functions else name] = metric
            elif metric in METRICS.names():
                self.run_metric_names.append(metric)
            elif ":" in metric:
                self._functions[metric] = import_reference(metric, "metric", callable)
            elif (name := normalized(metric)) not in ALWAYS_RECORDED:
                check_choice("metric", name, [*registry.known_names(), *ALWAYS_RECORDED, *METRICS.names()])
                if (definition := registry.get(name)).name not in ALWAYS_RECORDED:
                    self._definitions[definition.name] = definition
        self.digest = code_digest([*map(import_users_code, packs), *self._functions.values()])

    def score(self, record: Record, run: Mapping[str, Any]) -> Record:
        """Return a record of `run` with the extra metrics. One that fails or is not finite gives only the cause."""
        time_step = run["settings"]["time_step"]
        metrics = {name: PackMetric(one, time_step) for name, one in self._definitions.items()} | self._functions
        if not metrics:
            return record
        values, errors = compute_metrics(metrics, trajectory_of(record, run))
        _require_new_names([*values, *errors], [*ALWAYS_RECORDED, *record["task_metrics"]])
        kept = {name: value for name, value in record["metrics"].items() if name not in errors}
        earlier_errors = record["metric_errors"]
        kept_errors = {name: why for name, why in earlier_errors.items() if name not in values and name not in metrics}
        return record | {"metrics": kept | values, "metric_errors": kept_errors | errors}


def _require_new_names(names: Iterable[str], taken: Iterable[str]) -> None:
    if clashes := sorted(set(names) & set(taken)):
        raise SettingError(f"A metric may not have the name of a built-in one or of the task's: {', '.join(clashes)}")


def finish_run(
    folder: RunFolder,
    run: dict[str, Any],
    seconds: Mapping[str, float],
    run_metric_names: Sequence[str],
    earlier_run_metrics: Mapping[str, float | None] | None = None,
) -> dict[str, Any]:
    """Write and return the results of a folder that has all its records, and write its report.

    `run_metric_names` are the `compat.Metric`s to compute. `earlier_run_metrics` are the values of others.
    """
    results = _results(folder, run, run_metric_names, earlier_run_metrics) | {"seconds": seconds}
    folder.finish(results, render_report(results, folder.records(), folder.floors()))
    return results


def report_stopped_run(folder: RunFolder, run: dict[str, Any], stopped_by: str) -> None:
    """Write a report of the episodes that the unfinished `folder` holds of `run`, and say there what `stopped_by`."""
    folder.write_report(render_report(_results(folder, run, ()), folder.records(), folder.floors(), stopped_by))


def _results(
    folder: RunFolder,
    run: dict[str, Any],
    run_metric_names: Sequence[str],
    earlier_run_metrics: Mapping[str, float | None] | None = None,
) -> dict[str, Any]:
    summary, run_metrics, navmeshes = Summary(), RunMetrics(run_metric_names), {}
    for record in folder.records():
        summary.add(record)
        run_metrics.update(record | record["metrics"])
        navmeshes[record["scene_id"]] = record["navmesh"]
    keys = sorted(map(key_of, summary.rows))
    # Only episodes with instructions have releases that can be recognised.
    has_instructions = any(row["instruction"] for row in summary.rows)
    return {
        "format_version": FORMAT_VERSION,
        "run": {**run, "episodes_sha256": hashlib.sha256(to_json(keys).encode()).hexdigest(), "navmeshes": navmeshes},
        **summary.as_json(),
        "unknown_release": has_instructions and not run["generated"] and run["release"] is None,
        "run_metrics": {**(earlier_run_metrics or {}), **run_metrics.compute()},
    }


def score_again(
    source: RunFolder, target: RunFolder, packs: Sequence[str], metrics: Sequence[str | MetricFunction]
) -> dict[str, Any]:
    """Compute a run's metrics again from its trajectories, with no scene or episode file.

    The task's own metrics, and those of packs that are not named again, keep their stored values.
    """
    earlier, scorer = source.results(), Scorer(packs, metrics)
    run = earlier["run"]
    with target.lock():
        target.require_empty(_CHOOSE_ANOTHER)
        target.write_records(
            scorer.score(_with_navigation_metrics(record, run), run) for record in source.finished_records()
        )
        target.write_floors(source.floors())
        asked = {"packs": packs, "extra_metrics": list(map(qualified_name, metrics))}
        run |= {key: list(dict.fromkeys([*run[key], *added])) for key, added in asked.items()}
        if scorer.digest:
            run["metrics_sha256"] = scorer.digest
        return finish_run(target, run, earlier["seconds"], scorer.run_metric_names, earlier.get("run_metrics"))


def _with_navigation_metrics(record: Record, run: Mapping[str, Any]) -> Record:
    computed, tasks_own = navigation_metrics(trajectory_of(record, run)), record["task_metrics"]
    return record | {"metrics": record["metrics"] | {key: computed[key] for key in computed if key not in tasks_own}}


def merge_shards(sources: Sequence[RunFolder], target: RunFolder, may_differ: Sequence[str] = ()) -> dict[str, Any]:
    """Join the shards of one run in the empty folder `target`, and return its results. Each is needed exactly once."""
    results = {source: source.results() for source in sources}
    shards = sorted(sources, key=lambda source: results[source]["run"]["shard"])
    runs = [results[shard]["run"] for shard in shards]
    run, warnings = min(runs, key=lambda one: len(one.get("unrecorded", ()))), []
    for shard, other in zip(shards, runs):
        refusal = f"{shard.path} is a shard of another run:"
        warnings += [*other["warnings"], *require_same_run(other, run, refusal, ["shard"], may_differ)]
    count, given = run["shard"][1], [one["shard"] for one in runs]
    if given != [[index, count] for index in range(count)]:
        names = ", ".join("{}/{}".format(*one["shard_as_given"]) for one in runs)
        raise SettingError(f"Each of the {count} shards is needed exactly once, but these are {names}")

    first = results[shards[0]]
    seconds = {name: sum(one["seconds"][name] for one in results.values()) for name in first["seconds"]}
    run_metric_names = list(first.get("run_metrics", ()))
    for name in run_metric_names:
        METRICS.get(name)  # One that is not registered is refused before anything is written.
    collection = run["collection"] and merged_collection(run["collection"], [one.path for one in shards], target.path)
    with target.lock():
        target.require_empty(_CHOOSE_ANOTHER)
        for shard in shards:
            target.copy_pictures_from(shard)
            if collection:
                collection.take_files(shard.path)
        target.write_records(record for shard in shards for record in shard.finished_records())
        if collection:
            collection.write_index()
        target.write_floors({scene: floor for shard in shards for scene, floor in shard.floors().items()})
        whole = run | {"shard": [0, 1], "shard_as_given": [0, 1], "warnings": list(dict.fromkeys(warnings))}
        return finish_run(target, whole, seconds, run_metric_names)
