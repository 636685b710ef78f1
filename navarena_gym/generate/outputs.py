"""What is written beside a task's tables: goal pictures, and Habitat's episode files."""

import dataclasses
from pathlib import Path

import numpy as np
from PIL import Image

from navarena_gym.core.poses import from_z_up, yaw_of_z_up
from navarena_gym.core.protocols import Body
from navarena_gym.datasets.episode import NO_POINTS
from navarena_gym.datasets.habitat.writer import start_distance, write_episode_file
from navarena_gym.datasets.parquet.reader import ParquetDataset
from navarena_gym.generate.generators import BaseGenerator
from navarena_gym.generate.sim_env import BaseSimEnv, NavMeshEnv
from navarena_gym.rendering.camera import Camera
from navarena_gym.sampling.navarena_episodes import Record
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.scenes.houses.house_scene import HouseScene
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.scenes.scene import Scene
from navarena_gym.simulators.native import NativeSimulator
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import atomic_write
from navarena_gym.tasks.splat_tasks import OFFICIAL

_JPEG_QUALITY = 95


class GoalPhotographer:
    """Takes the pictures of image goals, with the camera of the `-Splat` ids."""

    def __init__(self, env: BaseSimEnv, folder: Path) -> None:
        self._env, self._folder = env, folder

    def with_picture(self, record: Record) -> Record:
        """Return the episode `record`, with its goal's picture written and named in it if it needs one."""
        goal, *others = record["goals"] or [{}]
        if goal.get("goal_type") != "image" or "image_goal" in goal or not isinstance(self._env, NavMeshEnv):
            return record
        (x, y, z), yaw = from_z_up(goal["position"]), yaw_of_z_up(goal["rotation"])
        height, radius = self._env.body.height, self._env.body.radius
        simulator = NativeSimulator(1, OFFICIAL.override({"body_height": height, "body_radius": radius}))
        simulator.place(0, self._env.scene, (x, y, z), yaw, NO_POINTS)
        eye, camera = [x, y + OFFICIAL.camera_height, z, yaw, 0], Camera(*OFFICIAL.rgb_size, OFFICIAL.hfov, rgb=True)
        pictures = simulator.draw(np.zeros(1, int), np.array([eye]), [camera])[0].rgb
        name = f"goal_images/{record['episode_id']}_goal.jpg"
        with atomic_write(self._folder / name) as file:
            Image.fromarray(np.asarray(pictures)[0]).save(file, "JPEG", quality=_JPEG_QUALITY)
        return record | {"goals": [goal | {"image_goal": {"image_path": name}}, *others]}


def seeks_objects(generator: BaseGenerator) -> bool:
    """Return whether the episodes of `generator` are for a task whose goal is a category of objects."""
    return bool(generator.task and generator.task.family.required_field == "object_category")


def write_habitat_split(generator: BaseGenerator, folder: Path, scene: Scene, scene_id: str, root: Path) -> Path:
    """Write the split that `generator` has made in `folder` as one of Habitat's episode files, and return that.

    The file calls `scene` by `scene_id`, unless it is a generated house, which is written into the data folder `root`.
    """
    split = generator.config.split
    if isinstance(scene, HouseScene) and not scene.has_splats:
        scene_id = scene.scene_id
        write_glb(scene.load_mesh(colored=True), root / "scene_datasets" / scene_id)
        navmesh_of(scene, Body()).save((root / "scene_datasets" / scene_id).with_suffix(".navmesh"))
    dataset = ParquetDataset(folder, [folder.name], split, lambda _: scene, None)
    info, episodes = dataset.info, [dataclasses.replace(episode, scene_id=scene_id) for episode in dataset]
    if not seeks_objects(generator):  # An instruction that names an object still ends at points.
        info = dataclasses.replace(info, categories=None)
        episodes = [dataclasses.replace(episode, object_category=None) for episode in episodes]
    navmesh, path = navmesh_of(scene, Body()), folder / "habitat" / split / f"{split}.json.gz"
    distances = [start_distance(episode, navmesh) for episode in episodes]
    with while_reading(path):  # A task's own details may be no JSON.
        write_episode_file(path, episodes, info, generator.task.protocols[0] if generator.task else OFFICIAL, distances)
    return path
