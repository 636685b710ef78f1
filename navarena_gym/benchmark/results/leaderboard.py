"""The files that the R2R-CE and RxR-CE leaderboards take, checked here because their servers say little of faults."""

import itertools
import math
from collections import Counter
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.results.records import Record, to_json
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Action
from navarena_gym.storage.files import atomic_write

_R2R, _RXR = "NavArena/R2R-CE-v0", "NavArena/RxR-CE-v0"
_LONGEST_STEP = 0.25 + 1e-3


def export_submission(folder: RunFolder, path: Path, force: bool) -> list[str]:
    """Returns why a leaderboard would refuse it. Without `force`, any reason is an error and nothing is written."""
    run, records = folder.results()["run"], list(folder.records())
    native_id = run["env"].replace("-Habitat-", "-")
    if native_id not in (_R2R, _RXR):
        raise SettingError(f"Only {_R2R} and {_RXR} have a leaderboard file, not {run['env']}")
    is_r2r = native_id == _R2R
    ids = [record["episode_id"] if is_r2r else _instruction_id(record) for record in records]
    if (problems := _problems(run, records, ids)) and not force:
        raise SettingError(
            "".join(["This run is not fit to submit; --force writes it anyway:", *(f"\n  {one}" for one in problems)])
        )
    if is_r2r:
        lines: list[Any] = [dict(zip(ids, map(_r2r_steps, records)))]
    else:
        paths = ([position for position, _ in itertools.groupby(record["positions"])] for record in records)
        lines = [{"instruction_id": number, "path": path} for number, path in sorted(zip(ids, paths))]
    with atomic_write(path) as file:
        file.writelines(to_json(line).encode() + b"\n" for line in lines)
    return problems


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
    leaping = sum(
        any(math.dist(a[::2], b[::2]) > _LONGEST_STEP for a, b in itertools.pairwise(record["positions"]))
        for record in records
    )
    checks = {
        "it ran on generated data": run["generated"],
        f"it has only {len(records):,} episodes of the split": run["partial"] or len(records) != run["split_episodes"],
        "it has only one of the split's languages": run["split"].endswith(("_en", "_hi", "_te")),
        "its agent was told the way, on the full track": run["track"] != "onboard",
        f"{failed} episodes failed": failed,
        f"{leaping} episodes have a step of more than 0.25 m": leaping,
        "an id is used twice": max(Counter(ids).values(), default=0) > 1,
    }
    return [problem for problem, found in checks.items() if found]
