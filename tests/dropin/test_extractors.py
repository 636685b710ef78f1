"""`habitat_sim.utils.data`."""

import numpy as np
import pytest

from navarena_gym.core.errors import SettingError


@pytest.fixture
def data(hs):
    return hs.utils.data


def test_an_extractor_splits_its_pictures_and_each_faces_an_obstacle(hs, data, scene):
    extractor = data.ImageExtractor(str(scene), img_size=(9, 13), output=["rgba", "depth"], split=(50, 50))
    samples = list(extractor)
    assert len(samples) > 4 and {one["rgba"].shape for one in samples} == {(9, 13, 4)}
    assert max(one["depth"][4, 6] for one in samples) < 2
    assert all(extractor.sim.pathfinder.is_navigable(position) for position, _, _ in extractor.poses)
    extractor.set_mode("test")
    assert np.array_equal(extractor[:1][0]["depth"], samples[len(samples) // 2]["depth"])


def test_the_built_in_rules_choose_these_cells(data):
    view = np.zeros((40, 40))
    view[6:11, 6:20] = 1
    assert data.ClosestPointExtractor([]).extract_poses(view, "a")[0] == ((8, 8), (5, 5), "a")
    targets = [target for cell, target, _ in data.PanoramaExtractor([]).extract_poses(view, "a") if cell == (8, 8)]
    assert targets == [(6, 6), (6, 8), (6, 10), (8, 6), (8, 10), (10, 6), (10, 10)]


def test_a_users_rule_takes_over_a_simulator(hs, data, make_sim):
    @hs.registry.register_pose_extractor(name="west_arm")
    class WestArm(data.pose_extractor.PoseExtractor):
        def extract_poses(self, view, fp):
            return [((40, 15), (30, 15), fp)]

    sim = make_sim()
    extractor = data.ImageExtractor("", img_size=(5, 5), output=["depth"], pose_extractor_name="west_arm", sim=sim)
    assert extractor[0]["depth"][2, 2] == pytest.approx(sim.get_agent(0).state.position[2] - 1, abs=1e-3)
    with pytest.raises(SettingError, match="nowhere"):
        data.ImageExtractor("", pose_extractor_name="nowhere")
