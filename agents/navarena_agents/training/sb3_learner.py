"""Trains a policy of Stable-Baselines3."""

import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from navarena_agents.networks.network import FIRST_STOP_LOGIT
from navarena_agents.policies.checkpoint import Checkpoint, write_checkpoint
from navarena_agents.policies.sb3.policy import algorithm_and_policy
from navarena_agents.policies.sb3.wrapping import WrappedVecEnv
from navarena_agents.ppo.features import NavigationFeatures
from navarena_agents.training.learner import Learner, OnSteps, training_arguments
from navarena_agents.training.recipe import Recipe
from navarena_agents.training.sb3_imitation import Imitation
from navarena_gym import Action
from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.sb3 import make_vec_env


class StableBaselinesLearner(Learner):
    """Trains a recipe that has no `network`, with `PPO` or `RecurrentPPO`.

    Args:
        recipe: What to train.
        device: Where the policy runs.
        steps_done: Those of the run that is being resumed, which must not see its first episodes again.

    Raises:
        SettingError: The recipe does not fit the environment.
    """

    def __init__(self, recipe: Recipe, device: torch.device, steps_done: int) -> None:
        self._recipe, self._seed = recipe, stable_seed(recipe.seed, steps_done) % 2**31
        envs: VecEnv
        envs = self._timer = _Timed(make_vec_env(recipe.env, recipe.num_envs, env_kwargs=training_arguments(recipe)))
        self.dataset = envs.get_attr("episodes", 0)[0].info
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
        self.model = algorithm(policy, envs, policy_kwargs=network, seed=self._seed, device=device, **recipe.ppo)
        if is_discrete:
            self.model.policy.action_net.bias.data[Action.STOP] = FIRST_STOP_LOGIT
        self._learning_rate = self.model.learning_rate
        self._imitation: Imitation | None = None

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @property
    def simulator_seconds(self) -> float:
        return self._timer.seconds

    def restore(self, checkpoint: Checkpoint | None) -> None:
        if checkpoint:
            self.model.policy.load_state_dict(checkpoint.tensors("policy"))
            self.model.policy.optimizer.load_state_dict(checkpoint.tensors("policy.optimizer"))
            self.model.num_timesteps = checkpoint.description["steps"]

    def imitate(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        self.model.set_logger(logger)
        self._imitation = self._imitation or Imitation(self.model, self._seed)
        while self.steps < end:
            self._imitation.step(self.steps / min(self._recipe.imitation_steps, self._recipe.steps))
            on_steps(self.steps)

    def reinforce(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        model, recipe, self._imitation = self.model, self._recipe, None
        model.set_logger(logger)
        remaining = (recipe.steps - self.steps) / (recipe.steps - recipe.imitation_steps)
        model.lr_schedule = ConstantSchedule(self._learning_rate * remaining)

        def report_steps(*_: Any) -> bool:
            on_steps(self.steps)
            return True

        model.learn(end - self.steps, report_steps, reset_num_timesteps=False)

    def save(self, path: Path, description: dict[str, Any], resumable: bool) -> None:
        optimizer, content = self.model.policy.optimizer, io.BytesIO()
        moments = optimizer.state
        try:
            optimizer.state = moments if resumable else type(moments)()  # They are two thirds of the size.
            self.model.save(content, exclude=["_last_obs", "_last_lstm_states", "ep_info_buffer", "ep_success_buffer"])
        finally:
            optimizer.state = moments
        write_checkpoint(path, content, description, {})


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
