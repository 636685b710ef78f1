"""Keeps two writers out of one output, on one machine or across a cluster."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from navarena_gym.core.errors import NavArenaError
from navarena_gym.storage.files import remove_abandoned_writes

_LOCK_ENDING = ".navarena-lock"


class OutputInUseError(NavArenaError, RuntimeError):
    """Another command is writing to the same output."""


@contextlib.contextmanager
def lock_output(path: str | os.PathLike[str], wait: bool = False) -> Iterator[None]:
    """Be the only writer of a folder or file for the length of a `with` block, or `wait` for that, or else raise.

    The operating system holds the lock, so it ends with this process however that ends, and child processes do not
    inherit it. It holds between machines on any file system that supports `flock`. It is not reentrant. Every spelling
    of `path`, and every link to it, shares one lock.

    The output is not created. The lock's own file is hidden beside it, and is removed afterwards. Only a folder that is
    a mount point, or whose parent is read-only, has that file inside it. The `.partial` files that a killed writer left
    in the folder are removed.
    """
    lock_file = _lock_file_of(Path(path).resolve())
    lock = filelock.FileLock(lock_file, timeout=-1 if wait else 0)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
        # NFS only renames a file that is removed while open, so filelock may not see that it has locked an old one.
        while not lock_file.exists():
            lock.release()
            lock.acquire()
    except filelock.Timeout:
        raise OutputInUseError(
            f"{path} is in use: another command is writing to it. Wait for that one to end, or choose another output."
        ) from None
    except OSError as error:
        raise NavArenaError(f"{path} cannot be written: {error.strerror} ({error.filename or lock_file})") from error
    owner = os.getpid()
    try:
        remove_abandoned_writes(Path(path))
        yield
    finally:
        if os.getpid() == owner:  # A forked child may leave this block too.
            # The file goes while it is still locked. Afterwards, it could be the next writer's.
            with contextlib.suppress(OSError):
                lock_file.unlink()
            lock.release()


def _lock_file_of(output: Path) -> Path:
    # Two containers that mount one volume share its inside, but not the folder above it.
    if os.path.ismount(output) or (output.is_dir() and not os.access(output.parent, os.W_OK)):
        return output / _LOCK_ENDING
    return output.with_name(f".{output.name}{_LOCK_ENDING}")
