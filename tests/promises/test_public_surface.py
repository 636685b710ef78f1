"""A program that was written for one release works in the next. `public_surface.txt` may gain lines, and lose none."""

import dataclasses
import importlib
import inspect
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

PACKAGES = ("", ".benchmark", ".compat", ".forge", ".generate", ".metrics", ".replay", ".sb3", ".server", ".wrappers")


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("navarena_gym")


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
