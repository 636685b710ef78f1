"""Gives a network the word and category ids that it was trained on. A checkpoint stores neither table."""

import hashlib
import json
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
# The categories of Habitat's ObjectNav datasets in the order of their ids, by the folder that holds the dataset.
_CATEGORIES = {
    "hm3d": ("chair", "bed", "plant", "toilet", "tv_monitor", "sofa"),
    "mp3d": (
        *("chair", "table", "picture", "cabinet", "cushion", "sofa", "bed", "chest_of_drawers", "plant", "sink"),
        *("toilet", "stool", "towel", "tv_monitor", "shower", "bathtub", "counter", "fireplace", "gym_equipment"),
        *("seating", "clothes"),
    ),
}
_HABITATS_NAMES = {"television": "tv_monitor"}  # Generated houses have another name for the same thing.
_HOW_TO_TRANSLATE = "--agent-arg trained_on=FILE, with an episode file of the dataset that it was trained on"


class WordIds:
    """Turns an environment's instruction tokens into the checkpoint's.

    Args:
        checkpoint: A checkpoint that follows instructions.
        environment: Where it is to run.
        trained_on: An episode file with the checkpoint's vocabulary. Without it, the environment must have that one.

    Attributes:
        warnings: What could not be checked, or had to be changed.

    Raises:
        SettingError: The two vocabularies differ and cannot be translated.
    """

    def __init__(self, checkpoint: PublishedCheckpoint, environment: EnvironmentBrief, trained_on: Path | None) -> None:
        dataset, count, data_path = environment.dataset, checkpoint.network.id_count, checkpoint.setup.data_path
        words = dataset.vocabulary or ()
        if environment.observation_space["instruction"].high.max() != len(words) - 1:
            raise SettingError(f"{checkpoint.path} needs a dataset with a vocabulary, and no tokenizer of your own")
        known = (read_episode_file(trained_on).vocabulary or ()) if trained_on else words
        is_from_r2r = count == _R2R_WORD_COUNT and (not data_path or "_preprocessed" in data_path)
        if len(known) != count or (is_from_r2r and _digest(known) != _R2R_DIGEST):
            raise SettingError(
                f"{checkpoint.path} was trained on the {count} words of {data_path or 'another dataset'}, and the "
                f"{len(known)} of {trained_on or dataset.name} are not those, so its instructions would be garbled. "
                f"Run it on its own dataset, or have the words translated: pass {_HOW_TO_TRANSLATE}."
            )
        ids = {word: number for number, word in enumerate(known)}
        self._table = np.array([0, *(ids.get(word, ids.get("<unk>", 0)) for word in words[1:])])  # 0 is the padding.
        self.warnings = []
        if not (is_from_r2r or trained_on):
            self.warnings.append(_only_counted("words", data_path, dataset))
        if missing := len(set(words[1:]) - ids.keys()):
            self.warnings.append(f"The checkpoint does not know {missing} of this dataset's {len(words)} words.")

    def translate(self, tokens: np.ndarray) -> np.ndarray:
        """Return the checkpoint's ids for the environment's `tokens`."""
        return self._table[tokens]


class CategoryIds:
    """Finds the checkpoint's id for an object category, by the category's name.

    Args:
        checkpoint: An ObjectNav checkpoint.
        dataset: The episodes that it is to run.
        trained_on: An episode file with the checkpoint's categories. Those of HM3D and Matterport3D are known.

    Attributes:
        unknown: The dataset's categories that the checkpoint was not trained on.
        warnings: What could not be checked.

    Raises:
        SettingError: Nothing shows what the checkpoint's ids mean.
    """

    def __init__(self, checkpoint: PublishedCheckpoint, dataset: DatasetInfo, trained_on: Path | None) -> None:
        count, data_path = checkpoint.network.id_count, checkpoint.setup.data_path
        published = [names for folder, names in _CATEGORIES.items() if folder in data_path and len(names) == count]
        self.warnings = []
        if trained_on:
            self._ids = dict(read_episode_file(trained_on).categories or {})
        elif published:
            self._ids = {name: number for number, name in enumerate(published[0])}
        else:
            self._ids = {} if dataset.generated else dict(dataset.categories or {})
            self.warnings.append(_only_counted("categories", data_path, dataset))
        if max(self._ids.values(), default=-1) + 1 != count:
            raise SettingError(
                f"{checkpoint.path} was trained on the {count} categories of {data_path or 'another dataset'}, and "
                f"those of {trained_on or dataset.name} are not the same. Pass {_HOW_TO_TRANSLATE}."
            )
        self.unknown = [name for name in dataset.categories or () if self.find(name) is None]

    def find(self, category: str) -> int | None:
        """Return the checkpoint's id for a `category`, or None if it has none."""
        return self._ids.get(category, self._ids.get(_HABITATS_NAMES.get(category, category)))


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(words).encode()).hexdigest()[:12]


def _only_counted(what: str, data_path: str, dataset: DatasetInfo) -> str:
    return (
        f"The checkpoint was trained on {data_path or 'an unknown dataset'}, whose {what} are taken to be those of "
        f"{dataset.name} because there are as many. To be sure, pass {_HOW_TO_TRANSLATE}."
    )
