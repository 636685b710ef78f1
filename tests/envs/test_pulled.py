import math

import gymnasium
import numpy as np
import pytest

import worlds
from navarena_gym import Action, wrappers
from navarena_gym.core.errors import SettingError
from navarena_gym.envs.cameras import view_name
from navarena_gym.rendering import top_down
from navarena_gym.rendering.meshes import cpu

SMALL = {"rgb_size": (24, 32), "depth_size": (24, 32)}


def in_a_house(task="PointNav", **arguments):
    return gymnasium.make(f"NavArena/{task}-v0", **{"sensors": [], **SMALL, **arguments}).unwrapped


@pytest.mark.parametrize(("direction", "turn"), [("Left", Action.LEFT), ("Right", Action.RIGHT)])
def test_the_view_labelled_left_is_what_a_left_turn_shows(direction, turn):
    env = in_a_house(turn_angle=90)
    env.reset(seed=0)
    (view,) = (view for view in env.observe_panorama(12) if view["direction"] == direction)
    env.step(turn)
    np.testing.assert_allclose(view["depth"], env.observe_egocentric()["depth"], atol=1e-4)
    np.testing.assert_allclose(view["rgb"], env.observe_egocentric()["rgb"], atol=1)


def test_a_views_heading_is_the_angle_that_faces_it():
    env = in_a_house(actions="hightolow")
    env.reset(seed=0)
    view = env.observe_panorama(7)[5]
    env.step((math.radians(view["heading_deg"]), 0))
    np.testing.assert_allclose(view["depth"], env.observe_egocentric()["depth"], atol=1e-4)


def test_directions():
    eight = ["Front", "Front-Left", "Left", "Back-Left", "Back", "Back-Right", "Right", "Front-Right"]
    assert [view_name(view, 8) for view in range(8)] == eight
    assert [view_name(view, 3) for view in range(3)] == ["Front", "Back-Left", "Back-Right"]


def test_the_composite_holds_the_views_row_by_row(make_r2r):
    env = make_r2r()
    env.reset()
    sheet = env.observe_panorama(12, "composite")
    assert sheet.shape == (744, 912, 3)
    np.testing.assert_array_equal(sheet[248 + 22 :, 228 + 2 :][:224, :224], env.observe_panorama(12)[5]["rgb"])
    assert (sheet[:22] == (255, 255, 100)).all(axis=2).any()


@pytest.mark.parametrize("n_views", [0, 2.5, 1000])
def test_a_bad_number_of_views(make_r2r, n_views):
    with pytest.raises(SettingError, match="n_views"):
        make_r2r().observe_panorama(n_views)


def test_a_picture_is_drawn_once_a_pose(make_r2r, monkeypatch):
    views, draw = [], cpu.draw
    monkeypatch.setattr(cpu, "draw", lambda scenes, *rest: views.append(len(scenes)) or draw(scenes, *rest))
    env = wrappers.EgocentricObservation(make_r2r(sensors=["rgb", "depth"], render_mode="rgb_array", **SMALL))
    env.reset()
    env.render()
    env.unwrapped.observe_panorama(12)
    env.unwrapped.observe_panorama(4, "composite")
    env.step(Action.STOP)
    assert sum(views) == 12


def test_semantic_ids_have_names():
    env = in_a_house()
    env.reset(seed=0)
    view = env.observe_semantic()
    assert view["semantic"].shape == (24, 32, 1)
    assert set(np.unique(view["semantic"])) <= set(view["labels"])


def test_a_scene_without_semantic_ids_says_so(make_r2r):
    with pytest.raises(SettingError, match="no semantic ids"):
        make_r2r(sensors=["semantic"]).reset()


def test_the_map_shows_the_path_and_only_on_request_the_goal(make_r2r):
    def where(color, **options):
        return np.argwhere((env.observe_top_down_map(256, **options) == color).all(axis=2))

    env = make_r2r()
    env.reset()
    for _ in range(8):
        env.step(Action.FORWARD)
    assert np.ptp(where(top_down.PATH), axis=0).tolist() == pytest.approx([90, 1], abs=6)
    assert where(top_down.AGENT)[:, 0].mean() < where(top_down.PATH)[:, 0].min()
    assert not len(where(top_down.GOAL))
    assert where(top_down.GOAL, show_goal=True)[:, 1].min() > where(top_down.PATH)[:, 1].max()


@pytest.mark.parametrize("task", ["PointNav", "ObjectNav"])
def test_the_oracles_next_action_leads_to_success_after_any_detour(task):
    env, rng = in_a_house(task), np.random.default_rng(0)
    for seed in range(4):
        env.reset(seed=seed)
        info = {}
        while "metrics" not in info:
            advice = env.observe_privileged()["oracle_action"]
            info = env.step(advice if advice == Action.STOP or rng.random() < 0.9 else rng.integers(1, 4))[4]
        assert info["is_success"]
        assert math.dist(env.observe_privileged()["goal"], info["position"]) < 0.3


def test_pulling_changes_nothing():
    def walk(pull):
        env = in_a_house("ObjectNav")
        env.reset(seed=3)
        for action in (1, 2, 1, 4, 1):
            for name in ("egocentric", "panorama", "semantic", "top_down_map", "privileged") * pull:
                getattr(env, f"observe_{name}")()
            yield env.step(action), env.evaluate()
        yield env.reset()

    np.testing.assert_equal(list(walk(pull=True)), list(walk(pull=False)))


@pytest.mark.parametrize("name", wrappers.__all__)
def test_a_wrapper_keeps_to_its_space_and_can_be_remade_from_the_spec(name):
    env = getattr(wrappers, name)(gymnasium.make("NavArena/PointNav-v0", sensors=[], **SMALL))
    observation = env.reset(seed=0)[0]
    assert observation in env.observation_space and observation.keys() > env.unwrapped.observation_space.keys()
    np.testing.assert_equal(gymnasium.make(env.spec).reset(seed=0)[0], observation)


def test_the_panorama_sensor_and_wrapper_agree():
    sensed, wrapped = in_a_house(sensors=["panorama"], panorama_views=5), wrappers.PanoramaObservation(in_a_house(), 5)
    np.testing.assert_equal(sensed.reset(seed=0)[0], wrapped.reset(seed=0)[0])
    labelled = wrappers.PanoramaObservation(in_a_house(), 5, "composite")
    assert labelled.reset(seed=0)[0] in labelled.observation_space


def test_privileged_observations_stay_finite(data_root, make_r2r):
    worlds.write_split(data_root, "odd", [worlds.episode(1, goal=(5.5, 0, 3.5)), worlds.episode(2, goal=None)])
    env = wrappers.PrivilegedObservation(make_r2r(split="odd"))
    for episode_id in (1, 2):
        observation = env.reset(options={"episode_id": episode_id})[0]
        assert observation in env.observation_space
        assert (observation["distance_to_goal"], observation["oracle_action"]) == (-1, Action.STOP)


def test_changing_split():
    env = in_a_house()
    assert env.reset(options={"split": "val_seen", "episode_index": 21})[1]["scene_id"] == "generated/house-1-0-0.glb"
    with pytest.raises(SettingError):
        env.reset(options={"split": "nonsense"})
    assert env.step(Action.LEFT)[4]["episode_id"] == "21"
    env.reset()
    assert (env.episodes.info.split, env.episode.tier) == ("val_seen", "val_seen")


@pytest.mark.parametrize("rise", [-3, 0, 3])
def test_the_map_tells_a_goal_on_another_storey(rise):
    picture = top_down.draw_top_down(worlds.navmesh(), np.array([[1.5, 0, 4.5]]), 0, np.array([[3.5, rise, 1.5]]), 512)
    here, elsewhere = (np.argwhere((picture == one).all(axis=2)) for one in (top_down.GOAL, top_down.GOAL_ELSEWHERE))
    assert (len(here) > 0, len(elsewhere) > 0) == (not rise, bool(rise))
    if rise:
        rows = elsewhere[:, 0]
        assert (rows.mean() > (rows.min() + rows.max()) / 2) == (rise > 0), "the triangle points to that storey"


def test_the_orthographic_picture_is_to_scale(make_r2r):
    env = make_r2r()
    env.reset()
    above = env.observe_orthographic(60)
    assert above["metres_per_pixel"] == pytest.approx(0.1) and above["corner"] == pytest.approx([0.5, 2, 0])
    floor = np.array([[mark != "#" for mark in row] for row in worlds.HORSESHOE]).repeat(10, 0).repeat(10, 1)
    np.testing.assert_allclose(above["depth"][..., 0], 2 * floor[:, 5:-5], atol=1e-5)
    wrapped = wrappers.OrthographicObservation(env, 8, extent=4, height=1)
    observation, _ = wrapped.reset()
    assert observation in wrapped.observation_space
    np.testing.assert_allclose(observation["orthographic_depth"][4, :, 0], [0, 0, 0, 1, 1, 0, 0, 1], atol=1e-5)
    with pytest.raises(SettingError, match="extent"):
        env.observe_orthographic(extent=0)
