"""Where compiled kernels and prepared scenes are kept."""

import atexit
import contextlib
import functools
import os
import shutil
import tempfile
from pathlib import Path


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
