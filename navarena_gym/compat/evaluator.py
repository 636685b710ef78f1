"""NavArena's evaluator, whose subclass may run each episode itself."""

import dataclasses
import itertools
import math
import numbers
import traceback
from collections.abc import Callable, Iterable
from typing import Any

from navarena_gym import benchmark
from navarena_gym.benchmark.agents.calling import exit_is_an_error, wait_for
from navarena_gym.benchmark.loop import Step, act_until_done
from navarena_gym.benchmark.results.records import FORMAT_VERSION, Record, as_plain_json
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.secrets import find_secrets, mask_secrets
from navarena_gym.benchmark.results.summary import estimate
from navarena_gym.compat.agent import Agent
from navarena_gym.compat.configs import TASK_IDS, EvalCfg
from navarena_gym.compat.env import Env
from navarena_gym.compat.shapes import with_five_values
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import EVALUATORS, Registered
from navarena_gym.datasets.locating import user_path
from navarena_gym.metrics.metric import RunMetrics
from navarena_gym.storage.json_files import read_json

_DEFAULT_MAX_STEPS = 500
_ZERO_WHEN_FAILED = ("success", "is_success", "spl", "sdtw")


class Evaluator(Registered):
    """Runs an `Agent` in an `Env`, episode by episode. A subclass may replace `eval_episode`.

    Args:
        config: Which environment and agent to make, how many episodes to run, and where to write.
    """

    registry = EVALUATORS

    @exit_is_an_error()
    def __init__(self, config: EvalCfg) -> None:
        self.config, env = config, config.env
        if env.is_built_in:
            env = dataclasses.replace(env, env_settings=env.env_settings | config.shared_env_settings())
        self.env, self.agent = Env.init(env, config.task), Agent.init(config.agent)

    @classmethod
    def init(cls, config: Any, /) -> Any:
        """Return the evaluator that the `EvalCfg` `config` names. For a built-in task, that is `navarena eval`'s."""
        if config.is_built_in:
            return _BuiltInEvaluator(config)
        return (Evaluator if config.eval_type in (None, *TASK_IDS) else EVALUATORS.get(config.eval_type))(config)

    def eval_episode(self, episode: dict[str, Any]) -> dict[str, Any]:
        """Play one episode.

        Args:
            episode: What to pass to the environment's and the agent's `reset`.

        Returns:
            The episode's result, of which every number is averaged. By default it is the environment's `get_info`.
        """
        observation = self.env.reset(episode)
        steps_left = self.config.eval_settings.get("max_steps_per_episode", _DEFAULT_MAX_STEPS)

        async def next_action(observe: Callable[[], Any]) -> Any:
            return self.agent.act(observe())

        def advance(action: Any) -> Step:
            nonlocal observation, steps_left
            observation, reward, terminated, truncated, info = with_five_values(self.env.step(action))
            steps_left -= 1
            return reward, terminated, truncated or steps_left <= 0, info

        self.agent.reset(episode)
        wait_for(act_until_done(next_action, lambda: observation, advance))
        return self.env.get_info()

    @exit_is_an_error()
    def eval(self) -> dict[str, Any]:
        """Run the episodes, write `episodes.jsonl` and `results.json`, and return the content of the second."""
        folder, episodes = RunFolder(self.config.output_dir), self._episodes()
        config = as_plain_json(dataclasses.asdict(self.config))
        run_metrics, secrets, rows = RunMetrics(self.config.metric_names), find_secrets(config), []
        self.env.reset = resets = _WatchedReset(self.env.reset)
        with folder.lock():
            folder.require_empty("Choose another output folder.")
            folder.write_records([])
            for episode in itertools.islice(episodes, self.config.eval_settings.get("num_episodes")):
                row = self._result_of(episode, resets)
                run_metrics.update(row)
                rows.append(mask_secrets(as_plain_json(row), secrets, by_name=False))
                folder.add(rows[-1])
            results = {"format_version": FORMAT_VERSION, "config": mask_secrets(config), **_summarize(rows)}
            results["run_metrics"] = run_metrics.compute() if results["failed_episodes"] < len(rows) else {}
            folder.finish(results)
        self.agent.close()
        self.env.close()
        return results

    evaluate = eval

    def _result_of(self, episode: dict[str, Any], resets: "_WatchedReset") -> Record:
        """A failed episode is no success, and is otherwise scored as far as it went."""
        identity = {"format_version": FORMAT_VERSION, "episode_id": episode.get("episode_id")}
        resets.succeeded = False
        try:
            return self.eval_episode(episode) | identity | {"status": "ok"}
        except (Exception, SystemExit):
            failure = {"status": "failed", "error": traceback.format_exc()}
        try:
            info = dict(self.env.get_info()) if resets.succeeded else {}
        except Exception:  # The environment itself may be what failed.
            info = {}
        return info | dict.fromkeys(info.keys() & _ZERO_WHEN_FAILED, 0) | {"success": 0} | identity | failure

    def _episodes(self) -> Iterable[dict[str, Any]]:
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
        defaults: dict[str, Any] = {"env": None, "agent_class": "Random", "output_dir": self.config.output_dir}
        return benchmark.evaluate(**defaults | self.config.as_settings())

    evaluate = eval


class _WatchedReset:
    """An environment's `reset`. Until it has succeeded, `get_info` still describes the episode before."""

    def __init__(self, reset: Callable[..., Any]) -> None:
        self._reset, self.succeeded = reset, False

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        observation = self._reset(*arguments, **keywords)
        self.succeeded = True
        return observation


def _summarize(rows: list[Record]) -> dict[str, Any]:
    """A value that an episode lacks is left out of the mean, unless it measures success, which it then did not have."""
    completed = [row for row in rows if row["status"] == "ok"]
    names = dict.fromkeys(name for row in completed or rows for name, value in row.items() if _is_number(value))
    metrics = {}
    for name in (name for name in names if name not in ("format_version", "episode_id")):
        values = [(row.get(name) or 0) if name in _ZERO_WHEN_FAILED else row.get(name) for row in rows]
        metrics[name] = estimate(name, [float(value) for value in values if value is not None and _is_number(value)])
    return {"episodes": len(rows), "failed_episodes": len(rows) - len(completed), "metrics": metrics}


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)
