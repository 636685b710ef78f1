import multiprocessing
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

from gl.gl_stages import assert_same, small_scene
from navarena_gym.core.errors import MissingExtraError, SettingError
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.gl import context, egl, programs
from navarena_gym.rendering.gl.devices import choose_device
from navarena_gym.rendering.gl.egl import Device
from navarena_gym.rendering.gl.renderer import GlRenderer, GpuError, gl_renderer
from navarena_gym.rendering.splats.prepare import prepare_splats
from rendering.stages import ORIGIN, full_camera
from splats.splat_clouds import random_cloud

SOFTWARE, OTHER_GPU = Device(1, is_software=True), Device(2)
HIDDEN, CUDA_1, CUDA_0 = (Device(3 + at, is_nvidia=True, cuda_index=index) for at, index in enumerate((None, 1, 0)))


def draw(renderer, scene, camera=None):
    return renderer.draw_meshes([scene], [0], [ORIGIN], [camera or full_camera()])


@pytest.mark.parametrize(
    ("devices", "in_order"),
    [
        ([HIDDEN, CUDA_1, CUDA_0, OTHER_GPU, SOFTWARE], [CUDA_0, CUDA_1, SOFTWARE]),
        ([SOFTWARE, OTHER_GPU], [OTHER_GPU, SOFTWARE]),
        ([HIDDEN, OTHER_GPU], [HIDDEN]),  # A container with the graphics libraries and no CUDA.
        ([], []),
    ],
)
def test_gpu_id_is_cudas_number_where_there_is_one(devices, in_order, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert [choose_device(devices, gpu_id) for gpu_id in range(len(in_order))] == in_order
    with pytest.raises(GpuError, match="no device"):
        choose_device(devices, len(in_order))


def test_a_gpu_that_cuda_hides_is_not_taken(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(GpuError, match=r"are: none\. CUDA_VISIBLE_DEVICES is ''"):
        choose_device([HIDDEN, OTHER_GPU], 0)


def test_a_missing_device_lists_those_there_are(renderer):
    threads = threading.active_count()
    with pytest.raises(GpuError, match=r"gpu_id=999\. The devices are: 0 \(.*leave gpu_id as None"):
        gl_renderer(999)
    assert threading.active_count() == threads


@pytest.mark.parametrize("gpu_id", [-1, True, "0", 0.0])
def test_gpu_id_is_a_whole_number(gpu_id):
    with pytest.raises(SettingError, match="gpu_id must be a whole number"):
        gl_renderer(gpu_id)


def test_a_software_device_is_refused(monkeypatch):
    monkeypatch.delenv("NAVARENA_SOFTWARE_GL")
    with pytest.raises(GpuError, match=r"not a GPU.*NAVARENA_SOFTWARE_GL=1"):
        choose_device([CUDA_0, SOFTWARE], 1)


def test_software_that_egl_lists_as_a_gpu_is_refused(renderer, monkeypatch):
    if not renderer.is_software:
        pytest.skip("device 0 is a real GPU")
    monkeypatch.delenv("NAVARENA_SOFTWARE_GL")
    monkeypatch.setattr(egl.Egl, "_describe", lambda self, handle: Device(handle))
    with pytest.raises(GpuError, match="not a GPU"):
        GlRenderer(0)


def test_a_missing_extra_names_itself(monkeypatch):
    monkeypatch.setitem(sys.modules, "moderngl", None)
    with pytest.raises(MissingExtraError, match=r"\[gpu\]"):
        GlRenderer(0)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("LIBRARY", "libEGL-absent.so.1", "apt install libegl1.*NVIDIA_DRIVER_CAPABILITIES"),
        ("GL_VERSION", (9, 9), r"does not offer OpenGL 9\.9 \(EGL error 0x300[1-9].*Update its driver"),
        ("_PLATFORM_DEVICE", 0, "could not start it.*/dev/dri"),
    ],
)
def test_an_unusable_egl_names_the_fix(renderer, monkeypatch, name, value, complaint):
    monkeypatch.setattr(egl, name, value)
    with pytest.raises(GpuError, match=complaint):
        GlRenderer(0)


def test_no_memory_for_a_context_is_told_from_an_old_driver(renderer, monkeypatch):
    monkeypatch.setattr(egl, "GL_VERSION", (9, 9))
    library = egl.Egl()
    monkeypatch.setattr(library, "_last_error", lambda: 0x3003)
    with pytest.raises(GpuError, match="no memory left"):
        library.open_context(choose_device(library.devices(), 0))


def test_a_shader_that_does_not_compile_gives_the_drivers_words(own_renderer, monkeypatch):
    monkeypatch.setattr(programs, "shader_source", lambda kind: "#version 450\nvoid main() { undeclared = 1; }")
    with pytest.raises(GpuError, match=r"(?s)could not compile.*undeclared"):
        draw(own_renderer, small_scene("meshes"))


@pytest.mark.parametrize(
    ("failing_call", "code", "complaint"),
    [
        ("glNamedBufferStorage", 0x505, "out of memory while making room.*NAVARENA_GPU_GB"),
        ("glTextureBuffer", 0x505, "out of memory while taking a scene.*NAVARENA_GPU_GB"),
        ("glFinish", 0x507, "error 0x507 while drawing"),
    ],
)
def test_a_drivers_error_is_raised_and_the_next_batch_draws(
    renderer, own_renderer, monkeypatch, failing_call, code, complaint
):
    scene, pending, real_call = small_scene("meshes"), [], context.Context.call

    def call(self, name, *arguments):
        if name == failing_call:
            pending[:] = [code]
        return pending.pop() if name == "glGetError" and pending else real_call(self, name, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(context.Context, "call", call)
        with pytest.raises(GpuError, match=complaint):
            draw(own_renderer, scene)
    assert_same(draw(own_renderer, scene), draw(renderer, scene))


def test_one_scene_over_the_limit_names_the_setting(renderer, monkeypatch):
    monkeypatch.setenv("NAVARENA_GPU_GB", "0.00001")
    with pytest.raises(GpuError, match=r"One scene needs.*Raise NAVARENA_GPU_GB"):
        draw(renderer, small_scene("meshes"))
    monkeypatch.setenv("NAVARENA_GPU_GB", "plenty")
    with pytest.raises(SettingError, match="NAVARENA_GPU_GB must be a number"):
        draw(renderer, small_scene("meshes"))


@pytest.mark.parametrize(
    ("limit", "side", "complaint"),
    [
        ("most_storage_bytes", 8, "of geometry"),
        ("most_bulk_bytes", 8, "of textures"),
        ("most_storage_bytes", 64, "Draw smaller pictures"),
    ],
)
def test_the_drivers_limits_on_buffers_are_kept(renderer, monkeypatch, limit, side, complaint):
    monkeypatch.setattr(renderer._dispatcher.context, limit, 5000)
    with pytest.raises(GpuError, match=complaint):
        draw(renderer, small_scene("meshes"), full_camera(side, side))


def test_a_shader_that_the_software_driver_cuts_short_gives_no_picture(renderer):
    if not renderer.is_software:
        pytest.skip("only Mesa's software driver limits loops")
    haze = random_cloud(150_000, coefficients=0, size=0.001)
    scene = prepare_splats(replace(haze, opacities=np.full(len(haze), 0.004, np.float32)))
    with pytest.raises(GpuError, match="stopped a shader early"):
        renderer.draw_splats([scene], [0], [(0, 0, 8, 0, 0)], [full_camera(8, 8)])
    assert draw(renderer, small_scene("meshes"))[0].depth.all()


@pytest.mark.parametrize(
    ("which", "eyes", "camera", "complaint"),
    [
        ([1], [ORIGIN], full_camera(), "which must lie in 0..0"),
        ([-1], [ORIGIN], full_camera(), "which must lie in 0..0"),
        ([0, 0], [ORIGIN], full_camera(), "must have shapes"),
        ([0], [ORIGIN], Camera(0, 8, 90, rgb=True), "sides must be"),
        ([0], [ORIGIN], Camera(8, 8, 180, rgb=True), "hfov must be"),
    ],
)
def test_bad_requests_are_refused(renderer, which, eyes, camera, complaint):
    with pytest.raises(ValueError, match=complaint):
        renderer.draw_meshes([small_scene("meshes")], which, eyes, [camera])


def test_a_scene_of_the_other_kind_is_refused(renderer):
    mesh = small_scene("meshes")
    draw(renderer, mesh)
    with pytest.raises(ValueError, match="prepare_splats"):
        renderer.draw_splats([mesh], [0], [ORIGIN], [full_camera()])
    with pytest.raises(ValueError, match="prepare_mesh"):
        draw(renderer, small_scene("splats"))


def test_a_closed_renderer_says_so(own_renderer):
    own_renderer.close()
    with pytest.raises(GpuError, match="has been closed"):
        draw(own_renderer, small_scene("meshes"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_is_told_to_spawn(renderer):
    scene = small_scene("meshes")

    def in_child():
        for use in (lambda: gl_renderer(0), lambda: draw(renderer, scene)):
            with pytest.raises(GpuError, match='context="spawn"'):
                use()
        renderer.close()

    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0
    assert draw(renderer, scene)[0].depth.all()
