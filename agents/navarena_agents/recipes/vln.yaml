env: NavArena/VLN-v0
env_args: {sensors: [depth], depth_size: [32, 32]}
wrappers: [surroundings]
steps: 1.1e6
imitation_steps: 1.05e6
training_max_steps: 200
eval_every: 1.5e5
eval_episodes: 250
ppo: {learning_rate: 1e-4, n_steps: 64, batch_size: 512, n_epochs: 3, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.01}
