"""What has been loaded for scenes, shared by every environment of the process."""

import functools
import os
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from navarena_gym.core.protocols import Body
from navarena_gym.core.settings import bytes_from_environment, check_count
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.scenes.annotations import Annotations
from navarena_gym.scenes.scene import Scene

Loaded = TypeVar("Loaded")

# A mapped file holds a descriptor open, and many systems allow only 256.
_MOST_MAPPED = 128
# Endless training meets a new house every second or so, and would fill any limit in bytes with houses never seen again.
_MOST_ENTRIES = 512


class SceneCache:
    """Drops the entries used longest ago once their `nbytes` add up to more than the limit.

    An entry that an environment is using lives on, and is still shared, until that environment moves on.
    """

    def __init__(self) -> None:
        self._limit: int | None = None
        self._recent: OrderedDict[Hashable, Any] = OrderedDict()
        self._alive: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._mapped = 0
        self.nbytes = 0
        self.renew_lock()

    def renew_lock(self) -> None:
        """Replace the lock, which a forked child may have inherited while it was held."""
        self._lock = threading.RLock()

    @property
    def limit(self) -> int:
        """The most bytes to keep."""
        if self._limit is None:
            self._limit = bytes_from_environment("NAVARENA_CACHE_GB", 2)
        return self._limit

    def set_limit(self, nbytes: int) -> None:
        """Keep at most `nbytes` from now on."""
        check_count("the scene cache's limit in bytes", nbytes, least=0)
        with self._lock:
            self._limit = nbytes
            self._evict()

    def get(self, key: Hashable, load: Callable[[], Loaded]) -> Loaded:
        """Return the entry for `key`, calling `load` if there is none."""
        with self._lock:
            entry = self._recent.get(key)
            if entry is not None:
                self._recent.move_to_end(key)
                return entry
            entry = self._alive.get(key)
            if entry is None:
                entry = self._alive[key] = load()
            self._recent[key] = entry
            self._account(entry, 1)
            self._evict()
            return entry

    def _evict(self) -> None:
        while self.nbytes > self.limit or self._mapped > _MOST_MAPPED or len(self._recent) > _MOST_ENTRIES:
            self._account(self._recent.popitem(last=False)[1], -1)

    def _account(self, entry: Any, sign: int) -> None:
        self.nbytes += sign * entry.nbytes
        self._mapped += sign * getattr(entry, "is_mapped", False)


SCENE_CACHE = SceneCache()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=SCENE_CACHE.renew_lock)


def navmesh_of(scene: Scene, body: Body) -> NavMesh:
    """Return the navmesh of `scene` for `body`, from the cache if it is there."""
    return SCENE_CACHE.get(("navmesh", scene, body), lambda: scene.load_navmesh(body))


@functools.lru_cache(maxsize=64)
def annotations_of(scene: Scene) -> Annotations:
    """Return the annotations of `scene`. Recent ones are kept."""
    return scene.annotations()


@functools.lru_cache(maxsize=64)
def labels_of(scene: Scene) -> Mapping[int, str]:
    """Return the name of each semantic id of `scene`. Recent ones are kept."""
    return scene.semantic_labels()
