env: NavArena/PointNav-v0
env_args:
  sensors: [lidar, velocity]
  actions: velocity
  max_linear_speed: 1.0
  max_angular_speed: 90
  max_linear_accel: 2.0
  max_angular_accel: 360
  latency: 0.1
  velocity_noise: 0.1
  episodes_per_visit: 20
network: gru
network_args: {hidden: 128}
steps: 2.4e6
imitation_steps: 6e5
success_bonus: 2.5
failure_penalty: 0.5
training_max_steps: 300
eval_every: 3e5
eval_episodes: 100
side_losses: {distance: 0.5}
optimizer: muon
dagger: {learning_rate: 3e-3, final_oracle_share: 0.3}
ppo: {learning_rate: 5e-4, n_steps: 32, batch_size: 1024, n_epochs: 2, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.002}
