import base64
import io
import json
import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from PIL import Image

from navarena_gym import Action
from navarena_gym.core.errors import InvalidActionError, ResetNeededError, UnknownEpisodeError
from navarena_gym.server import RemoteEnv
from navarena_gym.server.http.client import ServerError
from navarena_gym.server.http.session import Session

TOKEN = "correct horse/battery"
PLUGIN = """
from navarena_gym.compat import Env
@Env.register("counter")
class Counter(Env):
    def reset(self, episode=None):
        self.x = 0.0
        return {"x": self.x}
    def step(self, action):
        self.x += action["x"]
        return {"x": self.x}, 1.0, self.x >= 1, {}
"""


def picture(text):
    return np.array(Image.open(io.BytesIO(base64.b64decode(text))))


def test_the_manifest_lists_every_verb_with_its_ports(server):
    assert server.ok("/health")["status"] == "ok"
    functions = {function["name"]: function for function in server.ok("/manifest")["functions"]}
    verbs = "reset step_discrete step_pose step_hightolow observe_egocentric observe_panorama evaluate"
    assert {f"env_habitat__{verb}" for verb in verbs.split()} < functions.keys()
    assert [port["name"] for port in functions["env_habitat__step_hightolow"]["input_ports"]] == ["angle", "distance"]
    assert functions["env_habitat__observe_panorama"]["config_schema"]["n_views"] == {"default": 12}


def test_reset_leaves_a_live_episode_and_arms_an_ended_one(server):
    assert server.call("env_habitat__reset") == {
        "instruction": "Walk ahead.",
        "episode_id": "0",
        "scene_id": "demo/one.glb",
    }
    assert set(server.call("step_discrete")) == {"reward", "terminated", "truncated", "info"}
    server.call("reset", trigger=1)
    ended = server.call("step_discrete", action=0)
    assert ended["terminated"] and ended["info"]["step_count"] == 2 and ended["info"]["metrics"]["path_length"] == 0.25
    assert server.call("observe_camera_pose")["position"] == [1.5, 0, 4.25]
    assert server.request("/call/step_discrete", {})[0] == 409
    assert server.call("reset")["episode_id"] == "0" and server.call("observe_camera_pose")["position"] == [1.5, 0, 4.5]


def test_any_action_space_can_take_any_step(server):
    assert server.call("step_hightolow", angle=0, distance=1)["info"]["ksteps"] == 4
    assert server.call("step_relative", x=0.5, yaw=math.pi)["info"]["position"] == pytest.approx([1.5, 0, 3])
    assert server.call("step_velocity", linear=1)["info"]["position"] == pytest.approx([1.5, 0, 3.25])
    assert server.call("step_pose", target={"position": [3.5, 0, 4.5]})["info"]["distance_to_goal"] <= 0.25
    server.call("step_discrete", action=0)
    scores = server.call("evaluate")
    assert (scores["success"], scores["spl"]) == ("1", f"{scores['metrics']['spl']:.4f}")


def test_pictures_are_the_environments_own_in_both_encodings(server, make_r2r):
    env = make_r2r()
    env.reset(options={"episode_index": 0})
    local, served = env.observe_egocentric(), server.call("observe_egocentric")
    assert (picture(served["rgb"]) == local["rgb"]).all() and served["intrinsics"] == local["intrinsics"]
    assert base64.b64decode(served["depth"]["__ndarray__"]) == local["depth"].tobytes()
    _, body = server.request("/call/observe_egocentric", msgpack.packb({}), Content_Type="application/msgpack")
    code, data = msgpack.unpackb(body)["outputs"]["rgb"]
    start = 5 + int.from_bytes(data[1:5], "big")
    assert (code, data[0], msgpack.unpackb(data[5:start])) == (1, 0, {"dtype": "uint8", "shape": [224, 224, 3]})
    assert data[start:] == local["rgb"].tobytes()


def test_a_panorama_has_true_millimetres_and_true_labels(server):
    outputs = server.ok("/call/observe_panorama", {"inputs": {}, "config": {"n_views": 4}})["outputs"]
    assert [picture(view["depth_raw_base64"])[128, 128] for view in outputs["views"]] == [3500, 500, 500, 500]
    assert [view["direction"] for view in json.loads(outputs["directions"])] == ["Front", "Left", "Back", "Right"]
    assert picture(server.call("observe_panorama", representation="composite")["composite"]).shape == (744, 912, 3)


def test_a_change_of_config_rebuilds_on_the_same_episode(server):
    server.ok("/env-panel/field/split", {"value": "val_seen"})
    config = {"rgb_resolution": 32, "depth_resolution": "", "max_episode_steps": 1}
    assert server.ok("/call/reset", {"inputs": {}, "config": config})["outputs"]["episode_id"] == "a"
    assert picture(server.call("observe_egocentric")["rgb"]).shape == (32, 32, 3)
    assert server.call("step_discrete")["truncated"]


def test_the_cascade_resets_what_follows_and_signals(server):
    assert [option["value"] for option in server.ok("/env-panel/options/split")] == ["val_unseen", "val_seen"]
    assert server.ok("/env-panel/options/episode_index")[1] == {"value": 1, "label": "1: two"}
    state = server.ok("/api/env-panels/env_habitat/field/episode_index", {"value": "3"})
    assert state["signal_name"] == "episode_reset" and state["current_episode"]["episode_id"] == "3"
    assert server.ok("/env-panel/state")["episode_index"] == 3
    state = server.ok("/env-panel/field/split", {"value": "val_seen"})
    assert state["signal_payload"] == {"dataset": "R2R-CE", "split": "val_seen", "episode_index": 0}
    state = server.ok("/env-panel/field/dataset", {"value": "PointNav"})
    assert (state["split"], state["episode_count"], state["generated"]) == ("val_unseen", 500, True)
    server.ok("/env-panel/field/split", {"value": "train"})
    assert len(server.ok("/env-panel/options/episode_index")) == 10_000
    assert server.ok("/env-panel/action/reset", {})["signal_payload"]["split"] == "train"


def test_an_agents_run_locks_the_panel_until_it_stops(server):
    assert server.ok("/env-panel/action/play", {"params": {"agent": "Oracle"}})["side_effect"] == "run_start"
    server.call("step_agent")
    for path in ("/env-panel/field/episode_index", "/env-panel/action/reset", "/env-panel/action/play"):
        assert server.request(path, {"value": 1})[0] == 409
    server.ok("/env-panel/action/pause", {})
    assert server.request("/call/step_agent", {})[0] == server.request("/call/step_discrete", {})[0] == 409
    server.ok("/env-panel/action/play", {})
    assert server.ok("/env-panel/state")["step_count"] == 1
    while not server.call("step_agent")["terminated"]:
        pass
    assert server.call("evaluate")["success"] == "1" and server.ok("/env-panel/state")["run"] == "idle"


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("/call/step_discret", {}, 404, "Did you mean 'step_discrete'"),
        ("/call/step_discrete", {"action": 7}, 400, "Unknown action"),
        ("/call/step_discrete", {"acton": 1}, 400, "Did you mean 'action'"),
        ("/call/step_discrete", {"inputs": [1]}, 400, "must be maps"),
        ("/call/step_pose", {}, 400, "needs target"),
        ("/call/step_hightolow", b'{"angle": NaN}', 400, "Bad action"),
        ("/call/observe_panorama", {"n_views": 1000}, 400, "n_views"),
        ("/call/reset", {"rgb_resolution": 0}, 400, "rgb_resolution"),
        ("/call/reset", b"{", 400, "cannot be decoded"),
        ("/call/reset", b"[]", 400, "must be a map"),
        ("/call/reset", b" " * (2 << 20), 413, "1,048,576 bytes"),
        ("/env-panel/field/episode_index", {"value": 6}, 400, "out of range"),
        ("/env-panel/field/episode_index", {}, 400, "whole number"),
        ("/env-panel/field/split", {"value": "../val_seen"}, 400, "Unknown split"),
        ("/env-panel/field/release", {"value": "../RxR_VLNCE_v0"}, 400, "Unknown release"),
        ("/env-panel/action/play", {"params": {"agent": "mine.py:Mine"}}, 400, "Unknown agent"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_has_a_status_and_a_reason_and_changes_nothing(server, path, body, status, reason):
    before = server.ok("/env-panel/state")
    answer = server.request(path, body)
    assert answer[0] == status and reason in answer[1]["detail"]
    assert server.ok("/env-panel/state") == before


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec_Fetch_Site": "same-site"}, 403),
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Content_Type": "text/plain"}, 415),
    ],
)
def test_other_sites_cannot_drive_it(server, headers, status):
    assert server.request("/call/step_discrete", {}, **headers)[0] == status
    assert server.ok("/env-panel/state")["step_count"] == 0


def test_calls_are_serialised(server):
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda _: server.call("step_discrete", action=2)["info"]["step_count"], range(40))
    assert sorted(counts) == list(range(1, 41))


def test_another_address_needs_a_token(navarena):
    assert "NAVARENA_TOKEN" in navarena("serve", "--host", "0.0.0.0", status=1)
    assert "at least 16" in navarena("serve", "--token", "abc", status=1)


def test_any_id_is_served_and_a_token_is_checked(serve, tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    server = serve("--import", "plugin.py", "--env", "NavArena/counter-v0", "--token", TOKEN)
    assert server.request("/")[0] == 200 and server.request("/manifest", Authorization="Bearer wrong")[0] == 401
    with pytest.raises(ServerError, match="needs its token"):
        RemoteEnv(server.url)
    env = RemoteEnv(server.url, TOKEN)
    env.reset()
    observation, reward, terminated, *_ = env.step(np.float32([1, 0, 0]))
    assert (observation["x"].tolist(), reward, terminated) == ([1], 1, True)


def test_the_client_is_the_same_environment(server, make_r2r):
    remote, local = RemoteEnv(server.url), make_r2r(sensors=None)
    assert (remote.observation_space, remote.action_space) == (local.observation_space, local.action_space)
    assert data_equivalence(remote.reset(seed=3), local.reset(seed=3), exact=True)
    for action in (1, np.int64(2), 1, Action.STOP):
        assert data_equivalence(remote.step(action), local.step(action), exact=True)
    with pytest.raises(ResetNeededError):
        remote.step(1)
    with pytest.raises(UnknownEpisodeError):
        remote.reset(options={"episode_id": "absent"})
    remote.reset()
    with pytest.raises(InvalidActionError):
        remote.step(9)
    check_env(remote, skip_render_check=True)


def test_a_users_task_plays_in_the_panel_as_in_eval(serve, explore, navarena):
    flags = [*explore, "--agent-class", "Random", "--env-arg", "max_steps=12", "--env-arg", "motion_noise=1"]
    server = serve(*flags)
    state = server.ok("/env-panel/state")
    assert (state["dataset"], state["has_goal"]) == ("Example/Explore-v0", False) and "PointNav" in state["datasets"]
    server.ok("/env-panel/action/play", {"params": {"agent": "Random"}})
    while not server.ok("/env-panel/state")["done"]:
        server.call("step_agent")
    played = navarena("eval", *flags, "--num-episodes", 1, "--output-dir", "out")
    record = json.loads(Path("out/episodes.jsonl").read_text())
    assert server.call("evaluate")["metrics"] == record["metrics"] and "coverage" in played
    assert server.call("observe_camera_pose")["position"] == record["positions"][-1] != record["positions"][0]
    assert "--import" in navarena("serve", "--env", "Example/Other-v0", "--port", 0, status=1)


def test_a_revision_tells_a_caller_that_another_has_taken_its_episode(server):
    revision = server.ok("/call/step_discrete", {"inputs": {"action": 2}, "revision": None})["revision"]
    server.ok("/call/evaluate", {"inputs": {}, "revision": revision})
    server.call("step_discrete", action=2)
    status, reply = server.request("/call/step_discrete", {"inputs": {}, "revision": revision})
    assert status == 409 and "Another client" in reply["detail"]
    assert server.call("evaluate")["metrics"]["steps_taken"] == 2


@pytest.mark.parametrize(("metrics", "text"), [({"success": 2 / 3}, "0.6667"), ({"success": 1.0}, "1"), ({}, "nan")])
def test_the_success_text_is_the_metric(make_r2r, metrics, text):
    session = Session(make_r2r(), seed=0)
    session.info = {"metrics": metrics}
    assert session.evaluate()["success"] == text
