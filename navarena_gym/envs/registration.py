"""The ids. Entry points are strings, so that importing the package loads no simulator."""

import gymnasium

TASK_NAMES = ("R2R-CE", "RxR-CE", "PointNav", "ObjectNav", "ImageNav", "InstanceImageNav", "VLN")


def register_environments() -> None:
    for task in TASK_NAMES:
        # No max_episode_steps: Gymnasium's TimeLimit would end an episode without its metrics.
        gymnasium.register(
            f"NavArena/{task}-v0",
            entry_point="navarena_gym.envs.env:NavEnv",
            vector_entry_point="navarena_gym.envs.vector:NavVectorEnv",
            kwargs={"task": task},
        )
