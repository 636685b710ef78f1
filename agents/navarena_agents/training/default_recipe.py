"""The recipe for an environment when the user names none."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from navarena_agents.policies.sb3.inputs import WrapperChain
from navarena_agents.training.recipe import Recipe, load_recipe
from navarena_gym.core.errors import SettingError
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.making import make_unwrapped
from navarena_gym.envs.registration import TASK_IDS
from navarena_gym.envs.setup import shrunk_size
from navarena_gym.sampling.sampled import DATASET_NAME

# For each task, the best shipped recipe whose policy learns from that task's own sensors and actions.
_BEST = {
    "PointNav": "pointnav-gru",
    "ObjectNav": "objectnav-rgbd",
    "VLN": "vln-rgbd",
    "VLN-v1": "vln-rgbd",
    "R2R-CE": "r2r-ce-rgbd",
    "RxR-CE": "rxr-ce",
    "ImageNav": "imagenav",
    "InstanceImageNav": "instanceimagenav",
    **{f"{task}-Splat": f"{task.lower()}-splat" for task in ("PointNav", "ObjectNav", "ImageNav", "VLN")},
}
_LONGEST_SIDE = 64  # Pixels.
_STEPS, _EVAL_EVERY = 1_000_000, 100_000
_PPO = {"learning_rate": 5e-4, "n_steps": 64, "batch_size": 256, "n_epochs": 2, "gamma": 0.99, "ent_coef": 0.01}
# For each size in a protocol, the observations whose pictures have it.
_PICTURES_OF_SIZE = {
    "rgb_size": {"rgb", "semantic", "panorama"},
    "depth_size": {"depth", "panorama_depth"},
    "goal_size": {"imagegoal"},
}


def default_recipe(env_id: str, env_args: Mapping[str, Any], recurrent: bool = True) -> tuple[Recipe, str]:
    """Return the best shipped recipe for an id if it fits, or else a derived one, and a phrase that says which.

    `env_args` come before the recipe's own. If the policy may not be `recurrent`, no `network` fits.
    """
    if name := _BEST.get(TASK_IDS.get(env_id, {}).get("task", "")):
        shipped = load_recipe(name)
        recipe = dataclasses.replace(shipped, env=env_id, env_args={**shipped.env_args, **env_args})
        if not recipe.network:
            return recipe, f"the recipe {name}"
        env = _probe(recipe)
        observed = env.observation_space.spaces
        if recurrent and env.protocol.actions != "pose" and "semantic" not in observed:
            # Only generated houses are sure to name their objects, and in as many categories as the network has.
            if recipe.side_losses.categories and not (env.episodes.info.name == DATASET_NAME and "rgb" in observed):
                return _without_categories(recipe), f"the recipe {name}, without its side loss on categories"
            return recipe, f"the recipe {name}"
    plain = Recipe(env_id, _STEPS, dict(env_args), num_envs=16, ppo=dict(_PPO), eval_every=_EVAL_EVERY)
    return _derive(plain), "a recipe derived from the observations"


def _without_categories(recipe: Recipe) -> Recipe:
    side_losses = dataclasses.replace(recipe.side_losses, categories=0.0)
    return dataclasses.replace(recipe, network_args=recipe.network_args | {"categories": 0}, side_losses=side_losses)


def _derive(recipe: Recipe) -> Recipe:
    """Shrink the pictures, and give the policy a memory: a map where there is odometry, and otherwise an LSTM."""
    env = _probe(recipe)
    observed, protocol = set(env.observation_space.spaces), env.protocol
    changes: dict[str, Any] = {
        name: list(shrunk_size(getattr(protocol, name) or protocol.rgb_size, _LONGEST_SIDE))
        for name, keys in _PICTURES_OF_SIZE.items()
        if keys & observed
    }
    if "semantic" in observed:  # Its ids differ from scene to scene, so a policy cannot learn them.
        changes["sensors"] = [sensor for sensor in protocol.sensors if sensor != "semantic"]
    recipe = dataclasses.replace(recipe, env_args=changes | recipe.env_args)
    env = _probe(recipe)
    try:
        WrapperChain(["surroundings"], env.protocol, 1, dict(env.observation_space.spaces))
    except SettingError:
        return dataclasses.replace(recipe, recurrent=True)
    return dataclasses.replace(recipe, wrappers=["surroundings"])


def _probe(recipe: Recipe) -> NavEnv:
    """Return a closed environment, which is good only for its spaces, its protocol and what its episodes are."""
    env = make_unwrapped(recipe.env, **recipe.env_args | {"split": recipe.training_split})
    env.close()
    return env
