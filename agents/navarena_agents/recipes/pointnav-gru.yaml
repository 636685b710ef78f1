env: NavArena/PointNav-v0
env_args: {sensors: [depth], depth_size: [32, 32]}
network: gru
network_args: {hidden: 128, cell_width: 48}
bfloat16: true
steps: 6e6
success_bonus: 2.5
failure_penalty: 0.5
training_max_steps: 300
eval_every: 5e5
eval_episodes: 100
side_losses: {distance: 0.5}
ppo: {learning_rate: 1.2e-3, n_steps: 32, batch_size: 1024, n_epochs: 2, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.005}
