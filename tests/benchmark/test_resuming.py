import dataclasses
import functools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from navarena_gym import Protocol
from navarena_gym.benchmark import Agent, evaluate
from navarena_gym.benchmark.results.hashes import checkpoint_digest, code_digest
from navarena_gym.benchmark.results.settings import describe_setting
from navarena_gym.core.errors import SettingError
from navarena_gym.storage.locks import lock_output

STORED = Path(__file__).resolve().parents[1] / "stored"
R2R = "NavArena/R2R-CE-v0"
STORED_FLAGS = ("eval", "--env", "NavArena/PointNav-v0", "--agent-class", "Random", "--env-arg", "max_steps=6")
SCRIPT = """
import sys
from navarena_gym.benchmark import Agent, evaluate
class Mine(Agent):
    sensors = ()
    def act(self, observation): return {action}
evaluate("NavArena/R2R-CE-v0", Mine, "out", env_args=dict(data_root=sys.argv[1], reward_fn=lambda t: 0), {more})
"""


def edit(path):
    with Path(path).open("a") as file:
        file.write("\n# Edited.\n")


def as_of_the_first_release(folder, **changes):
    path = Path(folder, "results.json")
    results = json.loads(path.read_text())
    for key in ("agent_sha256", "extensions_sha256", "metrics_sha256", "imports", "collection", "observations"):
        del results["run"][key]
    results["run"] |= changes
    path.write_text(json.dumps(results))


@pytest.mark.parametrize(
    ("file", "what"),
    [("agents.py", "the agent"), ("brain/layers.py", "the agent"), ("more.py", "an import"), ("pack.py", "a metric")],
)
def test_changed_code_is_refused_or_noted_for_good(navarena, command, outcome, file, what):
    Path("brain").mkdir()
    Path("brain/__init__.py").write_text("from . import layers")
    for name in ("brain/layers.py", "more.py", "unrelated.py", "pack.py"):
        Path(name).write_text("METRIC_PACK = []")
    Path("agents.py").write_text(Path("agents.py").read_text() + "\ndef later():\n    import brain\n")
    resume = [*command, "--import", "more.py", "--pack", "pack.py", "--resume", "--output-dir", "out"]
    navarena(*resume)
    edit("unrelated.py")
    navarena(*resume)
    before = outcome("out")
    edit(file)
    assert f"{what} changed after 6 episodes" in navarena(*resume, status=1)
    assert outcome("out") == before
    navarena(*resume, "--allow-changed-code")
    assert f"{what} changed after 6 episodes" in navarena(*resume)
    assert f"{what} changed" in Path("out/report.html").read_text()


def test_an_agent_that_failed_everywhere_may_be_mended(navarena, command, outcome):
    for number in range(6):
        Path(f"raise-{number}").touch()
    navarena(*command, "--output-dir", "out", status=1)
    for path in Path().glob("raise-*"):
        path.unlink()
    edit("agents.py")
    navarena(*command, "--resume", "--retry-failed", "--output-dir", "out")
    assert outcome("out")[0]["run"]["warnings"] == []


def test_shards_of_two_versions_of_an_agent_do_not_merge(navarena, command):
    navarena(*command, "--shard", "0/2", "--output-dir", "a")
    edit("agents.py")
    navarena(*command, "--shard", "1/2", "--output-dir", "b")
    assert "agent_sha256" in navarena("merge", "a", "b", "--output-dir", "out", status=1)
    as_of_the_first_release("a")
    assert "no hash of the agent" in navarena("merge", "a", "b", "--output-dir", "out")


def test_a_model_folder_is_hashed_without_the_runs_inside_it(navarena, command):
    Path("model/shards").mkdir(parents=True)
    Path("model/shards/weights").write_text("good")
    resume = [*command, "--ckpt-path", "model", "--resume", "--output-dir", "model/eval"]
    navarena(*resume)
    Path("model/.cache").write_text("anything")
    navarena(*resume)
    assert checkpoint_digest(Path("model")) == checkpoint_digest(shutil.copytree("model", Path("copy")))
    Path("model/shards/weights").write_text("bad")
    assert "ckpt_sha256" in navarena(*resume, "--allow-changed-code", status=1)


def test_moving_code_keeps_its_hash_and_built_in_agents_have_none():
    for folder in ("a", "b"):
        Path(folder).mkdir()
        Path(folder, "agent.py").write_text("import numpy, helper")
        Path(folder, "helper.py").write_text("import agent")
    assert code_digest([Path("a/agent.py")]) == code_digest([Path("b/agent.py")]) is not None
    assert code_digest([Protocol]) is None


def test_a_script_with_a_reward_function_resumes_until_its_agent_changes(data_root):
    def run(action, more):
        Path("script.py").write_text(SCRIPT.format(action=action, more=more))
        return subprocess.run([sys.executable, "script.py", data_root], capture_output=True, text=True)

    assert run(0, "").returncode == run(0, "resume=True").returncode == 0
    assert "The code of the agent changed" in run(1, "resume=True").stderr


def test_functions_and_objects_are_described_without_their_address(data_root):
    class Tokenizer:
        pass

    def settings(scale):
        return [lambda step: step * 2, functools.partial(round, ndigits=scale), Tokenizer(), {"b", "a"}]

    first, second = settings(1), settings(1)
    assert describe_setting(first) == describe_setting(second) != describe_setting(settings(2))
    evaluate(R2R, "Random", "out", env_args={"data_root": data_root, "reward_fn": lambda step: 1})
    with pytest.raises(SettingError, match=r"env_args\.reward_fn"):
        evaluate(R2R, "Random", "out", env_args={"data_root": data_root, "reward_fn": lambda step: 2}, resume=True)


def test_the_first_releases_functions_protocols_and_secrets_resume(data_root):
    given = {"data_root": str(data_root), "reward_fn": lambda step: 1, "protocol": Protocol("mine", max_steps=3)}
    evaluate(R2R, "Random", "out", env_args=given, agent_args={"api_key": "old-secret"})
    written = given | {"reward_fn": str(given["reward_fn"]), "protocol": "Protocol(name='mine', max_steps=3)"}
    as_of_the_first_release("out", env_args=written, agent_args={"api_key": "old-secret"})
    results = evaluate(R2R, "Random", "out", env_args=given, agent_args={"api_key": "new-secret"}, resume=True)
    assert "no hash of the agent" in results["run"]["warnings"][0] and "-secret" not in json.dumps(results)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_stored_run_resumes_under_its_own_protocol(navarena, outcome, workers):
    """The stored `official` protocol is made to differ from today's, as a correction in a release would do."""
    journal = Path(shutil.copytree(STORED / "unfinished_run_1", "run"), "unfinished.jsonl")
    journal.write_text(journal.read_text().replace('"step_size": 0.25', '"step_size": 0.125'))
    flags = [*STORED_FLAGS, "--num-episodes", 3]
    resume = [*flags, "--resume", "--workers", workers, "--output-dir", "run"]
    assert "env_args.step_size" in navarena(*resume, "--env-arg", "step_size=0.25", status=1)
    output = navarena(*resume)
    assert "no hash of the agent" in output and "with other step_size" in output
    navarena(*flags, "--env-arg", "step_size=0.125", "--output-dir", "fresh")
    (results, records), (fresh_results, fresh_records) = outcome("run"), outcome("fresh")
    assert records[1:] == fresh_records[1:] and results["run"]["settings"] == fresh_results["run"]["settings"]
    assert results["run"]["settings"].keys() == dataclasses.asdict(Protocol()).keys() - {"name"}


def test_a_resumed_run_has_no_report_until_it_ends(navarena, command):
    Path("raise-0").touch()
    navarena(*command, "--output-dir", "out", status=1)
    Path("raise-0").rename("die-0")
    resume = [*command, "--resume", "--retry-failed", "--output-dir", "out"]
    assert subprocess.run([sys.executable, "-m", "navarena_gym", *resume]).returncode
    assert sorted(path.name for path in Path("out").iterdir()) == ["episodes.jsonl", "floors.jsonl", "unfinished.jsonl"]


def test_every_output_is_locked(navarena, command):
    navarena(*command, "--output-dir", "run")
    Path("own.yaml").write_text("{eval_type: pointnav, env: {env_type: native}, agent: {agent_type: Random}}")
    writers = [
        [*command, "--output-dir"],
        ["collect", *command[1:], "--output-dir"],
        ["eval", "--config", "own.yaml", "--num-episodes", 1, "--output-dir"],
        ["merge", "run", "--output-dir"],
        ["score", "run", "--output-dir"],
        ["export", "run", "--output"],
        ["replay", "run", "--output"],
    ]
    with lock_output("taken.gif"):
        for writer in writers:
            assert "in use" in navarena(*writer, "taken.gif", status=1)
    assert not Path("taken.gif").exists()


class Scaled:
    def __init__(self, factor):
        self.weights = np.array([factor])

    def __call__(self, step):
        return self.weights[0]


def agent_of(action):
    class Constant(Agent):
        sensors = ()

        def act(self, observation):
            return [action, 0]

    return Constant


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("agent_args.prompt_key", lambda n: {"agent_args": {"prompt_key": f"version-{n}"}}),
        ("agent_args.llm", lambda n: {"agent_args": {"llm": {"special_token": f"version-{n}"}}}),
        ("env_args.reward_fn", lambda n: {"reward_fn": lambda step: n}),
        ("env_args.reward_fn", lambda n: {"reward_fn": lambda step, factor=n: factor}),
        ("env_args.reward_fn", lambda n: {"reward_fn": Scaled(n)}),
        ("env_args.reward_fn", lambda n: {"reward_fn": Scaled(n).__call__}),
        ("extra_metrics", lambda n: {"metrics": [lambda trajectory: {"mine": n}]}),
        ("agent", lambda n: {"agent_class": agent_of(n)}),
    ],
)
def test_a_change_that_the_results_do_not_show_is_still_refused(data_root, name, settings):
    def run(number):
        given = {"agent_class": "Random"} | settings(number)
        env_args = {"data_root": data_root, "reward_fn": given.pop("reward_fn", None)}
        evaluate(R2R, output_dir="out", env_args=env_args, num_episodes=1, resume=True, **given)

    run(1)
    run(1)
    assert "version-" not in Path("out/results.json").read_text()
    with pytest.raises(SettingError, match=f"\n  {name}: "):
        run(2)


def test_a_key_may_be_replaced_and_a_named_setting_may_differ(navarena, command, outcome):
    def flags(url, key):
        return [*command, "--agent-arg", f"url={url}", "--agent-arg", f"api_key={key}"]

    navarena(*flags("here", "first-key"), "--shard", "0/2", "--output-dir", "a")
    assert outcome("a")[0]["run"]["hidden_sha256"] == {}
    resume = [*flags("there", "second-key"), "--shard", "0/2", "--resume", "--output-dir", "a"]
    assert "--may-differ agent_args.url" in navarena(*resume, status=1)
    assert "Unknown" in navarena(*resume, "--may-differ", "seed", status=1)
    assert "url was 'here' for some episodes, and 'there'" in navarena(*resume, "--may-differ", "url")
    navarena(*flags("far", "third-key"), "--shard", "1/2", "--output-dir", "b")
    navarena("merge", "a", "b", "--output-dir", "whole", status=1)
    assert "'far'" in navarena("merge", "a", "b", "--may-differ", "url", "--output-dir", "whole")
