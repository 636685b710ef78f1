"""Scenes for the OpenGL renderer, and comparisons of its pictures with the CPU's."""

import numpy as np

from navarena_gym.rendering.meshes import cpu
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.rendering.splats import cpu as splat_cpu
from navarena_gym.rendering.splats.prepare import prepare_splats
from rendering.stages import painted, room
from splats.splat_clouds import random_cloud

KINDS = "meshes", "splats"


def small_scene(kind, seed=0):
    if kind == "splats":
        return prepare_splats(random_cloud(1500, seed=seed))
    generator = np.random.default_rng(seed)
    return prepare_mesh(painted(room(generator), generator))


def draw_on_gl(renderer, kind, scenes, which, eyes, cameras):
    return getattr(renderer, f"draw_{kind}")(scenes, which, eyes, cameras)


def psnr(pictures, others):
    """Of the worst view, in dB."""
    squares = (np.subtract(pictures, others, dtype=float) ** 2).mean(axis=(-3, -2, -1))
    return 10 * np.log10(255**2 / max(squares.max(), 1e-6))


def assert_agrees(renderer, kind, scene, eyes, camera):
    """In every view. The margins are for pixels on an edge, which rounding gives to either side."""
    (ours,) = draw_on_gl(renderer, kind, [scene], [0] * len(eyes), eyes, [camera])
    (theirs,) = (splat_cpu if kind == "splats" else cpu).draw([scene.address] * len(eyes), eyes, [camera])
    assert [(each.shape, each.dtype) for each in ours] == [(each.shape, each.dtype) for each in theirs]
    colors, depths, labels = (
        (np.abs(np.subtract(our, their, dtype=float)) <= margin).mean(axis=(1, 2, 3)).min()
        for our, their, margin in zip(ours, theirs, (3, 0.001, 0))
    )
    decibels = psnr(ours.rgb, theirs.rgb)
    print(f"{decibels:.1f} dB, {depths:.2%} of depths, {labels:.2%} of labels")
    assert decibels >= 38
    assert min(colors, depths, labels) >= 0.998


def assert_same(all_frames, others):
    for frames, other in zip(all_frames, others, strict=True):
        for pictures, expected in zip(frames, other):
            np.testing.assert_array_equal(pictures, expected)
