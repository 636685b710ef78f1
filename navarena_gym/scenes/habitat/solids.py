"""The triangles of the simple shapes that a URDF file may name in place of a mesh."""

import itertools
from typing import NamedTuple

import numpy as np

from navarena_gym.scenes.meshes.parts import Part

_SIDES = 12  # As many as Habitat's cylinder has.
_BOX_FACES = ((0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3))


class Solid(NamedTuple):
    """A shape around the origin.

    Attributes:
        kind: `box`, whose sides are 1, or `sphere`, `cylinder` or `capsule`, which lie along Z.
        radius: That of a round one.
        length: The length of its straight part.
    """

    kind: str
    radius: float = 0.0
    length: float = 0.0

    def part(self) -> Part:
        """Return its triangles."""
        if self.kind == "box":
            return _of_quads(np.array(list(itertools.product((-0.5, 0.5), repeat=3))), np.array(_BOX_FACES))
        rises = np.linspace(0, np.pi / 2, _SIDES // 4 + 1)
        bulge = 0 if self.kind == "cylinder" else self.radius
        radii, heights = self.radius * np.cos(rises), self.length / 2 + bulge * np.sin(rises)
        radii, heights = np.append(radii[::-1], radii)[:, None], np.append(-heights[::-1], heights)[:, None]
        turns = np.arange(_SIDES) * 2 * np.pi / _SIDES
        rings = np.stack(np.broadcast_arrays(radii * np.cos(turns), radii * np.sin(turns), heights), axis=2)
        here = np.arange(rings[..., 0].size).reshape(-1, _SIDES)
        onward = np.roll(here, -1, axis=1)
        quads = np.stack([here[:-1], onward[:-1], onward[1:], here[1:]], axis=2)
        return _of_quads(rings.reshape(-1, 3), quads.reshape(-1, 4))


def _of_quads(vertices: np.ndarray, quads: np.ndarray) -> Part:
    return Part(vertices, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
