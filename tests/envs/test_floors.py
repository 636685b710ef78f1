"""Which floor of a user's own scene the episodes lie on."""

import contextlib
import warnings
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import trimesh

from navarena_gym.core.errors import FileFormatError, SettingError
from scenes.mesh_builders import block, room, save_model


def make(*pieces, **arguments):
    path = save_model(*pieces) if pieces else Path("model.obj")
    return gymnasium.make("NavArena/PointNav-v0", scene=path, **{"sensors": [], **arguments}).unwrapped


def ends(env):
    return np.array([point for episode in env.episodes for point in (episode.start_position, episode.goals[0])])


def within(points, lower, upper):
    return ((lower <= points[:, ::2]) & (points[:, ::2] <= upper)).all()


def remarks(env):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        env.reset(seed=0)
    assert all(any(remark in str(warning.message) for warning in caught) for remark in env.warnings)
    return " ".join(env.warnings)


def terrain(side, height_at):
    x, z = np.meshgrid(*[np.linspace(0, side, 41)] * 2, indexing="ij")
    first = (np.arange(40)[:, None] * 41 + np.arange(40)).reshape(-1, 1)
    faces = np.concatenate([first + np.array([0, 1, 42]), first + np.array([0, 42, 41])])
    return trimesh.Trimesh(np.stack([x, height_at(x, z), z], axis=-1).reshape(-1, 3), faces)


GROUND = block((-10, -0.2, -10), (16, 0, 15))


@pytest.mark.parametrize("roofed", [True, False])
def test_a_closed_room_wins_over_the_larger_ground_around_it(roofed):
    env = make(GROUND, *room(roofed=roofed))
    assert within(ends(env), 0, (6, 5))
    assert "more like a room" in remarks(env)


def test_episodes_do_not_leave_by_an_open_door():
    env = make(GROUND, *room(door=True))
    assert within(ends(env), -0.6, (6.6, 5.6))
    assert "keep indoors" in remarks(env)


def test_episodes_keep_off_a_bed_that_a_ramp_leads_onto():
    steps = [block((2.2 + 0.3 * step, 0, 1), (3.2, 0.19 * (step + 1), 2)) for step in range(3)]
    env = make(*room(), block((3, 0, 0), (6, 0.6, 2.5)), *steps)
    assert env.reset(seed=0) and env.navmesh.geodesic_distance((1, 0, 4), (5, 0.6, 1)) < 10
    assert ends(env)[:, 1].max() < 0.5
    assert "furniture" in " ".join(env.warnings)


def test_streets_are_used_whole():
    houses = [block((x, 0, z), (x + 6, 5, z + 6)) for x in (2, 12, 22) for z in (2, 12, 22)]
    points = ends(make(block((0, -0.1, 0), (30, 0, 30)), *houses))
    assert np.ptp(points[:, ::2], axis=0).min() > 24 and points[:, 1].max() < 0.5


def test_a_named_point_or_region_decides():
    outside = ends(make(GROUND, *room(), floor_point=(-5, 0, -5)))
    assert not ((outside[:, ::2] > 0) & (outside[:, ::2] < (6, 5))).all(axis=1).any()
    assert within(ends(make(floor_region=[(14, -8), (8, 2)])), (8, -8), (14, 2))


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ({"floor_point": (50, 0, 50)}, "from any floor"),
        ({"floor_point": (1, 2)}, "floor_point"),
        ({"floor_region": [(50, 50), (60, 60)]}, "no floor in floor_region"),
        ({"floor_region": (1, 2, 3, 4)}, "two corners"),
        ({"floor_point": (3, 0, 2), "floor_region": [(8, 8), (14, 14)]}, "does not reach"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(arguments, problem):
    with pytest.raises(SettingError, match=problem):
        make(GROUND, *room(), **arguments).reset()


def test_a_floor_cannot_be_chosen_in_generated_houses():
    with pytest.raises(SettingError, match="floor_point would go unused"):
        gymnasium.make("NavArena/PointNav-v0", floor_point=(0, 0, 0))


def test_every_episode_is_drawn_on_rolling_ground():
    env = make(terrain(70, lambda x, z: 4 * np.sin(x / 9) + 4 * np.cos(z / 11)), cell_size=0.1)
    assert len(list(env.episodes)) == 100


def test_steep_stairs_are_named_with_the_climb_that_joins_them():
    stairs = [block((6 + 0.23 * step, 0, 0), (9.3, 0.21 * (step + 1), 2)) for step in range(14)]
    env = make(block((0, -0.1, 0), (6, 0, 6)), *stairs, block((9.2, 2.84, 0), (13, 2.94, 5)))
    assert "pass max_climb=0.4" in remarks(env)
    assert "max_climb" not in remarks(make(max_climb=0.4))


@pytest.mark.parametrize("up_axis", ["y", "z"])
def test_a_navmesh_beside_a_small_room_tells_its_up_axis(up_axis):
    model = trimesh.util.concatenate(room((4, 2.6, 3))).apply_translation((-2, -1.4, -1.5))
    if up_axis == "z":
        model.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0)))
    env = make(model, up_axis=up_axis, sensors=["depth"], check_scene=False)
    before = env.reset(options={"episode_index": 0})[0]["depth"]
    env.navmesh.save("model.navmesh")
    np.testing.assert_allclose(make(sensors=["depth"]).reset(options={"episode_index": 0})[0]["depth"], before)


def test_a_wide_scene_is_baked_with_wider_cells_and_a_wider_one_is_refused():
    strips = block((0, -0.1, 0), (400, 0, 4)), block((0, -0.1, 0), (4, 0, 400))
    with pytest.warns(UserWarning, match="baked with 0.15"), contextlib.closing(make(*strips)) as env:
        assert np.isfinite(env.reset(seed=0)[1]["distance_to_goal"])
    with pytest.raises(FileFormatError, match="scale"):
        make(block((0, -0.1, 0), (3000, 0, 3000))).reset()
