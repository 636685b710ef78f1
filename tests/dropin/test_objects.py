"""Objects that are added, moved and removed, and their lights."""

import math
from pathlib import Path

import numpy as np
import pytest

from annotations.annotated_scenes import checks, composed, corners, write_glb, write_json
from navarena_gym.core.errors import DataNotFoundError, SettingError
from navarena_gym.dropin.sim import drawing

pytestmark = pytest.mark.filterwarnings("ignore:There is no navmesh", "ignore:.*no semantic annotations")


@pytest.fixture
def crate():
    """A cube of 0.5 m, whose file has it away from the origin."""
    write_glb(Path("things/crate.glb"), [(corners((1, 1, 1, 1.5, 1.5, 1.5)), checks((200, 200, 200)), None)])
    return str(write_json(Path("things/crate.object_config.json"), {"render_asset": "crate.glb", "semantic_id": 7}))


@pytest.fixture
def cameras(camera):
    return lambda **lens: [camera(kind.lower(), kind, **lens) for kind in ("COLOR", "DEPTH", "SEMANTIC")]


def add(sim, template, *place):
    (template_id,) = sim.get_object_template_manager().load_configs(template)
    added = sim.get_rigid_object_manager().add_object_by_template_id(template_id)
    added.translation = place
    return added


def middle(sim):
    seen = sim.get_sensor_observations()
    return round(float(seen["depth"][6, 8]), 3), seen["semantic"][6, 8]


@pytest.mark.parametrize("near", [0.01, 0.1])
def test_an_object_is_seen_where_it_is_put_until_it_is_removed(hs, mn, make_sim, cameras, crate, near):
    sim = make_sim(*cameras(near=near))
    empty = sim.get_sensor_observations()
    box, manager = add(sim, "things", 1.5, 1.5, 3.5), sim.get_rigid_object_manager()
    assert middle(sim) == (0.75, 7) and manager.get_object_handles() == ["crate_:0000"]
    assert list(box.aabb.size()) == [0.5] * 3
    box.translate([0, 0, -0.5])
    box.semantic_id = 9
    assert middle(sim) == (1.25, 9)
    box.translation = [1.5, 1.5, 0.5]  # Behind the wall.
    assert middle(sim) == (3.5, 0)
    box.translation, box.motion_type = [1.5, 1.5, 3.5], hs.physics.MotionType.STATIC
    box.rotate_y(mn.Deg(45))
    assert middle(sim) == (0.75, 9)
    manager.remove_object_by_handle(box.handle)
    assert not box.is_alive and manager.get_object_by_id(box.object_id) is None
    np.testing.assert_equal(sim.get_sensor_observations(), empty)


def test_a_template_counts_once_it_is_registered_and_0_1_7_places_objects_by_id(make_sim, cameras, monkeypatch):
    monkeypatch.setenv("NAVARENA_HABITAT_VERSION", "0.1.7")
    sim = make_sim(*cameras())
    templates = sim.get_object_template_manager()
    cube = templates.get_template_by_handle(templates.get_template_handles("cubesolid")[0])
    cube.scale, cube.semantic_id = [0.3, 0.3, 0.3], 5
    assert list(templates.get_template_by_ID(cube.ID).scale) == pytest.approx([0.1] * 3)
    object_id = sim.add_object(templates.register_template(cube, "large"))
    sim.set_translation([1.5, 1.5, 3.5], object_id)
    sim.reset()
    assert middle(sim) == (0.7, 5) and sim.get_existing_object_ids() == [0]
    sim.remove_object(object_id)
    with pytest.raises(SettingError, match="no object with the id 0"):
        sim.get_translation(object_id)


def test_an_object_rides_on_an_agents_node(make_sim, camera, crate):
    sim = make_sim(camera(position=[0, 0, 0.4]))
    sim.get_object_template_manager().load_configs(crate)
    sim.get_rigid_object_manager().add_object_by_template_handle(crate, sim.get_agent(0).scene_node)
    assert sim.step("move_forward")["depth"][5, 8] == pytest.approx(0.15, abs=1e-4)


def test_only_a_static_object_is_baked_in(hs, make_sim, crate):
    sim, settings = make_sim(), hs.NavMeshSettings(include_static_objects=True)
    box = add(sim, crate, 1.5, 0.25, 3)
    for kind, is_free in (("KINEMATIC", True), ("STATIC", False)):
        box.motion_type = hs.physics.MotionType[kind]
        sim.recompute_navmesh(sim.pathfinder, settings)
        assert sim.pathfinder.is_navigable([1.5, 0, 3], 0.3) == is_free


def test_a_scenes_own_objects_move_without_preparing_it_again(hs, make_sim, cameras, monkeypatch):
    scene, config = composed(Path().absolute(), lighting="")
    sim, other = (
        make_sim(*cameras(resolution=[48, 64]), scene_id=scene, scene_dataset_config_file=config) for _ in "ab"
    )
    for each in (sim, other):
        each.initialize_agent(0, hs.AgentState([3, 0, 4]))
    before, manager, settings = sim.get_sensor_observations(), sim.get_rigid_object_manager(), hs.NavMeshSettings()
    sim.recompute_navmesh(sim.pathfinder, settings, include_static_objects=True)
    area = sim.pathfinder.navigable_area
    monkeypatch.setattr(drawing, "drawable_of", None)
    assert manager.get_num_objects() == 11 and (before["semantic"] == 3).sum() > 50
    for one in manager.get_objects_by_handle_substring().values():
        one.semantic_id += 100  # Each is now drawn on its own, from its node.
    apart = sim.get_sensor_observations()
    np.testing.assert_allclose(apart["depth"], before["depth"], atol=1e-4)
    np.testing.assert_allclose(apart["color"], before["color"], atol=1)
    np.testing.assert_array_equal(apart["semantic"] == 103, before["semantic"] == 3)
    sim.recompute_navmesh(sim.pathfinder, settings, include_static_objects=True)
    assert sim.pathfinder.navigable_area == pytest.approx(area, abs=0.05)
    manager.remove_all_objects()
    assert not sim.get_sensor_observations()["semantic"].any()
    sim.recompute_navmesh(sim.pathfinder, settings, include_static_objects=True)
    assert sim.pathfinder.navigable_area > area + 2
    np.testing.assert_equal(other.get_sensor_observations(), before)


@pytest.mark.parametrize(
    ("version", "direction", "gain"), [("0.1.7", 1, 0.97), ("0.2.4", 1, 0.97 / math.pi), ("0.2.4", -1, 0)]
)
def test_earlier_releases_light_an_object_from_where_a_vector_points(
    hs, make_sim, camera, crate, monkeypatch, version, direction, gain
):
    monkeypatch.setenv("NAVARENA_HABITAT_VERSION", version)
    sim = make_sim(camera("rgb", "COLOR", resolution=[64, 64]))
    add(sim, crate, 1.5, 1.5, 4)
    sim.set_light_setup([hs.gfx.LightInfo([0, 0, direction, 0], [1, 0.5, 0])])
    brightest = sim.get_sensor_observations()["rgb"][..., :3].max(axis=(0, 1))
    assert brightest == pytest.approx(gain * np.array([200, 100, 0]), abs=2)


def test_physics_and_bad_objects_are_refused(hs, make_sim, camera, crate):
    sim = make_sim(camera(), enable_physics=True)
    box, templates = add(sim, crate, 1.5, 1, 3), sim.get_object_template_manager()
    for use in (
        lambda: setattr(box, "motion_type", hs.physics.MotionType.DYNAMIC),
        lambda: setattr(box, "linear_velocity", [1, 0, 0]),
        lambda: box.apply_force([1, 0, 0], [0, 0, 0]),
    ):
        with pytest.raises(NotImplementedError, match="needs physics"):
            use()
    with pytest.warns(UserWarning, match="lets an added object fall"):
        sim.step_physics(0.1)
    with pytest.raises(DataNotFoundError, match=r"absent\.glb"):
        sim.add_object(templates.register_template(templates.create_new_template("absent.glb")))
    with pytest.raises(SettingError, match="must end in 1"):
        sim.set_light_setup([hs.gfx.LightInfo([0, 1, 0, 2])])


def test_orthographic_depth_is_read_back_as_habitat_reads_it(hs, make_sim, camera, crate):
    lens = {"sensor_subtype": hs.SensorSubType.ORTHOGRAPHIC, "ortho_scale": 0.5, "near": 0.5, "far": 19.5}
    sim = make_sim(camera(orientation=[-math.pi / 2, 0, 0], position=[0, 2, 0], **lens))
    add(sim, crate, 1.5, 0.25, 4.5), add(sim, crate, 1.5, 1.8, 4.2)  # The second is short of the near plane.
    depth = sim.get_sensor_observations()["depth"]
    metres = np.where(depth, 11 - 10 / depth.clip(1e-9), 0)
    assert metres[6] == pytest.approx([0] * 4 + [2] * 2 + [1.5] * 4 + [2] * 2 + [0] * 4, abs=1e-3)
