"""Trains PointNav with plain Stable-Baselines3: python train_ppo.py [STEPS]. To score the result:

navarena eval --env NavArena/PointNav-v0 --agent-class PPO --ckpt-path my_ppo.zip --output-dir out
"""

import sys

from stable_baselines3 import PPO

from navarena_gym.sb3 import make_vec_env

envs = make_vec_env("NavArena/PointNav-v0", n_envs=32, seed=0, split="train", num_houses=50, sensors=[])
model = PPO("MultiInputPolicy", envs, n_steps=64, batch_size=256, ent_coef=0.01, verbose=1)
model.learn(int(sys.argv[1]) if sys.argv[1:] else 500_000)
model.save("my_ppo")
