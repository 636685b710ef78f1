env: NavArena/PointNav-v0
env_args: {sensors: []}
wrappers: [surroundings]
steps: 1e6
width: 128
success_bonus: 2.5
training_max_steps: 300
eval_every: 2e5
ppo: {learning_rate: 7e-4, n_steps: 64, batch_size: 512, n_epochs: 3, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.01}
