# Imitation teaches it to recognise, approach and stop. The oracle knows where the object is, so searching is left to PPO.
env: NavArena/ObjectNav-v0
env_args: {sensors: [rgb, depth], rgb_size: [48, 48], depth_size: [48, 48]}
network: gru
network_args: {hidden: 192, cell_width: 64, categories: 22, context_layers: 1}
steps: 7.2e6
imitation_steps: 2.4e6
success_bonus: 2.5
failure_penalty: 2
training_max_steps: 200
eval_every: 4e5
eval_episodes: 100
dagger: {learning_rate: 1.5e-3, n_steps: 16, batch_size: 512, final_oracle_share: 0.3}
side_losses: {categories: 3, distance: 0.5}
ppo: {learning_rate: 3e-4, n_steps: 32, batch_size: 512, n_epochs: 1, gamma: 0.99, gae_lambda: 0.9, ent_coef: 0.01}
