"""What a dataset remembers of how it was made, so that a later run adds only episodes that belong with it."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.core.protocols import Body
from navarena_gym.scenes.maps.asset_scene import AssetScene
from navarena_gym.scenes.maps.ros_map import read_ros_map
from navarena_gym.scenes.scene import Scene
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import file_digest
from navarena_gym.storage.json_files import read_json, write_json

CHECKPOINT_VERSION = 1


class Checkpoint(NamedTuple):
    """The mark of an unfinished run. How far it got is read from the episodes themselves.

    Args:
        first_index: The number of the run's first episode in its split.
        settings: Its `GeneratorConfig`, as JSON has it.
    """

    first_index: int
    settings: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        """Read the checkpoint at `path`, or raise `FileFormatError` if it is damaged or of another version."""
        content = read_json(path)
        with while_reading(path, "the checkpoint"):
            if (version := content["format_version"]) == CHECKPOINT_VERSION:
                return cls(int(content["first_index"]), dict(content["settings"]))
        raise FileFormatError(
            path,
            f"its format_version is {version!r}, and this release reads only {CHECKPOINT_VERSION}. "
            "Resume the run with the release that began it",
        )

    def write(self, path: Path) -> None:
        """Write the checkpoint to `path`."""
        write_json(path, {"format_version": CHECKPOINT_VERSION, **self._asdict()})


def scene_digests(scene: Scene | None) -> dict[str, str | None]:
    """Hash what a scene looks like, and what is walked on in it.

    Args:
        scene: The scene, or None for a registered environment that has none of ours.

    Returns:
        The entries `scene_digest` and `floor_digest` of `scene_meta.json`. One is None if there is no file to hash.
    """
    floor = None
    if isinstance(scene, AssetScene):
        grid = read_ros_map(scene.map_file, scene.mask_file)
        floor = hashlib.sha256(
            f"{grid.free.shape} {grid.resolution} {grid.origin}".encode() + grid.free.tobytes()
        ).hexdigest()
    elif scene and (navmesh_file := scene.navmesh_file(Body())):
        floor = file_digest(navmesh_file)
    return {"scene_digest": scene.content_digest() if scene else None, "floor_digest": floor}


def require_same_settings(subject: str, earlier: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Raise `SettingError` if a setting has changed.

    Args:
        subject: What had the earlier settings, to begin the message with.
        earlier: The stored settings.
        now: The settings to compare with them. Only these keys are looked at.
    """
    if differing := [f"{name} was {earlier.get(name)!r}" for name in now if earlier.get(name) != now[name]]:
        raise SettingError(f"{subject} has other settings: {', '.join(differing)}")
