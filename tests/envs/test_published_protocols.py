"""Each release runs under the settings that it was made for, and an episode that cannot be solved is reported."""

import itertools
import json
import warnings

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym import Action, NavArenaError
from navarena_gym.benchmark import evaluate
from navarena_gym.envs.setup import resolve_setup
from navarena_gym.scenes.meshes.glb_writer import write_glb
from navarena_gym.tasks import reachability

ROOM = ("#######", *["#.....#"] * 4, "#######")
CHALLENGE_FLOOR = 0.05  # A bake lies one cell above this mesh's floor.


@pytest.fixture
def hm3d(tmp_path):
    """A data folder in the layout of ObjectNav's `hm3d/v2`, whose view points lie on the challenge's bake."""
    write_glb(worlds.mesh(ROOM), tmp_path / "scene_datasets/hm3d_v0.2/val/room.glb")
    grid = np.mgrid[4:5:0.1, 1.5:2.5:0.1].reshape(2, -1).T
    views = [{"agent_state": {"position": [x, CHALLENGE_FLOOR, z], "rotation": [0, 0, 0, 1]}} for x, z in grid.tolist()]
    episodes = [
        worlds.episode(str(x), (x, CHALLENGE_FLOOR, 4.5), [], "hm3d_v0.2/val/room.glb", object_category="chair")
        for x in (2, 3, 4)
    ]
    content = {
        "episodes": episodes,
        "category_to_task_category_id": {"chair": 0},
        "goals_by_category": {"room.glb_chair": [{"object_id": 1, "position": [5, 0.5, 2], "view_points": views}]},
    }
    worlds.write_json(tmp_path / "datasets/objectnav/hm3d/v2/val/val.json.gz", content)
    return tmp_path


def run_oracle(root, name, **arguments):
    env_args = {"data_root": root, "dataset": "hm3d/v2", **arguments}
    return evaluate("NavArena/ObjectNav-v0", "Oracle", root / name, env_args=env_args, track="full")


@pytest.mark.filterwarnings("error")
def test_hm3d_v2_is_solved_with_no_other_setting(hm3d, navarena):
    results = run_oracle(hm3d, "run")
    assert (results["run"]["protocol"], results["metrics"]["success"]["mean"]) == ("challenge2023", 1)
    navarena("data", "check", "--data-root", hm3d)


def test_on_another_bake_make_and_the_results_and_the_check_name_the_cause(hm3d, navarena):
    with pytest.warns(UserWarning) as caught:
        gymnasium.make("NavArena/ObjectNav-v0", data_root=hm3d, dataset="hm3d/v2", protocol="official")
        results = run_oracle(hm3d, "run", protocol="official")
        output = navarena("data", "check", "--data-root", hm3d, "--env-arg", "protocol=official", status=1)
    assert "published for protocol 'challenge2023'" in str(caught[0].message)
    assert "3 of the first 3" in str(caught[1].message) and "cell_height" in str(caught[1].message)
    assert results["metrics"]["success"]["mean"] == 0
    assert "cell_height" in json.dumps(results) and "cell_height" in (hm3d / "run/report.html").read_text()
    assert "cell_height" in output


@pytest.mark.parametrize(
    ("task", "folder", "protocol"),
    [
        ("ObjectNav", "objectnav/hm3d/v2", "challenge2023"),
        ("ObjectNav", "objectnav_hm3d_v2", "challenge2023"),
        ("ObjectNav", "objectnav/hm3d/v2/objectnav_hm3d_v2", "challenge2023"),
        ("ObjectNav", "objectnav/hm3d/v1", "official"),
        ("ObjectNav", "objectnav/mp3d/v2", "official"),
        ("ObjectNav", "objectnav/hm3d/v20", "official"),
        ("InstanceImageNav", "instance_imagenav/hm3d/v1", "hm3d_v1"),
        ("InstanceImageNav", "instance_imagenav/hm3d/v2", "official"),
        ("InstanceImageNav", "instance_imagenav/hm3d/v3", "challenge2023"),
    ],
)
def test_a_release_picks_its_protocol_however_it_is_named(tmp_path, task, folder, protocol):
    release = tmp_path / "datasets" / folder
    paths = [worlds.write_json(release / name, {}) for name in ("val/val.json.gz", "val/content/a.json.gz")]
    for arguments in ({"dataset": folder, "data_root": tmp_path}, *({"dataset_path": path} for path in paths)):
        assert resolve_setup(task, arguments).protocol.name == protocol


@pytest.mark.parametrize(
    ("task", "name", "body", "rgb", "depth", "hfov", "camera_height"),
    [
        ("ObjectNav", "official", (0.88, 0.18, 0.2, 45, 0.05, 0.2), (480, 640), (480, 640), (79, None), 0.88),
        ("ObjectNav", "challenge2023", (1.41, 0.17, 0.1, 45, 0.05, 0.05), (640, 480), (640, 480), (42, None), 1.31),
        ("InstanceImageNav", "hm3d_v1", (0.88, 0.18, 0.2, 45, 0.05, 0.2), (480, 640), (480, 640), (79, None), 0.88),
        ("InstanceImageNav", "official", (1.41, 0.17, 0.2, 45, 0.05, 0.2), (640, 360), (640, 360), (42, 58), 1.31),
        (
            "InstanceImageNav",
            "challenge2023",
            (1.41, 0.17, 0.1, 45, 0.05, 0.05),
            (640, 480),
            (640, 480),
            (42, None),
            1.31,
        ),
    ],
)
def test_object_goal_protocols_have_their_configs_values(task, name, body, rgb, depth, hfov, camera_height):
    protocol = resolve_setup(task, {"protocol": name}).protocol
    assert (protocol.navmesh_body, protocol.rgb_size, protocol.depth_size) == (body, rgb, depth)
    assert ((protocol.hfov, protocol.depth_hfov), protocol.camera_height) == (hfov, camera_height)
    assert (protocol.success_distance, protocol.turn_angle, protocol.tilt_angle) == (0.1, 30, 30)
    assert protocol.max_steps == (500 if (task, name) == ("ObjectNav", "official") else 1000)


def test_a_built_in_split_is_sampled_on_the_bake_in_use(tmp_path):
    arguments = {"protocol": "challenge2023", "scenes": ["house-1000000000-0-0"]}
    results = evaluate("NavArena/ObjectNav-v0", "Oracle", tmp_path, env_args=arguments, num_episodes=5, track="full")
    assert results["metrics"]["success"]["mean"] == 1


@pytest.mark.parametrize("name", ["official", "navid", "streamvln", "internnav"])
def test_only_the_papers_with_odometry_have_it(make_r2r, name):
    expected = {"instruction", "gps", "compass"} if name in ("streamvln", "internnav") else {"instruction"}
    assert set(make_r2r(protocol=name).reset(seed=0)[0]) == expected


@pytest.mark.parametrize(("cycle", "steps"), [((2,), 501), ((5, 5, 4, 4, 2), 2505), ((5, 4), 5000)])
def test_internnav_counts_moves_and_steps_apart(make_r2r, cycle, steps):
    env, taken = make_r2r(protocol="internnav"), 1
    env.reset(seed=0)
    while not env.step(Action(cycle[(taken - 1) % len(cycle)]))[3]:
        taken += 1
    assert taken == steps


@pytest.mark.parametrize(
    ("fields", "problems"),
    [
        ({}, ()),
        ({"goal": None}, ()),
        ({"start": (1.5, 1.25, 4.5)}, (reachability.START_OFF_THE_FLOOR,)),
        ({"start": (1.5, 0, 40)}, (reachability.START_OFF_THE_FLOOR,)),
        ({"goal": (3.5, 0, 40)}, (reachability.GOAL_OFF_THE_FLOOR,)),
        ({"goal": (3.5, 1.5, 4.5)}, (reachability.GOAL_OFF_THE_FLOOR,)),
        ({"goal": (3.5, 0.3, 4.5)}, (reachability.OTHER_BAKE,)),
        ({"goal": (5.5, 0, 3.5)}, (reachability.NOT_JOINED,)),
    ],
)
def test_an_unsolvable_episode_is_warned_of_once_when_it_begins(data_root, make_r2r, fields, problems):
    worlds.write_split(data_root, "mine", [worlds.episode(0), worlds.episode(1, scene="demo/two.glb", **fields)])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        env = make_r2r(split="mine", success_distance=0.2)
        for _ in range(2):
            env.reset(options={"episode_id": "1"})
    assert env.warnings == problems
    assert [str(warning.message).startswith("Episode 1 in") for warning in caught] == [True] * len(problems)


@pytest.mark.parametrize(
    ("task", "arguments"),
    [
        ("PointNav", {"dataset": "habitat-test-scenes/v1"}),
        ("R2R-CE", {"split": "scan"}),
        ("RxR-CE", {"split": "scan"}),
    ],
)
def test_published_episodes_raise_no_doubt(reference, task, arguments):
    env = gymnasium.make(f"NavArena/{task}-v0", data_root=reference / "data", sensors=[], **arguments).unwrapped
    for episode in env.episodes:
        env.reset(options={"episode": episode})
        assert env.warnings == ()


def steps_until_the_end(env, actions):
    env.reset(seed=0)
    for action in itertools.cycle(actions):
        *_, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            break
    return info["step_count"], terminated, info["is_success"]


def test_navid_forces_a_stop_as_its_loop_does(data_root, make_r2r):
    """Its loop stops once a count of steps, or of steps that left the distance unchanged, is above its limit."""
    env, to_and_fro = make_r2r(protocol="navid", success_distance=20), [1, *[2] * 6]
    assert steps_until_the_end(env, [2]) == (27, True, True) and env.trajectory.stopped
    assert steps_until_the_end(env, [*[2] * 24, 1])[0] > 27
    assert steps_until_the_end(env, to_and_fro) == (402, True, True)
    assert steps_until_the_end(make_r2r(protocol="navid", forced_stop_stalls=None), [2]) == (402, True, False)
    assert steps_until_the_end(make_r2r(), [2]) == (500, False, False)
    worlds.write_split(data_root, "test", [worlds.episode(0, goal=None)])
    assert steps_until_the_end(make_r2r(protocol="navid", split="test"), [2])[0] == 402
    rxr = gymnasium.make("NavArena/RxR-CE-v0", split="demo", protocol="navid", sensors=[]).unwrapped
    assert steps_until_the_end(rxr, to_and_fro)[:2] == (500, False) and steps_until_the_end(rxr, [2])[0] == 27


def test_a_vector_forces_only_the_stops_that_are_due(data_root):
    envs = gymnasium.make_vec("NavArena/R2R-CE-v0", 2, data_root=data_root, sensors=[], protocol="navid")
    envs.reset(seed=0)
    ended = [envs.step([2, 2 if step else 1])[2].tolist() for step in range(28)]
    assert ended[25:] == [[False, False], [True, False], [False, True]]


@pytest.mark.parametrize("protocol", ["navid", "internnav"])
def test_rxr_is_english_under_the_protocols_that_keep_only_english(data_root, protocol):
    episodes = [
        worlds.episode(language, instruction={"instruction_text": "Go.", "language": language})
        for language in ("en-US", "hi-IN", "en-IN", "te-IN")
    ]
    path = worlds.write_json(
        data_root / "datasets/RxR_VLNCE_v0/val_unseen/val_unseen_guide.json.gz", {"episodes": episodes}
    )

    def languages(**arguments):
        env = gymnasium.make("NavArena/RxR-CE-v0", data_root=data_root, sensors=[], protocol=protocol, **arguments)
        return sorted(episode.language[:2] for episode in env.unwrapped.episodes), env.unwrapped.protocol_overrides

    assert languages() == languages(split="val_unseen_en") == languages(dataset_path=path) == (["en", "en"], [])
    assert languages(split="val_unseen_hi") == (["hi"], ["language"])
    assert languages(split="val_unseen_all") == languages(language=None) == (["en", "en", "hi", "te"], ["language"])
    with pytest.raises(NavArenaError, match="disagree"):
        languages(split="val_unseen_hi", language="te")
    env = gymnasium.make("NavArena/RxR-CE-v0", data_root=data_root, sensors=[], protocol=protocol).unwrapped
    assert "val_unseen_hi" not in env.splits
    with pytest.raises(NavArenaError, match="runs language 'en'"):
        env.reset(options={"split": "val_unseen_hi"})


def test_vln_v1_refuses_goals_that_its_radius_is_not_for(data_root):
    arguments = {"data_root": data_root, "dataset": "R2R_VLNCE_v1-3_preprocessed", "sensors": []}
    with pytest.raises(NavArenaError, match="pass success_distance"):
        gymnasium.make("NavArena/VLN-v1", **arguments)
    gymnasium.make("NavArena/VLN-v1", success_distance=3, **arguments).reset()
