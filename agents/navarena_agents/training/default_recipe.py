"""The recipe for an environment when the user names none."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from navarena_agents.policies.sb3.wrapping import WrapperChain
from navarena_agents.training.recipe import Recipe, load_recipe, shipped_recipes
from navarena_gym.core.errors import SettingError
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.envs.registration import TASK_IDS

_LONGEST_SIDE = 64  # Pixels.
_STEPS, _EVAL_EVERY = 1_000_000, 100_000
_PPO = {"learning_rate": 5e-4, "n_steps": 64, "batch_size": 256, "n_epochs": 2, "gamma": 0.99, "ent_coef": 0.01}
# For each size in a protocol, the observations whose pictures have it.
_PICTURES_OF_SIZE = {
    "rgb_size": {"rgb", "semantic", "panorama"},
    "depth_size": {"depth", "panorama_depth"},
    "goal_size": {"imagegoal"},
}


def default_recipe(env_id: str, env_args: Mapping[str, Any]) -> tuple[Recipe, str]:
    """Choose a recipe: one that is shipped for the same task if it fits, or else one derived from the observations.

    Args:
        env_id: Any registered id.
        env_args: The user's arguments for the environment, which take precedence over the recipe's.

    Returns:
        The recipe, with `env_id` and `env_args` in it, and a phrase that says where it came from.

    Raises:
        SettingError: The id is unknown, or the environment does not take these arguments.
    """
    if name := _shipped_for(env_id):
        shipped = load_recipe(name)
        recipe = dataclasses.replace(shipped, env=env_id, env_args={**shipped.env_args, **env_args})
        if not recipe.wrappers or _wrappers_fit(recipe.wrappers, _probe(recipe)):
            return recipe, f"the recipe {name}"
    plain = Recipe(env_id, _STEPS, dict(env_args), num_envs=16, ppo=dict(_PPO), eval_every=_EVAL_EVERY)
    return _derive(plain), "a recipe derived from the observations"


def _shipped_for(env_id: str) -> str | None:
    """Return the name of the shipped recipe that suits the id's task best, if there is any."""
    task = TASK_IDS.get(env_id, {}).get("task")
    recipes = {name: load_recipe(name) for name in shipped_recipes()}
    names = [name for name, recipe in recipes.items() if TASK_IDS[recipe.env]["task"] == task]
    return max(names, key=lambda name: _preference(recipes[name]), default=None)


def _preference(recipe: Recipe) -> tuple[bool, int]:
    """A policy of Stable-Baselines3 takes any action space, so it serves more users than a `network` does."""
    return not recipe.network, len(recipe.env_args.get("sensors", ()))


def _derive(recipe: Recipe) -> Recipe:
    """Shrink the pictures, and give the policy a memory: a map where there is odometry, and otherwise an LSTM."""
    env = _probe(recipe)
    observed, protocol = set(env.observation_space.spaces), env.protocol
    changes: dict[str, Any] = {
        name: _shrunk(getattr(protocol, name)) for name, keys in _PICTURES_OF_SIZE.items() if keys & observed
    }
    if "semantic" in observed:  # Its ids differ from scene to scene, so a policy cannot learn them.
        changes["sensors"] = [sensor for sensor in protocol.sensors if sensor != "semantic"]
    recipe = dataclasses.replace(recipe, env_args=changes | recipe.env_args)
    if _wrappers_fit(["surroundings"], _probe(recipe)):
        return dataclasses.replace(recipe, wrappers=["surroundings"])
    return dataclasses.replace(recipe, recurrent=True)


def _shrunk(size: tuple[int, int]) -> list[int]:
    scale = min(_LONGEST_SIDE / max(size), 1)
    return [max(round(side * scale), 1) for side in size]


def _probe(recipe: Recipe) -> NavEnv:
    """Return a closed environment, which is good only for its spaces and its protocol."""
    env = make_unwrapped(recipe.env, **recipe.env_args | {"split": recipe.training_split})
    env.close()
    return env


def _wrappers_fit(wrappers: list[str], env: NavEnv) -> bool:
    try:
        WrapperChain(wrappers, env.protocol, 1, dict(env.observation_space.spaces))
    except SettingError:
        return False
    return True
