env: NavArena/PointNav-v0
env_args: {sensors: [depth], depth_size: [32, 32]}
wrappers: [surroundings]
steps: 1.2e6
success_bonus: 2.5
training_max_steps: 300
eval_every: 1.5e5
ppo: {learning_rate: 7e-4, n_steps: 64, batch_size: 512, n_epochs: 3, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.01}
