"""What a vector environment's arguments mean for each of its slots, whether it is local or served."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode

from navarena_gym.core.errors import ResetNeededError, SettingError
from navarena_gym.core.settings import check_choice, check_count

_OPTIONS_OF_AN_EPISODE = ("episode_index", "episode_id", "scene_id", "episode", "instruction")


def as_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    if not isinstance(mode, AutoresetMode):
        check_choice("autoreset_mode", mode, (one.value for one in AutoresetMode))
    return AutoresetMode(mode)


def require_no_endings(ended: Sequence[int], mode: AutoresetMode) -> None:
    """Refuse an action for the slots that have `ended`, unless it is to reset them."""
    if ended and mode != AutoresetMode.NEXT_STEP:
        raise ResetNeededError(
            f"Environments {ended} have ended: reset them, with the option reset_mask, or give them WAIT"
        )


def seeds_by_slot(seed: Any, count: int) -> list[int | None]:
    if seed is None or isinstance(seed, int | np.integer):
        return [None if seed is None else int(seed) + slot for slot in range(count)]
    if len(seed) != count:
        raise SettingError(f"seed must be one number or a list of {count}, not of {len(seed)}")
    return [None if one is None else int(one) for one in seed]


def reset_mask(options: dict[str, Any], count: int) -> np.ndarray:
    """Take the mask out of a reset's `options`."""
    mask = np.asarray(options.pop("reset_mask", np.ones(count, bool)))
    if mask.shape != (count,) or mask.dtype != bool:
        raise SettingError(f"reset_mask must be {count} booleans, not {mask!r:.80}")
    return mask


def options_by_slot(options: Mapping[str, Any], slots: Iterable[int], count: int) -> dict[int, Mapping[str, Any]]:
    """Return the reset options of some `slots`. One that chooses the episode may be a list, with an item for each."""
    lists = {}
    for name in _OPTIONS_OF_AN_EPISODE:
        value: Any = options.get(name)
        if isinstance(value := value.tolist() if hasattr(value, "tolist") else value, list | tuple | range):
            if len(value) != count:
                raise SettingError(
                    f"The reset option {name} must be one value or a list of {count}, not of {len(value)}"
                )
            lists[name] = value
    return {slot: {**options, **{name: values[slot] for name, values in lists.items()}} for slot in slots}


def chosen_slots(slots: Any, count: int) -> list[int]:
    """Return `slots`, which are numbers, a mask or None for all, as numbers."""
    array = np.arange(count) if slots is None else np.atleast_1d(slots)
    if array.dtype == bool and array.shape == (count,):
        return np.flatnonzero(array).tolist()
    for slot in array.tolist():
        check_count("a slot", slot, least=0, most=count - 1)
    return array.tolist()
