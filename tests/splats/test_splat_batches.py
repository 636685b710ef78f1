import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from navarena_gym.kernels.threads import get_num_threads, set_num_threads
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.splats import layout
from navarena_gym.rendering.splats.cpu import draw
from navarena_gym.rendering.splats.prepare import prepare_splats
from splats.splat_clouds import ORIGIN, draw_one, full_camera, random_cloud, upright
from splats.splat_oracle import covariances, psnr, render


def same(frames, others):
    return all(map(np.array_equal, frames, others))


@pytest.mark.parametrize("threads", [1, 5])
def test_a_picture_depends_on_nothing_else_in_the_call(threads):
    clouds = [random_cloud(300, 0), random_cloud(5000, seed=1), random_cloud(0), random_cloud(2000, 3, seed=2)]
    prepared, eyes = list(map(prepare_splats, clouds)), np.random.default_rng(0).uniform(-1, 1, (4, 5))
    cameras, usual = [full_camera(130, 150), full_camera(9, 7, 40)], get_num_threads()
    set_num_threads(threads)
    try:
        together = draw([scene.address for scene in prepared], eyes, cameras)
    finally:
        set_num_threads(usual)
    for camera, frames in zip(cameras, together):
        for view, cloud in enumerate(clouds):
            assert same([pictures[view] for pictures in frames], draw_one(cloud, eyes[view], camera))


@pytest.mark.parametrize("channel", ["rgb", "depth", "semantic"])
def test_a_channel_is_the_same_alone(channel):
    splats = random_cloud(5000)
    alone = draw_one(splats, ORIGIN, Camera(50, 70, 90, **{channel: True}))._asdict()
    assert np.array_equal(alone.pop(channel), getattr(draw_one(splats, ORIGIN, full_camera(50, 70)), channel))
    assert list(alone.values()) == [None, None]


def test_a_prepared_buffer_works_at_another_address():
    prepared = prepare_splats(random_cloud(500))
    copy = pickle.loads(pickle.dumps(prepared))
    (frames,) = draw([prepared.address, copy.address], [ORIGIN, ORIGIN], [full_camera(30, 30)])
    assert frames.rgb.any()
    assert same(*zip(*frames))


def test_the_buffer_is_laid_out_as_documented():
    splats = random_cloud(3000, 8)
    prepared = prepare_splats(splats)
    ranks = prepared.section(layout.RANKS, np.int32)
    assert sorted(ranks) == np.flatnonzero(splats.opacities >= 1 / 255).tolist()
    ordered, records = splats.take(ranks), prepared.section(layout.RECORDS, np.float32).reshape(-1, 4, 4)
    assert np.array_equal(records[:, 0], np.column_stack([ordered.positions, ordered.opacities]))
    assert np.array_equal(records[:, 1:, 3], ordered.colors)
    assert np.allclose(records[:, 1:, :3].transpose(0, 2, 1) @ records[:, 1:, :3], covariances(ordered), atol=1e-5)
    assert np.array_equal(prepared.section(layout.HARMONICS, np.float32)[:-1], ordered.harmonics.ravel())
    children, covered = prepared.section(layout.NODES, np.float32).reshape(-1, 9, 8).transpose(0, 2, 1), []
    for child in children.reshape(-1, 9):
        first, count = child[7:].view(np.int32)
        if count:
            leaf = ordered.take(slice(first, first + count))
            assert child[:7].tolist() == [*leaf.positions.min(axis=0), *leaf.positions.max(axis=0), leaf.scales.max()]
            covered += range(first, first + count)
    assert sorted(covered) == list(range(len(ranks)))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_an_eye_that_is_not_finite_sees_nothing(value):
    prepared = prepare_splats(random_cloud(500))
    (frames,) = draw([prepared.address] * 5, np.diag([value] * 5), [full_camera(9, 9)])
    assert not any(pictures.any() for pictures in frames)


@pytest.mark.parametrize("splats", [random_cloud(0), upright([(0, 0, -1)], 1, opacities=0)])
def test_nothing_is_black(splats):
    assert not any(pictures.any() for pictures in draw_one(splats, ORIGIN, full_camera(5, 5)))


@pytest.mark.parametrize("size", [(1, 1), (1, 8192), (8192, 1), (1025, 1031)])
@pytest.mark.parametrize("scale", [1e3, 1e30])
def test_a_huge_splat_fills_a_picture_of_any_size(size, scale):
    drawn = draw_one(upright([(0, 0, -1)], (scale, 1e4 * scale, 0)), ORIGIN, full_camera(*size))
    assert drawn.rgb.shape == (*size, 3)
    assert (drawn.rgb == 252).all()
    assert np.abs(drawn.depth - 1).max() < 1e-5


def test_a_point_and_a_needle_are_as_wide_as_the_low_pass_filter():
    camera = full_camera(33, 33, roll=0.7)
    for scales in (1e-6, 1e-6, 1e-6), (1e4, 1e-3, 1e-3):
        splats = upright([(0, 0, -2)], scales)
        drawn = draw_one(splats, ORIGIN, camera)
        assert psnr(drawn.rgb, render(splats, ORIGIN, camera, published_cut=False).rgb) > 60
        assert drawn.depth[16, 16] == pytest.approx(2)


@pytest.mark.parametrize("seed", range(4))
def test_absurd_splats_and_eyes_give_finite_pictures(seed):
    rng, splats = np.random.default_rng(seed), random_cloud(3000, seed=seed)

    def spoil(array):
        absurd = rng.choice([0, 1e-44, 1e-20, 1e10, 1e20, 3e38], array.shape) * rng.choice([-1, 1], array.shape)
        return np.where(rng.random(array.shape) < 0.1 + 0.2 * seed, absurd, array).astype(np.float32)

    names = "positions", "scales", "rotations", "opacities", "colors", "harmonics"
    prepared = prepare_splats(replace(splats, **{name: spoil(getattr(splats, name)) for name in names}))
    cameras = [full_camera(20, 30), full_camera(3, 3, 1e-6), full_camera(9, 9, 179.999, shift=(1e9, 0))]
    for frames in draw([prepared.address] * 12, spoil(rng.normal(size=(12, 5))), cameras):
        assert np.isfinite(frames.depth).all()
        assert np.array_equal(frames.depth > 0, frames.semantic > 0)


def test_very_many_splats_in_one_place():
    drawn = draw_one(upright(np.tile((0, 0, -1), (100_000, 1)), 5, opacities=0.3), ORIGIN, full_camera(4, 4, 30))
    assert (drawn.rgb == 255).all()
    assert (drawn.semantic == 2).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scales": np.ones((2, 2), np.float32)}, r"scales must be floating of shape \(2, 3\)"),
        ({"harmonics": np.ones((2, 4, 3), np.float32)}, "harmonics must be floating of shape"),
        ({"semantic_ids": np.ones(2)}, "semantic_ids must be integer"),
        ({"positions": np.full((2, 3), 1e300)}, "positions must be finite"),
        ({"opacities": np.array([1, np.nan])}, "opacities must be finite"),
    ],
)
def test_malformed_splats_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        prepare_splats(replace(random_cloud(2), **change))


def test_malformed_calls_are_refused():
    prepared = prepare_splats(random_cloud(2))
    with pytest.raises(ValueError, match="not 0"):
        draw([0], [ORIGIN], [full_camera(4, 4)])
    with pytest.raises(ValueError, match="must have shapes"):
        draw([prepared.address], [ORIGIN[:4]], [full_camera(4, 4)])
    with pytest.raises(ValueError, match="sides must be"):
        draw([prepared.address], [ORIGIN], [full_camera(0, 4)])
    assert draw([], np.empty((0, 5)), [full_camera(4, 6)])[0].rgb.shape == (0, 4, 6, 3)


def test_the_mesh_renderer_does_not_load_the_splat_renderer():
    program = "import sys, navarena_gym.rendering.meshes.cpu; print('navarena_gym.rendering.splats.cpu' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
