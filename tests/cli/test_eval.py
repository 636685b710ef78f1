import json
from pathlib import Path

import pytest

import worlds


@pytest.fixture
def evaluate(navarena, data_root):
    def run(agent, *more, output="out", status=0):
        source = ("--env", "NavArena/R2R-CE-v0", "--data-root", data_root)
        return navarena("eval", *source, "--agent-class", agent, "--output-dir", output, *more, status=status)

    return run


def results(folder="out"):
    return json.loads(Path(folder, "results.json").read_text("utf-8"))


def records(folder="out"):
    return [json.loads(line) for line in Path(folder, "episodes.jsonl").read_text("utf-8").splitlines()]


def write_agent(act):
    Path("mine.py").write_text(
        "from navarena_gym.benchmark import Agent\n"
        "class Mine(Agent):\n"
        "    sensors = ()\n"
        "    def reset(self, episode): self.episode = episode\n"
        f"    def act(self, observation): {act}\n"
    )
    return "mine.py:Mine"


def test_the_oracle_solves_a_split(evaluate):
    assert "spl" in evaluate("Oracle", "--track", "full")
    assert (results()["format_version"], results()["episodes"]) == (1, 6)
    assert results()["metrics"]["success"] == {"mean": 1, "ci95": [pytest.approx(0.6097, abs=1e-4), 1], "episodes": 6}
    assert results()["metrics"]["spl"]["mean"] > 0.95
    assert all(len(record["positions"]) == len(record["actions"]) + 1 for record in records())


def test_the_oracle_on_the_scan(navarena, reference):
    source = ("--env", "NavArena/R2R-CE-v0", "--data-root", reference / "data", "--split", "scan")
    navarena("eval", *source, "--agent-class", "Oracle", "--track", "full", "--output-dir", "out")
    assert results()["metrics"]["success"]["mean"] == 1
    assert results()["metrics"]["spl"]["mean"] >= 0.95


def test_the_oracle_needs_the_full_track(evaluate):
    assert "--track full" in evaluate("Oracle", status=1)
    assert not Path("out").exists()


@pytest.mark.parametrize("agent", ["Random", "Handcrafted"])
def test_an_episodes_record_depends_only_on_the_seed_and_the_episode(evaluate, agent):
    evaluate(agent, output="all")
    evaluate(agent, "--env-arg", "scenes=[two]", output="part")
    evaluate(agent, "--seed", 1, output="other")
    assert records("part") == records("all")[3:] != records("other")[3:]
    assert results("part")["run"]["partial"]


def test_the_template_runs(evaluate):
    evaluate("Custom", "--agent-arg", "steps=5", "--num-episodes", 1)
    assert records()[0]["actions"] == [1, 1, 1, 1, 0]


@pytest.mark.parametrize("act", ["return 1 / 0", "return 17"])
def test_an_agents_error_fails_its_episode_and_the_command(evaluate, act):
    agent = write_agent(f"\n        if self.episode.episode_id == '2': {act}\n        return 0")
    assert "episode 2" in evaluate(agent, status=1)
    assert (results()["episodes"], results()["failed_episodes"]) == (6, 1)


def test_onboard_agents_are_not_told_the_way(evaluate):
    evaluate(
        write_agent(
            "assert not hasattr(self.episode, 'goals'); return 'pose' in self.episode.observe_egocentric() or 0"
        )
    )
    assert results()["failed_episodes"] == 0


def test_a_finished_run_is_not_overwritten(evaluate):
    evaluate("Random")
    before = records()
    assert "already holds a run" in evaluate("Handcrafted", status=1)
    assert records() == before


def test_a_split_without_goals_is_recorded_and_not_scored(evaluate, data_root):
    worlds.write_split(data_root, "[red]test", [worlds.episode(1, goal=None)])
    output = evaluate("Random", "--split", "[red]test")
    assert "no goals" in output and "[red]test" in output
    assert results()["metrics"] == {} and records()[0]["actions"]


def test_mistakes_get_a_suggestion(evaluate):
    assert "Did you mean 'Random'" in evaluate("random", status=1)
    assert "Did you mean 'max_steps'" in evaluate("Random", "--env-arg", "maxsteps=3", status=1)


def test_list(navarena):
    output = navarena("list")
    assert "NavArena/R2R-CE-v0" in output and "Handcrafted" in output


@pytest.mark.parametrize("argument", ["max_episode_steps=3", "task=PointNav", "disable_env_checker=true"])
def test_gymnasiums_own_arguments_are_refused(evaluate, argument):
    assert "Unknown argument" in evaluate("Random", "--env-arg", argument, status=1)


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        ("pass", "__init__(self, config)"),
        ("def __init__(self, config): pass", "needs reset(self, episode)"),
        ("reset = act\n    def __init__(self, config): config.model", "--agent-arg model=VALUE"),
    ],
)
def test_an_agent_of_the_wrong_form_is_explained(evaluate, body, advice):
    Path("odd.py").write_text(f"class Odd:\n    act = print\n    {body}\n")
    assert advice in evaluate("odd.py:Odd", status=1)
    assert "file.py:Class" in evaluate("./odd:Odd", status=1)


def test_a_setting_that_cannot_be_recorded_is_refused_at_once(evaluate):
    assert "infinite" in evaluate("Random", "--agent-arg", "x=1e999", status=1)
    assert not Path("out").exists()


def test_new_houses_are_reported_apart(navarena):
    navarena(
        "eval", "--env", "NavArena/ObjectNav-v0", "--split", "minival", "--agent-class", "Random", "--output-dir", "out"
    )
    steps = [record["metrics"]["steps_taken"] for record in records() if record["tier"] != "new_house"]
    assert (results()["episodes"], results()["tiers"]["new_house"]["episodes"]) == (9, 3)
    assert results()["metrics"]["steps_taken"]["mean"] == pytest.approx(sum(steps) / 9)


def test_a_part_of_the_endless_split_is_spread_over_houses(navarena):
    source = ("--env", "NavArena/PointNav-v0", "--split", "train", "--num-episodes", 25)
    navarena("eval", *source, "--agent-class", "Random", "--output-dir", "out")
    assert len({record["scene_id"] for record in records()}) == 3
