"""A checkpoint as a Python object: a network of ours, a policy of Stable-Baselines3, or a published one."""
