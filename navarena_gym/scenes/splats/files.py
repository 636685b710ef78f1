"""Reads and writes Gaussian splat files, each in the file's own frame."""

from os import PathLike
from pathlib import Path
from types import ModuleType

from navarena_gym.core.errors import DataNotFoundError
from navarena_gym.scenes.splats import compact as splat_compact
from navarena_gym.scenes.splats import packed as splat_packed
from navarena_gym.scenes.splats import ply as splat_ply
from navarena_gym.scenes.splats.cloud import Splats
from navarena_gym.storage.file_errors import while_reading
from navarena_gym.storage.files import atomic_write

# Each reader has `check_header(path)` and `read(path)`, which raise ValueError.
_READERS = {".ply": splat_ply, ".splat": splat_compact, ".spz": splat_packed, ".sog": splat_packed}
SPLAT_SUFFIXES = tuple(_READERS)

_CONVERTIBLE = {
    ".ksplat": "KSPLAT",
    ".lcc": "XGRIDS's LCC",
    ".lcc2": "XGRIDS's LCC2",
}
_CHECKPOINT_SUFFIXES = (".ckpt", ".pt", ".pth")
FOREIGN_SUFFIXES = tuple(_CONVERTIBLE)
_WRONG_BEGINNINGS = {
    b"version https://git-lfs": "it is a Git LFS pointer, not the file itself: run git lfs pull",
    b"\x1f\x8b\x08": "it is compressed with gzip: unpack it, or if it is an SPZ file, give it the ending .spz",
    b"PK\x03\x04": "it is a zip archive: unpack it, or if it is a SOG file, give it the ending .sog",
}


def read_splats(path: str | PathLike[str]) -> Splats:
    """Read Gaussian splats, in the file's own frame.

    Args:
        path: A `.ply` file, plain or compressed, or a `.splat`, `.spz` or `.sog` file.

    Raises:
        DataNotFoundError: There is no such file.
        FileFormatError: The file is damaged or of another format.
    """
    with while_reading(Path(path)):
        return _reader(Path(path)).read(Path(path))


def check_splat_header(path: str | PathLike[str]) -> None:
    """Raise what `read_splats` would for a missing or truncated file or another format, without loading it."""
    with while_reading(Path(path)):
        _reader(Path(path)).check_header(Path(path))


def is_splat_file(path: str | PathLike[str]) -> bool:
    """Return whether `path` has a splat format's ending, and for a `.ply` such a header. It may still be unreadable."""
    path = Path(path)
    try:
        if path.suffix.lower() == ".ply":
            return path.is_file() and splat_ply.holds_gaussians(path)
    except (ValueError, OSError):
        return False
    return path.suffix.lower() in SPLAT_SUFFIXES


def write_ply(splats: Splats, path: str | PathLike[str]) -> None:
    """Write splats atomically in the standard 3DGS layout, with labels in the extra property `semantic_id`."""
    splats.check_shapes()
    with atomic_write(Path(path)) as file:
        splat_ply.write(splats, file)


def write_splat(splats: Splats, path: str | PathLike[str], least_opacity_logit: float = -5.0, sort: bool = True) -> int:
    """Write splats atomically in the compact format, 32 bytes each without harmonics or labels, and return how many.

    `sort` puts the largest volume times opacity first, so that a viewer can show the file while it loads.
    """
    splats.check_shapes()
    records = splat_compact.encode(splats, least_opacity_logit, sort)
    with atomic_write(Path(path)) as file:
        file.write(records.data)
    return len(records)


def _reader(path: Path) -> ModuleType:
    if not path.is_file():
        raise DataNotFoundError(f"The splat file {path} {'is not a file' if path.exists() else 'does not exist'}")
    suffix = path.suffix.lower()
    if suffix in _CONVERTIBLE:
        raise ValueError(f"{_CONVERTIBLE[suffix]} format is not read: {splat_ply.conversion_advice(path)}")
    if suffix in _CHECKPOINT_SUFFIXES:
        raise ValueError(
            "a training checkpoint is not read, since loading one can run code: export a .ply with the program that"
            " trained it (for Nerfstudio, ns-export gaussian-splat)"
        )
    if suffix not in _READERS:
        raise ValueError(f"a splat file must be one of {', '.join(SPLAT_SUFFIXES)}: convert it to .ply")
    with path.open("rb") as file:
        beginning = file.read(32)
    if not beginning:
        raise ValueError("the file is empty")
    for magic, problem in _WRONG_BEGINNINGS.items():
        if beginning.startswith(magic) and not problem.endswith(suffix):
            raise ValueError(problem)
    return _READERS[suffix]
