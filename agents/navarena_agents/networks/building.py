"""Makes the network that a recipe or a checkpoint names."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from gymnasium import spaces
from torch import nn

from navarena_agents.networks.gru import GruNetwork
from navarena_agents.networks.network import Network
from navarena_agents.networks.pretrained import PretrainedEncoder, PretrainedWords
from navarena_agents.networks.waypoint import WaypointNetwork
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import import_reference
from navarena_gym.core.settings import check_choice

_BUILT_IN: dict[str, type[Network]] = {"gru": GruNetwork, "waypoint": WaypointNetwork}
_PRETRAINED = "transformers:"


def build_network(
    name: str,
    arguments: Mapping[str, Any],
    observation_space: spaces.Dict,
    action_space: spaces.Space[Any],
    vocabulary: Sequence[str] | None = None,
) -> Network:
    """Make a network with fresh weights.

    Args:
        name: `gru`, `waypoint`, or a subclass of `Network` as `module:Class` or `file.py:Class`.
        arguments: Its keywords. Each value of `encoders` is a name, and becomes a module.
        observation_space: One environment's.
        action_space: One environment's.
        vocabulary: The dataset's, by which a pretrained encoder reads the instruction. With None it is UTF-8 bytes.

    Raises:
        SettingError: The class cannot be found or does not take these arguments.
    """
    network_class, keywords = network_class_of(name), dict(arguments)
    if encoders := keywords.get("encoders"):
        keywords["encoders"] = {
            key: _encoder(key, str(source), observation_space, network_class.reads_grids, vocabulary)
            for key, source in encoders.items()
        }
    try:
        inspect.signature(network_class).bind(observation_space, action_space, **keywords)
    except TypeError as error:
        raise SettingError(f"The network {name} does not take these network_args: {error}") from None
    return network_class(observation_space, action_space, **keywords)


def network_class_of(name: str) -> type[Network]:
    """Return the class that a recipe's `network` names."""
    if ":" not in name:
        check_choice("network (or give module:Class)", name, _BUILT_IN)
    return _BUILT_IN.get(name) or import_reference(name, "network", Network)


def users_classes(name: str, arguments: Mapping[str, Any]) -> list[str]:
    """Return the classes that `build_network` would import for this `name` and these `arguments`."""
    named = [name, *map(str, (arguments.get("encoders") or {}).values())]
    return [source for source in named if ":" in source and not source.startswith(_PRETRAINED)]


def _encoder(
    key: str, source: str, observation_space: spaces.Dict, keeps_cells: bool, vocabulary: Sequence[str] | None
) -> nn.Module:
    check_choice("observation to encode:", key, observation_space.spaces)
    space: Any = observation_space[key]
    if not source.startswith(_PRETRAINED):
        return import_reference(source, "encoder", nn.Module)(space)
    if key == "instruction":
        if space.high.max() >= len(vocabulary or range(256)):
            raise SettingError("A pretrained encoder reads the dataset's own tokens, so leave out `tokenizer`")
        return PretrainedWords(source.removeprefix(_PRETRAINED), vocabulary)
    return PretrainedEncoder(space, source.removeprefix(_PRETRAINED), keeps_cells)
