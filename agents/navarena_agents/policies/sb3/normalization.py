"""Reads the file that Stable-Baselines3's `VecNormalize.save` writes. It is a pickle, but no code in it is run."""

import pickle
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from navarena_agents.policies.checkpoint import Checkpoint
from navarena_gym.core.errors import DataNotFoundError, FileFormatError, SettingError

_VEC_NORMALIZE = "stable_baselines3.common.vec_env.vec_normalize.VecNormalize"


@dataclass(frozen=True)
class Normalizer:
    """The statistics of one observation. `deviation` includes `VecNormalize`'s epsilon."""

    mean: np.ndarray
    deviation: np.ndarray
    clip: float

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return np.clip((values - self.mean) / self.deviation, -self.clip, self.clip).astype(np.float32)


def statistics_file(checkpoint: Checkpoint, setting: object) -> Path | None:
    """Return the file of `VecNormalize` statistics that goes with a checkpoint, or None if it needs none."""
    if setting is False:
        return None
    if setting is not None:
        if not isinstance(setting, str | Path):
            raise SettingError(f"vec_normalize must be the path of a file, or false, not {setting!r}")
        if checkpoint.used_vec_normalize is False:
            raise SettingError(f"{checkpoint.path} was not trained under VecNormalize: leave out vec_normalize")
        return Path(setting).expanduser()
    if not checkpoint.used_vec_normalize:
        return None
    # `CheckpointCallback` saves each zip's statistics beside it, under a name that pairs the two.
    if parts := re.fullmatch(r"(.*)_(\d+_steps)", checkpoint.path.stem):
        paired = checkpoint.path.with_name(f"{parts[1]}_vecnormalize_{parts[2]}.pkl")
        if paired.is_file():
            return paired
    raise SettingError(
        f"{checkpoint.path} was trained under VecNormalize, and would score wrongly without its statistics. "
        "Pass --agent-arg vec_normalize=FILE, with the file that VecNormalize.save wrote. "
        "If it normalised only rewards, pass --agent-arg vec_normalize=false."
    )


def read_normalizers(path: Path) -> dict[str, Normalizer]:
    """Return a normaliser for each key that a saved `VecNormalize` normalised: none, if that was only rewards."""
    if not path.is_file():
        raise DataNotFoundError(f"The VecNormalize statistics {path} are not a file")
    try:
        with path.open("rb") as file:
            saved = _InertUnpickler(file).load()
        kind = saved.origin if isinstance(saved, _Inert) else type(saved).__name__
        normalizers = _normalizers_of(saved.state) if kind == _VEC_NORMALIZE else None
    except Exception as error:  # A damaged pickle can raise nearly anything.
        raise FileFormatError(path, "not a whole file from VecNormalize.save, over Dict observations") from error
    if normalizers is None:
        raise FileFormatError(path, f"it holds a {kind}, not Stable-Baselines3's own VecNormalize")
    for key, normalizer in normalizers.items():
        if not (np.isfinite(normalizer.mean).all() and (normalizer.deviation > 0).all()):
            raise FileFormatError(path, f"its statistics of {key!r} are not finite")
    return normalizers


def _normalizers_of(state: dict[str, Any]) -> dict[str, Normalizer]:
    if not state["norm_obs"]:
        return {}
    epsilon, clip = float(_array(state["epsilon"])), float(_array(state["clip_obs"]))
    moments = {key: state["obs_rms"][key].state for key in state.get("norm_obs_keys", state["obs_rms"])}
    return {
        key: Normalizer(_array(values["mean"]), np.sqrt(_array(values["var"]) + epsilon), clip)
        for key, values in moments.items()
    }


class _Inert:
    """Stands in for every class and function that a pickle names, and only records what it is given."""

    origin: str
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> "_Inert":
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __call__(self, *arguments: Any) -> "_Inert":
        return self

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        """Drop an entry of an `OrderedDict`, which older Gymnasium spaces hold."""


class _InertUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Inert]:
        return type("Inert", (_Inert,), {"origin": f"{module}.{name}"})


def _array(value: Any) -> np.ndarray:
    """Rebuild a number, or an array of numbers, from the record of how NumPy pickled it."""
    if not isinstance(value, _Inert):
        return np.array(value, np.float64)
    if value.origin.endswith(".scalar"):
        (dtype, data), shape, order = value.arguments, (), "C"
    elif value.origin.endswith("._frombuffer"):
        data, dtype, shape, order = value.arguments[:4]
    else:
        _, shape, dtype, is_fortran, data = value.state
        order = "F" if is_fortran else "C"
    (code, *_), (_, byte_order, *_) = dtype.arguments, dtype.state
    return np.frombuffer(data, byte_order + code).reshape(shape, order=order).astype(np.float64)  # type: ignore[call-overload]
