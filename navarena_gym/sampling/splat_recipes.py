"""The built-in episodes of the `-Splat` ids: those that `navarena generate` makes, without their timing."""

import functools
from typing import Any

from navarena_gym.core.seeds import PortableRandom
from navarena_gym.datasets.parquet.episodes import episode_fields
from navarena_gym.sampling.generator.config import GeneratorConfig
from navarena_gym.sampling.generator.sim_env import NavMeshEnv
from navarena_gym.sampling.generator.tasks import BaseGenerator
from navarena_gym.sampling.site import Site
from navarena_gym.scenes.houses.categories import GOAL_CATEGORIES


def sample_splat_episode(task_type: str, site: Site, rng: PortableRandom) -> dict[str, Any]:
    generator, env = _generator(task_type, site)
    env.rng = rng
    record = generator.sample_episode(env)
    path = env.get_shortest_path(record["start_state"]["position"], record["goals"][0]["position"])
    return episode_fields(record, path if task_type == "vln" else None)


@functools.lru_cache(maxsize=128)
def _generator(task_type: str, site: Site) -> tuple[Any, NavMeshEnv]:
    anywhere = {"sampler": "random"}
    settings = {"start_constraints": anywhere, "goal_constraints": anywhere, "object_categories": GOAL_CATEGORIES}
    config = GeneratorConfig(
        site.navmesh.name,
        task_type,
        env_config={"robot_height": site.body.height, "robot_radius": site.body.radius},
        task_config=settings | {"trajectory_constraints": {"require_gt_path": False}},
    )
    env = NavMeshEnv(config)
    env.scene = site.scene
    return BaseGenerator.init(task_type, config), env
