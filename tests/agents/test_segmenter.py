import dataclasses

import pytest
import torch

from navarena_agents.networks.segmenter import Segmenter
from navarena_agents.policies.checkpoint import Checkpoint
from navarena_agents.training.processes import Processes
from navarena_agents.training.recipe import SegmenterSettings, load_recipe
from navarena_agents.training.run import Training
from navarena_gym.core.errors import SettingError


def train(folder, resume=False, **changes):
    small = {
        "env_args": {"rgb_size": [48, 64], "depth_size": [48, 64], "num_houses": 1},
        "network_args": {"widths": [8, 8, 8, 8]},
        "segmenter": SegmenterSettings(learning_rate=0.02, batch_size=4, crops_per_view=4, views_per_scene=8),
        "eval_every": 32,
        "eval_episodes": 1,
    }
    recipe = dataclasses.replace(load_recipe("segmenter"), **small | changes)
    training = Training(recipe, folder, resume, "cpu", Processes())
    training.run(lambda steps: None, lambda evaluation: None)
    return training


def test_the_recipe_trains_and_resumes(tmp_path):
    train(tmp_path, steps=32)
    before = Checkpoint(tmp_path / "latest.zip")
    weights, categories = before.tensors("segmenter"), before.description["network"]["categories"]
    training = train(tmp_path, resume=True, steps=64)

    assert [point["steps"] for point in training.history] == [32, 64]
    assert 0 <= training.history[-1]["metrics"]["iou"] <= 1
    after = Checkpoint(tmp_path / "latest.zip")
    assert after.description["network"]["categories"][: len(categories)] == categories
    assert not torch.equal(after.tensors("segmenter")["head.weight"], weights["head.weight"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"env_args": {"rgb_size": [50, 64], "depth_size": [50, 64]}}, "that 16 divides"),
        ({"env": "NavArena/PointNav-v0"}, "object categories"),
        ({"network_args": {"layers": 3}}, "does not take these network_args"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused(tmp_path, changes, message):
    with pytest.raises(SettingError, match=message):
        train(tmp_path, **changes)


def test_freezing_keeps_the_answers():
    network, pictures = Segmenter(5, (8, 8, 8, 8)), (torch.rand(2, 16, 32, 3) * 255, *torch.rand(2, 2, 16, 32) + 1)
    network(*pictures)  # So that the running statistics are not the identity.
    expected = network.eval()(*pictures)
    torch.testing.assert_close(network.freeze()(*pictures), expected)
