import signal
import threading
from pathlib import Path

import gymnasium
import pytest
from playwright.sync_api import expect

import worlds

AGENTS = """
import sys, time
from pathlib import Path

class Faulty:
    sensors = ["panorama"]
    def __init__(self, config):
        self.fault = config.get("fault")
    def prepare(self, environment):
        if self.fault == "prepare":
            raise StopIteration("<b>no more</b>")
    def reset(self, episode):
        if self.fault == "on_end":
            episode.on_end(lambda metrics: 1 / 0)
    def act(self, observation):
        assert "panorama" in observation
        if self.fault == "exit":
            sys.exit(3)
        return next(iter(())) if self.fault == "act" else 0

class Spinning:
    sensors = []
    def __init__(self, config): ...
    def reset(self, episode): ...
    def act(self, observation):
        return 2

class Thinker:
    sensors = ["rgb"]
    def __init__(self, config): ...
    def reset(self, episode):
        self.episode = episode
    def act(self, observation):
        view = self.episode.observe_egocentric()["rgb"]
        self.episode.note({"role": "tool", "text": f"<b>{self.episode.instruction}</b>", "picture": view})
        while Path("hang").exists():
            time.sleep(0.05)
        return 0
"""
TASK = """
from pathlib import Path
from navarena_gym import GoalTask, register_task

@register_task("Mine/Brittle-v0")
class Brittle(GoalTask):
    def reset(self, slot, episode):
        assert episode.episode_id != "2", "no way in"
    def step(self, step):
        return next(iter(())) if Path("step").exists() else super().step(step)
    def metrics(self, slot, trajectory):
        return {"ratio": 1 / (not Path("metrics").exists())}
"""


@pytest.fixture
def serve_agent(serve, tmp_path, data_root):
    Path(tmp_path, "mine.py").write_text(AGENTS)
    return lambda name, *flags: serve("--data-root", data_root, "--agent-class", f"mine.py:{name}", *flags)


@pytest.fixture
def no_panorama(page):
    """It takes most of a page's time."""
    page.add_init_script("sessionStorage.setItem('views', 0)")


def steps_reach(page, server, more):
    """Wait until the page shows that so many further steps have been taken."""
    least = server.ok("/env-panel/state")["step_count"] + more
    page.wait_for_function("least => Number(where.textContent.match(/step (\\d+)/)?.[1]) >= least", arg=least)


def test_a_person_picks_an_episode_drives_and_plays_an_agent(server, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(server.page)
    expect(page.locator("#instruction")).to_have_text("Walk ahead.")
    page.select_option("#split", "val_seen")
    expect(page.locator("#episode_index option")).to_have_text(["a in one", "b in one"])
    page.select_option("#episode_index", "1")
    expect(page.locator("#instruction")).to_have_text("<img src=x onerror=alert(1)> चलो")

    page.focus("#episode_index")  # A picker must not take the keys.
    before = page.get_attribute("#rgb", "src")
    for key in ("ArrowUp", "ArrowDown", "Home", "w", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#where")).to_contain_text("step 3 of 500")
    expect(page.locator("#metrics tr", has_text="path_length")).to_contain_text("0.500")
    expect(page.locator("#rgb")).not_to_have_attribute("src", before)
    page.focus("#dataset")
    place = page.locator("#rgb").bounding_box()
    for key in ("ArrowDown", "p", "r"):
        page.keyboard.press(key)
    expect(page.locator("#notice")).to_contain_text("cannot look up or down")
    expect(page.locator("#where")).to_contain_text("step 3 of 500")
    assert page.locator("#rgb").bounding_box() == place
    for count in (8, 12, 24, 0):
        page.select_option("#views", str(count))
        expect(page.locator("#panorama img")).to_have_count(count)
    assert page.evaluate("[rgb.naturalWidth, depth.width, map.naturalWidth]") == [224, 256, 512]

    page.click("#play")
    expect(page.locator("#status")).to_have_text("ended: success")
    expect(page.locator("#metrics tr", has_text="success").first).to_contain_text("1.000")
    page.keyboard.press("w")
    expect(page.locator("#notice")).to_contain_text("Press Reset")
    page.click("#reset")
    expect(page.locator("#where")).to_contain_text("step 0 of 500")
    page.uncheck("#show-goal")
    page.reload()
    expect(page.locator("#show-goal")).not_to_be_checked()
    assert all(url.startswith((server.url, "data:")) for url in requested)


def test_the_printed_address_carries_the_token(serve, page, data_root):
    server = serve("--data-root", data_root, "--token", "sixteen+letters&more", "--agent-class", "Handcrafted")
    page.goto(server.url)
    expect(page.locator("#connection")).to_contain_text("needs its token")
    page.goto(server.page)  # Only the fragment changes, so the page is not loaded again.
    expect(page.locator("#agent option")).to_have_text(["Handcrafted", "Oracle", "Random"])


def test_the_page_follows_another_tab_and_a_restarted_server(serve, page, data_root):
    server = serve("--data-root", data_root)
    page.goto(server.page)
    expect(page.locator("#dataset")).to_have_value("R2R-CE")
    shown = server.ok("/env-panel/state")["attempt"]
    server.ok("/env-panel/field/dataset", {"value": "PointNav"})
    assert "had changed" in server.ok("/env-panel/key", {"action": 1, "attempt": shown})["refusal"]
    expect(page.locator("#notice")).to_contain_text("Another tab")
    expect(page.locator("#episode_index option")).to_have_count(500)
    expect(page.locator("#where")).to_contain_text("step 0 of 500")

    server.stop()
    expect(page.locator("#connection")).to_contain_text("does not answer")
    serve("--data-root", data_root, "--port", server.url.rpartition(":")[2])
    expect(page.locator("#notice")).to_contain_text("The server is back")
    expect(page.locator("#dataset")).to_have_value("R2R-CE")
    expect(page.locator("#episode_index option")).to_have_count(6)


def test_a_run_goes_on_through_keys_double_clicks_and_a_reload(serve_agent, page):
    server = serve_agent("Spinning", "--env-arg", "max_steps=100000")
    page.goto(server.page)
    page.dblclick("#play")
    steps_reach(page, server, 2)
    page.keyboard.press("w")
    expect(page.locator("#notice")).to_contain_text("Press Stop to drive")
    steps_reach(page, server, 2)
    page.click("#pause")
    expect(page.locator("#status")).to_have_text("paused")
    expect(page.locator("#split")).to_be_disabled()
    page.click("#play")
    steps_reach(page, server, 2)
    expect(page.locator("#problem")).to_be_hidden()
    page.click("#stop")
    expect(page.locator("#status")).to_have_text("your turn")

    page.select_option("#agent", "Random")
    page.click("#play")
    expect(page.locator("#status")).not_to_have_text("your turn")
    page.reload()
    expect(page.locator("#agent")).to_have_value("Random")


@pytest.mark.parametrize(
    ("fault", "named", "status"),
    [
        ("exit", "SystemExit: 3", "your turn"),
        ("act", "StopIteration", "your turn"),
        ("prepare", "StopIteration: <b>no more</b>", "your turn"),
        ("on_end", "ZeroDivisionError", "ended: success"),
    ],
)
def test_an_agents_error_is_named_and_the_page_stays_usable(serve_agent, page, fault, named, status):
    page.goto(serve_agent("Faulty", "--agent-arg", f"fault={fault}", "--env-arg", "success_distance=99").page)
    page.click("#play")
    expect(page.locator("#failure summary")).to_contain_text(named)
    expect(page.locator("#status")).to_have_text(status)
    page.click("#reset")
    expect(page.locator("#failure")).to_be_hidden()
    page.keyboard.press("w")
    expect(page.locator("#where")).to_contain_text("step 1 of")


def test_the_pickers_offer_what_is_there_and_the_agent_keeps_its_sensors(serve_agent, page, data_root):
    worlds.write_split(data_root, "train", [worlds.episode("only")], release="pointnav/demo/v1")
    for split, scene in (("val_unseen", "demo/absent.glb"), ("own", "demo/one.glb")):
        worlds.write_split(data_root, split, [worlds.episode(split, scene=scene)], release="pointnav/demo/v2")
    page.goto(serve_agent("Faulty", "--ckpt-path", "mine.py").page)
    expect(page.locator("#agent")).to_have_value("mine.py (mine.py:Faulty)")
    page.select_option("#dataset", "PointNav")
    expect(page.locator("#release option")).to_have_text(["generated houses", "demo/v1", "demo/v2"])
    page.select_option("#release", "demo/v2")
    expect(page.locator("#notice")).to_contain_text("absent")
    expect(page.locator("#split option")).to_have_text(["val_unseen", "own"])
    expect(page.locator("#split")).to_have_value("own")
    page.select_option("#release", "demo/v1")
    expect(page.locator("#split option")).to_have_text(["train"])
    page.click("#play")
    expect(page.locator("#status")).to_have_text("ended: stopped too far")
    expect(page.locator("#failure")).to_be_hidden()
    page.select_option("#dataset", "RxR-CE")
    expect(page.locator("#where")).to_contain_text("generated data")


def test_a_scene_with_only_a_navmesh_plays_on_the_map(serve, page, data_root):
    worlds.write_split(data_root, "bare", [worlds.episode("bare", scene="demo/bare.glb")])
    worlds.navmesh().save(data_root / "scene_datasets/demo/bare.navmesh")
    page.goto(serve("--data-root", data_root, "--split", "bare").page)
    expect(page.locator("#no-pictures")).to_be_visible()
    page.select_option("#split", "val_unseen")
    expect(page.locator("#rgb")).to_be_visible()
    page.select_option("#split", "bare")
    expect(page.locator("#no-pictures")).to_contain_text("bare.glb")
    expect(page.locator("#rgb")).to_be_hidden()
    page.click("#play")
    expect(page.locator("#status")).to_have_text("ended: success")


def test_a_graded_episode_shows_its_own_budget(serve, page):
    server = serve("--env", "NavArena/ObjectNav-v0", "--split", "dev")
    budget = server.ok("/env-panel/state")["step_budget"]
    page.goto(server.page)
    expect(page.locator("#where")).to_contain_text(f"step 0 of {budget} ")
    for _ in range(budget):
        server.call("step_discrete", action=2)
    assert budget < 500
    expect(page.locator("#status")).to_have_text("ended: stuck")


@pytest.mark.usefixtures("no_panorama")
def test_an_agent_follows_a_typed_instruction_aloud_and_may_hang(serve_agent, page, tmp_path):
    (hang := tmp_path / "hang").touch()
    server = serve_agent("Thinker")
    page.goto(server.page)
    page.click("#own-instruction")
    page.locator("#own-instruction").press_sequentially("wax door")
    page.keyboard.press("Enter")
    expect(page.locator("#instruction")).to_have_text("wax door")
    page.click("#play")
    expect(page.locator("#status")).to_contain_text("waiting for mine.py:Thinker")
    page.reload()
    expect(page.locator("#notes p")).to_have_text(["<b>wax door</b>"])
    page.wait_for_function("() => document.querySelector('#notes img').naturalWidth === 224")
    page.click("#stop")
    expect(page.locator("#status")).to_have_text("your turn")
    hang.unlink()  # The answer that now comes is not taken.
    page.keyboard.press("w")
    expect(page.locator("#where")).to_contain_text("step 1 of")
    page.click("#play")
    expect(page.locator("#status")).to_have_text("ended: not scored")
    page.click("#own button")
    expect(page.locator("#instruction")).to_have_text("Walk ahead.")
    expect(page.locator("#notes")).to_be_hidden()

    hang.touch()
    server.ok("/env-panel/action/play", {"params": {"agent": "mine.py:Thinker"}})
    threading.Thread(target=server.request_in_vain, args=["/call/step_agent"], daemon=True).start()
    expect(page.locator("#notes p")).to_have_count(1)
    server.stop(signal.SIGINT)


@pytest.mark.usefixtures("no_panorama")
def test_errors_of_a_task_are_named_and_lose_no_episode(serve_agent, page, tmp_path, data_root):
    (tmp_path / "brittle.py").write_text(TASK)
    episodes = data_root / "datasets/R2R_VLNCE_v1-3_preprocessed/val_unseen/val_unseen.json.gz"
    flags = ["--import", "brittle.py", "--env", "Mine/Brittle-v0", "--env-arg", f"dataset_path={episodes}"]
    page.goto(serve_agent("Faulty", "--agent-arg", "fault=exit", *flags).page)
    expect(page.locator("#where")).to_contain_text("step 0 of")
    page.keyboard.press("w")
    page.select_option("#episode_index", label="2 in one")
    expect(page.locator("#problem")).to_contain_text("no way in")
    page.reload()
    expect(page.locator("#where")).to_contain_text("step 1 of")
    page.keyboard.press("w")
    expect(page.locator("#where")).to_contain_text("Episode 0 in demo/one.glb · step 2 of")
    expect(page.locator("#episode_index option")).to_have_count(6)

    failures = page.locator("#failure summary")
    page.click("#play")
    expect(failures).to_have_count(1)
    (tmp_path / "metrics").touch()
    page.keyboard.press("w")
    expect(failures).to_contain_text(["Faulty failed. SystemExit", "The task failed. ZeroDivisionError"])
    (tmp_path / "metrics").rename(tmp_path / "step")
    page.keyboard.press("w")
    expect(failures).to_contain_text(["Faulty failed. SystemExit", "The task failed. StopIteration"])
    expect(page.locator("#status")).to_have_text("ended: error")
    page.select_option("#agent", "Random")
    page.click("#play")
    expect(failures).to_have_text(["The task failed. StopIteration"])
    expect(page.locator("#connection")).to_be_hidden()


@pytest.mark.usefixtures("no_panorama")
def test_each_of_several_goals_is_shown_in_turn(server, page):
    server.ok("/env-panel/field/dataset", {"value": "GOAT"})
    page.goto(server.page)
    episode, pictures = gymnasium.make("NavArena/GOAT-v0").unwrapped.episodes[0], set()
    for number, goal in enumerate(episode.subgoals, start=1):
        words = {"object": goal.object_category, "description": goal.description, "image": "picture"}[goal.kind]
        expect(page.locator("#instruction")).to_contain_text(f"Goal {number} of {len(episode.subgoals)}.")
        expect(page.locator("#instruction")).to_contain_text(words)
        expect(page.locator("#goal")).to_be_visible(visible=goal.kind == "image")
        pictures |= {page.get_attribute("#goal", "src")} if goal.kind == "image" else set()
        page.keyboard.press("e")
    expect(page.locator("#status")).to_have_text("ended: missed goals")
    expect(page.locator("#past-goals li")).to_have_count(number)
    assert len(pictures) == sum(goal.kind == "image" for goal in episode.subgoals) > 0
