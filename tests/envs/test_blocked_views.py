import gymnasium
import numpy as np
import pytest

from navarena_gym.simulators.native import NativeSimulator

SETTINGS = {"split": "val_seen", "rgb_size": (12, 16), "depth_size": (8, 8), "allow_sliding": False, "max_steps": 30}


@pytest.mark.parametrize(
    "more", [{"sensors": ["rgb", "depth", "semantic"]}, {"sensors": ["rgb", "depth", "panorama"]}], ids=str
)
def test_a_blocked_agent_is_not_drawn_again_and_sees_what_it_would_alone(more, monkeypatch):
    batch, singles = (
        gymnasium.make_vec("NavArena/PointNav-v0", 3, mode, **SETTINGS, **more) for mode in (None, "sync")
    )
    skipped, draw = [], NativeSimulator.draw

    def counting_draw(simulator, slots, eyes, cameras):
        skipped.append(np.isnan(eyes[:, 0]).sum())
        return draw(simulator, slots, eyes, cameras)

    monkeypatch.setattr(NativeSimulator, "draw", counting_draw)
    batch.reset(seed=0)
    singles.reset(seed=0)
    for actions in np.random.default_rng(0).choice([1, 2], (70, 3), p=[0.9, 0.1]):
        observations = batch.step(actions)[0]
        np.testing.assert_equal(observations, singles.step(actions)[0])
        observations["depth"][:] = -1  # The pictures are the user's to change.
    assert sum(skipped) > 20
