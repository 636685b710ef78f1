"""One episode of R2R-CE with random actions. Without the real data it runs in a generated house."""

import gymnasium

import navarena_gym  # noqa: F401

env = gymnasium.make("NavArena/R2R-CE-v0")
observation, info = env.reset(seed=0)
print(info["instruction"])
print({key: value.shape for key, value in observation.items()})

done = False
while not done:
    observation, reward, terminated, truncated, info = env.step(env.action_space.sample())
    done = terminated or truncated
print(info["metrics"])
