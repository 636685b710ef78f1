"""Reads what earlier releases stored as this release would have written it. No other module knows of them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.results.outcomes import outcome_of
from navarena_gym.benchmark.results.records import Record
from navarena_gym.benchmark.results.settings import CODE_HASHES, describe_setting, masked_run
from navarena_gym.core.protocols import PROTOCOL_SETTINGS, Protocol
from navarena_gym.tasks.goal_description import GoalDescription

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_RUN_DEFAULTS: dict[str, Any] = {"imports": [], "release": "", "first_episode": 0, "sample": None, "env_args": {}}
_FRAMES: dict[str, Any] = {"format": "frames", "format_args": {}, "jpeg_quality": 95, "expert_share": None}
_RECORD_DEFAULTS: dict[str, Any] = {
    "metric_errors": {},
    "task_metrics": [],
    "task_success": None,
    "warnings": [],
    "teleported": False,
    "pulled": [],
}


def upgraded_results(content: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return `results.json`, or the heading of `unfinished.jsonl`, of the run in `folder`."""
    run = _RUN_DEFAULTS | {"shard_as_given": content["run"].get("shard")} | content["run"]
    if run["settings"].get("actions") == "velocity":  # Only exact zeros stopped, before there were thresholds.
        run["settings"] = {"stop_linear_speed": 0.0, "stop_angular_speed": 0.0} | run["settings"]
    # Any other protocol setting that is newer than the run gets its default, which is the earlier behaviour.
    run["settings"] = (
        describe_setting({name: getattr(Protocol(), name) for name in PROTOCOL_SETTINGS}) | run["settings"]
    )
    env_args = run["env_args"] = dict(run["env_args"])
    if str(env_args.get("protocol")).startswith("Protocol("):
        env_args["protocol"] = run["protocol"]
    if run["settings"]["depth_noise"] and env_args.get("redwood_table") is None:
        env_args["redwood_table"] = False
    if "collection" not in run:
        stored_as = run.pop("image_format", None)
        if not stored_as and (folder / "frames/000000").is_dir():
            stored_as = "jpg" if any(folder.glob("frames/000000/*/*.jpg")) else "png"
        run["collection"] = stored_as and _FRAMES | {"image_format": stored_as}
    if unrecorded := _unrecorded(run):
        run["unrecorded"] = unrecorded
    return content | {"run": masked_run(run)}


def _unrecorded(run: dict[str, Any]) -> list[str]:
    """What cannot be compared with another run, because it was left out or a function was stored by its address."""
    names = [name for name in (*CODE_HASHES, "hidden_sha256", "observations", "method") if name not in run]
    if "agent_sha256" in names and not run.get("ckpt_sha256"):  # A folder was not hashed either.
        names.append("ckpt_sha256")
    for part in ("env_args", "agent_args"):
        names += [f"{part}.{name}" for name, value in run.get(part, {}).items() if _ADDRESS.search(str(value))]
    return names


def upgraded_record(record: Record, stored_run: Callable[[], dict[str, Any] | None]) -> Record:
    """Return a line of `episodes.jsonl`. `stored_run` gives the description of its run."""
    record = record | {key: value for key, value in _RECORD_DEFAULTS.items() if key not in record}
    if "given_goals" not in record:
        record |= _given_goals(record)
    if "outcome" not in record and (run := stored_run()):
        record["outcome"] = outcome_of({"max_steps": 0} | record, run["settings"])
    return record


def _given_goals(record: Record) -> Record:
    """GOAT's subtasks were stored with their results, but without their places."""
    subtasks = record.get("task_details", {}).get("subtasks", []) if "composite_success" in record["metrics"] else []
    given, start = [], 0
    for number, one in enumerate(subtasks, start=1):
        text = GoalDescription(category=one["category"], number=number, count=len(subtasks)).text
        steps = [start, start := start + one["steps"]]
        given.append({"text": text, "success": bool(one["success"]), "steps": steps, "goals": [], "shortest_path": []})
    only = {"text": GoalDescription(record["instruction"], record["object_category"]).text, "success": None}
    return {"given_goals": given or [only], "goal_count": len(given) or 1}
