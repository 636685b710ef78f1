"""RxR-CE stores each split as one file a role, with its three languages mixed."""

from collections.abc import Sequence

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import check_choice

ROLES = ("guide", "follower")
_SUFFIXES = ("en", "hi", "te", "all")


def stored_split_and_language(split: str) -> tuple[str, str | None]:
    """Take the language off a split's name.

    Args:
        split: A name such as `val_seen_hi`, which is the Hindi part of `val_seen`.

    Returns:
        The split's name on disk, and the language. That is None if the name ends in `_all` or in no language.
    """
    stored, _, suffix = split.rpartition("_")
    if not stored or suffix not in _SUFFIXES:
        return split, None
    return stored, None if suffix == "all" else suffix


def with_languages(stored_splits: Sequence[str]) -> list[str]:
    """Return the name of every split that can be made from some splits on disk.

    Args:
        stored_splits: Names without a language, such as `val_seen`.
    """
    return [f"{split}_{suffix}" for split in stored_splits for suffix in _SUFFIXES]


def role_endings(roles: Sequence[str] | None) -> list[str]:
    """Return how the names of the roles' files end, the guide's first.

    Args:
        roles: Some of `ROLES`, or None for the guide alone.

    Raises:
        SettingError: `roles` is not a list of known roles.
    """
    if roles is None:
        return ["_guide"]
    if not isinstance(roles, list | tuple) or not roles:
        raise SettingError(f"roles must be a list such as ['guide', 'follower'], not {roles!r}")
    for role in roles:
        check_choice("role", role, ROLES)
    return [f"_{role}" for role in ROLES if role in roles]
