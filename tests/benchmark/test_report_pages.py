"""The report and the comparison, in a browser."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import worlds
from navarena_gym.benchmark.results.report.run_report import render_report
from navarena_gym.benchmark.results.run_folder import RunFolder

HOSTILE = '</script><img src=x onerror=alert("बाएँ")> & {title}'
AGENT = """
from pathlib import Path
class Agent:
    sensors = []
    def __init__(self, config):
        self.idle = config.get("idle")
    def reset(self, episode):
        self.name, self.steps = episode.episode_id, 0
    def act(self, observation):
        self.steps += 1
        if self.name == "<i>":
            raise RuntimeError("{\\n  <b>out of cheese</b>\\n}")
        if self.name == "spins" and Path("interrupt").exists():
            raise KeyboardInterrupt
        return 0 if self.idle else {"spins": 2, "walks": int(self.steps < 9)}.get(self.name, 0)
"""


@pytest.fixture
def evaluate(navarena, data_root):
    Path("agent.py").write_text(AGENT)
    episodes = [
        worlds.episode("arrives", goal=(1.5, 0, 4.3)),
        worlds.episode("walks", goal=(1.5, 0, 2.5)),
        worlds.episode("far", scene="demo/two.glb"),
        worlds.episode("<i>", instruction=HOSTILE),
        worlds.episode("spins"),
    ]
    worlds.write_split(data_root, "odd", episodes)
    flags = ["--env", "NavArena/R2R-CE-v0", "--data-root", data_root, "--split", "odd", "--env-arg", "max_steps=1000"]
    flags += ["--env-arg", "success_distance=0.5", "--agent-class", "agent.py:Agent"]
    return lambda *more, status=1: navarena("eval", *flags, *more, status=status)


def visit(page, path):
    page.goto(Path(path).absolute().as_uri())
    return page.locator(".row td:first-child")


def test_episodes_come_worst_first_and_can_be_sorted_filtered_and_searched(evaluate, page):
    output = evaluate("--agent-arg", "x=<img src=y>", "--output-dir", "out")
    assert "Outcomes: 2 success, 1 stopped_too_far, 1 stuck, 1 error" in output and "route length" in output
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    names = visit(page, "out/report.html")
    expect(names).to_have_text(["<i>", "spins", "far", "arrives", "walks"])
    for shown in ("<i>", "1,000", "<i>"):  # Up, down, and back to the first order.
        page.get_by_role("button", name="steps_taken").click()
        expect(page.locator(".row").first).to_contain_text(shown)
    page.select_option("#outcome", "success")
    expect(names).to_have_text(["arrives", "walks"])
    page.select_option("#outcome", "")
    page.select_option("#scene", "demo/two.glb")
    expect(names).to_have_text(["far"])
    page.select_option("#scene", "")
    page.fill("#search", "CHEESE बाएँ")
    expect(page.locator("#count")).to_have_text("1 of 5 episodes")

    names.click()
    expect(page.locator(".detail p").first).to_have_text(HOSTILE)
    expect(page.locator(".failure")).to_have_text("RuntimeError: {\n  <b>out of cheese</b>\n}")
    expect(page.locator(".detail pre")).to_be_hidden()
    page.click(".detail summary")
    expect(page.locator(".detail pre")).to_contain_text("in act")
    assert not page.locator("img, i, .detail b").count() and len(requested) == 1


def test_an_episode_opens_to_its_map_also_after_a_merge(evaluate, navarena, page):
    assert "shard 1/2" in evaluate("--shard", "1/2", "--output-dir", "one")
    assert "shard 2/2" in evaluate("--shard", "2/2", "--output-dir", "two", status=0)
    visit(page, "two/report.html")
    expect(page.locator(".banner")).to_contain_text("shard 2/2")
    navarena("merge", "one", "two", "--output-dir", "out", status=1)
    visit(page, "out/report.html").get_by_text("walks").click()
    expect(page.locator(".detail tr", has_text="steps").first).to_contain_text("9 of 1,000")
    boxes = {name: page.locator(f".{name}").evaluate("shape => shape.getBBox().height") for name in ("walk", "floor")}
    assert boxes["walk"] == 40 and boxes["floor"] >= 80, "in units of 5 cm"
    assert page.locator(".reference").get_attribute("points") and not page.locator(".banner").count()


def test_a_stopped_run_has_a_report_that_says_so_until_it_is_resumed(evaluate, page):
    Path("interrupt").touch()
    evaluate("--output-dir", "out")
    expect(visit(page, "out/report.html")).to_have_count(3)
    expect(page.locator(".banner")).to_contain_text("stopped after 3 episodes")
    Path("interrupt").unlink()
    evaluate("--output-dir", "out", "--resume")
    expect(visit(page, "out/report.html")).to_have_count(5)
    assert not page.locator(".banner").count()


def test_a_narrow_dark_page_shows_a_score_and_does_not_run_off_the_side(evaluate, page):
    evaluate("--agent-arg", f"path={'very/long' * 30}", "--output-dir", "out")
    page.set_viewport_size({"width": 375, "height": 667})
    page.emulate_media(color_scheme="dark")
    visit(page, "out/report.html").first.click()
    page.get_by_text("Every setting").click()
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator(".scores b").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.screenshot(path="dark.png")
    assert np.median(np.asarray(Image.open("dark.png").convert("L"))) < 50


def test_a_comparison_lists_what_only_one_run_won(evaluate, navarena, page):
    evaluate("--agent-arg", "idle=true", "--output-dir", "idle")
    evaluate("--output-dir", "busy")
    navarena("compare", "idle", "busy")
    names = visit(page, "comparison.html")
    expect(page.locator(".row").first).to_contain_text("walksonly_B")
    names.first.click()
    expect(page.locator(".walk")).to_have_count(2)
    assert "+0.200" in page.locator("table").first.inner_text()
    assert "own report" in navarena("compare", "idle", "busy", "--output", "idle/report.html", status=2)


def test_the_worst_episodes_are_replayed(evaluate, navarena):
    evaluate("--env-arg", "max_steps=3", "--output-dir", "out")
    assert "a-1.gif: episode <i>, error" in navarena("replay", "out", "--worst", 2, "--output", "a.gif")
    assert sorted(path.name for path in Path().glob("*.gif")) == ["a-1.gif", "a-2.gif"]


def test_no_episode_of_a_long_run_is_cut_off(evaluate, page):
    evaluate("--output-dir", "out")
    folder = RunFolder("out")
    short = json.dumps(next(record for record in folder.records() if record["episode_id"] == "far"))
    records = (json.loads(short) | {"episode_id": f"number-{number}"} for number in range(5100))
    Path("long.html").write_text(render_report(folder.results(), records, folder.floors()), "utf-8")
    names = visit(page, "long.html")
    page.click("#more")
    expect(names).to_have_count(100)
    page.fill("#search", "number-5099")
    expect(names).to_have_text(["number-5099"])
