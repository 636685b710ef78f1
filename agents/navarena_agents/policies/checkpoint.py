"""Checkpoints: a zip of weights, with an entry that describes the environment. Nothing here unpickles."""

import hashlib
import importlib.resources
import io
import json
import pickle
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from navarena_gym.core.errors import DataNotFoundError, FileFormatError
from navarena_gym.core.settings import describe_choices
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.storage.files import atomic_write

FORMAT_VERSION = 1
_DESCRIPTION = "navarena.json"
_MOST_ENTRY_BYTES = 1 << 32
_STORED_BOX = re.compile(r"'(\w+)'[:,] Box\(.*?, \(([\d, ]+)\), (\w+)\)", re.DOTALL)


def shipped_zips() -> dict[str, Path]:
    """Return the files of the shipped PPO checkpoints, by name."""
    folder = Path(str(importlib.resources.files("navarena_agents.checkpoints")))
    return {path.stem: path for path in sorted(folder.glob("*.zip"))}


def find_checkpoint(name: str) -> Path:
    """Return the path of a checkpoint.

    Args:
        name: A file, with or without `.zip`, or else the name of a shipped checkpoint.

    Raises:
        DataNotFoundError: It is neither.
    """
    shipped = shipped_zips()
    for path in (Path(name).expanduser(), Path(f"{name}.zip").expanduser(), shipped.get(name)):
        if path and path.is_file():
            return path
    raise DataNotFoundError(f"The checkpoint {name!r} is no file and is not shipped. {describe_choices(name, shipped)}")


def describe_ids(info: DatasetInfo) -> dict[str, str]:
    """Return short digests of what the token and category ids of the dataset `info` mean."""
    tables = {"vocabulary": info.vocabulary, "categories": info.categories and sorted(info.categories.items())}
    return {
        name: f"{len(table)} entries, sha256 {hashlib.sha256(json.dumps(table).encode()).hexdigest()[:12]}"
        for name, table in tables.items()
        if table
    }


def save_checkpoint(path: Path, model: BaseAlgorithm, description: dict[str, Any], resumable: bool) -> None:
    """Write a Stable-Baselines3 zip atomically, with an entry that describes its environment.

    Args:
        path: The file to write.
        model: The algorithm whose policy is saved.
        description: What `Checkpoint.description` will return. It must be plain JSON.
        resumable: Whether to keep the optimiser's moments, which are two thirds of the size.
    """
    optimizer, content = model.policy.optimizer, io.BytesIO()
    moments = optimizer.state
    try:
        optimizer.state = moments if resumable else type(moments)()
        model.save(content, exclude=["_last_obs", "_last_lstm_states", "ep_info_buffer", "ep_success_buffer"])
    finally:
        optimizer.state = moments
    write_checkpoint(path, content, description, {})


def write_checkpoint(path: Path, content: io.BytesIO, description: dict[str, Any], tensors: dict[str, Any]) -> None:
    """Add to a zip in memory, and write it atomically.

    Args:
        path: The file to write.
        content: A zip, or nothing yet.
        description: What `Checkpoint.description` will return. It must be plain JSON.
        tensors: What `Checkpoint.tensors` will return, by name.
    """
    with zipfile.ZipFile(content, "a") as archive:
        for name, state in tensors.items():
            torch.save(state, saved := io.BytesIO())
            archive.writestr(f"{name}.pth", saved.getvalue())
        archive.writestr(
            _DESCRIPTION, json.dumps({"format_version": FORMAT_VERSION, **description}, indent=1, default=str)
        )
    with atomic_write(path) as file:
        file.write(content.getvalue())


class Checkpoint:
    """A zip from Stable-Baselines3 or from `navarena train`, read without unpickling anything.

    Args:
        path: The zip.

    Attributes:
        stored: Stable-Baselines3's own settings, as the JSON that it wrote. It is empty if the description has a
            `network`.
        description: What `navarena train` added about the environment. It is empty for a zip from plain
            Stable-Baselines3.

    Raises:
        FileFormatError: The file is damaged, is no such zip, or is of a later format.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.description = self._json(_DESCRIPTION, absent=b"{}")
        self.stored = {} if "network" in self.description else self._json("data")
        if "network" not in self.description and "policy_class" not in self.stored:
            raise FileFormatError(path, "not a Stable-Baselines3 checkpoint: its data entry names no policy")
        if self.description.get("format_version", 1) != FORMAT_VERSION:
            raise FileFormatError(path, f"its format {self.description['format_version']} needs a later NavArena Gym")

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each observation that the policy takes, in the policy's order."""
        return {key: tuple(map(int, re.findall(r"\d+", shape))) for key, shape, _ in self._boxes()}

    @property
    def dtypes(self) -> dict[str, str]:
        """The name of each observation's element type."""
        return {key: dtype for key, _, dtype in self._boxes()}

    @property
    def used_vec_normalize(self) -> bool | None:
        """Whether it was trained under `VecNormalize`, or None if the zip does not tell.

        Stable-Baselines3's PPO stores an observation as it was before normalising only when that wrapper is present.
        """
        if self.stored.get("_last_original_obs") is not None:
            return True
        return False if "_last_original_obs" in self.stored and self.stored.get("num_timesteps") else None

    @property
    def actions(self) -> str:
        """The action space in words, such as `Discrete(4)` or `Box(2,)`."""
        space = self.stored.get("action_space", {})
        return f"Discrete({space['n']})" if "n" in space else f"Box{tuple(space.get('_shape', ()))}"

    def tensors(self, name: str) -> dict[str, Any]:
        """Return one of the zip's state dictionaries, on the CPU.

        Args:
            name: `"policy"` or `"policy.optimizer"`.

        Raises:
            FileFormatError: The entry is missing or damaged, or holds more than weights.
        """
        try:
            return torch.load(io.BytesIO(self._read(f"{name}.pth")), map_location="cpu", weights_only=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
            raise FileFormatError(self.path, f"{name}.pth is damaged, or holds more than weights") from error

    def _boxes(self) -> list[tuple[str, str, str]]:
        """Return each observation's key, shape and type, from the text that is stored beside the pickled space."""
        return _STORED_BOX.findall(str(self.stored.get("observation_space", {}).get("spaces")))

    def _json(self, name: str, absent: bytes | None = None) -> dict[str, Any]:
        data = self._read(name, absent)
        try:
            return dict(json.loads(data))
        except (ValueError, TypeError) as error:
            raise FileFormatError(self.path, f"its entry {name} is not a JSON object") from error

    def _read(self, name: str, absent: bytes | None = None) -> bytes:
        try:
            with zipfile.ZipFile(self.path) as archive:
                if name not in archive.namelist():
                    if absent is None:
                        raise FileFormatError(self.path, f"not a Stable-Baselines3 checkpoint: it has no entry {name}")
                    return absent
                if archive.getinfo(name).file_size > _MOST_ENTRY_BYTES:
                    raise FileFormatError(self.path, f"{name} unpacks to more than {_MOST_ENTRY_BYTES:,} bytes")
                return archive.read(name)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise FileFormatError(self.path, f"not a whole zip file ({error})") from error
