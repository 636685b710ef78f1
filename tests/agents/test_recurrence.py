import torch

from navarena_agents.networks.recurrence import run_gru


def test_the_outputs_and_gradients_are_those_of_pytorchs_gru_stepped_by_hand():
    torch.manual_seed(0)
    gru, starts, weights = torch.nn.GRU(5, 4), torch.rand(7, 3) < 0.3, torch.randn(7, 3, 4)
    inputs, state = torch.randn(7, 3, 5, requires_grad=True), torch.randn(3, 4, requires_grad=True)
    steps = [state]
    for step, start in zip(inputs, starts):
        steps.append(gru(step[None], (steps[-1] * ~start[:, None])[None])[0][0])
    ours, theirs = (
        (outputs, torch.autograd.grad((outputs * weights).sum(), [inputs, state, *gru.parameters()]))
        for outputs in (run_gru(gru, inputs, state, starts), torch.stack(steps[1:]))
    )
    torch.testing.assert_close(ours, theirs)
