import numpy as np
import pytest

import worlds
from captures import blob, joined
from navarena_gym.scenes.splats.files import write_ply
from navarena_gym.scenes.splats.sampling import splats_from_mesh


@pytest.fixture(scope="session")
def room():
    """Six metres square and 2.5 high, with Z up and a heap on its floor."""
    rng = np.random.default_rng(0)
    heap = blob(rng.uniform((1, -2, 0), (2, -1, 0.7), (3000, 3)), 0.04, rng)
    return joined(splats_from_mesh(worlds.mesh(["......"] * 6, height=2.5), 20_000).to_z_up(), heap)


@pytest.fixture
def capture(room, tmp_path):
    write_ply(room, path := tmp_path / "raw" / "客厅 1.ply")
    return path
