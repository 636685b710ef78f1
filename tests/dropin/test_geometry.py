"""`geo`, the boxes, and what tells their releases apart."""

import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest


@pytest.fixture
def box(hs, mn, monkeypatch):
    """Makes the box from (0, 0, 0) to (2, 4, 6) as a release gives it."""

    def make(version):
        monkeypatch.setenv("NAVARENA_HABITAT_VERSION", version)
        return hs.geo.OBB([1, 2, 3], [2, 4, 6], mn.Quaternion()).to_aabb()

    return make


@pytest.mark.parametrize(
    ("version", "other", "uses"),
    [
        ("0.2.4", "0.3.3", ["box.size()", "box.min", "box.y()", "box.center()", "box.center.x", "box.sizes.length()"]),
        ("0.3.3", "0.2.4", ["box.sizes", "box.center[0]", "box.center.tolist()", "np.array(box.center)"]),
        ("0.3.3", "0.2.4", ["box.center - 1", "box.min.astype(float)", "from habitat_sim.geo import BBox"]),
    ],
)
def test_another_releases_name_says_how_to_choose_that_release(box, version, other, uses):
    for use in uses:
        with pytest.raises((AttributeError, TypeError, ImportError), match=f"--habitat-version {other}"):
            exec(use, {"box": box(version), "np": np})


def test_an_old_box_gives_plain_data_and_makes_an_oriented_one(hs, box):
    old = box("0.1.7")
    assert isinstance(old, hs._ext.habitat_sim_bindings.BBox) and old.sizes.tolist() == [2, 4, 6]
    assert type(old.center / 2) is type(pickle.loads(pickle.dumps(old.center))) is np.ndarray
    oriented = hs.geo.OBB(old)
    assert oriented.distance(np.array([[5.0], [8], [3]])) == 5 and oriented.volume == 48
    assert (oriented.local_to_world @ [1, 1, 1, 1]).tolist() == [2, 4, 6, 1]


@pytest.mark.parametrize(("lab", "kind"), [("0.2.520230729", "BBox"), ("0.3.2", "BBox"), ("0.3.3", "Range3D")])
def test_boxes_are_those_of_the_imported_habitat_lab(hs, mn, monkeypatch, lab, kind):
    monkeypatch.setitem(sys.modules, "habitat", SimpleNamespace(__version__=lab))
    assert type(hs.geo.OBB([0, 0, 0], [1, 1, 1], mn.Quaternion()).to_aabb()).__name__ == kind


def test_the_least_upright_box_round_a_turned_one_is_that_one(hs, mn):
    turned = hs.geo.OBB([5, 1, 7], [3, 2, 1], mn.Quaternion.rotation(mn.Deg(25), hs.geo.UP))
    points = [turned.local_to_world.transform_point(2 * np.array(corner) - 1) for corner in np.ndindex(2, 2, 2)]
    found = hs.geo.compute_gravity_aligned_MOBB(hs.geo.GRAVITY, points)
    assert sorted(found.sizes) == pytest.approx([1, 2, 3], abs=1e-4) and found.sizes[2] == pytest.approx(2)
    assert found.center == pytest.approx([5, 1, 7], abs=1e-4) and all(found.contains(one, 1e-4) for one in points)


def test_a_column_is_a_point_and_the_scene_has_its_old_name(hs, make_sim, scene):
    sim = make_sim()
    snapped = sim.pathfinder.snap_point(np.array([[1.5], [1], [4.5]]))
    assert list(snapped) == list(sim.pathfinder.snap_point([1.5, 1, 4.5]))
    sim.config.sim_cfg.scene.id = sim.config.sim_cfg.scene.id + "x"
    assert sim.config.sim_cfg.scene_id == f"{scene}x"
