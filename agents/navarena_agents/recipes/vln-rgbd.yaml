# It reads no odometry, so that it also runs on R2R-CE.
env: NavArena/VLN-v1
env_args: {sensors: [rgb, depth], rgb_size: [48, 48], depth_size: [48, 48]}
network: gru
network_args: {hidden: 192, cell_width: 64, categories: 80, ignore: [gps, compass]}
steps: 6.8e6
imitation_steps: 5.2e6
success_bonus: 2.5
failure_penalty: 1
training_max_steps: 150
eval_every: 4e5
eval_episodes: 100
dagger: {learning_rate: 1.5e-3, n_steps: 16, batch_size: 512, final_oracle_share: 0.5}
side_losses: {categories: 0.5, distance: 0.5}
ppo: {learning_rate: 2e-4, n_steps: 32, batch_size: 512, n_epochs: 1, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.002}
