"""The agent that runs a checkpoint of VLN-CE or habitat-baselines."""

from pathlib import Path

import numpy as np

from navarena_agents.networks.devices import resolve_device
from navarena_agents.policies.published.checkpoint import PublishedCheckpoint, is_from_habitat
from navarena_agents.policies.published.policy import PublishedPolicy
from navarena_gym import Action
from navarena_gym.benchmark import Agent, AgentConfig, AgentNeeds, EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError
from navarena_gym.core.settings import check_choice

_SETTINGS = ("deterministic", "device", "trained_on", "unknown_categories", "use_ckpt_config")


class PublishedAgent(Agent):
    """Runs VLN-CE's Seq2Seq and CMA, and habitat-baselines' DD-PPO policies for PointNav and ObjectNav.

    Args:
        config: `ckpt_path` is the file. The other settings are optional. `deterministic` says whether to take the
            likeliest action; by default it does as the checkpoint's own code does. `device` is where the network runs,
            `"auto"` by default. `trained_on` is an episode file with the words or categories that the checkpoint
            knows. `unknown_categories` is `"refuse"`, or `"stop"` to give up on episodes whose goal it does not know.
            With `use_ckpt_config` false, the config in the file is ignored and the task's defaults are assumed.

    Raises:
        SettingError: A setting is unknown or has a wrong value.
        DataNotFoundError: The checkpoint does not exist.
        FileFormatError: It is damaged, or of another kind.
    """

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        if type(self) is PublishedAgent:  # A subclass may have settings of its own.
            for name in config.own_settings().keys() - {"batch_size", "checkpoint_path"}:
                check_choice("setting of the Published agent", name, _SETTINGS)
        check_choice("unknown_categories", config.get("unknown_categories", "refuse"), ("refuse", "stop"))
        for name in ("deterministic", "use_ckpt_config"):
            if config.get(name) not in (None, True, False):
                raise SettingError(f"{name} must be true or false, not {config.get(name)!r}")
        if not config.get("ckpt_path"):
            raise SettingError("The Published agent needs --ckpt-path: a .pth file of VLN-CE or habitat-baselines")
        if not (path := Path(config.ckpt_path).expanduser()).is_file():
            raise DataNotFoundError(f"There is no checkpoint file at {path}")
        device = resolve_device(config.get("device", "auto"))
        self._checkpoint = checkpoint = PublishedCheckpoint(path, device, config.get("use_ckpt_config", True))
        self.sensors = sorted(checkpoint.network.cameras, reverse=True)
        setup = checkpoint.setup
        self.needs = AgentNeeds(checkpoint.network.env_id, setup.env_args(), ckpt_file=path, protocol=setup.protocol)

    @staticmethod
    def recognises_checkpoint(ckpt_path: str) -> bool:
        """Return whether `ckpt_path` is a policy built on habitat-baselines, or a `.pth` too damaged to tell."""
        path = Path(ckpt_path).expanduser()
        try:
            return path.is_file() and is_from_habitat(path)
        except FileFormatError:  # The constructor will say what is wrong with it.
            return path.suffix.lower() == ".pth"

    def prepare(self, environment: EnvironmentBrief) -> list[str]:
        """Check that the checkpoint fits `environment`, and return warnings for the results."""
        self.policy = PublishedPolicy(self._checkpoint, environment, self.config)
        return self.policy.warnings

    def reset(self, episode: EpisodeBrief) -> None:
        """Begin a new `episode`. Sampled actions depend only on its seed."""
        self.policy.begin(0, episode.seed, episode)

    def act(self, observation: dict[str, np.ndarray]) -> Action:
        """Return the network's action for `observation`."""
        return Action(self.policy.act_in([0], {key: value[None] for key, value in observation.items()})[0])
