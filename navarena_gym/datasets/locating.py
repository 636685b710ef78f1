"""Finds a data folder, a release in it and a split of that, and says where it looked when it cannot.

RxR-CE stores each split as one file a role, with its three languages mixed.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.core.settings import check_choice, describe_choices
from navarena_gym.datasets.releases import DatasetFamily
from navarena_gym.storage.json_files import json_files

PathArgument = str | os.PathLike[str]
ASSETS = "assets"  # Where a data folder keeps forged scenes.
BERT_ENDING = "_bertidx"  # Of the copies of R2R-CE's files, and of their release, whose tokens are BERT's.

ROLES = ("guide", "follower")
_SUFFIXES = ("en", "hi", "te", "all")


def user_path(path: PathArgument) -> Path:
    """Return a path as an absolute one without `~`, so that it survives a change of directory. Links are kept."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def data_roots(data_root: PathArgument | None) -> list[Path]:
    """Return the folders that may hold `datasets/` and `scene_datasets/`, in the order to try them.

    A folder that the user names, by `data_root` or in a variable, must exist.
    """
    if data_root is not None:
        root = user_path(data_root)
        if not root.is_dir():
            raise DataNotFoundError(
                f"data_root {root} is not a folder. It should hold datasets/ and scene_datasets/, like the data/ "
                "folder of a VLN-CE checkout; `navarena data fetch` downloads episodes."
            )
        return [_below_checkout(root)]
    own, vlnce = map(_folder_in, ("NAVARENA_DATA_DIR", "VLNCE_ROOT"))
    if vlnce and not child(vlnce, "datasets").is_dir():
        vlnce /= "data"
    places = (own, vlnce, "data", "../VLN-CE/data", "third_party/VLN-CE/data")
    return [_below_checkout(user_path(place)) for place in places if place]


def output_root(data_root: PathArgument | None) -> Path:
    """Return the data folder to write into: the one that is named, or else the first that an environment would find."""
    if (named := data_root or os.environ.get("NAVARENA_DATA_DIR")) and not user_path(named).exists():
        return user_path(named)
    roots = data_roots(data_root)
    return next((root for root in roots if child(root, "datasets").is_dir()), roots[0])


def _folder_in(variable: str) -> Path | None:
    if not (value := os.environ.get(variable)):
        return None
    if not user_path(value).is_dir():
        raise DataNotFoundError(f"${variable} is {user_path(value)}, which is not a folder. Correct it or unset it.")
    return user_path(value)


def _below_checkout(folder: Path) -> Path:
    for candidate in (folder, folder / "data"):
        if any(child(candidate, name).is_dir() for name in ("datasets", "scene_datasets")):
            return candidate
    return folder


def child(folder: Path, relative: str) -> Path:
    """Return `folder / relative`, matching each name in another case if that is the only way it exists."""
    for name in Path(relative).parts:
        siblings = folder.iterdir() if not (folder / name).exists() and folder.is_dir() else ()
        folder = next((path for path in siblings if path.name.lower() == name.lower()), folder / name)
    return folder


def find_release(family: DatasetFamily, dataset: str | None, data_root: PathArgument | None) -> tuple[Path, Path]:
    """Return the data folder that has the release `dataset`, or the family's usual one, and the release's folder."""
    roots = data_roots(data_root)
    names = [dataset] if dataset else family.usual_releases
    relatives = [Path("datasets", parent, name).as_posix() for name in names for parent in family.parents]
    for root in roots:
        for relative in relatives:
            if (folder := child(root, relative)).is_dir():
                return root, folder
    looked = "".join(f"\n  {root / relatives[0]}" for root in roots)
    others = f"and likewise for {', '.join(relatives[1:])}.\n" if relatives[1:] else ""
    raise DataNotFoundError(
        f"No {family.name} episodes were found. Looked for:{looked}\n{others}"
        f"Pass data_root or set NAVARENA_DATA_DIR. {family.how_to_get}"
    )


def splits_in(release: Path) -> list[str]:
    """Return the names of a release's splits, in alphabetical order."""
    return sorted(folder.name for folder in release.iterdir() if json_files(folder))


def lone_split_file(folder: Path) -> Path | None:
    """Return the file of the split `folder` if it is alone beside `content/`, whatever its name. OVON has such."""
    files = list(json_files(folder).values())
    return files[0] if len(files) == 1 and child(folder, "content").is_dir() else None


def find_split_file(family: DatasetFamily, release: Path, split: str, suffix: str = "") -> Path:
    """Return the file `{split}/{split}{suffix}.json.gz` of a release, or its plain or `_bertidx` form."""
    folder = child(release, split)
    stem, files = f"{split}{suffix}".lower(), json_files(folder)
    if path := files.get(stem) or files.get(stem + BERT_ENDING) or (None if suffix else lone_split_file(folder)):
        return path
    raise DataNotFoundError(
        f"{family.name} has no split {split!r} here: looked for {folder / f'{split}{suffix}.json.gz'}. "
        f"{describe_choices(split, splits_in(release))} {family.how_to_get}"
    )


def stored_split_and_language(split: str) -> tuple[str, str | None]:
    """Take the language off a name such as `val_seen_hi`. It is None for `_all`, and for a name without one."""
    stored, _, suffix = split.rpartition("_")
    if not stored or suffix not in _SUFFIXES:
        return split, None
    return stored, None if suffix == "all" else suffix


def with_languages(stored_splits: Sequence[str]) -> list[str]:
    """Return the name of every split that a language makes of those on disk."""
    return [f"{split}_{suffix}" for split in stored_splits for suffix in _SUFFIXES]


def role_endings(roles: Sequence[str] | None) -> list[str]:
    """Return how the names of the roles' files end, the guide's first. None stands for the guide alone."""
    if roles is None:
        return ["_guide"]
    if not isinstance(roles, list | tuple) or not roles:
        raise SettingError(f"roles must be a list such as ['guide', 'follower'], not {roles!r}")
    for role in roles:
        check_choice("role", role, ROLES)
    return [f"_{role}" for role in ROLES if role in roles]
