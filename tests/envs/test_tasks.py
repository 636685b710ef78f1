"""What is particular to RxR-CE, ObjectNav and the two ImageNavs."""

import os
import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym import Action
from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.core.poses import rotation_of
from navarena_gym.datasets.episode import Episode
from navarena_gym.rendering.camera import Camera

TEXTS = {"en-US": "Turn left.", "en-IN": "Go left.", "hi-IN": "बाएँ मुड़ें।", "te-IN": "ఎడమవైపు తిరగండి."}


@pytest.fixture
def make_rxr(data_root):
    for role in ("guide", "follower"):
        episodes = [
            worlds.episode(
                number,
                info={"role": role},
                instruction={"instruction_text": text, "language": language, "annotator_id": "5"},
            )
            for number, (language, text) in enumerate(TEXTS.items())
        ]
        worlds.write_json(
            data_root / f"datasets/RxR_VLNCE_v0/val_unseen/val_unseen_{role}.json.gz", {"episodes": episodes}
        )
    return lambda **arguments: (
        gymnasium.make("NavArena/RxR-CE-v0", data_root=data_root, sensors=[], **arguments).unwrapped
    )


@pytest.mark.parametrize(
    ("suffix", "languages"),
    [("_en", ["en-US", "en-IN"]), ("_hi", ["hi-IN"]), ("_te", ["te-IN"]), ("_all", list(TEXTS)), ("", list(TEXTS))],
)
def test_language_splits(make_rxr, suffix, languages):
    assert [episode.language for episode in make_rxr(split=f"val_unseen{suffix}").episodes] == languages


def test_roles(make_rxr):
    assert {episode.extras["role"] for episode in make_rxr().episodes} == {"guide"}
    assert {episode.extras["role"] for episode in make_rxr(roles=["follower"]).episodes} == {"follower"}
    assert len({episode.key for episode in make_rxr(roles=["guide", "follower"]).episodes}) == 8


def test_without_a_vocabulary_tokens_are_bytes(make_rxr):
    observation, info = make_rxr(split="val_unseen_te").reset()
    assert bytes(observation["instruction"].tolist()).rstrip(b"\0").decode() == info["instruction"] == TEXTS["te-IN"]
    assert (info["language"], info["extras"]["annotator_id"], info["extras"]["timed_instruction"]) == (
        "te-IN",
        "5",
        None,
    )


def test_tokens_from_the_dataset_or_the_user(make_r2r, make_rxr):
    assert make_r2r().reset()[0]["instruction"][:4].tolist() == [2, 3, 4, 0]
    env = make_rxr(split="val_unseen_hi", tokenizer=lambda text: [len(word) for word in text.split()])
    assert env.reset()[0]["instruction"][:3].tolist() == [4, 7, 0]
    with pytest.warns(UserWarning, match="cut short"):
        make_rxr(instruction_length=4).reset()


def test_hindi_survives_workers_and_result_files(make_rxr, data_root, tmp_path):
    source = {"data_root": data_root, "split": "val_unseen_hi", "sensors": []}
    envs = gymnasium.make_vec("NavArena/RxR-CE-v0", 2, vectorization_mode="async", **source)
    assert envs.reset()[1]["instruction"].tolist() == [TEXTS["hi-IN"]] * 2
    envs.close()
    command = ["collect", "--env", "NavArena/RxR-CE-v0", "--split", "val_unseen_hi", "--env-arg", "sensors=[]"]
    command += ["--data-root", data_root, "--output-dir", tmp_path / "out"]
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-m", "navarena_gym", *command], env=os.environ | ascii_only, check=True)
    assert TEXTS["hi-IN"] in (tmp_path / "out/episodes.jsonl").read_text("utf-8")


def test_generated_instructions_never_pass_for_hindi():
    with pytest.raises(SettingError, match="English"):
        gymnasium.make("NavArena/RxR-CE-v0", split="demo_hi")
    with pytest.raises(DataNotFoundError):
        gymnasium.make("NavArena/RxR-CE-v0", split="val_unseen_en")


def test_named_protocols(make_rxr):
    official, navid, internnav = (make_rxr(protocol=name) for name in ("official", "NaVid", "internnav"))
    assert (official.protocol.body, official.protocol.allow_sliding, official.action_space.n) == (
        (0.88, 0.18),
        False,
        6,
    )
    assert (navid.protocol.body, navid.protocol.turn_angle, navid.protocol.hfov) == ((1.5, 0.1), 30, 90)
    assert (internnav.protocol.tilt_angle, internnav.protocol.hfov) == (15, 79)


def test_objectnav_succeeds_at_a_view_point_of_any_object_of_the_category(data_root):
    def chair(*view_points):
        return {"position": [9, 0, 9], "view_points": [{"agent_state": {"position": point}} for point in view_points]}

    content = {
        "episodes": [worlds.episode(0, goal=None, object_category="chair")],
        "goals_by_category": {"one.glb_chair": [chair([3.5, 0, 4.5]), chair([1.5, 0, 1.5], [1.5, 0, 4.0])]},
        "category_to_task_category_id": {"bed": 0, "chair": 1},
    }
    worlds.write_json(data_root / "datasets/objectnav/demo/v1/val/val.json.gz", content)
    default_body = {"body_height": 1.5, "body_radius": 0.1}
    env = gymnasium.make("NavArena/ObjectNav-v0", data_root=data_root, dataset="demo/v1", sensors=[], **default_body)
    for steps, success in ((1, False), (2, True)):
        observation, info = env.reset()
        assert (observation["objectgoal"], info["object_category"], info["distance_to_goal"]) == (1, "chair", 0.5)
        assert [env.step(action)[4] for action in [Action.FORWARD] * steps + [Action.STOP]][-1]["is_success"] == success


def test_the_distance_to_many_view_points_is_the_least_of_them_at_every_step():
    env, rng = gymnasium.make("NavArena/ObjectNav-v0", sensors=[]).unwrapped, np.random.default_rng(0)
    for seed in range(3):
        env.reset(seed=seed)
        for action in rng.choice([1, 1, 1, 2], 150):
            info = env.step(action)[4]
            assert info["distance_to_goal"] == pytest.approx(
                env.navmesh.geodesic_distance(info["position"], env.episode.goals), abs=1e-4
            )


def test_episodes_of_another_task_are_refused(data_root):
    path = next(data_root.rglob("val_unseen.json.gz"))
    with pytest.raises(SettingError, match="another task"):
        gymnasium.make("NavArena/ObjectNav-v0", dataset_path=path)


def test_the_goal_picture_is_the_same_in_every_process():
    code = (
        "import gymnasium, navarena_gym, zlib; env = gymnasium.make('NavArena/ImageNav-v0', sensors=[]);"
        "print(zlib.crc32(env.reset(options={'episode_id': 0})[0]['imagegoal']))"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


def test_the_goal_picture_is_a_view_from_the_goal():
    env = gymnasium.make("NavArena/ImageNav-v0", rgb_size=(32, 32), sensors=["rgb"]).unwrapped
    picture = env.reset(seed=0)[0]["imagegoal"]
    at_goal = Episode("there", env.episode.scene_id, env.episode.goals[0], rotation_of(0), env.episode.goals)
    env.reset(options={"episode": at_goal})
    assert min(np.abs(view["rgb"].astype(int) - picture).mean() for view in env.observe_panorama(360)) < 4


def test_an_instances_picture_shows_it():
    env = gymnasium.make("NavArena/InstanceImageNav-v0", sensors=[], goal_size=(32, 32)).unwrapped
    for episode in env.episodes[:40]:
        env.reset(options={"episode": episode})
        view = episode.goal_view
        eye, camera = np.array([[*view.position, view.yaw, view.tilt]]), Camera(32, 32, view.hfov, semantic=True)
        labels = env._batch.simulator.draw(np.array([0]), eye, [camera])[0].semantic
        assert (labels == int(episode.goal_objects[0].object_id)).mean() > 0.02


@pytest.mark.parametrize("task", ["PointNav", "ImageNav"])
def test_a_later_episode_without_a_goal_is_named(data_root, task):
    path = worlds.write_split(data_root, "odd", [worlds.episode(1), worlds.episode("bare", goal=None)])
    with pytest.raises(SettingError, match=r"Episode bare in demo/one\.glb has no goals"):
        gymnasium.make(f"NavArena/{task}-v0", dataset_path=path).reset(options={"episode_id": "bare"})
