import gzip
import json
import math
import pickle

import numpy as np
import pytest

import worlds
from navarena_gym.core.errors import SettingError
from navarena_gym.navmesh.navmesh import NavMesh

LEFT_ARM, RIGHT_ARM, CLOSET = (1.5, 0, 4.5), (3.5, 0, 4.5), (5.5, 0, 3.5)


@pytest.fixture(scope="module")
def navmesh():
    return worlds.navmesh()


def test_snapping(navmesh):
    snapped = navmesh.snap([(1.5, 1, 4.5), (2.2, 0, 4.5), (1.5, 4.1, 4.5), (30, 0, 4)])
    np.testing.assert_allclose(snapped, [LEFT_ARM, (2, 0, 4.5), [np.nan] * 3, [np.nan] * 3])


def test_islands(navmesh):
    assert navmesh.island([LEFT_ARM, RIGHT_ARM, CLOSET, (30, 0, 0)]).tolist() == [0, 0, 1, -1]
    assert navmesh.island_areas.tolist() == [9, 1]


def test_a_wall_deflects_a_sliding_step_and_stops_any_other(navmesh):
    start, target = (1.9, 0, 4.5), (2.1, 0, 4.3)
    np.testing.assert_allclose(navmesh.step(start, target, allow_sliding=True), (2, 0, 4.3), atol=1e-3)
    np.testing.assert_allclose(navmesh.step(start, target, allow_sliding=False), (2, 0, 4.4), atol=1e-3)


def test_a_step_to_another_island_goes_nowhere(navmesh):
    np.testing.assert_array_equal(navmesh.step((3.75, 0, 3.5), CLOSET), (3.75, 0, 3.5))


def test_the_path_bends_round_corners(navmesh):
    np.testing.assert_allclose(navmesh.path(LEFT_ARM, RIGHT_ARM), [LEFT_ARM, (2, 0, 2), (3, 0, 2), RIGHT_ARM])
    assert navmesh.geodesic_distance(LEFT_ARM, RIGHT_ARM) == pytest.approx(1 + 2 * math.hypot(0.5, 2.5))


def test_another_island_is_infinitely_far(navmesh):
    assert navmesh.geodesic_distance(LEFT_ARM, CLOSET) == math.inf
    assert len(navmesh.path(LEFT_ARM, CLOSET)) == 0


def test_several_goals_give_the_least_distance(navmesh):
    rng = np.random.default_rng(0)
    starts, goals = navmesh.random_points(40, rng), navmesh.random_points(25, rng)
    one_by_one = np.min([navmesh.geodesic_distance(starts, goal) for goal in goals], axis=0)
    np.testing.assert_allclose(navmesh.geodesic_distance(starts, goals), one_by_one, atol=1e-5)


def test_a_corridor_too_long_for_habitat_has_its_length():
    assert worlds.navmesh(["." * 3000]).geodesic_distance((0.5, 0, 0.5), (2999.5, 0, 0.5)) == pytest.approx(2999)


def test_random_points_spread_by_area(navmesh):
    rng = np.random.default_rng(0)
    assert navmesh.island(navmesh.random_points(5000, rng)).mean() == pytest.approx(0.1, abs=0.02)
    assert (navmesh.island(navmesh.random_points(50, rng, island=1)) == 1).all()
    with pytest.raises(SettingError, match="no island 2"):
        navmesh.random_points(1, rng, island=2)


@pytest.mark.parametrize("sliding", [True, False])
def test_a_random_walk_stays_on_the_surface_and_crosses_no_wall(navmesh, sliding):
    rng = np.random.default_rng(1)
    points = navmesh.random_points(20, rng, island=0)
    for _ in range(200):
        yaws = rng.uniform(0, math.tau, len(points))
        ends = navmesh.step(points, points + 0.7 * np.column_stack([np.sin(yaws), 0 * yaws, np.cos(yaws)]), sliding)
        np.testing.assert_allclose(navmesh.snap(ends), ends, atol=1e-5)
        assert max(map(navmesh.geodesic_distance, points, ends)) < 1.0
        points = ends


def test_a_copy_outlives_its_original():
    copy = pickle.loads(pickle.dumps(worlds.navmesh()))
    assert copy.geodesic_distance(LEFT_ARM, (1.5, 0, 1.5)) == 3


def test_queries_match_habitats(reference):
    recorded = json.loads(gzip.decompress((reference / "recordings/navmesh_queries.json.gz").read_bytes()))
    for scene, queries in recorded.items():
        navmesh = NavMesh.load((reference / "data/scene_datasets" / scene).with_suffix(".navmesh"))
        ours = [navmesh.geodesic_distance(pair["start"], pair["end"]) for pair in queries["geodesic"]]
        theirs = [math.inf if pair["distance"] is None else pair["distance"] for pair in queries["geodesic"]]
        assert np.isclose(ours, theirs, atol=1e-3).mean() >= 0.998, scene
