"""The kinds of scene. A new one is a file with its `Scene` and a function that opens it, and a line in `KINDS`."""

from collections.abc import Callable

from navarena_gym.scenes.habitat.composed_scene import open_configured
from navarena_gym.scenes.houses.house_scene import open_house
from navarena_gym.scenes.maps.asset_scene import open_asset
from navarena_gym.scenes.meshes.file_scene import open_mesh
from navarena_gym.scenes.scene import Scene, SceneRequest

# Each is asked in turn, and returns None for a scene that is not of its kind.
KINDS: list[Callable[[SceneRequest], Scene | None]] = [
    open_asset,
    open_house,
    open_configured,
    open_mesh,  # It takes whatever is left, and says what is wrong with that when it is used.
]


def open_scene(request: SceneRequest) -> Scene:
    """Return the scene that is asked for. None of its triangles is loaded yet."""
    return next(scene for kind in KINDS if (scene := kind(request)))
