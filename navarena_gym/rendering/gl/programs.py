"""The two compute shaders, given the constants that the CPU renderers use."""

from importlib import resources
from typing import Any, NamedTuple

from navarena_gym.rendering import camera
from navarena_gym.rendering.gl.context import Context
from navarena_gym.rendering.gl.errors import GpuError
from navarena_gym.rendering.meshes import blocks, layout, mipmaps
from navarena_gym.rendering.splats import layout as splat_layout
from navarena_gym.rendering.splats import rules

# A work group draws a square of this many pixels a side.
GROUP_SIDE = 8
SCENE_BINDING, SHOTS_BINDING, TARGET_BINDING = range(3)
BULK_UNIT = 0


class SceneKind(NamedTuple):
    preparer: str
    files: tuple[str, ...]
    constants: tuple[Any, ...]  # Modules, whose numbers in capitals the files may use.
    section_count: int
    bulk_section: int  # The largest, which only colour needs. It has a buffer of its own.
    padded_section: int | None = None  # Has NaN for padding, which GLSL need not honour.


MESHES = SceneKind(
    "prepare_mesh",
    ("mesh_walk", "mesh_color", "mesh"),
    (camera, layout, mipmaps, blocks),
    layout.SECTION_COUNT,
    layout.TEXELS,
    layout.PACKETS,
)
SPLATS = SceneKind(
    "prepare_splats",
    ("splat_projection", "splat_color", "splat_walk", "splat"),
    (camera, splat_layout, rules),
    5,
    splat_layout.HARMONICS,
)


def shader_source(kind: SceneKind) -> str:
    constants = {
        "GROUP_SIDE": GROUP_SIDE,
        "SCENE_BINDING": SCENE_BINDING,
        "SHOTS_BINDING": SHOTS_BINDING,
        "TARGET_BINDING": TARGET_BINDING,
        "BULK_UNIT": BULK_UNIT,
    }
    for module in kind.constants:
        constants |= {name: value for name, value in vars(module).items() if name.isupper() and name[0] != "_"}
    defines = [f"#define {name} {value!r}" for name, value in constants.items() if isinstance(value, int | float)]
    defines.append(f"#define BLOCK_STEPS int[]{blocks.BLOCK_STEPS}")
    folder = resources.files(__package__)
    files = [(folder / f"{name}.glsl").read_text(encoding="ascii") for name in ("common", *kind.files)]
    return "\n".join(["#version 450 core", *defines, *files])


def compile_program(context: Context, kind: SceneKind) -> Any:
    source = shader_source(kind)
    try:
        return context.moderngl.compute_shader(source)
    except Exception as error:  # moderngl's own class cannot be named without importing it.
        raise GpuError(f"{context.device_name} could not compile a shader. Update its driver.\n{error}") from error
