import json
import shutil
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import worlds
from navarena_gym.benchmark.results.comparison import paired_differences
from navarena_gym.benchmark.results.leaderboard import has_too_long_a_step
from navarena_gym.benchmark.results.run_folder import RunFolder
from navarena_gym.benchmark.results.summary import estimate
from navarena_gym.rendering import top_down
from navarena_gym.storage.json_files import read_json

PACK = """
def north(trajectory, headings, goal):
    return trajectory[-1, 1] - trajectory[0, 1] + 0 * goal[0] * headings[0]
METRIC_PACK = [
    {"name": "Went North", "fn": north, "category": "x", "required_inputs": ["trajectory", "headings", "goal"]},
    {"name": "broken", "fn": lambda: 1 / 0, "category": "x"},
]
"""


def test_scoring_again_needs_no_data_and_can_add_metrics(navarena, command, outcome, data_root):
    Path("pack.py").write_text(PACK)
    navarena(*command, "--output-dir", "plain")
    navarena(*command, "--pack", "pack.py", "--output-dir", "packed")
    shutil.rmtree(data_root)
    navarena("score", "plain", "--output-dir", "again")
    assert outcome("again") == outcome("plain")
    assert "broken has no value in some episodes: division by zero" in navarena(
        "score", "plain", "--pack", "pack.py", "--output-dir", "more"
    )
    assert outcome("more") == outcome("packed")
    for record in outcome("more")[1]:
        assert record["metrics"]["went_north"] == pytest.approx(record["positions"][0][2] - record["positions"][-1][2])
    assert "already holds a run" in navarena("score", "plain", "--output-dir", "plain", status=1)


def test_comparing_pairs_episodes_and_lists_settings(navarena, command, outcome):
    navarena(*command, "--output-dir", "a")
    navarena(*command, "--env-arg", "max_steps=5", "--num-episodes", 4, "--output-dir", "b")
    steps = [{record["episode_id"]: len(record["actions"]) for record in outcome(run)[1]} for run in "ab"]
    gaps = [steps[1][key] - steps[0][key] for key in steps[1]]
    margin = 1.96 * np.std(gaps, ddof=1) / 2
    difference = paired_differences(RunFolder("a"), RunFolder("b"))["steps_taken"]
    assert difference["ci95"] == pytest.approx([np.mean(gaps) - margin, np.mean(gaps) + margin], abs=0.01)
    assert "settings.max_steps" in navarena("compare", "a", "b")
    assert "standard deviation" in navarena("compare", "a", "b", "./a")


def test_the_r2r_leaderboard_file(navarena, command, outcome):
    navarena(*command, "--output-dir", "out")
    navarena("export", "out", "--output", "predictions.json")
    for record in outcome("out")[1]:
        steps = json.loads(Path("predictions.json").read_text())[record["episode_id"]]
        assert steps[0] == {"position": [1.5, 0, 4.5], "heading": 0, "stop": False}
        assert [step["stop"] for step in steps] == [False] * len(record["actions"]) + [True]

    navarena(*command, "--num-episodes", 2, "--env-arg", "step_size=0.8", "--output-dir", "unfit")
    refusal = navarena("export", "unfit", "--output", "unfit.json", status=1)
    assert "only 2 episodes" in refusal and "0.75 m or more" in refusal and not Path("unfit.json").exists()


def test_every_official_walk_is_within_the_step_limit(reference):
    walks = read_json(reference / "data/datasets/R2R_VLNCE_v1-3_preprocessed/val_unseen/val_unseen_gt.json.gz")
    assert len(walks) == 1839 and not any(has_too_long_a_step(walk["locations"]) for walk in walks.values())


def test_the_step_limit_is_strict_and_counts_height():
    assert not has_too_long_a_step([(0, 0, 0), (0.749, 0, 0)])
    assert has_too_long_a_step([(0, 0, 0), (0.75, 0, 0)]) and has_too_long_a_step([(0, 0, 0), (0.25, 0.72, 0)])


def test_a_run_that_slides_along_walls_is_exported(navarena, reference, outcome):
    source = ("--env", "NavArena/R2R-CE-v0", "--data-root", reference / "data", "--split", "scan")
    navarena("eval", *source, "--agent-class", "Random", "--output-dir", "out")
    steps = [np.diff(record["positions"], axis=0)[:, ::2] for record in outcome("out")[1]]
    assert np.linalg.norm(np.vstack(steps), axis=1).max() > 0.251
    assert "Warning" not in navarena("export", "out", "--output", "predictions.json")


@pytest.fixture
def rxr_command(command, data_root):
    episodes = [
        worlds.episode(n, goal=None, instruction={"instruction_text": text, "language": code, "instruction_id": str(n)})
        for n, text, code in ((10, "जाओ", "hi-IN"), (9, "Go", "en-US"))
    ]
    worlds.write_json(
        data_root / "datasets/RxR_VLNCE_v0/test_challenge/test_challenge_guide.json.gz", {"episodes": episodes}
    )
    return [*command, "--env", "NavArena/RxR-CE-v0", "--split", "test_challenge", "--output-dir", "out"]


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--protocol", "navid"], "the navid protocol"),
        (["--env-arg", "allow_sliding=true", "--env-arg", "turn_angle=15"], "turn_angle, allow_sliding"),
        (["--env-arg", "gps_compass=true"], "RGB-D camera: compass, gps"),
        (["--agent-class", "peeking.py:Peeking", "--env-arg", "rgb_size=[8,8]"], "RGB-D camera: panorama"),
    ],
)
def test_rxr_is_exported_only_under_the_challenges_rules(navarena, rxr_command, flags, reason):
    Path("peeking.py").write_text(
        "from navarena_gym.benchmark import Agent\n"
        "class Peeking(Agent):\n"
        "    sensors, act = (), lambda *_: 0\n"
        "    def reset(self, episode): episode.observe_panorama(1)\n"
    )
    navarena(*rxr_command, *flags)
    assert reason in navarena("export", "out", "--output", "paths.jsonl", status=1)
    assert not Path("paths.jsonl").exists()


def test_the_rxr_leaderboard_file(navarena, rxr_command):
    navarena(*rxr_command, "--env-arg", "normalize_depth=false")
    navarena("export", "out", "--output", "paths.jsonl")
    lines = list(map(json.loads, Path("paths.jsonl").read_text().splitlines()))
    assert [line["instruction_id"] for line in lines] == [9, 10]
    assert all(np.diff(line["path"], axis=0).any(axis=1).all() for line in lines)


def test_replays_have_a_frame_a_step_and_both_paths(navarena, data_root, outcome, monkeypatch):
    worlds.write_split(data_root, "one", [worlds.episode(7)])
    source = ("--env", "NavArena/R2R-CE-v0", "--data-root", data_root, "--split", "one")
    navarena("eval", *source, "--agent-class", "Custom", "--agent-arg", "steps=6", "--output-dir", "out")
    navarena("replay", "out", "--episode-id", 7, "--output", "a.mp4")
    navarena("replay", "out", "--output", "a.gif")
    assert imageio_ffmpeg.count_frames_and_secs("a.mp4")[0] == 7
    with Image.open("a.gif") as gif:
        gif.seek(6)
        last = np.array(gif.convert("RGB"), int)
    for color in (top_down.PATH, top_down.REFERENCE, worlds.WEST_WALL):
        assert (np.abs(last - color).max(axis=2) < 12).sum() > 50
    assert "no episode '8'" in navarena("replay", "out", "--episode-id", 8, status=1)
    assert "video format" in navarena("replay", "out", "--output", "a.avi", status=1)


def test_a_later_format_is_refused(navarena, command):
    navarena(*command, "--output-dir", "out")
    path = Path("out/results.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    assert "later NavArena Gym" in navarena("score", "out", status=1)


def test_a_run_that_has_lost_records_is_not_scored_but_can_be_completed(navarena, command, outcome):
    navarena(*command, "--output-dir", "out")
    whole, path = outcome("out"), Path("out/episodes.jsonl")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:4]))
    for use in (["score", "out"], ["compare", "out", "out"], ["merge", "out", "--output-dir", "merged"]):
        assert "it has 4 episodes and results.json counts 6" in navarena(*use, status=1)
    navarena(*command, "--resume", "--output-dir", "out")
    assert outcome("out") == whole


def test_only_the_same_episodes_are_paired_and_only_seeds_are_averaged(navarena, command, data_root):
    for folder, flags in {"a": [], "b": ["--seed", 1], "c": ["--agent-class", "Random"]}.items():
        navarena(*command, *flags, "--output-dir", folder)
    output = navarena("compare", "a", "b", "c")
    assert "a, b differ only in a seed" in output and "mean of 3 runs" not in output
    worlds.write_split(data_root, "val_seen", [worlds.episode(0, goal=(1.5, 0, 1.5))])
    navarena(*command, "--split", "val_seen", "--output-dir", "other")
    assert "another start or goal" in navarena("compare", "a", "other", status=1)


@pytest.mark.parametrize("name", ["success", "spl", "composite_success", "object_success"])
@pytest.mark.parametrize("values", [[0, 0, 0, 1], [1, 1, 1, 0]])
def test_the_interval_of_a_share_stays_between_0_and_1(name, values):
    low, high = estimate(name, values)["ci95"]
    assert 0 <= low < np.mean(values) < high <= 1
