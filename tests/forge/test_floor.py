"""What real captures have and generated houses lack."""

import numpy as np
import pytest

from captures import blob, disturbed, joined
from navarena_gym.forge.floor import Ransac, find_floor, surface_points
from navarena_gym.scenes.splats.cloud import Splats


def box(size, corner=(0, 0, 0), density=400, floor_density=400):
    rng, faces = np.random.default_rng(0), []
    for axis in range(3):
        for side in (0, 1):
            per_square_metre = floor_density if (axis, side) == (2, 0) else density
            count, across = int(np.prod(size) / size[axis] * per_square_metre), np.arange(3) == axis
            positions = corner + np.where(across, side, rng.random((count, 3))) * size
            scales = np.tile(np.where(across, 0.003, 0.8 / per_square_metre**0.5), (count, 1))
            arrays = (positions, scales, np.tile([0, 0, 0, 1], (count, 1)), np.ones(count), np.ones((count, 3)))
            faces.append(Splats(*map(np.float32, arrays)))
    return joined(*faces)


def furnished(**densities):
    return joined(box((6, 5, 2.6), **densities), box((1, 0.8, 0.75), (0.5, 0.5, 0)), box((1, 0.8, 0.5), (4, 3, 0)))


def with_background():
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(8000, 3))
    return joined(furnished(), blob(40 * directions / np.linalg.norm(directions, axis=1)[:, None], 1, rng))


def with_reflections():
    mirrored = furnished().take(slice(None, None, 8))
    mirrored.positions[:, 2] *= -1
    return joined(furnished(), mirrored)


CAPTURES = {
    "a far background": with_background,
    "a glossy floor": with_reflections,
    "a plain floor of few splats": lambda: furnished(density=1500, floor_density=30),
    "a narrow corridor": lambda: box((20, 1.2, 2.6)),
    "a wide corridor": lambda: box((20, 2.2, 2.6)),
}


@pytest.mark.parametrize("up", [None, np.array([0, 0, 1])], ids=["auto", "z"])
@pytest.mark.parametrize("name", CAPTURES)
def test_the_floor_is_found(name, up):
    capture = disturbed(CAPTURES[name]())
    floor = find_floor(surface_points(capture.splats, 0.05), Ransac(0.02, 3, 1000), up)
    assert np.append(floor.normal, -floor.offset) @ capture.matrix == pytest.approx([0, 0, 1, 0], abs=0.01)
