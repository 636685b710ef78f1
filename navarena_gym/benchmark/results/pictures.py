"""A picture in a record, until the run's folder puts the path of its file in its place.

It is compressed at once and travels in the record, since a worker or a served agent may be on another machine.
"""

import io
from dataclasses import dataclass, field

from PIL import Image

_JPEG_QUALITY = 90
_MOST_COLORS_OF_A_DRAWING = 256
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")


@dataclass(frozen=True)
class Picture:
    """The bytes of a PNG or JPEG file."""

    data: bytes = field(repr=False)

    @classmethod
    def of(cls, image: Image.Image) -> "Picture":
        """A camera's picture becomes a JPEG, which is many times smaller and quicker. Maps and masks stay exact."""
        file, image = io.BytesIO(), image if image.mode in _PNG_MODES else image.convert("RGB")
        if image.mode == "RGB" and not image.getcolors(_MOST_COLORS_OF_A_DRAWING):
            image.save(file, "jpeg", quality=_JPEG_QUALITY)
        else:
            image.save(file, "png", compress_level=1)
        return cls(file.getvalue())

    @property
    def kind(self) -> str:
        """`png` or `jpeg`."""
        return "png" if self.data.startswith(b"\x89PNG") else "jpeg"
