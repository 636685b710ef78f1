"""`navarena onnx`."""

import json
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest

from navarena_agents import train
from navarena_gym.core.registry import import_users_code

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/run_onnx.py"
FORGETFUL = """
import torch
from navarena_agents.networks import Network, Output

class Counting(Network):
    def __init__(self, observation_space, action_space):
        super().__init__(observation_space, action_space)
        self.observation_keys, self.layer, self.calls = ["gps"], torch.nn.Linear(2, 5), 0

    def forward(self, sequences):
        self.calls += 1
        outputs = self.layer(sequences.observations["gps"] + self.calls % 2)
        return Output(outputs[..., 1:], outputs[..., 0], sequences.state)
"""


@pytest.fixture
def export(navarena):
    def run(checkpoint, *more, status=0):
        flags = ("--ckpt-path", checkpoint, "--output", "policy.onnx", "--num-episodes", 2)
        return navarena("onnx", *flags, *more, status=status)

    return run


def test_the_example_reaches_the_goal_with_no_pytorch(export):
    assert "Over 2 whole episodes" in export("pointnav-gru")
    assert str(EXAMPLE.parents[1]).encode() not in Path("policy.onnx").read_bytes()
    program = f"import runpy, sys; sys.modules['torch'] = None; runpy.run_path({str(EXAMPLE)!r})"
    result = subprocess.run([sys.executable, "-c", program, "policy.onnx"], capture_output=True, text=True, check=True)
    assert "'success': 1.0" in result.stdout


def test_an_instruction_is_an_input_and_its_words_are_stored(export):
    export("vln-rgbd", "--env-arg", "max_steps=5")
    session = onnxruntime.InferenceSession("policy.onnx")
    assert "instruction" in [one.name for one in session.get_inputs()]
    assert "kitchen" in json.loads(session.get_modelmeta().custom_metadata_map["navarena"])["vocabulary"]


def test_a_file_that_differs_from_its_network_is_not_written(export):
    Path("mine.py").write_text(FORGETFUL)
    import_users_code("mine.py")
    Path("mine.yaml").write_text("{env: NavArena/PointNav-v0, steps: 1, network: 'mine.py:Counting', num_envs: 1}")
    train("run", "mine.yaml", env_args={"sensors": [], "max_steps": 4, "num_houses": 1}, eval_episodes=1)
    Path("policy.onnx").write_text("the last export")
    assert "outside its state" in export("run/best.zip", status=1)
    assert Path("policy.onnx").read_text() == "the last export"


def test_what_cannot_be_exported_is_refused(export):
    assert "has a `network`" in export("pointnav-depth", status=1)
    assert "ends in .onnx" in export("pointnav-gru", "--output", "best.zip", status=1)
