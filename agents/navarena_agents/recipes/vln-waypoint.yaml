# It sees all round, which the official camera does not. It reads no odometry, so that it also runs on R2R-CE.
env: NavArena/VLN-v1
env_args:
  actions: waypoint
  sensors: [panorama]
  panorama_views: 4
  rgb_size: [64, 64]
  depth_size: [64, 64]
  num_houses: 10000
  episodes_per_visit: 20
network: waypoint
network_args: {categories: 80}
optimizer: muon
bfloat16: true
num_envs: 32
steps: 6e5
imitation_steps: 1e6  # All of them.
training_max_steps: 140
training_max_actions: 18
eval_every: 4e4
eval_episodes: 50
dagger:
  learning_rate: 3e-3
  level_share: 0.3
  n_steps: 16
  batch_size: 64
  teacher_forcing_steps: 8e4
  final_oracle_share: 0.5
  whole_episodes: true
  policy_temperature: 0.5
  random_share: 0.06
side_losses: {categories: 1.5, colors: 0.7, balance: 0.3, rooms: 0.5, goal: 0.3, progress: 4}
