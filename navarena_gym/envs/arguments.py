"""The keywords that every environment takes: those of `EpisodeSource`, `Protocol` and `EnvOptions`."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypedDict

from numpy.typing import ArrayLike

from navarena_gym.core.errors import SettingError
from navarena_gym.core.protocols import Protocol
from navarena_gym.core.settings import check_settings, must_be, settings_of, up_to
from navarena_gym.datasets.locating import PathArgument
from navarena_gym.envs.episode_source import EpisodeSource, PathSetting
from navarena_gym.envs.transition import Transition
from navarena_gym.tasks.context import Tokenizer

_is_function = must_be("a function", callable)
_is_table = must_be("a path or False", lambda value: value is False or (isinstance(value, str | os.PathLike) and value))


def _is_range(name: str, value: Any) -> None:
    is_pair = isinstance(value, tuple) and len(value) == 2 and all(type(end) in (int, float) for end in value)
    if not (is_pair and 0 <= value[0] < value[1]):
        raise SettingError(f"{name} must be (shortest, longest) in metres, not {value!r:.80}")


@dataclass(frozen=True)
class EnvOptions:
    """The arguments that neither choose episodes nor change one setting of the protocol."""

    protocol: str | Protocol | None = None
    """The name of one of the task's protocols, or a `Protocol`. With None it is the one that the release was
    published for, or else the task's first."""
    longest_side: Annotated[int, up_to(math.inf)] | None = None
    """Shrinks the protocol's `rgb_size` and `depth_size` to at most this many pixels, keeping their shapes. A size that
    is given itself is not changed."""
    reward_fn: Annotated[Callable[[Transition], ArrayLike], _is_function] | None = None
    """Replaces the task's reward."""
    tokenizer: Annotated[Tokenizer, _is_function] | None = None
    """Turns an instruction into a list of token ids."""
    simulator: Literal["native", "habitat"] = "native"
    """Which simulator steps and draws."""
    gpu_id: Annotated[int, up_to(math.inf, least=0)] | None = None
    """The GPU to draw on, or None for the CPU."""
    render_mode: Literal["rgb_array"] | None = None
    """With `rgb_array`, `render` returns the RGB camera's image."""
    camera_config: PathSetting | None = None
    """A YAML file of named cameras."""
    camera_names: Sequence[str] | None = None
    """Which of those cameras to use, or None for all."""
    redwood_table: Annotated[PathArgument | Literal[False], _is_table] | None = None
    """The `.npy` file of Redwood's distortion table, which `depth_noise` needs. False leaves the distortion out, and
    the results list that as an override."""
    numeric_info: bool = False
    """Whether `info` holds numbers only, with the same keys at every step."""
    episodes_per_visit: Annotated[int, up_to(math.inf)] | None = None
    """How many episodes `reset` takes from one scene before it moves to another. With None it is at most 1,000. With
    fewer, training meets more scenes and loads more often."""
    distance_range: Annotated[tuple[float, float], _is_range] | None = None
    """The (shortest, longest) geodesic distance from start to goal of the episodes that `reset` draws. With None it
    draws them all."""

    def __post_init__(self) -> None:
        check_settings(self, EnvOptions)


ARGUMENTS = {**settings_of(EpisodeSource), **settings_of(Protocol), **settings_of(EnvOptions)}
del ARGUMENTS["name"]

_TYPES = {name: setting.annotation for name, setting in ARGUMENTS.items()}
EnvArguments: Any = TypedDict("EnvArguments", _TYPES, total=False)  # type: ignore[misc]
"""Every keyword of an environment, with its type."""
