"""Which episodes to run: the arguments that open a dataset, and the options of `reset` that choose in it."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from navarena_gym.core.errors import DataNotFoundError, SettingError, UnknownEpisodeError
from navarena_gym.core.protocols import Body, Protocol
from navarena_gym.core.settings import check_choice, check_count, check_settings, must_be, settings_of, up_to
from navarena_gym.datasets.dataset import Dataset, EpisodeOrder
from navarena_gym.datasets.episode import EXTRAS, NO_POINTS, Episode
from navarena_gym.datasets.file_datasets import open_episode_files
from navarena_gym.datasets.locating import (
    ASSETS,
    PathArgument,
    data_roots,
    find_release,
    find_split_file,
    role_endings,
    splits_in,
    stored_split_and_language,
    user_path,
    with_languages,
)
from navarena_gym.datasets.own_scenes import own_scenes
from navarena_gym.datasets.parquet.reader import ParquetDataset, folder_name_of, is_parquet_dataset
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.datasets.scene_files import SceneFiles
from navarena_gym.sampling.floors import FloorChoice
from navarena_gym.scenes.cache import navmesh_of
from navarena_gym.storage.json_files import json_stem
from navarena_gym.tasks.splits import DEMO, OWN_SCENE_EPISODES
from navarena_gym.tasks.task import Task


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike) and bool(value)


PATH_ARGUMENTS = ("data_root", "dataset_path", "scene", "navmesh_path", "camera_config", "redwood_table")
# An empty name or path is most likely an unset shell variable, and must not fall back to other episodes.
_Name = Annotated[str, must_be("a name", lambda value: isinstance(value, str) and value)]
PathSetting = Annotated[PathArgument, must_be("a path", _is_path)]
_are_paths = must_be(
    "a path or a list of paths",
    lambda value: value and all(map(_is_path, value if isinstance(value, tuple) else [value])),
)
_are_names = must_be("a list of one or more scene names", lambda value: isinstance(value, tuple | Set) and value)
_CHOOSERS = ("episode_id", "episode_index", "episode")
_MOST_SKIPPED = 5000


@dataclass(frozen=True)
class EpisodeSource:
    """The arguments that say which episodes to run."""

    dataset: _Name | None = None
    """A release on disk, such as `gibson/v2` or `R2R_VLNCE_v1-2_preprocessed`."""
    split: _Name | None = None
    """A split of the dataset, by its folder's name, or a built-in one."""
    data_root: PathSetting | None = None
    """The folder that holds `datasets/` and `scene_datasets/`."""
    dataset_path: PathSetting | None = None
    """One episode file, in place of `dataset` and `split`; or a Parquet folder."""
    scene: Annotated[PathArgument | Sequence[PathArgument], _are_paths] | None = None
    """Your own mesh, map or forged scene; a list of them; or a folder that holds some."""
    up_axis: str | None = None
    """Which axis of `scene` points up."""
    scale: float | None = None
    """The metres in one unit of `scene`."""
    check_scene: bool = True
    """Whether to refuse a `scene` whose axis or scale looks wrong."""
    scenes: Annotated[Sequence[str], _are_names] | None = None
    """Keep only these scenes, named by id or by file name with or without its ending."""
    navmesh_path: PathSetting | None = None
    """Walk on this navmesh or, for a folder, on `{scene}.navmesh` in it."""
    num_houses: Annotated[int, up_to(100_000)] | None = None
    """Limit the built-in `train` split to its first houses."""
    roles: Sequence[str] | None = None
    """Whose episodes of RxR-CE to run: `guide`, `follower` or both. With None it is the guide's."""
    floor_point: Sequence[float] | None = None
    """Sample episodes on the floor of `scene` that this (x, y, z) lies on."""
    floor_region: Sequence[Sequence[float]] | None = None
    """Sample them only between these two corners, each (x, z) or (x, y, z)."""

    def __post_init__(self) -> None:
        check_settings(self, EpisodeSource)

    def for_split(self, split: str) -> "EpisodeSource":
        """The same data, without the arguments that narrow or place the present split."""
        if split == self.split:
            return self
        data_root = None if stored_split_and_language(str(split))[0] == DEMO else self.data_root
        return dataclasses.replace(self, split=split, scenes=None, num_houses=None, data_root=data_root)

    def published_protocol(self, family: DatasetFamily) -> str | None:
        """Return the name of the protocol that these episodes were published for, if `family` knows their release."""
        if not family.release_protocols or not (self.dataset or self.dataset_path):
            return None
        path = self.dataset_path or find_release(family, self.dataset, self.data_root)[1]
        return family.protocol_of(user_path(path))

    def open(self, task: type[Task], body: Body, language: str | None = None) -> Dataset:
        """Return the episodes for `task`. `body` and `language` are those of the protocol in force."""
        on_disk = self.dataset or self.dataset_path or self.scene
        if on_disk or self.split != "train" or task.family.usual_releases:
            self._refuse("it limits the built-in train split", "num_houses")
        if self.dataset_path or not task.family.multilingual:
            self._refuse("only the splits of RxR-CE have roles", "roles")
        if self.dataset or self.dataset_path or not self.scene:
            self._refuse("it says where to sample episodes in your own `scene`", "floor_point", "floor_region")
        if self.dataset_path:
            return self._open_file(self.dataset_path, task, language)
        if self.scene and not self.dataset:
            files = self.scene_files([])
            self._refuse("episodes are sampled in `scene`", "data_root", *["scenes"] * (len(files.own_scenes) == 1))
            spec = task.splits.spec(task.family.name, task.sample_episode, body)
            spec = dataclasses.replace(spec, floor=FloorChoice.of(self.floor_point, self.floor_region))
            return task.splits.open_in_own_scenes(spec, self.split or "val", files, self.scenes)
        if self.dataset or (task.family.usual_releases and not self._wants_demo(task.family)):
            return self._open_release(task, language)
        advice = "generated houses need no files. To run published episodes, name their `dataset`"
        if task.family.usual_releases:
            advice = f"split {DEMO!r} is made of generated houses, which need no files"
        self._refuse(advice, "data_root", "navmesh_path", "up_axis", "scale", "roles")
        # Like a published split, a built-in one is the same for every body. Other cells would put the floor at
        # another height, though, and so the goals out of reach.
        spec = task.splits.spec(
            task.family.name, task.sample_episode, task.protocols[0].navmesh_body if body.has_default_bake else body
        )
        split, of_split = self._stored_split(task.family) if self.split else (task.splits.default, None)
        if (of_split or language) not in (None, "en"):
            raise SettingError(
                f"Split {self.split or split!r} would be empty: generated instructions are all in English"
            )
        return task.splits.open(spec, split, self.scenes, self.num_houses)

    def split_names(self, task: type[Task], dataset: Dataset) -> list[str]:
        """The splits that `for_split` can change to."""
        current = dataset.info
        if isinstance(dataset, ParquetDataset):
            return dataset.split_names
        if self.dataset_path:
            return [current.split]
        if not current.files:
            return list(OWN_SCENE_EPISODES if self.scene else task.splits.names)
        stored = sorted(splits_in(current.files[0].parents[1]), key=lambda split: (not split.startswith("val"), split))
        stored.sort(key=lambda split: split != task.family.usual_split)
        names = with_languages(stored) if task.family.multilingual else stored
        return list(dict.fromkeys([*names, current.split]))

    def _stored_split(self, family: DatasetFamily) -> tuple[str, str | None]:
        split = self.split or family.usual_split
        return stored_split_and_language(split) if family.multilingual else (split, None)

    def _refuse(self, reason: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise SettingError(f"{name} would go unused: {reason}.")

    def _wants_demo(self, family: DatasetFamily) -> bool:
        if self.split or self.data_root:
            return self._stored_split(family)[0] == DEMO
        data_roots(None)  # A variable that names no folder is an error, and no reason to run other episodes.
        try:
            find_release(family, None, None)
        except DataNotFoundError:
            _warn_of_demo(family)
            return True
        return False

    def _open_release(self, task: type[Task], language: str | None) -> Dataset:
        family = task.family
        root, release = find_release(family, self.dataset, self.data_root)
        if is_parquet_dataset(release):
            return self._open_parquet(release, task, [root])
        stored, of_split = self._stored_split(family)
        language = of_split or language
        endings = role_endings(self.roles) if family.multilingual else [""]
        paths = [find_split_file(family, release, stored, ending) for ending in endings]
        name, split = self.dataset or release.name, self.split or stored
        return open_episode_files(
            name, split, paths, self.scene_files([root / "scene_datasets"], paths[0]), self.scenes, language
        )

    def _open_file(self, dataset_path: PathArgument, task: type[Task], language: str | None) -> Dataset:
        self._refuse("dataset_path takes its place", "dataset")
        path = user_path(dataset_path)
        if not (path.is_file() or is_parquet_dataset(path)):
            raise DataNotFoundError(f"dataset_path {path} is not a file, nor a folder of NavArena's Parquet layout")
        around, roots = list(path.parents), data_roots(self.data_root)
        ordered = [*roots, *around] if self.data_root else [*around, *roots]
        if path.is_dir():
            return self._open_parquet(path, task, ordered)
        self._refuse("dataset_path takes its place", "split")
        folders = [root / name for root in ordered for name in ("scene_datasets", ASSETS)]
        folders = [folder for folder in folders if folder.is_dir()] or [roots[0] / "scene_datasets"]
        scene_files = self.scene_files([*folders, path.parent], path)
        return open_episode_files(path.name, json_stem(path) or path.stem, [path], scene_files, self.scenes, language)

    def _open_parquet(self, path: Path, task: type[Task], roots: list[Path]) -> Dataset:
        scene_files = self.scene_files([root / ASSETS for root in roots])
        return ParquetDataset(
            path, [folder_name_of(task.name), task.family.task_type], self.split, scene_files, self.scenes
        )

    def scene_files(self, folders: list[Path], release: Path | None = None) -> SceneFiles:
        """Return what finds the scenes in `folders`, for the episodes of the file `release`."""
        own = own_scenes(self.scene) if self.scene else {}
        if len(own) > 1:
            is_one_navmesh = self.navmesh_path and not user_path(self.navmesh_path).is_dir()
            for name in ("floor_point", "floor_region", *["navmesh_path"] * bool(is_one_navmesh)):
                if getattr(self, name) is not None:
                    raise SettingError(f"This {name} can suit only one scene, and `scene` names {len(own)}")
        return SceneFiles(
            sorted(folders, key=lambda folder: not folder.is_dir()),
            up_axis=self.up_axis,
            scale=1.0 if self.scale is None else self.scale,
            navmesh_path=user_path(self.navmesh_path) if self.navmesh_path else None,
            own_scenes=own,
            checked=self.check_scene,
            release=release,
        )


@functools.cache
def _warn_of_demo(family: DatasetFamily) -> None:
    warnings.warn(
        f"No {family.name} data was found, so this is split {DEMO!r}: generated houses and instructions, whose scores "
        f"are not {family.name}'s. For the real data, pass data_root or set NAVARENA_DATA_DIR. {family.how_to_get}",
        stacklevel=1,
    )


SOURCE_ARGUMENTS = tuple(settings_of(EpisodeSource))


def chosen_episode(dataset: Dataset, options: Mapping[str, Any]) -> Episode | None:
    """The episode that `options` asks for; None if it leaves the choice to the shuffle."""
    for name in options:
        check_choice("reset option", name, (*_CHOOSERS, "scene_id", "split", "instruction"))
    given = [name for name in _CHOOSERS if options.get(name) is not None]
    if len(given) > 1:
        raise SettingError(f"Pass only one of the reset options {' and '.join(given)}")
    if given == ["episode_id"]:
        return dataset.find(options["episode_id"], options.get("scene_id"))
    if options.get("scene_id") is not None:
        raise SettingError(
            "The reset option scene_id goes with episode_id. To stay in one scene, pass `scenes` to make"
        )
    if given == ["episode_index"]:
        check_count("episode_index", options["episode_index"], least=0)
        try:
            return dataset[options["episode_index"]]
        except IndexError as error:
            raise UnknownEpisodeError(str(error)) from None
    if given and not isinstance(options["episode"], Episode):
        raise SettingError(f"The reset option episode takes an item of `episodes`, not {options['episode']!r:.80}")
    return options.get("episode")


def next_within(order: EpisodeOrder, dataset: Dataset, protocol: Protocol, distances: tuple[float, float]) -> Episode:
    """The next episode of `order` whose geodesic distance from start to goal is within `distances`."""
    met = []
    for _ in range(_MOST_SKIPPED):
        episode = next(order)
        if not len(episode.goals):
            raise SettingError(f"distance_range needs goals, and episode {episode.episode_id} has none")
        navmesh = navmesh_of(dataset.scene(episode.scene_id), protocol.navmesh_body)
        met.append(navmesh.geodesic_distance(episode.start_position, episode.goals))
        if distances[0] <= met[-1] <= distances[1]:
            return episode
    raise SettingError(
        f"None of {_MOST_SKIPPED:,} episodes in a row is within distance_range {distances}. "
        f"They are {min(met):.2f} to {max(met):.2f} m long"
    )


def with_instruction(episode: Episode, text: str) -> Episode:
    """`episode` from the same start with a user's own `text`, and without the goal and the route of the old one."""
    if not isinstance(text, str) or not text.strip():
        raise SettingError(f"The reset option instruction takes some text, not {text!r:.80}")
    if episode.instruction is None:
        raise SettingError("The reset option instruction needs a task that has instructions, such as VLN or R2R-CE")
    details = {name: value for name, value in (episode.details or {}).items() if name not in EXTRAS}
    unscored: dict[str, Any] = dict.fromkeys(("instruction_tokens", "reference_path", "ground_truth"))
    return dataclasses.replace(episode, instruction=text, goals=NO_POINTS, details=details, **unscored)
