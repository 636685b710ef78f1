"""Keeps the results of slow work on disk, and maps them into memory so that processes share one copy."""

import contextlib
import hashlib
import mmap
import os
import shutil
import struct
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from navarena_gym.core.cache_folder import cache_root, read_only_roots
from navarena_gym.core.errors import NavArenaError
from navarena_gym.core.settings import bytes_from_environment
from navarena_gym.kernels.packed import ALIGNMENT, PackedArrays, PackedStream
from navarena_gym.storage.files import atomic_write, remove_abandoned_writes
from navarena_gym.storage.locks import lock_output

_HEADER = struct.Struct("<8sQI")  # Magic and version, length, checksum.
_MAGIC = b"NAVPACK1"
# Checked entries get this modification time. Any later write changes it, so large entries need no second reading.
_CHECKED_TIME = 1_000_000_000
_ALWAYS_CHECKED_BYTES = 1 << 22


def cached_arrays(kind: str, key: str, build: Callable[[], PackedArrays | PackedStream]) -> PackedArrays:
    """Return arrays from the cache folder, mapped read-only, or in memory if they cannot be stored.

    `build` makes them if they are absent or damaged, in one process while any others wait. `key` must cover all that
    they depend on, and `kind` is a word for the file's name.
    """
    path = _entry_path(kind, key, ".bin")
    for place in path, *(root / path.parent.name / path.name for root in read_only_roots()):
        if stored := _open_entry(place):
            return stored
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(NavArenaError):  # Without a lock, the work is only done twice.
            stack.enter_context(lock_output(path, wait=True))
        if stored := _open_entry(path):
            return stored
        built = build()
        with contextlib.suppress(OSError):  # A full or read-only disk costs only time.
            _write_entry(path, built)
        return _open_entry(path) or built.loaded()


def disk_limit() -> int:
    """Return the most bytes that the cache may take."""
    return _limit(sum(status.st_size for status, _ in _entries(cache_root() / "scenes")))


def cached_file(kind: str, key: str, suffix: str, write: Callable[[Path], None]) -> Path:
    """Return a file in the cache folder for another program to read. `write` makes it if it is absent or changed."""
    path = _entry_path(kind, key, suffix)
    if not path.is_file() or path.stat().st_mtime != _CHECKED_TIME:
        _make_room(path.parent, 0)
        write(path)
    _mark_checked_and_used(path)
    return path


def _entry_path(kind: str, key: str, suffix: str) -> Path:
    return cache_root() / "scenes" / f"{kind}-{hashlib.sha256(key.encode()).hexdigest()[:32]}{suffix}"


def _write_entry(path: Path, built: PackedArrays | PackedStream) -> None:
    _make_room(path.parent, built.nbytes)
    with atomic_write(path) as file:
        checksum = 0
        file.seek(ALIGNMENT)
        for piece in built.pieces():
            file.write(piece.data)
            checksum = zlib.crc32(piece.data, checksum)
        file.seek(0)
        file.write(_HEADER.pack(_MAGIC, built.nbytes, checksum))
    _mark_checked_and_used(path)


def _open_entry(path: Path) -> PackedArrays | None:
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        magic, length, checksum = _HEADER.unpack_from(mapped)
    except (OSError, ValueError, struct.error):
        return None
    if magic != _MAGIC or status.st_size != ALIGNMENT + length:
        return None
    buffer = np.frombuffer(mapped, np.uint8, offset=ALIGNMENT)
    trusted = status.st_mtime == _CHECKED_TIME and length > _ALWAYS_CHECKED_BYTES
    if not trusted and zlib.crc32(buffer.data) != checksum:
        return None
    _mark_checked_and_used(path)
    return PackedArrays(buffer)


def _mark_checked_and_used(path: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(path, (time.time(), _CHECKED_TIME))


def _entries(folder: Path) -> list[tuple[os.stat_result, Path]]:
    entries = []
    for path in folder.glob("*"):
        with contextlib.suppress(FileNotFoundError):
            entries.append((path.stat(), path))
    return entries


def _limit(used: int) -> int:
    # The cache never takes more than three quarters of the space that the disk would have free without it.
    return min(bytes_from_environment("NAVARENA_DISK_GB", 64), (used + shutil.disk_usage(cache_root()).free) * 3 // 4)


def _make_room(folder: Path, needed: int) -> None:
    """Delete the entries used longest ago. A process that has one mapped keeps its pages."""
    remove_abandoned_writes(folder)
    entries = _entries(folder)
    used = sum(status.st_size for status, _ in entries)
    excess = needed + used - _limit(used)
    for status, path in sorted(entries, key=lambda entry: entry[0].st_atime):
        if excess <= 0:
            break
        if not path.name.startswith("."):  # A hidden file is still being written. It counts, but it stays.
            with contextlib.suppress(PermissionError):  # Windows deletes no file that is mapped, so the next one goes.
                path.unlink(missing_ok=True)
                excess -= status.st_size
