"""Trains a policy of Stable-Baselines3."""

import io
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule, obs_as_tensor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from navarena_agents.networks.network import FIRST_STOP_LOGIT
from navarena_agents.policies.checkpoint import Checkpoint, write_checkpoint
from navarena_agents.policies.sb3.inputs import WrapperChain
from navarena_agents.policies.sb3.policy import algorithm_and_policy, watch_for_divergence
from navarena_agents.policies.sb3.wrapper import Batch
from navarena_agents.ppo.features import NavigationFeatures
from navarena_agents.training.learner import Learner, OnSteps, training_arguments
from navarena_agents.training.progress import RecentEpisodes
from navarena_agents.training.recipe import Recipe
from navarena_gym import Action
from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.sb3 import make_vec_env

# Of the imitation.
_BUFFER_BYTES = 500_000_000
_MOST_BUFFER_STEPS = 200_000
_BATCH_SIZE, _REUSE = 256, 3
_LEARNING_RATE = 1.5e-3


class StableBaselinesLearner(Learner):
    """Trains a recipe that has no `network`, with `PPO` or `RecurrentPPO`.

    `steps_done` seeds a resumed run, which must not see its first episodes again.
    """

    def __init__(self, recipe: Recipe, device: torch.device, steps_done: int) -> None:
        self._recipe, self._seed = recipe, stable_seed(recipe.seed, steps_done) % 2**31
        envs: VecEnv
        self.envs = make_vec_env(recipe.env, recipe.num_envs, env_kwargs=training_arguments(recipe))
        envs = self._timer = _Timed(self.envs)
        self.dataset, self.episodes = envs.get_attr("episodes", 0)[0].info, self._timer.episodes
        is_discrete = isinstance(envs.action_space, spaces.Discrete)
        if recipe.imitation_steps and not is_discrete:
            raise SettingError("Only a `network` imitates continuous actions: name one, or pass --imitation-steps 0")
        if recipe.wrappers:
            envs = _Wrapped(envs, recipe.wrappers)
        algorithm, policy = algorithm_and_policy(recipe.recurrent)
        network = {
            "features_extractor_class": NavigationFeatures,
            "features_extractor_kwargs": {"adapt_unknown": True},
            "net_arch": {"pi": [recipe.width, recipe.width // 2 or 1], "vf": [recipe.width, recipe.width // 2 or 1]},
            "activation_fn": torch.nn.ReLU,
        }
        self.model = algorithm(policy, envs, policy_kwargs=network, seed=self._seed, device=device, **recipe.ppo)
        self.network = self.model.policy
        if is_discrete:
            self.model.policy.action_net.bias.data[Action.STOP] = FIRST_STOP_LOGIT
        self._learning_rate = self.model.learning_rate
        self._imitation: _Imitation | None = None

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @property
    def simulator_seconds(self) -> float:
        return self._timer.seconds

    def watch_for_divergence(self) -> None:
        watch_for_divergence(self.network)

    def restore(self, checkpoint: Checkpoint | None) -> None:
        if checkpoint:
            self.model.policy.load_state_dict(checkpoint.tensors("policy"))
            self.model.policy.optimizer.load_state_dict(checkpoint.tensors("policy.optimizer"))
            self.model.num_timesteps = checkpoint.description["steps"]

    def imitate(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        self.model.set_logger(logger)
        self._imitation = self._imitation or _Imitation(self.model, self._seed)
        while self.steps < end:
            if self._imitation.step(self.steps / min(self._recipe.imitation_steps, self._recipe.steps)):
                on_steps(self.steps)

    def reinforce(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        model, recipe, self._imitation = self.model, self._recipe, None
        model.set_logger(logger)
        remaining = (recipe.steps - self.steps) / (recipe.steps - recipe.imitation_steps)
        model.lr_schedule = ConstantSchedule(self._learning_rate * remaining)
        while self.steps < end:
            model.learn(1, log_interval=None, reset_num_timesteps=False)  # One rollout and one update.
            logger.record("train/entropy", -logger.name_to_value["train/entropy_loss"])
            logger.record("train/kl", logger.name_to_value["train/approx_kl"])
            on_steps(self.steps)

    def save(self, path: Path, description: dict[str, Any], resumable: bool) -> None:
        optimizer, content = self.model.policy.optimizer, io.BytesIO()
        moments = optimizer.state
        try:
            optimizer.state = moments if resumable else type(moments)()  # They are two thirds of the size.
            self.model.save(content, exclude=["_last_obs", "_last_lstm_states", "ep_info_buffer", "ep_success_buffer"])
        finally:
            optimizer.state = moments
        write_checkpoint(path, content, description, {})


class _Imitation:
    """DAgger on a replay buffer: the policy acts more and more, and the oracle says what it should have done."""

    def __init__(self, model: Any, seed: int) -> None:
        self._model, self._envs, self._rng = model, model.get_env(), np.random.default_rng(seed)
        self._observations: Batch = self._envs.reset()
        step_bytes = sum(rows[0].nbytes for rows in self._observations.values())
        capacity = max(min(_MOST_BUFFER_STEPS, _BUFFER_BYTES // step_bytes), model.n_envs)
        self._inputs = {
            key: np.empty((capacity, *rows.shape[1:]), rows.dtype) for key, rows in self._observations.items()
        }
        self._labels, self._count, self._updates_due = np.empty(capacity, np.int64), 0, 0.0
        self._optimizer = torch.optim.Adam(model.policy.parameters())

    def step(self, progress: float) -> bool:
        """Step every environment once, and return whether an update was due. `progress` runs from 0 to 1."""
        labels = np.array([state["oracle_action"] for state in self._envs.env_method("observe_privileged")])
        rows = (self._count + np.arange(len(labels))) % len(self._labels)
        for key, values in self._observations.items():
            self._inputs[key][rows] = values
        self._labels[rows], self._count = labels, self._count + len(labels)

        own = self._model.policy.predict(self._observations)[0]
        oracles_share = max(0.9 - 1.2 * progress, 0.3)
        # The policy's own stops are overruled, or it would seldom see the end of a route.
        actions = np.where((self._rng.random(len(own)) < oracles_share) | (own == 0), labels, own)
        self._observations = self._envs.step(actions)[0]
        self._model.num_timesteps += len(actions)

        self._updates_due += _REUSE * len(actions) / _BATCH_SIZE
        updates, self._updates_due = divmod(self._updates_due, 1)
        for _ in range(int(updates)):
            self._learn(_LEARNING_RATE * (1.02 - progress))
        return updates > 0

    def _learn(self, learning_rate: float) -> None:
        policy = self._model.policy
        policy.set_training_mode(True)
        rows = self._rng.integers(min(self._count, len(self._labels)), size=_BATCH_SIZE)
        observations = obs_as_tensor({key: values[rows] for key, values in self._inputs.items()}, policy.device)
        labels = torch.as_tensor(self._labels[rows], device=policy.device)
        distribution = policy.get_distribution(observations)
        loss = -distribution.log_prob(labels).mean()
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        self._optimizer.step()
        # The oracle is certain, so the loss is also the divergence from it.
        for name, value in {"imitation/loss": loss, "train/kl": loss, "train/entropy": distribution.entropy()}.items():
            self._model.logger.record_mean(name, value.mean().item())


class _TrainingEpisode:
    def __init__(self, envs: VecEnv, slot: int) -> None:
        self.object_category = envs.reset_infos[slot]["object_category"]
        self.observe_semantic = envs.get_attr("observe_semantic", slot)[0]
        self.observe_privileged = envs.get_attr("observe_privileged", slot)[0]


class _Wrapped(VecEnvWrapper):
    """Passes the observations through a recipe's wrappers."""

    def __init__(self, envs: Any, names: Sequence[str]) -> None:
        self._chain = WrapperChain(names, envs.get_attr("protocol", 0)[0], envs.num_envs, envs.observation_space.spaces)
        super().__init__(envs, self._chain.space)

    def reset(self) -> Batch:
        observations: Any = self.venv.reset()
        self._actions = np.zeros(self.num_envs, int)
        return self._observe(observations, np.ones(self.num_envs, bool))

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        observations: Any
        observations, rewards, dones, infos = self.venv.step_wait()
        for slot in np.flatnonzero(dones):
            # Only the value of a timed-out episode is read from this, for which memory one step old will do.
            final = infos[slot]["terminal_observation"]
            infos[slot]["terminal_observation"] = {
                key: final.get(key, rows[slot]) for key, rows in self._latest.items()
            }
        return self._observe(observations, dones), rewards, dones, infos

    def _observe(self, observations: Batch, starts: np.ndarray) -> Batch:
        for slot in np.flatnonzero(starts).tolist():
            self._chain.begin(slot, _TrainingEpisode(self.venv, slot))
        self._latest = self._chain.observe(observations, np.where(starts, Action.STOP, self._actions))
        return self._latest


class _Timed(VecEnvWrapper):
    """Adds up the simulator's share of the time, and follows the `episodes`."""

    def __init__(self, envs: VecEnv) -> None:
        super().__init__(envs)
        self.seconds, self.episodes = 0.0, RecentEpisodes()

    def reset(self) -> Any:
        self.episodes.abandon()
        return self._timed(self.venv.reset)

    def step_wait(self) -> Any:
        result = _, rewards, dones, infos = self._timed(self.venv.step_wait)
        self.episodes.add(rewards, dones, (infos[slot]["is_success"] for slot in np.flatnonzero(dones)))
        return result

    def _timed(self, function: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = function()
        self.seconds += time.perf_counter() - start
        self.reset_infos = self.venv.reset_infos
        return result
