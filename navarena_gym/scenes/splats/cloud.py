"""A cloud of 3D Gaussians."""

from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from navarena_gym.scenes.splats.harmonics import rotate_harmonics
from navarena_gym.scenes.splats.rotations import check_rotation, quaternions_of, turn_quaternions

MAX_SPLATS = 250_000_000

# NavArena's files have Z up and the world has Y up: a file's (x, y, z) is the world's (x, z, -y).
Z_UP_TO_Y_UP = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])
Z_UP_TO_Y_UP.flags.writeable = False
Y_UP_TO_Z_UP = Z_UP_TO_Y_UP.T


@dataclass(frozen=True)
class Splats:
    """Metres. A scene gives them with Y up; a file's are in the file's own frame. Every array is float32."""

    positions: np.ndarray  # (N, 3)
    scales: np.ndarray  # (N, 3) standard deviations along its own axes
    rotations: np.ndarray  # (N, 4) unit quaternions, x, y, z, w
    opacities: np.ndarray  # (N,) 0 to 1
    colors: np.ndarray  # (N, 3) the part that is the same from every side; 0 to 1 is black to white
    harmonics: np.ndarray | None = None  # (N, K, 3) K = 3, 8 or 15 coefficients of degrees 1 and up, for R, G and B
    semantic_ids: np.ndarray | None = None  # (N,) int32; 0 for unlabelled

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, chosen: np.ndarray | slice | list[int]) -> "Splats":
        """The splats at these indices, or where this mask is true."""
        return replace(self, **{name: array[chosen] for name, array in self._arrays().items()})

    def transformed(self, rotation: ArrayLike, translation: ArrayLike = (0.0, 0.0, 0.0)) -> "Splats":
        """Moved to `rotation @ position + translation`. A camera moved in the same way sees the same picture."""
        matrix = check_rotation(rotation)
        return replace(
            self,
            positions=(self.positions @ matrix.T + np.reshape(translation, 3)).astype(np.float32),
            rotations=turn_quaternions(self.rotations, quaternions_of(matrix[None])[0]),
            harmonics=None if self.harmonics is None else rotate_harmonics(self.harmonics, matrix),
        )

    def to_y_up(self) -> "Splats":
        """From the frame of NavArena's files to the world's."""
        return self.transformed(Z_UP_TO_Y_UP)

    def to_z_up(self) -> "Splats":
        """From the world's frame to that of NavArena's files."""
        return self.transformed(Y_UP_TO_Z_UP)

    def check_shapes(self) -> None:
        """Raise ValueError unless the arrays fit together."""
        count = len(self)
        allowed: dict[str, list[tuple[int, ...]]] = {
            "rotations": [(count, 4)],
            "opacities": [(count,)],
            "harmonics": [(count, 3, 3), (count, 8, 3), (count, 15, 3)],
            "semantic_ids": [(count,)],
        }
        for name, array in self._arrays().items():
            shapes, kind = allowed.get(name, [(count, 3)]), np.integer if name == "semantic_ids" else np.floating
            if array.shape not in shapes or not np.issubdtype(array.dtype, kind):
                expected = f"{kind.__name__} of shape {' or '.join(map(str, shapes))}"
                raise ValueError(f"the splats' {name} must be {expected}, not {array.dtype} of {array.shape}")

    def _arrays(self) -> dict[str, np.ndarray]:
        return {field.name: array for field in fields(self) if (array := getattr(self, field.name)) is not None}


def check_splat_count(count: int) -> None:
    if count > MAX_SPLATS:
        raise ValueError(f"it has {count:,} splats and the limit is {MAX_SPLATS:,}: crop it or thin it out")
