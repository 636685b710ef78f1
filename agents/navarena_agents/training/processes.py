"""Training in several processes, as `torchrun` starts them. Alone, each method does nothing."""

import datetime
import os
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, distributed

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

    @property
    def is_first(self) -> bool:
        """Whether this is the process that writes."""
        return self.rank == 0

    def join(self, device: torch.device) -> torch.device:
        """Connect to the other processes, and return this one's device: its own GPU, if `device` names no number."""
        if self.count == 1:
            return device
        if device.type == "cuda":
            device = torch.device(
                "cuda", int(os.environ.get("LOCAL_RANK", 0)) if device.index is None else device.index
            )
            torch.cuda.set_device(device)
        if not distributed.is_initialized():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_TIMEOUT)
        return device

    def leave(self) -> None:
        """Disconnect."""
        if self.count > 1 and distributed.is_initialized():
            distributed.destroy_process_group()

    def from_first(self, value: Any) -> Any:
        """Return the first process's `value` in every process."""
        if self.count == 1:
            return value
        shared = [value]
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
