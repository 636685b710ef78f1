"""Shading has other instructions, and another width, on other processors."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from navarena_gym.scenes.meshes.basis import has_transcoder
from rendering.basis_textures import basis_texture, mixed_room
from rendering.stages import full_camera, painted, photograph, random_eyes, room


def picture():
    generator = np.random.default_rng(0)
    meshes = [painted(room(generator), generator)]
    if has_transcoder():
        meshes.append(mixed_room(basis_texture("flipped.basis")))
    return np.array([photograph(mesh, full_camera(70, 93), random_eyes(generator, 1)[0]).rgb for mesh in meshes])


def test_a_processor_without_vector_extensions_draws_the_same_picture(tmp_path):
    program = "import sys, numpy, rendering.test_render_processors as here; numpy.save(sys.argv[1], here.picture())"
    variables = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run([sys.executable, "-c", program, tmp_path / "plain.npy"], env=os.environ | variables, check=True)
    differences = np.abs(np.load(tmp_path / "plain.npy").astype(int) - picture())
    assert np.quantile(differences, 0.999) <= 1 and picture().std() > 10
