"""Training recipes: YAML files whose keys are the fields below."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import describe_choices
from navarena_gym.storage.settings_files import (
    Count,
    Keys,
    NonNegative,
    Range,
    Settings,
    Text,
    read_settings,
    validate_fields,
)

FOLDER = Path(__file__).parents[1] / "recipes"
_PPO_SETTINGS = Keys(
    dict.fromkeys(("n_steps", "batch_size", "n_epochs"), Count)
    | dict.fromkeys(("learning_rate", "gamma", "gae_lambda", "clip_range"), NonNegative)
    | dict.fromkeys(("ent_coef", "vf_coef", "max_grad_norm", "target_kl"), NonNegative)
)


@dataclass(frozen=True)
class Recipe(Settings):
    """Everything that decides a training run.

    Args:
        env: The environment's id.
        steps: How many steps to train for, imitation included.
        env_args: The environment's arguments.
        wrappers: The names of the wrappers that compute further inputs for the policy.
        num_envs: How many environments run side by side.
        imitation_steps: How many of the first steps imitate the oracle.
        recurrent: Whether the policy has an LSTM.
        width: The number of units in the first hidden layer.
        success_bonus: A reward for success on top of the environment's own, in training only.
        training_max_steps: A shorter budget for training, so that a lost agent wastes less.
        ppo: Arguments of Stable-Baselines3's `PPO`.
        eval_split: The split on which checkpoints are compared.
        eval_every: The number of steps between evaluations and checkpoints.
        eval_episodes: How many episodes an evaluation runs.
        seed: Seeds the policy and the order of episodes.
        best_by: The metric that chooses the best checkpoint, with a minus sign before it if lower is better. By default
            it is success plus SPL, or the reward for a task that has no `success`.

    Raises:
        SettingError: A value is of the wrong type or out of range.
    """

    env: str
    steps: Count
    env_args: dict[str, Any] = field(default_factory=dict)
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

    def __post_init__(self) -> None:
        validate_fields(self, Recipe)
        if self.recurrent and self.imitation_steps:
            raise SettingError("A recurrent policy cannot start from imitation: pass --imitation-steps 0")

    @property
    def training_split(self) -> str | None:
        """The split to train on, or None for all the episodes of a `dataset_path`."""
        return self.env_args.get("split", None if "dataset_path" in self.env_args else "train")


def shipped_recipes() -> dict[str, Path]:
    """Return the file of each recipe that comes with the package, by name."""
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def load_recipe(name: str) -> Recipe:
    """Read a recipe.

    Args:
        name: The name of a shipped recipe, or the path of a YAML file.

    Raises:
        SettingError: There is no such recipe.
        FileFormatError: The file is not a valid recipe.
    """
    shipped = shipped_recipes()
    path = shipped.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise SettingError(f"The recipe {name!r} is no file and no shipped recipe. {describe_choices(name, shipped)}")
    return read_settings(path, Recipe)
