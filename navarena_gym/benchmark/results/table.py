"""A paper's table of results: a row for each method, and a group of columns for each split."""

import os
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from navarena_gym.benchmark.results.comparison import group_seeds
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import agent_name, count_in_all_tiers, leading_metrics, why_partial

Results = Mapping[str, Any]


class Column(NamedTuple):
    """A `metric` as papers print it: under a `heading`, multiplied by `scale`, with so many `decimals`."""

    metric: str
    heading: str
    scale: int = 1
    decimals: int = 2


_USUAL_COLUMNS = (
    Column("path_length", "TL"),
    Column("distance_to_goal", "NE"),
    Column("oracle_success", "OS", 100, 1),
    Column("success", "SR", 100, 1),
    Column("spl", "SPL", 100, 1),
    Column("ndtw", "nDTW", 100, 1),
)
# What one method's runs on two splits, or on two tasks, may differ in.
_OF_THE_SPLIT = (
    *("env", "dataset", "split", "generated", "dataset_sha256", "settings", "observations", "extensions_sha256"),
    *("episode_ids", "first_episode", "sample", "split_episodes", "run_episodes", "partial", "shard"),
)
_CHOOSING_ARGUMENTS = ("split", "dataset", "data_root", "dataset_path", "scenes", "language")
_SEPARATORS = "-_./ "


@dataclass(frozen=True)
class Cell:
    """One method on one split: the `runs` of its seeds."""

    runs: Sequence[Results]

    def numbers(self, column: Column) -> tuple[str, str]:
        """Return the mean and the standard deviation over the runs, each empty if there is none."""
        if not self.runs or any(column.metric not in run["metrics"] for run in self.runs):
            return "", ""
        means = [column.scale * run["metrics"][column.metric]["mean"] for run in self.runs]
        spread = f"{statistics.stdev(means):.{column.decimals}f}" if len(means) > 1 else ""
        return f"{statistics.fmean(means):.{column.decimals}f}", spread

    @property
    def notes(self) -> list[str]:
        """Why these are not simply the benchmark's scores."""
        return list(dict.fromkeys(note for run in self.runs for note in _notes(run)))


@dataclass(frozen=True)
class Table:
    """The `columns` of each split by its title, and `rows` of a method's name and a cell for each split."""

    columns: dict[str, list[Column]]
    rows: list[tuple[str, dict[str, Cell]]]


def results_table(folders: Sequence[RunFolder]) -> Table:
    """Arrange finished runs as a table, in the order in which they are given."""
    by_path = {folder.path.resolve(): folder for folder in folders}  # Two patterns may match one run.
    paths = [Path(os.path.abspath(folder.path)) for folder in by_path.values()]  # noqa: PTH100  A link keeps its name.
    parent = os.path.commonpath([path.parent for path in paths])
    results = {path.relative_to(parent).as_posix(): folder.results() for path, folder in zip(paths, by_path.values())}
    titles = _split_titles(results)
    columns = {
        title: _columns([one for name, one in results.items() if titles[name] == title]) for title in titles.values()
    }
    is_partial = {name: bool(why_partial(one)) for name, one in results.items()}  # The whole runs share a row.
    rows = [
        row
        for method in group_seeds({name: _method_of(one["run"]) for name, one in results.items()})
        for row in _rows_of(
            group_seeds({name: results[name]["run"] for name in sorted(method, key=is_partial.__getitem__)}), titles
        )
    ]
    names = [[name for seeds in row.values() for name in seeds] for row in rows]
    labels = [_label({name: results[name]["run"] for name in runs}) for runs in names]
    cells = [{title: Cell([results[name] for name in row.get(title, ())]) for title in columns} for row in rows]
    unique = [label if labels.count(label) == 1 else runs[0] for label, runs in zip(labels, names)]
    return Table(columns, list(zip(unique, cells)))


def _split_titles(results: Mapping[str, Results]) -> dict[str, str]:
    """A dataset is named only where the task and the split would not tell two apart."""
    titles, datasets = {}, dict[str, set[str]]()
    for name, one in results.items():
        run = one["run"]
        task = str(run["env"]).removeprefix("NavArena/").removesuffix("-v0")
        titles[name] = f"{task} {run['split']}" + " (generated)" * run["generated"]
        datasets.setdefault(titles[name], set()).add(run["dataset"])
    return {
        name: f"{title}, {results[name]['run']['dataset']}" if len(datasets[title]) > 1 else title
        for name, title in titles.items()
    }


def _columns(runs: Sequence[Results]) -> list[Column]:
    present = dict.fromkeys(metric for run in runs for metric in run["metrics"])
    usual = [column for column in _USUAL_COLUMNS if column.metric in present]
    own = [] if "success" in present else [Column(metric, metric) for metric in leading_metrics(present, ())]
    return usual + own or list(_USUAL_COLUMNS)


def _method_of(run: Results) -> dict[str, Any]:
    env_args = {name: value for name, value in run["env_args"].items() if name not in _CHOOSING_ARGUMENTS}
    return {name: value for name, value in run.items() if name not in _OF_THE_SPLIT} | {"env_args": env_args}


def _rows_of(cells: Sequence[list[str]], titles: Mapping[str, str]) -> list[dict[str, list[str]]]:
    """One row, unless the method has runs on one split that are not seeds, such as a part and the whole."""
    rows: list[dict[str, list[str]]] = []
    for seeds in cells:
        title = titles[seeds[0]]
        if all(title in row for row in rows):
            rows.append({})
        next(row for row in rows if title not in row)[title] = seeds
    return rows


def _label(runs: Mapping[str, Results]) -> str:
    """What the names of a row's folders share, without their splits and seeds."""
    if len(runs) == 1:
        return next(iter(runs))
    names = []
    for name, run in runs.items():
        split = re.escape(run["split"]).replace("_", "[-_]?")
        names.append(re.sub(rf"(^|[{_SEPARATORS}])({split}|(seed|s)[-_=]?\d+)(?=$|[{_SEPARATORS}])", "", name))
    shared = os.path.commonprefix(names)  # noqa: RUF071
    if len(set(names)) > 1:
        shared = re.sub(rf"(?<=[{_SEPARATORS}])[^\W_]*$|\d+$", "", shared)
    return shared.strip(_SEPARATORS) or agent_name(next(iter(runs.values())))


def _notes(results: Results) -> Iterator[str]:
    run = results["run"]
    if why_partial(results):
        whole = f" of {run['split_episodes']:,}" if run["split_episodes"] else ""
        yield f"partial ({count_in_all_tiers(results, 'episodes'):,}{whole} episodes)"
    if run["generated"]:
        yield "generated data"
    if results.get("unknown_release"):
        yield "not a known release"
    if run["protocol_overrides"]:
        yield f"{run['protocol']} protocol with other {', '.join(run['protocol_overrides'])}"
    elif run["protocol"] != "official":
        yield f"{run['protocol']} protocol"
    if run["track"] != "onboard":
        yield f"{run['track']} track"
    if run["collection"] and run["collection"]["expert_share"] is not None:
        yield "an expert took part"
    for kind in ("failed", "teleported"):
        if count := count_in_all_tiers(results, f"{kind}_episodes"):
            yield f"{count:,} episodes {kind}"
