"""The agent that runs a checkpoint."""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from navarena_agents.networks.devices import resolve_device
from navarena_agents.policies.checkpoint import Checkpoint, describe_ids, find_checkpoint, shipped_zips
from navarena_agents.policies.network_policy import NetworkPolicy
from navarena_agents.policies.sb3.inputs import PolicyInputs
from navarena_agents.policies.sb3.normalization import Normalizer, read_normalizers
from navarena_agents.policies.sb3.policy import load_policy
from navarena_agents.policies.sb3.wrapping import WrapperChain, track_needed
from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, AgentNeeds, EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.core.settings import describe_choices

_SETTINGS = ("deterministic", "device", "vec_normalize")


class PPOAgent(Agent):
    """Runs a zip from `navarena train`, or from Stable-Baselines3's `PPO` or sb3-contrib's `RecurrentPPO`.

    Args:
        config: `ckpt_path` is the zip, or the name of a shipped checkpoint. The other settings are optional.
            `deterministic` takes the likeliest action instead of sampling one from the episode's seed, and is the
            default for a network that learned by DAgger alone. `device` is where the policy runs, `"auto"` by default.
            `vec_normalize` is the path of the statistics of a policy that was trained under `VecNormalize`, or false if
            that wrapper normalised only rewards. `trust_checkpoint` allows unpickling the zip, which a policy with the
            user's own classes needs.

    Raises:
        SettingError: The device is not available, or the checkpoint needs statistics that were not given.
        DataNotFoundError: The checkpoint or the statistics do not exist.
        FileFormatError: One of them is damaged.
    """

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        if not config.get("ckpt_path"):
            raise SettingError("The PPO agent needs --ckpt-path: a zip file, or a name such as pointnav-depth")
        self._device = resolve_device(config.get("device", "auto"))
        self._checkpoint = checkpoint = Checkpoint(find_checkpoint(config.ckpt_path))
        self._deterministic = bool(config.get("deterministic", _only_imitated(checkpoint)))
        statistics = _statistics_file(checkpoint, config.get("vec_normalize"))
        self._normalizers = read_normalizers(statistics) if statistics else {}
        self.needs = AgentNeeds(
            env=checkpoint.description.get("env"),
            env_args=checkpoint.description.get("env_args")
            or ({} if "network" in checkpoint.description else _cameras_for(checkpoint.shapes)),
            track=track_needed(checkpoint.description.get("wrappers", [])),
            ckpt_file=checkpoint.path,
            extra_files=[statistics] if statistics else [],
        )

    @staticmethod
    def recognises_checkpoint(ckpt_path: str) -> bool:
        """Return whether `ckpt_path` is a zip from Stable-Baselines3 or `navarena train`, or a shipped one's name."""
        try:
            with zipfile.ZipFile(find_checkpoint(ckpt_path)) as archive:
                return "policy.pth" in archive.namelist()
        except (DataNotFoundError, zipfile.BadZipFile):
            return False

    @staticmethod
    def shipped_checkpoints() -> list[str]:
        """Return the names that `--ckpt-path` accepts in place of a file."""
        return list(shipped_zips())

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Check that the checkpoint fits `environment`, load its policy, and return warnings for the results."""
        checkpoint, dataset, actions = self._checkpoint, environment.dataset, environment.action_space
        description = checkpoint.description
        if description and description["ids"] != describe_ids(dataset):
            raise SettingError(
                f"{checkpoint.path} does not fit this environment: their ids mean different things.\n"
                f"  The checkpoint:  {description['ids'] or 'no vocabulary or categories'}\n"
                f"  The environment: {describe_ids(dataset) or 'no vocabulary or categories'}"
            )
        trusted, warnings = bool(self.config.get("trust_checkpoint")), []
        self._policy: NetworkPolicy | _StableBaselinesPolicy
        if "network" in description:
            self._policy = NetworkPolicy(checkpoint, environment.observation_space, actions, self._device, trusted)
        else:
            self._policy = _StableBaselinesPolicy(checkpoint, environment, self._normalizers, self._device, trusted)
            if (frames := self._policy.inputs.frames) > 1:
                warnings.append(f"The checkpoint's shapes imply VecFrameStack, so {frames} frames are stacked.")
        if description.get("trained_on") == {"dataset": dataset.name, "split": dataset.split}:
            warnings.append(f"The checkpoint was trained on this split, {dataset.split!r}, so its scores flatter it.")
        if type(self) is PPOAgent:  # A subclass may have settings of its own.
            unknown = [name for name in self.config.own_settings() if name not in _SETTINGS]
            warnings += [f"The PPO agent ignores {name!r}. {describe_choices(name, _SETTINGS)}" for name in unknown]
        return warnings

    def reset(self, episode: EpisodeBrief) -> None:
        """Clear the policy's memory, its wrappers' and the stack of frames for a new `episode`."""
        self._policy.reset(episode)

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        """Return the policy's action for `observation`."""
        return self._policy.act(observation, self._deterministic)


class _StableBaselinesPolicy:
    """A policy of Stable-Baselines3, behind the wrappers that it was trained under."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        environment: EnvironmentBrief,
        normalizers: Mapping[str, Normalizer],
        device: torch.device,
        trusted: bool,
    ) -> None:
        wrappers, actions = checkpoint.description.get("wrappers", []), environment.action_space
        self._chain = WrapperChain(wrappers, environment.protocol, 1, dict(environment.observation_space.spaces))
        self.inputs = PolicyInputs(checkpoint, self._chain.space, actions, normalizers)
        self._policy = load_policy(checkpoint, self.inputs.space, actions, device, trusted)

    def reset(self, episode: EpisodeBrief) -> None:
        self._chain.begin(0, episode)
        self.inputs.reset()
        self._action: Any = np.array([Action.STOP])
        self._memory: Any = None

    def act(self, observation: dict[str, np.ndarray], deterministic: bool) -> Any:
        batch = self._chain.observe({key: value[None] for key, value in observation.items()}, self._action)
        self._action, self._memory = self._policy.predict(
            self.inputs.observe(batch), self._memory, deterministic=deterministic
        )
        return self._action[0]


def _only_imitated(checkpoint: Checkpoint) -> bool:
    """PPO learns to act by sampling. An imitator's doubt is only noise, and VLN-CE takes its likeliest action too."""
    description = checkpoint.description
    return "network" in description and description["recipe"]["imitation_steps"] >= description["recipe"]["steps"]


def _statistics_file(checkpoint: Checkpoint, setting: object) -> Path | None:
    """Return the file of `VecNormalize` statistics that goes with a checkpoint, or None if it needs none."""
    if setting is False:
        return None
    if setting is not None:
        if not isinstance(setting, str | Path):
            raise SettingError(f"vec_normalize must be the path of a file, or false, not {setting!r}")
        if checkpoint.used_vec_normalize is False:
            raise SettingError(f"{checkpoint.path} was not trained under VecNormalize: leave out vec_normalize")
        return Path(setting).expanduser()
    if not checkpoint.used_vec_normalize:
        return None
    # `CheckpointCallback` saves each zip's statistics beside it, under a name that pairs the two.
    if parts := re.fullmatch(r"(.*)_(\d+_steps)", checkpoint.path.stem):
        paired = checkpoint.path.with_name(f"{parts[1]}_vecnormalize_{parts[2]}.pkl")
        if paired.is_file():
            return paired
    raise SettingError(
        f"{checkpoint.path} was trained under VecNormalize, and would score wrongly without its statistics. "
        "Pass --agent-arg vec_normalize=FILE, with the file that VecNormalize.save wrote. "
        "If it normalised only rewards, pass --agent-arg vec_normalize=false."
    )


def _cameras_for(shapes: dict[str, tuple[int, ...]]) -> dict[str, Any]:
    """Return the sensors and picture sizes of a zip that has no description."""
    sizes = {
        "rgb_size": _colour_size(shapes.get("rgb", ())),
        "depth_size": shapes.get("depth", ())[:2],
        "goal_size": _colour_size(shapes.get("imagegoal", ())),
    }
    sensors = [sensor for sensor in ("rgb", "depth", "semantic", "panorama") if sensor in shapes]
    return {"sensors": sensors, **{name: size for name, size in sizes.items() if size}}


def _colour_size(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Stable-Baselines3 puts the channels first, unless the picture was normalised. It takes them to be the fewest."""
    return shape[1:] if shape and shape[0] == min(shape) and shape[0] % 3 == 0 else shape[:2]
