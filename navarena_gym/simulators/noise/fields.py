"""The check on the numeric settings of a noise model."""

import math
import numbers

from navarena_gym.core.errors import SettingError


def store_as_float(model: object, name: str, *, least: float = 0.0) -> None:
    """Check one field of a frozen model, and store it as a Python float, which JSON can hold."""
    value = getattr(model, name)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and math.isfinite(value) and value >= least):
        limit = f" of at least {least:g}" if math.isfinite(least) else ""
        raise SettingError(f"{type(model).__name__}'s {name} must be a finite number{limit}, not {value!r}")
    object.__setattr__(model, name, float(value))
