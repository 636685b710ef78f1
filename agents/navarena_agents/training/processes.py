"""Training in several processes, as `torchrun` starts them. Alone, each method does nothing."""

import datetime
import os
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, distributed

from navarena_gym.core.errors import SettingError
from navarena_gym.rendering.gl.devices import gpu_count

# The others wait while the first process evaluates.
_TIMEOUT = datetime.timedelta(hours=6)


class Processes:
    """This process's place among those of one run. Each has its own environments, and all keep the same weights.

    Attributes:
        count: The number of processes.
        rank: This one's number. The first evaluates, and alone reads and writes the output folder.
    """

    def __init__(self) -> None:
        self.count, self.rank = int(os.environ.get("WORLD_SIZE", 1)), int(os.environ.get("RANK", 0))
        self._local_rank = int(os.environ.get("LOCAL_RANK", 0))
        self._local_count = max(int(os.environ.get("LOCAL_WORLD_SIZE", 1)), self._local_rank + 1)

    @property
    def is_first(self) -> bool:
        """Whether this is the process that writes."""
        return self.rank == 0

    def join(self, device: torch.device) -> torch.device:
        """Connect to the other processes, and return this one's device: on CUDA, a GPU of its own."""
        if self.count == 1:
            return device
        if device.type == "cuda":
            device = self._own_gpu(device)
            torch.cuda.set_device(device)
        if not distributed.is_initialized():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_TIMEOUT)
        return device

    def own_gpu_id(self, first: int) -> int:
        """Return the GPU that this process draws on. A machine's processes take its GPUs in turn, from the `first`."""
        count = self._local_rank and (torch.cuda.device_count() or gpu_count())
        return (first + self._local_rank) % count if first < count else first

    def leave(self) -> None:
        """Disconnect."""
        if self.count > 1 and distributed.is_initialized():
            distributed.destroy_process_group()

    def from_first(self, value: Any) -> Any:
        """Return the first process's `value` in every process, with its tensors on the CPU."""
        if self.count == 1:
            return value
        shared = [_on_cpu(value)]
        distributed.broadcast_object_list(shared)
        return shared[0]

    def average(self, tensors: Iterable[Tensor]) -> None:
        """Replace each of `tensors` by its mean over the processes, in one exchange."""
        if self.count == 1:
            return
        parts = list(tensors)
        joined = torch.cat([part.flatten() for part in parts])
        distributed.all_reduce(joined)
        for part, total in zip(parts, joined.split([part.numel() for part in parts])):
            part.copy_(total.view_as(part) / self.count)

    def _own_gpu(self, device: torch.device) -> torch.device:
        count, processes = torch.cuda.device_count(), self._local_count
        if processes > count:
            raise SettingError(
                f"{processes} processes on this machine need a GPU each, and PyTorch sees {count}. "
                f"Pass --nproc-per-node {count} to torchrun, or train with --device cpu."
            )
        if device.index is not None and processes > 1:
            raise SettingError(
                f"{processes} processes cannot share {device}. Pass --device cuda, and choose the GPUs with "
                "CUDA_VISIBLE_DEVICES."
            )
        return torch.device("cuda", self._local_rank if device.index is None else device.index)


def _on_cpu(value: Any) -> Any:
    """A pickled tensor keeps its device, so every process would claim memory on the first one's GPU."""
    if isinstance(value, dict):
        return {key: _on_cpu(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_on_cpu, value))
    return value.cpu() if isinstance(value, Tensor) else value
