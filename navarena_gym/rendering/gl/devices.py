"""Which of EGL's devices a `gpu_id` means."""

import os
from collections.abc import Sequence

from navarena_gym.rendering.gl.egl import DRIVER_ADVICE, Device, Egl
from navarena_gym.rendering.gl.errors import GpuError

_SOFTWARE_RENDERERS = "llvmpipe", "softpipe", "swrast", "swiftshader"


def choose_device(devices: Sequence[Device], gpu_id: int) -> Device:
    numbered = _number(devices)
    if gpu_id not in numbered:
        choices = ", ".join(f"{number} ({_kind(device)})" for number, device in sorted(numbered.items())) or "none"
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        hidden = "" if visible is None else f" CUDA_VISIBLE_DEVICES is {visible!r}, and gpu_id counts within it."
        raise GpuError(f"There is no device for gpu_id={gpu_id}. The devices are: {choices}.{hidden} {DRIVER_ADVICE}")
    if numbered[gpu_id].is_software:
        require_software_opt_in(gpu_id)
    return numbered[gpu_id]


def gpu_count() -> int:
    """Return the number of GPUs that `gpu_id` can name."""
    return sum(not device.is_software for device in _number(Egl().devices()).values())


def is_software_renderer(gl_renderer_name: str) -> bool:
    """Mesa also draws in software on a real device for which it has no driver."""
    return any(name in gl_renderer_name.lower() for name in _SOFTWARE_RENDERERS)


def require_software_opt_in(gpu_id: int) -> None:
    if os.environ.get("NAVARENA_SOFTWARE_GL") != "1":
        raise GpuError(
            f"gpu_id={gpu_id} is a software OpenGL driver, not a GPU, and is far slower than the CPU renderer. "
            f"{DRIVER_ADVICE} To test with it anyway, set NAVARENA_SOFTWARE_GL=1."
        )


def _number(devices: Sequence[Device]) -> dict[int, Device]:
    """By CUDA's numbers where there are any, else in EGL's order. Software comes after the last GPU."""
    numbered = {device.cuda_index: device for device in devices if device.cuda_index is not None}
    if not numbered:
        # Mesa lists NVIDIA's cards a second time, and cannot drive them.
        nvidia = [device for device in devices if device.is_nvidia]
        others = [device for device in devices if not device.is_software]
        all_hidden = nvidia and "CUDA_VISIBLE_DEVICES" in os.environ
        numbered = {} if all_hidden else dict(enumerate(nvidia or others))
    software = [device for device in devices if device.is_software]
    return numbered | dict(enumerate(software, start=max(numbered, default=-1) + 1))


def _kind(device: Device) -> str:
    if device.is_software:
        return "software, not a GPU"
    return "GPU" if device.cuda_index is None else f"cuda:{device.cuda_index}"
