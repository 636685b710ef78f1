"""Annotated and composed scenes on the drop-in."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from annotations.annotated_scenes import BOXES, EYES, FORMATS, RECORDINGS

pytestmark = pytest.mark.filterwarnings("ignore:There is no navmesh")


@pytest.fixture
def open_scene(make_sim):
    def make(name, *sensors):
        scene, config = FORMATS[name](Path().absolute())
        return make_sim(*sensors, scene_id=str(scene), scene_dataset_config_file=str(config))

    return make


def without_faulty_bounds(contents, name, number=float):
    """In Habitat 0.3.3 an object's `aabb` always reaches to the origin, and an HM3D region's is empty."""
    scene = json.loads(contents.item(), parse_float=number)
    kinds = ("objects", "regions") if name.startswith("hm3d") else ("objects",)
    return scene | {kind: [one | {"bounds": None} for one in scene[kind]] for kind in kinds}


@pytest.mark.parametrize("name", FORMATS)
def test_the_script_that_recorded_habitat_records_the_same_here(hs, name, monkeypatch):
    monkeypatch.setenv("NAVARENA_HABITAT_VERSION", "0.3.3")
    record = runpy.run_path(str(RECORDINGS.with_name("record.py")))["main"]
    record(*map(str, FORMATS[name](Path().absolute())), json.dumps(EYES), "ours.npz")
    with np.load("ours.npz") as ours, np.load(RECORDINGS / f"{name}.npz") as habitats:
        assert (ours["semantic"] == habitats["semantic"]).mean(axis=(1, 2)).min() >= 0.99
        if name != "replica":  # Habitat leaves that one's visible mesh on its side.
            assert (np.abs(ours["depth_in_mm"].astype(int) - habitats["depth_in_mm"]) < 10).mean() >= 0.998
            assert ours["area"] == pytest.approx(habitats["area"], rel=0.01)
        expected = without_faulty_bounds(habitats["contents"], name, lambda text: pytest.approx(float(text), abs=1e-4))
        assert without_faulty_bounds(ours["contents"], name) == expected


def test_a_matterport_scene_has_the_ids_that_habitat_0_1_7_gave(hs, open_scene, camera):
    sim = open_scene("mp3d", camera("ids", "SEMANTIC", resolution=[48, 64]))
    sim.get_agent(0).set_state(hs.AgentState([3, 0, 4]))
    ids, counts = np.unique(sim.get_sensor_observations()["ids"], return_counts=True)
    assert ids.tolist() == [0, 1, 2, 4, 5, 6, 7] and counts == pytest.approx([463, 936, 883, 160, 170, 295, 165], abs=3)
    scene = sim.semantic_scene
    assert [one.id for one in scene.objects[6:]] == ["0_0_6", "0_1_7", "_8"]
    assert [(region.id, region.category.name(), len(region.objects)) for region in scene.regions] == [
        ("0_0", "bedroom", 7),
        ("0_1", "living room", 1),
    ]


def test_a_gibson_scenes_objects_stand_at_their_ids(open_scene):
    objects = open_scene("gibson").semantic_scene.objects
    assert len(objects) == 301 and objects[0] is None and (objects[7].id, objects[7].category.name()) == ("_7", "bed")


def test_an_hm3d_region_is_the_box_of_its_objects_and_a_nameless_one_has_a_category(open_scene):
    sim = open_scene("hm3d")
    (names,) = Path().rglob("*.semantic.txt")
    names.write_text(names.read_text().replace('"bed"', '""'))
    scene = sim.semantic_scene
    (bed,) = (one for one in scene.objects if one.category.name() == "")
    corners = [corner for one in bed.region.objects for corner in (one.aabb.min, one.aabb.max)]
    assert bed.region.aabb.min == np.min(corners, axis=0) and bed.region.aabb.max == np.max(corners, axis=0)
    assert scene.regions.index(bed.region) in scene.get_regions_for_point(bed.aabb.center())
    assert scene.get_regions_for_points([bed.aabb.center(), [99, 0, 0]])[0][1] == 0.5


def test_old_releases_have_their_own_boxes(open_scene, monkeypatch):
    new = open_scene("mp3d").semantic_scene.objects[list(BOXES).index("bed")]
    monkeypatch.setenv("NAVARENA_HABITAT_VERSION", "0.2.4")
    old = open_scene("mp3d").semantic_scene.objects[list(BOXES).index("bed")]
    assert old.aabb.center == pytest.approx(list(new.aabb.center())) and old.aabb.sizes.all()
    assert old.obb.distance(old.obb.center + [0, 5, 0]) == pytest.approx(5 - old.aabb.sizes[1] / 2, abs=1e-4)
    assert old in old.region.objects and old.category.name("mpcat40") == "bed"


def test_objects_are_baked_in_only_on_request_and_the_file_says_so(hs, open_scene):
    sim, settings, areas = open_scene("composed"), hs.NavMeshSettings(), []
    for with_objects in (False, True):
        sim.recompute_navmesh(sim.pathfinder, settings, include_static_objects=with_objects)
        sim.pathfinder.save_nav_mesh("saved.navmesh")
        sim.pathfinder.load_nav_mesh("saved.navmesh")
        assert sim.pathfinder.nav_mesh_settings.include_static_objects == with_objects
        areas.append(sim.pathfinder.navigable_area)
    assert areas[0] > areas[1]
