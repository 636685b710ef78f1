"""YAML as people write it."""

import re
from pathlib import Path
from typing import Any

import yaml

from navarena_gym.core.errors import DataNotFoundError, FileFormatError

MOST_YAML_BYTES, MOST_YAML_DEPTH, MOST_YAML_VALUES = 1 << 20, 50, 100_000


class Loader(yaml.SafeLoader):
    """Reads 1e-4 as a number, which YAML 1.1 does not. Refuses repeated keys and runaway nesting."""

    def __init__(self, stream: Any) -> None:
        super().__init__(stream)
        self._depth = 0
        self._sizes: dict[int, int] = {}  # With aliases written out, since a few lines can stand for billions.

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._depth += 1
        if self._depth > MOST_YAML_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {MOST_YAML_DEPTH} deep")
        is_alias = self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if is_alias and id(node) not in self._sizes:
            raise yaml.YAMLError("an alias refers to the value that holds it")
        if not is_alias:
            if isinstance(node, yaml.MappingNode):
                self._refuse_repeated_keys(node)
            self._sizes[id(node)] = size = 1 + sum(self._sizes[id(child)] for child in _children(node))
            if size > MOST_YAML_VALUES:
                raise yaml.YAMLError(f"it has more than {MOST_YAML_VALUES:,} values")
        return node

    def _refuse_repeated_keys(self, mapping: yaml.MappingNode) -> None:
        """PyYAML would keep only the last. A key may still override one that `<<` brings in."""
        lines: dict[Any, int] = {}
        for node, _ in mapping.value:
            if isinstance(node, yaml.ScalarNode) and node.tag in self.yaml_constructors:
                key, line = self.construct_object(node), node.start_mark.line + 1
                if key in lines:
                    raise yaml.YAMLError(f"the key {node.value!r} on line {line} repeats that on line {lines[key]}")
                lines[key] = line


Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$"), "-+0123456789")


def read_yaml(path: Path) -> dict[Any, Any]:
    """Read a YAML file that holds a mapping.

    Args:
        path: The file.

    Raises:
        DataNotFoundError: There is no such file.
        FileFormatError: It is not valid YAML, repeats a key, is past a limit, or holds something else.
    """
    if not path.is_file():
        raise DataNotFoundError(f"There is no file at {path}")
    if path.stat().st_size > MOST_YAML_BYTES:
        raise FileFormatError(path, f"too large for a YAML file: the limit is {MOST_YAML_BYTES:,} bytes")
    try:
        content = yaml.load(path.read_bytes(), Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise FileFormatError(path, f"not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise FileFormatError(path, "it must be a mapping of settings to values")
    return content


def _children(node: yaml.Node) -> list[yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        return node.value if isinstance(node, yaml.SequenceNode) else []
    return [part for pair in node.value for part in pair]
