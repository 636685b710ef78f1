"""Trains in intervals. Each ends with an evaluation and a checkpoint, so an interruption loses at most one."""

import dataclasses
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common import logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from navarena_agents.ppo.checkpoint import Checkpoint, describe_ids, save_checkpoint
from navarena_agents.ppo.curve import draw_curve
from navarena_agents.ppo.devices import resolve_device
from navarena_agents.ppo.features import NavigationFeatures
from navarena_agents.ppo.imitation import Imitation
from navarena_agents.ppo.policies import algorithm_and_policy
from navarena_agents.ppo.recipe import Recipe
from navarena_agents.ppo.validation import REWARD, Evaluation, evaluate_checkpoint, merit, shown_values, values_of
from navarena_agents.ppo.wrapping import WrappedVecEnv
from navarena_gym import Action
from navarena_gym.benchmark.results.records import to_json
from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.core.settings import check_choice
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.sb3 import make_vec_env
from navarena_gym.storage.files import atomic_write

# An untrained policy would stop after four steps, and so never meet a goal.
_FIRST_STOP_LOGIT = -4.0
_ONLY_FOR_TRAINING = ("num_houses", "scenes")


class Training:
    """One run of PPO, which is made and checked here and carried out by `run`.

    Args:
        recipe: What to train.
        output_dir: The folder for checkpoints and curves. The caller keeps other writers out of it.
        resume: Whether to go on from the folder's `latest.zip`, if it has one.
        device: The name of a PyTorch device, or `"auto"`.

    Attributes:
        model: The Stable-Baselines3 algorithm.
        history: The evaluations so far, with those from before a resume.

    Raises:
        SettingError: The device or a split is missing, the recipe does not fit the environment, or the folder holds a
            run that cannot be resumed with this recipe.
    """

    def __init__(self, recipe: Recipe, output_dir: Path, resume: bool, device: str) -> None:
        self.recipe, self._folder, self.device = recipe, output_dir, resolve_device(device)
        earlier = self._earlier_run(resume)
        self.history: list[Evaluation] = earlier.description["history"] if earlier else []
        self._done_before = self.history[-1] if self.history else {"steps": 0, "seconds": 0, "simulator_seconds": 0}

        self._split = recipe.training_split
        # Evaluating the checkpoint defaults to the environment's held-out split, unless there may be none.
        self._env_args = dict(recipe.env_args)
        if self._split == "train":
            self._env_args = {
                key: value for key, value in self._env_args.items() if key not in (*_ONLY_FOR_TRAINING, "split")
            }
        own_split = "val" if "scene" in recipe.env_args or "dataset" in recipe.env_args else "val_seen"
        self.eval_split = recipe.eval_split or (own_split if self._split == "train" else self._split)
        self.model = self._make_model()
        self._check_evaluation()
        if earlier:
            self.model.policy.load_state_dict(earlier.tensors("policy"))
            self.model.policy.optimizer.load_state_dict(earlier.tensors("policy.optimizer"))
            self.model.num_timesteps = self._done_before["steps"]
        self._learning_rate = self.model.learning_rate
        self._imitation: Imitation | None = None

    def run(self, on_steps: Callable[[int], None], on_evaluation: Callable[[Evaluation], None]) -> None:
        """Train until the recipe's steps are done.

        Args:
            on_steps: Is called often, with the number of steps done.
            on_evaluation: Is called with each new entry of `history`, once its checkpoint is safely written.
        """
        recipe, model = self.recipe, self.model
        model.set_logger(logger.configure(str(self._folder / "tensorboard"), ["tensorboard"]))
        self._started = time.perf_counter()
        while model.num_timesteps < recipe.steps:
            end = min((model.num_timesteps // recipe.eval_every + 1) * recipe.eval_every, recipe.steps)
            if model.num_timesteps < recipe.imitation_steps:
                self._imitate(min(end, recipe.imitation_steps), on_steps)
            else:
                self._reinforce(end, on_steps)
            self._end_interval()
            on_evaluation(self.history[-1])
        model.logger.close()

    def _imitate(self, end: int, on_steps: Callable[[int], None]) -> None:
        self._imitation = self._imitation or Imitation(self.model, self._seed)
        while self.model.num_timesteps < end:
            self._imitation.step(self.model.num_timesteps / min(self.recipe.imitation_steps, self.recipe.steps))
            on_steps(self.model.num_timesteps)

    def _reinforce(self, end: int, on_steps: Callable[[int], None]) -> None:
        model, recipe, self._imitation = self.model, self.recipe, None
        remaining = (recipe.steps - model.num_timesteps) / (recipe.steps - recipe.imitation_steps)
        model.lr_schedule = ConstantSchedule(self._learning_rate * remaining)

        def report_steps(*_: Any) -> bool:
            on_steps(model.num_timesteps)
            return True

        model.learn(end - model.num_timesteps, report_steps, reset_num_timesteps=False)

    def _end_interval(self) -> None:
        """`latest.zip` is written last: it is what a resumed run believes."""
        candidate, best_by = self._folder / "candidate.zip", self.recipe.best_by
        save_checkpoint(candidate, self.model, self._description(), resumable=False)
        point = {"steps": self.model.num_timesteps, **self._evaluate(candidate)}
        point["seconds"] = self._done_before["seconds"] + time.perf_counter() - self._started
        point["simulator_seconds"] = self._done_before["simulator_seconds"] + self._timer.seconds
        is_best = all(merit(point, best_by) >= merit(old, best_by) for old in self.history)
        self.history.append(point)
        if is_best:
            candidate.replace(self._folder / "best.zip")
        candidate.unlink(missing_ok=True)
        for name, value in values_of(point).items():
            self.model.logger.record(f"eval/{name}", value)
        self.model.logger.dump(self.model.num_timesteps)
        names, split = list(shown_values(point, best_by)), str(self.eval_split or "the training episodes")
        draw_curve(self._folder / "curve.png", self.history, names, split, self.recipe.imitation_steps)
        with atomic_write(self._folder / "training.json") as file:
            file.write(to_json(self._description() | {"format_version": 1}, indent=1).encode())
        save_checkpoint(self._folder / "latest.zip", self.model, self._description(), resumable=True)

    def _evaluate(self, checkpoint: Path) -> Evaluation:
        return evaluate_checkpoint(checkpoint, self.eval_split, self.recipe.eval_episodes, self.device)

    def _check_evaluation(self) -> None:
        """Fail now, and not after an interval of training."""
        try:
            env = make_unwrapped(self.recipe.env, **self._env_args | {"split": self.eval_split})
        except (SettingError, DataNotFoundError) as error:
            raise type(error)(f"{error}\nThat is the split to evaluate on, which --eval-split sets.") from error
        with env:
            if self.recipe.best_by:
                env.reset(seed=0)
                check_choice("metric for best_by:", self.recipe.best_by.removeprefix("-"), [REWARD, *env.evaluate()])
            if self.recipe.imitation_steps:
                env.reset(seed=0)
                if env.observe_privileged()["goal"] is None:
                    raise SettingError(
                        "This task has no goal, so there is no oracle to imitate: pass --imitation-steps 0"
                    )

    def _description(self) -> dict[str, Any]:
        dataset = self._timer.get_attr("episodes", 0)[0].info
        return {
            "env": self.recipe.env,
            "env_args": self._env_args,
            "wrappers": self.recipe.wrappers,
            "ids": describe_ids(dataset),
            "trained_on": {"dataset": dataset.name, "split": dataset.split},
            "steps": self.model.num_timesteps,
            "recipe": dataclasses.asdict(self.recipe),
            "history": self.history,
        }

    @property
    def _seed(self) -> int:
        """A resumed run must not see its first episodes again."""
        return stable_seed(self.recipe.seed, self._done_before["steps"]) % 2**31

    def _make_model(self) -> Any:
        recipe = self.recipe
        arguments = recipe.env_args | {"split": self._split}
        if recipe.success_bonus:
            arguments["reward_fn"] = functools.partial(_with_bonus, recipe.success_bonus)
        if recipe.training_max_steps:
            arguments.setdefault("max_steps", recipe.training_max_steps)
        envs: VecEnv
        envs = self._timer = _Timed(make_vec_env(recipe.env, recipe.num_envs, env_kwargs=arguments))
        is_discrete = isinstance(envs.action_space, spaces.Discrete)
        if recipe.imitation_steps and not is_discrete:
            raise SettingError("The oracle gives discrete actions: pass --imitation-steps 0")
        if recipe.wrappers:
            envs = WrappedVecEnv(envs, recipe.wrappers)
        algorithm, policy = algorithm_and_policy(recipe.recurrent)
        network = {
            "features_extractor_class": NavigationFeatures,
            "features_extractor_kwargs": {"adapt_unknown": True},
            "net_arch": {"pi": [recipe.width, recipe.width // 2 or 1], "vf": [recipe.width, recipe.width // 2 or 1]},
            "activation_fn": torch.nn.ReLU,
        }
        model = algorithm(policy, envs, policy_kwargs=network, seed=self._seed, device=self.device, **recipe.ppo)
        if is_discrete:
            model.policy.action_net.bias.data[Action.STOP] = _FIRST_STOP_LOGIT
        return model

    def _earlier_run(self, resume: bool) -> Checkpoint | None:
        path = self._folder / "latest.zip"
        if not path.exists():
            return None
        if not resume:
            raise SettingError(f"{self._folder} already holds a run. Pass --resume, or choose another output folder.")
        earlier = Checkpoint(path)
        then = earlier.description.get("recipe", {})
        for name, now in dataclasses.asdict(self.recipe).items():
            if name != "steps" and to_json(now) != to_json(then.get(name)):
                raise SettingError(
                    f"The run in {self._folder} has {name} {then.get(name)!r}, not {now!r}. Only steps may change."
                )
        return earlier


def _with_bonus(bonus: float, transition: Any) -> np.ndarray:
    return transition.default_reward + bonus * transition.success


class _Timed(VecEnvWrapper):
    """Adds up the simulator's share of the time."""

    seconds = 0.0

    def reset(self) -> Any:
        return self._timed(self.venv.reset)

    def step_wait(self) -> Any:
        return self._timed(self.venv.step_wait)

    def _timed(self, function: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = function()
        self.seconds += time.perf_counter() - start
        self.reset_infos = self.venv.reset_infos
        return result
