# Fine-tunes pointnav-gru, which knows one camera, for a range of them.
env: NavArena/PointNav-v0
init_from: pointnav-gru
env_args:
  sensors: [depth]
  depth_size: [32, 32]
  randomize: {camera_height: [0.2, 1.4], camera_tilt: [-5, 5]}
network: gru
network_args: {hidden: 128, cell_width: 48}
steps: 8e5
success_bonus: 2.5
failure_penalty: 0.5
training_max_steps: 300
eval_every: 2e5
eval_episodes: 50
side_losses: {distance: 0.5}
ppo: {learning_rate: 8e-4, n_steps: 32, batch_size: 512, n_epochs: 2, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.005}
