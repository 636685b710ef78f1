"""A camera's brightness, contrast, saturation and hue."""

import numpy as np
from PIL import Image

_LUMINANCE = np.array([0.299, 0.587, 0.114])  # ITU-R BT.601.
_MIDDLE_GREY = 127.5
_CROSS_WITH_GREY = np.cross(np.eye(3), np.full(3, 3**-0.5))


def adjust_colors(
    images: np.ndarray, brightness: np.ndarray, contrast: np.ndarray, saturation: np.ndarray, hue: np.ndarray
) -> None:
    """Change (N, H, W, 3) `images` in place. Each setting has a value for each, and all are one affine map."""
    brightness, contrast, saturation, angle = (one[:, None, None] for one in (brightness, contrast, saturation, hue))
    angle = np.radians(angle)
    turn = np.cos(angle) * np.eye(3) + np.sin(angle) * _CROSS_WITH_GREY + (1 - np.cos(angle)) / 3
    linear = brightness * contrast * turn @ (saturation * np.eye(3) + (1 - saturation) * _LUMINANCE)
    offsets = ((1 - contrast) * _MIDDLE_GREY).repeat(3, axis=1)
    for image, matrix in zip(images, np.concatenate([linear, offsets], axis=2).reshape(-1, 12).tolist()):
        image[:] = np.asarray(Image.fromarray(image).convert("RGB", tuple(matrix)))
