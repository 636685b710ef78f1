"""Agents that exit, hang or leak their keys."""

import json
from pathlib import Path

import pytest

from navarena_gym.benchmark import Agent, AgentNeeds, evaluate
from navarena_gym.benchmark.agents.spec import AgentSettings, LoadedAgent
from navarena_gym.benchmark.results.secrets import mask_secrets

R2R = "NavArena/R2R-CE-v0"
AGENT = """
import asyncio, signal, sys, time
from navarena_gym.benchmark import Agent
{module}
class Mine(Agent):
    sensors = ()
    def __init__(self, config): self.config = config; {init}
    def prepare(self, environment): {prepare}
    def close(self): {close}
    def reset(self, episode):
        self.episode, self.steps, self.unruly = episode, 0, episode.episode_id == "2"
        if self.unruly: {reset}
    def act(self, observation):
        self.steps += 1
        if self.unruly and self.steps == 2:
            {act}
        return int(self.steps == 1)
class InBatches(Mine):
    batch_size = 2
    def reset_slot(self, slot, episode): self.reset(episode)
    def act_batch(self, observations, slots): return [0] * len(slots)
"""


def write_agent(**places):
    Path("mine.py").write_text(
        AGENT.format(**dict.fromkeys(("module", "init", "prepare", "close", "reset", "act"), "pass") | places)
    )
    return "mine.py:Mine"


def failures(folder="out"):
    records = map(json.loads, Path(folder, "episodes.jsonl").read_text().splitlines())
    return {record["episode_id"]: record for record in records if record["error"]}


@pytest.mark.parametrize(
    ("place", "code", "name"),
    [
        ("act", "sys.exit()", "Mine"),
        ("act", "raise asyncio.CancelledError", "Mine"),
        ("reset", "sys.exit(0)", "Mine"),
        ("reset", "sys.exit(0)", "InBatches"),
    ],
)
def test_an_exit_in_an_episode_fails_that_episode(navarena, command, outcome, place, code, name):
    write_agent(**{place: code})
    navarena(*command, "--agent-class", f"mine.py:{name}", "--output-dir", "out", status=1)
    assert (outcome("out")[0]["episodes"], list(failures())) == (6, ["2"]) and code in failures()["2"]["error"]


@pytest.mark.parametrize("place", ["module", "init", "prepare"])
def test_an_exit_while_loading_is_an_error(navarena, command, place):
    agent = write_agent(**{place: "sys.exit()"})
    assert "mine.py, line" in navarena(*command, "--agent-class", agent, "--output-dir", "out", status=1)


def test_an_exit_in_an_import_is_an_error_and_one_in_close_loses_nothing(navarena, command, outcome):
    Path("leaving.py").write_text("raise SystemExit")
    assert "leaving.py, line 1" in navarena(*command, "--import", "leaving.py", "--output-dir", "out", status=1)
    navarena(*command, "--agent-class", write_agent(close="sys.exit()"), "--output-dir", "out")
    assert outcome("out")[0]["episodes"] == 6


@pytest.mark.parametrize(
    "hang",
    [
        "time.sleep(1000)",
        "while True:\n                try: time.sleep(0.01)\n                except Exception: pass",
        "try: time.sleep(1000)\n            except: pass",
    ],
)
def test_an_agent_that_hangs_fails_its_episode_as_far_as_it_went(data_root, hang):
    results = evaluate(R2R, write_agent(act=hang), "out", env_args={"data_root": data_root}, agent_timeout=1)
    assert (results["episodes"], list(failures()), failures()["2"]["actions"]) == (6, ["2"], [1])
    assert "did not answer within 1 s" in failures()["2"]["error"]


def test_an_agent_that_no_signal_reaches_is_killed_and_replaced(navarena, command, outcome):
    agent = write_agent(act="signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM]); time.sleep(1000)")
    navarena(*command, "--agent-class", agent, "--agent-timeout", 1, "--output-dir", "out", status=1)
    assert (outcome("out")[0]["episodes"], list(failures())) == (6, ["2"])
    assert "stuck past its limit of 1 s" in failures()["2"]["error"]


def test_no_file_or_message_holds_a_secret(navarena, command):
    agent = write_agent(
        prepare="return [f'Using {self.config.api_key}']",
        reset="episode.note(dict(self.config))",
        act="raise ValueError(f'{self.config.url} refused {self.config.api_key}')",
    )
    secrets = ["--agent-arg", "api_key=hush-one", "--agent-arg", "url=wss://me:hush-two@host/?token=hush-three&v=2"]
    output = navarena(*command, "--agent-class", agent, *secrets, "--output-dir", "out", status=1)
    for name, text in {"output": output, **{path.name: path.read_text() for path in Path("out").iterdir()}}.items():
        assert "hush" not in text and ("***" in text or name == "floors.jsonl")
    assert "wss://***@host/?token=***&v=2" in Path("out/results.json").read_text()


@pytest.mark.parametrize(
    "name", ["api_key", "apiKey", "OPENAI_API_KEY", "x-api-key", "apikey", "hf_token", "password", "client_secret"]
)
def test_secrets_are_known_by_name_at_any_depth(name):
    assert mask_secrets({"llm": [{name: "abc"}], name: 123456789}) == {"llm": [{name: "***"}], name: "***"}


def test_ordinary_settings_are_not_masked():
    settings = {"max_new_tokens": 64, "max_token": 8, "tokenizer": "bert", "stop_token": "</s>", "obs_key": "rgb"}
    settings |= {"api_key": None, "use_auth_token": True, "monkey": "a", "url": "http://host:80/a@b?model=c"}
    assert mask_secrets(settings) == settings
    assert mask_secrets({"llm": "sk-" + "a" * 30}) == {"llm": "***"}


def test_the_config_names_the_track_that_the_agent_runs_on():
    class Declared(Agent):
        needs, act = AgentNeeds(track="full"), None

        def __init__(self, config):
            self.track_at_first = config.track

    class Decided(Agent):
        act = None

        def __init__(self, config):
            self.config, self.needs = config, AgentNeeds(track="full")

    assert LoadedAgent(AgentSettings(None, Declared)).instances[0].agent.track_at_first == "full"
    assert LoadedAgent(AgentSettings(None, Decided)).instances[0].agent.config.track == "full"
