import hashlib

import numpy as np
import pytest

from baking.shapes import STOREY, bake, box, hills, house, indexed, plane, quad, soup, spiral, stairs
from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.file_format import decode_tile
from navarena_gym.navmesh.settings import BakeSettings

HALL = plane(0, 0, 10, 4)
WEST_END, EAST_END = (1, 0, 2), (9, 0, 2)


def is_joined(navmesh, start=WEST_END, goal=EAST_END):
    return np.isfinite(navmesh.geodesic_distance(start, goal))


def test_a_floor_loses_its_ledge_and_the_radius_and_floats_one_level_up():
    navmesh = bake(HALL, body_radius=0.2)
    assert navmesh.polygon_count == 1
    np.testing.assert_allclose(navmesh.bounds, [[0.25, 0.2, 0.25], [9.75, 0.2, 3.75]], atol=1e-5)


def test_the_file_records_the_body():
    body = {"body_height": 0.88, "body_radius": 0.18, "climb": 0.4}
    assert bake(HALL, **body).settings == BakeSettings(**body)


@pytest.mark.parametrize(("radius", "fits"), [(0, True), (0.1, True), (0.18, True), (0.35, False)])
def test_a_door_admits_only_bodies_that_fit(radius, fits):
    walls = box(5, 0, 5.1, 1.7, 0, 2.5), box(5, 2.3, 5.1, 4, 0, 2.5)
    assert is_joined(bake(HALL, *walls, body_radius=radius)) == fits


@pytest.mark.parametrize(("height", "fits"), [(0.88, True), (1.5, False)])
def test_a_low_ceiling_admits_only_short_bodies(height, fits):
    assert is_joined(bake(HALL, box(4, 0, 6, 4, 1.5, 1.7), body_height=height)) == fits


@pytest.mark.parametrize(("height", "passable"), [(0.1, True), (0.35, True), (0.5, False)])
def test_only_a_low_sill_can_be_stepped_over(height, passable):
    assert is_joined(bake(HALL, box(4, 0, 6, 4, 0, height))) == passable


@pytest.mark.parametrize(("rise", "passable"), [(1.5, True), (2.5, False)])
def test_only_a_gentle_ramp_can_be_climbed(rise, passable):
    ramp = quad((4, 0, 0), (4, 0, 4), (6, rise, 4), (6, rise, 0))
    assert is_joined(bake(plane(0, 0, 4, 4), ramp, plane(6, 0, 10, 4, rise)), goal=(9, rise, 2)) == passable


@pytest.mark.parametrize("side", [0.05, 0.3, 1.5])
@pytest.mark.parametrize("west", [1.2, 4.9])
def test_paths_go_round_a_pillar(side, west):
    navmesh = bake(plane(0, 0, 10, 10), box(west, 4, west + side, 4 + side, 0, 2.5))
    middle = 4 + side / 2
    assert navmesh.geodesic_distance((west - 0.5, 0, middle), (west + side + 0.5, 0, middle)) > side + 1.02
    assert navmesh.island_areas.max() == pytest.approx(9.7**2 - (side + 0.25) ** 2, rel=0.02)


def test_a_table_is_an_island_with_no_floor_under_it():
    navmesh = bake(HALL, box(4, 1, 6, 3, 0.7, 0.75))
    assert len(navmesh.island_areas) == 2
    assert not is_joined(navmesh, goal=(5, 0.8, 2))
    assert navmesh.geodesic_distance(WEST_END, EAST_END) > 8.3


def test_a_speck_of_floor_is_dropped():
    assert len(bake(HALL, box(4, 1, 5, 2, 0, 0.75)).island_areas) == 1


def test_stairs_join_two_storeys_and_the_surface_follows_them():
    parts = plane(0, 0, 10, 4), plane(0, 1.2, 10, 4, STOREY), plane(6.48, 0, 10, 1.2, STOREY)
    below, above = (5, 0, 3), (5, STOREY, 3)
    assert not is_joined(bake(*parts), below, above)

    navmesh = bake(*parts, stairs(2, 0, 1.2))
    assert 8 < navmesh.geodesic_distance(below, above) < 14
    x = np.linspace(2.1, 6.4, 40)
    treads = np.column_stack([x, np.ceil((x - 2) / 0.28) * STOREY / 16, np.full_like(x, 0.6)])
    np.testing.assert_allclose(navmesh.snap(treads), treads, atol=0.4)


@pytest.mark.parametrize("shape", [{}, {"inner": 1.0, "outer": 1.4}, {"inner": 1.0, "outer": 1.5}])
def test_a_spiral_can_be_climbed_turn_by_turn(shape):
    ramp = spiral(3, **shape)
    navmesh = bake(ramp)
    centres = ramp.reshape(-1, 6, 3).mean(axis=1)[1:-1]
    np.testing.assert_allclose(navmesh.snap(centres), centres, atol=0.45)
    assert len(navmesh.island_areas) == 1
    assert (np.diff(navmesh.geodesic_distance(centres, centres[0])) > 0).all()


def test_the_surface_follows_hills():
    ground = hills()
    centres = ground.mean(axis=1)
    centres = centres[(np.abs(centres[:, ::2] - 6) < 5).all(axis=1)]
    above = bake(ground).snap(centres)[:, 1] - centres[:, 1]
    assert above.min() > -0.1 and above.max() < 0.65


def test_a_polygon_takes_no_more_detail_than_a_file_holds():
    settings = BakeSettings(cell_height=0.02, detail_error=0.1, detail_spacing=2)
    meshes = decode_tile(bake_navmesh(*indexed(hills(size=8)), settings, "hills"), "hills").detail_meshes
    assert meshes["vertex_count"].max() > 120
    assert (meshes["triangle_count"] > meshes["vertex_count"]).all()


def test_triangles_with_no_area_change_nothing_around_them():
    point, line = np.full((1, 3, 3), (5, 0, 2)), np.array([[(1, 0, 1), (2, 0, 2), (3, 0, 3)]])
    assert bake(HALL, point, line).digest == bake(HALL).digest


@pytest.mark.parametrize("seed", range(24))
def test_any_soup_gives_convex_polygons_that_agree_on_their_edges(seed):
    odd_settings = [
        {},
        {"body_radius": 0, "least_region": 0, "merge_region": 0},
        {"body_height": 0.3, "climb": 1.0, "slope": 80},
        {"cell_size": 0.2, "cell_height": 0.05, "least_region": 2, "corners_per_polygon": 3},
        {"edge_error": 6, "longest_edge": 0.5, "detail_spacing": 0},
        {"climb": 0, "edge_error": 0, "detail_spacing": 1, "detail_error": 0},
    ][seed // 4]
    tile = decode_tile(bake_navmesh(*indexed(soup(seed)), BakeSettings(**odd_settings), "soup"), "soup")
    sides = set()
    for number, polygon in enumerate(tile.polygons, 1):
        corners = polygon["vertices"][: polygon["corner_count"]]
        edges = np.roll(tile.vertices[corners], -1, axis=0) - tile.vertices[corners]
        assert len(corners) == 3 or (np.cross(edges, np.roll(edges, -1, axis=0))[:, 1] > 0).all()
        sides.update(zip([number] * 6, polygon["neighbours"].tolist(), corners.tolist(), np.roll(corners, -1).tolist()))
    assert all((other, own, head, tail) in sides for own, other, tail, head in sides if other)


def test_any_array_layout_gives_the_same_bytes():
    vertices, triangles = indexed(house())
    expected = bake_navmesh(vertices, triangles, BakeSettings(), "house")
    vertices.flags.writeable = False
    for arrays in ((vertices, triangles.astype(np.uint16)), (np.asfortranarray(vertices, float), triangles.tolist())):
        assert bake_navmesh(*arrays, BakeSettings(), "house") == expected


@pytest.mark.parametrize(("scene", "digest"), [(house, "3fdf9f703af8227e"), (hills, "0c7026e35772fbb5")])
def test_the_bytes_are_the_same_everywhere(scene, digest):
    assert hashlib.sha256(bake_navmesh(*indexed(scene()), BakeSettings(), "scene")).hexdigest()[:16] == digest
