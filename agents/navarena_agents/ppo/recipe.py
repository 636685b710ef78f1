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
_FOR_TASK = {"PointNav": "pointnav-depth", "ObjectNav": "objectnav-onboard"}
_PPO_SETTINGS = Keys(
    dict.fromkeys(("n_steps", "batch_size", "n_epochs"), Count)
    | dict.fromkeys(("learning_rate", "gamma", "gae_lambda", "clip_range"), NonNegative)
    | dict.fromkeys(("ent_coef", "vf_coef", "max_grad_norm", "target_kl"), NonNegative)
)


@dataclass(frozen=True)
class Recipe(Settings):
    env: str
    steps: Count  # In all, imitation included.
    env_args: dict[str, Any] = field(default_factory=dict)
    wrappers: list[str] = field(default_factory=list)
    num_envs: Count = 64
    imitation_steps: Annotated[int, Range(ge=0)] = 0
    recurrent: bool = False
    width: Count = 256
    success_bonus: NonNegative = 0.0  # On top of the environment's own.
    training_max_steps: Count | None = None  # A shorter budget, so that a lost agent wastes less.
    ppo: Annotated[dict[str, float], _PPO_SETTINGS] = field(default_factory=dict)
    eval_split: Text | None = None
    eval_every: Count = 250_000
    eval_episodes: Count = 100
    seed: Annotated[int, Range(ge=0, le=2**31)] = 0

    def __post_init__(self) -> None:
        validate_fields(self)
        if self.recurrent and self.imitation_steps:
            raise SettingError("A recurrent policy cannot start from imitation: pass --imitation-steps 0")


def recipe_name_for(env_id: str) -> str:
    task = env_id.removeprefix("NavArena/").rpartition("-v")[0].removesuffix("-Habitat")
    return _FOR_TASK.get(task, task.lower())


def load_recipe(name: str) -> Recipe:
    """`name` is a shipped recipe or a file."""
    shipped = {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
    path = shipped.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise SettingError(f"The recipe {name!r} is no file and no shipped recipe. {describe_choices(name, shipped)}")
    return read_settings(path, Recipe)
