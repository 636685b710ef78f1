from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from navarena_gym.kernels.packed import PackedArrays
from navarena_gym.kernels.threads import get_num_threads, set_num_threads
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.meshes.cpu import draw
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from rendering.stages import full_camera, painted, random_eyes, room, soup

CAMERAS = [full_camera(150, 141), full_camera(30, 40, 60)]
EYES = random_eyes(np.random.default_rng(0), 6)


@pytest.fixture(scope="module")
def prepared():
    generator = np.random.default_rng(1)
    return [prepare_mesh(painted(build(generator), generator)) for build in (room, soup)]


@pytest.fixture
def scenes(prepared):
    return np.array([mesh.address for mesh in prepared] * 3)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_the_number_of_threads_changes_nothing(scenes, count):
    expected, usual = draw(scenes, EYES, CAMERAS), get_num_threads()
    set_num_threads(count)
    try:
        np.testing.assert_equal(draw(scenes, EYES, CAMERAS), expected)
    finally:
        set_num_threads(usual)


def test_a_view_is_the_same_alone_as_in_a_batch(scenes):
    for camera, frames in zip(CAMERAS, draw(scenes, EYES, CAMERAS)):
        for view in range(len(scenes)):
            only = slice(view, view + 1)
            np.testing.assert_equal(draw(scenes[only], EYES[only], [camera])[0], [each[only] for each in frames])


@pytest.mark.parametrize("channel", ["rgb", "depth", "semantic"])
def test_a_channel_is_the_same_alone_as_with_the_others(scenes, channel):
    alone, together = draw(scenes, EYES, [Camera(150, 141, 90, **{channel: True}), CAMERAS[0]])
    np.testing.assert_array_equal(getattr(alone, channel), getattr(together, channel))
    assert sum(picture is None for picture in alone) == 2


def test_several_python_threads_may_draw_at_once(scenes):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: draw(scenes, EYES, CAMERAS), range(8))
    np.testing.assert_equal(others, [first] * 7)


def test_pictures_are_fresh_arrays_of_the_documented_types(scenes):
    (first,), (second,) = draw(scenes, EYES, CAMERAS[1:]), draw(scenes, EYES, CAMERAS[1:])
    assert [picture.dtype for picture in first] == [np.uint8, np.float32, np.int32]
    assert [picture.shape for picture in first] == [(6, 30, 40, 3), (6, 30, 40, 1), (6, 30, 40, 1)]
    assert not any(map(np.shares_memory, first, second))


def test_views_may_be_lists_or_arrays_of_any_layout(scenes):
    eyes = EYES.astype(np.float32)
    expected = draw(scenes.tolist(), eyes.tolist(), CAMERAS[1:])
    np.testing.assert_equal(draw(scenes.repeat(2)[::2], np.asfortranarray(eyes), CAMERAS[1:]), expected)


def test_there_may_be_nothing_to_draw(scenes):
    assert draw(scenes[:0], EYES[:0], CAMERAS)[1].rgb.shape == (0, 30, 40, 3)
    assert draw(scenes, EYES, []) == []
    assert draw(scenes, EYES, [Camera(8, 8, 90)]) == [(None, None, None)]


def test_a_prepared_mesh_works_at_any_address(prepared):
    copy = PackedArrays(prepared[0].buffer.copy())
    np.testing.assert_equal(draw([copy.address], EYES[:1], CAMERAS), draw([prepared[0].address], EYES[:1], CAMERAS))
