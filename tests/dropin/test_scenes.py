"""Which navmesh a simulator takes, what the path finder answers, and what is refused."""

import copy
import json
import math
from pathlib import Path

import numpy as np
import pytest

from navarena_gym.core.errors import DataNotFoundError, FileFormatError, MissingExtraError, SettingError
from navarena_gym.simulators.habitat.hosts import start_host

CLOSET = [5.5, 0, 3.5]


@pytest.fixture
def finder(hs, scene):
    finder = hs.PathFinder()
    assert finder.load_nav_mesh(str(scene.with_suffix(".navmesh")))
    return finder


def test_a_path_goes_round_the_wall_to_the_nearest_end(hs, finder):
    path = hs.MultiGoalShortestPath()
    path.requested_start, path.requested_ends = [1.5, 0, 4.5], [CLOSET, [3.5, 0, 4.5]]
    assert finder.find_path(path)
    assert path.geodesic_distance == pytest.approx(1 + 2 * math.hypot(0.5, 2.5))
    assert np.array(copy.deepcopy(path).points)[:, ::2].tolist() == [[1.5, 4.5], [2, 2], [3, 2], [3.5, 4.5]]
    assert path.closest_end_point_index == 1
    path.requested_ends = [CLOSET]
    assert not finder.find_path(path)
    assert (path.geodesic_distance, path.points) == (math.inf, [])


def test_islands_and_walls(finder):
    assert (finder.num_islands, finder.navigable_area, finder.island_area(1)) == (2, 10, 1)
    assert (finder.get_island(CLOSET), finder.get_island([50, 0, 0])) == (1, -1)
    assert finder.island_radius(1) == finder.island_radius(CLOSET) == pytest.approx(math.sqrt(0.5))
    assert finder.snap_point([3.5, 0, 3.5], island_index=1).tolist() == [5, 0, 3.5]
    hit = finder.closest_obstacle_surface_point([1.25, 0, 3.5])
    assert (hit.hit_dist, hit.hit_pos.tolist(), hit.hit_normal.tolist()) == (0.25, [1, 0, 3.5], [1, 0, 0])
    assert finder.distance_to_closest_obstacle([1.5, 0, 3.5], 0.125) == 0.125
    assert [finder.is_navigable([1.5, y, z]) for y, z in [(0.4, 3), (0.6, 3), (0, 5.1)]] == [True, False, False]
    with pytest.raises(SettingError, match="no island 2"):
        finder.get_random_navigable_point(island_index=2)


def test_the_map_covers_the_box_in_the_files_header(finder):
    assert np.array(finder.get_bounds()).tolist() == [[0, 0, 0], [7, 1, 6]]
    islands = finder.get_topdown_island_view(0.5, 0)
    assert islands.shape == (12, 14)
    assert islands[7, 1::2].tolist() == [-1, 0, -1, 0, -1, 1, -1]
    assert not finder.get_topdown_view(0.5, 2).any()


def test_random_points_follow_the_seed_and_keep_near(finder):
    def draw(seed):
        finder.seed(seed)
        return finder.get_random_navigable_point().tolist()

    assert draw(1) == draw(1) != draw(2)
    for _ in range(20):
        point = finder.get_random_navigable_point_near([2.5, 0, 4], 0.7)
        assert finder.is_navigable(point) and math.dist(point, [2.5, 0, 4]) < 0.7
    assert np.isnan(finder.get_random_navigable_point_near([2.5, 0, 4], 0.4)).all()


def test_a_path_finder_without_a_navmesh_says_so(hs):
    finder = hs.PathFinder()
    with pytest.warns(UserWarning, match="no navmesh at"):
        assert not finder.load_nav_mesh("missing.navmesh")
    with pytest.raises(SettingError, match="no navmesh"):
        finder.snap_point([0, 0, 0])


@pytest.mark.parametrize(("version", "bakes"), [("", True), ("0.1.7", True), ("0.2.4", True), ("0.3.3", False)])
def test_another_body_gets_a_bake_where_habitat_gives_one(make_sim, monkeypatch, version, bakes):
    monkeypatch.setenv("NAVARENA_HABITAT_VERSION", version)
    assert make_sim().pathfinder.navigable_area == 10
    assert (make_sim(agent={"radius": 0.2}).pathfinder.navigable_area < 9) == bakes


def test_a_bake_is_saved_with_its_settings(hs, make_sim):
    settings = hs.NavMeshSettings(agent_radius=0.2, cell_height=0.1)
    baked, loaded = make_sim(navmesh_settings=settings).pathfinder, hs.PathFinder()
    assert baked.save_nav_mesh("baked.navmesh") and loaded.load_nav_mesh("baked.navmesh")
    assert loaded.nav_mesh_settings == settings != hs.NavMeshSettings()
    assert loaded.navigable_area == baked.navigable_area < 9


def test_a_scene_with_no_navmesh_has_no_walls_until_one_is_baked(hs, make_sim, scene):
    scene.with_suffix(".navmesh").unlink()
    with pytest.warns(UserWarning, match="pass through walls"):
        sim = make_sim()
    assert not any(sim.step("move_forward")["collided"] for _ in range(20))
    assert sim.recompute_navmesh(sim.pathfinder, hs.NavMeshSettings())
    sim.reset()
    assert any(sim.step("move_forward")["collided"] for _ in range(20))


def test_a_missing_or_damaged_scene_is_an_error(make_sim, camera, scene):
    with pytest.raises(DataNotFoundError, match=r"nowhere\.glb"):
        make_sim(scene_id="nowhere.glb")
    scene.unlink()
    with pytest.raises(DataNotFoundError, match="mesh"):
        make_sim(camera())
    scene.with_suffix(".navmesh").write_bytes(b"TESM")
    with pytest.raises(FileFormatError, match="truncated"):
        make_sim()


def test_a_dataset_config_gives_the_up_axis(make_sim):
    def size(up, front):
        Path("dataset.json").write_text(json.dumps({"stages": {"default_attributes": {"up": up, "front": front}}}))
        return make_sim(scene_dataset_config_file="dataset.json").scene_aabb.size()

    assert size([0, 0, 1], [0, 1, 0]) == (5, 3, 4)
    assert size([0, 1, 0], [0, 0, -1]) == (5, 4, 3)
    with pytest.raises(NotImplementedError, match="other frames"):
        size([1, 0, 0], [0, 1, 0])


def test_damaged_annotations_never_pass_for_none(make_sim, camera, scene):
    assert make_sim().semantic_scene.objects == []
    scene.with_suffix(".house").touch()
    with pytest.raises(DataNotFoundError, match=r"horseshoe_semantic\.ply"):
        make_sim(camera("ids", "SEMANTIC"))
    with pytest.raises(FileFormatError, match=r"horseshoe\.house"):
        make_sim(camera()).semantic_scene.objects.clear()


def test_what_is_missing_can_be_imported_and_is_named_when_used(hs, make_sim, camera):
    from habitat_sim.physics import JointMotorSettings, JointMotorType, RigidConstraintSettings

    class Hinge(RigidConstraintSettings):
        kind = JointMotorType.SingleDof

    sim = make_sim(enable_physics=True, physics_config_file="absent.json")
    for feature, use in [
        ("physics", Hinge),
        ("physics", lambda: sim.cast_ray(hs.geo.Ray())),
        ("articulated objects", JointMotorSettings),
        ("audio", hs.AudioSensorSpec),
    ]:
        with pytest.raises(NotImplementedError, match=f"needs {feature}"):
            use()


def test_the_habitat_backend_never_takes_it_for_the_real_one(hs, monkeypatch):
    monkeypatch.delenv("VLNCE_PYTHON", raising=False)
    monkeypatch.setattr("importlib.machinery.PathFinder.find_spec", lambda name: None)
    with pytest.raises(MissingExtraError, match="the one here is NavArena Gym's drop-in"):
        start_host("sim")
