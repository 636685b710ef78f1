import math

import numpy as np
import pytest

from navarena_gym.navmesh.baking.bake import bake_navmesh
from navarena_gym.navmesh.navmesh import NavMesh
from navarena_gym.navmesh.settings import BakeSettings
from navarena_gym.rendering.camera import Camera
from navarena_gym.rendering.meshes.cpu import draw
from navarena_gym.rendering.meshes.prepare import prepare_mesh
from navarena_gym.scenes.houses.meshing import house_mesh, item_mesh, obstacle_mesh
from navarena_gym.scenes.houses.model import Frame


def reachable_points(house, count, height=1.5, radius=0.1):
    mesh = obstacle_mesh(house)
    navmesh = NavMesh(
        bake_navmesh(mesh.vertices, mesh.triangles, BakeSettings(body_height=height, body_radius=radius), "house")
    )
    return navmesh.random_points(count, np.random.default_rng(0), int(navmesh.island_areas.argmax()))


def distances(area, points):
    return np.linalg.norm(points[:, ::2] - np.clip(points[:, ::2], area[:2], area[2:]), axis=1)


def pictures(mesh, eyes, camera):
    packed = prepare_mesh(mesh)
    return draw(np.full(len(eyes), packed.address), eyes, [camera])[0]


@pytest.mark.parametrize(("height", "radius"), [(1.5, 0.1), (0.88, 0.18)])
def test_a_body_reaches_every_room_and_thing_and_climbs_only_the_stairs(houses, height, radius):
    for house in houses[:12]:
        points = reachable_points(house, 10_000, height, radius)
        accounted_for = np.zeros(len(points), bool)
        for index, room in enumerate(house.rooms):
            on_floor = (distances(room.area, points) == 0) & (np.abs(points[:, 1] - room.floor_height - 0.1) < 0.25)
            assert on_floor.sum() > 20, (house.seeds, room.kind)
            accounted_for |= on_floor
            standing = [item for item in house.furniture if item.bottom == room.floor_height]
            for item in (item for item in (*standing, *house.objects) if item.room == index):
                assert distances(item.footprint, points[on_floor]).min() < 0.7, (house.seeds, item)
        for flight in house.stairs:
            accounted_for |= distances(flight.area, points) < 1.5
        assert accounted_for.all()


def test_no_view_shows_the_void_and_colour_does_not_change_the_shape(few_houses):
    for house in few_houses:
        angles = np.random.default_rng(0).uniform((0, -0.8), (2 * math.pi, 0.8), (60, 2))
        eyes = np.hstack([reachable_points(house, 60) + (0, 1.25, 0), angles])
        camera = Camera(48, 48, 90, depth=True)
        plain, colored = (pictures(house_mesh(house, colored), eyes, camera).depth for colored in (False, True))
        assert plain.min() > 0 and colored.min() > 0
        assert np.mean(np.abs(plain - colored) > 0.005) < 1e-3


def test_small_objects_are_in_plain_view(few_houses):
    for house in few_houses:
        places = [Frame(*item.footprint.centre, item.turn).point(0, 0.65) for item in house.objects]
        eyes = [
            (x, house.rooms[item.room].floor_height + 1.0, z, item.turn * math.pi / 2, 0)
            for item, (x, z) in zip(house.objects, places)
        ]
        views = pictures(house_mesh(house, False), np.array(eyes), Camera(128, 128, 90, semantic=True)).semantic
        for item, view in zip(house.objects, views):
            assert np.count_nonzero(view == item.semantic_id) > 60, (house.seeds, item)


@pytest.mark.parametrize("colored", [False, True])
def test_the_labels_name_exactly_the_ids_of_the_mesh(few_houses, colored):
    for house in few_houses:
        mesh, labels = house_mesh(house, colored), house.semantic_labels
        assert set(mesh.semantic_ids.tolist()) == set(labels)
        assert min(labels) > 0 and max(labels) < 1000
        assert len(labels) == len(house.rooms + house.stairs + house.openings + house.furniture + house.objects)
        assert len(mesh.triangles) < (50_000 if colored else 20_000)
        assert (mesh.colors is not None) == colored


def test_every_design_fills_its_box_and_stays_inside(houses):
    examples = {(item.category, item.style): item for house in houses for item in house.furniture + house.objects}
    for item in examples.values():
        vertices, area = item_mesh(item).vertices, item.footprint
        assert (vertices.min(axis=0) > np.array([area.min_x, item.bottom, area.min_z]) - 0.01).all(), item
        assert (vertices.max(axis=0) < np.array([area.max_x, item.top, area.max_z]) + 0.01).all(), item
        assert vertices[:, 1].max() > item.top - 0.05, item
