"""The config that a trainer pickled into its checkpoint, whether with yacs or with OmegaConf."""

import re
from pathlib import Path
from typing import Any

from navarena_agents.policies.published.torch_file import Placeholder
from navarena_gym.core.errors import FileFormatError

_REQUIRED: Any = object()
_REFERENCE = re.compile(r"\$\{(\.*)([\w.]+)\}")
_MOST_REFERENCES = 20


class SavedConfig:
    """A section of a config. Keys are matched in any case, since Habitat changed its own from upper to lower in 0.2.3.

    `node` is the section as `TorchFile` read it, and `key` is its name in its `parent`.
    """

    def __init__(self, path: Path, node: Any, parent: "SavedConfig | None" = None, key: str = "") -> None:
        self.path, self._parent, self._key = path, parent, key
        self.is_omegaconf = _is_omegaconf(node)
        items = _unwrapped(node)
        self._items = {str(name).lower(): value for name, value in items.items()} if isinstance(items, dict) else {}

    def __bool__(self) -> bool:
        return bool(self._items)

    def names(self) -> list[str]:
        """Return the section's keys in lower case, in their saved order."""
        return list(self._items)

    def section(self, key: str) -> "SavedConfig":
        """Return the section at `key`, in which dots separate the levels. One that does not exist is empty."""
        section = self
        for name in key.lower().split("."):
            section = SavedConfig(self.path, section._resolved(name), section, name)
        return section

    def sections(self) -> list["SavedConfig"]:
        """Return the sections inside this one, in their saved order."""
        return [section for name in self._items if (section := self.section(name))]

    def get(self, key: str, default: Any = _REQUIRED) -> Any:
        """Return the plain value at `key`, or `default` if it is absent or None. With no default, that raises."""
        outer, _, name = key.lower().rpartition(".")
        section = self.section(outer) if outer else self
        value = section._plain(section._resolved(name), name)
        if value is None and default is _REQUIRED:
            raise self.error(f"its config has no {section._full_key(name)}")
        return default if value is None else value

    def error(self, problem: str) -> FileFormatError:
        """Return the error for a `problem` with the config's layout."""
        return FileFormatError(
            self.path, f"{problem}. To assume the task's defaults, pass --agent-arg use_ckpt_config=false."
        )

    def _resolved(self, name: str) -> Any:
        """Follow OmegaConf's references, which are absolute as in `${a.b}` or relative as in `${..b}`."""
        section = self
        for _ in range(_MOST_REFERENCES):
            node = section._items.get(name)
            if not (isinstance(text := _unwrapped(node), str) and (reference := _REFERENCE.fullmatch(text))):
                return node
            levels_up = len(reference[1]) - 1  # Without dots it is -1, which goes on to the top.
            while section._parent is not None and levels_up != 0:
                section, levels_up = section._parent, levels_up - 1
            *outer, name = reference[2].lower().split(".")
            for key in outer:
                section = SavedConfig(self.path, section._items.get(key), section, key)
        raise self.error(f"{section._full_key(name)} in its config refers to itself")

    def _plain(self, node: Any, name: str) -> Any:
        value = _unwrapped(node)
        if isinstance(value, list | tuple):
            return [self._plain(item, name) for item in value]
        if not isinstance(value, str | int | float | None):
            raise self.error(f"{self._full_key(name)} in its config is no plain value")
        return None if value == "???" else value  # OmegaConf's mark for a missing value.

    def _full_key(self, name: str) -> str:
        return name if self._parent is None else self._parent._full_key(f"{self._key}.{name}")


def _is_omegaconf(node: Any) -> bool:
    return isinstance(node, Placeholder) and node.name.startswith("omegaconf.") and isinstance(node.state, dict)


def _unwrapped(node: Any) -> Any:
    """OmegaConf wraps each container and each value in a node. A yacs section is a dictionary already."""
    return node.state.get("_content", node.state.get("_val")) if _is_omegaconf(node) else node
