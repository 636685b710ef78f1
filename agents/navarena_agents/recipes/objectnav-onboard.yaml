# The semantic sensor does the recognising. The policy learns to search, approach and stop.
env: NavArena/ObjectNav-v0
env_args: {sensors: [depth, semantic], depth_size: [24, 32], rgb_size: [24, 32]}
wrappers: [surroundings]
steps: 1.2e6
imitation_steps: 6e4
success_bonus: 2.5
training_max_steps: 300
eval_every: 2e5
ppo: {learning_rate: 4e-4, n_steps: 64, batch_size: 512, n_epochs: 3, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.01}
