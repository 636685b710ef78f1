"""Settles a run's recipe, and trains it from Python."""

import contextlib
import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from navarena_agents.training.default_recipe import default_recipe
from navarena_agents.training.fine_tuning import fine_tuning_recipe
from navarena_agents.training.processes import Processes
from navarena_agents.training.progress import Callback
from navarena_agents.training.recipe import Recipe, load_recipe
from navarena_agents.training.run import Training, resumed_recipe
from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice
from navarena_gym.datasets.locating import PathArgument, user_path
from navarena_gym.storage.locks import lock_output


def train(
    output_dir: PathArgument,
    recipe: PathArgument | None = None,
    env: str | None = None,
    env_args: Mapping[str, Any] | None = None,
    *,
    callback: Callback | None = None,
    device: str = "auto",
    resume: bool = False,
    **changes: Any,
) -> list[dict[str, Any]]:
    """Train a policy, as `navarena train` does.

    Args:
        output_dir: The folder for the checkpoints, the curve and TensorBoard's files.
        recipe: A shipped recipe's name or a YAML file. With None, `init_from` or `env` decides it.
        env: An environment's id, in place of the recipe's.
        env_args: Arguments of the environment, over the recipe's.
        callback: Gets a dictionary of `steps` and of all that TensorBoard gets, after each update and each evaluation.
        device: Where the network runs.
        resume: Whether to go on from the folder's `latest.zip`.
        **changes: Keys of the recipe, such as `steps`, `seed` and `init_from`.

    Returns:
        The evaluations, as `training.json` lists them.

    Raises:
        NavArenaError: A setting or the data is at fault, the folder holds another run, or the training diverges.
    """
    for name in changes:
        check_choice("key of a recipe", name, [field.name for field in dataclasses.fields(Recipe)])
    if not (callback is None or callable(callback)):
        raise SettingError(f"callback must be a function of one dictionary, not {callback!r:.80}")
    if isinstance(changes.get("init_from"), os.PathLike):
        changes["init_from"] = os.fspath(changes["init_from"])
    folder, processes = user_path(output_dir), Processes()
    with lock_output(folder) if processes.is_first else contextlib.nullcontext():
        stored = folder if resume and processes.count == 1 else None
        chosen, _ = choose_recipe(env, dict(env_args or {}), os.fspath(recipe) if recipe else None, stored, changes)
        training = Training(chosen, folder, resume, device, processes)
        training.run(lambda steps: None, lambda evaluation: None, callback)
    return training.history


def choose_recipe(
    env: str | None, env_args: dict[str, Any], name: str | None, resumed: Path | None, changes: dict[str, Any]
) -> tuple[Recipe, str]:
    """Return the recipe that the user's flags come to, and a phrase that says where it is from."""
    # The default recipe may have changed since the run began.
    if resumed and not name and (earlier := resumed_recipe(resumed)):
        base, origin = earlier, "the recipe that it began with"
    elif name:
        base, origin = load_recipe(name), f"the recipe {name}"
    elif start := changes.get("init_from"):
        base, origin = fine_tuning_recipe(start, env_args, changes.get("steps")), "the recipe that made it"
    elif env:
        base, origin = default_recipe(env, env_args, changes.get("recurrent", True))
    else:
        raise SettingError("Pass --env, --recipe or --init-from.")
    settings = base.env_args | env_args
    if base.network and (changes.get("recurrent") is False or settings.get("actions") == "pose"):
        base, origin = base.without_network(), f"{origin} on Stable-Baselines3, since its network does not fit"
    if changes.get("imitation_steps") and not name:  # An LSTM that the user did not ask for must not stand in the way.
        changes = {"recurrent": False, **changes}
    return dataclasses.replace(base, env=env or base.env, env_args=settings, **changes), origin
