"""What holds on every navmesh, tried on random mazes and baked houses."""

import math

import numpy as np
import pytest

import worlds
from navarena_gym.core.protocols import Body
from navarena_gym.scenes.houses.house_scene import HouseScene

ROUNDING = 1e-3


def maze(seed):
    """Rooms with a wall or a door between each two. No floors touch at a corner alone: such a point is on both."""
    marks = np.random.default_rng(seed).choice([".", "#"], (9, 9), p=[0.55, 0.45])
    marks[::2, ::2], marks[1::2, 1::2] = ".", "#"
    return worlds.navmesh(list(map("".join, marks)))


def house(seed):
    return HouseScene.named(f"house-{seed}-{seed}-{seed}").load_navmesh(Body())


@pytest.fixture(
    scope="module",
    params=[*((maze, seed) for seed in range(6)), (house, 1), (house, 2)],
    ids=lambda case: f"{case[0].__name__}-{case[1]}",
)
def navmesh(request):
    build, seed = request.param
    return build(seed)


def plan_lengths(vectors):
    return np.hypot(vectors[..., 0], vectors[..., 2])


def random_walk(navmesh, sliding, agents=20, steps=60):
    """Every step's start, target and end. Agents keep their heading for a while, so that they press into walls."""
    rng = np.random.default_rng(0)
    starts, yaws, taken = navmesh.random_points(agents, rng), rng.uniform(0, math.tau, agents), []
    for _ in range(steps):
        yaws += rng.normal(0, 0.6, agents)
        directions = np.column_stack([np.sin(yaws), np.zeros(agents), np.cos(yaws)])
        targets = starts + rng.uniform(0, 0.5, (agents, 1)) * directions
        taken.append((starts, targets, ends := navmesh.step(starts, targets, sliding)))
        starts = ends
    return tuple(map(np.concatenate, zip(*taken)))


@pytest.mark.parametrize("sliding", [True, False])
def test_an_agent_stays_on_its_island(navmesh, sliding):
    starts, _, ends = random_walk(navmesh, sliding)
    assert plan_lengths(navmesh.snap(ends) - ends).max() < ROUNDING
    assert np.abs(navmesh.snap(ends) - ends)[:, 1].max() <= navmesh.settings.climb
    np.testing.assert_array_equal(navmesh.island(ends), navmesh.island(starts))


@pytest.mark.parametrize("sliding", [True, False])
def test_an_agent_ends_no_further_from_its_target_than_it_began(navmesh, sliding):
    starts, targets, ends = random_walk(navmesh, sliding)
    assert (plan_lengths(targets - ends) < plan_lengths(targets - starts) + ROUNDING).all()


def test_without_sliding_an_agent_moves_no_further_than_asked(navmesh):
    starts, targets, ends = random_walk(navmesh, sliding=False)
    shortfalls = plan_lengths(targets - starts) - plan_lengths(ends - starts)
    assert shortfalls.min() > -ROUNDING
    assert 0.02 < (shortfalls > ROUNDING).mean() < 0.9


def test_without_sliding_the_whole_step_is_on_the_surface(navmesh):
    starts, _, ends = random_walk(navmesh, sliding=False)
    for fraction in np.linspace(0, 1, 11):
        on_the_way = starts + fraction * (ends - starts)
        assert plan_lengths(navmesh.snap(on_the_way) - on_the_way).max() < ROUNDING


def test_a_slide_rounds_a_corner_but_crosses_no_wall(navmesh):
    starts, targets, ends = random_walk(navmesh, sliding=True)
    walked = [navmesh.geodesic_distance(start, end) for start, end in zip(starts, ends)]
    # A slide ends at the wall nearest to its target. Round a corner, that can be further away than the target is.
    assert (walked <= 2 * plan_lengths(targets - starts) + np.abs(ends - starts)[:, 1] + ROUNDING).all()


def test_geodesic_distance_is_at_least_the_straight_line(navmesh):
    rng = np.random.default_rng(0)
    starts = navmesh.random_points(50, rng)
    for goal in navmesh.random_points(10, rng):
        distances = navmesh.geodesic_distance(starts, goal)
        assert (distances > np.linalg.norm(starts - goal, axis=1) - ROUNDING).all()
        np.testing.assert_array_equal(np.isfinite(distances), navmesh.island(starts) == navmesh.island(goal))
