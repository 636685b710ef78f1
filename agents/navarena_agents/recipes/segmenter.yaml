# The detector of the Frontier agent. A step is a crop of 48 by 48 pixels, and each interval draws its own pictures.
env: NavArena/ObjectNav-v0
env_args: {rgb_size: [96, 128], depth_size: [96, 128]}
network: segmenter
steps: 448000
eval_every: 64000
eval_episodes: 50
segmenter: {learning_rate: 6e-3, batch_size: 32, crops_per_view: 10, views_per_scene: 56, categories: 64}
