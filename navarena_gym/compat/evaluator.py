"""An evaluator whose subclass runs each episode itself."""

import dataclasses
import itertools
import math
import numbers
import traceback
from collections.abc import Iterable
from typing import Any

from navarena_gym import benchmark
from navarena_gym.benchmark.results.records import FORMAT_VERSION, as_plain_json, to_json
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import estimate
from navarena_gym.compat.agent import Agent
from navarena_gym.compat.configs import TASK_IDS, EvalCfg
from navarena_gym.compat.env import Env, Old
from navarena_gym.compat.metric import Metric
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import EVALUATORS, Registered
from navarena_gym.datasets.locating import user_path
from navarena_gym.storage.files import atomic_write
from navarena_gym.storage.json_files import read_json

_USUAL_BUDGET = 500


class Evaluator(Registered):
    registry = EVALUATORS

    def __init__(self, config: EvalCfg) -> None:
        self.config, env = config, config.env
        if env.is_built_in:
            env = dataclasses.replace(env, env_settings=env.env_settings | config.shared_env_settings())
        self.env, self.agent = Env.init(env, config.task), Agent.init(config.agent)

    @classmethod
    def init(cls, config: Any, /) -> Any:
        if config.is_built_in:
            return _BuiltInEvaluator(config)
        return (Evaluator if config.eval_type in (None, *TASK_IDS) else EVALUATORS.get(config.eval_type))(config)

    def eval_episode(self, episode: Old) -> Old:
        """Every number in the result is averaged. By default it is the environment's last `get_info`."""
        observation = self.env.reset(episode)
        self.agent.reset(episode)
        for _ in range(self.config.eval_settings.get("max_steps_per_episode", _USUAL_BUDGET)):
            observation, _, done, _ = self.env.step(self.agent.act(observation))
            if done:
                break
        return self.env.get_info()

    def eval(self) -> dict[str, Any]:
        """Writes `episodes.jsonl` and `results.json`, and returns the second. A failed episode counts as zeros."""
        folder, episodes = RunFolder(self.config.output_dir), self._episodes()
        folder.require_empty()
        metrics = {name: Metric.init(name) for name in self.config.metric_names}
        folder.path.mkdir(parents=True, exist_ok=True)
        rows = []
        for episode in itertools.islice(episodes, self.config.eval_settings.get("num_episodes")):
            row = {"format_version": FORMAT_VERSION, "episode_id": episode.get("episode_id"), "status": "ok"}
            try:
                row = self.eval_episode(episode) | row
                for metric in metrics.values():
                    metric.update(row)
            except Exception:
                row |= {"status": "failed", "error": traceback.format_exc()}
            rows.append(row := as_plain_json(row))
            with (folder.path / "episodes.jsonl").open("ab") as file:
                file.write(to_json(row).encode() + b"\n")
        self.agent.close()
        self.env.close()
        results = {"format_version": FORMAT_VERSION, "config": dataclasses.asdict(self.config), **_summarize(rows)}
        any_ran = results["failed_episodes"] < len(rows)
        results["run_metrics"] = {name: metric.compute() for name, metric in metrics.items() if any_ran}
        with atomic_write(folder.path / "results.json") as file:
            file.write(to_json(as_plain_json(results), indent=2).encode() + b"\n")
        return results

    evaluate = eval

    def _episodes(self) -> Iterable[Old]:
        if (own := self.env.list_episodes()) is not None:
            return own
        if path := self.config.dataset.get("dataset_path"):
            content = read_json(user_path(path))
            return content["episodes"] if isinstance(content, dict) else content
        if "num_episodes" not in self.config.eval_settings:
            raise SettingError(
                "This environment has no episodes: give dataset.dataset_path or eval_settings.num_episodes"
            )
        return ({"episode_id": str(number)} for number in itertools.count())


class _BuiltInEvaluator(Evaluator):
    def __init__(self, config: EvalCfg) -> None:
        self.config = config

    def eval(self) -> dict[str, Any]:
        usual: dict[str, Any] = {"env": None, "agent_class": "Random", "output_dir": self.config.output_dir}
        return benchmark.evaluate(**usual | self.config.as_settings())

    evaluate = eval


def _summarize(rows: list[Old]) -> dict[str, Any]:
    names = dict.fromkeys(
        name
        for row in rows
        for name, value in row.items()
        if isinstance(value, numbers.Real) and math.isfinite(value) and name not in ("format_version", "episode_id")
    )
    return {
        "episodes": len(rows),
        "failed_episodes": sum(row["status"] == "failed" for row in rows),
        "metrics": {name: estimate(name, [float(row.get(name) or 0) for row in rows]) for name in names},
    }
