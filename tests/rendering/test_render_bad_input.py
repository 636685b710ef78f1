from dataclasses import replace

import numpy as np
import pytest

from navarena_gym.core.errors import SettingError
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.meshes.cpu import draw
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.meshes.mesh import Texture
from rendering.stages import ORIGIN, full_camera, mesh_of, painted, photograph, room, soup, texture_of, wall

TEXTURED_WALL = wall(2, texture_of([[(1, 2, 3)]]))
WALL_CORNERS = TEXTURED_WALL.vertices[TEXTURED_WALL.triangles]


def assert_sane(frames, mesh):
    assert (np.isfinite(frames.depth) & (frames.depth >= 0)).all()
    assert np.isin(frames.semantic, [0, *mesh.semantic_ids]).all()


@pytest.mark.parametrize(
    ("field", "value", "complaint"),
    [
        ("vertices", np.zeros((4, 2), np.float32), "vertices"),
        ("vertices", np.full((4, 3), np.nan, np.float32), "finite"),
        ("vertices", np.full((4, 3), 1e300), "finite"),
        ("triangles", np.int32([(0, 1, 2), (0, 1, 4)]), "triangles"),
        ("triangles", np.int32([(0, 1, 2), (0, 1, -1)]), "triangles"),
        ("triangles", np.zeros((2, 3)), "triangles"),
        ("uvs", np.zeros((3, 2), np.float32), "uvs"),
        ("colors", np.zeros((4, 3), np.float32), "colors"),
        ("texture_ids", np.int32([0, 1]), "texture_ids"),
        ("texture_ids", np.int32([0, -2]), "texture_ids"),
        ("semantic_ids", np.int32([1]), "semantic_ids"),
        ("textures", [Texture(0, 4, lambda: None)], "sides"),
        ("textures", [Texture(4, 4, lambda: np.zeros((2, 2, 3), np.uint8))], "pixels"),
        ("textures", [Texture(65536, 65536, lambda: None)], "limit"),
    ],
)
def test_a_malformed_mesh_is_refused(field, value, complaint):
    with pytest.raises(ValueError, match=complaint):
        prepare_mesh(replace(TEXTURED_WALL, **{field: value}))


@pytest.mark.parametrize("optics", [(0, 8, 90), (8, 10**6, 90), (8, 8, 0), (8, 8, 180), (8, 8, np.nan)], ids=str)
def test_an_impossible_camera_is_refused(optics):
    with pytest.raises(ValueError, match="must be"):
        photograph(TEXTURED_WALL, full_camera(*optics))


@pytest.mark.parametrize(("scenes", "eyes"), [([0], [ORIGIN]), ([0, 0], [ORIGIN]), ([0], [(0, 0, 0)]), (0, ORIGIN)])
def test_views_that_name_no_mesh_or_no_eye_are_refused(scenes, eyes):
    with pytest.raises(ValueError, match=r"address|shapes"):
        draw(scenes, eyes, [Camera(8, 8, 90, depth=True)])


@pytest.mark.parametrize("corners", [[], [[(0, 0, -1)] * 3], [[(0, 0, -1), (1, 1, -1), (2, 2, -1)]] * 40])
def test_a_mesh_without_area_draws_nothing(corners):
    mesh = painted(mesh_of(corners), np.random.default_rng(0))
    assert not any(picture.any() for picture in photograph(mesh))


def test_thousands_of_copies_of_one_triangle():
    np.testing.assert_allclose(photograph(mesh_of(np.tile(WALL_CORNERS, (3000, 1, 1)))).depth, 2, rtol=1e-6)


def test_walls_nested_over_sixty_orders_of_magnitude():
    scales = np.geomspace(1e-30, 1e30, 2000)
    depth = photograph(mesh_of(WALL_CORNERS * scales[:, None, None, None])).depth
    np.testing.assert_allclose(depth, 2 * scales[2 * scales > 0.01][0], rtol=1e-5)


@pytest.mark.parametrize("scale", [1e-40, 1e-20, 1e6, 1e13, 1e19, 1e30, 2e37])
def test_absurd_coordinates(scale):
    generator = np.random.default_rng(0)
    mesh = painted(soup(generator), generator)
    for scaled in 0.1, 1:
        factors = np.where(generator.random(mesh.vertices.shape) < scaled, scale, 1)
        assert_sane(photograph(replace(mesh, vertices=mesh.vertices * factors), full_camera(40, 140)), mesh)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30, -1e12])
def test_absurd_texture_coordinates(value):
    generator = np.random.default_rng(0)
    mesh = painted(room(generator), generator)
    mesh.uvs[generator.random(mesh.uvs.shape) < 0.3] = value
    assert photograph(mesh).depth.all()


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300, 1e30])
@pytest.mark.parametrize("component", range(5))
def test_absurd_eyes(value, component):
    generator = np.random.default_rng(0)
    mesh, eye = painted(room(generator), generator), np.zeros(5)
    eye[component] = value
    frames = photograph(mesh, full_camera(40, 140), eye)
    assert_sane(frames, mesh)
    assert np.isfinite(value) or not frames.depth.any()


@pytest.mark.parametrize("hfov", [1e-30, 1e-3, 179.9999])
def test_extreme_fields_of_view(hfov):
    generator = np.random.default_rng(0)
    mesh = painted(room(generator), generator)
    assert_sane(photograph(mesh, full_camera(20, 140, hfov)), mesh)


def test_textures_that_a_file_may_hold_but_drawing_cannot_get_advice():
    with pytest.raises(SettingError, match="Shrink them"):
        prepare_mesh(replace(TEXTURED_WALL, textures=[Texture(16_384, 16_384, lambda: None)] * 12))
