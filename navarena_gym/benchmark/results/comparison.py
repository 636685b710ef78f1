"""Paired differences between two runs."""

import math
import statistics
from collections.abc import Iterator, Mapping
from typing import Any

from navarena_gym.benchmark.results.records import Key, Record, key_of
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.settings import differing_settings, same_method
from navarena_gym.benchmark.results.summary import (
    counted_rows,
    format_interval,
    format_number,
    leading_metrics,
    normal_interval,
)
from navarena_gym.core.errors import SettingError

_DECIDING = ("success", "spl")
_ENOUGH_DIFFERING = 30
_SAME_PLACE = 0.5  # Metres. Another body has another navmesh, on which a point may lie a little apart.


def paired_differences(first: RunFolder, second: RunFolder) -> dict[str, dict[str, Any]]:
    """Compare `second` with the baseline `first`, over the episodes that both have.

    Returns:
        For each metric that both have: the two `means`, the `mean` of the second less the first, its 95% interval
        `ci95`, the number of `episodes`, and in how many of them it was `higher` and `lower` in the second.

    Raises:
        SettingError: If the runs have no episode in common, or use one id for different episodes.
    """
    rows, other_rows = _rows_by_episode(first), _rows_by_episode(second)
    shared = [key for key in rows if key in other_rows]
    if not shared:
        raise SettingError(f"{first.path} and {second.path} have no episode in common")
    if unlike := next((key for key in shared if not _are_one_episode(rows[key], other_rows[key])), None):
        names = ("{env} ({split})".format(**folder.results()["run"]) for folder in (first, second))
        raise SettingError(
            f"{first.path} and {second.path} are runs on different episodes, of {' and of '.join(names)}: episode "
            f"{unlike[1]} in {unlike[0]} has another start or goal in each."
        )
    one, other = ({key: each[key]["metrics"] for key in shared} for each in (rows, other_rows))
    differences = {}
    for name in dict.fromkeys(name for key in shared for name in one[key]):
        pairs = [(one[key][name], other[key][name]) for key in shared if name in one[key] and name in other[key]]
        if pairs:
            mean, margin = normal_interval([after - before for before, after in pairs])
            differences[name] = {
                "means": [statistics.fmean(side) for side in zip(*pairs)],
                "mean": mean,
                "ci95": [mean - margin, mean + margin],
                "episodes": len(pairs),
                "higher": sum(after > before for before, after in pairs),
                "lower": sum(after < before for before, after in pairs),
            }
    return differences


def difference_rows(differences: Mapping[str, Mapping[str, Any]]) -> Iterator[list[str]]:
    """Yield some `paired_differences` as the rows of a table."""
    for name, one in differences.items():
        difference = format_number(one["mean"], "+"), format_interval(one["ci95"], "+")
        yield [name, *map(format_number, one["means"]), *difference, f"{one['episodes']:,}"]


def verdicts(differences: Mapping[str, Mapping[str, Any]], first: str, second: str) -> Iterator[str]:
    """Say which of the runs called `first` and `second` did better, by some `paired_differences`, and how surely."""
    for metric in [name for name in _DECIDING if name in differences] or leading_metrics(differences, ()):
        one = differences[metric]
        if not one["higher"] + one["lower"]:
            yield f"{metric} is the same in each of the {one['episodes']:,} episodes."
            continue
        counts = f"It is higher for {second} in {one['higher']:,} of {one['episodes']:,} episodes"
        counts += f", and for {first} in {one['lower']:,}."
        if not one["mean"]:
            yield f"Neither is better in {metric}. {counts}"
            continue
        # Of a user's own metric it is not known which way is better.
        lead = f"{second if one['mean'] > 0 else first} is {'better' if metric in _DECIDING else 'higher'} in {metric}"
        chance = "which is beyond chance" if _is_beyond_chance(one) else "but that could be chance"
        yield f"{lead}, by {format_number(abs(one['mean']))}, {chance}. {counts}"


def _is_beyond_chance(difference: Mapping[str, Any]) -> bool:
    """The interval's normal approximation misleads where few episodes differ, so there a sign test must agree."""
    (low, high), counts = difference["ci95"], (difference["higher"], difference["lower"])
    if sum(counts) < _ENOUGH_DIFFERING:
        as_uneven = 2 * sum(math.comb(sum(counts), count) for count in range(min(counts) + 1))
        if as_uneven / 2 ** sum(counts) >= 0.05:
            return False
    return low > 0 or high < 0


def differences_in_settings(first: RunFolder, second: RunFolder) -> dict[str, tuple[Any, Any]]:
    """Return both values of each setting and navmesh in which the runs `first` and `second` differ."""
    runs = first.results()["run"], second.results()["run"]
    navmeshes = [{scene: navmesh["sha256"] for scene, navmesh in run["navmeshes"].items()} for run in runs]
    return differing_settings(*runs, ignored=["navmeshes", "shard_as_given"]) | {
        f"navmesh of {scene}": pair for scene, pair in differing_settings(*navmeshes).items() if all(pair)
    }


def group_seeds(runs: Mapping[str, Mapping[str, Any]]) -> list[list[str]]:
    """Sort the names of some descriptions of `runs` into groups that differ only in a seed."""
    groups: list[list[str]] = []
    for name, run in runs.items():
        group = next((group for group in groups if same_method(runs[group[0]], run)), None)
        groups.append([name]) if group is None else group.append(name)
    return groups


def _rows_by_episode(folder: RunFolder) -> dict[Key, Record]:
    rows = [
        {name: record[name] for name in ("scene_id", "episode_id", "tier", "metrics", "object_category")}
        | {"start": record["positions"][0], "goal": (record.get("shortest_path") or [None])[-1]}
        for record in folder.finished_records()
    ]
    return {key_of(row): row for row in counted_rows(rows)}


def _are_one_episode(one: Record, other: Record) -> bool:
    """Which of a category's objects is nearest depends on the body, so there the category stands for the goal."""
    ends = ["start"] if one["object_category"] or None in (one["goal"], other["goal"]) else ["start", "goal"]
    same_places = all(math.dist(one[end], other[end]) < _SAME_PLACE for end in ends)
    return same_places and one["object_category"] == other["object_category"]
