"""Datasets for imitation learning: what `collect` keeps of each step, and a sink for each format."""
