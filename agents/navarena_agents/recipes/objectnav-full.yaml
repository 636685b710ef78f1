env: NavArena/ObjectNav-v0
env_args: {sensors: [depth], depth_size: [24, 32]}
wrappers: [surroundings, route]
steps: 1.4e5
imitation_steps: 1.2e5
width: 128
training_max_steps: 200
eval_every: 4e4
ppo: {learning_rate: 1e-4, n_steps: 64, batch_size: 512, n_epochs: 3, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.01}
