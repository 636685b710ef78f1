"""A checkpoint runs under the settings that it was trained with, and the results say when it does not."""

import json
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import worlds
from navarena_agents.policies.checkpoint import Checkpoint, describe_protocol, find_checkpoint
from navarena_gym import Protocol, register_task
from navarena_gym.benchmark import evaluate
from navarena_gym.benchmark.agents.spec import AgentSettings
from navarena_gym.cli.serve import _open_sessions
from navarena_gym.core.errors import FileFormatError
from navarena_gym.server import serve_agent
from navarena_gym.server.http.panel import Panel
from navarena_gym.tasks.pointnav import PointNav

ONE = ("--num-episodes", 1, "--output-dir", "out")
RECIPE = "{env: Test/Turning-v0, network: gru, network_args: {hidden: 4}, steps: 32, num_envs: 1, eval_episodes: 1, \
training_max_steps: 2, env_args: {sensors: [], num_houses: 1}}"


def altered(name, **changes):
    """A copy of a shipped checkpoint, with another description."""
    with zipfile.ZipFile(find_checkpoint(name)) as shipped, zipfile.ZipFile("altered.zip", "w") as copy:
        description = json.dumps(json.loads(shipped.read("navarena.json")) | changes)
        for entry in shipped.namelist():
            copy.writestr(entry, description if entry == "navarena.json" else shipped.read(entry))
    return Path("altered.zip")


@pytest.fixture
def turning():
    """`pointnav-gru`, as if the official protocol had had a turn of 20 degrees when it was trained."""
    protocol = Checkpoint(find_checkpoint("pointnav-gru")).protocol.override({"turn_angle": 20, "max_steps": 4})
    return altered("pointnav-gru", protocol=describe_protocol(protocol))


def run_of(folder="out"):
    return json.loads(Path(folder, "results.json").read_text())["run"]


def test_training_stores_the_protocol_and_it_outlasts_a_change_of_the_task(navarena):
    def register(step_size, turn_angle):
        task = type("Turning", (PointNav,), {"protocols": (Protocol(step_size=step_size, max_steps=3),)})
        register_task("Test/Turning-v0", task, turn_angle=turn_angle)

    register(0.2, 20)
    Path("recipe.yaml").write_text(RECIPE)
    navarena("train", "--recipe", "recipe.yaml", "--output-dir", "run")
    register(0.4, 45)
    navarena("eval", "--ckpt-path", "run/best.zip", *ONE)
    assert [run_of()["settings"][name] for name in ("step_size", "turn_angle", "max_steps")] == [0.2, 20, 3]
    assert run_of()["warnings"] == []
    refusal = navarena("train", "--recipe", "recipe.yaml", "--resume", "--output-dir", "run", status=1)
    assert "step_size was 0.2 and is 0.4" in refusal


@pytest.mark.parametrize("command", ["eval", "collect"])
def test_it_is_the_default_of_a_run_and_of_its_replay(navarena, turning, command):
    navarena(command, "--ckpt-path", turning, *ONE)
    assert (run_of()["settings"]["turn_angle"], run_of()["warnings"]) == (20, [])
    assert "turn_angle" in run_of()["protocol_overrides"]
    navarena(command, "--ckpt-path", turning, "--resume", *ONE)
    navarena("replay", "out", "--output", "a.gif")


def test_the_panel_keeps_it_in_another_task(turning):
    session, _ = _open_sessions(AgentSettings(None, None, ckpt_path=str(turning)), 1, 60)
    assert (session.env.protocol.turn_angle, session.env.protocol.max_steps) == (20, 4)
    with ThreadPoolExecutor(1) as thread:
        Panel(session, thread).change("dataset", "ImageNav")
    assert (session.env.protocol.turn_angle, session.env.protocol.max_steps) == (20, 1000)


def test_another_task_keeps_its_own_rules_and_takes_the_body(navarena):
    protocol = Checkpoint(find_checkpoint("vln-rgbd")).protocol.override({"turn_angle": 20})
    path = altered("vln-rgbd", protocol=describe_protocol(protocol))
    other = ("--env", "NavArena/R2R-CE-v0", "--split", "demo", "--env-arg", "max_steps=2")
    navarena("eval", "--ckpt-path", path, *other, *ONE)
    assert [run_of()["settings"][name] for name in ("turn_angle", "success_distance")] == [20, 3]
    assert "success_distance was" in run_of()["warnings"][0]


@pytest.mark.parametrize("name", ["pointnav-gru", "pointnav-depth"])
def test_an_override_is_obeyed_and_shown_everywhere(navarena, name):
    changes = ("--env-arg", "turn_angle=30", "--env-arg", "hfov=60", "--env-arg", "max_steps=2")
    output = navarena("eval", "--ckpt-path", name, *changes, *ONE)
    assert [run_of()["settings"][name] for name in ("turn_angle", "hfov")] == [30, 60]
    for text in (output, run_of()["warnings"][0], Path("out/report.html").read_text("utf-8")):
        assert "not trained for" in text and "turn_angle was 10.0 and is 30" in text and "hfov was" in text


def test_a_named_protocol_is_obeyed(navarena, turning):
    navarena("eval", "--ckpt-path", turning, "--protocol", "official", *ONE)
    assert run_of()["settings"]["turn_angle"] == 10 and "turn_angle was 20" in run_of()["warnings"][0]


def test_a_served_checkpoint_warns_in_the_clients_results(turning):
    with serve_agent(ckpt_path=str(turning), port=0) as server, pytest.warns(UserWarning, match="not trained for"):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        results = evaluate(
            "NavArena/PointNav-v0",
            "Remote",
            "out",
            num_episodes=2,
            env_args={"sensors": ["depth"], "depth_size": (32, 32), "max_steps": 4},
            agent_args={"url": f"ws://127.0.0.1:{server.socket.getsockname()[1]}"},
        )
    ((warning, count),) = results["episode_warnings"].items()
    assert "turn_angle was 20 and is 10" in warning and count == 2


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"tilt_angle": None}, "official"),
        ({"protocol": "challenge2023"}, "challenge2023"),
        ({"dataset": "hm3d/v2"}, "challenge2023"),
        ({"dataset_path": "gone/objectnav_hm3d_v2/train/train.json.gz"}, "challenge2023"),
    ],
)
def test_it_is_derived_for_a_file_that_has_only_arguments(arguments, name):
    protocol = Checkpoint(altered("objectnav-rgbd", env_args=arguments | {"rgb_size": [48, 48]})).protocol
    assert (protocol.name, protocol.rgb_size, protocol.action_count) == (name, (48, 48), 6)


@pytest.mark.filterwarnings("ignore:These episodes were published", "ignore:.*cannot be reached")
def test_a_release_does_not_bring_its_own_protocol(data_root):
    goal = {"position": [3.5, 0, 4.5], "view_points": [{"agent_state": {"position": [3.5, 0, 4.5]}}]}
    episode = worlds.episode(1, object_category="chair", goals=[goal])
    content = {"episodes": [episode], "category_to_task_category_id": {"chair": 0}}
    worlds.write_json(data_root / "datasets/objectnav/hm3d/v2/val/val.json.gz", content)
    source = {"data_root": data_root, "dataset": "hm3d/v2", "split": "val"}
    session, _ = _open_sessions(AgentSettings(None, None, source, ckpt_path="objectnav-rgbd"), 1, 60)
    assert session.env.protocol == Checkpoint(find_checkpoint("objectnav-rgbd")).protocol


def test_named_cameras_outlast_their_file(navarena):
    lens, mount = "{fx: 8, fy: 8, cx: 8, cy: 8}", "{translation: [0, 0, 0.9], rotation: [0, 0, 0, 1]}"
    Path("rig.yaml").write_text(f"cameras: {{face: {{intrinsic: {lens}, extrinsic: {mount}, image_size: [16, 16]}}}}")
    recipe = RECIPE.replace("Test/Turning", "NavArena/PointNav")
    recipe = recipe.replace("[]", "[depth], max_steps: 2, camera_config: rig.yaml")
    Path("recipe.yaml").write_text(recipe)
    navarena("train", "--recipe", "recipe.yaml", "--output-dir", "run")
    shutil.move("rig.yaml", "moved.yaml")
    navarena("eval", "--ckpt-path", "run/best.zip", *ONE)
    assert run_of()["settings"]["cameras"] and run_of()["warnings"] == []


def test_a_protocol_of_a_later_release_is_refused():
    with pytest.raises(FileFormatError, match="wings need a later"):
        Checkpoint(altered("pointnav-gru", protocol={"name": "official", "settings": {"wings": 2}})).protocol  # noqa: B018
