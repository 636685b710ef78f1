"""Training recipes: YAML files whose keys are the fields below."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.settings import check_choice, check_count, check_number, describe_choices
from navarena_gym.storage.yaml_files import read_yaml

FOLDER = Path(__file__).parents[1] / "recipes"
_FOR_TASK = {"PointNav": "pointnav-depth", "ObjectNav": "objectnav-onboard"}
_PPO_SETTINGS = (
    *("learning_rate", "n_steps", "batch_size", "n_epochs", "gamma", "gae_lambda"),
    *("clip_range", "ent_coef", "vf_coef", "max_grad_norm", "target_kl"),
)


@dataclass(frozen=True)
class Recipe:
    env: str
    steps: int  # In all, imitation included.
    env_args: dict[str, Any] = field(default_factory=dict)
    wrappers: list[str] = field(default_factory=list)
    num_envs: int = 64
    imitation_steps: int = 0
    recurrent: bool = False
    width: int = 256
    success_bonus: float = 0.0  # On top of the environment's own.
    training_max_steps: int | None = None  # A shorter budget, so that a lost agent wastes less.
    ppo: dict[str, float] = field(default_factory=dict)
    eval_split: str | None = None
    eval_every: int = 250_000
    eval_episodes: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        for name, kind in (("env", str), ("env_args", dict), ("wrappers", list), ("recurrent", bool), ("ppo", dict)):
            if not isinstance(getattr(self, name), kind):
                raise SettingError(f"{name} must be a {kind.__name__}, not {getattr(self, name)!r}")
        for name in ("steps", "num_envs", "width", "eval_every", "eval_episodes"):
            check_count(name, getattr(self, name))
        check_count("imitation_steps", self.imitation_steps, least=0)
        check_count("seed", self.seed, least=0, most=2**31)
        check_number("success_bonus", self.success_bonus, above=-1e-9)
        for name, value in self.ppo.items():
            check_choice("PPO setting", name, _PPO_SETTINGS)
            check_number(name, value, above=-1e-9)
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
    content = read_yaml(path)
    try:
        if not {"env", "steps"} <= content.keys():
            raise SettingError("a recipe is a mapping with at least env and steps")
        for key in content:
            check_choice("key", key, (known.name for known in dataclasses.fields(Recipe)))
        return Recipe(**{key: _whole(value) for key, value in content.items() if value is not None})
    except (SettingError, TypeError) as error:
        raise FileFormatError(path, str(error)) from error


def _whole(value: Any) -> Any:
    """5e6 is a whole number of steps."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
