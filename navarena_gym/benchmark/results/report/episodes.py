"""Episodes as the script of a page reads them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from navarena_gym.benchmark.agents.calling import error_summary
from navarena_gym.benchmark.results.floors import MAP_UNIT
from navarena_gym.benchmark.results.outcomes import OUTCOMES
from navarena_gym.benchmark.results.records import Record
from navarena_gym.benchmark.results.report.charts import with_unit

_MOST_POINTS = 500  # Of one path. A longer one is thinned.


def describe_episode(record: Record, verdict: str, values: Sequence[float | None], walks: list[Any]) -> dict[str, Any]:
    """Return one row of the list.

    Args:
        record: A record of the episode.
        verdict: What stands in its outcome column.
        values: What stands in its columns of numbers.
        walks: Each run's `describe_walk`.
    """
    return {
        "episode": record["episode_id"],
        "scene": record["scene_id"],
        "tier": record["tier"] or "",
        "outcome": verdict,
        "values": values,
        "aim": record["instruction"] or record["object_category"] or "",
        "goals": _points(record["goals"]),
        "reference": _points(record["reference_locations"] or record.get("shortest_path") or []),
        "isShortest": not record["reference_locations"],
        "walks": walks,
    }


def describe_walk(record: Record, name: str = "") -> dict[str, Any]:
    """Return what the run called `name` did in the episode of `record`."""
    bumps = [position for position, collided in zip(record["positions"][1:], record["collisions"]) if collided]
    budget = f" of {record['max_steps']:,}" if "max_steps" in record else ""
    return {
        "name": name,
        "outcome": record["outcome"],
        "steps": f"{len(record['actions']):,}{budget}",
        "collisions": len(bumps),
        "metrics": {with_unit(metric): float(f"{value:.6g}") for metric, value in record["metrics"].items()},
        "path": _points(record["positions"]),
        "bumps": _points(bumps),
        "error": record["error"] and {"summary": error_summary(record["error"]), "traceback": record["error"]},
        "warnings": [*record.get("warnings", ()), *["The agent was teleported."] * record.get("teleported", False)],
    }


def list_data(
    episodes: Sequence[Mapping[str, Any]], columns: Sequence[str], floors: Mapping[str, Any], radius: float
) -> dict[str, Any]:
    """Return all that the script needs.

    Args:
        episodes: The rows, in the order in which they are first shown.
        columns: The headings of their `values`.
        floors: The triangles of each scene.
        radius: The success distance, in metres.
    """
    scenes = dict.fromkeys(episode["scene"] for episode in episodes)
    shown = {scene: floors[scene] for scene in scenes if scene in floors}
    constants = {"radius": radius, "unit": MAP_UNIT, "meanings": OUTCOMES}
    return {"episodes": episodes, "columns": columns, "floors": shown, **constants}


def _points(positions: Sequence[Sequence[float]]) -> str:
    """Each point that differs from the one before, as that difference in units of the map."""
    points = np.rint(np.reshape(positions, (-1, 3)) / MAP_UNIT).astype(int)
    points = points[np.diff(points, axis=0, prepend=points[:1] + 1).any(axis=1)]
    points = points[np.unique(np.linspace(0, len(points) - 1, min(len(points), _MOST_POINTS)).round().astype(int))]
    return ",".join(map(str, np.diff(points, axis=0, prepend=0).ravel().tolist()))
