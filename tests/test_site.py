"""The manual's site, opened from its folder with no internet."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from navarena_gym.envs.arguments import ARGUMENTS

CHECKOUT = Path(__file__).resolve().parents[1]


def test_the_site_is_searched_offline_and_lists_every_argument(page):
    pytest.importorskip("zensical")
    shutil.copy(CHECKOUT / "mkdocs.yml", ".")
    runpy.run_path(str(CHECKOUT / "docs/site_pages.py"), run_name="__main__")
    reference = Path("build/pages/reference")
    assert set(ARGUMENTS) <= set(re.findall(r"^\| `(\w+)`", (reference / "environments.md").read_text("utf-8"), re.M))
    for path in reference.iterdir():  # Reading the docstrings is most of a build, and `make docs` checks that.
        path.write_text("# Reference")
    subprocess.run([sys.executable, "-m", "zensical", "build"], check=True)

    requested = []
    page.context.set_offline(True)
    page.on("request", lambda request: requested.append(request.url))
    page.emulate_media(color_scheme="dark")
    page.goto(Path("build/site/results.html").absolute().as_uri())
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    page.click(".md-search__button")
    for words, first in (("ObjectNav", "environments/ObjectNav.html"), ("--resume", "evaluation.html.*how-to-resume")):
        page.get_by_role("combobox").fill(words)
        expect(page.locator("ol a").filter(visible=True).first).to_have_attribute("href", re.compile(first))
    assert not [url for url in requested if url.startswith("http")]
