"""Where compiled kernels and prepared scenes are kept."""

import atexit
import contextlib
import functools
import os
import shutil
import sys
import tempfile
from pathlib import Path


@functools.cache
def cache_root() -> Path:
    """Return `$NAVARENA_CACHE_DIR`, or else `navarena` in the user's cache folder, and create it if need be.

    If it cannot be written, a temporary folder stands in, and a line on stderr says so. The home folder never does,
    since people set the variable to stay within its quota.
    """
    chosen = _chosen_folder()
    try:
        return _writable_folder(Path(chosen).expanduser().absolute())
    except (OSError, RuntimeError) as error:  # `expanduser` raises the latter when there is no home folder.
        folder = _private_temporary_folder()
        message = f"NavArena Gym cannot write to its cache {chosen} ({error}). What that lacks is kept in {folder}."
        print(message, file=sys.stderr)
        return folder


@functools.cache
def read_only_roots() -> tuple[Path, ...]:
    """Return the chosen cache folder if `cache_root` stands in for it. What it already holds is still used."""
    with contextlib.suppress(RuntimeError):
        if (chosen := Path(_chosen_folder()).expanduser().absolute()) != cache_root():
            return (chosen,)
    return ()


def _chosen_folder() -> str:
    return os.environ.get("NAVARENA_CACHE_DIR") or f"{os.environ.get('XDG_CACHE_HOME') or '~/.cache'}/navarena"


def _writable_folder(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


def _private_temporary_folder() -> Path:
    # Compiled kernels are loaded from here, so a folder that another user made will not do.
    with contextlib.suppress(OSError, AttributeError):
        folder = Path(tempfile.gettempdir()) / f"navarena-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        if folder.lstat().st_uid == os.getuid():
            return _writable_folder(folder)
    folder = Path(tempfile.mkdtemp(prefix="navarena-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
