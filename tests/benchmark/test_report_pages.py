"""The report and the comparison, in a browser."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import worlds
from navarena_gym.benchmark.results.report.run_report import render_report
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import Summary
from navarena_gym.benchmark.results.upgrade import upgraded_record

HOSTILE = '</script><img src=x onerror=alert("बाएँ")> & {title} दरवा\u095bा'
AGENT = """
from pathlib import Path
import numpy as np
class Agent:
    sensors = []
    def __init__(self, config):
        self.idle = config.get("idle")
    def reset(self, episode):
        self.name, self.steps, self.note = episode.episode_id, 0, episode.note
    def act(self, observation):
        self.steps += 1
        if self.name == "walks" and self.steps in (1, 7):
            self.note({"role": "assistant", "text": "</script><b>on</b>"})
            self.note({"map": np.zeros((20, 30, 3), np.uint8)} if self.steps == 1 else [1.5])
        if self.name == "<i>":
            raise RuntimeError("{\\n  <b>out of cheese</b>\\n}")
        if self.name == "spins" and Path("interrupt").exists():
            raise KeyboardInterrupt
        return 0 if self.idle else {"spins": 2, "walks": int(self.steps < 9)}.get(self.name, 0)
"""
SKIPPER = """
class Skipper:
    sensors = []
    def __init__(self, config):
        self.skipped = config.n
    def reset(self, episode):
        self.episode = episode
    def act(self, observation):
        self.skipped -= 1
        return "subtask_stop" if self.skipped >= 0 else self.episode.oracle_action()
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


def assert_nothing_is_cut_off(page):
    for width in (800, 375):
        page.set_viewport_size({"width": width, "height": 667})
        parts = page.locator("html, .wide, .detail")
        assert parts.evaluate_all("all => all.filter(one => one.scrollWidth > one.clientWidth + 1).length") == 0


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
    page.fill("#search", "CHEESE बाएँ दरवा\u091c\u093cा")
    page.select_option("#outcome", "error")
    assert len(requested) == 1
    page.reload()
    expect(page.locator("#count")).to_have_text("1 of 5 episodes")
    expect(page.locator("#outcome")).to_have_value("error")
    expect(page.locator(".cause")).to_have_text("RuntimeError: {")

    names.click()
    expect(page.locator(".detail p").first).to_have_text(HOSTILE)
    expect(page.locator(".failure")).to_have_text("RuntimeError: {\n  <b>out of cheese</b>\n}")
    expect(page.locator(".detail pre")).to_be_hidden()
    page.click(".detail summary")
    expect(page.locator(".detail pre")).to_contain_text("in act")
    assert not page.locator("img, i, .detail b").count()


def test_an_episode_opens_to_its_map_also_after_a_merge(evaluate, navarena, page):
    assert "shard 1/2" in evaluate("--shard", "1/2", "--output-dir", "one")
    assert "shard 2/2" in evaluate("--shard", "2/2", "--output-dir", "two", status=0)
    visit(page, "two/report.html")
    expect(page.locator(".banner")).to_contain_text("2 of 5 episodes: shard 2/2")
    navarena("merge", "one", "two", "--output-dir", "out", status=1)
    visit(page, "out/report.html").get_by_text("walks").click()
    expect(page.locator(".detail tr", has_text="steps").first).to_contain_text("9 of 1,000")
    boxes = {name: page.locator(f".{name}").evaluate("shape => shape.getBBox().height") for name in ("walk", "floor")}
    assert boxes["walk"] == 40 and boxes["floor"] >= 80, "in units of 5 cm"
    assert page.locator(".reference").get_attribute("d") and not page.locator(".banner").count()

    expect(page.locator(".note p")).to_have_text(["</script><b>on</b>", "", "forward 6 times"])
    page.wait_for_function("() => document.querySelector('.note img').naturalWidth === 30")
    expect(page.locator(".agent")).to_have_attribute("transform", re.compile(r"translate\(30 90\)"))
    page.get_by_role("button", name="Next").click()
    expect(page.locator(".note p")).to_contain_text(["from step 0", "<b>on</b>", "[1.5]", "forward 2 times, stop"])
    expect(page.locator(".agent")).to_have_attribute("transform", re.compile(r"translate\(30 60\)"))


def test_a_stopped_run_has_a_report_that_says_so_until_it_is_resumed(evaluate, page):
    Path("interrupt").touch()
    evaluate("--output-dir", "out")
    expect(visit(page, "out/report.html")).to_have_count(3)
    expect(page.locator(".banner")).to_contain_text("stopped after 3 of 5 episodes")
    Path("interrupt").unlink()
    evaluate("--output-dir", "out", "--resume")
    expect(visit(page, "out/report.html")).to_have_count(5)
    assert not page.locator(".banner").count()


def test_a_narrow_dark_page_shows_a_score_and_does_not_run_off_the_side(evaluate, page):
    evaluate("--agent-arg", f"path={'very/long' * 30}", "--output-dir", "out")
    page.emulate_media(color_scheme="dark")
    visit(page, "out/report.html").first.click()
    page.get_by_text("Every setting").click()
    assert_nothing_is_cut_off(page)
    page.evaluate("scrollTo(0, 0)")
    expect(page.locator(".scores b").first).to_be_in_viewport()
    page.screenshot(path="dark.png")
    assert np.median(np.asarray(Image.open("dark.png").convert("L"))) < 50


def test_a_comparison_lists_what_only_one_run_won(evaluate, navarena, page):
    evaluate("--agent-arg", "idle=true", "--output-dir", "idle/out")
    evaluate("--output-dir", "busy #1/out")
    assert "better in success, by 0.200, but that could be chance" in navarena("compare", "idle/out", "busy #1/out")
    names = visit(page, "comparison.html")
    expect(page.locator("h1")).to_have_text("busy #1/out against idle/out")
    expect(page.locator(".verdict").first).to_contain_text("B is better in success")
    expect(page.locator(".remark")).to_contain_text(["A failed with an error in 1 of 5", "B failed"])
    expect(page.locator(".row").first).to_contain_text("walksonly_B")
    names.first.click()
    under, over = page.locator(".walk").evaluate_all("walks => walks.map(walk => +walk.getAttribute('stroke-width'))")
    assert under > 2 * over and "+0.200" in page.locator("table").first.inner_text()
    page.wait_for_function("() => [...document.querySelectorAll('.note img')].at(1)?.naturalWidth === 30")
    assert_nothing_is_cut_off(page)
    assert "own report" in navarena("compare", "idle/out", "idle/out", "--output", "idle/out/report.html", status=2)


def test_several_goals_are_listed_and_mapped_with_their_results(navarena, page):
    Path("skipper.py").write_text(SKIPPER)
    flags = ["eval", "--env", "NavArena/GOAT-v0", "--num-episodes", 1, "--track", "full"]
    for name, skipped in (("one", 1), ("two", 2)):
        navarena(*flags, "--agent-class", "skipper.py:Skipper", "--agent-arg", f"n={skipped}", "--output-dir", name)
    (record,) = RunFolder("one").records()
    count, subtasks = record["goal_count"], record["task_details"]["subtasks"]
    assert [end - start for start, end in (one["steps"] for one in record["given_goals"])] == [
        one["steps"] for one in subtasks
    ]
    earlier = upgraded_record({key: value for key, value in record.items() if key != "given_goals"}, lambda: None)
    assert [[one["steps"], one["success"]] for one in earlier["given_goals"]] == [
        [one["steps"], one["success"]] for one in record["given_goals"]
    ]
    visit(page, "one/report.html").click()
    expect(page.locator(".row")).to_contain_text(f"missed_goals{count - 1} of {count}")
    expect(page.locator(".goals .outcome")).to_have_text(["missed", *["reached"] * (count - 1)])
    expect(page.locator(".goal text")).to_have_text([str(number + 1) for number in range(count)])
    assert page.locator(".goals img").count() == sum(one["kind"] == "image" for one in subtasks)
    page.get_by_text(f"Goal 2 of {count}").click()
    expect(page.locator(".chosen .reference")).to_have_count(1)
    assert_nothing_is_cut_off(page)
    navarena("compare", "one", "two")
    visit(page, "comparison.html")
    expect(page.locator(".row")).to_contain_text(f"more_AA {count - 1} of {count}, B {count - 2} of {count}")


def test_a_graded_page_says_what_it_counts_and_each_storey_has_its_map(evaluate, page):
    evaluate("--output-dir", "out")
    folder, summary = RunFolder("out"), Summary()
    far = next(record for record in folder.records() if record["episode_id"] == "far")
    upstairs = {"goals": [[1.5, 3, 4.5]], "shortest_path": [[1.5, 0, 4.5], [1.5, 0, 1.5], [1.5, 3, 4.5]]}
    tiers = {"1": "new_house", "10": "seen", "110": "seen"}
    records = [far | upstairs | {"episode_id": name, "tier": tier} for name, tier in tiers.items()]
    for record in records:
        summary.add(record)
    Path("graded.html").write_text(
        render_report(folder.results() | summary.as_json(), records, folder.floors()), "utf-8"
    )
    names = visit(page, "graded.html")
    some, every = "Over the 2 episodes that count", "Over all 3 episodes"
    expect(page.locator(".counted")).to_contain_text([some, every, every, some, every])
    page.fill("#search", "10")
    expect(names).to_have_text(["10"])
    names.click()
    expect(page.locator("figure .remark")).to_have_text("It ended on another storey, below the goal.")
    marks = [[storey.locator(mark).count() for mark in (".goal", ".end")] for storey in page.locator(".storey").all()]
    assert marks == [[1, 0], [0, 1]]


def test_the_advice_after_failures_in_a_row_works(evaluate, navarena, data_root):
    Path("agent.py").write_text(AGENT.replace('== "<i>"', '!= "0" and Path("broken").exists()'))
    Path("broken").touch()
    worlds.write_split(data_root, "odd", [worlds.episode(number) for number in range(8)])
    advice = re.search(r"same command with (.*?)\.", " ".join(evaluate("--output-dir", "out").split()))[1]
    assert advice in Path("out/report.html").read_text("utf-8")
    Path("agent.py").write_text(AGENT)
    Path("broken").unlink()  # This process has the old code still.
    assert "8 episodes" in evaluate("--output-dir", "out", *advice.split(), status=0)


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
