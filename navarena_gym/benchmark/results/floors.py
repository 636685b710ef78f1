"""The walkable floor of a scene, as `floors.jsonl` keeps it for the maps of a report."""

import contextlib

import numpy as np

from navarena_gym.benchmark.results.records import Record
from navarena_gym.core.errors import NavArenaError
from navarena_gym.envs.env import NavEnv
from navarena_gym.scenes.cache import navmesh_of

MAP_UNIT = 0.05  # Metres. Maps are stored in whole multiples of it.


def floor_triangles(env: NavEnv, record: Record) -> list[int]:
    """Return the floor that the episode of `record` ran on, or nothing if `env` cannot load that very navmesh.

    Each triangle is seven numbers: the x and z of three corners and then its height, in units of `MAP_UNIT`.
    """
    with contextlib.suppress(NavArenaError):  # Only a worker on another machine may have the scene.
        navmesh = navmesh_of(env.episodes.scene(record["scene_id"]), env.protocol.navmesh_body)
        if navmesh.digest == record["navmesh"]["sha256"]:
            corners = navmesh.triangles
            triangles = np.column_stack([corners[..., ::2].reshape(-1, 6), corners[..., 1].mean(axis=1)])
            return np.rint(triangles / MAP_UNIT).astype(int).ravel().tolist()
    return []
