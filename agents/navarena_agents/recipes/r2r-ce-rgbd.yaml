# A starting point, with no shipped checkpoint. Like VLN-CE's baselines, it learns from the dataset's own tokens, by teacher
# forcing and then DAgger, with inflection weighting and a side loss on progress.
env: NavArena/R2R-CE-v0
env_args: {sensors: [rgb, depth], rgb_size: [96, 96], depth_size: [96, 96]}
network: gru
network_args: {hidden: 256}
num_envs: 32
steps: 2e7
imitation_steps: 2e7
training_max_steps: 200
eval_every: 1e6
eval_episodes: 250
dagger: {teacher_forcing_steps: 5e6, final_oracle_share: 0.25, inflection_weight: 3.2, learning_rate: 5e-4}
side_losses: {distance: 1}
