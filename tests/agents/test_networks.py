"""The recurrent network gives the same answers for a whole sequence as step by step."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete
from stable_baselines3 import PPO

from navarena_agents.networks import Output, Sequences
from navarena_agents.networks.building import build_network
from navarena_agents.networks.distributions import Categorical
from navarena_agents.training.losses import advantages_of, ppo_losses
from navarena_agents.training.recipe import DaggerSettings, PpoSettings
from navarena_agents.training.rollouts import Rollout
from navarena_gym import WAYPOINTS, NavArenaError

STEPS, ENVS = 7, 4
SPACES = {
    "rgb": Box(0, 255, (20, 28, 3), np.uint8),
    "depth": Box(0, 1, (20, 28, 1)),
    "panorama": Box(0, 255, (2, 8, 8, 3), np.uint8),
    "gps": Box(-9, 9, (2,)),
    "compass": Box(-3, 3, (1,)),
    "pointgoal_with_gps_compass": Box(0, 3, (2,)),
    "objectgoal": Box(0, 4, (1,), np.int64),
    "instruction": Box(0, 30, (12,), np.int32),
}
PANORAMIC = {
    "panorama": Box(0, 255, (4, 8, 8, 3), np.uint8),
    "panorama_depth": Box(0, 1, (4, 6, 6, 1)),
    "instruction": SPACES["instruction"],
}


def random_sequences(space, state_size, actions=4):
    """Goals stay the same within an episode, and instructions differ in length."""
    rng = np.random.default_rng(0)
    space.seed(0)
    starts = rng.random((STEPS, ENVS)) < 0.25
    rows = [[space.sample() for _ in range(ENVS)] for _ in range(STEPS)]
    for step, env in np.ndindex(STEPS, ENVS):
        row = rows[step][env]
        if "instruction" in row:
            row["instruction"][rng.integers(12) :] = 0
        if step and not starts[step, env]:
            row.update({key: rows[step - 1][env][key] for key in row.keys() & {"instruction", "objectgoal"}})
    observations = {key: torch.as_tensor(np.array([[row[key] for row in step] for step in rows])) for key in space}
    previous = torch.as_tensor(rng.integers(actions, size=starts.shape) * ~starts)
    return Sequences(observations, previous, torch.as_tensor(starts), torch.randn(ENVS, state_size))


@pytest.mark.parametrize(
    ("name", "boxes", "arguments"),
    [
        ("gru", SPACES, {"categories": 6, "grounding": True}),
        ("gru", {key: SPACES[key] for key in ("depth", "pointgoal_with_gps_compass")}, {}),
        ("gru", {"instruction": SPACES["instruction"]}, {}),
        ("waypoint", PANORAMIC, {"width": 32, "cell_width": 8, "categories": 6}),
    ],
)
def test_a_whole_sequence_equals_its_steps(name, boxes, arguments):
    torch.manual_seed(0)
    space, actions = Dict(boxes), len(WAYPOINTS) if name == "waypoint" else 4
    network = build_network(name, {"hidden": 16} | arguments, space, Discrete(actions))
    observations, previous, starts, state = sequences = random_sequences(space, network.state_size, actions)
    whole = network(sequences)
    assert whole.distances.std() > 1e-3

    network.eval()
    for step in range(STEPS):
        now = slice(step, step + 1)
        with torch.no_grad():
            one = network(
                Sequences({key: rows[now] for key, rows in observations.items()}, previous[now], starts[now], state)
            )
        torch.testing.assert_close(one.logits, whole.logits[now])
        torch.testing.assert_close(one.distances, whole.distances[now])
        torch.testing.assert_close(one.labels, {name: logits[now] for name, logits in whole.labels.items()})
        state = one.state
    torch.testing.assert_close(state, whole.state)


def test_an_episode_remembers_nothing_of_the_last():
    space = Dict(SPACES)
    network = build_network("gru", {"hidden": 16}, space, Discrete(4))
    sequences = random_sequences(space, network.state_size)
    first, other = network(sequences), network(sequences._replace(state=sequences.state + 1))
    has_started = sequences.starts.cumsum(dim=0) > 0
    assert torch.equal(first.distances == other.distances, has_started)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("gur", {}, "Did you mean 'gru'"),
        ("gru", {"hiden": 3}, "hiden"),
        ("gru", {"encoders": {"rbg": "torch.nn:Flatten"}}, "Did you mean 'rgb'"),
        ("gru", {"categories": 3}, "at least 5"),
        ("gru", {"grounding": True}, "needs `categories`"),
        ("waypoint", {}, "actions: waypoint"),
        ("json:JSONDecoder", {}, "a subclass of Network"),
    ],
)
def test_a_wrong_network_is_named(name, arguments, message):
    with pytest.raises(NavArenaError, match=message):
        build_network(name, arguments, Dict(SPACES), Discrete(4))


def test_advantages_stop_at_the_end_of_an_episode():
    columns = {"rewards": [1.0, 2.0, 4.0], "values": [1.0, 1.0, 1.0], "next_values": [1.0, 0.0, 3.0]}
    columns = {
        name: torch.tensor(column)[:, None] for name, column in (columns | {"ended": [False, True, False]}).items()
    }
    rollout = Rollout(**dict.fromkeys(Rollout._fields) | columns)
    assert advantages_of(rollout, PpoSettings(gamma=0.5, gae_lambda=0.5))[:, 0].tolist() == [0.75, 1, 4.5]


def test_the_losses_of_ppo_are_those_of_stable_baselines3():
    shared = {"n_steps": 64, "batch_size": 64, "n_epochs": 1, "gamma": 0.9, "gae_lambda": 0.8, "ent_coef": 0.03}
    model = PPO("MlpPolicy", gymnasium.make("CartPole-v1"), learning_rate=0, seed=0, device="cpu", **shared).learn(64)
    buffer, policy = model.rollout_buffer, model.policy
    observations = torch.as_tensor(buffer.observations)

    @torch.no_grad()
    def answer():
        logits = policy.get_distribution(observations).distribution.logits
        return Output(logits[:, None], policy.predict_values(observations), torch.empty(0))

    old, ended = answer(), torch.tensor([*buffer.episode_starts[1:, 0], *model._last_episode_starts])[:, None] > 0
    last_value = policy.predict_values(torch.as_tensor(model._last_obs)).detach()
    columns = {"logits": old.logits, "values": old.values, "ended": ended, "rewards": torch.as_tensor(buffer.rewards)}
    columns |= {"actions": torch.as_tensor(buffer.actions).long()}
    columns |= {"next_values": torch.cat([old.values[1:], last_value]) * ~ended}
    rollout, settings = Rollout(**dict.fromkeys(Rollout._fields) | columns), PpoSettings(**shared)
    advantages = advantages_of(rollout, settings)
    torch.testing.assert_close(advantages, torch.as_tensor(buffer.advantages))

    with torch.no_grad():  # Far enough from the old policy for some of the ratios to be clipped.
        for weights in policy.parameters():
            weights += 0.1 * torch.randn_like(weights)
    model.train()
    theirs = {name.removeprefix("train/"): value for name, value in model.logger.name_to_value.items()}
    losses, divergence = ppo_losses(Categorical(Discrete(4)), answer(), rollout, advantages, settings)
    assert ended.any() and 0.1 < theirs["clip_fraction"] < 0.9
    # It scales the advantages by their deviation over n - 1, and we over n, so that a batch of one is finite too.
    assert losses["policy"] * (63 / 64) ** 0.5 == pytest.approx(theirs["policy_gradient_loss"], rel=1e-4)
    assert losses["value"] == pytest.approx(model.vf_coef * theirs["value_loss"], rel=1e-4)
    assert losses["entropy"] == pytest.approx(model.ent_coef * theirs["entropy_loss"], rel=1e-4)
    assert divergence == pytest.approx(theirs["approx_kl"], rel=1e-4)


def test_the_oracle_acts_alone_and_then_less_and_less():
    settings = DaggerSettings(teacher_forcing_steps=100, final_oracle_share=0.5)
    assert [settings.oracle_share(steps, 500) for steps in (0, 100, 200, 300, 500)] == [1, 1, 0.75, 0.5, 0.5]
