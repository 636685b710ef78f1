"""OVON and GOAT, on files of their published forms and on their built-in splits."""

import gzip
import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from navarena_gym import SUBTASK_STOP, Action
from navarena_gym.benchmark import evaluate
from navarena_gym.core.errors import FileFormatError, InvalidActionError, SettingError
from navarena_gym.envs.registration import task_of
from navarena_gym.generate.export import export_split
from navarena_gym.sampling.open_vocabulary import SEEN, SYNONYMS, UNSEEN

SMALL = {"sensors": [], "goal_size": (8, 8)}
FACING_X = [0, -(0.5**0.5), 0, 0.5**0.5]
FLOOR = 0.05
SCENE_ID = "hm3d/val/00800-hall/hall.obj"


def thing(category, number, x, **more):
    point = {"agent_state": {"position": [x, FLOOR, 2], "rotation": [0, 0, 0, 1]}, "iou": 1}
    camera = {"position": [x, 1, 2], "rotation": [-0.5, 0, 0, 0.866], "hfov": 70 + number, "image_dimensions": [8, 8]}
    named = {"object_id": f"{category}_{number}", "object_category": category, "position": [x, 0.5, 3]}
    return named | {"view_points": [point], "image_goals": [camera], "children_object_categories": [], **more}


GOALS = {
    "hall.obj_table": [thing("table", 1, 9, children_object_categories=["desk", "absent"])],
    "hall.obj_desk": [thing("desk", 2, 3, lang_desc="The desk by the door, façade side.")],
    "hall.obj_bed": [thing("bed", 3, 2, lang_desc="word " * 55 + "more"), thing("bed", 4, 5)],
}


def write_release(release, episodes, split="val_unseen", name=None, **content):
    scene = Path("data/scene_datasets", SCENE_ID)
    scene.parent.mkdir(parents=True, exist_ok=True)
    scene.write_text("v 0 0 0\nv 10 0 0\nv 10 -4 0\nv 0 -4 0\nf 4 3 2 1\n")
    start = {"scene_id": SCENE_ID, "start_position": [1, FLOOR, 2], "start_rotation": FACING_X, "episode_id": "0"}
    folder = Path("data/datasets", release, split)
    (folder / "content").mkdir(parents=True, exist_ok=True)
    (folder / f"{name or split}.json.gz").write_bytes(gzip.compress(b'{"episodes": []}'))
    (folder / "content/hall.json").write_text(json.dumps({"episodes": [start | one for one in episodes], **content}))


def write_ovon(**options):
    episodes = [{"goals": [], "object_category": "table", "children_object_categories": ["desk", "absent"]}]
    episodes.append({"goals": [], "object_category": "table", "children_object_categories": None})
    write_release("ovon/hm3d", episodes, category_to_task_category_id={}, goals_by_category=GOALS, **options)


def make_goat(*tasks, **arguments):
    write_release("goat_bench/hm3d/v1", [{"tasks": tasks}], goals=GOALS)
    return gymnasium.make("NavArena/GOAT-v0", data_root="data", dataset="hm3d/v1", **SMALL, **arguments).unwrapped


def text_of(observation):
    return bytes(observation["instruction"].astype(np.uint8)).rstrip(b"\0").decode()


def take(env, *actions):
    return [env.step(action) for action in actions][-1]


@pytest.mark.parametrize(("env_id", "dataset"), [("OVON", "hm3d"), ("ObjectNav", "ovon/hm3d")])
def test_a_child_category_is_a_goal_and_the_agent_gets_the_text(env_id, dataset):
    write_ovon(name="val_unseen_hard")  # The published file has this name.
    env = gymnasium.make(f"NavArena/{env_id}-v0", data_root="data", dataset=dataset, split="val_unseen", sensors=[])
    observation, info = env.reset(options={"episode_index": 0})
    assert (text_of(observation), info["object_category"]) == ("table", "table")
    assert info["distance_to_goal"] == pytest.approx(2, abs=0.01)
    assert env.reset(options={"episode_index": 1})[1]["distance_to_goal"] == pytest.approx(8, abs=0.01)
    assert (env.unwrapped.protocol.success_distance, env.unwrapped.protocol.cell_height) == (0.25, 0.05)


def test_data_check_knows_both_benchmarks(navarena):
    write_ovon(split="val_seen_synonyms", name="val_unseen_easy")
    tasks, goals = [["desk", "object", None], ["far", "object", None]], GOALS | {"hall.obj_far": [thing("far", 9, 40)]}
    write_release("goat_bench/hm3d/v1", [{"tasks": tasks}], goals=goals)
    output = navarena("data", "check", "--data-root", "data", status=1)
    assert "val_unseen_easy.json.gz" in output
    assert output.count("Unsolvable in") == 1 and "Unsolvable in goat_bench" in output


def test_each_subtask_shows_its_own_goal():
    env = make_goat(["table", "object", None], ["desk", "description", "desk_2"], ["bed", "image", "bed_4", 0])
    seen = [env.reset()[0], take(env, SUBTASK_STOP)[0], take(env, SUBTASK_STOP)[0]]
    assert [observation["goal_kind"].item() for observation in seen] == [0, 1, 2]
    assert list(map(text_of, seen)) == ["table", "The desk by the door, façade side.", ""]
    assert [observation["imagegoal"].any() for observation in seen] == [False, False, True]
    assert [observation["imagegoal_hfov"].item() for observation in seen] == [0, 0, 74]


def test_each_subtask_is_scored_from_where_the_one_before_it_ended():
    env = make_goat(["table", "object", None], ["bed", "image", "bed_4", 0], ["desk", "description", "desk_2"])
    assert env.reset()[1]["distance_to_goal"] == pytest.approx(2, abs=0.01), "the desk counts as a table"
    about_turn = [Action.LEFT] * 6
    _, reward, terminated, _, info = take(env, *[Action.FORWARD] * 8, SUBTASK_STOP)
    assert (reward, terminated, info["distance_to_goal"]) == (pytest.approx(2.49), False, pytest.approx(2, abs=0.01))
    take(env, *[Action.FORWARD] * 12, *about_turn, *[Action.FORWARD] * 4, SUBTASK_STOP)  # It overshoots by 1 m.
    _, _, terminated, _, info = take(env, *[Action.FORWARD] * 4, SUBTASK_STOP)  # It gives up halfway.

    assert terminated and not info["is_success"]
    subtasks = info["details"]["subtasks"]
    assert [(one["kind"], one["success"], one["steps"]) for one in subtasks] == [
        ("object", 1, 9),
        ("image", 1, 23),
        ("description", 0, 5),
    ]
    assert [one["spl"] for one in subtasks] == pytest.approx([1, 0.5, 0], abs=0.01)
    expected = {"success": 2 / 3, "spl": 0.5, "soft_spl": 2 / 3, "composite_success": 0, "path_length": 7}
    expected |= {"object_success": 1, "image_success": 1, "description_success": 0, "steps_taken": 37}
    assert info["metrics"] == pytest.approx(expected, abs=0.01)


def test_arriving_ends_a_subtask_under_success_on_arrival():
    tasks = ["desk", "object", None], ["desk", "description", "desk_2"], ["bed", "image", "bed_4", 0]
    env = make_goat(*tasks, success_on_arrival=True, success_distance=0.3)
    env.reset()
    _, _, terminated, _, info = take(env, *[Action.FORWARD] * 15)
    assert terminated and info["is_success"] and info["metrics"]["spl"] == pytest.approx(1, abs=0.01)
    assert [one["steps"] for one in info["details"]["subtasks"]] == [7, 1, 7]
    arguments = {"data_root": "data", "dataset": "hm3d/v1", "success_on_arrival": True, **SMALL}
    results = evaluate("NavArena/GOAT-v0", "Oracle", "run", env_args=arguments, track="full")
    assert results["metrics"]["success"]["mean"] == 1
    with pytest.raises(SettingError, match="no subtask could end"):
        make_goat(*tasks, subtask_stop=False)


@pytest.mark.parametrize(
    ("actions", "to_the_desk", "stop"),
    [("relative", [2, 0, 0], [0, 0, 0]), ("hightolow", [0, 2], [0, 0]), ("pose", [3, FLOOR, 2, 1], [0, 0, 0, 0])],
)
def test_a_continuous_stop_ends_a_subtask(actions, to_the_desk, stop):
    env = make_goat(["desk", "object", None], ["desk", "description", "desk_2"], actions=actions)
    env.reset()
    assert take(env, to_the_desk, stop, SUBTASK_STOP)[4]["is_success"]
    env.reset()
    assert take(env, to_the_desk, Action.STOP)[4]["metrics"]["success"] == 0


def test_ovon_slides_only_under_its_dagger_configs():
    assert {one.name: one.allow_sliding for one in task_of("NavArena/OVON-v0").protocols} == {
        "official": False,
        "dagger": True,
    }


def test_a_stop_fails_the_subtasks_that_are_left_even_at_the_goal():
    env = make_goat(["desk", "object", None], ["desk", "description", "desk_2"])
    env.reset()
    _, _, terminated, _, info = take(env, *[Action.FORWARD] * 8, SUBTASK_STOP, Action.STOP)
    assert terminated and info["metrics"]["success"] == 0.5


def test_a_description_that_the_benchmark_drops_counts_as_failed():
    env = make_goat(["bed", "description", "bed_3"], ["desk", "object", None])
    env.reset()
    _, _, terminated, _, info = take(env, *[Action.FORWARD] * 8, SUBTASK_STOP)
    assert terminated and not info["is_success"] and info["metrics"]["success"] == 0.5


def test_a_restored_state_shows_the_goal_of_its_time():
    env = make_goat(["table", "object", None], ["desk", "description", "desk_2"], ["bed", "object", None])
    env.reset()
    state = pickle.loads(pickle.dumps(env.get_state()))
    take(env, SUBTASK_STOP, SUBTASK_STOP)
    env.set_state(state)
    assert text_of(take(env, Action.LEFT)[0]) == "table"


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (["sofa", "object", None], "has no 'hall.obj_sofa'"),
        (["bed", "image", "bed_9", 0], "no object 'bed_9'"),
        (["bed", "image", "bed_4", 7], "malformed"),
        (["bed", "description", "bed_4"], "lang_desc"),
        (["bed", "sound", None], "kind of task"),
    ],
)
def test_a_goal_that_is_not_in_the_file_is_named(task, message):
    with pytest.raises(FileFormatError, match=rf"hall\.json.*episode number 1.*{message}"):
        make_goat(task)


def test_other_tasks_keep_their_six_actions_and_their_own_files():
    env = gymnasium.make("NavArena/OVON-v0", sensors=[]).unwrapped
    env.reset()
    assert len(Action) == 6
    with pytest.raises(InvalidActionError):
        env.step(SUBTASK_STOP)
    write_ovon()
    with pytest.raises(SettingError, match="no subgoals"):
        gymnasium.make("NavArena/GOAT-v0", data_root="data", dataset="ovon/hm3d", **SMALL)


@pytest.mark.parametrize("env_id", ["OVON", "GOAT"])
@pytest.mark.parametrize(
    ("split", "words"), [("train", SEEN), ("val_seen", SEEN), ("val_seen_synonyms", SYNONYMS), ("val_unseen", UNSEEN)]
)
def test_the_built_in_splits_hold_categories_out_and_the_oracle_solves_them(env_id, split, words):
    assert not {*SEEN.values()} & {*UNSEEN.values(), *SYNONYMS.values()}
    env = gymnasium.make(f"NavArena/{env_id}-v0", split=split, **SMALL).unwrapped
    for index in range(3):
        env.reset(options={"episode_index": index})
        assert {goal.object_category for goal in env.episode.subgoals or [env.episode]} <= {*words.values()}
        while not (outcome := env.step(env.oracle_action()))[2]:
            assert not outcome[3]
        assert outcome[4]["is_success"] and outcome[4]["metrics"]["success"] == 1


@pytest.mark.parametrize("env_id", ["NavArena/OVON-v0", "NavArena/GOAT-v0"])
def test_an_exported_split_scores_as_the_built_in_one(navarena, env_id):
    built_in = gymnasium.make(env_id, scenes=["house-1000000000-0-0"], **SMALL).unwrapped
    arguments = export_split(task_of(env_id), built_in.episodes, Path("data"), lambda: None)
    assert len(list(Path("data").rglob("content/*.json.gz"))) == ("GOAT" in env_id), "GOAT-Bench needs a file a scene"
    common = ["eval", "--env", env_id, "--agent-class", "Oracle", "--track", "full", "--num-episodes", 6]
    common += ["--env-arg", "goal_size=[8,8]"]
    navarena(*common, "--output-dir", "built-in")
    navarena(*common, *(f"--env-arg={name}={value}" for name, value in arguments.items()), "--output-dir", "copy")
    ours, copied = (
        [json.loads(line) for line in Path(run, "episodes.jsonl").read_text().splitlines()]
        for run in ("built-in", "copy")
    )
    assert [record["metrics"]["success"] for record in ours] == [1] * 6
    assert [(one["metrics"], one["task_details"]) for one in ours] == [
        (one["metrics"], one["task_details"]) for one in copied
    ]
    navarena("score", "copy")
