"""Makes the network that a recipe or a checkpoint names."""

import inspect
from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from torch import nn

from navarena_agents.networks.gru import GruNetwork
from navarena_agents.networks.network import Network
from navarena_agents.networks.pretrained import PretrainedEncoder
from navarena_gym.core.errors import SettingError
from navarena_gym.core.registry import import_users_code
from navarena_gym.core.settings import check_choice

_BUILT_IN = {"gru": GruNetwork}
_PRETRAINED = "transformers:"


def build_network(
    name: str, arguments: Mapping[str, Any], observation_space: spaces.Dict, action_space: spaces.Space[Any]
) -> Network:
    """Make a network with fresh weights.

    Args:
        name: `gru`, or a subclass of `Network` as `module:Class` or `file.py:Class`.
        arguments: Its keywords. Each value of `encoders` is a name, and becomes a module.
        observation_space: One environment's.
        action_space: One environment's.

    Raises:
        SettingError: The class cannot be found or does not take these arguments, or the actions are not discrete.
    """
    if not isinstance(action_space, spaces.Discrete):
        raise SettingError("A recipe with a `network` needs discrete actions. One without trains on any")
    if ":" not in name:
        check_choice("network (or give module:Class)", name, _BUILT_IN)
    network_class = _BUILT_IN.get(name) or _import_class(name, Network)
    keywords = dict(arguments)
    if encoders := keywords.get("encoders"):
        keywords["encoders"] = {key: _encoder(key, source, observation_space) for key, source in encoders.items()}
    try:
        inspect.signature(network_class).bind(observation_space, action_space, **keywords)
    except TypeError as error:
        raise SettingError(f"The network {name} does not take these network_args: {error}") from None
    return network_class(observation_space, action_space, **keywords)


def users_classes(name: str, arguments: Mapping[str, Any]) -> list[str]:
    """Return the classes that `build_network` would import for this `name` and these `arguments`."""
    named = [name, *map(str, (arguments.get("encoders") or {}).values())]
    return [source for source in named if ":" in source and not source.startswith(_PRETRAINED)]


def _encoder(key: str, source: str, observation_space: spaces.Dict) -> nn.Module:
    check_choice("observation to encode:", key, observation_space.spaces)
    space: Any = observation_space[key]
    if str(source).startswith(_PRETRAINED):
        return PretrainedEncoder(space, source.removeprefix(_PRETRAINED))
    return _import_class(str(source), nn.Module)(space)


def _import_class(name: str, base: type) -> Any:
    source, _, attribute = name.rpartition(":")
    found = getattr(import_users_code(source), attribute, None) if source else None
    if not (isinstance(found, type) and issubclass(found, base)):
        raise SettingError(f"{name!r} must name a subclass of {base.__name__}, as module:Class or file.py:Class")
    return found
