import subprocess
import sys
from pathlib import Path

import pytest

import worlds
from navarena_gym.scenes.meshes.glb_writer import write_glb

CHECKOUT = Path(__file__).resolve().parents[1]
# The one that serves until it is stopped is run with the remote policies, and that for ONNX with the export.
EXAMPLES = sorted(path for path in CHECKOUT.glob("examples/*.py") if path.stem not in ("serve_agent", "run_onnx"))


def run_python(*arguments):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs(example):
    write_glb(worlds.mesh(["....."] * 4), Path("room.glb"))
    assert run_python(
        example,
        *{"own_scene": ["room.glb", "z"], "train_ppo": ["2048"], "group_rollouts": ["10"]}.get(example.stem, []),
    )
