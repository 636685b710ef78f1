"""The agent that runs a checkpoint.

PyTorch is imported late, so that without it a checkpoint is still recognised, and the error names what to install.
"""

import dataclasses
import math
import zipfile
from collections.abc import Sequence
from typing import Any

import numpy as np

from navarena_agents.policies.checkpoint import Checkpoint, describe_ids, find_checkpoint, shipped_zips, untrained_for
from navarena_agents.policies.policy import Batch, Options, Policy
from navarena_gym.benchmark import Agent, AgentConfig, AgentNeeds, EnvironmentBrief, EpisodeBrief
from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError, import_extra
from navarena_gym.core.protocols import PROTOCOL_SETTINGS
from navarena_gym.core.settings import check_choice

_SETTINGS = ("deterministic", "device", "vec_normalize")
# Two of the widest vector registers. Of fewer rows, PyTorch gives the last to scalar code, which rounds otherwise.
_ROWS = 32
_MOST_BATCHED_VALUES = 1 << 15  # In one observation. Padding a batch of larger ones would cost more than batches save.


class PPOAgent(Agent):
    """Runs a zip from `navarena train`, or from Stable-Baselines3's `PPO` or sb3-contrib's `RecurrentPPO`.

    One from `navarena train` asks for the environment and the protocol that it was trained under.

    Args:
        config: `ckpt_path` is the zip, or the name of a shipped checkpoint. The other settings are optional.
            `deterministic` takes the likeliest action instead of sampling one from the episode's seed, and is the
            default for a network that learned by DAgger alone. `device` is where the policy runs, `"auto"` by default.
            `vec_normalize` is the path of the statistics of a policy that was trained under `VecNormalize`, or false if
            that wrapper normalised only rewards. `trust_checkpoint` allows unpickling the zip, which a policy with the
            user's own classes needs.

    Attributes:
        policy: What `load_policy` gives, once the agent has been prepared.

    Raises:
        SettingError: A setting is unknown, the device is absent, or the checkpoint needs statistics that are not given.
        DataNotFoundError: The checkpoint or the statistics do not exist.
        FileFormatError: One of them is damaged.
        MissingExtraError: The `ppo` extra is not installed.

    Examples:
        >>> agent = PPOAgent(AgentConfig(ckpt_path="pointnav-gru"))
        >>> agent.needs.env, agent.needs.protocol.depth_size
        ('NavArena/PointNav-v0', (32, 32))
    """

    policy: Policy

    def __init__(self, config: AgentConfig) -> None:
        super().__init__(config)
        if not config.get("ckpt_path"):
            raise SettingError("The PPO agent needs --ckpt-path: a zip file, or a name such as pointnav-depth")
        if type(self) is PPOAgent:  # A subclass may have settings of its own.
            for name in config.own_settings().keys() - {"batch_size", "checkpoint_path"}:
                check_choice("setting of the PPO agent", name, _SETTINGS)
        if config.get("deterministic") not in (None, True, False):
            raise SettingError(f"deterministic must be true or false, not {config.deterministic!r}")
        self._checkpoint = checkpoint = Checkpoint(find_checkpoint(config.ckpt_path))
        if checkpoint.description.get("network", {}).get("name") == "segmenter":
            advice = "pass it to --agent-class Frontier, as --agent-arg detector=FILE"
            raise FileFormatError(checkpoint.path, f"it is a segmenter and no policy: {advice}")
        import_extra("torch", "ppo", f"The checkpoint {config.ckpt_path}")
        from navarena_agents.networks.devices import resolve_device

        self._options = Options(
            resolve_device(config.get("device", "auto")),
            _only_imitated(checkpoint) if config.get("deterministic") is None else config.deterministic,
            _ROWS if _suits_batches(checkpoint) else None,
            bool(config.get("trust_checkpoint")),
        )
        self.needs = AgentNeeds(
            checkpoint.description.get("env"),
            checkpoint.env_args,
            ckpt_file=checkpoint.path,
            protocol=checkpoint.protocol,
        )
        if "network" not in checkpoint.description:
            self._add_needs_of_wrappers()
        elif config.get("vec_normalize"):
            raise SettingError(f"{checkpoint.path} was not trained under VecNormalize: leave out vec_normalize")

    @classmethod
    def adapted(cls, config: AgentConfig) -> Any:
        """Return the agent for `config`, as a batch agent if its records will be the same and its `act` is this one."""
        agent = cls(config)
        is_plain = cls.act is PPOAgent.act and cls.reset is PPOAgent.reset
        return _InBatches(agent) if is_plain and agent._options.rows else agent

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
        checkpoint, dataset = self._checkpoint, environment.dataset
        description = checkpoint.description
        if description and description["ids"] != describe_ids(dataset):
            raise SettingError(
                f"{checkpoint.path} does not fit this environment: their ids mean different things.\n"
                f"  The checkpoint:  {description['ids'] or 'no vocabulary or categories'}\n"
                f"  The environment: {describe_ids(dataset) or 'no vocabulary or categories'}"
            )
        warnings = []
        if trained := self.needs.protocol:  # Which pictures are drawn changes nothing, as long as its own are.
            settings = {name: getattr(trained, name) for name in PROTOCOL_SETTINGS if name != "sensors"}
            for name, (low, high) in self._checkpoint.randomized.items():
                settings.pop("randomize", None)
                value = getattr(environment.protocol, name)
                settings[name] = value if value is not None and low <= value <= high else f"{low:g} to {high:g}"
            warnings += untrained_for(settings, vars(environment.protocol))
        if "network" in description:
            from navarena_agents.policies.network_policy import NetworkPolicy

            self.policy = NetworkPolicy(checkpoint, environment, self._options)
        else:
            from navarena_agents.policies.sb3.policy import StableBaselinesPolicy

            self.policy = policy = StableBaselinesPolicy(checkpoint, environment, self._normalizers, self._options)
            if (frames := policy.inputs.frames) > 1:
                warnings.append(f"The checkpoint's shapes imply VecFrameStack, so {frames} frames are stacked.")
        if "panorama" in environment.observation_space.spaces:
            warnings.append(
                "The agent sees a panorama, which is more than the official camera: compare its scores only with those "
                "of other panoramic agents."
            )
        if description.get("trained_on") == {"dataset": dataset.name, "split": dataset.split}:
            warnings.append(f"The checkpoint was trained on this split, {dataset.split!r}, so its scores flatter it.")
        return warnings

    def reset(self, episode: EpisodeBrief) -> None:
        """Clear the policy's memory, its wrappers' and the stack of frames for a new `episode`."""
        self.policy.begin(0, episode.seed, episode)

    def act(self, observation: dict[str, np.ndarray]) -> Any:
        """Return the policy's action for `observation`."""
        return self.policy.act_in([0], {key: value[None] for key, value in observation.items()})[0]

    def _add_needs_of_wrappers(self) -> None:
        """A zip of Stable-Baselines3 may need statistics, the full track, or cameras that only its shapes show."""
        from navarena_agents.policies.sb3.inputs import track_needed
        from navarena_agents.policies.sb3.normalization import read_normalizers, statistics_file

        checkpoint = self._checkpoint
        statistics = statistics_file(checkpoint, self.config.get("vec_normalize"))
        self._normalizers = read_normalizers(statistics) if statistics else {}
        self.needs = dataclasses.replace(
            self.needs,
            env_args=checkpoint.env_args or _cameras_for(checkpoint.shapes),
            track=track_needed(checkpoint.description.get("wrappers", [])),
            extra_files=[statistics] if statistics else [],
        )


class _InBatches:
    """One `PPOAgent` that plays many episodes at once. It is that agent in all but the way that it is asked."""

    batch_size, batches_for_speed = _ROWS, True

    def __init__(self, agent: PPOAgent) -> None:
        self._agent = agent

    def __getattr__(self, name: str) -> Any:
        return getattr(self._agent, name)

    def reset_slot(self, slot: int, episode: EpisodeBrief) -> None:
        self._agent.policy.begin(slot, episode.seed, episode)

    def act_batch(self, observations: Batch, slots: Sequence[int]) -> np.ndarray:
        return self._agent.policy.act_in(slots, observations)


def _suits_batches(checkpoint: Checkpoint) -> bool:
    """Whether it is small, and computes in shapes that the rest of a batch cannot change, as instructions would."""
    network = checkpoint.description.get("network")
    if network and (network["name"] != "gru" or network["arguments"].get("encoders")):
        return False
    shapes = network["observations"] if network else checkpoint.shapes
    return "instruction" not in shapes and sum(map(math.prod, shapes.values())) <= _MOST_BATCHED_VALUES


def _only_imitated(checkpoint: Checkpoint) -> bool:
    """PPO learns to act by sampling. An imitator's doubt is only noise, and VLN-CE takes its likeliest action too."""
    description = checkpoint.description
    return "network" in description and description["recipe"]["imitation_steps"] >= description["recipe"]["steps"]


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
