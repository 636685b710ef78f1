"""Where caches live, and how files are written so that no reader sees half of one."""

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@functools.cache
def cache_root() -> Path:
    """The first writable of `$NAVARENA_CACHE_DIR`, the user's cache folder and a folder in the temporary one."""
    usual = f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/navarena"
    for candidate in (os.environ.get("NAVARENA_CACHE_DIR") or usual, usual):
        with contextlib.suppress(OSError, RuntimeError):
            folder = Path(candidate).expanduser().absolute()
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return _private_temporary_folder()


def _private_temporary_folder() -> Path:
    # Compiled kernels are loaded from here, so a folder that another user made will not do.
    with contextlib.suppress(OSError, AttributeError):
        folder = Path(tempfile.gettempdir()) / f"navarena-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid == os.getuid():
            return folder
    folder = Path(tempfile.mkdtemp(prefix="navarena-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, computed once for as long as the file is unchanged."""
    status = path.stat()
    return _file_digest(path, status.st_size, status.st_mtime_ns)


@functools.lru_cache(maxsize=4096)
def _file_digest(path: Path, size: int, modified: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def stable_seed(*parts: object) -> int:
    """A 63-bit number that depends only on the text of `parts`: the same in every process, unlike `hash`."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1
