"""Hashes the source code that a cached result depends on."""

import functools
import hashlib
import re
import sys
from pathlib import Path

_OWN_IMPORT = re.compile(rb"^from (navarena_(?:gym|agents)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# These check arguments, move bytes and run threads. No kernel can call them, and they shape no cached result.
IGNORED_MODULES = (
    "navarena_gym.core.cache_folder",
    "navarena_gym.core.errors",
    "navarena_gym.core.settings",
    "navarena_gym.kernels.ahead",
    "navarena_gym.kernels.cache",
    "navarena_gym.kernels.source_digest",
    "navarena_gym.kernels.threads",
    "navarena_gym.storage",
)


def source_digest(*modules: str) -> str:
    """Hash some `modules` of this project and all others of it that they import, alike wherever they are installed.

    Only `from module import name` at the top level of a file is followed, and `IGNORED_MODULES` are left out.
    """
    reached, waiting = set(), list(modules)
    while waiting:
        name = waiting.pop()
        if name not in reached and not any(f"{name}.".startswith(f"{ignored}.") for ignored in IGNORED_MODULES):
            reached.add(name)
            waiting.extend(_read_module(name)[1])
    return hashlib.sha256(b"".join(_read_module(name)[0] for name in sorted(reached))).hexdigest()[:20]


@functools.cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """Return a module's hash and the names that it imports from this project, or nothing if it is no module."""
    package, *inner = module.split(".")
    root = getattr(sys.modules.get(package), "__path__", None)
    if not (root and (path := Path(root[0], *inner).with_suffix(".py")).is_file()):
        return b"", []
    source = path.read_bytes()
    imported = []
    for origin, names in _OWN_IMPORT.findall(source):
        imported += [origin, *(origin + b"." + name for name in re.findall(rb"\w+", names))]
    return hashlib.sha256(source).digest(), [name.decode() for name in imported]
