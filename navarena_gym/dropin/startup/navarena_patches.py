"""Lets code from 2021 run on today's Python and NumPy. A patch acts only where the code would otherwise raise."""

import builtins
import contextlib
import functools
import importlib.util
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

_NUMPY_BUILTIN_ALIASES = {
    "bool": bool,
    "complex": complex,
    "float": float,
    "int": int,
    "long": int,
    "object": object,
    "str": str,
    "unicode": str,
}
_NUMPY_OLD_NAMES = {
    "Inf": "inf",
    "Infinity": "inf",
    "NAN": "nan",
    "NaN": "nan",
    "alltrue": "all",
    "bool8": "bool_",
    "complex_": "complex128",
    "cumproduct": "cumprod",
    "float_": "float64",
    "infty": "inf",
    "int0": "intp",
    "product": "prod",
    "round_": "round",
    "sometrue": "any",
    "string_": "bytes_",
    "unicode_": "str_",
}


def restore_numpy_aliases(numpy: Any) -> None:
    """Bring back the second names that NumPy 1.24 and 2.0 removed, such as `np.float`."""
    names = vars(numpy)
    aliases = _NUMPY_BUILTIN_ALIASES | {old: names[new] for old, new in _NUMPY_OLD_NAMES.items()}
    names.update({name: value for name, value in aliases.items() if name not in names})


def allow_unhashable_defaults(dataclasses: Any) -> None:
    """Accept the field defaults that Python 3.10 accepted: anything but a list, a dictionary or a set.

    As it was then, every instance shares the one default object.
    """
    if sys.version_info < (3, 11):
        return
    strict_dataclass = dataclasses.dataclass

    def is_newly_refused(value: Any) -> bool:
        return type(value).__hash__ is None and not isinstance(value, list | dict | set)

    @functools.wraps(strict_dataclass)
    def dataclass(cls: Any = None, /, **options: Any) -> Any:
        if cls is None:
            return functools.partial(dataclass, **options)
        hidden: dict[str, Any] = {}
        while True:
            try:
                made = strict_dataclass(cls, **options)
                break
            except ValueError as error:
                name = str(error).partition(" for field ")[2].partition(" is not allowed: use default_factory")[0]
                declared = getattr(cls, name, None)
                field = declared if isinstance(declared, dataclasses.Field) else dataclasses.field(default=declared)
                if not is_newly_refused(field.default):
                    raise
                hidden[name] = field.default
                field.default, field.default_factory = dataclasses.MISSING, functools.partial(hidden.get, name)
                setattr(cls, name, field)
        if not options.get("slots"):
            for name, default in hidden.items():
                setattr(made, name, default)
        return made

    dataclasses.dataclass = dataclass


def encode_numpy_scalars(json: Any) -> None:
    """Let `json` write NumPy's scalars. Sums that used to be `float64`, which it can write, may now be `float32`."""
    refuse = json.JSONEncoder.default

    @functools.wraps(refuse)
    def default(self: Any, value: Any) -> Any:
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, numpy.float32 | numpy.float16 | numpy.integer | numpy.bool_):
            return value.item()
        return refuse(self, value)

    json.JSONEncoder.default = default


@contextlib.contextmanager
def without_tensorflow() -> Iterator[None]:
    """VLN-CE's trainers import TensorFlow and never use it. If it is not installed, they get an empty module.

    Only they do: TensorBoard and Transformers would try to use a TensorFlow that they could find.
    """
    plain_import = builtins.__import__

    def lenient_import(name: str, globals: Any = None, *arguments: Any, **keywords: Any) -> Any:
        is_unused = name == "tensorflow" and (globals or {}).get("__name__", "").startswith("vlnce_baselines.")
        if is_unused and importlib.util.find_spec(name) is None:
            return ModuleType(name)
        return plain_import(name, globals, *arguments, **keywords)

    builtins.__import__ = lenient_import
    try:
        yield
    finally:
        if builtins.__import__ is lenient_import:
            builtins.__import__ = plain_import


AFTER_IMPORT = {"dataclasses": allow_unhashable_defaults, "json": encode_numpy_scalars, "numpy": restore_numpy_aliases}
DURING_IMPORT = {"vlnce_baselines": without_tensorflow}
