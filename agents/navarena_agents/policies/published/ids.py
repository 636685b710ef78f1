"""Gives a network the word and category ids that it was trained on. A checkpoint stores neither table."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from navarena_agents.policies.published.checkpoint import PublishedCheckpoint
from navarena_gym.benchmark import EnvironmentBrief
from navarena_gym.core.errors import SettingError
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.datasets.habitat.reader import read_episode_file

# The vocabulary of R2R_VLNCE_v1-3_preprocessed. The release without that suffix numbers its words differently.
_R2R_WORD_COUNT, _R2R_DIGEST = 2504, "036c898079bd"
_R2R_FOLDER = re.compile(r"(^|/)R2R_VLNCE_v1(-[23])?_preprocessed/")
# The categories of Habitat's ObjectNav datasets in the order of their ids, by the dataset's scenes.
_CATEGORIES = {
    "hm3d": ("chair", "bed", "plant", "toilet", "tv_monitor", "sofa"),
    "mp3d": (
        *("chair", "table", "picture", "cabinet", "cushion", "sofa", "bed", "chest_of_drawers", "plant", "sink"),
        *("toilet", "stool", "towel", "tv_monitor", "shower", "bathtub", "counter", "fireplace", "gym_equipment"),
        *("seating", "clothes"),
    ),
}
# Their folders: as Habitat's configs name them, as their archives unpack, and in the challenges.
_OBJECTNAV_FOLDER = re.compile(r"(?:^|/)(?:objectnav[/_](hm3d|mp3d)[/_]v[12]|objectgoal_(hm3d|mp3d))/")
_HABITATS_NAMES = {"television": "tv_monitor"}  # Generated houses have another name for the same thing.
_HOW_TO_TRANSLATE = "--agent-arg trained_on=FILE, with an episode file of the dataset that it was trained on"


class WordIds:
    """Turns an environment's instruction tokens into the checkpoint's.

    The checkpoint's words are those of the episode file `trained_on`, or R2R-CE's if its config names that dataset.
    """

    def __init__(self, checkpoint: PublishedCheckpoint, environment: EnvironmentBrief, trained_on: Path | None) -> None:
        dataset, count, data_path = environment.dataset, checkpoint.network.id_count, checkpoint.setup.data_path
        words = dataset.vocabulary or ()
        if environment.observation_space["instruction"].high.max() != len(words) - 1:
            raise SettingError(f"{checkpoint.path} needs a dataset with a vocabulary, and no tokenizer of your own")
        known = (read_episode_file(trained_on).vocabulary or ()) if trained_on else words
        is_from_r2r = count == _R2R_WORD_COUNT and _R2R_FOLDER.search(data_path)
        if len(known) != count or not (_digest(known) == _R2R_DIGEST if is_from_r2r else trained_on):
            raise SettingError(
                f"{checkpoint.path} was trained on the {count} words of {data_path or 'another dataset'}, and the "
                f"{len(known)} of {trained_on or dataset.name} are not known to be those, so its instructions could be "
                f"garbled. To have the words translated, pass {_HOW_TO_TRANSLATE}."
            )
        ids = {word: number for number, word in enumerate(known)}
        self._table = np.array([0, *(ids.get(word, ids.get("<unk>", 0)) for word in words[1:])])  # 0 is the padding.
        self.warnings = []
        if missing := len(set(words[1:]) - ids.keys()):
            self.warnings.append(f"The checkpoint does not know {missing} of this dataset's {len(words)} words.")

    def translate(self, tokens: np.ndarray) -> np.ndarray:
        """Return the checkpoint's ids for the environment's `tokens`."""
        return self._table[tokens]


class CategoryIds:
    """Finds the checkpoint's id for an object category, by the category's name.

    The checkpoint's categories are those of the episode file `trained_on`, or of the published dataset that its config
    names. `unknown` lists those of `dataset` that are not among them.
    """

    def __init__(self, checkpoint: PublishedCheckpoint, dataset: DatasetInfo, trained_on: Path | None) -> None:
        count, data_path = checkpoint.network.id_count, checkpoint.setup.data_path
        self._ids: dict[str, int] = {}
        if trained_on:
            self._ids = dict(read_episode_file(trained_on).categories or {})
        elif folder := _OBJECTNAV_FOLDER.search(data_path):
            self._ids = {name: number for number, name in enumerate(_CATEGORIES[folder[1] or folder[2]])}
        if max(self._ids.values(), default=-1) + 1 != count:
            raise SettingError(
                f"{checkpoint.path} was trained on the {count} categories of {data_path or 'another dataset'}, and "
                f"those of {trained_on or dataset.name} are not known to be the same. Pass {_HOW_TO_TRANSLATE}."
            )
        self.unknown = [name for name in dataset.categories or () if self.find(name) is None]

    def find(self, category: str) -> int | None:
        """Return the checkpoint's id for a `category`, or None if it has none."""
        return self._ids.get(category, self._ids.get(_HABITATS_NAMES.get(category, category)))


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()[:12]
