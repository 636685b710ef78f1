"""The generated pages are up to date, and say what the environments do."""

import re
import runpy
from pathlib import Path

import gymnasium
import pytest

from navarena_gym.envs.arguments import ARGUMENTS
from navarena_gym.envs.registration import NATIVE_IDS, SPLAT_IDS

PAGES = runpy.run_path(str(Path(__file__).resolve().parents[2] / "docs/make_environment_pages.py"))["pages"]()


def test_the_pages_are_up_to_date_and_have_every_argument():
    assert {path: path.read_text("utf-8") for path in next(iter(PAGES)).parent.iterdir()} == PAGES, (
        "run docs/make_environment_pages.py"
    )
    (table,) = (text for path, text in PAGES.items() if path.stem == "arguments")
    assert re.findall(r"^\| `(\w+)`", table, re.MULTILINE) == list(ARGUMENTS)


@pytest.mark.parametrize("env_id", [*NATIVE_IDS, *SPLAT_IDS])
def test_a_page_has_its_environments_spaces(env_id):
    (page,) = (text for text in PAGES.values() if f'make("{env_id}")' in text)
    env = gymnasium.make(env_id, split="demo" if "-CE-" in env_id else None)
    if isinstance(env.action_space, gymnasium.spaces.Discrete):
        assert f"`{env.action_space}`" in page
    for key, space in env.observation_space.items():
        row = re.search(rf"^\| [^|]*`{key}`[^|]*\|.*", page, re.MULTILINE)
        assert row and str(space.shape) in row[0], key
