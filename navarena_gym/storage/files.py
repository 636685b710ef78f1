"""Writes files so that no reader sees half of one, and hashes them."""

import contextlib
import functools
import hashlib
import os
import re
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

from navarena_gym.core.cache_folder import cache_root
from navarena_gym.core.errors import NavArenaError

_PARTIAL_FILES = f".*.{'[0-9a-f]' * 32}.partial"
# A writer holds no lock just after it creates its file, nor just before it renames it.
_SECONDS_UNTIL_ABANDONED = 10
_SECONDS_UNTIL_ABANDONED_WITHOUT_LOCKS = 24 * 60 * 60
# File times are as coarse as two seconds, so a file that is newer than this can change again and keep its times.
_SECONDS_UNTIL_SETTLED = 2
_LEAST_NOTED_BYTES = 1 << 23
_PAUSES_FOR_READERS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


class FileInUseError(NavArenaError, PermissionError):
    """A file cannot be replaced."""


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file for bytes that takes the place of `path` only once it is complete and on disk.

    Until then it is a hidden `.partial` file beside `path`. An error removes that file, and a kill leaves it for
    `remove_abandoned_writes`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            with contextlib.suppress(OSError):  # Not every file system has locks.
                filelock.lock_descriptor(file.fileno(), blocking=False)
            yield file
            file.flush()
            os.fsync(file.fileno())
        replace_file(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def replace_file(new: Path, path: Path) -> None:
    """Move the file `new` to `path`, even on Windows while another program is reading `path`.

    Windows renames nothing over an open file. Most readers soon close it, and one that does not still lets it be
    written over. If a program has locked it against that too, `new` is kept beside it and the error says where.
    """
    for pause in _PAUSES_FOR_READERS:
        with contextlib.suppress(PermissionError):
            new.replace(path)
            return
        time.sleep(pause)
    try:
        with new.open("rb") as source, path.open("r+b") as target:
            shutil.copyfileobj(source, target)
            target.truncate()
            target.flush()
            os.fsync(target.fileno())
    except OSError as error:
        kept = new.replace(path.with_name(f"new-{path.name}"))
        raise FileInUseError(f"{path} is read-only, or open in another program. The new one is {kept}") from error
    new.unlink()


def remove_abandoned_writes(folder: Path) -> None:
    """Delete the `.partial` files that killed processes left. One that a live process is writing stays."""
    for partial in folder.glob(_PARTIAL_FILES):
        with contextlib.suppress(OSError):  # It has been finished meanwhile, or is another user's.
            if _is_abandoned(partial):
                partial.unlink()


def _is_abandoned(partial: Path) -> bool:
    idle_seconds = time.time() - partial.stat().st_mtime
    if idle_seconds < _SECONDS_UNTIL_ABANDONED:
        return False
    with partial.open("r+b") as file:
        try:
            return filelock.lock_descriptor(file.fileno(), blocking=False)
        except OSError:
            return idle_seconds > _SECONDS_UNTIL_ABANDONED_WITHOUT_LOCKS


def file_digest(path: Path) -> str:
    """Return a file's SHA-256, which is remembered for as long as the file is unchanged."""
    status = path.stat()
    if abs(time.time() - max(status.st_mtime, status.st_ctime)) < _SECONDS_UNTIL_SETTLED:
        return _hash_file(path)
    return _hash_settled_file(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(maxsize=4096)
def _hash_settled_file(path: Path, size: int, *times: int) -> str:
    """A large file's hash is also kept on disk, or every process would begin by reading all the scans of its split."""
    if size < _LEAST_NOTED_BYTES:
        return _hash_file(path)
    note = cache_root() / "hashes" / hashlib.sha256(ascii((path, size, times)).encode()).hexdigest()[:32]
    with contextlib.suppress(OSError):
        if re.fullmatch(b"[0-9a-f]{64}", noted := note.read_bytes()):
            return noted.decode()
    digest = _hash_file(path)
    with contextlib.suppress(OSError):  # A half-written note is too short to be believed.
        note.parent.mkdir(exist_ok=True)
        note.write_text(digest, "ascii")
    return digest


def _hash_file(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
