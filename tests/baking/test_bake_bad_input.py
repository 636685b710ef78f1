import warnings

import numpy as np
import pytest

from baking.shapes import bake, box, house, indexed, inside_out, plane
from navarena_gym.core.errors import FileFormatError, SettingError
from navarena_gym.navmesh.baking import borders, floor, outlines, polygons, regions, solids
from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.baking.diagnosis import check_orientation, check_scale
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.scenes.meshes.mesh_file import MeshFile

FLOOR = plane(0, 0, 6, 5)
VERTICES, TRIANGLES = indexed(FLOOR)


def room(width, depth, height):
    return inside_out(box(0, 0, width, depth, 0, height))


def on_its_side(triangles, direction=1):
    return triangles[..., [0, 2, 1]] * (1, direction, -direction)


def check_silently(vertices, triangles):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_scale(vertices, "scene")
        check_orientation(vertices, triangles, "scene")


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (house() * 1000, r"14,000 m wide.*millimetres: pass scale=0\.001"),
        (house() * 100, r"1,400 m wide.*centimetres: pass scale=0\.01"),
        (house() * 1e30, "Set scale"),
        (house() / 100, r"0\.14 m wide.*too small.*scale"),
        (np.zeros((1, 3, 3)), "too small"),
        (plane(0, 0, 400, 400), "grid columns.*crop"),
        (FLOOR + 1e6, "near the origin"),
        (inside_out(FLOOR), "faces down"),
        (on_its_side(FLOOR), "on its side.*up_axis"),
        (np.concatenate([FLOOR, inside_out(plane(0, 0, 6, 5, 1.2))]), r"body 1\.5 m tall.*cramped, low"),
    ],
)
def test_a_mesh_that_cannot_be_baked_says_why(scene, message):
    with pytest.raises(FileFormatError, match=f"^scene: .*{message}"):
        bake(scene)


@pytest.mark.parametrize(
    ("vertices", "triangles", "message"),
    [
        (VERTICES, TRIANGLES[:0], "no triangles"),
        (VERTICES[:, :2], TRIANGLES, "rows of three"),
        (VERTICES, TRIANGLES / 1, "integers"),
        (VERTICES, TRIANGLES + 1, "does not exist"),
        (VERTICES, TRIANGLES - 1, "does not exist"),
        (VERTICES * np.nan, TRIANGLES, "not finite"),
        (VERTICES.astype(float) * 1e300, TRIANGLES, "not finite"),
    ],
)
def test_broken_arrays_are_refused(vertices, triangles, message):
    with pytest.raises(FileFormatError, match=message):
        bake_navmesh(vertices, triangles, BakeSettings(), "scene")
    with pytest.raises(FileFormatError, match=message):
        check_orientation(vertices, triangles, "scene")


@pytest.mark.parametrize(
    ("name", "value"),
    [("cell_size", 0), ("body_height", np.nan), ("body_radius", -1), ("slope", 90), ("corners_per_polygon", 7)],
)
def test_settings_out_of_range_are_refused(name, value):
    with pytest.raises(SettingError, match=name):
        bake(FLOOR, **{name: value})


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (solids, "MOST_SPANS"),
        (solids, "MOST_VISITS"),
        (floor, "MOST_CELLS"),
        (floor, "MOST_LAYERS"),
        (regions, "MOST_BASINS"),
        (borders, "MOST_BORDER_SIDES"),
        (outlines, "MOST_VERTICES"),
        (polygons, "MOST_VERTICES"),
        (polygons, "MOST_POLYGONS"),
    ],
)
def test_every_limit_is_enforced(module, limit, monkeypatch):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(FileFormatError, match="more than 2 "):
        bake(house())


def test_a_building_of_implausible_size_is_caught():
    with pytest.raises(FileFormatError, match=r"centimetres: pass scale=0\.01"):
        check_scale(indexed(room(240, 200, 230))[0], "scene")
    with pytest.warns(UserWarning, match="inches"):
        check_scale(indexed(room(200, 160, 100))[0], "scene")


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("scene", [house(), room(8, 6, 2.6)])
def test_a_building_on_its_side_is_refused(scene, direction):
    with pytest.raises(FileFormatError, match=r"lie on its side.*up_axis"):
        check_orientation(*indexed(on_its_side(scene, direction)), "scene")


def test_a_doubtful_case_only_warns():
    with pytest.warns(UserWarning, match="may lie on its side"):
        check_orientation(*indexed(on_its_side(room(5, 4, 2.6))), "scene")


def test_a_room_that_is_inside_out_warns():
    with pytest.warns(UserWarning, match="inside out"):
        check_orientation(*indexed(box(0, 0, 6, 5, 0, 2.6)), "scene")


@pytest.mark.parametrize(
    "parts",
    [
        pytest.param([house()], id="house"),
        pytest.param([FLOOR], id="bare floor"),
        pytest.param([room(10, 1.5, 2.7)], id="corridor"),
        pytest.param([room(30, 20, 8)], id="hall"),
        pytest.param([room(6, 5, 2.6) + (0, 2.8 * storey, 0) for storey in range(4)], id="tower"),
        pytest.param([plane(0, 0, 15, 15), *(box(1, z, 14, z + 0.1, 0, 1.2) for z in range(2, 15, 3))], id="maze"),
    ],
)
def test_upright_scenes_pass(parts):
    check_silently(*indexed(*parts))


@pytest.mark.parametrize(
    ("path", "right", "wrong"),
    [
        ("data/scene_datasets/synthetic/scan1.glb", "z", "y"),
        ("samples/meshes/cube-room/cube-room.gltf", "y", "z"),
        ("samples/meshes/home-theater/home-theater.gltf", "y", "z"),
    ],
)
def test_only_the_right_axis_passes_for_real_files(reference, path, right, wrong):
    upright, fallen = (MeshFile(reference / path, axis).load(colored=False) for axis in (right, wrong))
    check_silently(upright.vertices, upright.triangles)
    with pytest.raises(FileFormatError, match="up_axis"):
        check_orientation(fallen.vertices, fallen.triangles, path)
