import io
import json
import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from PIL import Image

import worlds
from navarena_gym import Action

pq = pytest.importorskip("pyarrow.parquet")

SIZE = 24, 32
ROUTE = [(1.5, 0, 4.5), (1.5, 0, 1.5), (3.5, 0, 1.5)]
NAMES = [action.name.lower() for action in Action]
FORMATS = ["streamvln", "navila", "lerobot", "chat"]
RUN_FILES = {"results.json", "report.html"}
USERS_CODE = """
import pathlib
from navarena_gym.benchmark import GiveUp, Sink

class Lefty:
    sensors = ()
    def __init__(self, config): pass
    def reset(self, episode):
        self.episode_id, self.calls = episode.episode_id, 0
        episode.on_overruled(lambda action: episode.note(int(action)))
    def act(self, observation):
        self.calls += 1
        for name, error in (("fail", ValueError), ("kill", KeyboardInterrupt)):
            if self.calls == 2 and pathlib.Path(f"{name}-{self.episode_id}").exists():
                raise error
        return ["left", "forward", "stop"]

class Quitter(Lefty):
    def act(self, observation): raise GiveUp("lost")

@Sink.register("counts")
class Counts(Sink):
    def __init__(self, *arguments, times=1):
        super().__init__(*arguments)
        self.times = times
    def finish(self, frames):
        return {"count": self.times * len(frames)}
    @classmethod
    def write_index(cls, root, records):
        (root / "counts.txt").write_text(str([record["count"] for record in records]))
"""


@pytest.fixture(scope="module")
def users_code(tmp_path_factory):
    (path := tmp_path_factory.mktemp("code") / "mine.py").write_text(USERS_CODE)
    return path


@pytest.fixture
def collect(navarena, data_root):
    episodes = [worlds.episode(number, goal=ROUTE[-1], reference_path=ROUTE) for number in (1, 2, 3)]
    worlds.write_split(data_root, "route", episodes)
    source = ("--env", "NavArena/R2R-CE-v0", "--data-root", data_root, "--split", "route")
    small = ("--env-arg", f"rgb_size={list(SIZE)}", "--env-arg", "depth_size=[8,8]")
    return lambda *more, **options: navarena("collect", *source, *small, "--output-dir", "out", *more, **options)


def lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").splitlines()]


def files(folder):
    paths = (path for path in Path(folder).rglob("[!.]*.*") if path.is_file() and path.name not in RUN_FILES)
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def read(kind):
    """Each episode's turns, as its trainer finds them: a picture, and the labels that follow it."""
    if kind == "streamvln":
        for entry in json.loads(Path("out/annotations.json").read_text()):
            pictures = sorted(Path("out", entry["video"], "rgb").iterdir())
            yield [(picture, [label]) for picture, label in zip(pictures, [*entry["actions"][1:], 0], strict=True)]
    elif kind == "navila":
        episodes = {}
        for row in json.loads(Path("out/annotations.json").read_text()):
            move = re.fullmatch(r"The next action is \w+ (\w+) (25|50|75|15|30|45) (cm|degree)\.", row["a"])
            labels = [NAMES.index(move[1])] * (int(move[2]) // (25 if move[3] == "cm" else 15)) if move else [0]
            episodes.setdefault(row["episode_id"], []).append((Path("out/train", row["frames"][-1]), labels))
        yield from episodes.values()
    elif kind == "lerobot":
        for index in Path("out").glob("*/meta/episodes.jsonl"):
            for row in lines(index):
                scene, name = index.parents[1], f"episode_{row['episode_index']:06d}"
                labels = [*pq.read_table(scene / f"data/chunk-000/{name}.parquet")["action"].to_pylist()[1:], 0]
                folder = scene / "videos/chunk-000/observation.images.rgb.125cm_0deg"
                yield [(folder / f"{name}_{step}.jpg", [label]) for step, label in enumerate(labels)]
    else:
        for row in pq.read_table("out/train").to_pylist():
            answers = [message["content"][0]["text"].split(", ") for message in row["messages"][1::2]]
            turns = zip(row["images"], answers, strict=True)
            yield [(io.BytesIO(image["bytes"]), list(map(NAMES.index, answer))) for image, answer in turns]


def as_jpeg(pixels, quality):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


@pytest.mark.parametrize("kind", FORMATS)
def test_replaying_the_labels_meets_their_pictures_and_the_goal(collect, make_r2r, kind):
    collect("--format", kind, "--num-episodes", 1, "--jpeg-quality", 90)
    (turns,) = read(kind)
    env = make_r2r(split="route", sensors=["rgb"], rgb_size=SIZE)
    observation, info = env.reset(options={"episode_index": 0})
    for picture, labels in turns:
        np.testing.assert_array_equal(Image.open(picture), as_jpeg(observation["rgb"], 90))
        for label in labels:
            observation, *_, info = env.step(label)
    assert info["is_success"] and info["distance_to_goal"] < 0.3


@pytest.mark.parametrize("kind", FORMATS)
def test_under_dagger_each_label_is_the_experts_for_its_picture(collect, make_r2r, users_code, kind):
    collect("--format", kind, "--num-episodes", 1, "--agent-class", f"{users_code}:Lefty", "--expert-share", 0.8)
    (turns,), (record,) = read(kind), lines("out/episodes.jsonl")
    env = make_r2r(split="route")
    env.reset(options={"episode_index": 0})
    expected = []
    for action in record["actions"]:
        expected.append(env.reference_path_action())
        env.step(action)
    assert [label for _, labels in turns for label in labels] == record["labels"] == expected != record["actions"]
    assert record["notes"] and all(note["note"] == record["actions"][note["step"] - 1] for note in record["notes"])


def test_the_share_runs_from_the_agent_alone_to_the_expert_alone(collect, users_code):
    for share in (0, 1):
        collect(
            "--agent-class", f"{users_code}:Lefty", "--expert-share", share, "--num-episodes", 1, "--output-dir", share
        )
    alone, expert = (np.load(f"{share}/frames/000000/steps.npz") for share in (0, 1))
    assert alone["action"].tolist() == [2, 1, 0] and 0 not in alone["label"]
    assert (
        expert["action"].tolist() == expert["label"].tolist() and lines("1/episodes.jsonl")[0]["outcome"] == "success"
    )


def test_an_overruled_oracle_does_not_take_its_walk_for_done(collect, data_root):
    detour = [*ROUTE, (1.5, 0, 3.5)]
    worlds.write_split(data_root, "detour", [worlds.episode(1, goal=detour[-1], reference_path=detour)])
    collect("--split", "detour", "--agent-class", "Oracle", "--expert-share", 0.5, "--format", "navila")
    (record,) = lines("out/episodes.jsonl")
    assert record["labels"] != record["actions"] and record["distances"][-1] < 0.3


def test_pixel_goals_are_where_the_agent_later_stands(collect):
    collect(
        "--format", "lerobot", "--num-episodes", 1, "--env-arg", "rgb_size=[96,128]", "--format-arg", "look_down=45"
    )
    (table,), (record,) = Path("out").glob("*/data/*/*.parquet"), lines("out/episodes.jsonl")
    goals = 0
    for row in pq.read_table(table).to_pylist():
        if (ahead := row["relative_goal_frame_id.125cm_45deg"]) != -1:
            (u, v), step = row["goal.125cm_45deg"], row["frame_index"]
            (depth,) = Path("out").rglob(f"observation.images.depth.125cm_45deg/episode_000000_{step}.png")
            ray = np.array([(u + 0.5 - 64) / 64, (v + 0.5 - 48) / 64, 1]) * Image.open(depth).getpixel((u, v)) / 1000
            x, y, _, _ = np.array(row["pose.125cm_45deg"]) @ [*ray, 1]
            np.testing.assert_allclose([x, -y], record["positions"][step + ahead][::2], atol=0.25)
            goals += 1
    assert goals > 5


@pytest.mark.parametrize("kind", ["frames", *FORMATS])
def test_merged_shards_are_the_dataset_of_one_run(collect, navarena, kind):
    agent = ("--format", kind, "--expert-share", 0.9, "--agent-class", "Random", "--num-episodes", 2)
    collect(*agent)
    for shard in (0, 1):
        collect(*agent, "--shard", f"{shard}/2", "--output-dir", shard)
    before = files("0")
    navarena("merge", 1, 0, "--output-dir", "merged")
    assert files("merged") == files("out") and files("0") == before


def test_workers_give_the_same_dataset(collect):
    dagger = ("--format", "lerobot", "--expert-share", 0.8, "--agent-class", "Random")
    collect(*dagger)
    collect(*dagger, "--workers", 2, "--concurrency", 2, "--output-dir", "two")
    assert files("two") == files("out")


@pytest.mark.parametrize("kind", FORMATS)
def test_only_whole_episodes_are_listed_and_the_rest_resume(collect, users_code, kind):
    agent = ("--format", kind, "--agent-class", f"{users_code}:Lefty", "--expert-share", 1)
    collect(*agent, "--output-dir", "whole")
    for name in ("fail-2", "kill-3"):
        Path(name).touch()
    collect(*agent, status=1)
    assert len(list(read(kind))) == 1
    for name in ("fail-2", "kill-3"):
        Path(name).unlink()
    collect(*agent, "--resume", "--retry-failed")
    assert files("out") == files("whole")


def test_an_episode_without_a_stop_is_not_given_one(collect):
    said = collect("--format", "streamvln", "--env-arg", "max_steps=5", "--num-episodes", 1)
    assert "left out of the dataset" in said and not list(read("streamvln"))


def test_an_episode_that_was_given_up_is_left_out(collect, users_code):
    collect("--format", "streamvln", "--agent-class", f"{users_code}:Quitter", "--num-episodes", 1)
    assert not list(read("streamvln"))


def test_a_users_format_collects_and_merges(collect, navarena, users_code):
    for shard in (0, 1):
        own = ("--import", users_code, "--format", "counts", "--format-arg", "times=10", "--env-arg", "max_steps=2")
        collect(*own, "--shard", f"{shard}/2", "--output-dir", shard)
    navarena("merge", 0, 1, "--output-dir", "merged")
    assert [Path(one, "counts.txt").read_text() for one in ("0", "merged")] == ["[20]", "[20, 20, 20]"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--format streamvlm", "streamvln"),
        ("--format streamvln --protocol navid", "15 degrees"),
        ("--format navila --env-arg actions=velocity", "discrete"),
        ("--format chat --env-arg sensors=[depth]", "rgb"),
        ("--format chat --format-arg turns=2", "actions_per_turn"),
        ("--format lerobot --image-format png", "jpg"),
        ("--image-format png --jpeg-quality 50", "unused"),
        ("--expert-share nan", "0 to 1"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_before_anything_is_written(collect, flags, cause):
    assert cause in collect(*flags.split(), status=1) and not Path("out").exists()


@pytest.mark.parametrize("task", ["VLN-v1", "ObjectNav-v0", "GOAT-v0"])
def test_any_task_takes_a_papers_camera_and_steps_and_keeps_its_rules(task):
    own, env = (gymnasium.make(f"NavArena/{task}", sensors=[], protocol=name).unwrapped for name in (None, "streamvln"))
    protocol = env.protocol
    assert (protocol.name, protocol.rgb_size, protocol.hfov, protocol.turn_angle) == ("streamvln", (480, 640), 79, 15)
    assert (protocol.success_distance, protocol.body) == (own.protocol.success_distance, own.protocol.body)
    assert env.protocol_overrides == []
