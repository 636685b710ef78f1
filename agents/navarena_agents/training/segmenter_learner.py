"""Trains the segmenter on the simulator's own labels."""

import io
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.logger import Logger
from torch import Tensor
from torch.nn import functional

from navarena_agents.networks.segmenter import COARSEST_STRIDE, STRIDE, Segmenter
from navarena_agents.policies.checkpoint import Checkpoint, write_checkpoint
from navarena_agents.training.learner import Learner, OnSteps
from navarena_agents.training.muon import Muon
from navarena_agents.training.processes import Processes
from navarena_agents.training.progress import RecentEpisodes
from navarena_agents.training.recipe import Recipe
from navarena_agents.training.validation import Evaluation
from navarena_agents.training.views import View, ViewSampler
from navarena_gym.core.errors import SettingError
from navarena_gym.core.seeds import stable_seed
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.making import make_unwrapped

_CROP = 24  # In labels, each of which is two pixels wide.
_WHOLE_EVERY = 4  # One update in this many has whole pictures, which are what the network will be run on.
_CENTRED_SHARE = 0.8
_HEIGHT_JITTER = 0.1  # Metres. How far a navmesh floats over the floor depends on its bake.
_WARM_UP_UPDATES, _FALLING_SHARE = 30, 0.6
_VIEWS_AN_EVAL_EPISODE = 8


class SegmenterLearner(Learner):
    """Each interval takes fresh pictures in fresh scenes, and learns from crops that favour the rare categories.

    Args:
        recipe: What to train.
        device: Where the network runs.
        processes: The others that train it too.

    Raises:
        SettingError: The task has no categories, or its pictures do not suit the network.
    """

    def __init__(self, recipe: Recipe, device: torch.device, processes: Processes) -> None:
        self._recipe, self._settings, self._device, self._processes = recipe, recipe.segmenter, device, processes
        self._env = self._make_env(recipe.training_split)
        size, protocol = self._env.protocol.rgb_size, self._env.protocol
        if size != protocol.depth_size or any(side % COARSEST_STRIDE or side < _CROP * STRIDE for side in size):
            raise SettingError(
                f"The segmenter needs rgb_size and depth_size to be equal, with sides of at least {_CROP * STRIDE} "
                f"that {COARSEST_STRIDE} divides"
            )
        self._sampler, self.dataset = ViewSampler(self._env, self._settings.categories), self._env.episodes.info
        torch.manual_seed(recipe.seed)
        try:
            self.network = Segmenter(self._settings.categories, **recipe.network_args).to(device)
        except TypeError as error:
            raise SettingError(f"The segmenter does not take these network_args: {error}") from None
        self._optimizer = Muon(self.network, weight_decay=0.03)
        self._steps, self._simulator_seconds, self.episodes = 0, 0.0, RecentEpisodes()

    @property
    def steps(self) -> int:
        return self._steps

    @property
    def simulator_seconds(self) -> float:
        return self._simulator_seconds

    def restore(self, checkpoint: Checkpoint | None) -> None:
        shared = checkpoint and (*map(checkpoint.tensors, ("segmenter", "optimizer")), checkpoint.description)
        if shared := self._processes.from_first(shared):
            weights, optimizer, description = shared
            self.network.load_state_dict(weights)
            self._optimizer.load_state_dict(optimizer)
            self._steps, self._sampler.categories = description["steps"], description["network"]["categories"]

    def inherit_labels(self, checkpoint: Checkpoint) -> None:
        self._sampler.categories = checkpoint.description["network"]["categories"][: self._settings.categories]

    def imitate(self, end: int, on_steps: OnSteps, logger: Logger) -> None:
        settings, processes = self._settings, self._processes
        rng = np.random.default_rng(stable_seed(self._recipe.seed, self.steps, processes.rank))
        wanted = (end - self.steps) / processes.count / settings.crops_per_view
        # Every scene is as likely as any other, so those of `val_seen` are not favoured as they are for a policy.
        split, started = self._env.episodes, time.perf_counter()
        scenes = rng.integers(len(split.scene_ids), size=math.ceil(wanted / settings.views_per_scene)).tolist()
        views = self._sampler.sample((split.episodes_in(one)[0] for one in scenes), settings.views_per_scene, rng)
        self._simulator_seconds += time.perf_counter() - started
        # Only the goals' numbers are sure to agree between processes, each of which meets other names in its own order.
        self._sampler.categories, own = processes.from_first(self._sampler.categories), self._sampler.categories
        crops = _Crops(views, own, self._sampler, settings.categories, rng)
        self.network.train()
        while self.steps < end:
            update = self.steps // (settings.batch_size * processes.count)
            rate = min(
                (update + 1) / _WARM_UP_UPDATES, 1, (1 - self.steps / self._recipe.steps) / _FALLING_SHARE + 0.01
            )
            for group in self._optimizer.param_groups:
                group["lr"] = settings.learning_rate * rate
            whole = update % _WHOLE_EVERY == _WHOLE_EVERY - 1
            *pictures, labels = (part.to(self._device) for part in crops.draw(settings.batch_size, whole))
            logits = self.network(*pictures).flatten(0, 2)
            loss = functional.cross_entropy(logits, labels.flatten(), crops.loss_weights.to(self._device))
            self._optimizer.zero_grad()
            loss.backward()
            processes.average(weight.grad for weight in self.network.parameters())
            self._optimizer.step()
            logger.record_mean("loss/categories", loss.item())
            self._steps += settings.batch_size * processes.count
            on_steps(self.steps)

    reinforce = imitate  # There is no reward, so every step learns from labels.

    def evaluate(self, checkpoint: Path, split: str | None, episode_count: int, device: torch.device) -> Evaluation:
        """Return `iou`: the intersection over union of the pixels of each of the task's categories, on average."""
        with self._make_env(split) as env:
            sampler, episodes = ViewSampler(env, self._settings.categories), env.episodes
            chosen = (episodes[index] for index in range(0, len(episodes), math.ceil(len(episodes) / episode_count)))
            views = sampler.sample(chosen, _VIEWS_AN_EVAL_EPISODE, np.random.default_rng(0))
        goals = len(sampler.goals)
        pairs = np.zeros((goals + 1, goals + 1))
        self.network.eval()
        with torch.inference_mode():
            for view in views:
                logits = self.network(*(torch.from_numpy(part)[None].float().to(device) for part in view[:3]))
                np.add.at(pairs, (view.labels.clip(max=goals), logits[0].argmax(-1).cpu().numpy().clip(max=goals)), 1)
        unions = (pairs.sum(0) + pairs.sum(1) - pairs.diagonal())[:goals]
        return {"metrics": {"iou": float(np.mean(pairs.diagonal()[:goals][unions > 0] / unions[unions > 0]))}}

    def save(self, path: Path, description: dict[str, Any], resumable: bool) -> None:
        network = {
            "name": "segmenter",
            "arguments": self._recipe.network_args,
            "categories": self._sampler.categories,
            "outputs": self._settings.categories,
            "focal_length": self._env.intrinsics("rgb")["fx"],
        }
        tensors = {"segmenter": self.network.state_dict()}
        if resumable:
            tensors["optimizer"] = self._optimizer.state_dict()
        write_checkpoint(path, io.BytesIO(), description | {"network": network}, tensors)

    def _make_env(self, split: str | None) -> NavEnv:
        arguments = self._recipe.env_args | {"split": split, "sensors": ["rgb", "depth", "semantic"]}
        if split != self._recipe.training_split:
            arguments = {name: value for name, value in arguments.items() if name not in ("num_houses", "scenes")}
        return make_unwrapped(self._recipe.env, **arguments)


class _Crops:
    """Batches from some views, in which a goal that covers few pixels comes up more often and weighs more."""

    def __init__(
        self, views: list[View], names: list[str], sampler: ViewSampler, outputs: int, rng: np.random.Generator
    ) -> None:
        self._views, self._rng, goals = views, rng, len(sampler.goals)
        known = sampler.categories
        self._numbers = np.array([known.index(name) if name in known else goals for name in names])
        self._objects = np.concatenate([np.insert(view.objects, 0, index, 1) for index, view in enumerate(views)])
        kinds = self._numbers[self._objects[:, 1]]
        sightings = np.bincount(kinds, minlength=outputs).clip(1)
        pixels = sum(np.bincount(self._numbers[view.labels].ravel(), minlength=outputs) for view in views)
        rarity = np.sqrt(_CROP**2 / 4 / np.maximum(pixels / sightings, 1)).clip(1, 4)
        weights = np.where(np.arange(outputs) < goals, rarity, 0.6 * rarity)
        weights[goals] = 0.3
        self.loss_weights = torch.from_numpy(weights).float()
        chances = (np.where(np.arange(outputs) < goals, 1, 0.15) * np.sqrt(rarity) / sightings)[kinds] * (
            kinds != goals
        )
        self._chances = chances.cumsum() / chances.sum()

    def draw(self, count: int, whole: bool) -> list[Tensor]:
        """Return colours, depths, heights and labels: of `count` crops, or of whole pictures with as many pixels."""
        rng, size = self._rng, np.array(self._views[0].labels.shape)
        shape = size if whole else np.array([_CROP, _CROP])
        crops = []
        for _ in range(math.ceil(count * _CROP**2 / shape.prod())):
            index, middle = rng.integers(len(self._views)), rng.integers(size)
            if rng.random() < _CENTRED_SHARE:
                index, _, *middle = self._objects[self._chances.searchsorted(rng.random())]
            view = self._views[index]
            top, left = corner = np.clip(middle + rng.integers(-8, 9, 2) - shape // 2, 0, size - shape)
            bottom, right = corner + shape
            window = np.s_[STRIDE * top : STRIDE * bottom, STRIDE * left : STRIDE * right]
            height = view.height[window] + np.float32(rng.uniform(-_HEIGHT_JITTER, _HEIGHT_JITTER))
            crops.append((view.rgb[window], view.depth[window], height, view.labels[top:bottom, left:right]))
        rgb, depth, height, labels = map(np.stack, zip(*crops))
        return [*(torch.from_numpy(part).float() for part in (rgb, depth, height)), torch.tensor(self._numbers[labels])]
