"""The manual's site, opened from its folder with no internet."""

import re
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
    subprocess.run([sys.executable, CHECKOUT / "docs/site_pages.py"], check=True)
    subprocess.run([sys.executable, "-m", "zensical", "build"], check=True)
    reference = Path("build/site/reference/environments.html")
    assert set(ARGUMENTS) <= set(re.findall(r"<td><code>(\w+)</code>", reference.read_text("utf-8")))

    requested = []
    page.context.set_offline(True)
    page.on("request", lambda request: requested.append(request.url))
    page.emulate_media(color_scheme="dark")
    page.goto(Path("build/site/results.html").absolute().as_uri())
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    page.click(".md-search__button")
    for words, first in (("ObjectNav", "environments/ObjectNav.html"), ("--resume", "evaluation.html.*resuming")):
        page.get_by_role("combobox").fill(words)
        expect(page.locator("ol a").filter(visible=True).first).to_have_attribute("href", re.compile(first))
    assert not [url for url in requested if url.startswith("http")]
