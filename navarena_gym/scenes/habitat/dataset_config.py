"""Reads a `.scene_dataset_config.json`, which lists the templates that a dataset's scenes are made of."""

# A dataset may have tens of thousands of files, for which pathlib takes several times as long.
# ruff: noqa: PTH112, PTH118, PTH207, PTH208

import functools
import glob
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.file_versions import note_named_files, version_of
from navarena_gym.storage.json_files import read_json

CONFIG_ENDING = ".scene_dataset_config.json"
STAGES, OBJECTS, ARTICULATED = "stages", "objects", "articulated_objects"
SCENES, SEMANTICS = "scene_instances", "semantic_scene_descriptor_instances"
LIGHTS, PBR = "light_setups", "pbr_ibl_configs"
ENDINGS = {
    STAGES: ".stage_config.json",
    OBJECTS: ".object_config.json",
    ARTICULATED: ".ao_config.json",
    SCENES: ".scene_instance.json",
    SEMANTICS: ".semantic_config.json",
    LIGHTS: ".lighting_config.json",
    PBR: ".pbr_config.json",
}
# What may follow a template's name: the ending of its asset, that of its config, or both.
_ENDING = re.compile(r"(\.basis)?(\.(glb|gltf|obj|ply|urdf))?(\.(\w+_config|scene_instance))?(\.json)?")
_OWN_NAME = "%%CONFIG_NAME_AS_ASSET_FILENAME%%"
_FILE_KEYS = (
    *("render_asset", "collision_asset", "semantic_asset", "nav_asset"),
    *("semantic_descriptor_filename", "urdf_filepath"),
)


class Template(NamedTuple):
    """The description of a stage, an object or a scene.

    Attributes:
        source: The file that it comes from. That is the asset itself if it has no config of its own.
        attributes: Its keys over the dataset's defaults. Those that name a file hold a whole `Path`.
    """

    source: Path
    attributes: Mapping[str, Any]


class DatasetConfig:
    """A dataset's templates. A folder is listed, and a template is read, only when it is first needed."""

    def __init__(self, path: Path, content: Mapping[str, Any]) -> None:
        self.path, self._content = path, content
        self._listings: dict[str, _Listing] = {}
        self._templates: dict[tuple[str, str], Template] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return DatasetConfig, (self.path, self._content)

    def handle_of(self, section: str, name: str) -> str | None:
        """Return the full name of the template of `section` that a file calls `name`, or None if there is none."""
        if section not in self._listings:
            self._listings[section] = _Listing(self.handles(section))
        return self._listings[section].find(name)

    def handles(self, section: str) -> list[str]:
        """Return the full names of all the templates of `section`."""
        with while_reading(self.path, section):
            return [*sorted(self._listed_files(section)), *self._inline(section)]

    def scene_named(self, name: str) -> tuple[str, str] | None:
        """Return the section and the handle of the scene `name`, which may be a stage that stands alone, or None."""
        if handle := self.handle_of(SCENES, name):
            return SCENES, handle
        handle = self.handle_of(STAGES, name) or self._listings[STAGES].only_one_in_folder(name)
        # Where scenes are named after their stages, as in HSSD, the bare name means the furnished scene.
        if not Path(name).suffix and self._listings[SCENES].names & self._listings[STAGES].names:
            return None
        return (STAGES, handle) if handle else None

    def template(self, section: str, name: str, wanted_by: Path) -> Template:
        """Return the template of `section` that the file `wanted_by` calls `name`, which may be its whole path."""
        handle = name if Path(name).is_absolute() and Path(name).is_file() else self.handle_of(section, name)
        if handle is None:
            raise DataNotFoundError(
                f"{wanted_by} needs {name.removesuffix(ENDINGS[section])}{ENDINGS[section]}, "
                f"which is in none of the folders that {self.path} lists under {section}"
            )
        if (section, handle) in self._templates:
            return self._templates[section, handle]
        with while_reading(self.path, section):
            inline = self._inline(section).get(handle)
            template = self._from_inline(section, handle, inline) if inline else self._from_file(section, Path(handle))
        note_named_files(template.source, template.source, *map(template.attributes.get, _FILE_KEYS))
        if section != SCENES:  # Those are large, and each is read once.
            self._templates[section, handle] = template
        return template

    def named_file(self, section: str, name: str) -> Path | None:
        """Return the file that `section`, a table such as `navmesh_instances`, gives for `name`, or None."""
        with while_reading(self.path, section):
            value = self._section(section).get(name)
        return _file(self.path.parent, value) if isinstance(value, str) else None

    def _section(self, section: str) -> Mapping[str, Any]:
        return self._content.get(section) or {}

    def _inline(self, section: str) -> dict[str, Any]:
        entries = self._section(section).get("configs", ())
        return {entry.get("template_handle") or entry["original_file"]: entry for entry in entries}

    def _listed_files(self, section: str) -> Iterator[str]:
        folder = glob.escape(str(self.path.parent))
        for suffix, patterns in self._section(section).get("paths", {}).items():
            if not isinstance(patterns, list):
                raise ValueError(f"the paths of {suffix} must be a list, not {patterns!r:.80}")
            ending = ENDINGS[section] if ".json" in suffix else suffix
            for found in (found for pattern in patterns for found in glob.glob(os.path.join(folder, pattern))):
                inner = [os.path.join(found, name) for name in os.listdir(found)] if os.path.isdir(found) else [found]
                yield from (
                    os.path.normpath(path)
                    for path in inner
                    if path.lower().endswith(ending.lower()) and "/._" not in path
                )

    def _defaults(self, section: str, own: Path) -> dict[str, Any]:
        name, defaults = own.name.partition(".")[0], self._section(section).get("default_attributes") or {}
        named = {key: value.replace(_OWN_NAME, name) for key, value in defaults.items() if isinstance(value, str)}
        return _with_files(own.parent, {**defaults, **named})

    def _from_file(self, section: str, path: Path) -> Template:
        own = path if path.suffix.lower() == ".json" else path.with_suffix(ENDINGS[section])
        attributes = self._defaults(section, path)
        if own != path:
            attributes.setdefault("urdf_filepath" if section == ARTICULATED else "render_asset", path)
        if not own.is_file():
            note_named_files(path, own)
            return Template(path, attributes)
        return Template(own, attributes | _with_files(own.parent, _read_object(own)))

    def _from_inline(self, section: str, handle: str, entry: Mapping[str, Any]) -> Template:
        base = Template(self.path, self._defaults(section, self.path.with_name(Path(handle).name)))
        if "original_file" in entry:
            original = _Listing(list(self._listed_files(section))).find(entry["original_file"])
            if original is None:
                raise DataNotFoundError(f"{self.path} needs {entry['original_file']}, which is not among its {section}")
            base = self._from_file(section, Path(original))
        return Template(base.source, {**base.attributes, **_with_files(base.source.parent, entry["attributes"])})


class _Listing:
    """Finds a template by its whole name. Habitat takes any part of one, and so runs `apt_10` for a missing `apt_1`."""

    def __init__(self, handles: list[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        for handle in sorted(set(handles)):
            self._by_name.setdefault(_short_name(handle), []).append(handle)
        self.names = self._by_name.keys()

    def find(self, name: str) -> str | None:
        """`name` may leave out folders and endings, and be in another case if no template has its own."""
        for fold in (str, str.lower):
            found = []
            for handle in self._by_name.get(_short_name(name), ()):
                _, matched, rest = fold(_with_slashes(handle)).rpartition(fold(_with_slashes(name)))
                if matched and _ENDING.fullmatch(rest.lower()):
                    found.append((bool(rest), handle))
            if found:
                return min(found)[1]
        return None

    def only_one_in_folder(self, name: str) -> str | None:
        """Replica's stages all have one name, and are known by their folders."""
        handles = [
            one for group in self._by_name.values() for one in group if f"{_with_slashes(name)}/" in _with_slashes(one)
        ]
        return handles[0] if len(handles) == 1 and len(self._by_name) == 1 else None


def open_dataset_config(path: Path) -> DatasetConfig:
    """Return the config at `path`. Recent ones are shared until it changes, or until `forget_dataset_configs`."""
    with while_reading(path):
        path.stat()
    return _open(path, version_of(path))


def forget_dataset_configs() -> None:
    """Have folders listed and templates read afresh, as each new environment needs."""
    _open.cache_clear()


def configs_in(folder: Path, pattern: str) -> list[DatasetConfig]:
    """Return the configs that match `pattern` in `folder`. A dataset's main one, whose name is shortest, is first."""
    return [open_dataset_config(path) for path in sorted(folder.glob(pattern), key=lambda path: (len(path.name), path))]


def config_above(scene: Path, required: bool = True) -> DatasetConfig:
    """Return the dataset config of the nearest folder above a scene. Of several, one that lists the scene is taken.

    If there is none and none is `required`, an empty config stands in.
    """
    for folder in scene.parents:
        if configs := configs_in(folder, f"[!.]*{CONFIG_ENDING}"):
            return next((config for config in configs if config.handle_of(SCENES, str(scene))), configs[0])
    if not required:
        return DatasetConfig(scene, {})
    raise DataNotFoundError(f"{scene} names its parts through a {CONFIG_ENDING} file, and no folder above it has one")


@functools.lru_cache(maxsize=16)
def _open(path: Path, version: object) -> DatasetConfig:
    return DatasetConfig(path, _read_object(path))


def _with_slashes(name: str) -> str:
    return "/" + name.replace("\\", "/").removeprefix("./").lstrip("/")


def _short_name(handle: str) -> str:
    return handle.replace("\\", "/").rpartition("/")[2].partition(".")[0].lower()


def _read_object(path: Path) -> dict[str, Any]:
    content = read_json(path)
    if not isinstance(content, dict):
        raise FileFormatError(path, "it must be a JSON object")
    return content


def _file(folder: Path, name: str) -> Path:
    return Path(os.path.normpath(folder / name.replace("\\", "/")))


def _with_files(folder: Path, attributes: Mapping[str, Any]) -> dict[str, Any]:
    files = {key: _file(folder, attributes[key]) for key in _FILE_KEYS if attributes.get(key)}
    return {key: value for key, value in attributes.items() if key not in _FILE_KEYS and value is not None} | files
