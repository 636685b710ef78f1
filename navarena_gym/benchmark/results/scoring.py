"""From records to results: extra metrics, the summary and the report; scoring a run again; merging shards."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

from navarena_gym.benchmark.results.records import FORMAT_VERSION, Record, key_of, to_json, trajectory_of
from navarena_gym.benchmark.results.report import render_report
from navarena_gym.benchmark.results.run_folder import RunFolder, require_same_run
from navarena_gym.benchmark.results.summary import Summary
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import METRICS
from navarena_gym.core.settings import check_choice
from navarena_gym.metrics.evaluator import Evaluator
from navarena_gym.metrics.inputs import pack_inputs
from navarena_gym.metrics.navigation import ALWAYS_RECORDED, navigation_metrics
from navarena_gym.metrics.packs import create_default_registry, load_pack, normalized


class Scorer:
    """Every metric of `packs`, and those of `names`: of a pack, or a registered `Metric` over the whole run."""

    def __init__(self, packs: Sequence[str], names: Sequence[str]) -> None:
        registry = create_default_registry()
        chosen = [definition.name for pack in packs for definition in load_pack(pack, registry)]
        if clashes := set(chosen) & set(ALWAYS_RECORDED):
            raise SettingError(f"A pack's metric may not have the name of a built-in one: {', '.join(sorted(clashes))}")
        self.over_the_run = [name for name in names if name in METRICS.names()]
        for name in (normalized(name) for name in names if name not in self.over_the_run):
            check_choice("metric", name, [*registry.known_names(), *ALWAYS_RECORDED, *METRICS.names()])
            chosen += [] if name in ALWAYS_RECORDED else [registry.get(name).name]
        self._names = [name for name in dict.fromkeys(chosen) if name not in ALWAYS_RECORDED]
        self._evaluator = Evaluator(registry)

    def with_pack_metrics(self, record: Record, run: Mapping[str, Any]) -> Record:
        """A metric that fails or is not finite is left out of that episode, with the reason."""
        if not self._names:
            return record
        inputs = pack_inputs(trajectory_of(record, run), run["settings"]["time_step"])
        values, errors = dict(record["metrics"]), {}
        for result in self._evaluator.evaluate(metrics=self._names, **inputs).results:
            values.pop(result.name, None)
            if math.isfinite(result.value):
                values[result.name] = result.value
            else:
                errors[result.name] = result.metadata.get("error", f"it gave {result.value}")
        return record | {"metrics": values, "metric_errors": errors}


def finish_run(folder: RunFolder, run: dict[str, Any], seconds: Mapping[str, float], scorer: Scorer) -> dict[str, Any]:
    summary, navmeshes = Summary(), {}
    accumulators = {name: METRICS.get(name)() for name in scorer.over_the_run}
    for record in folder.records():
        summary.add(record)
        navmeshes[record["scene_id"]] = record["navmesh"]
        for accumulator in accumulators.values():
            accumulator.update(record | record["metrics"])
    totals = {name: float(accumulator.compute()) for name, accumulator in accumulators.items()}
    keys = sorted(map(key_of, summary.rows))
    results = {
        "format_version": FORMAT_VERSION,
        "run": {**run, "episodes_sha256": hashlib.sha256(to_json(keys).encode()).hexdigest(), "navmeshes": navmeshes},
        **summary.as_json(),
        "run_metrics": {name: value if math.isfinite(value) else None for name, value in totals.items()},
        "seconds": seconds,
    }
    folder.finish(results, render_report(results, summary.rows))
    return results


def score_again(source: RunFolder, target: RunFolder, packs: Sequence[str], names: Sequence[str]) -> dict[str, Any]:
    """Needs no scene or episode file. Values from packs that are not named again are kept."""
    earlier, scorer = source.results(), Scorer(packs, names)
    target.require_empty()
    run = earlier["run"]
    rescored = (
        record | {"metrics": record["metrics"] | navigation_metrics(trajectory_of(record, run))}
        for record in source.records()
    )
    target.write_records(scorer.with_pack_metrics(record, run) for record in rescored)
    asked = {"packs": packs, "extra_metrics": names}
    run |= {key: list(dict.fromkeys([*run[key], *added])) for key, added in asked.items()}
    return finish_run(target, run, earlier["seconds"], scorer)


def merge_shards(sources: Sequence[RunFolder], target: RunFolder) -> dict[str, Any]:
    shards = sorted(((source.results(), source) for source in sources), key=lambda shard: shard[0]["run"]["shard"])
    run = shards[0][0]["run"]
    for results, source in shards:
        require_same_run(results["run"], run, f"{source.path} is a shard of another run:", "shard")
    count, given = run["shard"][1], [results["run"]["shard"] for results, _ in shards]
    if given != [[index, count] for index in range(count)]:
        names = ", ".join("{}/{}".format(*shard) for shard in given)
        raise SettingError(f"Each of the {count} shards is needed exactly once, but these are {names}")
    target.require_empty()
    scorer = Scorer(run["packs"], run["extra_metrics"])
    target.write_records(record for _, source in shards for record in source.records())
    seconds = {name: sum(results["seconds"][name] for results, _ in shards) for name in shards[0][0]["seconds"]}
    return finish_run(target, run | {"shard": [0, 1]}, seconds, scorer)
