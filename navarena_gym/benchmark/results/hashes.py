"""Hashes of the code and the checkpoint behind a score, so that a resumed run cannot blend two models."""

import ast
import contextlib
import hashlib
import inspect
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from navarena_gym.benchmark.results.run_folder import RUN_FILES
from navarena_gym.core.registry import OWN_PACKAGES, is_installed
from navarena_gym.storage.files import file_digest


def checkpoint_digest(path: Path, extra_files: Sequence[Path] = ()) -> str | None:
    """Return the SHA-256 of the file or the folder at `path`, or None if there is neither.

    A folder's hidden files, compiled Python and the results of runs are left out: they change while the model does not.
    With `extra_files`, which are other parts of the same model, it is a hash of them all.
    """
    if extra_files:
        return _combined(str(checkpoint_digest(part)) for part in (path, *extra_files))
    if not path.is_dir():
        return file_digest(path) if path.is_file() else None
    entries = []
    for folder, subfolders, names in os.walk(path, followlinks=True):
        ignored = {"__pycache__", *(RUN_FILES if "episodes.jsonl" in names else ())}
        subfolders[:] = [name for name in subfolders if name not in ignored and not name.startswith(".")]
        files = (Path(folder, name) for name in names if name not in ignored and not name.startswith("."))
        entries += [f"{file.relative_to(path).as_posix()} {file_digest(file)}" for file in files if file.is_file()]
    return _combined(entries)


def code_digest(sources: Iterable[Any]) -> str | None:
    """Return a SHA-256 of users' classes, functions, modules and `.py` files, or None if none is at hand.

    It covers the files that define `sources` and the user's own files that those import, but not libraries.
    """
    digests, files = [], set[Path]()
    for source in sources:
        if isinstance(source, Path):
            _add_with_imports(source.resolve(), files)
            continue
        for part in _users_parts(source):
            module = part if isinstance(part, ModuleType) else sys.modules[part.__module__]
            file = Path(getattr(module, "__file__", None) or "").resolve()
            _add_with_imports(file, files)
            if module.__name__ == "__main__":
                # The script also holds the call, which changes when `resume=True` is added to it.
                files.discard(file)
                with contextlib.suppress(OSError, TypeError):
                    digests.append(inspect.getsource(part))
    digests += [hashlib.sha256(file.read_bytes()).hexdigest() for file in files]
    return _combined(digests) if digests else None


def _users_parts(source: Any) -> Iterator[Any]:
    """Yield a class and its bases, or a function or module, unless they are Python's or this project's."""
    for part in source.__mro__ if isinstance(source, type) else [source]:
        name = part.__name__ if isinstance(part, ModuleType) else getattr(part, "__module__", "")
        if name in sys.modules and name.partition(".")[0] not in (*OWN_PACKAGES, *sys.stdlib_module_names):
            is_library_base = part is not source and is_installed(getattr(sys.modules[name], "__file__", None) or "")
            if not is_library_base:
                yield part


def _add_with_imports(file: Path, found: set[Path]) -> None:
    if file in found or not file.is_file():
        return
    found.add(file)
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    for folder, parts in _imports(file, root):
        # Beside an installed package lie all the other libraries.
        is_own = parts[:1] == list(file.relative_to(root).parts[:1]) or folder != root or not is_installed(root)
        if is_own and not set(parts[:1]) & set(OWN_PACKAGES):
            for length in range(1, len(parts) + 1):
                module = folder.joinpath(*parts[:length])
                _add_with_imports(module.with_suffix(".py"), found)
                _add_with_imports(module / "__init__.py", found)


def _imports(file: Path, root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each name that `file` imports, in parts, with each folder in which the user may keep it."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # A compiled extension, or code for another Python.
        return
    folders = [root] if is_installed(root) else list(dict.fromkeys([root, file.parent, Path.cwd()]))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((folder, alias.name.split(".")) for alias in node.names for folder in folders)
        elif isinstance(node, ast.ImportFrom):
            package = node.module.split(".") if node.module else []
            bases = file.parents[node.level - 1 : node.level] if node.level else folders
            yield from ((folder, [*package, alias.name]) for alias in node.names for folder in bases)


def _combined(entries: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(entries)).encode(errors="backslashreplace")).hexdigest()
