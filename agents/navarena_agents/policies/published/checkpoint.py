"""Opens a checkpoint of VLN-CE or habitat-baselines, and checks that all of it has been understood."""

import copy
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from navarena_agents.policies.published.ddppo import DDPPO
from navarena_agents.policies.published.pictures import Crop, Resize, Size, Transforms, read_transforms, transformed
from navarena_agents.policies.published.saved_config import SavedConfig
from navarena_agents.policies.published.torch_file import TorchFile
from navarena_agents.policies.published.training_setup import read_setup
from navarena_agents.policies.published.vlnce import CrossModalAttention, Seq2Seq
from navarena_agents.policies.published.weights import Memory, PublishedNetwork, Weights
from navarena_gym.core.errors import FileFormatError

_PREFIX = "actor_critic."  # Until 0.2.4 the trainer was saved, with the policy inside it under this name.
# These serve only training, or are left over from ImageNet.
_NOT_FOR_ACTING = re.compile(
    r"(critic|aux_loss_modules|net\.progress_monitor|net\.rgb_encoder\.cnn\.fc)\..*|.*\.(num_batches_tracked|_count)"
)
_KINDS = "Only VLN-CE's Seq2Seq and CMA, and DD-PPO's ResNet policies for PointNav and ObjectNav, run without an agent"
_CHANNELS = {"rgb": 3, "depth": 1}
_BUILT_IN_SIDE, _CHANNELS_FOR_THAT_SIDE = 256, 128


def is_from_habitat(path: Path) -> bool:
    """Return whether the file at `path` holds a policy that is built on habitat-baselines. No tensor is read."""
    return any(name.startswith("net.") and "state_encoder." in name for name in _policy_of(TorchFile(path).content))


class PublishedCheckpoint:
    """A network from a file, with all that is needed to show it an observation.

    Without `use_config`, the task's default settings are assumed.

    Attributes:
        setup: The body, cameras and actions that it was trained with.
        transforms: What is done to the pictures of each of its cameras.
        samples_actions: Whether its own code evaluates it by sampling, and not by taking the likeliest action.
        warnings: What had to be assumed.

    Raises:
        FileFormatError: The file is damaged, or holds a network or a setup of another kind.
    """

    def __init__(self, path: Path, device: torch.device, use_config: bool = True) -> None:
        self.path, self._device = path, device
        file = TorchFile(path)
        if not (policy := _policy_of(file.content)):
            raise FileFormatError(path, f"it has no state_dict. {_KINDS} of your own.")
        tensors = file.read_tensors({name: one for name, one in policy.items() if not _NOT_FOR_ACTING.fullmatch(name)})
        if broken := [name for name, tensor in tensors.items() if not tensor.isfinite().all()]:
            raise FileFormatError(path, f"{broken[0]} holds NaN or infinity, so its training has diverged")
        # A policy that was forced to be blind keeps the statistics of zero channels.
        weights = Weights({name: one.to(device, torch.float32) for name, one in tensors.items() if one.numel()})
        config = SavedConfig(path, file.content.get("config") if use_config else None)
        try:
            self._interpret(weights, config)
            self._try_one_step(weights)
        except FileFormatError:
            raise
        except (KeyError, IndexError, RuntimeError, TypeError, ValueError) as error:
            raise FileFormatError(path, f"it cannot be run, since {_reason(error)}. {_KINDS} of your own.") from error
        # The files of the DD-PPO paper have `model_args` for a config, and were trained under PointNav's defaults.
        self.warnings = []
        if not (config or "model_args" in file.content):
            if use_config:
                raise config.error("it has no config, so nothing shows the body and cameras that it was trained with")
            self.warnings = ["No config was read from the checkpoint, so its task's default settings are assumed."]

    @torch.inference_mode()
    def logits(self, observation: Mapping[str, np.ndarray], previous_action: int | None) -> np.ndarray:
        """Advance the network by one step, and return a logit for each of `setup.actions`.

        `previous_action` is the index of the logit that was last chosen. None begins an episode.
        """
        if previous_action is None:
            self.network.reset()
        inputs = {key: torch.tensor(observation[key], device=self._device).float() for key in self.network.readings}
        for camera, transforms in self.transforms.items():
            picture = transformed(torch.tensor(observation[camera], device=self._device), transforms)
            inputs[camera] = picture / 255 if camera == "rgb" else picture
        return self.network.step(inputs, previous_action).cpu().numpy()

    def with_own_memory(self) -> "PublishedCheckpoint":
        """Return a copy for another episode. It shares the weights."""
        twin = copy.copy(self)
        twin.network = copy.copy(self.network)
        vars(twin.network).update(
            {name: copy.copy(one) for name, one in vars(self.network).items() if isinstance(one, Memory)}
        )
        return twin

    def trained_size(self, camera: str) -> Size:
        """Return the (height, width) of a `camera` in training, before any transform."""
        return self.setup.settings[f"{camera}_size"]

    def _interpret(self, weights: Weights, config: SavedConfig) -> None:
        self.network = network = _build_network(weights, config)
        is_ddppo = isinstance(network, DDPPO)
        if not config and is_ddppo and (len(network.cameras) > 1 or network.id_count):
            raise ValueError("it has no config, and its tensors do not show how its inputs were prepared")
        self.setup = read_setup(config, network)
        self.samples_actions = is_ddppo or config.get("eval.sample", False)
        self.transforms: dict[str, Transforms] = {name: read_transforms(config, name) for name in network.cameras}

        # In habitat-baselines 0.1.5 the encoder itself resized and cropped, and the config had no word of that.
        is_early = is_ddppo and config and not config.is_omegaconf and not config.section("rl.policy.obs_transforms")
        compression = "net.visual_encoder.compression.0.weight"
        if is_early and network.cameras and len(weights[compression]) == _CHANNELS_FOR_THAT_SIDE:
            built_in = Resize(_BUILT_IN_SIDE, keeps_type=False), Crop(_BUILT_IN_SIDE, _BUILT_IN_SIDE)
            self.transforms = dict.fromkeys(network.cameras, built_in)

    def _try_one_step(self, weights: Weights) -> None:
        """A variant with one more layer would run without an error and score wrongly, so every tensor must be used."""
        blank = {key: np.zeros(shape, np.float32) for key, shape in self.network.readings.items()}
        for camera in self.network.cameras:
            blank[camera] = np.zeros((*self.trained_size(camera), _CHANNELS[camera]), np.float32)
        self.logits(blank, None)
        if unused := weights.unused():
            raise ValueError(f"it has {len(unused)} unknown tensors, such as {unused[0]}")


def _policy_of(content: Any) -> dict[str, Any]:
    """Return the policy's part of the state_dict in a file's `content`, which may also be a bare state_dict."""
    saved = content.get("state_dict", content) if isinstance(content, dict) else None
    if not isinstance(saved, dict):
        return {}
    named = {name: value for name, value in saved.items() if isinstance(name, str) and "." in name}
    return {name.removeprefix(_PREFIX): value for name, value in named.items() if name.startswith(_PREFIX)} or named


def _build_network(weights: Weights, config: SavedConfig) -> PublishedNetwork:
    if "action_distribution.linear.weight" not in weights:
        raise ValueError("it is no policy over discrete actions")
    if "net.visual_encoder.cnn.0.weight" in weights:
        raise ValueError("it is the baseline policy of three convolutions")
    if "instruction_encoder" not in (modules := (weights / "net").children()):
        return _build_ddppo(weights, config)
    return (CrossModalAttention if "second_state_encoder" in modules else Seq2Seq)(weights, config.section("model"))


def _build_ddppo(weights: Weights, config: SavedConfig) -> DDPPO:
    # Before 0.1.5 one layer took whichever goal the config named, as in the baseline of the 2020 challenge.
    task = config.section("task_config.task")
    fixed_goal = task.get("goal_sensor_uuid", "") == "pointgoal" and "POINTGOAL_SENSOR" in task.get("sensors", [])
    # Since 0.2.3, which also brought OmegaConf, the cameras are joined in alphabetical order.
    network = DDPPO(weights, depth_first=config.is_omegaconf, fixed_goal=fixed_goal)
    # That order was changed in August 2022, two weeks after yacs configs had got this key.
    if len(network.cameras) > 1 and "auxiliary_losses" in config.section("rl").names():
        raise ValueError("it is from between the releases 0.2.2 and 0.2.3, where colour or depth may come first")
    return network


def _reason(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it lacks the tensor {error.args[0]}"
    return str(error) if isinstance(error, ValueError) else f"its tensors do not fit each other or its config ({error})"
