"""The compressed splat formats, which gsply unpacks: SPZ, SOG and SuperSplat's PLY."""

import zipfile
from pathlib import Path
from types import ModuleType

import numpy as np

from navarena_gym.core.errors import NavArenaError, import_extra
from navarena_gym.scenes.splats.cloud import Splats, check_splat_count
from navarena_gym.scenes.splats.values import splats_from_trained

_READERS = {".spz": "read_spz", ".sog": "sogread", ".ply": "plyread"}
_SPZ_BEGINNINGS = (b"\x1f\x8b\x08", b"NGSP")


def check_header(path: Path) -> None:
    """Raise if `path` is plainly not of the format that its ending says, or if the library that reads it is absent."""
    with path.open("rb") as file:
        if path.suffix.lower() == ".spz" and not file.read(4).startswith(_SPZ_BEGINNINGS):
            raise ValueError("not an SPZ file: it starts as neither gzip nor NGSP")
        if path.suffix.lower() == ".sog" and not zipfile.is_zipfile(file):
            raise ValueError("not a SOG file: it is no zip archive, or it is truncated")
    _library(path)


def read(path: Path) -> Splats:
    """Read the splats of `path`, in its own frame."""
    check_header(path)
    try:
        data = getattr(_library(path), _READERS[path.suffix.lower()])(path)
    except (NavArenaError, MemoryError):
        raise
    except Exception as error:  # It passes on whatever its decoders raise.
        raise ValueError(f"it is damaged or truncated: {error}") from error
    check_splat_count(len(data.means))
    harmonics = None if data.shN is None or not data.shN.size else data.shN
    return splats_from_trained(data.means, data.sh0, data.opacities, data.scales, np.roll(data.quats, -1, 1), harmonics)


def _library(path: Path) -> ModuleType:
    purpose = f"{path} holds compressed splats, which"
    if path.suffix.lower() == ".sog":
        import_extra("imagecodecs", "splats", purpose)
    return import_extra("gsply", "splats", purpose)
