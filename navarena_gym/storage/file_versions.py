"""Tells one version of a scene from the next, without opening any of its files.

A mesh names textures, and a composed scene names configs that name meshes. Those names are known only once the file
has been read, so readers note them here as they go. A file that nothing has read cannot be stale.
"""

from pathlib import Path

Stamp = tuple[int, int, int] | None

_FIRST_STAMPS: dict[Path, Stamp] = {}
_NAMED_BY: dict[Path, set[Path]] = {}


def stamp_of(path: Path) -> Stamp:
    """Return a value that changes whenever `path` is saved again, and is None while there is no such file."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def note_named_files(file: Path, *named: Path | None) -> None:
    """Note that what is made of `file` also depends on the files `named`, whether or not they exist."""
    for path in filter(None, named):
        _NAMED_BY.setdefault(file.absolute(), set()).add(path := path.absolute())
        if path not in _FIRST_STAMPS:
            _FIRST_STAMPS[path] = stamp_of(path)


def version_of(*files: Path | None) -> tuple[object, ...]:
    """Return a cache key that changes when one of `files` is saved again, or any file that they lead to.

    Of the latter it holds only those that have changed, so it is the same before and after `files` are first read.
    """
    given = [file.absolute() for file in files if file]
    reached: set[Path] = set()
    waiting = list(given)
    while waiting:
        new = _NAMED_BY.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    changed = frozenset(
        (path, stamp) for path in reached if (stamp := stamp_of(path)) != _FIRST_STAMPS.get(path, stamp)
    )
    return *map(stamp_of, given), changed
