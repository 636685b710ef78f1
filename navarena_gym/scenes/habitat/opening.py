"""Turns what an episode or a user calls a scene into one of a dataset config."""

from dataclasses import replace
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.scenes.habitat.composed_scene import ComposedScene
from navarena_gym.scenes.habitat.composition import stage_frame, stage_semantics
from navarena_gym.scenes.habitat.dataset_config import ENDINGS, SCENES, STAGES, DatasetConfig, config_above
from navarena_gym.scenes.habitat.frames import SCAN_FRONT, SCAN_UP
from navarena_gym.scenes.meshes.file_scene import FileScene
from navarena_gym.scenes.meshes.stored_scene import StoredScene
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.file_versions import version_of


def composed_scene(path: Path, config: DatasetConfig | None) -> ComposedScene:
    """Return the scene or stage whose config is `path` or, if there is no such file, that has its name.

    Without a `config`, the dataset's is found in a folder above `path`.
    """
    if path.is_file():
        section = STAGES if path.name.endswith(ENDINGS[STAGES]) else SCENES
        return ComposedScene.at(config or config_above(path, required=section == SCENES), section, str(path))
    config = config or config_above(path)
    for first in range(len(path.parts)):  # Its first folders may be those of its author's machine.
        if found := config.scene_named(Path(*path.parts[first:]).as_posix()):
            return ComposedScene.at(config, *found)
    raise DataNotFoundError(
        f"There is no {path.name.partition('.')[0]}{ENDINGS[SCENES]} in the folders that {config.path} lists"
    )


def as_configured(scene: FileScene, config: DatasetConfig) -> StoredScene:
    """Return `scene`, a mesh that is taken for a Z-up scan, with the frame and annotations that `config` gives it."""
    path, scale = scene.mesh_file.path, scene.mesh_file.scale
    handle = config.handle_of(STAGES, str(path)) or config.handle_of(STAGES, str(path.with_suffix(ENDINGS[STAGES])))
    if not (handle and path.is_file()):
        return scene
    stage = config.template(STAGES, handle, config.path)
    with while_reading(stage.source):
        is_scan = stage_frame(stage) == (SCAN_UP, SCAN_FRONT) and stage.attributes.get("render_asset") == path
    if not is_scan:
        return replace(ComposedScene.at(config, STAGES, handle, scene.chosen_navmesh), scale=scale)
    semantics = stage_semantics(stage)
    if not semantics.files:
        return scene
    stamps = *scene.stamps, version_of(*semantics.files)
    return replace(scene, named_semantics=replace(semantics, scale=scale), stamps=stamps)
