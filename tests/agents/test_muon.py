import copy

import pytest

torch = pytest.importorskip("torch")

from navarena_agents.training.muon import Muon  # noqa: E402


def learn(module, optimizer):
    optimizer.zero_grad()
    pictures = module[0](torch.arange(50 * 36).reshape(50, 6, 6) * 7 % 41).permute(0, 3, 1, 2)
    module[1](pictures).sin().sum().backward()
    optimizer.step()


def test_a_convolutions_update_is_orthogonal_and_a_saved_optimiser_goes_on_alike():
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Embedding(41, 32), torch.nn.Conv2d(32, 32, 3))
    before, optimizer = copy.deepcopy(module), Muon(module, lr=0.01, weight_decay=0)
    learn(module, optimizer)
    table, kernel, _ = ((new - old).detach() for new, old in zip(module.parameters(), before.parameters()))
    singular_values = torch.linalg.svdvals(kernel.flatten(1)) / (0.01 * 0.2 * 288**0.5)
    assert singular_values.min() > 0.5 and singular_values.max() < 1.3
    assert torch.allclose(table.abs(), torch.tensor(0.01), atol=1e-4)  # Adam's first step is the rate itself.

    resumed = copy.deepcopy(module)
    its_optimizer = Muon(resumed)
    its_optimizer.load_state_dict(copy.deepcopy(optimizer.state_dict()))
    learn(module, optimizer)
    learn(resumed, its_optimizer)
    assert all(map(torch.equal, module.parameters(), resumed.parameters()))
