env: NavArena/PointNav-v0
env_args: {sensors: [depth], depth_size: [8, 8], max_steps: 6, num_houses: 1}
network: gru
network_args: {hidden: 4, cell_width: 4}
steps: 32
num_envs: 4
eval_episodes: 1
ppo: {n_steps: 8}
