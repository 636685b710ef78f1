"""Where habitat-sim's flat shading departs from the materials that a file states."""

from dataclasses import replace

import numpy as np

from navarena_gym.scenes.meshes.parts import Part

_WHITE = (1.0, 1.0, 1.0)


def with_habitat_material(part: Part, tints_textures: bool, lit: bool = False) -> Part:
    """Return a part as Habitat draws a scan: unlit, whole, and with its back faces culled whatever its material says.

    With `tints_textures`, as in habitat-sim 0.3.3, the base colour and the vertex colours multiply a texture. If it is
    `lit`, a surface with only a base colour is left to be shaded.
    """
    part = replace(part, double_sided=False)
    if part.texture is not None:
        part = replace(part, texture=part.texture.whole)
        return part if tints_textures else replace(part, base_color=_WHITE, colors=None)
    if part.colors is None and not lit:  # White vertex colours keep `join_parts` from lighting it.
        return replace(part, colors=np.broadcast_to(np.float32(1), (len(part.vertices), 3)))
    return part
