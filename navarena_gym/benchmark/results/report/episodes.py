"""Episodes as the script of a page reads them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.calling import error_summary
from navarena_gym.benchmark.results.floors import MAP_UNIT
from navarena_gym.benchmark.results.notes import shown_note
from navarena_gym.benchmark.results.outcomes import OUTCOMES, goals_reached
from navarena_gym.benchmark.results.records import Record, action_name
from navarena_gym.benchmark.results.report.charts import with_unit
from navarena_gym.benchmark.results.report.page import packed

_MOST_POINTS = 500  # Of one path. A longer one is thinned.


def describe_episode(record: Record, verdict: str, values: Sequence[float | None], walks: list[Any]) -> dict[str, Any]:
    """Return one row of the list: its `verdict`, the `values` of its columns, and each run's `describe_walk`."""
    return {
        "episode": record["episode_id"],
        "scene": record["scene_id"],
        "tier": record["tier"] or "",
        "outcome": verdict,
        "values": values,
        "goalCount": record["goal_count"],
        "isShortest": not record["reference_locations"],
        "walks": walks,
    }


def describe_walk(record: Record, transcripts: list[str], name: str = "") -> dict[str, Any]:
    """Return what the run called `name` did in the episode of `record`, whose notes are added to `transcripts`."""
    bumps = [position for position, collided in zip(record["positions"][1:], record["collisions"]) if collided]
    budget = f" of {record['max_steps']:,}" if "max_steps" in record else ""
    if record["notes"]:
        transcripts.append(packed(list(_turns(record))))
    return {
        "name": name,
        "outcome": record["outcome"],
        "reached": goals_reached(record),
        "goals": list(_goals(record)),
        "steps": f"{len(record['actions']):,}{budget}",
        "collisions": len(bumps),
        "metrics": {with_unit(metric): float(f"{value:.6g}") for metric, value in record["metrics"].items()},
        "path": _points(record["positions"]),
        "bumps": _points(bumps),
        "error": record["error"] and {"summary": error_summary(record["error"]), "traceback": record["error"]},
        "warnings": [*record["warnings"], *["The agent was teleported."] * record["teleported"]],
        "transcript": len(transcripts) - 1 if record["notes"] else None,
    }


def _goals(record: Record) -> Iterator[dict[str, Any]]:
    given = record["given_goals"] or [{"text": "", "success": None}]
    for goal in given:
        shown = {name: goal[name] for name in ("text", "success", "picture") if name in goal}
        if "steps" in goal:
            start, end = goal["steps"]
            places = {"points": goal["goals"], "way": goal["shortest_path"]}
            places["walked"] = record["positions"][start : end + 1]
        elif len(given) == 1:
            way = record["reference_locations"] or record.get("shortest_path") or []
            places = {"points": record["goals"], "way": way}
        else:
            places = {}
        yield shown | {name: _points(positions) for name, positions in places.items()}


def _turns(record: Record) -> Iterator[dict[str, Any]]:
    """The notes of each step that has any, with where the agent was and what it did until the next."""
    turns = [(step, list(notes)) for step, notes in itertools.groupby(record["notes"], lambda one: one["step"])]
    for (step, notes), until in zip(turns, [*(step for step, _ in turns[1:]), None]):
        runs = (
            (action_name(action), len(list(run))) for action, run in itertools.groupby(record["actions"][step:until])
        )
        yield {
            "step": step,
            "place": [round(metres / MAP_UNIT) for metres in record["positions"][step]],
            "heading": round(record["headings"][step], 2),
            "notes": list(map(shown_note, notes)),
            "did": ", ".join(name if count == 1 else f"{name} {count} times" for name, count in runs),
        }


def list_data(
    episodes: Sequence[Mapping[str, Any]],
    columns: Sequence[str],
    floors: Mapping[str, Any],
    radius: float,
    folders: Sequence[str] = (".",),
) -> dict[str, Any]:
    """Return all that the script needs.

    Args:
        episodes: The rows, in the order in which they are first shown.
        columns: The headings of their `values`.
        floors: The triangles of each scene.
        radius: The success distance, in metres.
        folders: The address of each run's folder, from the page's.
    """
    scenes = dict.fromkeys(episode["scene"] for episode in episodes)
    shown = {scene: floors[scene] for scene in scenes if scene in floors}
    constants = {"radius": radius, "unit": MAP_UNIT, "meanings": OUTCOMES, "folders": folders}
    return {"episodes": episodes, "columns": columns, "floors": shown, **constants}


def _points(positions: Sequence[Sequence[float]]) -> str:
    """Each point that differs from the one before, as that difference in units of the map."""
    points = np.rint(np.reshape(positions, (-1, 3)) / MAP_UNIT).astype(int)
    points = points[np.diff(points, axis=0, prepend=points[:1] + 1).any(axis=1)]
    points = points[np.unique(np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).round().astype(int))]
    return ",".join(map(str, np.diff(points, axis=0, prepend=0).ravel().tolist()))
