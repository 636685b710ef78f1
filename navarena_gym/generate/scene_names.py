"""What `--scene` can name, and the `scene_path` under which its episodes are stored."""

from dataclasses import dataclass
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.datasets.locating import ASSETS, user_path
from navarena_gym.datasets.parquet.episodes import scene_path_of
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.scenes.houses.house_scene import house_named
from navarena_gym.scenes.maps.asset_scene import MANIFEST, read_manifest


@dataclass(frozen=True)
class NamedScene:
    """A scene that `--scene` has named.

    Args:
        scene_path: The name under which its episodes are stored.
        find: Returns the scene for that name.
        outside: Where it is, if that is not in the data folder. An evaluation must then be told.
    """

    scene_path: str
    find: SceneFiles
    outside: Path | None = None


def name_scene(name: str, root: Path, up_axis: str | None, scale: float | None) -> NamedScene:
    """Find a generated house, a forged scene by its path below `assets/` or its capture's name, or a file or folder."""
    assets, path = root / ASSETS, user_path(name)
    in_assets = SceneFiles([assets])
    if not path.exists() or (path.is_dir() and not (path / MANIFEST).exists()):  # A capture's folder is no scene.
        if house := house_named(name):
            return NamedScene(house.scene_id.removesuffix(".glb"), in_assets)
        if (assets / scene_path_of(name) / MANIFEST).is_file():
            path = user_path(assets / scene_path_of(name))
        else:
            path = _forged_from(Path(name).name, assets)
    if path.is_dir() and path.is_relative_to(assets):
        return NamedScene(path.relative_to(assets).as_posix(), in_assets)
    files = SceneFiles([], up_axis, scale or 1.0, own_scenes={path.name: path})
    return NamedScene(f"scenes/{path.stem.replace('.', '_')}", files, path)


def _forged_from(name: str, assets: Path) -> Path:
    folders = [file.parent for file in sorted(assets.glob(f"*/[!.]*/{MANIFEST}"))]
    found = [folder for folder in folders if read_manifest(folder).get("source", {}).get("original_name") == name]
    if len(found) > 1:
        paths = ", ".join(folder.relative_to(assets).as_posix() for folder in found)
        raise SettingError(f"Several scenes were forged from {name!r}: name one of {paths}")
    if not found:
        raise DataNotFoundError(
            f"The scene {name!r} is no file, no generated house such as house-1-0-0, and not in {assets}"
        )
    return found[0]
