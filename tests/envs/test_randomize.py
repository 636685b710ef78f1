import json

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import worlds
from navarena_gym import Action, Protocol
from navarena_gym.core.errors import SettingError

SMALL = {
    "sensors": ["rgb", "depth", "panorama", "lidar"],
    "panorama_views": 2,
    "rgb_size": (9, 12),
    "depth_size": (9, 12),
}
RANGES = {
    **{"camera_height": (0.3, 1.5), "camera_tilt": (-20, 10), "hfov": (60, 110), "lidar_height": (2, 4)},
    **{"brightness": (0.5, 1.5), "contrast": (0.5, 1.5), "saturation": (0, 2), "hue": (-40, 40)},
    **{"rgb_noise": (0, 0.1), "motion_noise": (0, 1)},
}


def drawn(env):
    return {name: getattr(env.episode_protocol, name) for name, _ in env.protocol.randomize}


@pytest.mark.parametrize(
    ("more", "ranges"),
    [
        ({}, RANGES),
        ({"depth_hfov": 90}, {"hfov": (50, 70)}),
        ({}, {"depth_hfov": (50, 70)}),
        ({"redwood_table": False}, {"depth_noise": (0.5, 2)}),
    ],
)
def test_an_episode_is_that_of_an_environment_with_the_drawn_settings(make_r2r, more, ranges):
    env = make_r2r(randomize=ranges, **SMALL, **more)
    for seed in range(3):
        first = env.reset(seed=seed, options={"episode_index": 0})[0]
        assert all(ranges[name][0] <= value <= ranges[name][1] for name, value in drawn(env).items())
        fixed = make_r2r(**SMALL | more | drawn(env))
        assert data_equivalence(first, fixed.reset(seed=seed, options={"episode_index": 0})[0])
        assert data_equivalence(env.step(Action.FORWARD), fixed.step(Action.FORWARD))
        assert data_equivalence(env.observe_egocentric(), fixed.observe_egocentric())
        assert data_equivalence(env.observe_tilted(-30), fixed.observe_tilted(-30))


def test_draws_follow_the_seed_and_do_not_shift_each_other(make_r2r):
    def heights(seed, ranges):
        env = make_r2r(randomize=ranges)
        return [env.reset(seed=None if number else seed) and drawn(env)["camera_height"] for number in range(40)]

    first = heights(0, RANGES)
    assert len(set(first)) == 40 and min(first) < 0.5 and max(first) > 1.3
    assert first == heights(0, {"camera_height": [0.3, 1.5]}) != heights(1, RANGES)


def test_a_state_brings_its_draws_to_any_slot(make_r2r, data_root):
    env = make_r2r(randomize=RANGES, **SMALL)
    observation, state = env.reset(seed=3)[0], env.get_state()
    envs = gymnasium.make_vec("NavArena/R2R-CE-v0", 2, data_root=data_root, randomize=RANGES, **SMALL)
    envs.reset(seed=7, options={"episode": env.episode})
    envs.set_state(state, [1])
    assert [protocol == env.episode_protocol for protocol in envs.call("episode_protocol")] == [False, True]
    assert data_equivalence({key: rows[1] for key, rows in envs.observe().items()}, observation)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, worlds.WEST_WALL),
        ({"brightness": 0.5}, (100, 0, 0)),
        ({"contrast": 0}, (128, 128, 128)),
        ({"saturation": 0}, (60, 60, 60)),
        ({"hue": 120}, (0, 200, 0)),
    ],
)
def test_what_a_colour_setting_does_to_a_red_wall(make_r2r, settings, expected):
    env = make_r2r(sensors=["rgb"], rgb_size=(3, 3), turn_angle=90, **settings)
    env.reset()
    np.testing.assert_allclose(env.step(Action.LEFT)[0]["rgb"][1, 1], expected, atol=1)


def test_the_ranges_are_an_override_that_survives_json(make_r2r):
    env = make_r2r(randomize=RANGES)
    assert env.protocol_overrides == ["randomize"]
    assert Protocol(randomize=json.loads(json.dumps(env.protocol.randomize))) == Protocol(randomize=RANGES)


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"camera_hight": (1, 2)}, "Did you mean 'camera_height'"),
        ({"camera_height": (2, 1)}, r"\(low, high\)"),
        ({"camera_height": 1}, "must be like"),
        (True, "must be like"),
        ({"hfov": (90, 180)}, "each end of randomize's hfov"),
        ({"latency": (0, 1)}, "needs actions='velocity'"),
        ({"depth_noise": (0, 1)}, "redwood_table"),
    ],
)
def test_bad_ranges_are_refused(make_r2r, ranges, message):
    with pytest.raises(SettingError, match=message):
        make_r2r(randomize=ranges)


def test_a_range_of_distances_limits_the_episodes_and_moves():
    scenes = ["house-1000000000-0-0", "house-1000000001-0-0"]
    envs = gymnasium.make_vec("NavArena/PointNav-v0", 6, sensors=[], scenes=scenes, distance_range=[1, 5])
    assert envs.reset(seed=0)[1]["distance_to_goal"].max() <= 5
    envs.set_distance_range((7, np.inf))
    envs.step([Action.STOP] * 6)
    assert envs.step([Action.STOP] * 6)[4]["distance_to_goal"].min() >= 7
    with pytest.raises(SettingError, match="shortest, longest"):
        envs.set_distance_range((3, 1))


def test_a_range_that_no_episode_is_in_is_refused(make_r2r):
    with pytest.raises(SettingError, match=r"They are 6\.\d+ to"):
        make_r2r(distance_range=(0, 1)).reset()
