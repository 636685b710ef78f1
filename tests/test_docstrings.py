"""What users call has a full docstring, and its examples run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.vector import NavVectorEnv

CHECKOUT = Path(__file__).resolve().parents[1]
PACKAGES = ("", ".benchmark", ".compat", ".forge", ".generate", ".metrics", ".sb3", ".server", ".wrappers")
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    for root in (CHECKOUT, CHECKOUT / "agents")
    for path in root.glob("navarena_*/**/*.py")
    if ">>> " in path.read_text("utf-8")
)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_run(name):
    failed, attempted = doctest.testmod(importlib.import_module(name), optionflags=doctest.ELLIPSIS)
    assert attempted and not failed


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("navarena_")


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def public_things():
    """Those that the packages export, and those that the manual or an example imports."""
    yield from (NavEnv, NavVectorEnv)
    for package in PACKAGES:
        module = importlib.import_module(f"navarena_gym{package}")
        yield from (getattr(module, name) for name in module.__all__)
    for page in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("examples/**/*.py")):
        for module, names in re.findall(r"^from (navarena_[\w.]+) import ([\w, ]+)$", page.read_text("utf-8"), re.M):
            yield from (getattr(importlib.import_module(module), name.strip()) for name in names.split(","))


def faults(name, thing, function=None):
    text = inspect.getdoc(thing) or ""
    if inspect.isclass(thing):  # A base class may explain the arguments that it brings.
        text += "".join(base.__doc__ or "" for base in filter(is_ours, thing.__mro__[1:]))
    if text and hasattr(thing, "__dataclass_fields__"):  # A setting is described in the string below its field.
        text += " ".join(re.findall(r'^    (\w+): .*\n    """', inspect.getsource(thing), re.M))
    if not text or text.startswith(f"{name}("):  # A dataclass without a docstring is given its signature.
        yield f"{name} has no docstring"
    elif is_ours(function) and (unnamed := [word for word in parameters(function) if word not in text]):
        yield f"{name} does not name {', '.join(unnamed)}"


def class_faults(kind):
    if not issubclass(kind, Exception):
        yield from faults(kind.__name__, kind, kind.__init__)
    for base in filter(is_ours, kind.__mro__):
        fields = getattr(base, "__dataclass_fields__", ())
        for name in (name for name in vars(base) if not name.startswith("_") and name not in fields):
            member = getattr(base, name, None)
            if inspect.isroutine(member) and is_ours(member):
                yield from faults(f"{base.__name__}.{name}", member, member)
            elif isinstance(member, property):
                yield from faults(f"{base.__name__}.{name}", member)


def test_public_classes_and_functions_give_their_arguments():
    found = set()
    for thing in filter(is_ours, public_things()):
        if inspect.isclass(thing):
            found.update(class_faults(thing))
        elif inspect.isfunction(thing):
            found.update(faults(thing.__name__, thing, thing))
    assert not found, "\n".join(sorted(found))
