"""Tells published splits by their content. A folder's name proves nothing, and unzipping changes a file's bytes."""

import hashlib
from collections.abc import Sequence

from navarena_gym.datasets.episode import Episode

KNOWN_RELEASES = "R2R-CE v1-3"
# Of train, val_seen, val_unseen and test, by their numbers of episodes.
_FINGERPRINTS = {10819: "a2470ae463c04ac8", 778: "b15fb87437924bb5", 1839: "a090af97b55fd84f", 3408: "fc8430106ff77bfb"}


def fingerprint(episodes: Sequence[Episode]) -> str:
    """Return a hash of each episode's key, start pose and instruction.

    Args:
        episodes: A whole split, in any order.
    """
    lines = (
        "{} {} {:.3f} {:.3f} {:.3f} {:.3f} {}".format(
            *episode.key, *episode.start_position, episode.start_yaw, episode.instruction
        )
        for episode in episodes
    )
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="replace")).hexdigest()[:16]


def recognised_release(episodes: Sequence[Episode]) -> str | None:
    """Return the name of the published release that some episodes are a split of, or None.

    Args:
        episodes: A whole split, in any order.
    """
    known = _FINGERPRINTS.get(len(episodes))
    return KNOWN_RELEASES if known and known == fingerprint(episodes) else None
