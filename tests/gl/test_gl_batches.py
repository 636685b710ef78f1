import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from gl.gl_stages import KINDS, assert_same, draw_on_gl, small_scene
from navarena_gym.rendering.camera import Camera, Frames
from navarena_gym.rendering.gl import dispatcher, uploads
from navarena_gym.rendering.gl.renderer import gl_renderer
from navarena_gym.rendering.gl.target import Target
from rendering.stages import full_camera, random_eyes

CAMERAS = [Camera(7, 9, 90, rgb=True), Camera(5, 5, 90), Camera(11, 10, 60, depth=True, semantic=True)]
WHICH = np.array([2, 0, 1, 2, 2, 0, 1])
EYES = random_eyes(np.random.default_rng(0), len(WHICH))


def three_scenes(kind="meshes"):
    return [small_scene(kind, seed) for seed in range(3)]


def spy_on(owner, method):
    return mock.patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def test_a_device_has_one_renderer_and_it_names_the_driver(renderer):
    assert gl_renderer(np.int64(0)) is renderer
    assert renderer.name.startswith("gl: ")
    assert renderer.is_software == ("llvmpipe" in renderer.name)


@pytest.mark.parametrize("kind", KINDS)
def test_a_picture_does_not_depend_on_the_other_views_cameras_or_channels(renderer, kind):
    scenes = three_scenes(kind)
    colors, nothing, shapes = draw_on_gl(renderer, kind, scenes, WHICH, EYES, CAMERAS)
    assert nothing == (None, None, None)
    for view, (index, eye) in enumerate(zip(WHICH, EYES)):
        first, second = (
            draw_on_gl(renderer, kind, [scenes[index]], [0], [eye], [camera])[0]
            for camera in (full_camera(7, 9), full_camera(11, 10, 60))
        )
        together = Frames(colors.rgb[view], shapes.depth[view], shapes.semantic[view])
        assert_same([together], [Frames(first.rgb[0], second.depth[0], second.semantic[0])])


def test_a_batch_is_read_back_once_with_a_dispatch_for_each_scene_and_camera(renderer):
    import moderngl

    with spy_on(Target, "read") as read, spy_on(moderngl.ComputeShader, "run") as run:
        renderer.draw_meshes(three_scenes(), np.tile(WHICH, 10), np.tile(EYES, (10, 1)), CAMERAS)
    assert (read.call_count, run.call_count) == (1, 3 * 2)


def test_a_batch_too_large_for_the_target_is_split(renderer, monkeypatch):
    scenes = three_scenes()
    whole = renderer.draw_meshes(scenes, WHICH, EYES, CAMERAS)
    monkeypatch.setattr(dispatcher, "TARGET_BYTES", 3500)
    monkeypatch.setattr(dispatcher, "_BYTES_WORTH_A_THREAD", 100)
    with spy_on(Target, "read") as read:
        assert_same(renderer.draw_meshes(scenes, WHICH, EYES, CAMERAS), whole)
    assert read.call_count == 3


def test_pictures_are_fresh_and_a_batch_may_be_empty(renderer):
    scenes, cameras = three_scenes(), [full_camera()]
    (frames,) = renderer.draw_meshes(scenes, WHICH, EYES, cameras)
    assert all(pictures.flags.owndata and pictures.flags.writeable for pictures in frames)
    assert renderer.draw_meshes([], [], np.empty((0, 5)), cameras)[0].rgb.shape == (0, 16, 16, 3)
    assert renderer.draw_meshes(scenes, WHICH, EYES, []) == []


def test_a_scene_is_uploaded_once_and_only_if_seen_and_goes_with_its_buffer(own_renderer):
    scenes = three_scenes()
    with spy_on(uploads.Upload, "__init__") as upload:
        for _ in range(2):
            own_renderer.draw_meshes(scenes, [0, 1, 0], EYES[:3], CAMERAS)
    assert upload.call_count == 2
    assert own_renderer.uploaded_bytes == scenes[0].nbytes + scenes[1].nbytes
    brief = small_scene("meshes")
    own_renderer.draw_meshes([brief], [0], EYES[:1], CAMERAS)
    del brief
    own_renderer.draw_meshes(scenes, [0], EYES[:1], CAMERAS)
    assert own_renderer.uploaded_bytes == scenes[0].nbytes + scenes[1].nbytes


def test_the_scene_drawn_longest_ago_is_evicted(own_renderer, monkeypatch):
    scenes = three_scenes()
    limit = 2.5 * scenes[0].nbytes
    monkeypatch.setenv("NAVARENA_GPU_GB", str(limit / 1e9))
    with spy_on(uploads.Upload, "__init__") as upload:
        for index in (0, 1, 0, 2, 0, 1):
            own_renderer.draw_meshes(scenes, [index], EYES[:1], CAMERAS)
            assert own_renderer.uploaded_bytes <= limit
    assert [scenes.index(call.args[2]) for call in upload.call_args_list] == [0, 1, 2, 1]


def test_a_batch_whose_scenes_exceed_the_limit_draws_and_warns_once(renderer, own_renderer, monkeypatch):
    scenes = three_scenes()
    expected = renderer.draw_meshes(scenes, WHICH, EYES, CAMERAS)
    monkeypatch.setenv("NAVARENA_GPU_GB", str(2.5 * scenes[0].nbytes / 1e9))
    with (
        pytest.warns(UserWarning, match="Raise NAVARENA_GPU_GB") as caught,
        spy_on(uploads.Upload, "__init__") as upload,
    ):
        for _ in range(3):
            assert_same(own_renderer.draw_meshes(scenes, WHICH, EYES, CAMERAS), expected)
    assert (len(caught), upload.call_count) == (1, 3 + 1 + 1)


def test_threads_may_draw_at_once(renderer):
    scenes = three_scenes()

    def draw(view):
        return gl_renderer(0).draw_meshes(scenes, WHICH[view:], EYES[view:], CAMERAS)

    with ThreadPoolExecutor(4) as pool:
        for view, frames in enumerate(pool.map(draw, range(len(WHICH)))):
            assert_same(frames, draw(view))


BESIDE_ANOTHER_CONTEXT = """
import moderngl, numpy as np
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.gl.context import Context
from navarena_gym.rendering.gl.renderer import gl_renderer
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.meshes.mesh import Mesh

current = Context(0)
moderngl.init_context(current._egl)
theirs = moderngl.get_context()
buffer = theirs.buffer(b"kept")
scene = prepare_mesh(Mesh(np.float32([(-9, -9, -2), (9, -9, -2), (0, 9, -2)]), np.int32([(0, 1, 2)])))
(frames,) = gl_renderer(0).draw_meshes([scene], [0], np.zeros((1, 5)), [Camera(1, 1, 90, depth=True)])
print(round(frames.depth.item()), buffer.read(), moderngl.get_context() is theirs)
"""


def test_another_context_is_left_alone_and_the_process_ends_cleanly(renderer):
    ran = subprocess.run([sys.executable, "-c", BESIDE_ANOTHER_CONTEXT], capture_output=True, text=True, timeout=300)
    assert (ran.returncode, ran.stdout) == (0, "2 b'kept' True\n"), ran.stderr
