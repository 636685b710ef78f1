"""The files that the R2R-CE and RxR-CE leaderboards take, checked here because their servers say little of faults."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.results.records import Record, to_json
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Action
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.locks import lock_output

_R2R, _RXR = "NavArena/R2R-CE-v0", "NavArena/RxR-CE-v0"
# The R2R-CE server asserts that successive positions are less than this far apart, in metres.
STEP_LIMIT = 0.75
# Settings that change neither what the agent can see nor how it moves.
_FREE_IN_RXR = ("instruction_length", "normalize_depth", "success_distance", "time_step", "goal_size", "panorama_views")


def export_submission(folder: RunFolder, path: Path, force: bool) -> list[str]:
    """Write a run's file for its leaderboard, and return why it is not fit to submit. Such a run needs `force`."""
    run, records = folder.results()["run"], list(folder.finished_records())
    native_id = run["env"].replace("-Habitat-", "-")
    if native_id not in (_R2R, _RXR):
        raise SettingError(f"Only {_R2R} and {_RXR} have a leaderboard file, not {run['env']}")
    is_r2r = native_id == _R2R
    ids = [record["episode_id"] if is_r2r else _instruction_id(record) for record in records]
    problems = _problems(run, records, ids) + ([] if is_r2r else _breaches_of_rxr_rules(run, records))
    if problems and not force:
        raise SettingError(
            "".join(["This run is not fit to submit; --force writes it anyway:", *(f"\n  {one}" for one in problems)])
        )
    if is_r2r:
        lines: list[Any] = [dict(zip(ids, map(_r2r_steps, records)))]
    else:
        paths = ([position for position, _ in itertools.groupby(record["positions"])] for record in records)
        lines = [{"instruction_id": number, "path": path} for number, path in sorted(zip(ids, paths))]
    with lock_output(path), atomic_write(path) as file:
        file.writelines(to_json(line).encode() + b"\n" for line in lines)
    return problems


def has_too_long_a_step(positions: Sequence[Sequence[float]]) -> bool:
    """Return whether any two successive `positions` are `STEP_LIMIT` or more apart, heights included."""
    return any(math.dist(before, after) >= STEP_LIMIT for before, after in itertools.pairwise(positions))


def _r2r_steps(record: Record) -> list[dict[str, Any]]:
    stops = [False, *(action == Action.STOP for action in record["actions"])]
    return [
        dict(zip(("position", "heading", "stop"), step)) for step in zip(record["positions"], record["headings"], stops)
    ]


def _instruction_id(record: Record) -> int:
    value = str(record["extras"].get("instruction_id"))
    if not value.isdecimal():
        raise SettingError(
            f"Episode {record['episode_id']} has no whole-number instruction_id, which RxR-CE's file needs"
        )
    return int(value)


def _problems(run: dict[str, Any], records: list[Record], ids: list[Any]) -> list[str]:
    failed = sum(record["status"] != "ok" for record in records)
    teleported = sum(record["teleported"] for record in records)
    too_long = sum(has_too_long_a_step(record["positions"]) for record in records)
    checks = {
        "it ran on generated data": run["generated"],
        f"it has only {len(records):,} episodes of the split": run["partial"] or len(records) != run["split_episodes"],
        "it has only one of the split's languages": run["split"].endswith(("_en", "_hi", "_te")),
        "its agent was told the way, on the full track": run["track"] != "onboard",
        f"{failed} episodes failed": failed,
        f"the agent was teleported in {teleported} episodes": teleported,
        f"{too_long} episodes have a step of {STEP_LIMIT} m or more": too_long,
        "an id is used twice": max(Counter(ids).values(), default=0) > 1,
    }
    return [problem for problem, found in checks.items() if found]


def _breaches_of_rxr_rules(run: dict[str, Any], records: list[Record]) -> list[str]:
    """The RxR-Habitat challenge fixes the robot, its actions and its one RGB-D camera."""
    changed = [name for name in run["protocol_overrides"] if name not in _FREE_IN_RXR]
    observed = run.get("observations", run["settings"]["sensors"])
    seen = {*observed, *(kind for record in records for kind in record["pulled"])}
    extra = sorted(seen - {"rgb", "depth", "instruction"})
    checks = {
        f"it ran under the {run['protocol']} protocol, not the challenge's": run["protocol"] != "official",
        f"it changed the challenge's {', '.join(changed)}": changed,
        f"its agent saw more than the challenge's RGB-D camera: {', '.join(extra)}": extra,
    }
    return [problem for problem, found in checks.items() if found]
