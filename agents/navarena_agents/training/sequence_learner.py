"""Recurrent PPO and recurrent DAgger (Ross et al., 2011), each on whole sequences."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.logger import Logger

from navarena_agents.networks.building import build_network, network_class_of
from navarena_agents.networks.devices import has_bfloat16
from navarena_agents.networks.network import Output
from navarena_agents.policies.checkpoint import Checkpoint, write_checkpoint
from navarena_agents.policies.network_policy import load_weights
from navarena_agents.training.labels import Labels, can_label_pixels
from navarena_agents.training.learner import Learner, OnSteps, training_arguments
from navarena_agents.training.losses import Losses, advantages_of, imitation_losses, ppo_losses, side_losses
from navarena_agents.training.muon import Muon
from navarena_agents.training.processes import Processes
from navarena_agents.training.recipe import PpoSettings, Recipe, SideLosses
from navarena_agents.training.rollouts import Collector, Rollout, in_float32
from navarena_agents.training.teacher import Teacher, VectorTeacher
from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.envs.making import make_unwrapped

_WARM_UP_SHARE = 0.01
_IMITATION_GRAD_NORM = 1.0


class SequenceLearner(Learner):
    """Trains the `network` of a recipe.

    Args:
        recipe: What to train.
        device: Where the network runs.
        processes: The others that train it too.

    Raises:
        SettingError: The network does not fit the environment or the recipe's side losses.
    """

    def __init__(self, recipe: Recipe, device: torch.device, processes: Processes) -> None:
        assert recipe.network
        settings: Mapping[str, Any] = recipe.ppo  # Some are whole numbers, which the recipe has checked.
        self._recipe, self._processes, self._ppo = recipe, processes, PpoSettings(**settings)
        arguments, wanted = training_arguments(recipe), recipe.side_losses
        with make_unwrapped(recipe.env, **arguments) as env:
            self._spaces: tuple[spaces.Dict, Any] = env.observation_space, env.action_space
            self.dataset, self._has_waypoints = env.episodes.info, env.protocol.actions == "waypoint"
            self._network_args = network_class_of(recipe.network).arguments_from(env.protocol) | recipe.network_args
            # This sensor is for the labels alone: the network is made without it.
            if (wanted.categories or wanted.colors) and can_label_pixels(env.episodes):
                sensors = arguments.get("sensors", env.protocol.sensors)
                arguments["sensors"] = [*sensors, "semantic" if "rgb" in sensors else "panorama_semantic"]
        torch.manual_seed(recipe.seed)
        self.network = build_network(recipe.network, self._network_args, *self._spaces, self.dataset.vocabulary)
        self.network.to(device)
        self._trained = [parameter for parameter in self.network.parameters() if parameter.requires_grad]
        self._optimizer: torch.optim.Optimizer
        if recipe.optimizer == "muon":
            self._optimizer = Muon(self.network)
        else:
            self._optimizer = torch.optim.Adam(self._trained, eps=1e-5, fused=device.type in ("cpu", "cuda"))
        self._device, self._in_bfloat16 = device, recipe.bfloat16 and has_bfloat16(device)

        limit = recipe.training_max_actions
        self.envs = envs = gymnasium.make_vec(
            recipe.env, recipe.num_envs, autoreset_mode="SameStep", max_episode_steps=limit, **arguments
        )
        self._labels, count = None, recipe.network_args.get("categories")
        if not count and (wanted.categories or wanted.rooms or wanted.goal):
            raise SettingError("These side_losses need network_args.categories, the number of categories")
        if wanted != SideLosses(distance=wanted.distance):
            self._labels = Labels(envs, self.network, wanted, count or 1)
        self._collector = Collector(envs, self.network, self._labels, device)
        self._steps, self.episodes = 0, self._collector.episodes

    @property
    def steps(self) -> int:
        return self._steps

    @property
    def simulator_seconds(self) -> float:
        return self._collector.simulator_seconds

    def restore(self, checkpoint: Checkpoint | None) -> None:
        shared = None
        if checkpoint:
            load_weights(self.network, checkpoint)
            optimizer, description = checkpoint.tensors("policy.optimizer"), checkpoint.description
            shared = self.network.saved_tensors(), optimizer, description["steps"], description["network"]["categories"]
        # Only the first process can see the output folder.
        if shared := self._processes.from_first(shared):
            weights, optimizer, self._steps, categories = shared
            self.network.load_state_dict(weights, strict=False)
            self._optimizer.load_state_dict(optimizer)
            if self._labels:
                self._labels.names = categories

    def inherit_labels(self, checkpoint: Checkpoint) -> None:
        if self._labels and (names := checkpoint.description["network"]["categories"]):
            self._labels.names = names

    def imitate(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        recipe, settings = self._recipe, self._recipe.dagger
        if isinstance(space := self._spaces[1], spaces.Box):
            teacher: Teacher = VectorTeacher(settings, recipe.num_envs, space, self._start_interval())
        else:
            teacher = Teacher(settings, recipe.num_envs, self._has_waypoints, self._start_interval())
        last_step = min(recipe.imitation_steps, recipe.steps)
        while self.steps < end:
            self._set_rate(settings.learning_rate, self.steps / last_step, settings.level_share)
            teacher.oracle_share = settings.oracle_share(self.steps, last_step)
            rollout = self._collector.demonstrate(settings.n_steps, teacher)
            for envs in self._minibatches(settings.batch_size, settings.n_steps):
                part = rollout.of(envs)
                output = self._learning_pass(part)
                self._collector.remember(envs, output.state.detach())
                losses = imitation_losses(self.network.actions, output, part, settings.inflection_weight)
                self._note(output, None if isinstance(space, spaces.Box) else losses["imitation"], logger)
                self._update(losses | side_losses(output, part, recipe.side_losses), _IMITATION_GRAD_NORM, logger)
            on_steps(self._count(rollout))

    def reinforce(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        recipe, settings = self._recipe, self._ppo
        self._start_interval()
        while self.steps < end:
            done = (self.steps - recipe.imitation_steps) / (recipe.steps - recipe.imitation_steps)
            self._set_rate(settings.learning_rate, done)
            with self._autocast():  # Or the update would take its own rounding for a change of the policy.
                rollout = self._collector.explore(settings.n_steps, settings.gamma)
            self._optimise_policy(rollout, logger)
            on_steps(self._count(rollout))

    def save(self, path: Path, description: dict[str, Any], resumable: bool) -> None:
        observation_space, action_space = self._spaces
        network: dict[str, Any] = {
            "name": self._recipe.network,
            "arguments": self._network_args,
            "observations": {key: observation_space[key].shape for key in self.network.observation_keys},
            "actions": str(action_space),
            "categories": self._labels and self._labels.names,
        }
        if "instruction" in (self._network_args.get("encoders") or ()):
            network["vocabulary"] = self.dataset.vocabulary
        tensors = {"policy": self.network.saved_tensors()}
        if resumable:
            tensors["policy.optimizer"] = self._optimizer.state_dict()
        write_checkpoint(path, io.BytesIO(), description | {"network": network}, tensors)

    def _start_interval(self) -> np.random.Generator:
        """Each interval draws other scenes, and depends only on its checkpoint, so a resumed run repeats it."""
        seed = stable_seed(self._recipe.seed, self.steps, self._processes.rank)
        torch.manual_seed(seed)
        self._collector.reset(seed % 2**48)
        return np.random.default_rng(seed)

    def _optimise_policy(self, rollout: Rollout, logger: Logger) -> None:
        settings = self._ppo
        advantages = advantages_of(rollout, settings)
        for _ in range(settings.n_epochs):
            for envs in self._minibatches(settings.batch_size, settings.n_steps):
                part = rollout.of(envs)
                output = self._learning_pass(part)
                losses, divergence = ppo_losses(self.network.actions, output, part, advantages[:, envs], settings)
                self._note(output, divergence, logger)
                if settings.target_kl:
                    self._processes.average([divergence])
                    if divergence > 1.5 * settings.target_kl:
                        return
                losses |= side_losses(output, part, self._recipe.side_losses)
                self._update(losses, settings.max_grad_norm, logger)

    def _minibatches(self, batch_size: int, length: int) -> tuple[torch.Tensor, ...]:
        """A minibatch is the whole sequences of some environments."""
        return torch.randperm(self._recipe.num_envs).split(max(batch_size // length, 1))

    def _set_rate(self, peak: float, done: float, level_share: float = 0.0) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = peak * min(0.1 + done / _WARM_UP_SHARE, (1.02 - done) / (1 - level_share), 1)

    def _learning_pass(self, rollout: Rollout) -> Output:
        with self._autocast():
            return in_float32(self.network(rollout.sequences))

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._device.type, torch.bfloat16, enabled=self._in_bfloat16)

    def _note(self, output: Output, divergence: torch.Tensor | None, logger: Logger) -> None:
        logger.record_mean("train/entropy", self.network.actions.entropy(output.logits.detach()).mean().item())
        if divergence is not None:
            logger.record_mean("train/kl", divergence.item())

    def _update(self, losses: Losses, max_grad_norm: float, logger: Logger) -> None:
        self._optimizer.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self._processes.average(parameter.grad for parameter in self._trained if parameter.grad is not None)
        torch.nn.utils.clip_grad_norm_(self._trained, max_grad_norm, foreach=True)
        self._optimizer.step()
        for name, loss in losses.items():
            logger.record_mean(f"loss/{name}", loss.item())

    def _count(self, rollout: Rollout) -> int:
        self._steps += rollout.ended.numel() * self._processes.count
        return self.steps
