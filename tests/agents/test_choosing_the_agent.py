"""With no `--agent-class`, the checkpoint decides the agent."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest
from stable_baselines3 import PPO

from navarena_agents.policies.checkpoint import find_checkpoint
from navarena_gym.benchmark import Agent, AgentNeeds, evaluate
from navarena_gym.benchmark.agents.spec import AgentSettings
from navarena_gym.cli.serve import _open_sessions
from navarena_gym.core.registry import AGENTS

ENV = "NavArena/PointNav-v0"
BRIEFLY = ("--num-episodes", 1, "--env-arg", "max_steps=3", "--output-dir", "out")


class Stopper(Agent):
    needs, sensors = AgentNeeds(env=ENV), ()

    @staticmethod
    def recognises_checkpoint(ckpt_path):
        return ckpt_path.endswith(".stop")

    def act(self, observation):
        return 0


@pytest.fixture(autouse=True)
def stopper(monkeypatch):
    monkeypatch.setitem(AGENTS._classes, "Stopper", Stopper)


def agent_of(folder):
    return json.loads(Path(folder, "results.json").read_text())["run"]["agent"]


@pytest.mark.parametrize("command", ["eval", "collect"])
def test_a_shipped_name_needs_no_other_flag(navarena, command):
    navarena(command, "--ckpt-path", "pointnav-blind", *BRIEFLY)
    assert agent_of("out") == "PPO"


def test_a_plain_zip_is_recognised_from_python():
    PPO("MultiInputPolicy", gymnasium.make(ENV, sensors=[]), n_steps=8, batch_size=8).save("plain")
    results = evaluate(ENV, ckpt_path=Path("plain.zip"), output_dir="out", num_episodes=1, env_args={"max_steps": 3})
    assert (results["run"]["agent"], results["failed_episodes"]) == ("PPO", 0)


def test_the_panel_plays_the_checkpoints_agent():
    session, _ = _open_sessions(AgentSettings(None, None, ckpt_path="pointnav-blind"), 1, 60)
    assert session.env.unwrapped.spec.id == ENV


def test_each_file_of_a_folder_gets_its_own_agent_and_output(navarena):
    Path("all").mkdir()
    shutil.copy(find_checkpoint("pointnav-blind"), "all/best.zip")
    for name in ("best.stop", "ckpt.2.stop", "notes.txt"):
        Path("all", name).touch()
    navarena("eval", "--ckpt-path", "all", *BRIEFLY)
    agents = {folder.name: agent_of(folder) for folder in Path("out").iterdir()}
    assert agents == {"best.zip": "PPO", "best.stop": "Stopper", "ckpt.2": "Stopper"}


def test_what_cannot_be_decided_is_explained(navarena, monkeypatch):
    Path("notes.txt").write_text("no weights")
    assert "Pass --agent-class, or --ckpt-path" in navarena("eval", *BRIEFLY, status=1)
    assert "No agent recognises notes.txt" in navarena("eval", "--ckpt-path", "notes.txt", *BRIEFLY, status=1)
    assert "pointnav-depth" in navarena("eval", "--ckpt-path", "pointnav-dpeth", *BRIEFLY, status=1)
    monkeypatch.setitem(AGENTS._classes, "Twin", Stopper)
    assert "Stopper and Twin each recognise" in navarena("eval", "--ckpt-path", "a.stop", *BRIEFLY, status=1)


@pytest.mark.parametrize(
    ("name", "missing", "said"),
    [
        ("pointnav-gru", "torch", 'pip install "navarena-gym[ppo]"'),
        ("pointnav-depth", "sb3_contrib", 'pip install "navarena-gym[ppo]"'),
        ("pointnav-gur", "torch", "Did you mean 'pointnav-gru'"),
    ],
)
def test_without_the_extra_a_shipped_checkpoint_names_what_to_install(name, missing, said):
    program = f"import sys; sys.modules[{missing!r}] = None; from navarena_gym.cli.main import main; main()"
    command = [sys.executable, "-c", program, "eval", "--ckpt-path", name, "--output-dir", "out"]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert said in errors and "Traceback" not in errors and ("not shipped" in errors) == ("mean" in said)
