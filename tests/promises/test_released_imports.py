"""Every import that a released page or example showed still works."""

import importlib
from pathlib import Path

import pytest

from navarena_gym.moved import MOVED_MODULES

RELEASED = Path(__file__).with_name("released_imports.txt").read_text().splitlines()


@pytest.mark.parametrize("line", RELEASED)
def test_a_released_import_works(line):
    module, _, names = line.partition(": ")
    assert [name for name in names.split() if not hasattr(importlib.import_module(module), name)] == []


@pytest.mark.parametrize(("old", "new"), MOVED_MODULES.items())
def test_an_old_path_gives_the_very_same_module(old, new):
    assert importlib.import_module(f"navarena_gym.{old}") is importlib.import_module(f"navarena_gym.{new}")
