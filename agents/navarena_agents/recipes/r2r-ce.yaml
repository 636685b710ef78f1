# A starting point, with no shipped checkpoint: `vln-waypoint`'s design, on the dataset's own words and reference paths.
# It sees all round, which the official camera does not. For that camera, use r2r-ce-rgbd.
env: NavArena/R2R-CE-v0
env_args:
  actions: waypoint
  sensors: [panorama]
  panorama_views: 4
  rgb_size: [64, 64]
  depth_size: [64, 64]
  episodes_per_visit: 100
network: waypoint
network_args:
  categories: 80
  # On a GPU, raise rgb_size to [224, 224] and add frozen encoders:
  # encoders:
  #   panorama: transformers:facebook/dinov2-small
  #   instruction: transformers:sentence-transformers/all-MiniLM-L6-v2
optimizer: muon
bfloat16: true
num_envs: 16
steps: 2e6
imitation_steps: 2e6
training_max_steps: 160
training_max_actions: 20
eval_every: 1e5
eval_episodes: 250
dagger:
  learning_rate: 2e-3
  level_share: 0.3
  n_steps: 16
  batch_size: 64
  teacher_forcing_steps: 2e5
  final_oracle_share: 0.5
  whole_episodes: true
  policy_temperature: 0.5
  random_share: 0.06
side_losses: {categories: 1.5, balance: 0.3, rooms: 0.5, goal: 0.3, progress: 4}
