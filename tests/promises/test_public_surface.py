"""A program that was written for one release works in the next. `public_surface.txt` may gain lines, and lose none."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

import click

from navarena_gym.cli.main import main
from navarena_gym.envs.arguments import ARGUMENTS
from navarena_gym.envs.env import NavEnv
from navarena_gym.envs.habitat_lab import HabitatLabEnv
from navarena_gym.envs.registration import BUILT_IN_IDS, HABITAT_LAB_ID
from navarena_gym.envs.vector import NavVectorEnv
from navarena_gym.server.http.navigation import NavigationSession
from navarena_gym.server.http.panel import INFO

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGES = ("", ".benchmark", ".compat", ".forge", ".generate", ".metrics", ".replay", ".sb3", ".server", ".wrappers")


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("navarena_")


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls")]


def describe(name, thing):
    yield name
    if inspect.isfunction(thing) and is_ours(thing):
        yield from (f"{name}({parameter}=)" for parameter in parameters(thing))
    elif inspect.isclass(thing) and is_ours(thing):
        if dataclasses.is_dataclass(thing) or is_ours(thing.__init__):
            yield from (f"{name}({parameter}=)" for parameter in parameters(thing.__init__))
        for member in {member for base in filter(is_ours, thing.__mro__) for member in vars(base)}:
            if not member.startswith("_"):
                value = getattr(thing, member)
                yield from describe(f"{name}.{member}", value if inspect.isfunction(value) else None)


def commands(name, command):
    yield from (f"{name} {flag}" for option in command.params for flag in option.opts)
    if isinstance(command, click.Group):
        for inner in command.list_commands(click.Context(command)):
            yield from commands(f"{name} {inner}", command.get_command(click.Context(command), inner))


def surface():
    for package in PACKAGES:
        module = importlib.import_module(f"navarena_gym{package}")
        for name in module.__all__:
            yield from describe(f"navarena_gym{package}.{name}", getattr(module, name))
    for kind in (NavEnv, NavVectorEnv, HabitatLabEnv):
        yield from describe(kind.__name__, kind)
    yield from (f"id {name}" for name in (*BUILT_IN_IDS, HABITAT_LAB_ID))
    yield from (f"argument {name}" for name in ARGUMENTS)
    yield from commands("navarena", main)
    for name, verb in inspect.getmembers(NavigationSession, lambda member: hasattr(member, "output_types")):
        yield from describe(f"/call/{name}", verb)
    yield from (f"/env-panel/{kind}/{one['name']}" for kind in ("field", "action") for one in INFO[f"{kind}s"])


def test_the_public_names_and_flags_are_those_on_record():
    recorded, present = set(Path(__file__).with_name("public_surface.txt").read_text().splitlines()), set(surface())
    assert sorted(recorded - present) == [], "these have gone, and would break a user's program"
    assert sorted(present - recorded) == [], "these are new: add them to public_surface.txt if they are meant to last"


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
