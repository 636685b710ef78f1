"""Training recipes: YAML files whose keys are the fields below. docs/recipes.md describes each."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from navarena_agents.policies.checkpoint import Checkpoint
from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import describe_choices
from navarena_gym.envs.arguments import EnvOptions
from navarena_gym.storage.settings_files import (
    Arguments,
    Count,
    EnvKeywords,
    Keys,
    NonNegative,
    Positive,
    Range,
    Settings,
    Text,
    parse_settings,
    read_settings,
    validate_fields,
)

FOLDER = Path(__file__).parents[1] / "recipes"
ONLY_FOR_TRAINING = ("num_houses", "scenes", "episodes_per_visit")  # Of `env_args`.
NEVER_IN_CHECKPOINTS = ("distance_range", "randomize")  # Not even where it is evaluated on what it was trained on.
_PPO_SETTINGS = Keys(
    dict.fromkeys(("n_steps", "batch_size", "n_epochs"), Count)
    | dict.fromkeys(("learning_rate", "gamma", "gae_lambda", "clip_range"), NonNegative)
    | dict.fromkeys(("ent_coef", "vf_coef", "max_grad_norm", "target_kl"), NonNegative)
)


@dataclass(frozen=True)
class PpoSettings:
    """A recipe's `ppo`, with Stable-Baselines3's names, and its defaults but for the length of a rollout."""

    learning_rate: float = 3e-4
    n_steps: int = 32
    batch_size: int = 1024
    n_epochs: int = 2
    gamma: float = 0.99
    gae_lambda: float = 0.95
    clip_range: float = 0.2
    ent_coef: float = 0.0
    vf_coef: float = 0.5
    max_grad_norm: float = 0.5
    target_kl: float | None = None


@dataclass(frozen=True)
class DaggerSettings(Settings):
    """How a `network` imitates the oracle. It learns once from each fresh rollout."""

    learning_rate: NonNegative = 1e-3
    n_steps: Count = 16
    batch_size: Count = 512
    teacher_forcing_steps: Annotated[int, Range(ge=0)] = 0
    final_oracle_share: Annotated[float, Range(ge=0, le=1)] = 0.3
    inflection_weight: Positive = 1.0
    level_share: Annotated[float, Range(ge=0, le=0.99)] = 0.0
    whole_episodes: bool = False
    label_temperature: Positive = 0.12
    policy_temperature: Positive = 1.0
    random_share: Annotated[float, Range(ge=0, le=1)] = 0.0

    def oracle_share(self, steps: int, last_step: int) -> float:
        """Return the chance that the oracle acts after `steps`, in an imitation that ends at `last_step`."""
        done = max(steps - self.teacher_forcing_steps, 0) / max(last_step - self.teacher_forcing_steps, 1)
        return 1 - (1 - self.final_oracle_share) * min(2 * done, 1)


@dataclass(frozen=True)
class SideLosses(Settings):
    """The weights of what a `network` learns to predict besides its actions. Their labels are never its inputs."""

    categories: NonNegative = 0.0
    distance: NonNegative = 0.0
    progress: NonNegative = 0.0
    colors: NonNegative = 0.0
    rooms: NonNegative = 0.0
    goal: NonNegative = 0.0
    balance: Annotated[float, Range(ge=0, le=1)] = 0.0


@dataclass(frozen=True)
class Curriculum(Settings):
    """Moves the `distance_range` of a recipe's `env_args` at an even pace, to a final one after `steps`."""

    final_distance_range: list[NonNegative]
    steps: Count


@dataclass(frozen=True)
class SegmenterSettings(Settings):
    """How `network: segmenter` learns. One of the recipe's `steps` is one crop of a picture."""

    learning_rate: NonNegative = 6e-3
    batch_size: Count = 32
    crops_per_view: Count = 12
    views_per_scene: Count = 48
    categories: Count = 64


@dataclass(frozen=True)
class Recipe(Settings):
    """Everything that decides a training run. With no `network`, Stable-Baselines3 makes and trains the policy."""

    env: str
    steps: Count
    env_args: EnvKeywords = field(default_factory=dict)
    wrappers: list[str] = field(default_factory=list)
    num_envs: Count = 64
    imitation_steps: Annotated[int, Range(ge=0)] = 0
    recurrent: bool = False
    width: Count = 256
    success_bonus: NonNegative = 0.0
    training_max_steps: Count | None = None
    ppo: Annotated[dict[str, float], _PPO_SETTINGS] = field(default_factory=dict)
    eval_split: Text | None = None
    eval_every: Count = 250_000
    eval_episodes: Count = 100
    seed: Annotated[int, Range(ge=0, le=2**31)] = 0
    best_by: Text | None = None
    failure_penalty: NonNegative = 0.0
    network: Text | None = None
    network_args: Arguments = field(default_factory=dict)
    dagger: DaggerSettings = field(default_factory=DaggerSettings)
    side_losses: SideLosses = field(default_factory=SideLosses)
    segmenter: SegmenterSettings = field(default_factory=SegmenterSettings)
    optimizer: Literal["adam", "muon"] = "adam"
    bfloat16: bool = False
    training_max_actions: Count | None = None
    curriculum: Curriculum | None = None
    init_from: Text | None = None

    def __post_init__(self) -> None:
        validate_fields(self, Recipe)
        if self.curriculum:
            if not self.env_args.get("distance_range") or self.network == "segmenter":
                raise SettingError("A curriculum needs a policy to train, and a distance_range in env_args to start at")
            ends: Any
            for ends in (self.env_args["distance_range"], self.curriculum.final_distance_range):
                EnvOptions(distance_range=ends)
        if self.network:
            if self.wrappers:
                raise SettingError("wrappers are for Stable-Baselines3's policies. A `network` has its own memory")
        elif self.recurrent and self.imitation_steps:
            raise SettingError("An LSTM cannot start from imitation: pass --imitation-steps 0, or use `network: gru`")
        elif unused := [name for name, blank in _without_network().items() if getattr(self, name) != blank]:
            raise SettingError(f"{', '.join(unused)} would go unused without a `network`")

    def without_network(self) -> "Recipe":
        """Return a recipe for the same environment that Stable-Baselines3 trains by PPO alone, with an LSTM."""
        return dataclasses.replace(self, network=None, recurrent=True, imitation_steps=0, **_without_network())

    def distance_range_at(self, steps: int) -> tuple[float, float]:
        """Return the range that the `curriculum` has reached after `steps`."""
        assert self.curriculum
        ends = zip(self.env_args["distance_range"], self.curriculum.final_distance_range)
        share = min(steps / self.curriculum.steps, 1)
        shortest, longest = (first if first == last else first + share * (last - first) for first, last in ends)
        return shortest, longest

    @property
    def training_split(self) -> str | None:
        """The split to train on, or None for all the episodes of a `dataset_path`."""
        return self.env_args.get("split", None if "dataset_path" in self.env_args else "train")


def _without_network() -> dict[str, Any]:
    """The defaults of the keys that only a `network` uses."""
    blanks = {"network_args": {}, "dagger": DaggerSettings(), "side_losses": SideLosses()}
    return blanks | {"optimizer": "adam", "bfloat16": False, "training_max_actions": None}


def recipe_of(checkpoint: Checkpoint) -> Recipe:
    """Return the recipe of `checkpoint`. A key that was added after it was written takes its default."""
    return parse_settings(Recipe, checkpoint.description.get("recipe", {}))


def shipped_recipes() -> dict[str, Path]:
    """Return the file of each recipe that comes with the package, by name."""
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def load_recipe(name: str) -> Recipe:
    """Read the shipped recipe or the YAML file called `name`."""
    shipped = shipped_recipes()
    path = shipped.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise SettingError(f"The recipe {name!r} is no file and no shipped recipe. {describe_choices(name, shipped)}")
    return read_settings(path, Recipe)
