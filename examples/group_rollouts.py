"""Reinforcement learning in the manner of GRPO: several rollouts of one episode are compared with each other.

The policy stands in for a language model. It answers in text, with one action or several, and is only a table.
"""

import sys

import gymnasium
import numpy as np

from navarena_gym import WAIT, Action

UPDATES = int(sys.argv[1]) if len(sys.argv) > 1 else 100
GROUPS, GROUP_SIZE, TURNS, LEARNING_RATE = 8, 8, 40, 1.0
ANSWERS = ["stop", "forward", "forward forward forward", "left", "right", "left left left", "right right right"]
BEARINGS, DISTANCES = np.radians([-40, -10, 10, 40]), [0.2, 1.0]


def situations(observations):
    """All that the policy sees: roughly which way the goal lies, and how far."""
    distance, bearing = observations["pointgoal_with_gps_compass"].T
    return np.digitize(bearing, BEARINGS), np.digitize(distance, DISTANCES)


def parse(texts):
    """A row of actions for each step. Shorter answers are padded with WAIT."""
    chunks = [[Action[word.upper()] for word in text.split()] for text in texts]
    return np.array([chunk + [WAIT] * (max(map(len, chunks)) - len(chunk)) for chunk in chunks]).T


envs = gymnasium.make_vec(
    "NavArena/PointNav-v0",
    num_envs=GROUPS * GROUP_SIZE,
    split="train",
    num_houses=2,
    sensors=[],
    reward_fn=lambda step: step.metrics["success"] + step.metrics["soft_spl"],
)
rng, logits, rewards = np.random.default_rng(0), np.zeros((len(BEARINGS) + 1, len(DISTANCES) + 1, len(ANSWERS))), []

for update in range(1, UPDATES + 1):
    episodes = rng.integers(100, size=GROUPS).repeat(GROUP_SIZE)
    observations, _ = envs.reset(options={"episode_index": episodes})
    returns, ended = np.zeros(envs.num_envs), np.zeros(envs.num_envs, bool)
    gradients = np.zeros((envs.num_envs, *logits.shape))  # Of each rollout's log probability.
    for _ in range(TURNS):
        seen = situations(observations)
        chances = np.exp(logits[seen]) / np.exp(logits[seen]).sum(axis=1, keepdims=True)
        chosen = rng.multinomial(1, chances)
        gradients[(np.arange(envs.num_envs), *seen)] += (chosen - chances) * ~ended[:, None]
        for actions in parse([ANSWERS[index] for index in chosen.argmax(axis=1)]):
            observations, reward, terminated, truncated, _ = envs.step(np.where(ended, WAIT, actions))
            returns, ended = returns + reward, ended | terminated | truncated
        if ended.all():
            break
    returns += envs.step(np.where(ended, WAIT, Action.STOP))[
        1
    ]  # Those that ran out of turns are scored where they are.

    groups = returns.reshape(GROUPS, GROUP_SIZE)
    advantages = (groups - groups.mean(axis=1, keepdims=True)) / (groups.std(axis=1, keepdims=True) + 1e-6)
    logits += LEARNING_RATE * np.tensordot(advantages.ravel(), gradients, 1) / envs.num_envs
    rewards.append(returns.mean())
    if update % 10 == 0:
        print(f"Update {update}: the mean reward of the last ten is {np.mean(rewards[-10:]):.2f}")
