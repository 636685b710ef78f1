import base64
import contextlib
import http.server
import io
import json
import math
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import msgpack
import numpy as np
import pytest
from PIL import Image
from websockets.sync.server import serve

from navarena_gym import Action, Protocol
from navarena_gym.benchmark import Agent, evaluate
from navarena_gym.core.errors import SettingError
from navarena_gym.server import serve_agent
from navarena_gym.server.policies.actions import ActionReader
from navarena_gym.server.policies.wire import Message, pack, unpack

R2R = "NavArena/R2R-CE-v0"


class Looker(Agent):
    """Every pixel, token and frame between its actions has a say in what it does."""

    def reset(self, episode):
        self.rng, self.note, self.between = np.random.default_rng(episode.seed), episode.note, 0
        episode.watch(lambda frame: setattr(self, "between", int(frame["rgb"].sum())))

    def act(self, observation):
        digest = sum(int(value.view(np.uint8).sum()) for value in observation.values()) + self.between
        self.note({"digest": digest})
        return Action.STOP if self.rng.random() < 0.15 else [1 + digest % 3, 1]


@contextlib.contextmanager
def running(server, scheme="ws"):
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"{scheme}://127.0.0.1:{server.socket.getsockname()[1]}"
    finally:
        server.shutdown()


def scripted(heard, answer):
    """A server written from the protocol's description, with none of the code under test."""

    def converse(connection):
        with contextlib.suppress(Exception):
            for data in connection:
                heard.append(message := msgpack.unpackb(data))
                if message["type"] == "observation" and (reply := answer(connection, heard)):
                    connection.send(msgpack.packb({"type": "action", "seq": message["seq"], "timestamp": 0.0} | reply))

    return running(serve(converse, "127.0.0.1", 0, max_size=None))


def records(folder):
    return [json.loads(line) for line in Path(folder, "episodes.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("options", [{}, {"image_format": "png", "camera": "face"}, {"batch_size": 4}], ids=str)
@pytest.mark.parametrize(("agent", "track"), [(Looker, "onboard"), ("Oracle", "full")])
def test_an_agent_scores_the_same_on_r2r_ce_remotely_as_locally(data_root, agent, track, options):
    settings = {"env_args": {"data_root": data_root, "rgb_size": (24, 32), "depth_size": (8, 8)}, "track": track}
    local = evaluate(R2R, agent, "local", **settings)
    with running(serve_agent(agent, port=0, track=track)) as url:
        remote = evaluate(R2R, "Remote", "remote", agent_args={"url": url, **options}, **settings)
    assert records("remote") == records("local") and remote["metrics"] == local["metrics"]
    assert local["metrics"]["path_length"]["mean"] > 0.5 and not remote["failed_episodes"]


@pytest.mark.parametrize("checkpoint", ["objectnav-onboard", "objectnav-full"])
def test_the_example_serves_a_checkpoint_and_prints_a_command_that_works(navarena, checkpoint):
    example = Path(__file__).parents[2] / "examples/serve_agent.py"
    command = [sys.executable, example, "PPO", "--ckpt-path", checkpoint, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            navarena(*shlex.split(server.stdout.readline())[1:], "--num-episodes", 2)
        finally:
            server.kill()
    navarena("eval", "--agent-class", "PPO", "--ckpt-path", checkpoint, "--num-episodes", 2, "--output-dir", "local")
    assert records("out") == records("local")


def test_messages_have_navarenas_form(navarena):
    heard = []
    with scripted(heard, lambda *_: {"payload": {"v": 0.5, "w": 0.25, "dt": 0.4}}) as url:
        config = {"eval_type": "pointnav", "server": {"url": url, "image_format": "jpeg"}}
        config["eval_settings"] = {"action_space": "velocity", "num_episodes": 1, "max_steps_per_episode": 2}
        Path("config.yaml").write_text(json.dumps(config))
        navarena("eval", "--config", "config.yaml", "--output-dir", "out")
    kinds = ["episode_start", "observation", "observation", "episode_end"]
    assert [(message["type"], message["seq"]) for message in heard] == list(zip(kinds, range(1, 5)))
    start, first, second, end = (message["payload"] for message in heard)
    assert (
        start["task"]["task_type"] == "pointnav"
        and end["success"] is False
        and "full" not in start["task"]["navarena_gym"]
    )
    assert Image.open(io.BytesIO(first["rgb"]["data"])).format == "JPEG" and first["rgb"]["shape"] == [256, 256, 3]
    assert (first["depth"]["dtype"], first["depth"]["shape"]) == ("<f4", [256, 256]) and "privileged" not in first
    assert first["pose"] == {"position": [0, 0, 0], "rotation": [0, 0, 0, 1]}
    assert second["position"] == pytest.approx([0.2, 0, 0], abs=1e-4)
    assert second["rotation"] == pytest.approx([0, 0, math.sin(0.05), math.cos(0.05)])
    assert second["goal"]["position"] == pytest.approx(first["goal"]["position"], abs=1e-4)


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        (lambda connection: connection.close(), "was lost"),
        (lambda connection: None, "did not answer in 3 s"),
        (lambda connection: connection.send(b"\xc1"), "cannot be decoded"),
        (lambda connection: {"type": "error", "payload": {"error": "CUDA is sulking"}}, "CUDA is sulking"),
        (lambda connection: {"payload": {"stop": True}, "seq": 999}, "with action 999"),
        (lambda connection: {"payload": {"speed": 1}}, "has no action"),
        (lambda connection: {"payload": {"action": float("nan")}}, "Unknown action"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lost_server_fails_the_episode_and_not_the_run(data_root, mishap, reason):
    def answer(connection, heard):
        return mishap(connection) if heard[-2]["payload"]["task"]["episode_id"] == "2" else {"payload": {"stop": True}}

    with scripted([], answer) as url:
        arguments = {"env_args": {"data_root": data_root, "sensors": []}, "agent_args": {"url": url, "timeout": 3}}
        assert evaluate(R2R, "Remote", "out", **arguments)["episodes"] == 6
    (failed,) = (record for record in records("out") if record["error"])
    assert failed["episode_id"] == "2" and reason in failed["error"]


def test_a_lost_batch_fails_only_the_episodes_in_it(data_root):
    class Fragile(Looker):
        def reset(self, episode):
            self.act = lambda observation: 1 // (episode.episode_id != "0") - 1

    with running(serve_agent(Fragile, port=0)) as url:
        arguments = {"env_args": {"data_root": data_root, "sensors": []}, "agent_args": {"url": url}}
        evaluate(R2R, "Remote", "out", batch_size=5, **arguments)
    assert [record["status"] for record in records("out")] == ["failed"] * 5 + ["ok"]
    assert "ZeroDivisionError" in records("out")[0]["error"]


def test_the_http_form_is_tried_again(navarena):
    heard = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            self.send_response(503 if len(heard) < 3 else 200)
            self.end_headers()
            self.wfile.write(b'{"action": {"x": 0, "y": 0.1, "yaw": 0}}')

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server, running(server, "http") as url:
        settings = {"remote_url": f"{url}/api/v1/navigate", "remote_retries": 2, "retry_wait": 0, "y_axis": "right"}
        config = {"eval_type": "pointnav", "agent": {"agent_type": "remote", "model_settings": settings}}
        Path("config.yaml").write_text(json.dumps(config | {"eval_settings": {"max_steps_per_episode": 2}}))
        navarena("eval", "--config", "config.yaml", "--num-episodes", 1, "--output-dir", "out")
    assert [(path, request["step"]) for path, request in heard] == [("/api/v1/navigate", step) for step in (0, 0, 0, 1)]
    last = heard[-1][1]
    assert Image.open(io.BytesIO(base64.b64decode(last["observation"]["rgb"]["camera"]))).size == (256, 256)
    assert (
        last["observation"]["position"] == pytest.approx([0, -0.1, 0], abs=1e-4) and len(last["goal"]["position"]) == 3
    )


TWO_POINTS = {"waypoints": [{"x": 1, "y": 0, "yaw": math.pi / 2}, {"x": 1, "y": 2, "yaw": math.pi / 2}]}


@pytest.mark.parametrize(
    ("reader", "answer", "expected"),
    [
        (ActionReader(), TWO_POINTS, [[1, 0, math.pi / 2], [2, 0, 0]]),
        (ActionReader(waypoints="chained"), TWO_POINTS, [[1, 0, math.pi / 2], [1, 2, math.pi / 2]]),
        (ActionReader(waypoints="first"), TWO_POINTS, [[1, 0, math.pi / 2]]),
        (ActionReader(), {"waypoints": np.array([[0, 0, 0], [1, 1, 0]])}, [[1, 1, 0]]),
        (ActionReader(), {"waypoints": [[0, 0, 0], [0, 0, 0]]}, [[0, 0, 0]]),
        (ActionReader(y_axis="right"), {"x": 1, "y": 2, "yaw": 0.5}, [[1, -2, 0.5]]),
        (ActionReader(), {"v": 2, "w": 1, "dt": 0.5}, [[1, 0, 0.5]]),
    ],
)
def test_answers_become_moves(reader, answer, expected):
    np.testing.assert_allclose(reader.actions(answer, Protocol(actions="relative")), expected, atol=1e-12)


def test_a_long_velocity_command_takes_several_steps():
    protocol = Protocol(actions="velocity")
    assert ActionReader().actions({"v": 0.1, "w": 1, "dt": 1}, protocol) == [[0.2, 2], [0.2, 2]]


def test_discrete_actions_go_by_name_or_number():
    assert ActionReader().actions({"action": ["Forward", 2], "stop": True}, Protocol()) == [1, 2, 0]
    with pytest.raises(SettingError, match="action_space=waypoint"):
        ActionReader().actions(TWO_POINTS, Protocol())


def test_every_form_of_picture_is_read():
    pixels = np.random.default_rng(0).integers(0, 255, (4, 5, 3), np.uint8)
    raw = {"__image__": True, "format": "raw", "data": pixels.tobytes(), "shape": [4, 5, 3]}
    for sent, image_format in ((pixels, "raw"), (pixels, "png"), (raw, "raw")):
        assert (unpack(pack(Message("observation", {"rgb": sent}, 1), image_format)).payload["rgb"] == pixels).all()
