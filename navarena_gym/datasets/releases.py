"""The published datasets: where each lies in a data folder, how to get it, and how to tell it by its content."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from navarena_gym.datasets.episode import Episode

MATTERPORT_STEPS = (
    "Matterport3D scenes need a signed form: see https://niessner.github.io/Matterport/, run the script that they send "
    "with --task habitat, and unpack it to scene_datasets/mp3d/{scene}/."
)
VLN_CE_STEPS = f"`navarena data fetch` downloads the episodes. {MATTERPORT_STEPS}"
HABITAT_STEPS = (
    "Habitat's datasets are listed at https://github.com/facebookresearch/habitat-lab/blob/main/DATASETS.md."
)

KNOWN_RELEASES = "R2R-CE v1-3"
# Of train, val_seen, val_unseen and test, by their numbers of episodes.
_FINGERPRINTS = {10819: "a2470ae463c04ac8", 778: "b15fb87437924bb5", 1839: "a090af97b55fd84f", 3408: "fc8430106ff77bfb"}


@dataclass(frozen=True)
class DatasetFamily:
    """The published releases of one benchmark.

    Args:
        name: What messages call the benchmark.
        parents: The folders of `datasets/` that hold its releases.
        usual_releases: Tried in turn when no `dataset` is named. Without any, the task runs in generated houses.
        usual_split: The split of a release to run when none is named.
        how_to_get: What to tell a user who lacks the data.
        multilingual: Whether splits take a language suffix, and have a file for each role.
        required_field: The field of `Episode` without which a file is for another task.
        task_type: The folder of a Parquet dataset that holds its episodes.
        release_protocols: The name of the protocol that a release was made for, by the end of its folder's path.
    """

    name: str
    parents: tuple[str, ...] = ("",)
    usual_releases: tuple[str, ...] = ()
    usual_split: str = "val"
    how_to_get: str = HABITAT_STEPS
    multilingual: bool = False
    required_field: str | None = None
    task_type: str = "pointnav"
    release_protocols: Mapping[str, str] = field(default_factory=dict, hash=False)

    def named(self, name: str) -> "DatasetFamily":
        """Return a copy under another name."""
        return replace(self, name=name)

    def protocol_of(self, path: Path) -> str | None:
        """Return the name of the protocol that the release at or above `path` was made for, if it is a known one.

        `hm3d/v2` is also known as the archive unpacks it, `objectnav_hm3d_v2`, and through a link.
        """
        for spelling in (path, path.resolve()):
            for folder in [spelling] if path.is_dir() else spelling.parents[:3]:
                words = re.sub("[_-]", "/", folder.as_posix().lower())
                for release, protocol in self.release_protocols.items():
                    if words.endswith(f"/{release}"):
                        return protocol
        return None


def _fingerprint(episodes: Sequence[Episode]) -> str:
    """Return a hash of each episode's key, start pose and instruction."""
    lines = (
        "{} {} {:.3f} {:.3f} {:.3f} {:.3f} {}".format(
            *episode.key, *episode.start_position, episode.start_yaw, episode.instruction
        )
        for episode in episodes
    )
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="replace")).hexdigest()[:16]


def recognised_release(episodes: Sequence[Episode]) -> str | None:
    """Return the published release that `episodes` are a whole split of. A folder's name would prove nothing."""
    known = _FINGERPRINTS.get(len(episodes))
    return KNOWN_RELEASES if known and known == _fingerprint(episodes) else None
