"""Basis Universal textures, in `.basis` and KTX2 files, as Habitat's Matterport3D and HM3D have them.

Such a file holds its own mipmaps, which Habitat samples. Most use the ETC1S codec, whose levels are ETC1 blocks: eight
bytes for four by four texels. Here a level of blocks is a (rows, columns, 2) `uint32` array. A block's first word has
its colour and its contrast. The second has two 16-bit planes, each with a nibble for a column and in that a bit for a
row, which say for each texel whether it is darker or lighter than the colour, and whether by the large step.
"""

import importlib.util
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

import numpy as np

from navarena_gym.core.errors import import_extra

SIGNATURES = (b"sB", b"\xabKTX 20\xbb")
BLOCK_SIDE = 4

_WORD = np.uint32


def has_transcoder() -> bool:
    """Return whether it is installed. It comes with us only where it has a wheel."""
    return importlib.util.find_spec("opengl_basisu") is not None


def import_transcoder(scene: Path) -> ModuleType:
    purpose = (
        f"{scene} has Basis-compressed textures. Depth works as it is. Where the transcoder has no wheel, as on Linux "
        "for ARM, pip builds it with a C++ compiler. Colour"
    )
    return import_extra("opengl_basisu", "basis", purpose)


class BasisImage:
    """An open file of the scene at `scene`. Its levels are transcoded when asked for, and come top row first."""

    def __init__(self, scene: Path, content: bytes) -> None:
        self._file = import_transcoder(scene).open(content)
        self.height: int = self._file.height
        self.width: int = self._file.width
        # Habitat's converter stores the bottom row first, for OpenGL, and the file's header says so.
        self._bottom_first = self._file.y_flipped or b"KTXorientation\0ru" in content[:4096]

    @property
    def sizes(self) -> tuple[tuple[int, int], ...]:
        """The height and width of each level."""
        count = min(self._file.levels, max(self.height, self.width).bit_length())
        return tuple(self._file.level_size(level)[::-1] for level in range(count))

    @property
    def block_levels(self) -> int:
        """How many of the first levels are whole ETC1 blocks, with nothing lost."""
        whole = [self._file.codec.name == "ETC1S" and not np.mod(size, BLOCK_SIDE).any() for size in self.sizes]
        return [*whole, False].index(False)

    def rgba(self, level: int = 0) -> np.ndarray:
        rows = self._file.transcode("rgba8", level).data
        return rows[::-1] if self._bottom_first else rows

    def levels(self) -> Iterator[np.ndarray]:
        """Yield the `block_levels` as blocks, and the rest as RGB."""
        as_blocks = self.block_levels
        for level in range(as_blocks):
            blocks = self._file.transcode("etc1", level).data.view(_WORD)
            yield flip_blocks(blocks, axis=0) if self._bottom_first else blocks
        for level in range(as_blocks, len(self.sizes)):
            yield self.rgba(level)[..., :3]


def flip_blocks(blocks: np.ndarray, axis: int) -> np.ndarray:
    """Return the blocks of the picture's mirror image: upside down for `axis` 0, and left for right for 1."""
    flipped = np.flip(blocks, axis).copy()
    planes = flipped[..., 1]
    for shift, mask in ((4, 0x0F0F0F0F), (8, 0x00FF00FF)) if axis else ((1, 0x55555555), (2, 0x33333333)):
        planes = (planes & _WORD(mask)) << _WORD(shift) | planes >> _WORD(shift) & _WORD(mask)
    flipped[..., 1] = planes
    return flipped
