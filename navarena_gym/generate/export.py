"""Writes a built-in split as a data folder."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.datasets.dataset import Dataset
from navarena_gym.datasets.episode import Episode
from navarena_gym.datasets.habitat.writer import start_distance, write_episode_file, write_file_per_scene
from navarena_gym.datasets.locating import role_endings
from navarena_gym.datasets.tokens import WordTokenizer, padded
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.scenes.meshes.atlas import with_colors_in_textures
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.tasks.task import Task


def export_split(
    task: type[Task], dataset: Dataset, root: Path, on_scene: Callable[[], None], atlas: bool = False
) -> dict[str, str]:
    """Returns the arguments that run the copy. Several splits and tasks can share one folder."""
    if dataset.endless:
        raise SettingError(f"Split {dataset.info.split!r} has no end: pass --num-houses")
    protocol, split, release = task.protocols[0], dataset.info.split, f"generated/{task.name}"
    arguments = {"data_root": str(root), "dataset": release, "split": split}
    # Habitat expects the default body's navmesh beside a mesh. Any other body's gets a folder of its own.
    scene_folder = root / "scene_datasets"
    navmesh_folders = {Body(): scene_folder / "generated"}
    if protocol.navmesh_body != Body():
        body = protocol.navmesh_body
        settings = "x".join(f"{value:g}" for value in (protocol.body if body.has_default_bake else body))
        navmesh_folders[body] = scene_folder / "generated" / f"navmeshes-{settings}"
        arguments["navmesh_path"] = str(navmesh_folders[protocol.navmesh_body])

    episodes: list[Episode] = []
    distances: list[float] = []
    for index, scene_id in enumerate(dataset.scene_ids):
        scene = dataset.scene(scene_id)
        mesh = scene.load_mesh(colored=True)
        write_glb(with_colors_in_textures(mesh) if atlas else mesh, scene_folder / scene_id)
        for body, folder in navmesh_folders.items():
            navmesh_of(scene, body).save(folder / f"{Path(scene_id).stem}.navmesh")
        episodes.extend(dataset.episodes_in(index))
        navmesh = navmesh_of(scene, protocol.navmesh_body)
        distances += [start_distance(episode, navmesh) for episode in episodes[len(distances) :]]
        on_scene()

    if dataset.info.vocabulary:
        words, length = WordTokenizer(dataset.info.vocabulary), protocol.instruction_length
        for index, episode in enumerate(episodes):
            tokens = padded(words(episode.instruction or ""), length)
            episodes[index] = dataclasses.replace(episode, instruction_tokens=tokens)
    file_name = f"{split}{role_endings(None)[0] if task.family.multilingual else ''}.json.gz"
    write = write_file_per_scene if episodes[0].subgoals else write_episode_file  # GOAT-Bench reads no other layout.
    write(root / "datasets" / release / split / file_name, episodes, dataset.info, protocol, distances)
    return arguments
