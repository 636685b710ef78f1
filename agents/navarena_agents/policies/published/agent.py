"""The agent that runs a checkpoint of VLN-CE or habitat-baselines."""

from pathlib import Path

import numpy as np

from navarena_agents.networks.devices import resolve_device
from navarena_agents.policies.published.checkpoint import PublishedCheckpoint, is_from_habitat
from navarena_agents.policies.published.ids import CategoryIds, WordIds
from navarena_agents.policies.published.pictures import transformed_size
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
        deterministic = config.get("deterministic")
        self._samples = checkpoint.samples_actions if deterministic is None else not deterministic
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
        self._check_spaces(environment)
        warnings = [*self._checkpoint.warnings, *self._match_ids(environment)]
        warnings += self._checkpoint.setup.warnings_for(environment.protocol)
        if self._samples != self._checkpoint.samples_actions:
            usual = "samples its actions" if self._checkpoint.samples_actions else "takes the likeliest action"
            warnings.append(f"The checkpoint's own code {usual} when it evaluates, and this run does not.")
        return warnings

    def reset(self, episode: EpisodeBrief) -> None:
        """Begin a new `episode`. Sampled actions depend only on its seed."""
        self._random, self._episode = np.random.default_rng(episode.seed), episode
        self._choice: int | None = None

    def act(self, observation: dict[str, np.ndarray]) -> Action:
        """Return the network's action for `observation`."""
        if self._words:
            observation = observation | {"instruction": self._words.translate(observation["instruction"])}
        if self._categories:
            if (goal := self._categories.find(str(self._episode.object_category))) is None:
                self._episode.note(self._unless_refused(f"the category {self._episode.object_category}"))
                return Action.STOP
            observation = observation | {"objectgoal": np.array([goal])}
        logits = self._checkpoint.logits(observation, self._choice)
        if self._samples:  # The largest logit after Gumbel noise is a draw from their softmax.
            logits = logits + self._random.gumbel(size=len(logits))
        self._choice = int(logits.argmax())
        return self._checkpoint.setup.actions[self._choice]

    def _check_spaces(self, environment: EnvironmentBrief) -> None:
        checkpoint, network, protocol = self._checkpoint, self._checkpoint.network, environment.protocol
        spaces, misfit = environment.observation_space.spaces, f"{checkpoint.path} does not fit this environment"
        if missing := [key for key in (*network.cameras, *network.readings) if key not in spaces]:
            raise SettingError(f"{misfit}, which has no {' or '.join(missing)}. It is made for {network.env_id}.")
        if protocol.actions != "discrete" or max(checkpoint.setup.actions) >= protocol.action_count:
            names = ", ".join(action.name for action in checkpoint.setup.actions)
            raise SettingError(f"{misfit}: it needs the discrete actions {names}.")
        for camera, transforms in checkpoint.transforms.items():
            trained, given = checkpoint.trained_size(camera), spaces[camera].shape[:2]
            if transformed_size(given, transforms) != transformed_size(trained, transforms):
                raise SettingError(f"{misfit}: it needs a {camera}_size of {trained}, not {given}.")

    def _match_ids(self, environment: EnvironmentBrief) -> list[str]:
        checkpoint, source = self._checkpoint, self.config.get("trained_on")
        trained_on = Path(str(source)).expanduser() if source else None
        if trained_on and not trained_on.is_file():
            raise DataNotFoundError(f"trained_on must be an episode file, and there is none at {trained_on}")
        self._words: WordIds | None = None
        self._categories: CategoryIds | None = None
        if "instruction" in checkpoint.network.readings:
            self._words = WordIds(checkpoint, environment, trained_on)
            return self._words.warnings
        if "objectgoal" not in checkpoint.network.readings:
            return []
        self._categories = categories = CategoryIds(checkpoint, environment.dataset, trained_on)
        if not categories.unknown:
            return []
        problem = self._unless_refused(f"these goals of {environment.dataset.name}: {', '.join(categories.unknown)}")
        return [f"{problem} It stops at once in their episodes, which count in the scores."]

    def _unless_refused(self, goals: str) -> str:
        """Return a sentence about `goals` that it does not know, if the user has allowed those."""
        problem = f"The checkpoint does not know {goals}."
        if self.config.get("unknown_categories") != "stop":
            raise SettingError(
                f"{problem} Choose its own episodes with --dataset, "
                "or pass --agent-arg unknown_categories=stop to have it stop at once in those that ask for one."
            )
        return problem
