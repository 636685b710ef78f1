from pathlib import Path

import pytest
import torch

from navarena_agents.networks.devices import resolve_device
from navarena_agents.training.processes import Processes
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


@pytest.fixture
def rank(monkeypatch):
    """Makes the `Processes` of one rank, as torchrun would start it, with nothing to connect to."""
    monkeypatch.setattr(torch.cuda, "set_device", lambda device: None)
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)

    def make(number, count):
        for name, value in {
            "RANK": number,
            "LOCAL_RANK": number,
            "WORLD_SIZE": count,
            "LOCAL_WORLD_SIZE": count,
        }.items():
            monkeypatch.setenv(name, str(value))
        return Processes()

    return make


def test_each_process_needs_a_gpu_of_its_own(gpus, rank):
    gpus(2)
    assert rank(1, 2).join(torch.device("cuda")) == torch.device("cuda:1")
    with pytest.raises(SettingError, match="--nproc-per-node 2"):
        rank(0, 3).join(torch.device("cuda"))
    with pytest.raises(SettingError, match="cannot share cuda:1"):
        rank(0, 2).join(torch.device("cuda:1"))


def test_processes_draw_on_the_gpus_in_turn(gpus, rank):
    gpus(3)
    assert [rank(number, 4).own_gpu_id(0) for number in range(4)] == [0, 1, 2, 0]
    assert [rank(number, 2).own_gpu_id(1) for number in range(2)] == [1, 2]


def test_no_tensor_is_sent_on_the_first_ones_gpu(rank, monkeypatch):
    class OnGpu(torch.Tensor):
        def cpu(self):
            return self.as_subclass(torch.Tensor)

    sent = []
    monkeypatch.setattr(torch.distributed, "broadcast_object_list", sent.extend)
    rank(0, 2).from_first(({"state": {0: [torch.ones(1).as_subclass(OnGpu)]}}, 5))
    ((optimizer, steps),) = sent
    assert (type(optimizer["state"][0][0]), steps) == (torch.Tensor, 5)
