"""Checkpoints: a zip of weights, with an entry that describes the environment. Nothing here unpickles."""

import dataclasses
import hashlib
import importlib.resources
import io
import json
import os
import pickle
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from navarena_gym.benchmark.results.settings import protocol_of
from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError, import_extra
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import describe_choices
from navarena_gym.datasets.dataset import DatasetInfo
from navarena_gym.envs.registration import TASK_IDS, task_of
from navarena_gym.envs.setup import resolve_protocol
from navarena_gym.storage.files import atomic_write

FORMAT_VERSION = 1
_DESCRIPTION = "navarena.json"
_CAMERA_FILE = ("camera_config", "camera_names")
_MOST_ENTRY_BYTES = 1 << 32
_STORED_BOX = re.compile(r"'(\w+)'[:,] Box\(.*?, \(([\d, ]+)\), (\w+)\)", re.DOTALL)


def shipped_zips() -> dict[str, Path]:
    """Return the files of the shipped PPO checkpoints, by name."""
    return {path.stem: path for path in sorted(_shipped_folder().glob("*.zip"))}


def _shipped_folder() -> Path:
    return Path(str(importlib.resources.files("navarena_agents.checkpoints")))


def find_checkpoint(name: str) -> Path:
    """Return the path of `name`: a file, with or without `.zip`, or else a shipped checkpoint."""
    shipped = shipped_zips()
    detector = _shipped_folder() / "detectors" / f"{name}.zip"
    for path in (Path(name).expanduser(), Path(f"{name}.zip").expanduser(), shipped.get(name), detector):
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


def describe_protocol(protocol: Protocol) -> dict[str, Any]:
    """Return the `protocol` of a checkpoint's description."""
    settings = dataclasses.asdict(protocol)
    return {"name": settings.pop("name"), "settings": settings}


def untrained_for(trained: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Return a warning that names each `trained` setting whose value is `now` another, if there is any."""
    changes = [f"{name} was {value} and is {now[name]}" for name, value in trained.items() if now[name] != value]
    return [f"The checkpoint was not trained for these settings: {'; '.join(changes)}."] if changes else []


def write_checkpoint(path: Path, content: io.BytesIO, description: dict[str, Any], tensors: dict[str, Any]) -> None:
    """Add a `description` and state dictionaries to `content`, a zip or nothing yet, and write that atomically."""
    with zipfile.ZipFile(content, "a") as archive:
        for name, state in tensors.items():
            _torch().save(state, saved := io.BytesIO())
            archive.writestr(f"{name}.pth", saved.getvalue())
        archive.writestr(
            _DESCRIPTION, json.dumps({"format_version": FORMAT_VERSION, **description}, indent=1, default=str)
        )
    with atomic_write(path) as file:
        file.write(content.getvalue())


def _torch() -> Any:
    """Imported late, so that a checkpoint is found and recognised where PyTorch is not installed."""
    return import_extra("torch", "ppo", "A checkpoint")


class Checkpoint:
    """A zip from Stable-Baselines3 or from `navarena train`, read without unpickling anything.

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
    def env_args(self) -> dict[str, Any]:
        """The arguments of its environment, as its recipe gave them."""
        arguments = self.description.get("env_args", {})
        if "protocol" not in self.description:  # When such a file was written, None meant the default.
            arguments = {name: value for name, value in arguments.items() if value is not None}
            has_depth_noise = arguments.get("depth_noise", str(arguments.get("protocol")).lower() == "challenge2021")
            return ({"redwood_table": False} if has_depth_noise else {}) | arguments  # The table was not required.
        # The protocol holds the cameras themselves, and their file may have changed or gone.
        if arguments.get("camera_config"):
            arguments = {name: value for name, value in arguments.items() if name not in _CAMERA_FILE}
            arguments["cameras"] = self.description["protocol"]["settings"]["cameras"]
        return arguments

    @property
    def protocol(self) -> Protocol | None:
        """The settings that it was trained under, or None if nothing shows them."""
        if stored := self.description.get("protocol"):
            try:
                return protocol_of(stored["name"], stored["settings"])
            except (KeyError, TypeError, AttributeError, SettingError) as error:
                raise FileFormatError(self.path, f"its protocol cannot be read: {error}") from error
        env_id = self.description.get("env")
        return _derived_protocol(env_id, self.env_args) if env_id in TASK_IDS else None

    @property
    def randomized(self) -> dict[str, Any]:
        """The (low, high) of each setting that was drawn for each episode of its training."""
        return dict(self.description.get("recipe", {}).get("env_args", {}).get("randomize") or ())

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
        """Return the state dictionary `name`, such as `policy` or `policy.optimizer`, on the CPU."""
        try:
            return _torch().load(io.BytesIO(self._read(f"{name}.pth")), map_location="cpu", weights_only=True)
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


def _derived_protocol(env_id: str, env_args: Mapping[str, Any]) -> Protocol:
    """Return the protocol of a file from release 0.1.0, which stored only the arguments. Its data need not be here."""
    task, given = task_of(env_id), TASK_IDS[env_id] | dict(env_args)
    if given.get("sensors"):
        given["sensors"] = [sensor for sensor in given["sensors"] if isinstance(sensor, str) and ":" not in sensor]
    if not Path(os.path.expandvars(given.get("camera_config", ""))).expanduser().is_file():
        given = {name: value for name, value in given.items() if name not in _CAMERA_FILE}
    episodes = given.get("dataset_path") or Path("datasets", given.get("dataset", ""), "split")
    return resolve_protocol(task, given, task.family.protocol_of(Path(episodes)))
