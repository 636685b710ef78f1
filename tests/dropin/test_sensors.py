"""What sensors see. The agent stands in an arm 1 m wide and 3 m high, with a red wall on its left."""

import math

import numpy as np
import pytest

import worlds
from navarena_gym.core.errors import SettingError


def middle(picture):
    return picture[picture.shape[0] // 2, picture.shape[1] // 2]


def test_pictures_have_habitats_layout_and_are_fresh(make_sim, camera):
    with pytest.warns(UserWarning, match="no semantic annotations") as caught:
        sim = make_sim(camera(), camera("twin"), camera("rgb", "COLOR"), *(camera(name, "SEMANTIC") for name in "ab"))
        seen, again = sim.get_sensor_observations(), sim.get_sensor_observations()
    assert len(caught) == 1
    layouts = [(seen[name].shape, seen[name].dtype) for name in ("rgb", "depth", "a")]
    assert layouts == [((12, 16, 4), np.uint8), ((12, 16), np.float32), ((12, 16), np.uint32)]
    assert seen["rgb"][6, 0].tolist() == [*worlds.WEST_WALL, 255]
    assert not seen["a"].any()
    assert not np.shares_memory(seen["depth"], seen["twin"]) and not np.shares_memory(seen["rgb"], again["rgb"])


@pytest.mark.parametrize(
    ("orientation", "depth"),
    [
        ([0, 0, 0], 3.5),
        ([0, math.pi / 2, 0], 0.7),
        ([-math.pi / 2, 0, 0], 1),
        ([math.pi / 2, 0, 1], 0.7 / math.sin(1)),  # Up, and then about the agent's Z axis, toward the west wall.
    ],
)
def test_a_sensor_may_have_any_pose(make_sim, camera, orientation, depth):
    sim = make_sim(camera(position=[0.2, 1, 0], orientation=orientation, hfov=5, resolution=[11, 15]))
    assert middle(sim.get_sensor_observations()["depth"]) == pytest.approx(depth, abs=1e-4)


def test_a_rolled_sensor_gives_a_turned_picture(make_sim, camera):
    lens = {"resolution": [16, 16], "position": [0.2, 1, 0]}
    seen = make_sim(camera(**lens), camera("rolled", orientation=[0, 0, math.pi / 2], **lens)).get_sensor_observations()
    assert seen["rolled"] == pytest.approx(np.rot90(seen["depth"], -1), abs=1e-3)


def test_both_ways_of_giving_a_lens_agree(make_sim, camera):
    old = camera(spec_class="SensorSpec", sensor_subtype="PINHOLE")
    old.parameters["hfov"] = "40"
    new, wide = make_sim(camera(hfov=40), camera("wide")).get_sensor_observations().values()
    assert (make_sim(old).get_sensor_observations()["depth"] == new).all()
    assert (new != wide).any()


def test_nothing_is_drawn_outside_the_clipping_planes(make_sim, camera):
    sim = make_sim(camera(), camera("clipped", near=1, far=3), camera("rgb", "COLOR", far=3, clear_color=(0, 1, 0, 1)))
    whole, clipped, rgb = sim.get_sensor_observations().values()
    assert clipped[whole > 1] == pytest.approx(np.where(whole < 3, whole, 0)[whole > 1], abs=1e-4)
    behind_near_walls = clipped[whole < 1]
    assert behind_near_walls.any() and ((behind_near_walls == 0) | (behind_near_walls > 1)).all()
    assert ((rgb == (0, 255, 0, 255)).all(axis=2) == (whole > 3)).all() and (whole > 3).any()


def test_wide_lenses_see_round_the_agent(make_sim, camera):
    panorama = camera("panorama", "COLOR", "EquirectangularSensorSpec", resolution=[32, 64])
    fisheye = camera("fisheye", "COLOR", "FisheyeSensorDoubleSphereSpec", resolution=[64, 64], focal_length=[14, 14])
    seen = make_sim(panorama, fisheye).get_sensor_observations()
    expected = [list(color) for color in (worlds.WEST_WALL, worlds.OTHER_SURFACES, worlds.EAST_WALL)]
    assert seen["panorama"][16, [16, 32, 48], :3].tolist() == expected
    assert seen["fisheye"][32, [8, 32, 56], :3].tolist() == expected
    assert not seen["fisheye"][0, 0, :3].any()


def test_a_sensor_can_be_added_used_and_removed_as_habitat_lab_does(hs, make_sim, camera):
    sim = make_sim(camera())
    sim.add_sensor(camera("goal", "COLOR"))
    sim._sensors["goal"].draw_observation()
    assert sim._sensors["goal"].get_observation()[6, 0, :3].tolist() == list(worlds.WEST_WALL)
    del sim._sensors["goal"], sim.get_agent(0)._sensors["goal"]
    hs.bindings.SensorFactory.delete_subtree_sensor(sim.get_agent(0).scene_node, "goal")
    assert list(sim.step("move_forward")) == ["depth", "collided"]


@pytest.mark.parametrize("model", ["Gaussian", "Speckle", "Poisson", "SaltAndPepper", "RedwoodDepth"])
def test_noise_changes_a_picture_and_follows_numpys_seed(make_sim, camera, model, monkeypatch):
    kind = "DEPTH" if model == "RedwoodDepth" else "COLOR"
    monkeypatch.setenv("NAVARENA_REDWOOD_TABLE", "false")
    sim = make_sim(camera("clean", kind), camera("noisy", kind, noise_model=f"{model}NoiseModel"))

    def look(seed):
        np.random.seed(seed)
        return sim.get_sensor_observations()

    clean, noisy = look(0).values()
    assert (noisy.shape, noisy.dtype) == (clean.shape, clean.dtype)
    assert (noisy != clean).any() and noisy.mean() == pytest.approx(clean.mean(), rel=0.2)
    assert (look(0)["noisy"] == noisy).all() and (look(1)["noisy"] != noisy).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hfov": 180}, "hfov"),
        ({"resolution": [0, 4]}, "each side"),
        ({"near": 0}, "near"),
        ({"noise_model": "Fog"}, "Fog"),
        ({"noise_model": "GaussianNoiseModel"}, "does not suit"),
    ],
)
def test_a_wrong_setting_is_named(make_sim, camera, settings, message):
    with pytest.raises(SettingError, match=message):
        make_sim(camera(**settings))


def test_empty_space_is_blank(hs):
    config = hs.utils.settings.make_cfg({"depth_sensor": True, "width": 8, "height": 6})
    with hs.Simulator(config) as sim:
        seen = sim.step("move_forward")
    assert not seen["depth_sensor"].any() and (seen["color_sensor"] == (0, 0, 0, 255)).all()


def test_redwood_noise_is_refused_without_its_table(make_sim, camera, monkeypatch):
    monkeypatch.delenv("NAVARENA_REDWOOD_TABLE", raising=False)
    with pytest.raises(ValueError, match="NAVARENA_REDWOOD_TABLE"):
        make_sim(camera("noisy", "DEPTH", noise_model="RedwoodDepthNoiseModel"))
