"""Gives the same actions to the native simulator and to Habitat, and measures how far they differ."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from navarena_gym.checks.audit import SplitReport, task_for
from navarena_gym.core.protocols import Action
from navarena_gym.core.seeds import stable_seed
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.file_datasets import open_episode_files
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.envs.env import NavEnv
from navarena_gym.sampling.oracle import oracle_actions

_CENTIMETRE = 0.01
_WANDERING_STEPS = 40
_STEPS_A_PICTURE = 25
_SCORES = ("success", "spl", "ndtw")


class Figure(NamedTuple):
    name: str
    value: float
    least: float

    @property
    def holds(self) -> bool:
        return self.value >= self.least


@dataclass
class Comparison:
    renderer: str
    episodes: int = 0
    differences: list[str] = field(default_factory=list)
    same_paths: list[bool] = field(default_factory=list)
    same_steps: list[bool] = field(default_factory=list)
    same_scores: list[bool] = field(default_factory=list)
    same_depths: list[float] = field(default_factory=list)
    psnrs: list[float] = field(default_factory=list)

    def figures(self) -> Iterator[Figure]:
        yield Figure("episodes within 1 cm at every step", float(np.mean(self.same_paths)), 0.97)
        yield Figure("steps with the same distance and collision", float(np.mean(self.same_steps)), 0.98)
        yield Figure("episodes with success, SPL and nDTW within 0.02", float(np.mean(self.same_scores)), 0.95)
        if self.psnrs:
            yield Figure(
                "depth pixels within 0.1% of the range, median frame", float(np.median(self.same_depths)), 0.998
            )
            yield Figure("RGB PSNR in dB, median frame", float(np.median(self.psnrs)), 35)


def compare_with_habitat(
    root: Path, path: Path, report: SplitReport, count: int, env_args: dict[str, Any]
) -> Comparison:
    """Replays about `count` episodes of the file, spread over those of its scenes that are present."""
    everything = open_episode_files(report.name, "", [path], SceneFiles([root / "scene_datasets"])).scene_ids
    scenes = [scene for scene in everything if scene not in report.missing_scenes][:count]
    arguments: dict[str, Any] = {"dataset_path": path, "data_root": root, "scenes": scenes, "sensors": [], **env_args}
    with contextlib.ExitStack() as stack:
        ours, theirs = (
            stack.enter_context(NavEnv(task_for(report.name).name, **{**arguments, "simulator": simulator}))
            for simulator in ("native", "habitat")
        )
        assert isinstance(ours, NavEnv) and isinstance(theirs, NavEnv)
        comparison, split = Comparison(theirs.backend["renderer"]), ours.episodes
        for index, scene_id in enumerate(split.scene_ids):
            for episode in itertools.islice(split.episodes_in(index), math.ceil(count / len(split.scene_ids))):
                _replay(ours, theirs, episode, scene_id not in report.missing_meshes, comparison)
    return comparison


def _replay(ours: NavEnv, theirs: NavEnv, episode: Episode, pictures: bool, comparison: Comparison) -> None:
    infos = [env.reset(options={"episode": episode})[1] for env in (ours, theirs)]
    farthest = 0.0
    for step, action in enumerate(_actions(ours, episode)):
        if pictures and step % _STEPS_A_PICTURE == 0 and farthest < _CENTIMETRE / 100:
            _compare_pictures(ours, theirs, comparison)
        infos = [env.advance(action, "discrete")[-1] for env in (ours, theirs)]
        farthest = max(farthest, math.dist(*(info["position"][::2] for info in infos)))
        same_distance = math.isclose(*(info["distance_to_goal"] for info in infos), abs_tol=_CENTIMETRE)
        comparison.same_steps.append(same_distance and infos[0]["collided"] == infos[1]["collided"])
        if any("metrics" in info for info in infos):
            break
    scores = [env.evaluate() for env in (ours, theirs)]
    apart = [name for name in _SCORES if name in scores[0] and abs(scores[0][name] - scores[1][name]) >= 0.02]
    comparison.episodes += 1
    comparison.same_paths.append(farthest < _CENTIMETRE)
    comparison.same_scores.append(not apart)
    if apart or farthest >= _CENTIMETRE:
        gaps = "".join(f"; {name} {scores[0][name]:.3f} here and {scores[1][name]:.3f} there" for name in apart)
        comparison.differences.append(
            f"episode {episode.episode_id} in {episode.scene_id}: {farthest:.3f} m apart{gaps}"
        )


def _actions(env: NavEnv, episode: Episode) -> Iterator[Any]:
    """A wander, which bumps into things as an expert never does, and then the way to the goal."""
    moves = [Action.FORWARD, Action.LEFT, Action.RIGHT]
    yield from np.random.default_rng(stable_seed(*episode.key)).choice(moves, _WANDERING_STEPS, p=[0.7, 0.15, 0.15])
    trajectory = env.trajectory
    yield from oracle_actions(
        env.navmesh, env.protocol, trajectory.positions[-1], trajectory.headings[-1], episode.goals
    )


def _compare_pictures(ours: NavEnv, theirs: NavEnv, comparison: Comparison) -> None:
    one, other = (env.observe_egocentric(normalize_depth=True) for env in (ours, theirs))
    comparison.same_depths.append(float(np.mean(np.abs(one["depth"] - other["depth"]) < 0.001)))
    error = np.square(one["rgb"].astype(float) - other["rgb"]).mean()
    comparison.psnrs.append(10 * math.log10(255**2 / max(error, 1e-3)))
