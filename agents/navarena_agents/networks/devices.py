"""Chooses the PyTorch device. Stable-Baselines3 alone would fall back from CUDA to the CPU without a word."""

import functools
import os
import re

import torch

from navarena_gym.core.errors import SettingError
from navarena_gym.core.settings import describe_choices

_DEVICE_NAME = re.compile(r"(cpu|cuda|mps|xpu)(?::([0-9]{1,4}))?")
_CHOICES = ("auto", "cpu", "cuda", "cuda:0", "mps", "xpu")


def resolve_device(name: str | int | torch.device) -> torch.device:
    """Return the device that a user asked for, after checking that this machine has it.

    `"auto"` is CUDA when that is present, and otherwise the CPU. A bare integer is a CUDA device, as in PyTorch.
    """
    text = f"cuda:{name}" if type(name) is int else str(name)
    if text == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not (match := _DEVICE_NAME.fullmatch(text)):
        raise SettingError(f"Unknown device {name!r}. {describe_choices(name, _CHOICES)}")
    kind, index = match[1], match[2] and int(match[2])
    if kind == "cpu":
        return torch.device("cpu")
    backend = getattr(torch, kind)
    if not backend.is_available():
        raise SettingError(f"The device {text!r} is not available: {_why_unavailable(kind)}. Use 'cpu' or 'auto'.")
    if index and index >= (count := backend.device_count()):
        raise SettingError(f"There is no device {text!r}: PyTorch sees {count} of that kind, numbered from 0.")
    return torch.device(kind, index)


def _why_unavailable(kind: str) -> str:
    if kind != "cuda":
        return f"PyTorch {torch.__version__} finds none"
    if not torch.backends.cuda.is_built():
        return f"PyTorch {torch.__version__} was built without CUDA"
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    hint = "" if visible is None else f" (CUDA_VISIBLE_DEVICES is {visible!r})"
    return f"PyTorch finds no GPU with a working driver{hint}"


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    """Return whether `device` computes in bfloat16 natively. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
