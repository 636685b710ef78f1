from pathlib import Path

import pytest
import torch

from navarena_agents.networks.devices import resolve_device
from navarena_gym.core.errors import SettingError


@pytest.fixture
def gpus(monkeypatch):
    def pretend(count):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: count > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)

    return pretend


@pytest.mark.parametrize(
    ("device", "problem"),
    [("cuda", "'cuda' is not available"), ("cuda:0", "is not available"), ("cdua", "Did you mean 'cuda'")],
)
def test_train_and_eval_refuse_a_device_that_is_not_there(navarena, gpus, device, problem):
    gpus(0)
    assert problem in navarena(
        "train", "--recipe", "pointnav-blind", "--device", device, "--output-dir", "run", status=1
    )
    agent = ("--agent-class", "PPO", "--ckpt-path", "pointnav-blind", "--agent-arg", f"device={device}")
    assert problem in navarena("eval", *agent, "--output-dir", "out", status=1)
    assert not Path("run").exists()


def test_names_of_devices(gpus):
    gpus(0)
    assert resolve_device("auto") == resolve_device(torch.device("cpu")) == torch.device("cpu")
    gpus(2)
    assert [str(resolve_device(name)) for name in ("auto", "cpu", "cuda:1", 0)] == ["cuda", "cpu", "cuda:1", "cuda:0"]
    with pytest.raises(SettingError, match="no device 'cuda:2': PyTorch sees 2"):
        resolve_device("cuda:2")
    for name in ("gpu", "CUDA", "cuda:", "cuda:-1", "meta", "", True):
        with pytest.raises(SettingError, match="Unknown device"):
            resolve_device(name)
