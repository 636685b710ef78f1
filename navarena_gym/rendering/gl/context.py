"""An OpenGL context on one device: moderngl, the few calls that it lacks, and the device's limits."""

import ctypes
from ctypes import POINTER, byref, c_int, c_int64, c_ssize_t, c_uint, c_void_p
from typing import Any

from navarena_gym.core.errors import import_extra
from navarena_gym.rendering.gl.devices import choose_device, is_software_renderer, require_software_opt_in
from navarena_gym.rendering.gl.egl import Egl
from navarena_gym.rendering.gl.errors import GpuError

BULK_TEXEL_BYTES = 16

_MAX_SHADER_STORAGE_BLOCK_SIZE, _MAX_TEXTURE_BUFFER_SIZE, _DEDICATED_KILOBYTES = 0x90DE, 0x8C2B, 0x9047
_OUT_OF_MEMORY = 0x0505
# moderngl and the shaders count bytes in 32 bits.
_MOST_BUFFER_BYTES = (1 << 31) - 1

# The result, then the arguments.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "glBindBufferBase": (None, c_uint, c_uint, c_uint),
    "glBindTextureUnit": (None, c_uint, c_uint),
    "glClearNamedBufferSubData": (None, c_uint, c_uint, c_ssize_t, c_ssize_t, c_uint, c_uint, c_void_p),
    "glCopyNamedBufferSubData": (None, c_uint, c_uint, c_ssize_t, c_ssize_t, c_ssize_t),
    "glCreateBuffers": (None, c_int, POINTER(c_uint)),
    "glCreateTextures": (None, c_uint, c_int, POINTER(c_uint)),
    "glDeleteBuffers": (None, c_int, POINTER(c_uint)),
    "glDeleteTextures": (None, c_int, POINTER(c_uint)),
    "glFinish": (None,),  # Unlike moderngl's, this lets other Python threads run.
    "glGetError": (c_uint,),
    "glGetInteger64v": (None, c_uint, POINTER(c_int64)),
    "glMapNamedBufferRange": (c_void_p, c_uint, c_ssize_t, c_ssize_t, c_uint),
    "glNamedBufferStorage": (None, c_uint, c_ssize_t, c_void_p, c_uint),
    "glTextureBuffer": (None, c_uint, c_uint, c_uint),
}


class Context:
    """Only the thread that made it may use it."""

    def __init__(self, gpu_id: int) -> None:
        moderngl = import_extra("moderngl", "gpu", "Drawing with gpu_id")
        self._egl = Egl()
        try:
            device = choose_device(self._egl.devices(), gpu_id)
            self._egl.open_context(device)
            self.moderngl = _adopt(moderngl, self._egl)
            self.device_name: str = self.moderngl.info["GL_RENDERER"]
            self.is_software = device.is_software or is_software_renderer(self.device_name)
            if self.is_software:
                require_software_opt_in(gpu_id)
        except BaseException:
            self.release()
            raise
        self._functions = {
            name: ctypes.CFUNCTYPE(*signature)(self._egl.load_opengl_function(name))
            for name, signature in _SIGNATURES.items()
        }
        self._take_errors()  # moderngl asks for limits that not every driver has.
        self.most_storage_bytes = min(self._integer(_MAX_SHADER_STORAGE_BLOCK_SIZE), _MOST_BUFFER_BYTES)
        self.most_bulk_bytes = min(self._integer(_MAX_TEXTURE_BUFFER_SIZE) * BULK_TEXEL_BYTES, _MOST_BUFFER_BYTES)
        tells_memory = not self.is_software and "GL_NVX_gpu_memory_info" in self.moderngl.extensions
        self.memory_bytes = 1024 * self._integer(_DEDICATED_KILOBYTES) if tells_memory else 0

    def call(self, name: str, *arguments: Any) -> Any:
        return self._functions[name](*arguments)

    def create(self, name: str, *arguments: Any) -> int:
        """Call a glCreate function for one object."""
        made = c_uint()
        self.call(name, *arguments, 1, byref(made))
        return made.value

    def delete(self, name: str, number: int) -> None:
        self.call(name, 1, byref(c_uint(number)))

    def check(self, doing: str) -> None:
        """OpenGL reports a failure, even to allocate, only when it is asked."""
        errors = self._take_errors()
        if _OUT_OF_MEMORY in errors:
            raise GpuError(
                f"{self.device_name} ran out of memory while {doing}. Lower NAVARENA_GPU_GB, which limits the scenes "
                "kept on it, free what other programs hold, or choose another gpu_id."
            )
        if errors:
            raise GpuError(f"{self.device_name} reported OpenGL error {errors[0]:#x} while {doing}. Update its driver.")

    def release(self) -> None:
        self._egl.release()

    def _take_errors(self) -> list[int]:
        errors: list[int] = []
        while (error := self.call("glGetError")) and error not in errors:  # A lost context may repeat itself for ever.
            errors.append(error)
        return errors

    def _integer(self, name: int) -> int:
        value = c_int64()
        self.call("glGetInteger64v", name, byref(value))
        return value.value


def _adopt(moderngl: Any, egl: Egl) -> Any:
    """moderngl makes each new context the process's default, which other users of it would then be given."""
    theirs = moderngl._store.default_context
    try:
        return moderngl.create_context(standalone=True, context=egl)
    finally:
        moderngl._store.default_context = theirs
